"""A PyMC model read as a density: its parts, coordinates and support, and the audit of it."""

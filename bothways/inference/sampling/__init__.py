"""Posterior draws: NUTS in whitened coordinates, and PyMC's own samplers for the bench."""

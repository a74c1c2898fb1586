"""The optimum of a density, and its kind: interior, on a boundary, on a ridge or at a corner."""

"""A model's log posterior at points given in its own parameters."""

import numpy as np

from bothways.inference.model.density import Density
from bothways.results import Array


def log_posterior(density: Density, values: Array) -> Array:
    """With no Jacobian; −inf outside the parameter space. `density` must be of the "map"."""
    with np.errstate(all="ignore"):
        points = density.coordinates(np.asarray(values, dtype=float))
        cost = density(points)[0]
    return np.where(np.isnan(cost) | ~np.isfinite(points).all(axis=1), -np.inf, -cost)

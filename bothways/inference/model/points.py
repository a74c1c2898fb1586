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


def parameter_ranges(density: Density) -> Array:
    """Rows of (low, high) that hold every value of each parameter. For a few parameters only."""
    corners = np.stack(np.meshgrid(*[[-1.0, 1.0]] * density.size), axis=-1).reshape(
        -1, density.size
    )
    with np.errstate(all="ignore"):
        values = density.parameters(corners * np.where(density.logarithmic, 800, 1e300))
    values = np.where(np.abs(values) >= 1e299, np.copysign(np.inf, values), values)
    return np.column_stack([np.nanmin(values, axis=0), np.nanmax(values, axis=0)])

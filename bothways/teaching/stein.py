"""Many Gaussian means, each read once with an error of 1.

The sum of the k squared readings is a χ² on k + 2J degrees of freedom, where J is Poisson with
half the truths' sum of squares for its mean.
"""

import numpy as np
from scipy import stats

from bothways.results import Array

REACH = 12  # sds of J that are summed over


def james_stein(y: Array) -> Array:
    return np.asarray((1 - (len(y) - 2) / np.sum(y**2)) * y)


def james_stein_mse(truths: Array) -> Array:
    """The exact mean squared error of each estimate, for two or more means."""
    k, half = len(truths), np.sum(truths**2) / 2
    if k == 2:
        return np.ones(k)
    j = np.arange(REACH * (1 + np.sqrt(half)) + half)
    chances, dof = stats.poisson.pmf(j, half), k + 2 * j
    # With S for that sum, these are the means of 1/S and of yᵢ²/S².
    inverse = chances @ (1 / (dof - 2))
    share = chances @ (1 / (dof * (dof - 2))) + truths**2 * (chances @ (1 / (dof * (dof + 2))))
    return np.asarray(1 - 2 * (k - 2) * inverse + (k**2 - 4) * share)

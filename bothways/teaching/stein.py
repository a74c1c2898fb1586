"""Many Gaussian means, each read once with an error of 1.

The sum of the k squared readings is a χ² on k + 2J degrees of freedom, where J is Poisson with
half the truths' sum of squares for its mean.
"""

from functools import cache

import numpy as np
from scipy import integrate, optimize, special, stats

from bothways.results import Array
from bothways.solvers.distributions import tail

REACH = 12  # sds of J that are summed over
WAYS = "confidence", "each", "length"
# A grid of lengths: it starts where the Bessel function of 100 means does not yet underflow.
HAIR, POINTS = 1e-3, 300
RARE = 1e-5  # sums of squares in tails this small do not show in a coverage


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


def length_posterior(k: int, squares: float, flat_in: str) -> tuple[Array, Array]:
    """Lengths of the vector of means, and their density given the readings' sum of `squares`.

    The prior is `flat_in` "each" mean, or in the "length" with every direction alike.
    """
    length = _lengths(k, squares)
    # Both are e^−(r − s)²/2 · I(rs)/rᵛ, for ν = k/2 − 1 and s² the sum, times the prior of r.
    order, norm = k / 2 - 1, np.sqrt(squares)
    log = np.log(special.ive(order, length * norm)) - (length - norm) ** 2 / 2
    log += ((k - 1) * (flat_in == "each") - order) * np.log(length)
    density = np.exp(log - log.max())
    return length, density / np.trapezoid(density, length)


def length_intervals(k: int, squares: float, level: float) -> dict[str, Array]:
    """The exact "confidence" interval, and the central one of each of those posteriors."""
    ends = tail(level), 1 - tail(level)
    return {name: np.interp(ends, *_rising(k, squares, name)[::-1]) for name in WAYS}


@cache
def length_coverage(k: int, length: float, level: float) -> dict[str, float]:
    """How often each holds the true `length`: between the two sums at which an end passes it."""
    law, out = stats.ncx2(k, length**2), tail(level)
    least, most = law.ppf([RARE, 1 - RARE])

    def passing(name: str, share: float) -> float:
        def excess(squares: float) -> float:
            return float(np.interp(length, *_rising(k, squares, name)) - share)

        if excess(least) <= 0:
            return float(least)
        return float(most if excess(most) >= 0 else optimize.brentq(excess, least, most, xtol=1e-3))

    return {
        name: float(law.cdf(passing(name, out)) - law.cdf(passing(name, 1 - out))) for name in WAYS
    }


def _rising(k: int, squares: float, name: str) -> tuple[Array, Array]:
    """Lengths, and the curve from which the method `name` cuts its interval."""
    if name == "confidence":
        length = _lengths(k, squares)
        return length, 1 - special.chndtr(squares, k, length**2)
    length, density = length_posterior(k, squares, name)
    return length, integrate.cumulative_trapezoid(density, length, initial=0)


def _lengths(k: int, squares: float) -> Array:
    return np.linspace(HAIR, np.sqrt(squares + k) + 5, POINTS)

"""Testing for an effect: a p-value beside a Bayes factor, stopping rules, and repeated looks.

Readings have Gaussian noise of sd 1, and z is their mean in units of its error. The null says that
the effect is 0. The alternative gives it the prior N(0, width²).
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import optimize, special, stats

from bothways.figures.ranges import gaussian
from bothways.results import Array
from bothways.results.levels import normal_quantile

# Across the sums that have not stopped. They lie closer than one step's sd for up to 100 looks.
NODES = np.polynomial.legendre.leggauss(96)


def p_value(z: ArrayLike) -> Array:
    return np.asarray(2 * special.ndtr(-np.abs(z)))


def bayes_factor(z: ArrayLike, n: ArrayLike, width: ArrayLike) -> Array:
    """Of the alternative, under which z has the variance 1 + n·width², over the null."""
    variance = 1 + np.multiply(n, np.square(width))
    return np.asarray(np.exp(np.square(z) / 2 * (1 - 1 / variance)) / np.sqrt(variance))


def largest_bayes_factor(z: float) -> float:
    """Over all widths. The best makes that variance z², or as near to it as it can be."""
    return float(bayes_factor(z, max(z**2 - 1, 0), 1))


def z_for_factor(factor: float, n: ArrayLike, width: float) -> Array:
    """The |z| at which the Bayes factor reaches `factor`."""
    variance = 1 + np.multiply(n, width**2)
    return np.asarray(np.sqrt(np.log(factor**2 * variance) / (1 - 1 / variance)))


@dataclass(frozen=True, eq=False)
class Plan:
    """What a fair coin would give: the `chances` of some `outcomes`, and which of them count."""

    outcomes: Array
    chances: Array
    extreme: NDArray[np.bool_]
    p_value: float


def fixed_trials(successes: int, trials: int) -> Plan:
    """The outcome is the number of successes, and few count against the coin."""
    k, law = np.arange(trials + 1.0), stats.binom
    tail = float(law.cdf(successes, trials, 0.5))
    return Plan(k, law.pmf(k, trials, 0.5), k <= successes, tail)


def fixed_successes(successes: int, trials: int) -> Plan:
    """The outcome is the number of trials that they took, and many count against the coin."""
    n, law = np.arange(successes, max(trials + 4.0, 3 * successes + 8)), stats.nbinom
    tail = float(law.sf(trials - successes - 1, successes, 0.5))
    return Plan(n, law.pmf(n - successes, successes, 0.5), n >= trials, tail)


def claimed_by(thresholds: ArrayLike, drift: float = 0.0) -> Array:
    """The chance that |z| has passed its threshold by each of some equally spaced looks.

    `drift` is the mean of z at the first look. The density of the running sum, among the
    experiments that are still going, is carried from look to look by quadrature.
    """
    thresholds = np.asarray(thresholds, dtype=float)
    sums, mass, stopped = np.zeros(1), np.ones(1), []
    for wall in thresholds * np.sqrt(np.arange(1, len(thresholds) + 1)):
        centres = sums + drift
        stopped.append(mass @ (special.ndtr(centres - wall) + special.ndtr(-centres - wall)))
        sums = wall * NODES[0]
        mass = wall * NODES[1] * (gaussian(sums[:, None] - centres, 0, 1) @ mass)
    return np.cumsum(stopped)


@cache
def pocock(looks: int, rate: float) -> float:
    """The one threshold for all the looks that gives false alarms at `rate` in all."""

    def excess(threshold: float) -> float:
        return float(claimed_by(np.full(looks, threshold))[-1] - rate)

    # Bonferroni's threshold is too high.
    return float(optimize.brentq(excess, 0, normal_quantile(1 - rate / (looks + 1)), xtol=1e-7))

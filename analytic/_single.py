"""What the one-parameter problems share: a posterior, a table of intervals, exact coverage."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.results import DEFAULT_LEVEL, Array, Block, Heading, Posterior, Table
from bothways.results.levels import normal_quantile
from bothways.results.rounding import percent, span

LEVELS_SHOWN = (DEFAULT_LEVEL, 0.9, 0.95)


def single_posterior(
    name: str, distribution: Any, log_density: Callable[[Array], Array]
) -> Posterior:
    """From a frozen SciPy distribution, or anything with its methods."""
    mean, variance = float(distribution.mean()), float(distribution.var())
    lacking = "mean or sd" if math.isinf(mean) else "sd"
    heavy = f"With so few data the posterior's tail is too heavy for a finite {lacking}."
    return Posterior(
        names=[name],
        value=np.array([mean]),
        cov=np.array([[variance]]),
        marginal=lambda _: distribution,
        generate=lambda n, rng: distribution.rvs(size=n, random_state=rng)[:, None],
        log_density=log_density,
        notes=() if math.isfinite(variance) else (heavy,),
    )


def tail(level: float) -> float:
    """What a central interval at `level` leaves out on each side."""
    normal_quantile(level)
    return (1 - level) / 2


def interval_table(title: str, methods: Mapping[str, Callable[[float], Array]]) -> list[Block]:
    rows = [
        (label, *(span(*ends(level)) for level in LEVELS_SHOWN)) for label, ends in methods.items()
    ]
    return [Heading(title), Table(("method", *map(percent, LEVELS_SHOWN)), rows)]


def chosen[T](method: str, methods: Mapping[str, T]) -> T:
    if method not in methods:
        raise InputError(f"method must be one of {', '.join(methods)}, but it is {method!r}")
    return methods[method]


def count_coverage(
    ends: Callable[[int], Any], truths: Array, distribution: Any, most: int
) -> Array:
    """The chance that the interval `ends(count)` holds each of `truths`.

    `distribution` is the count's at those truths, with no mass to speak of above `most`. Both ends
    rise with the count, so the counts that cover are one run, found by bisection.
    """
    known, counts = cache(ends), range(most + 1)
    first = [bisect_left(counts, truth, key=lambda k: known(k)[1]) for truth in truths.flat]
    after = [bisect_right(counts, truth, key=lambda k: known(k)[0]) for truth in truths.flat]
    below = [distribution.cdf(np.reshape(k, truths.shape) - 1) for k in (first, after)]
    return np.asarray(np.maximum(below[1] - below[0], 0))


def count_ceiling(means: Array) -> int:
    """A count that Poisson variables of these `means` pass with a chance below 1e-16."""
    largest = float(np.max(means, initial=0))
    return math.ceil(largest + 9 * math.sqrt(largest) + 25)

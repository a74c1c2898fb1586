"""Feldman and Cousins' intervals for a parameter that cannot be negative.

At each true value, outcomes are ranked by L(truth)/L(best allowed value) and accepted in that
order until they hold `level`. The interval spans the truths that accept the outcome seen. No grid
of truths is used: the ends are solved for.
"""

import math
from bisect import bisect_left
from collections.abc import Callable

import numpy as np
from scipy import special

from bothways.results import Array
from bothways.solvers.distributions import tail
from bothways.solvers.scalar import crossing, root


def gaussian_interval(x: float, level: float) -> Array:
    """For x ~ N(μ, 1) with μ ≥ 0."""
    outside = 2 * tail(level)

    def minus_p_value(mu: float) -> float:
        """Outcomes ranked after x lie above μ + d, or below the point that ties with that."""
        if mu == 0:
            return -float(special.ndtr(-x) if x > 0 else 0.5 + special.ndtr(x))
        d = abs(x - mu) if x >= 0 else math.sqrt(mu * (mu - 2 * x))
        below = -d if mu >= d else -(mu + d * d / mu) / 2
        return -float(special.ndtr(-d) + special.ndtr(below))

    best = max(x, 0.0)
    if x <= 0 and minus_p_value(0) >= -outside:
        return np.zeros(2)
    step = 1 / max(1, -x)
    return np.array([crossing(minus_p_value, -outside, best, step, end) for end in (0, math.inf)])


def poisson_interval(n: int, background: float, level: float, published: bool) -> Array:
    """For n ~ Poisson(signal + background).

    The plain upper end is a sawtooth in the background. The published tables lift it to the
    highest value it takes at any larger background, so that it never rises with the background.
    """
    tail(level)
    low = _end(n, background, level, -1)[0] if n > background else background
    high, last = _end(n, background, level, +1)
    high -= background
    if published:
        high = max(high, _next_tooth(n, last + 1, background, level))
    return np.maximum([low - background, high], 0)


def _overtakes(n: int, m: int, background: float) -> float:
    """The Poisson mean at which the counts m and n rank equally."""
    best_n, best_m = max(n, background), max(m, background)
    if m < 0 or best_m == best_n:
        return background if m < 0 else best_n
    top = max(best_n, best_m)
    logs = special.xlog1py(m, (best_m - top) / top) - special.xlog1py(n, (best_n - top) / top)
    if math.isinf(logs):  # A best mean too small to register beside `top`.
        logs = special.xlogy(m, best_m / top) - special.xlogy(n, best_n / top)
    return max(top * math.exp((logs - (best_m - best_n)) / (m - n)), background)


def _ahead(n: int, m: int, mean: float) -> float:
    """The chance of a count between n, which is left out, and m."""
    first, last = (n + 1, m) if m >= n else (m, n - 1)
    return float(special.pdtr(last, mean) - (special.pdtr(first - 1, mean) if first else 0))


def _end(n: int, background: float, level: float, side: int) -> tuple[float, int]:
    """The furthest mean on one `side` that accepts n, and the last count ranked ahead of n there.

    As the mean moves away from n, one count after another overtakes it. Between two such events
    the chance of those ahead has one peak, so n is accepted there only if it is at either event.
    """

    def stretch(ahead: int) -> tuple[int, float, float]:
        m = n + side * ahead
        return m, _overtakes(n, m, background), _overtakes(n, m + side, background)

    def accepted(ahead: int) -> bool:
        m, near, far = stretch(ahead)
        if m < 0:
            return False
        # Counts below the background all tie at zero signal, where n is always accepted.
        tied = side > 0 and far <= background
        return tied or min(_ahead(n, m, near), _ahead(n, m, far)) < level

    m, near, far = stretch(_last(accepted))
    if far == near or _ahead(n, m, far) < level:
        return far, m
    return root(lambda mean: _ahead(n, m, mean) - level, near, far), m


def _last(holds: Callable[[int], bool]) -> int:
    """The largest whole number for which `holds`, which is true from 0 up to there."""
    beyond = 1
    while holds(beyond):
        beyond *= 2
    return bisect_left(range(beyond), True, beyond // 2 + 1, key=lambda k: not holds(k)) - 1


def _next_tooth(n: int, m: int, background: float, level: float) -> float:
    """The upper end at the first larger background at which n is accepted with m ahead of it."""
    start = _overtakes(n, m + 1, background)
    if _ahead(n, m, start) < level:
        return 0.0
    mean = crossing(lambda mean: -_ahead(n, m, mean), -level, start, 1.0, math.inf)
    if mean >= m + 1:
        return 0.0
    return mean - root(lambda b: _overtakes(n, m + 1, b) - mean, background, m + 1)

"""Each parameter alone. Through its exact cdf, correct draws become standard normal scores."""

import math
from functools import cache

import numpy as np
from scipy.special import ndtri

from bothways.checking.evidence import Expectation, Statistic, Terms, weigh
from bothways.checking.reference import Reference
from bothways.diagnostics.draws import Draws
from bothways.results import Array, Posterior, Row

TAIL = 0.025
FAR_TAIL = 0.005
HARMONICS = 6
OUTERMOST = 0.01
SMALLEST_PROBABILITY = 2.0**-53
# With limits near 5 standard errors, this lets the two sides differ by about two float steps.
ROUNDING_PER_STEP = 0.4

STATISTICS = (
    Statistic("location", "shift of {:.2g} sd"),
    Statistic("spread", "sd off by {:.1%}", 1 / 2),
    *[Statistic("tails", "{:.1%} misplaced")] * 3,
    # A density 1 + a·cos(jπu) moves the mean of the cosine by a/2, and a share a/π of the draws.
    *[Statistic("shape", "{:.1%} misplaced", 2 / math.pi)] * HARMONICS,
)


def marginal_rows(draws: Draws, exact: Posterior, reference: Reference, terms: Terms) -> list[Row]:
    """Location, spread, tails, shape and the farthest draw, for every parameter."""
    each = terms.shared_by(len(draws.names) * (len(STATISTICS) + 1))
    rows = []
    for i, (name, values) in enumerate(zip(draws.names, draws.values, strict=True)):
        uniform = _through_cdf(exact, i, values)
        if reference.tied[i]:
            # Rounding has made the distribution discrete, so its scores are not normal.
            expected = Expectation.of(_statistics(_through_cdf(exact, i, reference.points[:, i])))
        else:
            expected = _normal_expectation()
            rows.append(_farthest(name, uniform, each.chance))
        labels = [(statistic, name) for statistic in STATISTICS]
        rounding = ROUNDING_PER_STEP * reference.steps[i]
        rows += weigh(labels, _statistics(uniform), expected, rounding, each)
    return sorted(rows, key=lambda row: row.statistic == "farthest draw")


def tail_times(draws: Draws, exact: Posterior) -> Array:
    """Each parameter's autocorrelation time if it moved everywhere as in its slower tail.

    A chain that crawls in a heavy tail mostly misses the far end of it, and no effective size
    can show a stretch that was never visited. Its steps at the outermost draws do. For an
    AR(1) chain, time = 4·variance / (mean squared step) − 1.
    """
    times = np.ones(len(draws.names))
    for i, values in enumerate(draws.values):
        scores = ndtri(_through_cdf(exact, i, values))
        start, squared_step = scores[:, :-1], np.diff(scores) ** 2
        low, high = np.quantile(start, [OUTERMOST, 1 - OUTERMOST])
        slowest = min(squared_step[start <= low].mean(), squared_step[start >= high].mean())
        if slowest > 0:
            times[i] = max(4 * scores.var() / slowest - 1, 1)
    return times


def _through_cdf(exact: Posterior, index: int, values: Array) -> Array:
    with np.errstate(all="ignore"):
        uniform = exact.cdf(index, values.ravel()).reshape(values.shape)
    return np.clip(uniform, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)


def _statistics(uniform: Array) -> Array:
    score = ndtri(uniform)
    tails = uniform < TAIL, uniform > 1 - TAIL, np.abs(uniform - 0.5) > 0.5 - FAR_TAIL
    cosines = [np.cos(j * np.pi * uniform.astype(np.float32)) for j in range(1, HARMONICS + 1)]
    # About the draws' own centre, or narrow draws in the wrong place would be called too wide.
    spread = (score - score.mean()) ** 2
    return np.array([score, spread, *tails, *cosines], dtype=np.float32)


@cache
def _normal_expectation() -> Expectation:
    shares = np.array([TAIL, TAIL, 2 * FAR_TAIL])
    share_sd = np.sqrt(shares * (1 - shares))
    return Expectation(
        mean=np.r_[0, 1, shares, np.zeros(HARMONICS)],
        sd=np.r_[1, math.sqrt(2), share_sd, np.full(HARMONICS, math.sqrt(0.5))],
        skew=np.r_[0, math.sqrt(8), (1 - 2 * shares) / share_sd, np.zeros(HARMONICS)],
        count=math.inf,
    )


def _farthest(name: str, uniform: Array, chance: float) -> Row:
    """A few wild draws can ruin an sd and yet move no average of scores."""
    score = float(max(ndtri([uniform.min(), uniform.max()]), key=abs))
    limit = float(-ndtri(chance / 2 / uniform.size))
    return Row(
        statistic="farthest draw",
        parameter=name,
        found=score,
        expected=0.0,
        distance=score,
        limit=limit,
        unit="sd",
        detectable=f"a draw {limit:.1f} sd out",
    )

"""The numbers that an exact posterior states, against its own distribution.

Draws are held to the marginal cdfs. So holding the stated means, sds and intervals to those cdfs
puts them under the same verdict, and far more tightly than any number of draws could.
"""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from bothways.checking.estimates import ROUNDINGS
from bothways.checking.evidence import FALSE_ALARM_RATE
from bothways.checking.reference import FEWEST, SEED
from bothways.results import DEFAULT_LEVEL, Array, Check, Posterior, Row
from bothways.results.failures import judged
from bothways.results.rounding import listed
from bothways.results.selection import by_variable_name
from bothways.results.verdict import combine
from bothways.validate.arrays import EPSILON

# In sd: the last digit that is printed, and the worst error that quadrature may have.
TOLERANCE = 1e-3
# The cdf is integrated between the quantiles at these normal scores.
EDGES = np.arange(-7, 7.1, 0.5)
PLACES = np.linspace(0, 1, 9)
SIMPSON = np.array([1, 4, 2, 4, 2, 4, 2, 4, 1]) / 24
COARSE_SIMPSON = np.array([1, 0, 4, 0, 2, 0, 4, 0, 1]) / 12
# A moment that its cdf fixes no better than this many sd is not checked at all.
LOOSEST = 0.5
# Of a vector, whose moments all come from one formula: each takes hundreds of values of its cdf.
MOST_INTEGRATED = 20
PAIRS_WEIGHED = 10
# Of a discrete parameter: the most values to sum, and the least unit if one is nearly certain.
MOST_SUMMED, LEAST_STEPS = 1_000_000, 0.01
# Draws can miss a far tail that holds about this share of a variance without showing it.
UNSEEN_SHARE = 0.02


def check_stated(
    exact: Posterior, level: float = DEFAULT_LEVEL, points: Array | None = None
) -> Check:
    """Means, sds and intervals against the marginals; correlations against exact draws, `points`.

    A moment that is stated not to exist is no number, and is not checked.
    """
    if points is None:
        points = exact.draw(FEWEST, SEED)
    rows, loose = [], []
    sd, intervals = exact.sd, exact.interval(level)
    integrated = {
        own[i]
        for own in by_variable_name(exact.names).values()
        for i in np.linspace(0, len(own) - 1, MOST_INTEGRATED).round().astype(int)
    }
    # A marginal's own formula may overflow harmlessly so far out in its tails.
    with np.errstate(all="ignore"):
        for i, name in enumerate(exact.names):
            rows.append(_interval_row(exact, i, intervals[i], level))
            if name not in integrated:
                continue
            edges = exact.quantile(i, ndtr(EDGES))
            for row in _moment_rows(exact, i, float(sd[i]), edges):
                if row.limit < LOOSEST:
                    rows.append(row)
                else:
                    loose.append(f"{row.statistic} of {name}")
        rows += _correlation_rows(exact, points)
    check = judged(rows, ("the exact side", "its own distribution"))
    if not loose:
        return check
    skipped = Check.skipped(listed(loose), "it rests on far tails, or is lost in rounding")
    return combine([check, skipped])


def _interval_row(exact: Posterior, i: int, ends: Array, level: float) -> Row:
    """The cdf should pass each tail's probability within a hair of that end."""
    tails = np.array([(1 - level) / 2, (1 + level) / 2])
    hair = TOLERANCE * abs(ends[1] - ends[0]) / 2 + ROUNDINGS * np.spacing(np.abs(ends))
    hair = np.maximum(hair, np.finfo(float).tiny)
    below, above = exact.cdf(i, np.r_[ends - hair, ends + hair]).reshape(2, 2)
    misplaced = np.clip(tails, below, above) - tails
    worst = int(np.argmax(np.abs(misplaced)))
    return Row(
        statistic="stated interval",
        parameter=exact.names[i],
        found=float(ends[worst]),
        expected=float(exact.quantile(i, tails)[worst] if misplaced.any() else ends[worst]),
        distance=float(misplaced[worst]),
        limit=TOLERANCE * float(tails[0]),
        unit="in probability",
    )


def _moment_rows(exact: Posterior, i: int, stated_sd: float, edges: Array) -> list[Row]:
    """E[g(x)] = ∫ g′(x)·(the probability beyond x) dx, taken outwards from the median."""
    stated_mean = float(exact.value[i])
    if not math.isfinite(stated_mean):
        return []
    median = edges[len(edges) // 2]
    offsets = edges - median
    widths = np.diff(offsets)[:, None]
    grid = offsets[:-1, None] + widths * PLACES
    below = exact.cdf(i, (median + grid).ravel()).reshape(grid.shape)
    beyond = widths * np.where(EDGES[:-1, None] < 0, -below, 1 - below)
    shift, shift_error = _integral(beyond)
    square, square_error = _integral(2 * grid * beyond)
    if exact.names[i] in exact.discrete:
        (shift, square), (shift_error, square_error) = _summed(exact, i, median)
    sd = np.sqrt(square - shift**2)
    sd_error = (square_error / 2 + abs(shift) * shift_error) / sd if square_error else 0
    unit = sd if sd_error < sd else (offsets[EDGES == 1] - offsets[EDGES == -1]).item() / 2
    if exact.names[i] in exact.discrete:
        unit = max(unit, LEAST_STEPS)
    step = ROUNDINGS * np.spacing(abs(median))

    def row(what: str, stated: float, integrated: float, error: float) -> Row:
        return Row(
            statistic=f"stated {what}",
            parameter=exact.names[i],
            found=stated,
            expected=float(integrated),
            distance=float(np.divide(stated - integrated, unit)),
            limit=float(TOLERANCE + np.divide(error + step, unit)),
            unit="sd",
        )

    rows = [row("mean", stated_mean, median + shift, shift_error)]
    return rows + [row("sd", stated_sd, sd, sd_error)] * math.isfinite(stated_sd)


def _summed(exact: Posterior, i: int, median: float) -> Array:
    """For a cdf of steps, the first two moments about the median, and then their errors."""
    low, high = exact.quantile(i, [0, 1])
    if not high - low < MOST_SUMMED:
        return np.array([[0, 0], [np.inf, np.inf]])
    values = np.arange(low - 1, high + 1)
    masses = np.diff(exact.cdf(i, values))
    return np.array([masses @ (values[1:, None] - median) ** [1, 2], [0, 0]])


def _integral(integrand: Array) -> tuple[np.float64, np.float64]:
    """Over rows of panels, and a generous error: Simpson's rule at two steps, and the tails."""
    panels = integrand @ SIMPSON
    error = np.abs(panels - integrand @ COARSE_SIMPSON).sum()
    for outer, inner in np.abs(panels[[[0, 1], [-1, -2]]]):
        # What lies past the last panel, were it to go on shrinking as a geometric series.
        if outer > EPSILON**0.5 * np.abs(panels).sum():
            error += ROUNDINGS * outer * inner / (inner - outer) if outer < inner else np.inf
    return panels.sum(), error


def _correlation_rows(exact: Posterior, points: Array) -> list[Row]:
    """With a and b in sds about their means, a·b − ρ·(a² + b²)/2 averages to zero.

    That is as likely to be large one way as the other, so heavy tails raise no false alarm.
    """
    resolved = np.spacing(np.abs(exact.value)) < LOOSEST * exact.sd
    keep = np.flatnonzero(np.isfinite(exact.sd) & resolved)
    if len(keep) < 2:
        return []
    scaled = (points[:, keep] - points[:, keep].mean(axis=0)) / exact.sd[keep]
    stated, products = exact.correlation[np.ix_(keep, keep)], scaled.T @ scaled / len(scaled)
    variances = np.diag(products)
    first, second = np.triu_indices(len(keep), 1)
    gaps = stated[first, second] * (variances[first] + variances[second]) / 2
    gaps -= products[first, second]
    # What the draws lack of each variance lies in a tail, and bounds what that tail can add.
    lacks = UNSEEN_SHARE + np.maximum(1 - variances, 0)
    unseen = np.sqrt(lacks[first] * lacks[second])
    unseen += np.abs(stated[first, second]) * (lacks[first] + lacks[second]) / 2
    z = -ndtri(FALSE_ALARM_RATE / 10 / len(gaps))
    rows = []
    for pair in np.argsort(-np.nan_to_num(np.abs(gaps) - unseen, nan=np.inf))[:PAIRS_WEIGHED]:
        i, j = first[pair], second[pair]
        a, b = scaled[:, i], scaled[:, j]
        error = np.std(a * b - stated[i, j] * (a * a + b * b) / 2) / math.sqrt(len(a))
        rows.append(
            Row(
                statistic="stated correlation",
                parameter=f"{exact.names[keep[i]]} and {exact.names[keep[j]]}",
                found=float(stated[i, j]),
                expected=float(products[i, j] / np.sqrt(variances[i] * variances[j])),
                distance=float(gaps[pair]),
                limit=float(np.fmax(z * error + unseen[pair], UNSEEN_SHARE)),
                unit="",
            )
        )
    return rows

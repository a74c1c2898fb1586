"""Intervals on which the *logarithm* of a density is a polynomial, on many lines at once.

Interpolating the logarithm keeps relative accuracy in the tails, and shows where a narrow peak is
from far away.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, legendre
from numpy.typing import NDArray

from bothways.results import Array
from bothways.solvers.scalar import Indices

type OnLines = Callable[[Indices, Array], Array]  # (line, x) -> log density

NODES = (1 + chebyshev.chebpts2(17)) / 2
TO_SERIES = np.linalg.inv(chebyshev.chebvander(2 * NODES - 1, len(NODES) - 1)).T
ABSENT = -1e300  # stands for −∞ in sums
WIDEST_RANGE = 50.0  # of the log density in a panel, for the fine rule to be accurate
SMOOTH = 0.03  # the largest error in the log density at which the polynomial is used
GRADED = np.array([1 / 64, 1 / 16, 1 / 4])


def zero_densities() -> np.errstate:
    """A density may be zero: its logarithm is then −∞, and differences and ratios follow suit."""
    return np.errstate(divide="ignore", invalid="ignore", over="ignore")


def gauss_rule(count: int) -> tuple[Array, Array]:
    """Nodes and weights on [0, 1]."""
    nodes, weights = legendre.leggauss(count)
    return (1 + nodes) / 2, weights / 2


FINE, FINE_WEIGHTS = gauss_rule(32)


@cache
def fine_rule(parts: int) -> tuple[Array, Array, Array, Array]:
    """`FINE` on each of equal `parts`: its nodes, its weights, and the two matrices that
    interpolate to it from `NODES`, by the polynomial and by chords."""
    nodes = ((np.arange(parts)[:, None] + FINE) / parts).ravel()
    by_polynomial = TO_SERIES @ chebyshev.chebvander(2 * nodes - 1, len(NODES) - 1).T
    by_chords = np.array([np.interp(nodes, NODES, row) for row in np.eye(len(NODES))])
    return nodes, np.tile(FINE_WEIGHTS / parts, parts), by_polynomial, by_chords


@dataclass(frozen=True, eq=False)
class Panels:
    """A row for each panel. Masses are logarithms.

    `error` is that of the log density. The mass is in doubt by exp(`log_doubt`), which for a panel
    that is not yet resolved is all that it could hold. A `settled` one gains nothing by splitting.
    """

    line: Indices
    low: Array
    high: Array
    logs: Array
    error: Array
    log_mass: Array
    log_doubt: Array
    settled: NDArray[np.bool_]

    def __getitem__(self, index: Any) -> "Panels":
        return Panels(*(column[index] for column in vars(self).values()))

    def joined(self, other: "Panels") -> "Panels":
        """Both sets, in order of line and then of position."""
        both = Panels(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        )
        return both[np.lexsort((both.low, both.line))]

    def points(self, fractions: Array = NODES) -> Array:
        return between(self.low, self.high, fractions)

    def fine_log_masses(self, parts: int) -> Array:
        """The log mass at each node of `fine_rule(parts)`."""
        return _fine_log_masses(self.logs, self.error, self.high - self.low, parts)


def between(low: Array, high: Array, fractions: Array) -> Array:
    """Measured from the nearer end, so that both ends are hit exactly."""
    low, high = low[:, None], high[:, None]
    width = high - low
    return np.where(fractions < 0.5, low + width * fractions, high - width * (1 - fractions))


def on_rows(density: OnLines, line: Indices, points: Array) -> Array:
    return density(np.repeat(line, points.shape[1]), points.ravel()).reshape(points.shape)


def measure(density: OnLines, line: Indices, edges: Array) -> tuple[Panels, Indices]:
    """The panels between each row's sorted `edges`, and the row that each came from."""
    row, column = np.nonzero(np.diff(edges) > 0)
    low, high = edges[row, column], edges[row, column + 1]
    logs = on_rows(density, line[row], between(low, high, NODES))
    top, width = logs.max(axis=1), high - low
    error = np.abs((logs - top[:, None]) @ TO_SERIES[:, -3:]).max(axis=1)
    error[np.isnan(error)] = np.inf
    log_mass = log_sum(_fine_log_masses(logs, error, width))
    resolved = (error < SMOOTH) & (top - logs.min(axis=1) < WIDEST_RANGE)
    log_doubt = np.where(resolved, log_mass + np.log(error), _ceiling(logs) + np.log(width))
    settled = width < 32 * np.spacing(np.maximum(np.abs(low), np.abs(high)))
    return Panels(line[row], low, high, logs, error, log_mass, log_doubt, settled), row


def split(density: OnLines, parents: Panels) -> Panels:
    edges = np.column_stack([parents.low, _cuts(density, parents), parents.high])
    children, parent = measure(density, parents.line, edges)
    # Rounding noise, unlike a kink or a jump, stays about as large in every piece.
    before = parents.error[parent]
    like_noise = (children.error < SMOOTH / 3) & (children.error > before / 16)
    like_noise &= np.ptp(children.logs, axis=1) < WIDEST_RANGE
    noisy = np.bincount(parent, ~like_noise)[parent] == 0
    return replace(children, settled=children.settled | noisy)


def log_sum(logs: Array) -> Array:
    top = np.maximum(logs.max(axis=-1), ABSENT)
    return np.asarray(top + np.log(np.exp(logs - top[..., None]).sum(axis=-1)))


def _fine_log_masses(logs: Array, error: Array, width: Array, parts: int = 1) -> Array:
    _, weights, by_polynomial, by_chords = fine_rule(parts)
    top = logs.max(axis=1, keepdims=True)
    below = np.fmax(logs - top, ABSENT)
    fine = np.where(error[:, None] < SMOOTH, below @ by_polynomial, below @ by_chords)
    return np.asarray(top + fine + np.log(weights) + np.log(width)[:, None])


def _ceiling(logs: Array) -> Array:
    """How high a concave peak between two nodes could be, from the chords on either side."""
    gaps = np.diff(NODES)
    slopes = np.diff(logs) / gaps
    slopes[~np.isfinite(slopes)] = np.nan
    reach = np.full((2, *slopes.shape), np.nan)
    reach[0, :, 1:] = logs[:, 1:-1] + slopes[:, :-1] * gaps[1:]
    reach[1, :, :-1] = logs[:, 1:-1] - slopes[:, 1:] * gaps[:-1]
    return np.asarray(np.fmax(np.fmax.reduce(np.fmin(*reach), axis=1), logs.max(axis=1)))


def _cuts(density: OnLines, panels: Panels) -> Array:
    """Three cuts a panel, some alike: at the support's edge, round a peak, towards a steep end,
    or else in the middle."""
    logs, last = panels.logs, len(NODES) - 1
    fractions = np.full((len(logs), 3), 0.5)
    slopes = np.abs(np.diff(logs) / np.diff(NODES))
    steep = 8 * slopes[:, last // 2 - 2 : last // 2 + 2].max(axis=1)
    fractions[slopes[:, 0] > steep] = GRADED
    fractions[slopes[:, -1] > steep] = 1 - GRADED[::-1]
    peak, tall = logs.argmax(axis=1), np.ptp(logs, axis=1) > 8 * WIDEST_RANGE
    fractions[tall] = NODES.take(peak[tall, None] + np.array([-1, 1, 1]), mode="clip")
    fractions[tall & (peak == 0)] = GRADED
    fractions[tall & (peak == last)] = 1 - GRADED[::-1]
    cuts = between(panels.low, panels.high, fractions)
    if len(partial := np.flatnonzero(np.isinf(logs).any(axis=1))):
        cuts[partial] = _edge_of_support(density, panels[partial])[:, [0, 1, 1]]
    return cuts


def _edge_of_support(density: OnLines, panels: Panels) -> Array:
    """Two points a rounding error apart, with the density zero at just one of them."""
    rows = np.arange(len(panels.line))[:, None]
    points, inside = panels.points(), np.isfinite(panels.logs)
    began_inside, eighths = inside[:, :1], np.linspace(0, 1, 9)
    for _ in range(17):
        change = np.argmax(inside != began_inside, axis=1)[:, None]
        pair = points[rows, np.hstack([change - 1, change])]
        points = between(pair[:, 0], pair[:, 1], eighths)
        middle = np.isfinite(on_rows(density, panels.line, points[:, 1:-1]))
        inside = np.hstack([began_inside, middle, ~began_inside])
    return np.asarray(pair)

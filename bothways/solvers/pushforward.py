"""The distribution of a function of the parameters, from its values at closely spaced nodes.

Each node's weight is spread as a Gaussian that reaches its neighbours' values. Three widths are
combined so that the blurring cancels, up to the sixth power of the spacing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from bothways.results import Array, Marginal
from bothways.solvers.marginals import Atoms
from bothways.solvers.quadrature.nodes import Nodes
from bothways.solvers.quadrature.panels import zero_densities

FIRST_KNOTS = np.append(0, special.ndtr(np.linspace(-6, 6, 97)))
SCORE_ERROR = 3e-5  # between two knots, before the last halving
MOST_HALVINGS, MOST_KNOTS = 40, 4000
TIED = 0.01  # of a width: values this near are one knot
MOST_ATOMS = 200  # of a step function
SURE = 1e-15  # a probability this near to 0 or 1 has no digits left
WIDTH = 0.8  # of the spacing: a row of such Gaussians adds up to ripples of 1e-5
RICHARDSON = (1, 3), (2, -3), (3, 1)  # multiples of the variance, and their weights
REACH = 10.0  # widths, beyond which the widest Gaussian has nothing
ALIKE, NEAR = 1.25, 0.25  # nodes are merged within this ratio of widths, and this share of one
PARTS_AT_ONCE = 4000


@dataclass(frozen=True, eq=False)
class Knotted:
    """A cdf whose normal score is a straight line from each of the knots `x` to the next."""

    x: Array
    scores: Array

    @classmethod
    def of(cls, cdf: Callable[[Array], Array], x: Array) -> "Knotted":
        """The intervals between the sorted `x` are halved until the score is straight on each."""
        below, doubtful = cdf(x), np.arange(len(x) - 1)
        for _ in range(MOST_HALVINGS):
            middle = x[doubtful] / 2 + x[doubtful + 1] / 2
            inside = (x[doubtful] < middle) & (middle < x[doubtful + 1])
            doubtful, middle = doubtful[inside], middle[inside]
            if not len(doubtful) or len(x) > MOST_KNOTS:
                break
            there = np.clip(cdf(middle), 0, 1)
            straight = (score_of(below[doubtful]) + score_of(below[doubtful + 1])) / 2
            is_bent = np.abs(score_of(there) - straight) > SCORE_ERROR
            is_bent &= (
                np.abs(there - special.ndtr(straight)) ** 2 > SURE * there * (1 - there) + SURE**2
            )
            x, below = np.insert(x, doubtful + 1, middle), np.insert(below, doubtful + 1, there)
            left = (doubtful + np.arange(len(doubtful)))[is_bent]
            doubtful = np.sort(np.append(left, left + 1))
        return cls(x, score_of(np.maximum.accumulate(below)))

    def cdf(self, x: Any) -> Any:
        return special.ndtr(np.interp(x, self.x, self.scores, -np.inf, np.inf))

    def ppf(self, q: Any) -> Any:
        return np.interp(special.ndtri(q), self.scores, self.x)

    @zero_densities()
    def pdf(self, x: Any) -> Any:
        slope = np.interp(x, self.x, np.gradient(self.scores, self.x), 0, 0)
        return slope * np.exp(-(np.interp(x, self.x, self.scores) ** 2) / 2) / np.sqrt(2 * np.pi)


def score_of(probability: Any) -> Array:
    return np.asarray(special.ndtri(np.clip(probability, SURE, 1 - SURE)))


@zero_densities()
def pushforward(nodes: Nodes, values: Array) -> Marginal:
    if not (known := np.isfinite(values)).all():
        nodes, values = nodes.kept(known), values[known]
    order = np.argsort(values)
    widths, weights, values = _widths(nodes, values)[order], nodes.weights[order], values[order]
    if not nodes.neighbours or _is_step(weights, values, widths):
        return Atoms.of(values, weights)
    chosen = np.append(np.searchsorted(np.cumsum(weights)[:-1], FIRST_KNOTS), len(values) - 1)
    x, widths_there = values[chosen], widths[chosen]
    # Where the function is level there is a step, which needs a knot at its foot.
    feet = np.nextafter(x[widths_there == 0], -np.inf)
    x = np.union1d(x[np.diff(x, prepend=-np.inf) > TIED * widths_there], feet)
    parts = _merged(weights, values, widths)
    pieces = np.array_split(parts, parts.shape[1] // PARTS_AT_ONCE + 1, axis=1)
    return Knotted.of(lambda at: np.sum([_cdf(at, *own) for own in pieces], axis=0), x)


def _is_step(weights: Array, values: Array, widths: Array) -> bool:
    """A sum of like parameters also takes few values on a grid, but is level nowhere."""
    return bool(weights @ (widths == 0) > 0.5 and len(np.unique(values)) <= MOST_ATOMS)


def _widths(nodes: Nodes, values: Array) -> Array:
    """From the gradient, in units of the spacing."""
    squares, count = np.zeros(len(values)), len(values)
    for pairs in nodes.neighbours:
        steps = np.square(values[pairs[1]] - values[pairs[0]])
        sides = np.maximum(np.bincount(pairs.ravel(), minlength=count), 1)
        squares += sum(np.bincount(side, steps, count) for side in pairs) / sides
    return np.asarray(WIDTH * np.sqrt(np.minimum(squares, np.finfo(float).max / 10)))


def _merged(weights: Array, values: Array, widths: Array) -> Array:
    """Rows: the weight, mean and variance of each group of the sorted values, and its width²."""
    kinds = np.nan_to_num(np.log(widths) / np.log(ALIKE), neginf=-30_000).astype(np.int16)
    order = np.argsort(kinds, kind="stable")
    kinds, weights, values, widths = kinds[order], weights[order], values[order], widths[order]
    cells = np.where(widths > 0, np.floor(values / (NEAR * ALIKE**kinds)), values)
    firsts = np.flatnonzero(np.append(True, (np.diff(kinds) != 0) | (np.diff(cells) != 0)))
    offsets = values - values[firsts].repeat(np.diff(firsts, append=len(values)))
    total = np.add.reduceat(weights, firsts)
    shift, square, width = (
        np.add.reduceat(weights * own, firsts) / total for own in (offsets, offsets**2, widths**2)
    )
    return np.array([total, values[firsts] + shift, np.abs(square - shift**2), width])[:, total > 0]


def _cdf(x: Array, weights: Array, means: Array, variances: Array, squares: Array) -> Array:
    """Each part is evaluated only at the knots within its reach."""
    reach = REACH * np.sqrt(squares)
    first, after = np.searchsorted(x, means - reach), np.searchsorted(x, means + reach)
    counts = after - first
    part = np.repeat(np.arange(len(means)), counts)
    knot = np.arange(len(part)) + (after - np.cumsum(counts))[part]
    offsets, shares = x[knot] - means[part], np.zeros(len(part))
    for times, weight in RICHARDSON:
        shares += weight * special.ndtr(offsets / np.sqrt(variances + times * squares)[part])
    whole = np.cumsum(np.bincount(after, weights, len(x) + 1))[:-1]
    return np.asarray(whole + np.bincount(knot, weights[part] * shares, len(x)))

"""Sums of a smooth function over very many observations, at a cost that does not grow with them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from bothways.results import Array
from bothways.results.truth import EVERYWHERE, Bounds
from bothways.solvers.scalar import condense, in_chunks

# Columns of parameters (m, 1), places (n,) and each kind's weights (n, r) give the sums (m, r).
type Terms = Callable[..., Array]

FEW = 1000  # places that are quicker to sum one by one
CENTRAL = (
    50  # places kept on each side of the centre, where f may bend more sharply than was thought
)
WIDTH, ORDER = 1.5, 24  # of a bin in asinh(x/scale): rounding error for a pole a `scale` away
FEWEST_BINS = 4  # a rare outcome has an exponential curve, which grows across the whole range
ROUNDING = 1e-13  # in a term of order one
ROUGH = 0.01  # of a sum's distance from a level: an error that leaves no doubt on which side it is


@dataclass(frozen=True, eq=False)
class Sum:
    """Σ weights·f(places), with f taken as a polynomial within each bin wherever it is one.

    `places` are measured from `origin`. `rules` has the weights at the `nodes`, and two more
    columns that give the polynomials' last coefficients. Unless those vanish, every term is summed.
    """

    origin: float
    scale: float
    places: Array
    weights: Array
    nodes: Array | None = None
    rules: Array | None = None

    @classmethod
    def of(cls, x: Array, weights: Array, centre: float, scale: float) -> Self:
        """`weights` is (kinds, n). f should bend within about `scale` of `centre`, if anywhere."""
        x, which = np.unique(x, return_inverse=True)
        weights = np.array([np.bincount(which, kind) for kind in weights])
        if len(x) <= FEW or not scale > 0:
            return cls(0.0, scale, x, weights[..., None])
        x = x - centre
        middle = np.searchsorted(x, 0)
        low, high = max(middle - CENTRAL, 0), middle + CENTRAL
        parts = [(x[low:high], weights[:, low:high, None] * [1, 0, 0])]
        sides = (side for side in (slice(low), slice(high, None)) if len(x[side]))
        nodes, rules = zip(
            *parts, *(_binned(x[s], weights[:, s], scale) for s in sides), strict=True
        )
        return cls(centre, scale, x, weights[..., None], np.hstack(nodes), np.hstack(rules))

    def at(self, terms: Terms, *parameters: Array | float, exact: Bounds = EVERYWHERE) -> Array:
        """To rounding error where the sum is within `exact`, and roughly where it is far outside.

        A search for a zero needs only (0, 0).
        """

        def over(places: Array, weights: Array, rows: Array) -> Array:
            return in_chunks(lambda p: terms(*p.T[..., None], places, *weights), rows, len(places))

        points = np.column_stack(np.broadcast_arrays(*parameters))
        if self.nodes is None or self.rules is None:
            return over(self.places, self.weights, points)[:, 0]
        found = over(self.nodes, self.rules, points)
        total, error = found[:, 0], np.abs(found[:, 1:]).sum(axis=1)
        allowed = ROUNDING * (np.abs(total) + self.rules[..., 0].sum())
        allowed += ROUGH * np.abs(total - np.clip(total, *exact))
        if (unsure := ~(error <= allowed)).any():
            total[unsure] = over(self.places, self.weights, points[unsure])[:, 0]
        return total


def _binned(x: Array, weights: Array, scale: float) -> tuple[Array, Array]:
    """Nodes and rules, in bins that grow with the distance from zero."""
    from numpy.polynomial import chebyshev

    stretched = np.arcsinh(x / scale)
    if np.ptp(stretched) == 0:
        return x, weights[..., None] * [1, 0, 0]
    bins = max(math.ceil(np.ptp(stretched) / WIDTH), FEWEST_BINS)
    nodes, shares = condense(stretched, weights, bins, ORDER)
    shares = shares.reshape(len(weights), ORDER, bins)
    last = np.linalg.inv(chebyshev.chebvander(chebyshev.chebpts1(ORDER), ORDER - 1))[-2:]
    rules = np.stack([shares, *(last[:, None, :, None] * shares.sum(axis=1)[:, None])], axis=-1)
    rules = rules.reshape(len(weights), -1, 3)
    used = rules.any(axis=(0, 2))
    return scale * np.sinh(nodes[used]), rules[:, used]

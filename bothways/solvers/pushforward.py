"""The distribution of a function of the parameters, from its values at closely spaced nodes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from bothways.results import Array, Marginal
from bothways.solvers.marginals import Atoms
from bothways.solvers.quadrature.nodes import Nodes
from bothways.solvers.quadrature.panels import zero_densities

KNOTS = special.ndtr(np.linspace(-6, 6, 801))
MOST_ATOMS = 200  # a function with so few values is a step function
SURE = 1e-15  # a probability this near to 0 or 1 has no digits left


@dataclass(frozen=True, eq=False)
class Knotted:
    """A cdf whose normal score is a straight line from each of the knots `x` to the next."""

    x: Array
    scores: Array

    def cdf(self, x: Any) -> Any:
        return special.ndtr(np.interp(x, self.x, self.scores, -np.inf, np.inf))

    def ppf(self, q: Any) -> Any:
        return np.interp(special.ndtri(q), self.scores, self.x)

    @zero_densities()
    def pdf(self, x: Any) -> Any:
        slope = np.interp(x, self.x, np.gradient(self.scores, self.x), 0, 0)
        return slope * np.exp(-(np.interp(x, self.x, self.scores) ** 2) / 2) / np.sqrt(2 * np.pi)


def pushforward(nodes: Nodes, values: Array, axis: int) -> Marginal:
    """Each node's weight is spread evenly from its value to halfway to its neighbours'."""
    atoms = Atoms.of(values, nodes.weights)
    if not nodes.neighbours or len(atoms.values) <= MOST_ATOMS:
        return atoms
    pairs = nodes.neighbours[axis]
    halfway = np.tile(values[pairs].mean(axis=0), 2)
    own, masses = values[pairs.ravel()], nodes.weights[pairs.ravel()]
    low, high = np.minimum(own, halfway), np.maximum(own, halfway)
    x = np.unique(atoms.ppf(np.r_[0, KNOTS, 1]))
    # Where the function is level there is a step, which needs a knot at its foot.
    level = np.intersect1d(x, low[low == high])
    x = np.union1d(x, np.nextafter(level, -np.inf))
    first, after = np.searchsorted(x, low, side="right"), np.searchsorted(x, high)
    below = np.cumsum(np.bincount(after, masses, len(x)))
    counts = np.maximum(after - first, 0)
    cell = np.repeat(np.arange(len(low)), counts)
    knot = first[cell] + np.arange(len(cell)) - np.repeat(np.cumsum(counts) - counts, counts)
    share = (x[knot] - low[cell]) / (high[cell] - low[cell])
    below += np.bincount(knot, masses[cell] * share, len(x))
    return Knotted(x, special.ndtri(np.clip(below / masses.sum(), SURE, 1 - SURE)))

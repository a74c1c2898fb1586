"""Gauss's rule on panels that follow the events and the density."""

from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np

from bothways.errors import InputError
from bothways.formula.events import Sample, at
from bothways.formula.numeric import linearise, value_of
from bothways.formula.tree import KINKED, Call, Tree, degree, walk
from bothways.results import Array

# The PyMC side's rule and the other's differ, so that the verdict tests both.
GAUSS_ORDER, ORDER = 7, 10
# Panels begin at even steps and at quantiles of the events, where a narrow peak must show itself.
EVEN, QUANTILES, MOST_SORTED = 16, 32, 100_000
# Towards an infinite end, each panel is this much longer than the last.
GROWTH, TAIL_PANELS = 4.0, 40
# A panel is halved while that changes the area by more than this share. Times the number of
# events, it is an error of ln L.
TOLERANCE, HALVINGS, MOST_PANELS = 1e-11, 200, 30_000
UNSETTLED = 1e-7  # the share of the area that may still be in doubt at the end
INWARD = 1e-12  # of the outermost panels: at the very ends, a formula may have no value


def gauss_rule(edges: Array, order: int) -> tuple[Array, Array]:
    """Nodes and weights, with a row for each panel."""
    return _rule(edges[:-1], edges[1:], order)


def corners(edges: Array) -> Array:
    """The places at which a density is held to be positive."""
    first, last = edges[:2], edges[::-1][:2]
    return np.hstack(
        [first[0] + INWARD * np.diff(first), edges[1:-1], last[0] + INWARD * np.diff(last)]
    )


def first_panels(sample: Sample) -> Array:
    events, some = sample.events, sample.x[:: -(len(sample.x) // -MOST_SORTED)]
    least, most = float(sample.x.min()), float(sample.x.max())
    steps = ((most - least) or abs(most) or 1.0) / EVEN * GROWTH ** np.arange(TAIL_PANELS)
    low, high = max(events.low, least - steps[-1]), min(events.high, most + steps[-1])
    edges = np.r_[
        low,
        high,
        least - steps,
        most + steps,
        np.linspace(least, most, EVEN + 1),
        np.quantile(some, np.linspace(0, 1, QUANTILES + 1)),
        events.edges if events.bins else [],
    ]
    return np.unique(edges[(edges >= low) & (edges <= high)])


@np.errstate(over="ignore", divide="ignore", invalid="ignore")
def panels(sample: Sample, values: Mapping[str, float], order: int) -> Array:
    """Edges between which the rule of that order integrates each shape, at these `values`."""
    edges = first_panels(sample)
    edges = np.union1d(edges, [x for x in _kinks(sample, values) if edges[0] < x < edges[-1]])

    def areas(shape: Tree, low: Array, high: Array) -> Array:
        nodes, weights = _rule(low, high, order)
        return np.asarray(np.sum(weights * value_of(shape, at(values, sample, nodes)), axis=1))

    for shape in sample.shapes.values():
        low, high, added = edges[:-1], edges[1:], [edges]
        whole = areas(shape, low, high)
        size = np.abs(whole).sum()
        open_ends = np.isinf([sample.events.low, sample.events.high])
        doubt = np.abs(whole[[0, -1]][open_ends]).sum()
        for _ in range(HALVINGS):
            middle = low / 2 + high / 2
            halves = areas(shape, low, middle), areas(shape, middle, high)
            change = np.abs(halves[0] + halves[1] - whole)
            # Far from zero, nodes cannot be put in a very short panel.
            room = high - low > 1e3 * np.spacing(np.abs(middle))
            rough = (change > TOLERANCE * size) & room
            doubt += change[~room].sum()
            if not rough.any() or sum(map(len, added)) > MOST_PANELS:
                break
            added.append(middle[rough])
            low, high = np.r_[low[rough], middle[rough]], np.r_[middle[rough], high[rough]]
            whole = np.r_[halves[0][rough], halves[1][rough]]
        if not doubt + change[rough].sum() < UNSETTLED * size:
            raise InputError(
                f"the formula cannot be normalised from {sample.events}: near its best fit it "
                "falls off too slowly, or has a pole. Give a narrower --range"
            )
        edges = np.unique(np.concatenate(added))
    return edges


def _kinks(sample: Sample, values: Mapping[str, float]) -> Iterator[float]:
    """Where a straight argument turns a corner. Halving would miss one very near an edge."""
    for node in walk(sample.tree):
        if isinstance(node, Call) and node.op in KINKED:
            switch = Call("-", node.args) if node.args[1:] else node.args[0]
            if degree(switch, [sample.column]) == 1:
                origin = at(values, sample, sample.x[0])
                height, slope = linearise(switch, origin, [sample.column], ())
                yield float(sample.x[0] - height / slope[0])


_legendre = cache(np.polynomial.legendre.leggauss)


def _rule(low: Array, high: Array, order: int) -> tuple[Array, Array]:
    nodes, weights = _legendre(order)
    half = (high - low)[:, None] / 2
    return low[:, None] + half * (1 + nodes), half * weights

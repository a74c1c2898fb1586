"""Quadrature rules over a few of a posterior's parameters, with the others held at a draw."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, reduce

import numpy as np
from scipy import special

from bothways.results import Array, Marginal, Posterior
from bothways.solvers.marginals import Atoms, Mixed
from bothways.solvers.mixture import Mixture, MixturePosterior
from bothways.solvers.product import Product
from bothways.solvers.pushforward import Knotted
from bothways.solvers.quadrature.nodes import Nodes, neighbours_in
from bothways.solvers.scalar import Indices

MOST_AXES = 3
STEP, REACH = 0.5, 7.0  # of a grid of normal scores
LEAST_WEIGHT = 1e-14
EXACT_TIMES = 2  # closer quantiles than this are interpolated, since each costs ten cdfs
MIXED_COST = 20_000  # for each part of a mixture's marginal: a thousand cdfs of twenty numbers


@dataclass(frozen=True, eq=False)
class Rule:
    """Over the parameters `columns`. `nodes(times)` are so many times closer along each axis.

    `count` is about how many there are at first, and `cost` the numbers computed to make any.
    """

    columns: Indices
    axes: int
    count: int
    nodes: Callable[[Indices], Nodes]
    cost: int = 0


ONE_NODE = Nodes(np.empty((1, 0)), np.ones(1))
CONSTANT = Rule(np.empty(0, dtype=np.intp), 0, 1, lambda times: ONE_NODE)


def blocks_of(posterior: Posterior) -> list[tuple[Posterior, Indices]]:
    """Its independent parts, each with the places of its own parameters in the whole."""
    every = np.arange(len(posterior.names))
    if not isinstance(posterior, Product):
        return [(posterior, every)]
    return [(part, rows[np.argsort(local)]) for part, rows, local in posterior.factors.split(every)]


def rule_over(blocks: list[tuple[Posterior, Indices]], needed: Indices) -> Rule | None:
    """None if that takes more than `MOST_AXES`, or a joint distribution that is not known."""
    rules = []
    for part, places in blocks:
        local = np.flatnonzero(np.isin(places, needed))
        mixture = part.mixture if isinstance(part, MixturePosterior) else None
        # Its own nodes follow each mode, where quantiles would leap from one to the next.
        is_only_outer = (
            mixture is not None and mixture.outer_size == 1 and not mixture.order[local].any()
        )
        if len(local) == 1 and part.marginal is not None and not is_only_outer:
            rules.append(_of_marginal(part.marginal(int(local[0])), places[local]))
        elif len(local) and mixture is not None:
            rules.append(_of_mixture(mixture, local, places))
        elif len(local):
            return None
        if sum(rule.axes for rule in rules) > MOST_AXES:
            return None
    return reduce(_both, rules) if rules else CONSTANT


def _both(first: Rule, second: Rule) -> Rule:
    def nodes(times: Indices) -> Nodes:
        return _product(first.nodes(times[: first.axes]), second.nodes(times[first.axes :]))

    columns, axes = np.append(first.columns, second.columns), first.axes + second.axes
    return Rule(columns, axes, first.count * second.count, nodes, first.cost + second.cost)


def _product(first: Nodes, second: Nodes) -> Nodes:
    weights = np.outer(first.weights, second.weights)
    kept = weights > LEAST_WEIGHT * weights.max()
    index, pairs = np.where(kept, np.cumsum(kept).reshape(kept.shape) - 1, -1), []
    for rows, own in (index, first), (index.T, second):
        every = [rows[pair].reshape(2, -1) for pair in own.neighbours]
        pairs += [pair[:, (pair >= 0).all(axis=0)] for pair in every]
    i, j = np.nonzero(kept)
    points = np.hstack([first.points[i], second.points[j]])
    return Nodes(points, weights[kept] / weights[kept].sum(), tuple(pairs))


def _line(x: Array, weights: Array) -> Nodes:
    return Nodes(x[:, None], weights / weights.sum(), neighbours_in(np.ones(len(x), dtype=bool)))


def _scores(times: Indices) -> Nodes:
    z = np.linspace(-REACH, REACH, round(2 * REACH / STEP) * times[0] + 1)
    return _line(z, np.exp(-z * z / 2))


SCORES = Rule(np.empty(0, dtype=np.intp), 1, round(2 * REACH / STEP) + 1, _scores)


def _of_marginal(marginal: Marginal, columns: Indices) -> Rule:
    if isinstance(marginal, Atoms):
        atoms = Nodes(marginal.values[:, None], marginal.masses).kept(marginal.masses > 0)
        return Rule(columns, 0, len(atoms.weights), lambda times: atoms)
    cost = MIXED_COST * len(marginal.weights) if isinstance(marginal, Mixed) else 0
    return Rule(columns, 1, SCORES.count, _Quantiles(marginal).nodes, cost)


@dataclass(frozen=True, eq=False)
class _Quantiles:
    marginal: Marginal

    def nodes(self, times: Indices) -> Nodes:
        scores = _scores(times)
        if times[0] <= EXACT_TIMES:
            return _line(self._exact[:: EXACT_TIMES // times[0]], scores.weights)
        return _line(self._table.ppf(special.ndtr(scores.points[:, 0])), scores.weights)

    @cached_property
    def _exact(self) -> Array:
        scores = _scores(np.array([EXACT_TIMES])).points[:, 0]
        return np.asarray(self.marginal.ppf(special.ndtr(scores)))

    @cached_property
    def _table(self) -> Knotted:
        return Knotted.of(self.marginal.cdf, np.unique(self._exact))


def _of_mixture(mixture: Mixture, local: Indices, places: Indices) -> Rule:
    """The outer parameters, and a normal score for each inner one that is needed."""
    d, outer, layout = mixture.outer_size, mixture.outer, mixture.at_nodes.layout
    inner = np.sort(mixture.order[local][mixture.order[local] >= d]) - d
    columns = places[np.argsort(mixture.order)]
    axes, count = len(outer.nodes.neighbours), len(outer.nodes.weights)
    rule = Rule(columns[:d], axes, count, partial(_refined, mixture))
    if axes + len(inner) > MOST_AXES:
        return Rule(columns, axes + len(inner), count, rule.nodes)
    rule = reduce(_both, [SCORES] * len(inner), rule)

    def nodes(times: Indices) -> Nodes:
        found = rule.nodes(times)
        # The nodes at one outer point are together, and the laws are made once for them all.
        is_first = np.append(True, np.diff(found.points[:, :d], axis=0).any(axis=1))
        firsts, which = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        for some in layout.chunks(len(firsts)) if len(inner) else []:
            rows, first = slice(*np.searchsorted(which, [some.start, some.stop])), d
            for law in layout.laws(layout.given(found.points[firsts[some], :d]), inner):
                own = slice(first, first := first + law.size)
                found.points[rows, own] = law.at(found.points[rows, own], which[rows] - some.start)
        return found

    return Rule(np.append(columns[:d], columns[d + inner]), rule.axes, rule.count, nodes)


def _refined(mixture: Mixture, times: Indices) -> Nodes:
    return mixture.outer.nodes if (times == 1).all() else mixture.outer.refined(times)

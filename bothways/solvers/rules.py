"""Quadrature rules over a few of a posterior's parameters, with the others held at a draw."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
from scipy import special

from bothways.results import Array, Marginal, Posterior
from bothways.solvers.marginals import Atoms
from bothways.solvers.mixture import Mixture, MixturePosterior
from bothways.solvers.product import Product
from bothways.solvers.quadrature.nodes import Nodes, neighbours_in
from bothways.solvers.scalar import Indices

MOST_AXES = 3
STEP, REACH = 0.25, 7.0  # of a grid of normal scores
LEAST_WEIGHT = 1e-14
EXACT_TIMES = 2  # closer nodes than this are spread evenly between the quantiles


@dataclass(frozen=True, eq=False)
class Rule:
    """Over the parameters `columns`. `nodes(axis, times)` are `times` closer along that axis.

    `count` is about how many there are at first.
    """

    columns: Indices
    axes: int
    count: int
    nodes: Callable[[int, int], Nodes]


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
        if len(local) == 1 and part.marginal is not None:
            rules.append(_of_marginal(part.marginal(int(local[0])), places[local]))
        elif len(local) and mixture is not None:
            rules.append(_of_mixture(mixture, local, places))
        elif len(local):
            return None
        if sum(rule.axes for rule in rules) > MOST_AXES:
            return None
    return reduce(_both, rules) if rules else None


def _both(first: Rule, second: Rule) -> Rule:
    def nodes(axis: int, times: int) -> Nodes:
        if axis < first.axes:
            return _product(first.nodes(axis, times), second.nodes(0, _across(times)))
        return _product(first.nodes(0, _across(times)), second.nodes(axis - first.axes, times))

    def _across(times: int) -> int:
        return max(times // 16, 1) if first.axes + second.axes < MOST_AXES else 1

    columns = np.append(first.columns, second.columns)
    return Rule(columns, first.axes + second.axes, first.count * second.count, nodes)


def _product(first: Nodes, second: Nodes) -> Nodes:
    m, n = len(first.weights), len(second.weights)
    index = np.arange(m * n).reshape(m, n)
    pairs = [index[pair].reshape(2, -1) for pair in first.neighbours]
    pairs += [index.T[pair].reshape(2, -1) for pair in second.neighbours]
    points = np.hstack([first.points.repeat(n, axis=0), np.tile(second.points, (m, 1))])
    weights = np.outer(first.weights, second.weights).ravel()
    return Nodes(points, weights, tuple(pairs)).kept(weights > LEAST_WEIGHT * weights.max())


def _line(x: Array, weights: Array) -> Nodes:
    return Nodes(x[:, None], weights / weights.sum(), neighbours_in(np.ones(len(x), dtype=bool)))


def _scores(axis: int, times: int) -> Nodes:
    z = np.linspace(-REACH, REACH, round(2 * REACH / STEP) * times + 1)
    return _line(z, np.exp(-z * z / 2))


SCORES = Rule(np.empty(0, dtype=np.intp), 1, len(_scores(0, 1).weights), _scores)


def _of_marginal(marginal: Marginal, columns: Indices) -> Rule:
    if isinstance(marginal, Atoms):
        atoms = Nodes(marginal.values[:, None], marginal.masses).kept(marginal.masses > 0)
        return Rule(columns, 0, len(atoms.weights), lambda axis, times: atoms)

    def quantiles(times: int) -> Nodes:
        scores = _scores(0, times)
        return _line(marginal.ppf(special.ndtr(scores.points[:, 0])), scores.weights)

    def nodes(axis: int, times: int) -> Nodes:
        if times <= EXACT_TIMES:
            return quantiles(times)
        # A quantile can cost ten times a cdf, and a mixture's far more.
        x = quantiles(EXACT_TIMES).points[:, 0]
        places = np.linspace(0, len(x) - 1, (len(x) - 1) * (times // EXACT_TIMES) + 1)
        edges = np.interp(places, np.arange(len(x)), x)
        return _line(edges[1:] / 2 + edges[:-1] / 2, np.maximum(np.diff(marginal.cdf(edges)), 0))

    return Rule(columns, 1, SCORES.count, nodes)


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

    def nodes(axis: int, times: int) -> Nodes:
        found = rule.nodes(axis, times)
        for some in layout.chunks(len(found.weights)) if len(inner) else []:
            points, first = found.points[some], d
            blocks = layout.given(points[:, :d] if d else outer.nodes.points)
            for law in layout.laws(blocks, inner):
                own = slice(first, first := first + law.size)
                points[:, own] = law.at(points[:, own])
        return found

    return Rule(np.append(columns[:d], columns[d + inner]), rule.axes, rule.count, nodes)


def _refined(mixture: Mixture, axis: int, times: int) -> Nodes:
    return mixture.outer.nodes if times == 1 else mixture.outer.refined(axis, times)

"""A model's Deterministics, as functions of the parameters of an exact posterior."""

from dataclasses import replace
from functools import partial

import numpy as np

from bothways.discovery import terms
from bothways.discovery.density import Layout
from bothways.inference import Graphs, Mask, Values, Variable, dependence_of, join, labels_for
from bothways.results import Array, Posterior, Sampled, flat_names
from bothways.results.selection import LONGEST_DERIVED
from bothways.solvers.derived import derive


def with_deterministics(
    posterior: Posterior, graphs: Graphs, data: Values, inner: Mask | None = None
) -> Posterior:
    """`posterior` must have every parameter. `inner` marks those of its closed forms, if known."""
    if not (posterior.proper and graphs.parts.deterministics):
        return posterior
    return replace(posterior, derive=partial(_all, posterior, graphs, data, inner))


def _all(posterior: Posterior, graphs: Graphs, data: Values, inner: Mask | None) -> Sampled:
    """Long Deterministics wait until they are asked for, so that they cost the others no draws."""
    layout, expressions = Layout(graphs, data), terms.deterministic_terms(graphs)
    start = terms.evaluator(graphs, tuple(expressions))({**data, **layout.start})
    every = list(zip(graphs.parts.deterministics, expressions, map(np.shape, start), strict=True))
    short = [own for own in every if np.prod(own[2]) <= LONGEST_DERIVED]
    some = partial(_some, posterior, graphs, data, inner)
    if not short or len(short) == len(every):
        return some(every)
    return replace(some(short), derive=partial(some, every))


def _some(
    posterior: Posterior,
    graphs: Graphs,
    data: Values,
    inner: Mask | None,
    chosen: list[tuple[Variable, Variable, tuple[int, ...]]],
) -> Sampled:
    variables, expressions, shapes = zip(*chosen, strict=True)
    layout, evaluate = Layout(graphs, data), terms.evaluator(graphs, expressions)
    columns = np.array([posterior.index(name) for name in layout.names])

    def function(points: Array) -> Array:
        return join(evaluate(data, layout.arrays(points[:, columns])), shapes, len(points))

    pairs = zip(variables, shapes, strict=True)
    names = [name for variable, shape in pairs for name in flat_names(variable.name, shape)]
    dependence = dependence_of(graphs.parts, data, expressions, summands=False, at=layout.start)
    needs, linear = None, None
    if len(dependence.sources) == len(names):
        pattern = dependence.pattern
        needs = np.split(columns[pattern.indices], pattern.indptr[1:-1])
        linear = None if inner is None else (dependence.degrees(inner) <= 1).tolist()
    labels = labels_for(graphs.parts, variables, shapes)
    return derive(posterior, function, names, needs=needs, linear=linear, labels=labels)

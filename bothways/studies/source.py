"""The model that makes the truths and the data of a study."""

from collections.abc import Collection, Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from pymc.distributions.continuous import FlatRV, HalfFlatRV
from pytensor.graph.traversal import ancestors

from bothways.errors import InputError
from bothways.inference import (
    Density,
    Graphs,
    at_values,
    feedback_in,
    flatten_onto,
    join,
    require_allowed,
    require_possible,
    split,
)
from bothways.results import Array
from bothways.results.names import variable_of
from bothways.results.rounding import listed
from bothways.studies.simulate import Simulator

SMALLEST_POOL = 4000
LEAST_ACCEPTANCE = 0.005

_simulators: WeakKeyDictionary[Graphs, Simulator] = WeakKeyDictionary()


def fixed_truth(source: Density, truth: Mapping[str, Any], effects: Collection[str] = ()) -> Array:
    """NaN for the `effects` that it leaves out."""
    view, graphs = source.all_parameters, source.graphs
    values = flatten_onto(view, "truth", truth)
    pieces = split(view.variables, view.shapes, values).items()
    drawn = {rv.name for rv, own in pieces if rv.name in effects and np.isnan(own).all()}
    lacking = [view.names[i] for i in np.flatnonzero(np.isnan(values))]
    if missing := [name for name in lacking if variable_of(name) not in drawn]:
        raise InputError(
            f"truth needs a value for every free parameter, and lacks {listed(missing)}"
        )
    continuous = np.where(np.isnan(values), view(source.start[None])[0], values)
    if graphs.parts.discrete:
        require_possible(source, "truth", truth)
        each, (continuous,) = at_values(source, values[None])
        source = each.single(0)
    # A bound that follows the data, as for the top of a uniform range, is no bound on a truth.
    if set(graphs.observed.values()).isdisjoint(source.parameters.mapped.values.inputs):
        require_allowed(source, "truth", continuous)
    return values


def with_new_effects(source: Density, truths: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` rows in which what is NaN in `truths` is drawn, given the rest; else `truths`."""
    view, parts = source.all_parameters, source.graphs.parts
    each = split(view.variables, view.shapes, truths)
    if not (effects := [rv for rv, own in each.items() if np.isnan(own).any()]):
        return truths
    is_ordered = any("ordered" in getattr(parts.transforms[rv], "name", "") for rv in effects)
    if is_ordered or not set(effects).isdisjoint(ancestors(parts.priors, parts.parameters)):
        raise InputError(
            f"{listed([rv.name for rv in effects])} cannot be drawn anew under a Potential or an "
            "order: give it a truth"
        )
    given = {rv: own.astype(rv.dtype) for rv, own in each.items() if rv not in effects}
    drawn = Simulator(effects, list(given))(source.data, list(given.values()), count, rng)
    each.update(zip(effects, drawn, strict=True))
    return join(list(each.values()), view.shapes, count)


def prior_truths(source: Density, count: int, rng: np.random.Generator) -> Array:
    """Ancestral draws, thinned to obey the prior's Potentials and constraints such as an order."""
    graphs, view = source.graphs, source.all_parameters
    if flat := [rv.name for rv in graphs.free if isinstance(rv.owner.op, FlatRV | HalfFlatRV)]:
        raise InputError(
            f"truths cannot be drawn from the prior, since that of {listed(flat)} is improper "
            "(flat): give a proper prior, or a fixed truth"
        )
    simulator = Simulator([*view.variables, *graphs.parts.priors], [])
    pool = max(count, SMALLEST_POOL) if graphs.parts.priors else count
    kept: list[Array] = []
    ceiling, tried = None, 0
    while sum(map(len, kept)) < count:
        if tried >= SMALLEST_POOL and sum(map(len, kept)) < LEAST_ACCEPTANCE * tried:
            raise InputError(
                "truths cannot be drawn from the prior: its Potentials or constraints reject "
                "almost every draw. Give a fixed truth"
            )
        try:
            drawn = simulator(source.data, [], pool, rng)
        except InputError as error:
            raise InputError(
                f"truths cannot be drawn from the prior, which may be improper ({error})"
            ) from None
        for rv, stack, shape in zip(view.variables, drawn, view.shapes, strict=False):
            _require_shape(rv.name, stack, shape)
        values = join(drawn[: len(view.variables)], view.shapes, pool)
        weight = np.zeros(pool)
        for term in drawn[len(view.variables) :]:
            weight += term.reshape(pool, -1).sum(axis=1)
        ceiling = weight.max() if ceiling is None else max(ceiling, weight.max())
        each, continuous = at_values(source, values)
        allowed = ~np.isnan(each.coordinates(continuous, np.arange(pool))).any(axis=1)
        kept.append(values[allowed & (np.log(rng.random(pool)) < weight - ceiling)])
        tried += pool
    return np.concatenate(kept)[:count]


def simulate(
    source: Density, truths: Array, count: int, rng: np.random.Generator
) -> dict[str, Any]:
    """Each observed variable, for `count` experiments at `truths`: one row, or a row each."""
    graphs = source.graphs
    if graphs not in _simulators:
        _simulators[graphs] = Simulator(list(graphs.observed), graphs.parts.parameters)
    given = split(graphs.parts.parameters, source.all_parameters.shapes, truths)
    typed = [values.astype(rv.dtype) for rv, values in given.items()]
    drawn = _simulators[graphs](source.data, typed, count, rng)
    for (rv, value), stack in zip(graphs.observed.items(), drawn, strict=True):
        _require_shape(rv.name, stack, np.shape(source.data[value]))
    return {rv.name: stack for rv, stack in zip(graphs.observed, drawn, strict=True)}


def _require_shape(name: str, stack: Any, shape: tuple[int, ...]) -> None:
    if stack.shape[1:] != shape:
        raise InputError(
            f"a draw of {name} has shape {stack.shape[1:]}, where {shape} is needed: its random "
            "(or dist) function must return an array of the `size` that it is given"
        )


def require_repeatable(fitted: Density, source: Density) -> None:
    """Refuse models in which new data could not take the place of the old everywhere."""
    shapes = [
        {rv.name: np.shape(own.data[value]) for rv, value in own.graphs.observed.items()}
        for own in (fitted, source)
    ]
    for own in (fitted, source):
        if terms := [term.name for term in own.graphs.parts.likelihoods]:
            raise InputError(
                f"the Potential {listed(terms)} counts as data, and cannot be simulated: write it "
                "as an observed variable, with pm.CustomDist(logp=, random=) if need be"
            )
    if not shapes[0]:
        raise InputError("the model has no observed variable to simulate")
    if any(shapes[1].get(name) != shape for name, shape in shapes[0].items()):
        raise InputError(
            f"source must observe what the model does, {shapes[0]}, but it observes {shapes[1]}"
        )
    if feedback := feedback_in(source):
        raise InputError(
            f"{feedback}, so new data cannot be drawn from it. Write a series that depends on its "
            "own past with pm.AR, or with pm.CustomDist(dist=) and a scan, and use an observed "
            "variable itself, not its data, to predict another. If a predictor is fixed by design, "
            "give other observed values: a study never reads them"
        )

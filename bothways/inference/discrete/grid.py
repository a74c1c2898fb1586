"""Every combination of values that a model's discrete parameters can take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.truncated import TruncatedRV
from pytensor.graph.traversal import ancestors

from bothways.errors import InputError
from bothways.inference.compile.evaluator import Evaluator, Values
from bothways.inference.compile.mapping import join, lowered, split
from bothways.inference.compile.structure import Variable
from bothways.inference.model.assignments import Elements, flatten_onto, require_mapping
from bothways.inference.model.density import Density
from bothways.inference.model.graphs import Graphs
from bothways.inference.model.parts import Parts
from bothways.results import Array, flat_names
from bothways.results.rounding import listed
from bothways.validate.counting import MOST_VALUES


class TooManyValuesError(InputError):
    """The discrete parameters cannot be enumerated."""


@dataclass(frozen=True, eq=False)
class Grid:
    """`values` has a row for each combination, and a column for each of `names`."""

    variables: Sequence[Variable]
    inputs: Sequence[Variable]
    shapes: Sequence[tuple[int, ...]]
    values: Any

    @property
    def names(self) -> list[str]:
        pairs = zip(self.variables, self.shapes, strict=True)
        return [name for rv, shape in pairs for name in flat_names(rv.name, shape)]

    @property
    def stacks(self) -> dict[Variable, Any]:
        """For `Density.on`."""
        stacks = split(self.inputs, self.shapes, self.values)
        return {variable: stack.astype(variable.dtype) for variable, stack in stacks.items()}


def grid_of(density: Density, fixed: Mapping[str, Any] | None = None) -> Grid:
    """The grid may hold values of zero prior probability, at which the density's cost is infinite.

    Names in `fixed` that are not those of discrete parameters are passed over.
    """
    return grid_in(density.graphs.parts, density.data, fixed)


def grid_in(parts: Parts, data: Values, fixed: Mapping[str, Any] | None = None) -> Grid:
    inputs = [parts.values[rv] for rv in parts.discrete]
    shapes = [np.shape(data[variable]) for variable in inputs]
    held = _whole_values(Grid(parts.discrete, inputs, shapes, None), "fixed", fixed or {})
    # A range may depend on the parameters before it, so the grid grows by one at a time.
    values = np.zeros((1, 0), dtype=np.int64)
    for i, (rv, shape) in enumerate(zip(parts.discrete, shapes, strict=True)):
        own = held[values.shape[1] :][: int(np.prod(shape))]
        earlier = Grid(parts.discrete[:i], inputs[:i], shapes[:i], values)
        low, high = _limits(parts, data, rv, earlier) if np.isnan(own).any() else (own, own)
        low, high = np.where(np.isnan(own), [low, high], own).reshape(2, -1, len(own))
        values = _extended(values, low, high, rv.name)
    return Grid(parts.discrete, inputs, shapes, values)


def require_enumerable(graphs: Graphs, fixed: Mapping[str, Any] | None = None) -> None:
    """To call before a Density is made, so that a refusal waits for no compiler."""
    if graphs.parts.discrete:
        data = graphs.read()
        graphs.parts.require_data_fit(data)
        grid_in(graphs.parts, data, fixed)


def require_possible(density: Density, argument: str, given: Mapping[str, Any]) -> None:
    """Refuse discrete values, one for each, that are not whole or that the prior rules out."""
    parts = density.graphs.parts
    view = density.view(parts.discrete)
    values = split(
        [parts.values[rv] for rv in parts.discrete],
        view.shapes,
        _whole_values(view, argument, given),
    )
    data = density.data | {v: own.astype(v.dtype) for v, own in values.items()}
    *_, outside = parts.reference(data | parts.start(data))
    if outside == 1 and not follows_data(density):
        raise InputError(
            f"{argument} puts {listed(view.names)} outside the range that the model allows"
        )


def _whole_values(view: Elements, argument: str, given: Mapping[str, Any]) -> Array:
    """What `given` has for each element of the discrete parameters; NaN where it has nothing."""
    require_mapping(argument, given)
    own = {name: value for name, value in given.items() if is_among(name, view.variables)}
    values = flatten_onto(view, argument, own)
    for name, value in zip(view.names, values, strict=True):
        if value % 1 > 0:
            raise InputError(f"{name} takes whole values only, but {argument} gives it {value:g}")
    return values


def at_values(density: Density, values: Array) -> tuple[Density, Array]:
    """For rows of all the parameters: the density at each one's discrete values, and the rest."""
    parts = density.graphs.parts
    if not parts.discrete:
        return density, values
    given = split(parts.parameters, density.all_parameters.shapes, values)
    stacks = {parts.values[rv]: given[rv].astype(parts.values[rv].dtype) for rv in parts.discrete}
    rest = join([given[rv] for rv in parts.free], density.parameters.shapes, len(values))
    return density.on(density.experiments | stacks), rest


def follows_data(density: Density) -> bool:
    """Whether a discrete parameter's prior, and so perhaps its range, reads the observed values."""
    graphs = density.graphs
    priors = [graphs.parts.factors[rv] for rv in graphs.parts.discrete]
    return not set(graphs.observed.values()).isdisjoint(ancestors(priors))


def is_among(name: Any, variables: Sequence[Variable]) -> bool:
    """Whether `name` is that of one of the variables, or of an element of one."""
    names = {rv.name for rv in variables}
    return name in names or str(name).partition("[")[0] in names


def _extended(values: Any, low: Array, high: Array, name: str) -> Any:
    """Each row of `values`, followed by every vector of whole numbers from `low` to `high`."""
    if not np.isfinite([low, high]).all():
        raise TooManyValuesError(
            f"{name} is discrete, and the model gives it no finite range of values to try: give it "
            "one, as with pm.DiscreteUniform or pm.Truncated(..., upper=), or hold it with fixed=. "
            "bw.sample takes the model as it is"
        )
    shape = len(values), low.shape[1]
    low = np.broadcast_to(np.ceil(low), shape)
    counts = np.maximum(np.floor(high) - low + 1, 0)
    if (np.log(np.maximum(counts, 1)).sum(axis=1) > np.log(2 * MOST_VALUES)).any() or (
        counts.prod(axis=1).sum() > MOST_VALUES
    ):
        raise TooManyValuesError(
            f"{name} is discrete, and with it there are more than {MOST_VALUES:,} combinations of "
            "whole values to try: narrow its range, hold it with fixed=, or sum it out of the "
            "model, as pm.Mixture does. bw.sample takes the model as it is"
        )
    parents = np.arange(len(values))
    for first, count in zip(low.T.astype(np.int64), counts.T.astype(np.int64), strict=True):
        own = count[parents]
        rows = np.repeat(np.arange(len(values)), own)
        steps = np.arange(len(rows)) - (np.cumsum(own) - own)[rows]
        parents = parents[rows]
        values = np.column_stack([values[rows], first[parents] + steps])
    if not len(values):
        raise InputError(f"the range of {name} is empty: its lower end is above its upper end")
    return values


def _limits(parts: Parts, data: Values, rv: Variable, earlier: Grid) -> list[Array]:
    """The least and greatest value of each element, for each row of `earlier`."""
    shape = np.shape(data[parts.values[rv]])
    continuous = {parts.values[free] for free in parts.free}
    ends = parts.in_values([pt.as_tensor(end) for end in _range_of(rv.owner)])
    # An end that moves with a continuous parameter is no end.
    ends = [
        end if continuous.isdisjoint(ancestors([end])) else pt.constant(open_end)
        for end, open_end in zip(ends, (-np.inf, np.inf), strict=True)
    ]
    whole = [pt.broadcast_to(end, shape) if shape else end for end in ends]
    found = Evaluator(lowered(whole))(data, earlier.stacks)
    return [join([end], [shape], len(earlier.values)) for end in found]


def _range_of(node: Any) -> tuple[Any, Any]:
    op = node.op
    if isinstance(op, TruncatedRV):
        *own, lower, upper = node.inputs
        low, high = _range_of(op.base_rv_op.make_node(*own))
        return pt.maximum(low, lower), pt.minimum(high, upper)
    if isinstance(op, pm.DiscreteUniform):
        return tuple(op.dist_params(node))
    if isinstance(op, pm.Bernoulli):
        return 0, 1
    if isinstance(op, pm.Categorical):
        (p,) = op.dist_params(node)
        return 0, (p.type.shape[-1] or p.shape[-1]) - 1
    if isinstance(op, pm.Binomial | pm.BetaBinomial):
        return 0, op.dist_params(node)[0]
    if isinstance(op, pm.HyperGeometric):
        good, bad, drawn = op.dist_params(node)
        return pt.maximum(0, drawn - bad), pt.minimum(good, drawn)
    if isinstance(op, pm.Poisson | pm.NegativeBinomial | pm.Geometric | pm.DiscreteWeibull):
        return int(isinstance(op, pm.Geometric)), np.inf
    return -np.inf, np.inf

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
from bothways.inference.compile.evaluator import Evaluator
from bothways.inference.compile.mapping import join, lowered, split
from bothways.inference.compile.structure import Variable
from bothways.inference.model.assignments import flatten_onto
from bothways.inference.model.density import Density
from bothways.results import Array, flat_names

# Each value costs a fit of the continuous parameters, so this many take some seconds.
MOST_VALUES = 100_000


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
    parts = density.graphs.parts
    inputs = [parts.values[rv] for rv in parts.discrete]
    shapes = [np.shape(density.data[variable]) for variable in inputs]
    held = whole_values(density, "fixed", fixed or {})
    # A range may depend on the parameters before it, so the grid grows by one at a time.
    values = np.zeros((1, 0), dtype=np.int64)
    for i, (rv, shape) in enumerate(zip(parts.discrete, shapes, strict=True)):
        own = held[values.shape[1] :][: int(np.prod(shape))]
        earlier = Grid(parts.discrete[:i], inputs[:i], shapes[:i], values)
        low, high = _limits(density, rv, shape, earlier) if np.isnan(own).any() else (own, own)
        limits = np.where(np.isnan(own), [low, high], own).reshape(2, -1, len(own))
        values = _extended(values, *limits, rv.name)
    return Grid(parts.discrete, inputs, shapes, values)


def whole_values(density: Density, argument: str, given: Mapping[str, Any]) -> Array:
    """What `given` has for each element of the discrete parameters; NaN where it has nothing."""
    view = density.view(density.graphs.parts.discrete)
    own = {name: value for name, value in given.items() if is_discrete(density, name)}
    values = flatten_onto(view, argument, own)
    for name, value in zip(view.names, values, strict=True):
        if value % 1 > 0:
            raise InputError(f"{name} takes whole values only, but {argument} gives it {value:g}")
    return values


def is_discrete(density: Density, name: Any) -> bool:
    """Whether `name` is that of a discrete parameter, or of an element of one."""
    names = {rv.name for rv in density.graphs.parts.discrete}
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


def _limits(density: Density, rv: Variable, shape: tuple[int, ...], earlier: Grid) -> list[Array]:
    """The least and greatest value of each element, for each row of `earlier`."""
    parts = density.graphs.parts
    continuous = {parts.values[free] for free in parts.free}
    ends = parts.in_values([pt.as_tensor(end) for end in _range_of(rv.owner)])
    # An end that moves with a continuous parameter is no end.
    ends = [
        end if continuous.isdisjoint(ancestors([end])) else pt.constant(open_end)
        for end, open_end in zip(ends, (-np.inf, np.inf), strict=True)
    ]
    whole = [pt.broadcast_to(end, shape) if shape else end for end in ends]
    found = Evaluator(lowered(whole))(density.data, earlier.stacks)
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

"""Predictors that hold the observations, as in `Normal(rho * d[:-1], observed=d[1:])`.

New data would take the place of `d[1:]` and leave the old `d[:-1]` behind, which is another
experiment than the one that was written. Nor is Student's interval exact for them.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import graph_inputs, walk
from pytensor.scalar import Second
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.shape import Shape, Shape_i
from pytensor.tensor.subtensor import AdvancedSubtensor, Subtensor
from pytensor.tensor.type import TensorType
from scipy.stats import rankdata

from bothways.inference.compile.evaluator import Evaluator
from bothways.inference.compile.structure import Variable
from bothways.inference.model.density import Density
from bothways.results import Array

SELECTING = Subtensor, AdvancedSubtensor, DimShuffle
# Only the start of each series is looked at, and only the first few series of a table.
LENGTH, MOST_SERIES, LONGEST_LAG = 128, 16, 52
# Two series are no coincidence if they have this many equal whole numbers, or fractions,
FEWEST_COUNTS, FEWEST_FRACTIONS = 6, 3
# or if this many values are in the same order, with this many turns from rising to falling.
FEWEST_RANKS, FEWEST_TURNS = 12, 5
# Shares of a value, or of a step, within which two are equal but for rounding.
EQUAL, EVEN = 1e-9, 1e-6


def feedback_in(source: Density, strict: bool = False) -> str:
    """A clause that says where, or "". If `strict`, one observed variable may predict no other."""
    graphs, parameters = source.graphs, source.graphs.parts.parameters
    observed = {rv: source.data[value] for rv, value in graphs.observed.items()}
    for rv in graphs.observed:
        begins = f"the distribution of {rv.name} is computed from"
        used = _read_by(list(rv.owner.inputs), [*parameters, *graphs.observed])
        arrays = {root: values for root in used if (values := _array(root, source)) is not None}
        for other, value in graphs.parts.observed.items():
            if strict and other in _read_by(list(rv.owner.inputs), parameters):
                return f"{begins} the observed values of {other.name}"
            for container in set(graph_inputs([value])) & set(arrays):
                if _overlap(container, [*rv.owner.inputs], [value], source):
                    return f"{begins} the observed values ({container.name or other.name})"
            if any(_repeats(array, observed[other], other is rv) for array in arrays.values()):
                return f"{begins} an array that repeats the observed values of {other.name}"
    return ""


def _array(root: Variable, source: Density) -> Array | None:
    if root.owner is not None or not isinstance(root.type, TensorType) or not root.ndim:
        return None
    return np.asarray(root.data if isinstance(root, Constant) else source.data[root])


def _read_by(variables: list[Variable], blockers: list[Variable]) -> set[Variable]:
    """What the variables are computed from, other than through a shape or one of `blockers`."""
    return set(walk(variables, lambda v: [] if v in blockers else _operands(v))) - set(blockers)


def _operands(variable: Variable) -> list[Variable]:
    """The inputs whose values it depends on. A shape reads none, and nor does `ones_like`."""
    node = variable.owner
    if node is None or isinstance(node.op, Shape | Shape_i):
        return []
    is_fill = isinstance(getattr(node.op, "scalar_op", None), Second)
    return list(node.inputs[1:] if is_fill else node.inputs)


def _overlap(
    container: Variable, first: list[Variable], second: list[Variable], source: Density
) -> bool:
    """Whether two graphs read any one entry of a container. A table's columns share none."""
    if not isinstance(container, SharedVariable):
        return False
    shape = np.shape(source.data[container])
    numbered = np.arange(np.prod(shape)).reshape(shape).astype(container.dtype)
    blockers = [*source.graphs.parts.parameters, *source.graphs.observed]
    entries = []
    for outputs in first, second:
        parts = _selections(container, outputs, _read_by(outputs, blockers))
        taken = Evaluator([part.copy() for part in parts])(source.data | {container: numbered})
        entries.append(np.concatenate([np.ravel(part) for part in taken]))
    return bool(np.isin(entries[0], entries[1]).any())


def _selections(
    container: Variable, outputs: list[Variable], used: set[Variable]
) -> list[Variable]:
    """The slices of `container` that are calculated with, or all of it if it is used whole."""

    def is_slice(variable: Variable) -> bool:
        node = variable.owner
        selects = node is not None and isinstance(node.op, SELECTING)
        return variable is container or (selects and is_slice(node.inputs[0]))

    operands = [x for v in used if not is_slice(v) for x in _operands(v)]
    return [v for v in dict.fromkeys([*outputs, *operands]) if is_slice(v)] or [container]


def _repeats(predictor: Array, observed: Array, is_own: bool) -> bool:
    """Whether a series in `predictor` is one in `observed`, lagged, or the sum of its steps.

    With no lag, a variable's own predictor may well equal its data, if those are a placeholder.
    """
    outcomes = [(series, _ups(series)) for series in _series(observed)]
    for x in _series(predictor):
        ups, steps = _ups(x), np.diff(x)
        for y, own_ups in outcomes:
            if _same(steps, y, by_rank=False) or (not is_own and _same(x, y, by_rank=False)):
                return True
            # Series in the same order with no lag, such as two that rise, say nothing by rank.
            by_rank = not _begins_alike(ups, own_ups)
            for lag in range(1, min(LONGEST_LAG + 1, len(y) - 2)):
                if _begins_alike(ups[lag:], own_ups) and _same(x[lag:], y, by_rank):
                    return True
                if _begins_alike(ups, own_ups[lag:]) and _same(x, y[lag:], by_rank):
                    return True
    return False


def _series(array: Array) -> Iterator[Array]:
    """The first few lines of `array` along each of its axes, but for evenly spaced ones."""
    for axis in range(np.ndim(array)):
        lines = np.moveaxis(array, axis, -1)[..., :LENGTH]
        if lines.shape[-1] <= FEWEST_FRACTIONS:
            continue
        for index in islice(np.ndindex(lines.shape[:-1]), MOST_SERIES):
            line = lines[index].astype(float)
            steps = np.diff(line)
            if np.isfinite(steps).all() and np.ptp(steps) > EVEN * np.abs(steps).max():
                yield line


def _ups(series: Array) -> bytes:
    """Its rises and falls, which are quick to compare."""
    return np.sign(np.diff(series)).astype(np.int8).tobytes()


def _begins_alike(first: bytes, second: bytes) -> bool:
    return first.startswith(second) or second.startswith(first)


def _same(x: Array, y: Array, by_rank: bool) -> bool:
    """Equal as far as both go or, `by_rank`, in the same order, as after centring or a log."""
    count = min(len(x), len(y))
    x, y = x[:count], y[:count]
    if count < FEWEST_FRACTIONS:
        return False
    equal = bool((np.abs(x - y) <= EQUAL * np.abs(y).max()).all())
    if equal and len(np.unique(y)) >= FEWEST_FRACTIONS:
        return count >= (FEWEST_FRACTIONS if (y % 1).any() else FEWEST_COUNTS)
    if not by_rank or count < FEWEST_RANKS:
        return False
    directions = np.sign(np.diff(y))
    turns = np.count_nonzero(np.diff(directions[directions != 0]))
    return bool(turns >= FEWEST_TURNS) and np.array_equal(rankdata(x), rankdata(y))

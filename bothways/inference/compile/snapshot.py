"""A private copy of a model's graph, so that a fit does not change when the user's arrays do."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from hashlib import sha256
from pickle import PicklingError
from typing import Any

import cloudpickle
import numpy as np
from pymc.distributions.custom import CustomDistRV, CustomSymbolicDistRV
from pymc.logprob.abstract import _logprob
from pytensor.compile.ops import FromFunctionOp
from pytensor.graph.basic import Apply, Constant
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import graph_inputs, toposort
from pytensor.tensor.random.op import RNGConsumerOp

from bothways.errors import InputError

type Variable = Any

LIBRARIES = ("pytensor", "pymc")
# What pickle and deepcopy raise for an open file, a lock or a pointer.
UNCOPYABLE = PicklingError, TypeError, ValueError, RecursionError


class Snapshot:
    """Twins of a model's variables. A data container is its own twin, and is copied when read."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self._twins: dict[Variable, Variable] = {}
        self._add(variables, self._twins)
        self._arrays = [v for v in self._twins if isinstance(v, Constant) and np.ndim(v.data)]
        ops = {id(v.owner.op): v.owner.op for v in self._twins if v.owner}
        self._code = [
            (part, _behaviour(part))
            for op in ops.values()
            for part in ops_within(op)
            if is_users(part) or isinstance(part, CustomDistRV | CustomSymbolicDistRV)
        ]
        _require_distinct([op for op, _ in self._code if is_users(op)])

    def __call__(self, variables: Sequence[Variable]) -> list[Variable]:
        """The twins of the model's variables, or of new expressions in them."""
        twins = dict(self._twins)
        self._add(variables, twins)
        return [twins.get(variable, variable) for variable in variables]

    @property
    def variables(self) -> list[Variable]:
        return [*self._twins, *self._twins.values()]

    def is_current(self) -> bool:
        """Whether the user's arrays, Ops and log densities still are as they were."""
        return all(_same(v.data, self._twins[v].data) for v in self._arrays) and all(
            _behaviour(op) == then for op, then in self._code
        )

    @staticmethod
    def _add(variables: Sequence[Variable], twins: dict[Variable, Variable]) -> None:
        for root in graph_inputs(variables, blockers=twins):
            if root not in twins:
                twins[root] = private(root)
        for node in list(toposort(variables, blockers=twins)):
            twin = copy_of(node, [twins[variable] for variable in node.inputs])
            twins.update(zip(node.outputs, twin.outputs, strict=True))


def private(root: Variable) -> Variable:
    """A constant whose array nobody else holds. Any other root is returned as it is."""
    if not isinstance(root, Constant) or not hasattr(root.data, "copy"):
        return root
    if getattr(root.tag, "is_private", False):
        return root
    twin = type(root)(root.type, root.data.copy(), root.name)
    twin.tag.is_private = True
    return twin


def copy_of(node: Any, inputs: Sequence[Variable]) -> Any:
    """The node on other inputs of the same types, with its own copy of a user's Op."""
    op = node.op
    if not isinstance(op, HasInnerGraph) and any(map(is_users, ops_within(op))):
        try:
            op = deepcopy(op)
        except UNCOPYABLE:
            op = node.op
    return Apply(op, inputs, [output.clone() for output in node.outputs])


def ops_within(op: Any) -> Iterator[Any]:
    """The Op, and every Op that it wraps."""
    yield op
    if (core := getattr(op, "scalar_op", None) or getattr(op, "core_op", None)) is not None:
        yield from ops_within(core)
    elif isinstance(op, HasInnerGraph):
        for node in op.fgraph.toposort():
            yield from ops_within(node.op)


def is_users(op: Any) -> bool:
    """Such an Op may carry data that its own test of equality ignores."""
    if isinstance(op, RNGConsumerOp | HasInnerGraph):
        return False
    return isinstance(op, FromFunctionOp) or not _is_from_library(type(op))


def digest(thing: Any) -> object:
    """Equal for equal contents. What cannot be read is equal to nothing else."""
    if isinstance(thing, np.ndarray):
        return thing.dtype.str, thing.shape, sha256(thing.tobytes()).digest()
    try:
        return sha256(cloudpickle.dumps(thing)).digest()
    except UNCOPYABLE:
        return object()


def _is_from_library(kind: type) -> bool:
    return kind.__module__.partition(".")[0] in LIBRARIES


def _behaviour(op: Any) -> object:
    # A function is pickled with the variables that it reads, so a change in those shows.
    return digest((type(op), vars(op)) if is_users(op) else _logprob.dispatch(type(op)))


def _same(live: Any, kept: Any) -> bool:
    if isinstance(live, np.ndarray):
        return np.array_equal(live, kept) or np.array_equal(live, kept, equal_nan=True)
    return bool((live != kept).nnz == 0)


def _require_distinct(ops: Sequence[Any]) -> None:
    first: dict[Any, Any] = {}
    for op in ops:
        other = first.setdefault(op, op)
        if other is not op and digest(vars(other)) != digest(vars(op)):
            raise InputError(
                f"the model has two {type(op).__name__} Ops that hold different data but compare "
                "equal, so PyTensor would use one for both: remove __props__ from the class"
            )

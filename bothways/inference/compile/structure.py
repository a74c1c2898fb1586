"""Sharing compiled code between graphs that differ only in their data."""

import gc
import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary

from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import graph_inputs, toposort
from pytensor.tensor.type import TensorType

from bothways.errors import InputError
from bothways.inference.compile.literals import is_input
from bothways.inference.compile.snapshot import copy_of, digest, is_users, ops_within, private

type Variable = Any

# Compiled functions. A kernel holds a few megabytes, and an Evaluator far less.
KEPT = 512

# PyTensor's compiler is not thread-safe.
COMPILING = threading.RLock()


class Recent[T]:
    """A cache that keeps what was used last. It is pickled empty."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.kept: dict[Hashable, T] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Recent, (self.size,)

    def get(self, key: Hashable, build: Callable[[], T]) -> T:
        with COMPILING:
            found = self.kept.pop(key) if key in self.kept else build()
            self.kept[key] = found
            if len(self.kept) > self.size:
                del self.kept[next(iter(self.kept))]
            return found


_compiled: Recent[Any] = Recent(KEPT)


def once[T](make: Callable[..., T]) -> Callable[..., T]:
    """Remember the result for all the arguments, for as long as the first of them lives."""
    known: WeakKeyDictionary[Any, dict[Hashable, T]] = WeakKeyDictionary()

    @wraps(make)
    def remembered(owner: Any, *arguments: Hashable) -> T:
        with COMPILING:
            own = known.setdefault(owner, {})
            if arguments not in own:
                own[arguments] = make(owner, *arguments)
            return own[arguments]

    return remembered


def out_of_range(error: IndexError) -> InputError:
    cause = str(error).partition("\n")[0]
    return InputError(
        f"an index in the model is out of range ({cause}): count groups from 0, as pd.factorize "
        "does, and give the indexed variable an entry for each"
    )


def in_order(outputs: Sequence[Variable]) -> list[Any]:
    """To pickle before a graph: from the inputs up, a long chain needs no deep recursion."""
    return list(toposort(outputs))


def inputs_of(outputs: Sequence[Variable]) -> list[Variable]:
    return [root for root in graph_inputs(outputs) if is_input(root)]


def unpadded(variable: Variable) -> Variable:
    """Without the leading axes of length 1 that were added to broadcast it."""
    while variable.owner and getattr(variable.owner.op, "is_left_expand_dims", False):
        (variable,) = variable.owner.inputs
    return variable


def moved_by(parameters: Iterable[Variable], outputs: Sequence[Variable]) -> set[Variable]:
    """The parameters, and all in the graph that depends on them."""
    moving = set(parameters)
    for node in toposort(outputs):
        if not moving.isdisjoint(node.inputs):
            moving.update(node.outputs)
    return moving


def data_terms(parameters: Sequence[Variable], outputs: Sequence[Variable]) -> list[Variable]:
    """The largest arrays in the graph that depend on data and on no parameter."""
    moving, from_data = set(parameters), set()
    terms: dict[Variable, None] = {}

    def is_data(variable: Variable) -> bool:
        is_root = variable.owner is None and variable not in moving
        return variable in from_data or (is_root and is_input(variable))

    def collect(variable: Variable) -> None:
        if isinstance(variable.type, TensorType):
            terms[variable] = None
        elif variable.owner is None:
            raise InputError("the model's log density is random, as with a minibatch or simulator")
        else:
            for parent in filter(is_data, variable.owner.inputs):
                collect(parent)

    for node in toposort(outputs):
        if not moving.isdisjoint(node.inputs):
            moving.update(node.outputs)
            for variable in filter(is_data, node.inputs):
                collect(variable)
        elif any(map(is_data, node.inputs)):
            from_data.update(node.outputs)
    for variable in filter(is_data, outputs):
        collect(variable)
    return list(terms)


def fingerprint(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> Hashable:
    """Equal for two graphs that compute the same function of their inputs."""
    places: dict[Variable, Hashable] = {variable: i for i, variable in enumerate(inputs)}

    def place(variable: Variable) -> Hashable:
        return places[variable] if variable in places else _content(variable)

    steps = []
    for node in toposort(outputs, blockers=inputs):
        types = tuple(output.type for output in node.outputs)
        steps.append((_op_key(node.op), tuple(map(place, node.inputs)), types))
        places.update({output: (len(steps), i) for i, output in enumerate(node.outputs)})
    return tuple(variable.type for variable in inputs), tuple(steps), tuple(map(place, outputs))


def _content(constant: Variable) -> Hashable:
    # PyTensor's own signature of a constant holds the array itself, which the user may change.
    return constant.type, digest(constant.data)


def _op_key(op: Any) -> Hashable:
    carried: list[Hashable] = []
    for part in ops_within(op):
        if is_users(part):
            carried.append((type(part), digest(vars(part))))
        elif isinstance(part, HasInnerGraph):
            roots = graph_inputs(part.fgraph.outputs)
            carried += [_content(root) for root in roots if hasattr(root, "data")]
    # A user's Op may be equal to nothing but itself, and every model has its own copy.
    return tuple(carried) if is_users(op) else (op, *carried)


def detach(
    inputs: Sequence[Variable], outputs: Sequence[Variable]
) -> tuple[list[Variable], list[Variable]]:
    """A copy of the graph on new inputs, which holds none of the model's data."""
    fresh = [variable.type() for variable in inputs]
    copies = dict(zip(inputs, fresh, strict=True))
    copies = {root: private(root) for root in graph_inputs(outputs, blockers=inputs)} | copies
    for node in toposort(outputs, blockers=inputs):
        copy = copy_of(node, [copies[variable] for variable in node.inputs])
        for old, new in zip(node.outputs, copy.outputs, strict=True):
            copies.setdefault(old, new)
    return fresh, [copies[output] for output in outputs]


def compile_once[T](key: Hashable, build: Callable[[], T]) -> T:
    found: T = _compiled.get(key, lambda: _without_collecting(build))
    return found


def _without_collecting[T](build: Callable[[], T]) -> T:
    """A compile makes millions of objects, and sweeping for garbage took a fifth of its time."""
    if not gc.isenabled():
        return build()
    gc.disable()
    try:
        return build()
    finally:
        gc.enable()

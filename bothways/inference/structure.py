"""Sharing compiled code between graphs that differ only in their data."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from pytensor.graph.basic import Constant
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import graph_inputs, toposort

type Variable = Any

KEPT = 512

_compiled: dict[Hashable, Any] = {}
# PyTensor's compiler is not thread-safe.
COMPILING = threading.RLock()


def is_input(root: Variable) -> bool:
    """Arrays written into a model are data too; single numbers are left for PyTensor to fold."""
    if not isinstance(root, Constant):
        return True
    data = root.data
    return isinstance(data, np.ndarray) and data.dtype.kind == "f" and data.size > 1


def inputs_of(outputs: Sequence[Variable]) -> list[Variable]:
    return [root for root in graph_inputs(outputs) if is_input(root)]


def fingerprint(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> Hashable:
    """Equal for two graphs that compute the same function of their inputs."""
    places: dict[Variable, Hashable] = {variable: i for i, variable in enumerate(inputs)}

    def place(variable: Variable) -> Hashable:
        return places[variable] if variable in places else (variable.signature(),)

    steps = []
    for node in toposort(outputs, blockers=inputs):
        types = tuple(output.type for output in node.outputs)
        steps.append((node.op, tuple(map(place, node.inputs)), types))
        places.update({output: (len(steps), i) for i, output in enumerate(node.outputs)})
    return tuple(variable.type for variable in inputs), tuple(steps), tuple(map(place, outputs))


def detach(
    inputs: Sequence[Variable], outputs: Sequence[Variable]
) -> tuple[list[Variable], list[Variable]]:
    """A copy of the graph on new inputs, which holds none of the model's data."""
    fresh = [variable.type() for variable in inputs]
    return fresh, clone_replace(list(outputs), dict(zip(inputs, fresh, strict=True)))


def compile_once[T](key: Hashable, build: Callable[[], T]) -> T:
    with COMPILING:
        found: T = _compiled.pop(key) if key in _compiled else build()
        _compiled[key] = found
        if len(_compiled) > KEPT:
            del _compiled[next(iter(_compiled))]
        return found

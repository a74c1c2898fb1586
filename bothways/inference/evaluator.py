"""Graphs run by NumPy: nothing to compile, and fast on a whole batch at once."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pytensor
from pytensor.compile.mode import get_mode
from pytensor.graph.basic import Constant
from pytensor.graph.replace import vectorize_graph
from pytensor.tensor.type import TensorType

from bothways.inference.structure import Variable, compile_once, detach, fingerprint, inputs_of

type Values = Mapping[Variable, Any]

NUMPY_MODE = get_mode("FAST_COMPILE").including("local_check_parameter_to_ninf_switch")


class Evaluator:
    def __init__(self, outputs: Sequence[Variable]) -> None:
        self.outputs = list(outputs)
        self.inputs = inputs_of(outputs)
        self._fingerprint = fingerprint(self.inputs, outputs)
        self._functions: dict[tuple[bool, ...], tuple[Any, threading.Lock]] = {}

    def __call__(self, values: Values, batch: Values | None = None) -> list[Any]:
        """Arrays in `batch` have a leading axis, and so have the outputs that depend on them."""
        batch = batch or {}
        batched = tuple(variable in batch for variable in self.inputs)
        if batched not in self._functions:
            key = "numpy", self._fingerprint, batched
            self._functions[batched] = compile_once(key, lambda: self._build(batched))
        function, lock = self._functions[batched]
        arguments = [batch[v] if v in batch else _value(v, values) for v in self.inputs]
        with lock, np.errstate(all="ignore"):
            return list(function(*arguments))

    def _build(self, batched: tuple[bool, ...]) -> tuple[Any, threading.Lock]:
        inputs, outputs = detach(self.inputs, self.outputs)
        stacked = {
            variable: TensorType(variable.dtype, (None, *variable.type.shape))()
            for variable, is_batched in zip(inputs, batched, strict=True)
            if is_batched
        }
        if stacked:
            outputs = vectorize_graph(outputs, stacked)
        inputs = [stacked.get(variable, variable) for variable in inputs]
        # No caller writes to a result, so PyTensor need not copy one that is a view of an input.
        borrowed = [pytensor.In(variable, borrow=True, mutable=False) for variable in inputs]
        lent = [pytensor.Out(variable, borrow=variable in inputs) for variable in outputs]
        # With a C compiler in sight, PyTensor would spend minutes on the graphs nested in this one.
        with pytensor.config.change_flags(cxx=""):
            function = pytensor.function(
                borrowed, lent, mode=NUMPY_MODE, on_unused_input="ignore", trust_input=True
            )
        return function, threading.Lock()


def _value(variable: Variable, values: Values) -> Any:
    return variable.data if isinstance(variable, Constant) else values[variable]

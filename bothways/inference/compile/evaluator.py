"""Graphs run by NumPy: nothing to compile, and fast on a whole batch at once."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pytensor
from pytensor.compile.mode import get_mode
from pytensor.graph.basic import Constant
from pytensor.graph.replace import vectorize_graph
from pytensor.graph.rewriting.basic import dfs_rewriter, node_rewriter
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.type import TensorType

from bothways.errors import InputError
from bothways.inference.compile.literals import with_literals_marked
from bothways.inference.compile.structure import (
    Variable,
    compile_once,
    detach,
    fingerprint,
    in_order,
    inputs_of,
    out_of_range,
)

type Values = Mapping[Variable, Any]

NUMPY_MODE = get_mode("FAST_COMPILE").including("local_check_parameter_to_ninf_switch")


def softplus(x: Any) -> Any:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def _softplus_by_numpy(_: Any, node: Any) -> Any:
    """PyTensor would call a Python function for each element."""
    whole = Elemwise(node.op.scalar_op, nfunc_spec=(f"{__name__}.softplus", 1, 1))
    return None if node.op.nfunc_spec else [whole(*node.inputs)]


# PyMC keeps such as ln(1 − sigmoid(45)) finite by these rewrites.
STABLE_MODE = NUMPY_MODE.including("stabilize", "local_dimshuffle_lift").register(
    (dfs_rewriter(node_rewriter([pytensor.tensor.softplus])(_softplus_by_numpy)), 1000)
)


class Evaluator:
    def __init__(self, outputs: Sequence[Variable]) -> None:
        self.outputs = list(outputs)
        self._graph = with_literals_marked(outputs)
        self.inputs = inputs_of(self._graph)
        self._fingerprint = fingerprint(self.inputs, self._graph)
        self._functions: dict[tuple[bool, ...], tuple[Any, threading.Lock]] = {}
        self._vectorises = True

    def __getstate__(self) -> Any:
        return in_order([*self.outputs, *self._graph]), self.outputs, self._graph

    def __setstate__(self, state: Any) -> None:
        _, outputs, graph = state
        Evaluator.__init__(self, graph)
        self.outputs = outputs

    def __call__(self, values: Values, batch: Values | None = None) -> list[Any]:
        """Arrays in `batch` have a leading axis, and so have the outputs that depend on them."""
        batch = {v: batch[v] for v in self.inputs if v in batch} if batch else {}
        if batch and not min(map(len, batch.values())):
            # Some steps fail on no rows at all, so one made-up row gives the shapes.
            row = {v: np.zeros((1, *np.shape(own)[1:]), v.dtype) for v, own in batch.items()}
            pairs = zip(self(values, row), self.outputs, strict=True)
            return [own[:0] if np.ndim(own) > v.ndim else own for own, v in pairs]
        if batch and self._vectorises:
            # A median or a branch fails here. An error of any other kind comes again below.
            with suppress(IndexError, NotImplementedError, TypeError, ValueError):
                return self._run(values, batch)
            if min(lengths := set(map(len, batch.values()))) == 1 < (count := max(lengths)):
                # PyTensor will not combine one row with many, unless it is repeated.
                rows = {v: own[np.arange(count) % len(own)] for v, own in batch.items()}
                return self(values, rows)
        try:
            return self._one_by_one(values, batch) if batch else self._run(values, {})
        except IndexError as error:
            raise out_of_range(error) from None

    def stacks(self, values: Values, batch: Values, count: int) -> list[Any]:
        """The same, with a leading axis of `count` on every output."""
        return [
            np.broadcast_to(own, (count, *np.shape(own)[np.ndim(own) - output.ndim :]))
            for output, own in zip(self.outputs, self(values, batch), strict=True)
        ]

    def _run(self, values: Values, batch: Values) -> list[Any]:
        batched = tuple(variable in batch for variable in self.inputs)
        if batched not in self._functions:
            key = "numpy", self._fingerprint, batched
            self._functions[batched] = compile_once(key, lambda: self._build(batched))
        function, lock = self._functions[batched]
        arguments = [batch[v] if v in batch else _value(v, values) for v in self.inputs]
        with lock, np.errstate(all="ignore"):
            return list(function(*arguments))

    def _one_by_one(self, values: Values, batch: Values) -> list[Any]:
        rows = [
            self._run(
                {**values, **{v: stack[i % len(stack), ...] for v, stack in batch.items()}}, {}
            )
            for i in range(max(map(len, batch.values())))
        ]
        columns = list(zip(*rows, strict=True))
        if any(len({np.shape(array) for array in column}) > 1 for column in columns):
            raise InputError(
                "the length of a Deterministic changes with the parameters, as that of v[v > 0] "
                "does: give it one length, as with pt.where(v > 0, v, 0)"
            )
        self._vectorises = False
        return [np.stack(column) for column in columns]

    def _build(self, batched: tuple[bool, ...]) -> tuple[Any, threading.Lock]:
        inputs, outputs = detach(self.inputs, self._graph)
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
        with pytensor.config.change_flags(cxx="", floatX="float64"):
            function = pytensor.function(
                borrowed, lent, mode=STABLE_MODE, on_unused_input="ignore", trust_input=True
            )
        return function, threading.Lock()


def _value(variable: Variable, values: Values) -> Any:
    return variable.data if isinstance(variable, Constant) else values[variable]

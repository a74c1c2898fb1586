"""PyMC's log density, run node by node as PyMC wrote it, to hold the compiled kernel to.

Nothing here is shared with the kernel: no rewrite, no compiled code, no transform.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, reduce
from typing import Any
from zlib import crc32

import numpy as np
import pytensor
from pymc.logprob.utils import CheckParameterValue, ParameterValueError
from pymc.pytensorf import rewrite_pregrad
from pytensor.conditional.op import IfElse
from pytensor.graph.basic import Constant
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import graph_inputs, toposort
from pytensor.scalar import Add, Mul
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.type import TensorType

from bothways.errors import InputError
from bothways.inference.compile.literals import prepared
from bothways.inference.compile.snapshot import Variable, is_users
from bothways.inference.compile.structure import COMPILING, Recent, out_of_range
from bothways.results import Array

type Step = Callable[[list[Any]], Sequence[Any]]

POINTS_REMEMBERED = 256
# Whole numbers up to this size are counts and constants, which carry no rounding error.
EXACT_UP_TO = 2**20


class Reference:
    """Gives the `terms` at one value of each of `parameters`."""

    def __init__(self, parameters: Sequence[Variable], terms: Sequence[Variable]) -> None:
        self.parameters, self.terms = list(parameters), list(terms)
        self.plain = Interpreter(self.terms)
        self._inputs = [
            root
            for root in graph_inputs(self.terms)
            if isinstance(root.type, TensorType) and not isinstance(root, Constant)
        ]
        self._known: Recent[Array] = Recent(POINTS_REMEMBERED)

    def __reduce__(self) -> tuple[Any, ...]:
        return Reference, (self.parameters, self.terms)

    @cached_property
    def stabilised(self) -> "Interpreter":
        """After the rewrites with which PyMC keeps such as ln(1 − sigmoid(45)) finite."""
        with COMPILING, pytensor.config.change_flags(cxx=""):
            return Interpreter(rewrite_pregrad(clone_replace(self.terms)))

    def __call__(self, values: Mapping[Variable, Any], stabilised: bool = False) -> Array:
        """NaN where they cannot be evaluated. `values` holds the parameters and the data."""
        try:
            return self.checked(values, stabilised)
        except InputError:
            return np.full(len(self.terms), np.nan)

    def checked(self, values: Mapping[Variable, Any], stabilised: bool = False) -> Array:
        """The same, but data that do not fit the model are refused."""
        arrays = [np.asarray(values[root]) for root in self._inputs]
        key = stabilised, *((a.shape, crc32(np.ascontiguousarray(a))) for a in arrays)
        run = self.stabilised if stabilised else self.plain
        return self._known.get(key, lambda: run(values))


class Interpreter:
    def __init__(self, outputs: Sequence[Variable]) -> None:
        self.outputs = list(outputs)
        self.roots = list(graph_inputs(outputs))
        self.steps = [(node, _step(node)) for node in toposort(outputs)]

    def __call__(
        self, values: Mapping[Variable, Any], jitter: np.random.Generator | None = None
    ) -> Array:
        """With `jitter`, every number is moved by a rounding error, to show what that can do."""
        if (known := self.every_value(values, jitter)) is None:
            return np.full(len(self.outputs), np.nan)
        return np.array([known[output] for output in self.outputs], dtype=float)

    def every_value(
        self, values: Mapping[Variable, Any], jitter: np.random.Generator | None = None
    ) -> dict[Variable, Any] | None:
        """Of all the graph's variables; None if it is undefined at this point."""
        known = {
            root: _rounded(root.data if isinstance(root, Constant) else values[root], jitter)
            for root in self.roots
        }
        with np.errstate(all="ignore"):
            for node, step in self.steps:
                try:
                    results = step([known[variable] for variable in node.inputs])
                except (ArithmeticError, AssertionError, IndexError, ValueError) as error:
                    _refuse_misfit(node, error)
                    return None
                for variable, result in zip(node.outputs, results, strict=True):
                    known[variable] = result if jitter is None else _rounded(result, jitter)
        return known


def _refuse_misfit(node: Any, error: Exception) -> None:
    """Any other error says only that the density is undefined at this point."""
    if is_users(node.op) or isinstance(error, ParameterValueError | np.linalg.LinAlgError):
        return
    if isinstance(error, IndexError):
        raise out_of_range(error) from None
    cause = str(error).partition("\n")[0]
    if any(word in cause.lower() for word in ("shape", "broadcast", "dimension")):
        raise InputError(f"the lengths of the model's arrays do not match: {cause}") from None


def _rounded(value: Any, jitter: np.random.Generator | None) -> Any:
    if jitter is None or not isinstance(value, np.ndarray) or value.dtype.kind != "f":
        return value
    exact = (value == np.rint(value)) & (np.abs(value) <= EXACT_UP_TO)
    error = np.finfo(value.dtype).eps * jitter.choice([-1, 1], value.shape)
    return np.where(exact, value, value * (1 + error)).astype(value.dtype)


def _step(node: Any) -> Step:
    op, scalar_op = node.op, getattr(node.op, "scalar_op", None)
    if isinstance(op, CheckParameterValue) and op.can_be_replaced_by_ninf:
        return lambda inputs: [np.where(all(inputs[1:]), inputs[0], -np.inf)]
    if isinstance(scalar_op, Add | Mul) and len(node.inputs) > 2:
        # PyTensor's own method stops at 31 operands.
        combine = np.add if isinstance(scalar_op, Add) else np.multiply
        first = np.array(combine.identity, node.out.dtype)
        return lambda inputs: [np.asarray(reduce(combine, inputs, first))]
    if isinstance(op, HasInnerGraph | Blockwise | IfElse) and scalar_op is None:
        return _linked(node)
    if isinstance(op, Elemwise):
        node = prepared(node, node.inputs)

    def perform(inputs: list[Any]) -> list[Any]:
        cells: list[list[Any]] = [[None] for _ in node.outputs]
        op.perform(node, inputs, cells)
        return [cell[0] for cell in cells]

    return perform


def _linked(node: Any) -> Step:
    """A node that holds a graph of its own is run by PyTensor's Python machine."""
    inputs = [variable.type() for variable in node.inputs]
    outputs = node.clone_with_new_inputs(inputs).outputs
    mode = pytensor.compile.get_mode("FAST_COMPILE").including(
        "local_check_parameter_to_ninf_switch"
    )
    with COMPILING, pytensor.config.change_flags(cxx=""):
        function = pytensor.function(inputs, outputs, mode=mode, on_unused_input="ignore")

    def run(arguments: list[Any]) -> Sequence[Any]:
        with COMPILING:
            return list(function(*arguments))

    return run

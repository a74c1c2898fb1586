"""A model's log density and gradient, compiled once, with all its data as inputs."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from itertools import batched
from typing import Any, NamedTuple

import numba
import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile.mode import get_mode
from pytensor.graph.rewriting.basic import MergeOptimizer
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.link.numba.cache import CACHED_SRC_FUNCTIONS, compile_numba_function_src
from pytensor.scalar import ScalarType

from bothways.errors import InputError
from bothways.inference.compile.elementary import INLINING, callers_inlined
from bothways.inference.compile.evaluator import Evaluator
from bothways.inference.compile.gammas import with_gammas_paired
from bothways.inference.compile.guards import with_gradient_guarded, with_indices_checked
from bothways.inference.compile.literals import with_literals_marked
from bothways.inference.compile.native import KERNEL, pointer
from bothways.inference.compile.precision import double_precision, substituted
from bothways.inference.compile.structure import (
    COMPILING,
    Variable,
    compile_once,
    data_terms,
    detach,
    fingerprint,
    in_order,
    inputs_of,
)


class Formula(NamedTuple):
    """The log density is `always` + `optional`, or only the first unless `counts`.

    Where `outside` is true it is −inf, and its gradient means nothing.
    """

    always: Variable
    optional: Variable
    counts: Variable
    outside: Variable


class Kernel:
    """`prepare` computes, once for a data set, whatever does not depend on the parameters.

    Discrete parameters are `held` as data, but nothing is prepared from them: it would take an
    array for each of their values, and its very shape might change, as that of y[:k] does.
    """

    def __init__(
        self, parameters: Sequence[Variable], graph: Formula, held: Sequence[Variable] = ()
    ) -> None:
        moving = [*parameters, *held]
        merged = rewrite_graph(list(graph), include=[], custom_rewrite=MergeOptimizer(), clone=True)
        self.data = [root for root in inputs_of(merged) if root not in moving]
        steady = with_gammas_paired(merged, parameters)
        self._outputs = with_literals_marked(with_indices_checked(steady, moving))
        self.prepare = Evaluator([*held, *data_terms(moving, self._outputs)])
        self._parameters = list(parameters)
        self._guarded = False

    def __getstate__(self) -> Any:
        state = {name: value for name, value in vars(self).items() if name != "_function"}
        return in_order(self._outputs), state

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state[1])

    @property
    def address(self) -> int:
        return int(self._function.address)

    def guard_gradient(self) -> None:
        """From now on, take 0·∞ in the gradient for 0. It is slower, and few models need it."""
        with COMPILING:
            if not self._guarded:
                self._guarded = True
                vars(self).pop("_function", None)

    @cached_property
    def _function(self) -> Any:
        inputs, count = [*self._parameters, *self.prepare.outputs], len(self._parameters)
        key = "kernel", count, self._guarded, fingerprint(inputs, self._outputs)
        with COMPILING, double_precision():
            return compile_once(key, lambda: _compile(inputs, count, self._outputs, self._guarded))

    def tables(
        self, shapes: Sequence[tuple[int, ...]], prepared: Sequence[Any], count: int
    ) -> tuple[Any, list[Any]]:
        """A row of shapes and addresses for each of `count` data sets, and the arrays to keep."""
        columns: list[Any] = []
        offset = 0
        for shape in shapes:
            columns += [8 * offset, *shape]
            offset += int(np.prod(shape))
        kept = []
        for variable, values in zip(self.prepare.outputs, prepared, strict=True):
            array = np.asarray(values, dtype=variable.dtype, order="C")
            shape = array.shape[array.ndim - variable.ndim :]
            each = array.ndim > variable.ndim and len(array) > 1
            stride = array[0].nbytes if each else 0
            columns += [array.ctypes.data + stride * np.arange(count), *shape]
            kept.append(array)
        tables = np.empty((count, len(columns)), dtype=np.int64)
        for i, column in enumerate(columns):
            tables[:, i] = column
        return tables, kept


def _compile(inputs: list[Variable], parameters: int, outputs: list[Variable], guard: bool) -> Any:
    inputs, outputs = detach(inputs, outputs)
    # Single numbers of the data are passed by value, which is much faster than as arrays.
    numbers = {v: ScalarType(v.dtype)() for v in inputs[parameters:] if v.ndim == 0}
    outputs = substituted(outputs, {v: pt.tensor_from_scalar(n) for v, n in numbers.items()})
    inputs = [numbers.get(variable, variable) for variable in inputs]
    always, optional, counts, outside = rewrite_pregrad(outputs)
    gradients = [
        first + pt.switch(counts, second, 0.0)
        for first, second in zip(
            *(_gradient(term, inputs[:parameters], guard) for term in (always, optional)),
            strict=True,
        )
    ]
    log_density = pt.switch(outside, -np.inf, always + pt.switch(counts, optional, 0.0))
    mode = get_mode("NUMBA").including("local_check_parameter_to_ninf_switch").register(INLINING)
    with warnings.catch_warnings(), callers_inlined():
        warnings.filterwarnings("ignore", "Numba will use object mode")  # for a user's own Op
        graph = pytensor.function(
            inputs, [log_density, *gradients], mode=mode, on_unused_input="ignore"
        ).vm.jit_fn
    source = _wrapper_source(inputs, parameters)
    graph_key = CACHED_SRC_FUNCTIONS.get(graph.py_func)
    key = graph_key and sha256((graph_key + source).encode()).hexdigest()
    # PyTensor wraps the graph for its disk cache, which would optimise it all once more.
    graph = graph.py_func.__globals__.get("jitable_func", graph)
    names = {"graph": graph, "carray": numba.carray, "pointer": pointer, "np": np}
    wrapper = compile_numba_function_src(
        source, "kernel", names | {"__name__": __name__}, cache_key=key
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", numba.NumbaWarning)  # some graphs cannot be kept on disk
        return numba.cfunc(KERNEL, cache=key is not None)(wrapper)


def _gradient(term: Variable, parameters: list[Variable], guard: bool) -> list[Variable]:
    if guard:
        term = with_gradient_guarded(term, parameters)
    try:
        return list(pt.grad(term, parameters, disconnected_inputs="ignore"))
    except (NotImplementedError, pytensor.gradient.NullTypeGradError) as error:
        raise NoGradientError(f"the model's log density has no gradient: {error}") from None


def _wrapper_source(inputs: Sequence[Variable], parameters: int) -> str:
    """Source that unpacks a table into the graph's arguments. None of it is the user's text."""
    lines, column = [], 0
    for i, variable in enumerate(inputs):
        address = f"{'start + ' if i < parameters else ''}table[{column}]"
        shape = "".join(f"table[{column + 1 + axis}], " for axis in range(variable.ndim))
        dtype = np.dtype(variable.dtype).name.replace("bool", "bool_")
        if isinstance(variable.type, ScalarType):
            lines.append(f"a{i} = carray(pointer({address}), 1, np.{dtype})[0]")
        else:
            lines.append(f"a{i} = carray(pointer({address}), ({shape}), np.{dtype})")
        column += 1 + variable.ndim
    # Numba cannot read a call that lists more than 30 arguments, so they go in as joined tuples.
    groups = batched((f"a{i}, " for i in range(len(inputs))), 25)
    lines += [f"out = graph(*({' + '.join(f'({"".join(group)})' for group in groups)}))", "j = 0"]
    lines.append("log_density[0] = out[0].item()")
    for i, variable in enumerate(inputs[:parameters], start=1):
        if variable.ndim == 0:
            lines += [f"gradient[j] = out[{i}].item()", "j += 1"]
        else:
            lines += [f"for g in out[{i}].flat:", "    gradient[j] = g", "    j += 1"]
    return "\n".join(
        [
            "def kernel(point, gradient, log_density, table):",
            "    start = np.int64(carray(point, 1).ctypes.data)",
            "    try:",
            *(f"        {line}" for line in lines),
            "    except Exception:",
            "        return 1",
            "    return 0",
        ]
    )


class NoGradientError(InputError):
    pass

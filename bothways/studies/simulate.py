"""Drawing variables from a model, for each experiment, as PyMC's own forward sampling does."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors, graph_inputs, toposort
from pytensor.tensor.random.basic import BinomialRV, MultinomialRV, NegBinomialRV, StudentTRV
from pytensor.tensor.random.type import RandomType

from bothways.errors import InputError
from bothways.inference import (
    NUMPY_MODE,
    Evaluator,
    Values,
    Variable,
    as_tensor,
    compile_once,
    data_terms,
    detach,
    fingerprint,
    like,
    lowered,
    unpadded,
)
from bothways.studies.stacked import StackedDraws

COUNTED = BinomialRV, MultinomialRV
# With this shape, a t is as good as Normal and a negative binomial as good as Poisson.
LARGEST_SHAPE = 1e11


class Simulator:
    """Draws `variables` when the variables `given` are known. The model's own RNGs are not used."""

    def __init__(self, variables: Sequence[Variable], given: Sequence[Variable]) -> None:
        self.inputs = [as_tensor(variable).type() for variable in given]
        known = {rv: like(own, rv) for rv, own in zip(given, self.inputs, strict=True)}
        outputs = graph_replace([as_tensor(v).copy() for v in variables], known, strict=False)
        outputs = _with_finite_shapes(_with_whole_trials(lowered(outputs)))
        self._stacked = StackedDraws.of(outputs)
        if self._stacked:
            return
        generators = [v for v in graph_inputs(outputs) if isinstance(v.type, RandomType)]
        # All that is not random is worked out for the whole batch at once.
        self.terms = Evaluator(data_terms(generators, outputs))
        leaves = [*generators, *self.terms.outputs]
        key = "simulate", len(generators), fingerprint(leaves, outputs)
        self._draw, self._generators, self._lock = compile_once(
            key, lambda: _compile(leaves, len(generators), outputs)
        )

    def __call__(
        self, data: Values, given: Sequence[Any], count: int, rng: np.random.Generator
    ) -> list[Any]:
        """Each of `given` has a leading axis, of length `count` or 1. So has each result."""
        known = dict(zip(self.inputs, given, strict=True))
        if self._stacked:
            with _refusing():
                return self._stacked(data, known, count, rng)
        values = zip(self.terms.stacks(data, known, count), self.terms.outputs, strict=True)
        terms = [np.asarray(value, term.dtype) for value, term in values]
        stacks: list[Any] = []
        with self._lock:
            # A Scan draws from a copy of its generator, so two that shared one would draw alike.
            streams = rng.spawn(len(self._generators))
            for generator, stream in zip(self._generators, streams, strict=True):
                generator.set_value(stream, borrow=True)
            for i in range(count):
                with _refusing():
                    drawn = self._draw(*(term[i, ...] for term in terms))
                stacks = stacks or [np.empty((count, *one.shape), one.dtype) for one in drawn]
                for stack, one in zip(stacks, drawn, strict=True):
                    stack[i] = one
        return stacks


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except (NotImplementedError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"the model cannot be simulated: {cause}") from None


def _with_whole_trials(outputs: list[Variable]) -> list[Variable]:
    """NumPy wants a number of trials as an integer, where PyMC takes a float as well."""
    for node in toposort(outputs):
        if isinstance(node.op, COUNTED) and node.inputs[2].dtype.startswith("float"):
            rng, size, trials, chances = node.inputs
            whole = node.op.make_node(rng, size, trials.round().astype("int64"), chances)
            swap = dict(zip(node.outputs, whole.outputs, strict=True))
            return _with_whole_trials(graph_replace(outputs, swap, strict=False))
    return outputs


def _with_finite_shapes(outputs: list[Variable], done: int = 0) -> list[Variable]:
    """NumPy draws NaN from a t of infinite shape, and 0 once p = n / (n + mean) rounds to 1."""
    nodes = [n for n in toposort(outputs) if isinstance(n.op, NegBinomialRV | StudentTRV)]
    if done == len(nodes):
        return outputs
    node = nodes[done]
    rng, size, shape, *others = node.inputs
    shape, is_t = unpadded(shape), isinstance(node.op, StudentTRV)
    # A p that is not made from n would give another mean with the cap.
    if shape.dtype == "float64" and (is_t or shape in ancestors(others)):
        capped = pt.minimum(shape, LARGEST_SHAPE)
        others = others if is_t else graph_replace(others, {shape: capped})
        swap = zip(node.outputs, node.op.make_node(rng, size, capped, *others).outputs, strict=True)
        outputs = graph_replace(outputs, dict(swap), strict=False)
    return _with_finite_shapes(outputs, done + 1)


def _compile(
    leaves: list[Variable], random: int, outputs: list[Variable]
) -> tuple[Any, list[Variable], threading.Lock]:
    inputs, outputs = detach(leaves, outputs)
    generators = [pytensor.shared(np.random.default_rng(0)) for _ in range(random)]
    outputs = graph_replace(outputs, dict(zip(inputs, generators, strict=False)), strict=False)
    with pytensor.config.change_flags(cxx=""):
        function = pm.pytensorf.compile(
            inputs[random:], outputs, mode=NUMPY_MODE, on_unused_input="ignore", trust_input=True
        )
    return function, generators, threading.Lock()

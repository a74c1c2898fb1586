"""Drawing for all experiments at once, where each random step is one call of NumPy's generator."""

from typing import Any

import numpy as np
from pymc.distributions.distribution import SymbolicRandomVariable
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import toposort
from pytensor.tensor.random import basic
from pytensor.tensor.random.type import RandomType
from pytensor.tensor.type_other import NoneTypeT

from bothways.inference import Evaluator, Values, Variable


class StackedDraws:
    """The graph is cut at its random steps, and all between them is evaluated for the stack."""

    def __init__(self, outputs: list[Variable]) -> None:
        self.steps: list[tuple[Any, bool, Evaluator, Variable]] = []
        while nodes := _random_nodes(outputs):
            node = nodes[0]
            _, size, *parameters = node.inputs
            sized, drawn = not isinstance(size.type, NoneTypeT), node.outputs[1].type()
            self.steps.append((node.op, sized, Evaluator([*parameters, *[size] * sized]), drawn))
            outputs = graph_replace(outputs, {node.outputs[1]: drawn}, strict=False)
            # A later step may take its generator from this one, and needs none here.
            outputs = graph_replace(outputs, {node.outputs[0]: node.inputs[0]}, strict=False)
        self.outputs = Evaluator(outputs)

    @classmethod
    def of(cls, outputs: list[Variable]) -> "StackedDraws | None":
        """None if a step is a user's function, a loop, or has vectors for its values."""
        outputs = _inlined(outputs)
        return cls(outputs) if all(_is_plain(node.op) for node in _random_nodes(outputs)) else None

    def __call__(
        self, data: Values, given: Values, count: int, rng: np.random.Generator
    ) -> list[Any]:
        known = dict(given)
        for (op, sized, inputs, drawn), stream in zip(
            self.steps, rng.spawn(len(self.steps)), strict=True
        ):
            values = inputs.stacks(data, known, count)
            size = tuple(values.pop()[0]) if sized else np.broadcast(0, *values).shape[1:]
            known[drawn] = np.asarray(op.rng_fn(stream, *values, (count, *size)), drawn.dtype)
        return list(map(np.array, self.outputs.stacks(data, known, count)))


def _random_nodes(outputs: list[Variable]) -> list[Any]:
    return [n for n in toposort(outputs) if any(isinstance(v.type, RandomType) for v in n.inputs)]


def _is_plain(op: Any) -> bool:
    return type(op).__module__ == basic.__name__ and not (op.ndim_supp or any(op.ndims_params))


def _inlined(outputs: list[Variable]) -> list[Variable]:
    """With each distribution that PyMC builds from simpler ones written out."""
    for node in _random_nodes(outputs):
        if isinstance(node.op, SymbolicRandomVariable):
            swap = dict(zip(node.outputs, node.op.fgraph.bind(node.inputs), strict=True))
            return _inlined(graph_replace(outputs, swap, strict=False))
    return outputs

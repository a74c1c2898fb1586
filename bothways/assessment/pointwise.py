"""Parts of a model's log density, at many values of the parameters and on many data sets."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bothways.inference import Density, Evaluator, Variable, lowered, split
from bothways.results import Array

# Arrays of about this many numbers are worked on at once.
NUMBERS_AT_ONCE = 2e6


class Pointwise:
    """Expressions in the `values` of a model's parts, such as its `factors`."""

    def __init__(self, density: Density, expressions: Sequence[Variable]) -> None:
        self.density, self._evaluate = density, Evaluator(lowered(expressions))
        # A covariance matrix that depends on a parameter takes a square of the data's length.
        self._rows = max(int(NUMBERS_AT_ONCE / density.observations), 1)

    def __call__(self, parameters: Array, data: Mapping[str, Any] | None = None) -> list[Any]:
        """A stack for each expression, with a row for each of `parameters` and of `data`."""
        density, graphs = self.density, self.density.graphs
        each = split(graphs.parts.parameters, density.all_parameters.shapes, parameters)
        stacks = {graphs.parts.values[rv]: own for rv, own in each.items()}
        if data is not None:
            stacks |= {value: data[rv.name] for rv, value in graphs.observed.items()}
        pieces = []
        for first in range(0, len(parameters), self._rows):
            rows = slice(first, first + self._rows)
            batch = {v: stack[rows].astype(v.dtype) for v, stack in stacks.items()}
            pieces.append(self._evaluate.stacks(density.data, batch, len(parameters[rows])))
        return [np.concatenate(column) for column in zip(*pieces, strict=True)]


def log_density_of(density: Density, variables: Sequence[Variable]) -> Pointwise:
    """The total log density of some of the model's variables and Potentials."""
    factors = density.graphs.parts.factors
    return Pointwise(density, [sum(factors[variable].sum() for variable in variables)])


def observed_data(density: Density) -> dict[str, Any]:
    return {rv.name: np.asarray(density.data[v]) for rv, v in density.graphs.observed.items()}

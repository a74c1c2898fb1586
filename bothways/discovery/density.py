"""A model's log density in its parameters as written, the discrete ones included."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from pymc.logprob.transforms import LogTransform

from bothways.discovery import terms
from bothways.inference import (
    Density,
    Graphs,
    Rows,
    Target,
    Values,
    Variable,
    grid_of,
    is_lost_in_rounding,
    model_logp,
    split,
)
from bothways.results import Array, flat_names
from bothways.validate.arrays import EPSILON


class Layout:
    """Where each parameter's elements are in a row of values: the continuous, then the discrete.

    `order` has the place of each element in the model's own order, which results follow.
    """

    def __init__(self, graphs: Graphs, data: Values) -> None:
        parts = graphs.parts
        self.variables = [*parts.free, *parts.discrete]
        self.inputs = [parts.values[rv] for rv in self.variables]
        known = {**data, **parts.start(data)}
        self.start = {variable: known[variable] for variable in self.inputs}
        self.shapes = [np.shape(value) for value in self.start.values()]
        pairs = list(zip(self.variables, self.shapes, strict=True))
        self.names = [name for rv, shape in pairs for name in flat_names(rv.name, shape)]
        self.places = places_of(self.variables, self.shapes)
        self.order = self.of(parts.parameters)
        self.continuous = len(self.of(parts.free))

    def of(self, variables: Sequence[Variable]) -> Rows:
        return np.concatenate([np.empty(0, np.intp), *(self.places[rv] for rv in variables)])

    def mask(self, variables: Sequence[Variable]) -> Any:
        return np.isin(np.arange(len(self.names)), self.of(variables))

    def arrays(self, values: Array) -> dict[Variable, Any]:
        """Rows of values as a batch for each variable."""
        arrays = split(self.inputs, self.shapes, values)
        return {own: array.astype(own.dtype, copy=False) for own, array in arrays.items()}

    def arranged(self, points: Array) -> Array:
        """From the model's own order."""
        return np.asarray(points, dtype=float)[:, np.argsort(self.order)]


class ModelDensity:
    """Its two log densities take points in the model's own order, and have no Jacobian."""

    def __init__(self, graphs: Graphs, target: Target, data: Values | None = None) -> None:
        self.graphs, self.single = graphs, Density(graphs, target, data)
        self.data = self.single.data
        self.layout = Layout(graphs, self.data)
        self.axes = places_of(graphs.free, self.single.shapes)
        self.kernel, self.choices = self.single, np.empty((1, 0))
        if graphs.parts.discrete:
            grid = grid_of(self.single)
            self.kernel, self.choices = self.single.on(grid.stacks), grid.values

    @property
    def names(self) -> list[str]:
        return [self.layout.names[i] for i in self.layout.order]

    def compiled(self, points: Array) -> Array:
        """−inf outside the parameter space."""
        values = self.layout.arranged(points)
        coordinates, jacobian = self.chart(values, self.graphs.free)
        rows, known = self.rows(values)
        cost = self.kernel(coordinates, rows)[0]
        with np.errstate(invalid="ignore"):
            logs = -cost - (jacobian if self.single.target == "posterior" else 0)
        inside = known & np.isfinite(coordinates).all(axis=1) & ~np.isnan(logs)
        return np.where(inside, logs, -np.inf)

    def uncompiled(self, points: Array) -> Array:
        """PyMC's own, a point at a time. NaN where it is undefined."""
        values = self.layout.arranged(points)
        rows, known = self.rows(values)
        # A transform, such as an order, may allow less than the variable's density shows.
        known &= ~np.isnan(self.chart(values, self.graphs.free)[0]).any(axis=1)
        logs = np.full(len(values), -np.inf)
        for row in np.unique(rows[known]):
            density = self.kernel.single(row) if self.choices.size else self.single
            own = known & (rows == row)
            logs[own] = model_logp(density, values[own, : self.layout.continuous])
        return logs

    def rounding(self, values: Array) -> Array:
        """The likely error of ln p at each row, from large terms that are known to cancel."""
        if (sizes := terms.gamma_sizes(self.graphs)) is None:
            return np.zeros(len(values))
        (size,) = sizes(self.data, self.layout.arrays(values))
        return np.asarray(EPSILON * size * np.ones(len(values)))

    def is_noise(self, values: Array, ordinary: Array) -> bool:
        """Whether PyMC's own ln p is lost in rounding at the first row, and not at the second."""
        row, own = self.rows(values[None])[0][0], slice(self.layout.continuous)
        density = self.kernel.single(row) if self.choices.size else self.single
        return is_lost_in_rounding(density, values[own], ordinary[own])

    def rounded(self, points: Array) -> Array:
        """With the discrete parameters at the nearest whole numbers."""
        return np.where(self.layout.order < self.layout.continuous, points, np.rint(points))

    def chart(self, values: Array, variables: Sequence[Variable]) -> tuple[Array, Array]:
        """The coordinates of `variables`, with zeros for all others, and their log Jacobian."""
        coordinates = np.zeros((len(values), self.single.size))
        jacobian, others = np.zeros(len(values)), []
        for rv in variables:
            transform, own = self.graphs.transforms[rv], values[:, self.layout.places[rv]]
            if transform is None:
                coordinates[:, self.axes[rv]] = own
            elif type(transform) is LogTransform:
                # The usual scale is spared a graph's overhead, which is a third of a node's cost.
                with np.errstate(divide="ignore", invalid="ignore"):
                    coordinates[:, self.axes[rv]] = logs = np.log(own)
                    jacobian += logs.sum(axis=1)
            else:
                others.append(rv)
        if not others or not len(values):
            return coordinates, jacobian
        chart = terms.chart(self.graphs, tuple(others))
        *found, more = chart(self.data, self.layout.arrays(values))
        for rv, own in zip(others, found, strict=True):
            coordinates[:, self.axes[rv]] = own.reshape(len(values), -1)
        with np.errstate(invalid="ignore"):
            return coordinates, jacobian + more

    def values(self, coordinates: Array, rows: Rows) -> Array:
        return np.hstack([self.kernel.parameters(coordinates, rows), self.choices[rows]])

    def rows(self, values: Array) -> tuple[Rows, Any]:
        """Which of the `choices` the discrete parameters make, and whether they make one."""
        if not self.choices.size:
            return np.zeros(len(values), dtype=np.intp), np.ones(len(values), dtype=bool)
        own = values[:, self.layout.continuous :]
        rows = np.searchsorted(self._keys, self._key(own)).clip(max=len(self.choices) - 1)
        return rows, (self.choices[rows] == own).all(axis=1)

    @cached_property
    def _keys(self) -> Array:
        return self._key(self.choices)

    def _key(self, choices: Array) -> Array:
        """It rises with the rows of the grid, in which the last column changes fastest."""
        low, high = self._limits
        strides = np.cumprod(np.append(1.0, (high - low + 1)[:0:-1]))[::-1]
        return np.asarray((choices - low) @ strides)

    @cached_property
    def _limits(self) -> tuple[Array, Array]:
        return self.choices.min(axis=0), self.choices.max(axis=0)


def places_of(variables: Sequence[Variable], shapes: Sequence[Any]) -> dict[Variable, Rows]:
    sizes = [int(np.prod(shape)) for shape in shapes]
    ends = np.cumsum(sizes, dtype=np.intp)
    pairs = zip(variables, sizes, ends, strict=True)
    return {rv: np.arange(end - size, end) for rv, size, end in pairs}

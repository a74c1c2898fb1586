"""A model's density on given data: numbers in, numbers out, for many points at once."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pytensor.graph.basic import Constant

from bothways.inference.compile.evaluator import Evaluator, Values
from bothways.inference.compile.mapping import Mapped, join, split
from bothways.inference.compile.native import evaluate_all
from bothways.inference.compile.structure import Variable
from bothways.inference.model.graphs import Graphs
from bothways.inference.model.parts import Parts
from bothways.results import Array, flat_names
from bothways.results.names import labels_of

type Target = Literal["mle", "map", "posterior", "prior"]
type Rows = NDArray[np.intp]
type Mask = NDArray[np.bool_]

WEIGHTS = {"mle": (0, 0, 1), "map": (1, 0, 1), "posterior": (0, 1, 1), "prior": (0, 1, 0)}
# Off the start, since that is often a special point such as 0.
NUDGES = np.array([0.0137, -0.0171])


class Density:
    """Minus the log density of `target`, as a function of unconstrained coordinates.

    It keeps the data as they were when it was made. After `on`, it has a stack of data sets, and
    `rows` says which of them each point belongs to.
    """

    # Of one with variables integrated out, whose graphs have no kernel and no reference.
    is_marginal = False
    # The least and greatest coordinates. Beyond them the cost is taken to be level.
    horizon: Array | None = None

    def __init__(self, graphs: Graphs, target: Target, data: Values | None = None) -> None:
        self.graphs, self.target = graphs, target
        weights = {graphs.weights: np.array(WEIGHTS[target], dtype=float)}
        self.data = {**(graphs.read() if data is None else data), **weights}
        if data is None:
            graphs.parts.require_data_fit(self.data)
        # Views are made afresh: one kept here would form a cycle, and hold on to the experiments.
        self.view_shapes: dict[Mapped, list[tuple[int, ...]]] = {}
        initial = graphs.initial(self.data)
        self.shapes = [np.shape(value) for value in initial]
        self.start: Array = join(initial, self.shapes, 1)[0]
        self.size = len(self.start)
        self._load({})
        self._guard_if_needed()

    def __getstate__(self) -> dict[str, Any]:
        """The tables hold addresses, which mean nothing in a copy."""
        left_out = "tables", "_kept", "view_shapes"
        return {name: value for name, value in vars(self).items() if name not in left_out}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, view_shapes={})
        self._load(self.experiments)

    def _guard_if_needed(self) -> None:
        """A row such as x = 0 in (k/x)ⁿ can leave the density finite and its gradient NaN."""
        cost, slope = self(self.start + np.outer(NUDGES, 1 + np.arange(self.size) / self.size))
        if np.isnan(slope[np.isfinite(cost)]).any():
            self.graphs.kernel.guard_gradient()

    def _load(self, experiments: Values) -> None:
        self.experiments = dict(experiments)
        self.count = max(map(len, self.experiments.values()), default=1)
        kernel = self.graphs.kernel
        prepared = kernel.prepare(self.data, self.experiments)
        self.tables, self._kept = kernel.tables(self.shapes, prepared, self.count)

    def on(self, experiments: Values) -> "Density":
        """The same model with stacks in place of its observed values."""
        other = object.__new__(Density)
        vars(other).update(vars(self))
        other.logarithmic, other.resolution = self.logarithmic, self.resolution
        other._load(experiments)
        return other

    def within(self, horizon: Array) -> "Density":
        other = self.on(self.experiments)
        other.horizon = horizon
        return other

    def in_sight(self, points: Array) -> Array:
        return points if self.horizon is None else np.clip(points, *self.horizon)

    def __call__(self, points: Array, rows: Rows | None = None) -> tuple[Array, Array]:
        """The cost and its gradient. The cost is +inf outside the support, and NaN if undefined."""
        near = np.ascontiguousarray(self.in_sight(points), dtype=float)
        if rows is None or self.count == 1:
            rows = np.zeros(len(points), dtype=np.intp)
        cost, slope = np.empty(len(near)), np.empty(near.shape)
        rows = np.ascontiguousarray(rows, dtype=np.intp)
        evaluate_all(self.graphs.kernel.address, near, rows, self.tables, cost, slope)
        if self.horizon is not None:
            slope[near != points] = 0.0
        return cost, slope

    def rivals_differ_in(self, point: Array, sd: Array) -> Mask | None:
        """The only coordinates that could lead to a better optimum, if a quick look shows it."""
        return None

    def escape_from(self, point: Array) -> Array | None:
        """A point as good as infinite, if the cost is known to fall all the way there."""
        return None

    def of(self, target: Target) -> "Density":
        return Density(self.graphs, target, self.data)

    def with_transforms(self, transforms: Mapping[str, Any]) -> "Density":
        """The same density of one data set, in other coordinates for the variables named."""
        own = {rv.name: transform for rv, transform in self.graphs.transforms.items()}
        graphs = Graphs(self.graphs.parts, own | dict(transforms))
        return Density(graphs, self.target, self.data)

    def single(self, row: int) -> "Density":
        one = {variable: stack[row, ...] for variable, stack in self.experiments.items()}
        return Density(self.graphs, self.target, self.data | one)

    @property
    def parameters(self) -> "View":
        return self.view(self.graphs.free)

    @property
    def all_parameters(self) -> "View":
        """With the discrete ones, which are no coordinates, in their places."""
        return self.view(self.graphs.parts.parameters)

    def view(self, variables: Sequence[Variable]) -> "View":
        return View(self, variables)

    @cached_property
    def data_arrays(self) -> list[Array]:
        roots = [root for root in self.graphs.kernel.data if root is not self.graphs.weights]
        arrays = (root.data if isinstance(root, Constant) else self.data[root] for root in roots)
        return [np.asarray(array, dtype=float) for array in arrays if np.isrealobj(array)]

    @property
    def has_corners(self) -> bool:
        likelihood, prior = self.graphs.parts.corners
        return likelihood or (prior and self.target != "mle")

    @property
    def observations(self) -> int:
        return max((array.size for array in self.data_arrays), default=1)

    @cached_property
    def owners(self) -> NDArray[np.intp]:
        """For each coordinate, the index of its variable."""
        sizes = np.array([np.prod(shape) for shape in self.shapes], dtype=np.intp)
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def logarithmic(self) -> Mask:
        """Coordinates such as log σ, which have no unit and reach a bound at infinity."""
        transforms = self.graphs.transforms.values()
        mask = np.array([transform is not None for transform in transforms], bool)[self.owners]
        if mask.any():
            axes = np.eye(self.size)[mask]
            near, far = np.split(self.parameters(np.vstack([100 * axes, 200 * axes])), 2)
            origin = self.parameters(np.zeros((1, self.size)))
            with np.errstate(invalid="ignore"):
                straight = np.abs(far - 2 * near + origin) <= 1e-3 * np.abs(far - origin)
            mask[mask] = ~straight.all(axis=1)
        return np.asarray(mask)

    @cached_property
    def resolution(self) -> Array:
        """For a coordinate between two bounds, their size in widths of the range; otherwise 0.

        Its parameter is rounded as coarsely as the coordinate would be at this size.
        """
        resolution = np.zeros(self.size)
        if self.logarithmic.any():
            axes = 800 * np.eye(self.size)[self.logarithmic]
            low, high = np.split(self.parameters(np.vstack([-axes, axes])), 2)
            with np.errstate(all="ignore"):
                size = 2 * (np.abs(low) + np.abs(high)) / np.abs(high - low)
                coarsest = np.max(size, axis=1, where=high != low, initial=1.0)
            resolution[self.logarithmic] = np.where(
                np.isfinite([low, high]).all(axis=(0, 2)), coarsest, 0.0
            )
        return resolution

    def coordinates(self, values: Array, rows: Rows | None = None) -> Array:
        """Parameter values (m, p) as coordinates; not finite on or beyond a bound."""
        if not self.graphs.is_transformed:
            return values.copy()
        inverse = self.graphs.to_coordinates
        given = split(inverse.inputs, self.parameters.shapes, values)
        return join(self.run(inverse.values, given, rows), self.shapes, len(values))

    def run(self, evaluator: Evaluator, given: Values, rows: Rows | None) -> list[Any]:
        stacks = {} if rows is None else self.experiments
        own = {v: stack[rows] for v, stack in stacks.items() if v in evaluator.inputs}
        return evaluator(self.data, {**given, **own})


class View:
    """Variables of the model, flattened, as a function of the coordinates."""

    def __init__(self, density: Density, variables: Sequence[Variable]) -> None:
        self.density, self.variables = density, list(variables)
        self.mapped: Mapped = density.graphs.mapped(variables)
        if not self.mapped.is_identity and self.mapped not in density.view_shapes:
            start = split(self.mapped.inputs, density.shapes, density.start)
            values = self.mapped.values(density.data | start)
            density.view_shapes[self.mapped] = [np.shape(value) for value in values]
        self.shapes = density.view_shapes.get(self.mapped, density.shapes)

    def __reduce__(self) -> tuple[Any, ...]:
        return View, (self.density, self.variables)

    @cached_property
    def labels(self) -> dict[str, str]:
        return labels_for(self.density.graphs.parts, self.variables, self.shapes)

    @cached_property
    def names(self) -> list[str]:
        pairs = zip(self.variables, self.shapes, strict=True)
        return [name for variable, shape in pairs for name in flat_names(variable.name, shape)]

    @property
    def fractions(self) -> "View | None":
        """Every element's numerator and then every denominator, if any of them is a quotient."""
        are_parameters = set(self.variables) <= set(self.density.graphs.free)
        if are_parameters or (mapped := self.mapped.fractions) is None:
            return None
        pair = View(self.density, self.variables)
        pair.mapped, pair.shapes, pair.names = mapped, 2 * self.shapes, 2 * self.names
        return pair

    def __call__(self, points: Array, rows: Rows | None = None) -> Array:
        if self.mapped.is_identity:
            return points.copy()
        return join(self.arrays(points, rows), self.shapes, len(points))

    def arrays(self, points: Array, rows: Rows | None = None) -> list[Any]:
        return list(self._run(self.mapped.values, points, {}, rows))

    def factor(self, points: Array, bases: Array, rows: Rows | None = None) -> Array:
        """Jacobian·basis at each point, of shape (m, outputs, k)."""
        if self.mapped.is_identity:
            return bases.copy()
        count, k = points.shape
        columns = bases.swapaxes(1, 2).reshape(count * k, k)
        along = split(self.mapped.tangents, self.density.shapes, columns)
        rows = None if rows is None else np.repeat(rows, k)
        pushed = self._run(self.mapped.pushed, np.repeat(points, k, axis=0), along, rows)
        return join(pushed, self.shapes, count * k).reshape(count, k, -1).swapaxes(1, 2)

    def gradient(self, points: Array, weights: Array, rows: Rows | None = None) -> Array:
        """The gradient of weights·outputs at each point."""
        if self.mapped.is_identity:
            return weights
        given = split(self.mapped.cotangents, self.shapes, weights)
        pulled = self._run(self.mapped.pulled, points, given, rows)
        return join(pulled, self.density.shapes, len(points))

    def _run(self, evaluator: Evaluator, points: Array, more: Values, rows: Rows | None) -> Any:
        given = split(self.mapped.inputs, self.density.shapes, points)
        return self.density.run(evaluator, {**given, **more}, rows)


def labels_for(
    parts: Parts, variables: Sequence[Variable], shapes: Sequence[tuple[int, ...]]
) -> dict[str, str]:
    """Names by coordinate, such as `b[age]`, under the names by position."""
    labels: dict[str, str] = {}
    for variable, shape in zip(variables, shapes, strict=True):
        if len(dims := parts.dims.get(variable.name, ())) == len(shape) > 0:
            axes = [parts.coords.get(dim) or () for dim in dims]
            pairs = zip(axes, shape, strict=True)
            own = [axis if len(axis) == size else range(size) for axis, size in pairs]
            labels |= labels_of(variable.name, own)
    return labels

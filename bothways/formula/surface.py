"""The misfit as a function of the nonlinear parameters alone (variable projection).

For given values of those, the parameters that enter linearly follow from a linear fit.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bothways.formula.descent import Descent, Mask, column_norms, decompose, descend
from bothways.formula.numeric import linearise
from bothways.formula.tree import Tree
from bothways.results import Array

# A search stops this far short of an optimum: finding it is each side's own work.
COARSE = 1e-6
ABSORBED = 1e-13
RIDGE = 1e-13  # keeps normal equations solvable
NUMBERS_AT_ONCE = 200_000


@dataclass(frozen=True, eq=False, kw_only=True)
class ProjectedSurface:
    """Points list every one of `names`; `linear` marks the entries that are solved for.

    For `residuals` and `completed`, the data may be stacked, with a line for each point.
    """

    tree: Tree
    columns: dict[str, Array]
    y: Array
    weight: Array
    names: list[str]
    linear: Mask
    bounds: Array

    def named(self, which: Mask) -> list[str]:
        return [name for name, chosen in zip(self.names, which, strict=True) if chosen]

    def rows(self, keep: NDArray[np.intp]) -> "ProjectedSurface":
        columns = {name: values[keep] for name, values in self.columns.items()}
        return replace(self, columns=columns, y=self.y[keep], weight=self.weight[keep])

    def residuals(self, point: Array, by: list[str] | None = None) -> tuple[Array, Array]:
        values = self.columns | dict(zip(self.names, point, strict=True))
        curve, jacobian = linearise(
            self.tree, values, self.names if by is None else by, self.y.shape
        )
        return (curve - self.y) * self.weight, jacobian * self.weight[..., None]

    def complete(self, nonlinear: Array) -> tuple[Array, Array]:
        """The point with the best linear parameters, and a basis of what they can absorb."""
        point = np.zeros(len(self.names))
        point[~self.linear] = nonlinear
        residual, design = self.residuals(point, self.named(self.linear))
        if not (np.isfinite(residual).all() and np.isfinite(design).all()):
            return point, design[:, :0]
        scale = np.maximum(column_norms(design), 1e-300)
        left, singular, right = decompose(design / scale)
        point[self.linear] = (-left.T @ residual / singular) @ right / scale
        return np.clip(point, *self.bounds.T), left

    def projected(self, nonlinear: Array) -> tuple[Array, Array]:
        """The residuals at the best linear parameters, and Kaufman's Jacobian."""
        point, basis = self.complete(nonlinear)
        residual, jacobian = self.residuals(point)
        jacobian = jacobian[:, ~self.linear]
        left_over = jacobian - basis @ (basis.T @ jacobian)
        # Of b in a/b only rounding error is left, and following that leads far along the ridge.
        return residual, left_over * (column_norms(left_over) > ABSORBED * column_norms(jacobian))

    def descend(self, start: Array, steps: int = 40) -> Descent:
        nonlinear = ~self.linear
        end = descend(self.projected, start[nonlinear], self.bounds[nonlinear], COARSE, steps)
        return replace(end, point=self.complete(end.point)[0])

    def costs(self, points: Array) -> Array:
        """The misfit of many points, well enough to rank them."""
        size = max(NUMBERS_AT_ONCE // (len(self.y) * (1 + int(self.linear.sum()))), 1)
        some = (points[first : first + size] for first in range(0, len(points), size))
        return np.concatenate([self.completed(own)[1] for own in some])

    def best_of(self, points: Array, others: Array, count: int) -> list[Array]:
        """For each line of `others` as the y, the best point in each of `count` shares of them."""
        solved, (low, high) = self.named(self.linear), self.bounds[self.linear].T[:, :, None]
        rest, design = self._design(points)
        usable = np.isfinite(rest).all(axis=1) & np.isfinite(design).all(axis=(1, 2))
        points, rest, design = points[usable], rest[usable] * self.weight, design[usable]
        if len(points) < count:
            return []
        scale = np.maximum(np.abs(design).max(axis=2, keepdims=True), 1e-300)
        design /= scale
        normal = design @ design.transpose(0, 2, 1) + RIDGE * len(self.y) * np.eye(len(solved))
        inverse, best = np.linalg.inv(normal), []
        for y in np.array_split(others * self.weight, len(others) // 100 + 1):
            pull = (design.reshape(-1, len(self.y)) @ y.T).reshape(*design.shape[:2], len(y))
            pull -= design @ rest[:, :, None]
            fitted = inverse @ pull
            costs = (
                np.sum(rest**2, axis=1)[:, None] - 2 * rest @ y.T - np.sum(fitted * pull, axis=1)
            )
            allowed = ((fitted >= low * scale) & (fitted <= high * scale)).all(axis=1)
            costs = np.where(allowed & np.isfinite(costs), costs, np.inf)
            best.append([count * costs[i::count].argmin(axis=0) + i for i in range(count)])
        return list(points[np.hstack(best)])

    def _design(self, points: Array) -> tuple[Array, Array]:
        """For each point, the curve without its linear parameters, and their weighted columns."""
        solved = self.named(self.linear)
        values = dict(zip(self.names, points.T[:, :, None], strict=True))
        values |= self.columns | dict.fromkeys(solved, np.float64(0))
        curve, design = linearise(self.tree, values, solved, (len(points), self.y.shape[-1]))
        return curve, np.ascontiguousarray(design.transpose(0, 2, 1)) * self.weight[..., None, :]

    def completed(self, points: Array) -> tuple[Array, Array]:
        """Many points with roughly their best linear parameters, and their misfits."""
        solved, n = self.named(self.linear), self.y.shape[-1]
        curve, design = self._design(points)
        target = (self.y - curve) * self.weight
        scale = np.maximum(np.abs(design).max(axis=2), 1e-300)
        design /= scale[:, :, None]
        design[~np.isfinite(scale)] = 0
        normal = design @ design.transpose(0, 2, 1) + RIDGE * n * np.eye(len(solved))
        fitted = np.linalg.solve(normal, design @ target[:, :, None])[:, :, 0]
        low, high = self.bounds[self.linear].T
        fitted = np.clip(fitted, low * scale, high * scale)
        costs = np.sum((target - (fitted[:, None, :] @ design)[:, 0]) ** 2, axis=1)
        points = points.copy()
        points[:, self.linear] = fitted / scale
        return points, np.where(np.isfinite(costs) & np.isfinite(scale).all(axis=1), costs, np.inf)

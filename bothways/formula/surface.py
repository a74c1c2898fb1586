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

    def completed(self, points: Array) -> tuple[Array, Array]:
        """Many points with roughly their best linear parameters, and their misfits."""
        solved, n = self.named(self.linear), self.y.shape[-1]
        values = dict(zip(self.names, points.T[:, :, None], strict=True))
        values |= self.columns | dict.fromkeys(solved, np.float64(0))
        curve, design = linearise(self.tree, values, solved, (len(points), n))
        target = (self.y - curve) * self.weight
        design = np.ascontiguousarray(design.transpose(0, 2, 1)) * self.weight[..., None, :]
        scale = np.maximum(np.abs(design).max(axis=2), 1e-300)
        design /= scale[:, :, None]
        design[~np.isfinite(scale)] = 0
        normal = design @ design.transpose(0, 2, 1) + 1e-13 * n * np.eye(len(solved))
        fitted = np.linalg.solve(normal, design @ target[:, :, None])[:, :, 0]
        low, high = self.bounds[self.linear].T
        fitted = np.clip(fitted, low * scale, high * scale)
        costs = np.sum((target - (fitted[:, None, :] @ design)[:, 0]) ** 2, axis=1)
        points = points.copy()
        points[:, self.linear] = fitted / scale
        return points, np.where(np.isfinite(costs) & np.isfinite(scale).all(axis=1), costs, np.inf)

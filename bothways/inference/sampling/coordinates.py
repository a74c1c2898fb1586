"""Kernels by address, and the linear coordinates in which the chains move."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bothways.inference.compile import descent
from bothways.inference.compile.native import as_kernel, evaluate_all, whitened
from bothways.inference.model.density import Density, Rows
from bothways.results import Array

# Up to this many coordinates, a dense basis costs next to nothing.
ALWAYS_DENSE = 32
CLIMBING_STEPS = 200


class Compiled:
    """A kernel and its table. An array among the `entries` is kept, and stands for its address."""

    table: Any

    def __init__(self, address: int, *entries: Any, around: "Compiled | None" = None) -> None:
        self.address, self._kept = address, (entries, around)
        own = [e.ctypes.data if isinstance(e, np.ndarray) else e for e in entries]
        inner = [0, 0] if around is None else [around.address, around.table.ctypes.data]
        self.table = np.array([*inner, *own], dtype=np.int64)

    def __call__(self, points: Array, rows: Rows | None = None) -> tuple[Array, Array]:
        """The cost and its gradient, as a Density gives them."""
        points = np.ascontiguousarray(points, dtype=float)
        cost, slope = np.empty(len(points)), np.empty(points.shape)
        first = np.zeros(len(points), dtype=np.intp)
        evaluate_all(self.address, points, first, self.table[None], cost, slope)
        return cost, slope

    def climb(self, starts: Array, home: float = 0.0) -> tuple[Array, Array, Any]:
        """Where each start leads, its log density, and whether that is a peak. See `descent`."""
        points = np.array(starts, dtype=float, order="C")
        work, numbers = np.empty((descent.ROWS, points.shape[1])), np.empty(descent.MEMORY + 1)
        table = self.table.ctypes.data
        ends = [
            descent.climb(self.address, table, point, work, numbers, CLIMBING_STEPS, home)
            for point in points
        ]
        heights, arrived = map(np.array, zip(*ends, strict=True))
        return points, heights, arrived


class Written(Compiled):
    """A model's own kernel, in the coordinates in which it is written."""

    def __init__(self, density: Density) -> None:
        self.address, self.table = density.graphs.kernel.address, density.tables[0]
        self.density = density


@dataclass(frozen=True)
class Whitening:
    """point = centre + basis·z for the first coordinates, and centre + scale·z for any others."""

    centre: Array
    basis: Array
    scale: Array = field(default_factory=lambda: np.empty(0))

    @classmethod
    def along_axes(cls, centre: Array, scale: Array) -> "Whitening":
        dense = len(centre) if len(centre) <= ALWAYS_DENSE else 0
        return cls(centre, np.diag(scale[:dense]), scale[dense:])

    @property
    def dense(self) -> int:
        return len(self.basis)

    @property
    def log_volume(self) -> float:
        return float(np.linalg.slogdet(self.basis)[1] + np.log(self.scale).sum())

    def points(self, z: Array) -> Array:
        shifts = z[..., : self.dense] @ self.basis.T, z[..., self.dense :] * self.scale
        points: Array = np.concatenate(shifts, axis=-1)
        points += self.centre
        return points

    def coordinates(self, points: Array) -> Array:
        """The inverse of `points`, for rows of them."""
        first, others = np.split(points - self.centre, [self.dense], axis=1)
        # The rows are scaled first, since the coordinates may differ in size by any factor.
        size = np.abs(self.basis).max(axis=1, initial=0)
        turned = np.linalg.solve(self.basis / size[:, None], (first / size).T).T
        return np.hstack([turned, others / self.scale])

    def refined(self, by: "Whitening") -> "Whitening":
        """With z itself whitened `by` another."""
        return Whitening(self.points(by.centre), self.basis @ by.basis, self.scale * by.scale)

    def of(self, kernel: Compiled) -> Compiled:
        """`kernel` as a function of z."""
        arrays = (np.ascontiguousarray(a, dtype=float) for a in vars(self).values())
        address = as_kernel(whitened).address
        return Compiled(address, len(self.centre), self.dense, *arrays, around=kernel)

"""Beyond the last panel, towards a bound or to infinity, a density is taken as a power law."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bothways.results import Array
from bothways.solvers.quadrature.panels import OnLines, on_rows
from bothways.solvers.scalar import Indices

MARGIN = 1e-4  # an exponent this near to the critical one counts as divergent
STEADY = 1e-3  # a power that is known this well is a power law's


class DivergenceError(Exception):
    """The integral is infinite, because of what the density does as an axis nears `end`."""

    def __init__(self, axis: int, end: float) -> None:
        super().__init__(axis, end)
        self.axis, self.end = axis, end

    def reason(self, names: Sequence[str]) -> str:
        return f"The density does not fall fast enough as {names[self.axis]} goes to {self.end:g}."


@dataclass(frozen=True, eq=False)
class Tail:
    """The density goes as d^`power`, where d = |x − origin|, beyond each line's `end`.

    If `bound` is finite it is the origin. `power_error` is how far the power is from constant.
    """

    bound: float
    origin: Array
    end: Array
    log_density: Array
    power: Array
    power_error: Array

    def __getitem__(self, index: Any) -> "Tail":
        return Tail(self.bound, *(column[index] for column in self._columns()))

    def overwrite(self, index: Indices, other: "Tail") -> None:
        for own, new in zip(self._columns(), other._columns(), strict=True):
            own[index] = new

    @property
    def distance(self) -> Array:
        return np.abs(self.end - self.origin)

    def lacks(self, moment: int) -> Any:
        """Whether ∫ d^moment · density is infinite."""
        exponent = self.power + moment + 1
        diverges = exponent > -MARGIN if np.isinf(self.bound) else exponent < MARGIN
        return diverges & np.isfinite(self.log_density)

    @property
    def log_mass(self) -> Array:
        """−∞ also where it diverges."""
        log_mass = self.log_density + np.log(self.distance / np.abs(self.power + 1))
        return np.where(self.lacks(0) | np.isnan(log_mass), -np.inf, log_mass)

    @property
    def log_doubt(self) -> Array:
        return self.log_mass + np.log(np.fmin(self.power_error / np.abs(self.power + 1), 1))

    def mean_distance(self, moment: int) -> Array:
        """The mean of d^moment within the tail."""
        mean = self.distance**moment * (self.power + 1) / (self.power + moment + 1)
        return np.where(self.lacks(moment), np.inf, mean)

    def _columns(self) -> tuple[Array, ...]:
        return self.origin, self.end, self.log_density, self.power, self.power_error


def probe(density: OnLines, line: Indices, bound: float, centre: Array, end: Array) -> Tail:
    origin = np.where(np.isinf(bound), centre, bound)
    inwards = 0.5 if np.isinf(bound) else 2.0
    points = origin[:, None] + np.outer(end - origin, inwards ** np.arange(3))
    logs = on_rows(density, line, points)
    outer, inner = (np.diff(logs) / np.diff(np.log(np.abs(points - origin[:, None])))).T
    return Tail(bound, origin, end.copy(), logs[:, 0].copy(), outer.copy(), np.abs(outer - inner))

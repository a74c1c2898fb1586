"""Between the nodes of an even grid, the *logarithm* of a density is a local polynomial."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from bothways.results import Array
from bothways.solvers.quadrature.panels import zero_densities

ORDER = 8  # nodes that each polynomial goes through
MIDPOINT_ERRORS = 1 / 8, 3 / 128, 5 / 1024, 35 / 32768  # as shares of differences 2, 4, 6 and 8
OVERSHOOT = 0.2  # in ln p: how far a resolved density can rise above the nodes on either side
FLOOR = -1e6  # stands for −∞, below any log density that counts
CELLS = 16  # of a table, between two nodes


def lagrange(fraction: Array, order: int = ORDER) -> Array:
    """Weights (…, order) of the nodes round a point, which is `fraction` past the middle one."""
    powers = np.ones((order, fraction.size))
    for i in range(1, order):
        np.multiply(powers[i - 1], fraction.ravel(), out=powers[i])
    return np.asarray(powers.T @ _to_polynomial(order)).reshape(*fraction.shape, order)


@cache
def _to_polynomial(order: int) -> Array:
    return np.linalg.inv(np.vander(np.arange(order) - (order // 2 - 1.0), increasing=True))


def blend(stencil: Array, weights: Array) -> Array:
    """Over the last axis. Where the density ends or falls too steeply, keep near the chord."""
    order = stencil.shape[-1]
    left, right = stencil[..., order // 2 - 1], stencil[..., order // 2]
    chord = left + (right - left) * (weights @ (np.arange(order) - (order // 2 - 1.0)))
    curve = np.clip(
        np.einsum("...i,...i", stencil, weights), chord - 1, np.maximum(left, right) + OVERSHOOT
    )
    return np.asarray(np.where(np.einsum("...i->...", stencil) > FLOOR / 2, curve, chord))


def _row_stencils(logs: Array) -> Array:
    """The nodes round each cell of the last axis."""
    margin = [(0, 0)] * (logs.ndim - 1) + [(ORDER // 2 - 1, ORDER // 2)]
    padded = np.pad(np.fmax(logs, FLOOR), margin, constant_values=FLOOR)
    return np.lib.stride_tricks.sliding_window_view(padded, ORDER, axis=-1)


def upsample(logs: Array, times: int, axis: int = -1) -> Array:
    """With `times` as many cells along `axis`. The largest of `logs` must be near zero."""
    if times == 1:
        return logs
    nearby = _row_stencils(np.moveaxis(logs, axis, -1))
    fine = blend(nearby[..., None, :], lagrange(np.arange(times) / times))
    return np.moveaxis(fine.reshape(*fine.shape[:-2], -1)[..., : 1 - times], -1, axis)


def along_rows(logs: Array, places: Array) -> Array:
    """Each row of `logs` at its own row of `places`, which are counted in nodes."""
    inside = np.clip(places, 0, logs.shape[1] - 1)
    cell = inside.astype(int)
    found = blend(_row_stencils(logs)[np.arange(len(logs))[:, None], cell], lagrange(inside - cell))
    return np.where(inside == places, found, FLOOR)


def roughness(logs: Array, axis: int) -> Array:
    """At each node of a grid, the relative error that its spacing along `axis` leaves.

    That is the polynomial's error, from the highest difference that the known nodes give, and the
    trapezoid rule's on a Gaussian of the same curvature. NaN in `logs` is not known.
    """
    lines = np.moveaxis(np.maximum(logs, FLOOR), axis, 0)
    errors, difference = np.zeros(lines.shape), lines
    for half, share in enumerate(MIDPOINT_ERRORS, 1):
        difference = np.diff(difference, 2, axis=0)
        if half == 1:
            aliased = 2 * np.exp(-2 * np.pi**2 / np.fmax(-difference, 0.1))
        else:
            np.copyto(errors[half:-half], share * np.abs(difference), where=~np.isnan(difference))
    errors[1:-1] += aliased
    return np.moveaxis(np.minimum(errors, 1), 0, axis)


def stencils(logs: Array, order: int) -> Array:
    """A view of the nodes round each cell, on every axis at once."""
    padded = np.pad(logs, (order // 2 - 1, order // 2), constant_values=FLOOR)
    return np.lib.stride_tricks.sliding_window_view(padded, (order,) * logs.ndim)


def between(nearby: Array, places: Array) -> Array:
    """From a grid's `stencils`, at places (m, d) that are counted in nodes."""
    cell, order = places.astype(int), nearby.shape[-1]
    logs, weights = nearby[tuple(cell.T)], lagrange(places - cell, order)
    for axis in reversed(range(places.shape[1])):
        logs = blend(logs, weights[:, axis].reshape(len(cell), *[1] * axis, order))
    return np.asarray(logs)


@dataclass(frozen=True, eq=False)
class Table:
    """A distribution that is exponential within each of many short cells.

    `value` maps a place, counted in cells, to x. `place` is its inverse, and `log_slope` gives
    ln dx/dplace.
    """

    logs: Array
    below: Array
    value: Callable[[Array], Array]
    place: Callable[[Array], Array]
    log_slope: Callable[[Array], Array]

    @classmethod
    def of(cls, logs: Array, *maps: Callable[[Array], Array]) -> "Table":
        """`logs` is the log density at the nodes, each `CELLS` cells apart."""
        from scipy.special import exprel

        fine = upsample(logs - logs.max(), CELLS)
        masses = np.exp(np.maximum(fine[1:], fine[:-1])) * exprel(-np.abs(np.diff(fine)))
        below = np.append(0, np.cumsum(masses))
        return cls(fine - np.log(below[-1]), below / below[-1], *maps)

    @zero_densities()
    def pdf(self, x: Any) -> Any:
        """On a bound itself it is the limit from inside."""
        x, cells = np.asarray(x, dtype=float), np.arange(len(self.logs))
        place = self.place(x)
        on_bound = np.isinf(place) & np.isfinite(x) & (self.value(place) == x)
        place = np.where(on_bound, np.clip(place, *self._known), place)
        logs = np.interp(place, cells, self.logs, FLOOR, FLOOR)
        return np.where(logs <= FLOOR / 2, 0.0, np.exp(logs - self.log_slope(place)))

    @zero_densities()
    def cdf(self, x: Any) -> Any:
        place = np.clip(self.place(np.asarray(x, dtype=float)), 0, len(self.logs) - 1)
        cell = np.minimum(np.nan_to_num(place).astype(int), len(self.logs) - 2)
        rise = self._rise(cell)
        share = np.expm1(rise * (place - cell)) / np.expm1(rise)
        return self.below[cell] + share * (self.below[cell + 1] - self.below[cell])

    @zero_densities()
    def ppf(self, q: Any) -> Any:
        q = np.asarray(q, dtype=float)
        cell = np.clip(np.searchsorted(self.below, q) - 1, 0, len(self.logs) - 2)
        share = (q - self.below[cell]) / (self.below[cell + 1] - self.below[cell])
        rise = self._rise(cell)
        place = cell + np.log1p(share * np.expm1(rise)) / rise
        place = np.where(q == 0, -np.inf, np.where(q == 1, np.inf, place))
        return np.where((q >= 0) & (q <= 1), self.value(place), np.nan)

    @property
    def _known(self) -> Array:
        """The places between which the table has all its digits."""
        return np.asarray(np.searchsorted(self.below, [1e-7, 1 - 1e-7]))

    def _rise(self, cell: Any) -> Any:
        rise = np.clip(self.logs[cell + 1] - self.logs[cell], -30, 30)
        return np.where(rise == 0, 1e-12, rise)

"""Posteriors that are Gaussian once one parameter is given.

That parameter is tabulated on Gauss–Legendre panels, and each of the others is then a mixture of
Gaussians, one at each node.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from scipy import special

from bothways.analytic._profiles import in_chunks
from bothways.results import Array

ORDER = 12
NODES, WEIGHTS = legendre.leggauss(ORDER)
TO_SERIES = np.linalg.inv(legendre.legvander(NODES, ORDER - 1))
TOLERANCE = 1e-10
# Bounds the work when rounding in the density, which no splitting cures, exceeds the tolerance.
SPARE_PANELS = 2000


@dataclass(frozen=True)
class Tabulated:
    """A distribution on sorted `panels` (low, high), with its normalised `density` at the nodes."""

    panels: Array
    density: Array

    @property
    def nodes(self) -> Array:
        return _nodes(self.panels).ravel()

    @property
    def weights(self) -> Array:
        return (self.density * WEIGHTS * np.diff(self.panels) / 2).ravel()

    def mean(self) -> float:
        return float(self.weights @ self.nodes)

    def var(self) -> float:
        return float(self.weights @ (self.nodes - self.mean()) ** 2)

    def rvs(self, size: int, random_state: np.random.Generator) -> Any:
        return self.ppf(random_state.random(size))

    def pdf(self, x: Any) -> Any:
        panel, u = self._locate(x)
        series = (TO_SERIES @ self.density.T)[:, panel]
        value = legendre.legval(np.clip(u, -1, 1), series, tensor=False)
        return np.where(np.abs(u) <= 1, np.maximum(value, 0), 0)

    def cdf(self, x: Any) -> Any:
        panel, u = self._locate(x)
        before, series = self._integrals()
        within = legendre.legval(np.clip(u, -1, 1), series[:, panel], tensor=False)
        return np.clip(before[panel] + within, 0, 1)

    def ppf(self, q: Any) -> Any:
        before, series = self._integrals()
        panel = np.maximum(np.searchsorted(before, q) - 1, 0)
        own = series[:, panel]
        low, high = self.panels[panel, 0], self.panels[panel, 1]
        u = _bisect(lambda u: legendre.legval(u, own, tensor=False), q - before[panel], -1.0, 1.0)
        return low + (high - low) * (u + 1) / 2

    def _locate(self, x: Any) -> tuple[Any, Any]:
        panel = np.maximum(np.searchsorted(self.panels[:, 0], x, side="right") - 1, 0)
        low, high = self.panels[panel, 0], self.panels[panel, 1]
        return panel, 2 * (x - low) / (high - low) - 1

    def _integrals(self) -> tuple[Array, Array]:
        """The mass before each panel, and the series of the mass within it."""
        mass = self.weights.reshape(-1, ORDER).sum(axis=1)
        series = legendre.legint(TO_SERIES @ (self.density * np.diff(self.panels) / 2).T, lbnd=-1)
        return np.append(0, mass.cumsum()[:-1]), series


def tabulate(log_density: Callable[[Array], Array], panels: Array) -> Tabulated:
    """Halve the `panels` until a polynomial fits each. They must start fine enough to see peaks."""

    def logs_on(panels: Array) -> Array:
        return log_density(_nodes(panels).ravel()).reshape(-1, ORDER)

    logs, most = logs_on(panels), 4 * len(panels) + SPARE_PANELS
    while True:
        mass = np.exp(logs - logs.max()) * np.diff(panels) / 2
        total = np.sum(mass @ WEIGHTS)
        rough = np.abs(mass @ TO_SERIES[-2:].T).sum(axis=1) > TOLERANCE * total
        rough &= np.diff(panels)[:, 0] > 64 * np.spacing(np.abs(panels).max(axis=1))
        if not rough.any() or len(panels) > most:
            order = np.argsort(panels[:, 0])
            return Tabulated(panels[order], np.exp(logs[order] - logs.max()) / total)
        low, high = panels[rough].T
        middle = (low + high) / 2
        halves = np.column_stack([np.append(low, middle), np.append(middle, high)])
        panels, logs = (
            np.vstack([panels[~rough], halves]),
            np.vstack([logs[~rough], logs_on(halves)]),
        )


def between(edges: Array) -> Array:
    """The panels that `edges` mark off."""
    edges = np.unique(edges)
    return np.column_stack([edges[:-1], edges[1:]])


@dataclass(frozen=True)
class Mixture:
    """Gaussians of these `means` and `sds`, with `weights` that sum to one."""

    weights: Array
    means: Array
    sds: Array

    def pdf(self, x: Any) -> Any:
        return self._sum(lambda z: np.exp(-(z**2) / 2) / (np.sqrt(2 * np.pi) * self.sds), x)

    def cdf(self, x: Any) -> Any:
        return np.minimum(self._sum(special.ndtr, x), 1)

    def ppf(self, q: Any) -> Any:
        # Bisection on an asinh scale, since the widest component may dwarf the typical one.
        typical = self.weights.argmax()
        centre, scale = self.means[typical], self.sds[typical]
        reach = np.arcsinh(np.max(np.abs(self.means - centre) + 9 * self.sds) / scale)
        u = _bisect(lambda u: self.cdf(centre + scale * np.sinh(u)), q, -reach, reach)
        inside = np.greater(q, 0) & np.less(q, 1)
        return np.where(inside, centre + scale * np.sinh(u), special.ndtri(q))

    def _sum(self, kernel: Callable[[Array], Array], x: Any) -> Array:
        def at(part: Array) -> Array:
            return kernel((part[:, None] - self.means) / self.sds) @ self.weights

        return in_chunks(at, np.ravel(x), len(self.weights)).reshape(np.shape(x))


def _nodes(panels: Array) -> Array:
    return np.asarray(panels[:, :1] + np.diff(panels) * (NODES + 1) / 2)


def _bisect(rising: Callable[[Array], Array], targets: Any, low: float, high: float) -> Array:
    at, step = np.full(np.shape(targets), (low + high) / 2), (high - low) / 2
    for _ in range(48):
        step /= 2
        at = at + np.where(rising(at) < targets, step, -step)
    return at

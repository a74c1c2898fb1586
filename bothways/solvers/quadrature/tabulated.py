"""One line's panels as a distribution: density, cdf, quantiles and moments."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from bothways.results import Array
from bothways.solvers.quadrature.lines import Lines
from bothways.solvers.quadrature.panels import (
    ABSENT,
    FINE,
    FINE_WEIGHTS,
    SMOOTH,
    TO_SERIES,
    between,
    gauss_rule,
    zero_densities,
)
from bothways.solvers.quadrature.tails import STEADY, Tail
from bothways.solvers.scalar import Indices

CELLS = 32  # to a panel; the density changes little across one
STEPS, STEP_WEIGHTS = gauss_rule(5)
CHUNK = 8192


@dataclass(frozen=True, eq=False)
class Tabulated:
    """`series` is each panel's log density, and `below` the cdf at `edges`, the cells' ends."""

    low: Array
    high: Array
    series: Array
    edges: Array
    below: Array
    tails: tuple[Tail, Tail]
    tail_masses: Array

    @classmethod
    def of(cls, lines: Lines, line: int = 0) -> "Tabulated":
        panels = lines.panels[slice(*np.searchsorted(lines.panels.line, [line, line + 1]))]
        logs = np.fmax(panels.logs - lines.log_mass[line], ABSENT)
        smooth = panels.error < SMOOTH
        # What was too light to be worth resolving is joined by chords.
        points, rough = panels[~smooth].points(), logs[~smooth]
        chords = np.zeros((rough[:, 1:].size, logs.shape[1]))
        chords[:, 0] = (rough[:, 1:] + rough[:, :-1]).ravel() / 2
        chords[:, 1] = np.diff(rough).ravel() / 2 * (np.abs(chords[:, 0]) < 1e12)
        low = np.append(panels.low[smooth], points[:, :-1])
        high = np.append(panels.high[smooth], points[:, 1:])
        order = np.flatnonzero(high > low)
        order = order[np.argsort(low[order])]
        low, high = low[order], high[order]
        series = np.vstack([logs[smooth] @ TO_SERIES, chords])[order]
        fractions = np.linspace(0, 1, CELLS + 1)
        inner = 2 * between(fractions[:-1], fractions[1:], STEPS).ravel() - 1
        values = np.exp(series @ chebyshev.chebvander(inner, series.shape[1] - 1).T)
        masses = (
            values.reshape(len(low), CELLS, -1) @ STEP_WEIGHTS * ((high - low) / CELLS)[:, None]
        )
        left, right = (tail[line] for tail in lines.tails)
        outside = np.exp(np.array([left.log_mass, right.log_mass]) - lines.log_mass[line])
        below = np.cumsum(np.append(outside[0], masses))
        total = below[-1] + outside[1]
        series[:, 0] -= np.log(total)
        edges = np.append(between(low, high, fractions[:-1]), high[-1])
        return cls(low, high, series, edges, below / total, (left, right), outside / total)

    def pdf(self, x: Any) -> Any:
        return self._anywhere(x, cumulative=False)

    def cdf(self, x: Any) -> Any:
        return np.clip(self._anywhere(x, cumulative=True), 0, 1)

    def ppf(self, q: Any, newton_steps: int = 3) -> Any:
        """Within its cell, start as if the density were exponential."""
        shape, q = np.shape(q), np.asarray(q, dtype=float).ravel()
        cell = np.clip(np.searchsorted(self.below, q) - 1, 0, len(self.edges) - 2)
        low, high, panel = self.edges[cell], self.edges[cell + 1], cell // CELLS
        with zero_densities():
            share = (q - self.below[cell]) / np.diff(self.below)[cell]
            rise = np.clip(self._log_pdf(panel, high) - self._log_pdf(panel, low), -30, 30)
            share = np.where(abs(rise) > 1e-9, np.log1p(share * np.expm1(rise)) / rise, share)
            x = low + (high - low) * np.clip(np.nan_to_num(share), 0, 1)
            for _ in range(newton_steps):
                step = (q - self._cdf(cell, x)) / np.exp(self._log_pdf(panel, x))
                x = np.clip(x + np.nan_to_num(step), low, high)
            for tail, mass, beyond in zip(self.tails, self.tail_masses, (q, 1 - q), strict=True):
                reach = (tail.end - tail.origin) * (beyond / mass) ** (1 / (tail.power + 1))
                x = np.where(beyond < mass, tail.origin + reach, x)
                x = np.where(beyond == 0, tail.bound, x)
        return np.where((q >= 0) & (q <= 1), x, np.nan).reshape(shape)

    def rule(self, fineness: float = 0, times: int = 1) -> tuple[Array, Array]:
        """Nodes and weights. A panel is cut into `times` × ⌈`fineness` × its mass⌉ parts."""
        parts = np.maximum(np.ceil(fineness * np.diff(self.below[::CELLS])), 1).astype(int)
        parts *= times
        panel = np.repeat(np.arange(len(parts)), parts)
        place = np.arange(len(panel)) - np.repeat(np.cumsum(parts) - parts, parts)
        x = between(self.low[panel], self.high[panel], (place[:, None] + FINE) / parts[panel, None])
        fractions = 2 * (place[:, None] + FINE) / parts[panel, None] - 1
        logs = chebyshev.chebval(fractions, self.series[panel].T[..., None], tensor=False)
        weights = np.exp(logs) * np.outer(((self.high - self.low) / parts)[panel], FINE_WEIGHTS)
        left, right = self.tail_masses
        weights = np.concatenate([[left], weights.ravel(), [right]])
        return np.concatenate([self.edges[:1], x.ravel(), self.edges[-1:]]), weights / weights.sum()

    def moments(self) -> tuple[float, float]:
        """The mean and variance: infinite if they diverge, and NaN if they have no meaning."""
        x, weights = (column[1:-1] for column in self.rule())
        median = float(self.ppf(0.5))
        first, second = weights @ (x - median), weights @ (x - median) ** 2
        for tail, mass in zip(self.tails, self.tail_masses, strict=True):
            if mass > 0 or (tail.lacks(2) and tail.power_error < STEADY):
                shift, side = tail.origin - median, np.sign(tail.end - tail.origin)
                one, two = (m if np.isinf(m) else mass * m for m in map(tail.mean_distance, (1, 2)))
                first += mass * shift + side * one
                second += mass * shift**2 + 2 * shift * side * one + two
        return float(median + first), float(second - first**2) if np.isfinite(first) else np.nan

    def _log_pdf(self, panel: Indices, x: Array) -> Array:
        t = 2 * (x - self.low[panel]) / (self.high - self.low)[panel] - 1
        return np.asarray(chebyshev.chebval(t, self.series[panel].T, tensor=False))

    def _cdf(self, cell: Indices, x: Array) -> Array:
        found = self.below[cell]
        for first in range(0, len(x), CHUNK):
            some = slice(first, first + CHUNK)
            start = self.edges[cell[some]]
            values = np.exp(self._log_pdf(cell[some] // CELLS, between(start, x[some], STEPS).T))
            found[some] += (x[some] - start) * (STEP_WEIGHTS @ values)
        return found

    def _anywhere(self, given: Any, cumulative: bool) -> Array:
        x = np.asarray(given, dtype=float).ravel()
        inside = np.clip(x, self.edges[0], self.edges[-1])
        cell = np.clip(np.searchsorted(self.edges, inside) - 1, 0, len(self.edges) - 2)
        with zero_densities():
            found = (
                self._cdf(cell, inside)
                if cumulative
                else np.exp(self._log_pdf(cell // CELLS, inside))
            )
            for side, tail, mass in zip((-1, 1), self.tails, self.tail_masses, strict=True):
                # On a bound itself, only a clearly singular density differs from its last value.
                ratio = np.abs(x - tail.origin) / tail.distance
                if cumulative:
                    beyond = mass * ratio ** (tail.power + 1) if mass else 0.0
                    beyond = np.where(side * x >= side * tail.bound, 0, beyond)
                    there = beyond if side < 0 else 1 - beyond
                else:
                    power = tail.power if abs(tail.power) > STEADY else 0.0
                    height = mass * abs(tail.power + 1) / tail.distance
                    there = np.where(
                        side * x > side * tail.bound, 0, mass and height * ratio**power
                    )
                found = np.where(side * x > side * tail.end, there, found)
        return found.reshape(np.shape(given))

"""Three ways to fit a smooth signal to many readings without going over them all at every trial."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from bothways.results import Array
from bothways.results.truth import Bounds

# Of a Taylor series of exp(jθ), with θ at most 1, and of the others here: 1/18! is below rounding.
TERMS = 18
# Steps of a table to one cycle across the record. Between them, TERMS points leave 1e-15.
OVERSAMPLING = 10
CROWDED = 4 * TERMS  # readings in a bin, from which it pays to merge them


def merged(readings: Array, width: float) -> tuple[Array, Array, Array, float]:
    """Fewer t, weights and y, and a constant, that give the same Σ(y − weights·f(t))².

    `readings` has those three rows, sorted by t, and f must be smooth over `width`. The new t of a
    crowded bin are the nodes of Gauss's rule for its weights, by the method of Golub and Welsch.
    """
    t = readings[0]
    edges = np.flatnonzero(np.diff(np.floor((t - t[0]) / width), prepend=-1, append=-1))
    rows, kept, rest = readings.copy(), np.ones(len(t), dtype=bool), 0.0
    for i in np.flatnonzero(np.diff(edges) > CROWDED):
        first, after = edges[i : i + 2]
        times, own, values = rows[:, first:after]
        middle, half = (times[0] + times[-1]) / 2, np.ptp(times) / 2
        x = (times - middle) / (half or 1)
        basis = np.linalg.qr(own[:, None] * chebyshev.chebvander(x, TERMS - 1)).Q
        nodes, turn = np.linalg.eigh(basis.T * x @ basis)
        rest += np.sum((values - basis @ (values @ basis)) ** 2)
        new = middle + half * np.clip(nodes, -1, 1), own @ basis @ turn, values @ basis @ turn
        rows[:, first : first + TERMS], kept[first + TERMS : after] = new, False
    t, weights, y = rows[:, kept]
    return t, weights, y, float(rest)


@dataclass(frozen=True, eq=False)
class FourierSums:
    """Σ terms·exp(2πj·f·t) for each row of `terms`, at any f in `band`. `t` is centred on zero.

    A table is made by FFTs, with a Taylor series in each time's distance from an even grid.
    """

    t: Array
    terms: Array
    band: Bounds

    def __call__(self, frequencies: Array) -> Any:
        centre, step, table = self._table
        place, steps = (frequencies - centre) / step, np.arange(TERMS)
        nodes = np.floor(place).astype(int)[:, None] + steps - (TERMS // 2 - 1)
        gaps = place[:, None] - nodes
        # Lagrange's polynomial, in its barycentric form.
        shares = (-1) ** steps * special.comb(TERMS - 1, steps) / np.where(gaps == 0, 1e-30, gaps)
        shares /= shares.sum(axis=1, keepdims=True)
        return np.vecdot(shares, table[:, nodes + table.shape[1] // 2])

    @cached_property
    def _table(self) -> tuple[float, float, Any]:
        from scipy import fft

        (low, high), step = self.band, 1 / (OVERSAMPLING * float(np.ptp(self.t)))
        centre, reach = (low + high) / 2, math.ceil((high - low) / 2 / step) + TERMS
        size, steps = fft.next_fast_len(4 * reach), np.arange(-reach, reach + 1)
        place = self.t * (step * size)
        cell, offset = np.rint(place).astype(int) % size, place - np.rint(place)
        terms, table, power = self.terms * np.exp(2j * np.pi * centre * self.t), 0j, 1 + 0j
        for order in range(1, TERMS + 1):
            sums = [
                np.bincount(cell, row.real, size) + 1j * np.bincount(cell, row.imag, size)
                for row in terms
            ]
            table += power * fft.ifft(sums, norm="forward")[:, steps]
            terms, power = terms * offset, power * (2j * np.pi * steps / size / order)
        return centre, step, table


@dataclass(frozen=True, eq=False)
class NarrowBands:
    """Waves `weights`·exp(2πj·f·t) and the readings `y`, turned into a few dozen coordinates.

    Near one frequency a wave is that frequency's times a polynomial, so they span few directions.
    Lengths and angles are kept, and so a residual keeps its digits. `t` is centred on zero.
    """

    t: Array
    weights: Array
    y: Array
    _known: dict[float, Array] = field(default_factory=dict, init=False)

    def __call__(self, frequencies: Array) -> tuple[Any, Any, Array]:
        """A row for each frequency: of the wave, of t times the wave, and of y."""
        half, orders = np.ptp(self.t) / 2, np.arange(TERMS)
        centres = np.rint(np.pi * half * frequencies) / (np.pi * half)
        angles = 2j * np.pi * half * (frequencies - centres)
        series = angles[:, None] ** orders / special.factorial(orders)
        waves, timed, y = np.empty((3, len(frequencies), 2 * TERMS + 1), dtype=complex)
        for centre in np.unique(centres):
            own, root = centres == centre, self._root(centre, half)
            powers = (root[:, :TERMS] + 1j * root[:, TERMS:-1]).T
            waves[own], timed[own] = series[own] @ powers, half * series[own, :-1] @ powers[1:]
            y[own] = root[:, -1]
        return waves, timed, y.real

    def _root(self, centre: float, half: float) -> Array:
        if centre not in self._known:
            carrier = self.weights * np.exp(2j * np.pi * centre * self.t)
            powers = carrier * np.vander(self.t / half, TERMS, increasing=True).T
            columns = np.vstack([powers.real, powers.imag, self.y]).T
            self._known[centre] = np.linalg.qr(columns, mode="r")
        return self._known[centre]

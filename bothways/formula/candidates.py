"""Random candidates for a parameter, drawn where its role and the data suggest."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from bothways.formula.numeric import value_of
from bothways.formula.roles import Placed
from bothways.formula.surface import ProjectedSurface
from bothways.results import Array

MAX_FOURIER_POINTS = 2**22
PEAKS = 8


@dataclass(frozen=True, eq=False, kw_only=True)
class Roles:
    sizes: Array
    locations: dict[str, Placed]
    frequencies: dict[str, Placed]
    phases: Collection[str]
    swept: str | None


def candidates(
    surface: ProjectedSurface,
    roles: Roles,
    index: int,
    misfit: Array,
    count: int,
    rng: np.random.Generator,
) -> Array:
    """Values for one parameter. `misfit` is what is still to be explained in each row."""
    name, (low, high) = surface.names[index], surface.bounds[index]
    if name in roles.phases:
        return rng.uniform(-np.pi, np.pi, count)
    if placed := roles.frequencies.get(name):
        axis = value_of(placed.along, surface.columns)
        values = placed.solve(_frequencies(axis, misfit, _band(placed, low, high), count, rng))
        values = -values if high <= 0 else values
    elif placed := roles.locations.get(name):
        axis = value_of(placed.along, surface.columns)
        values = placed.solve(_positions(axis, misfit, count, rng))
    else:
        decades = rng.normal(size=count) * rng.choice([0.6, 1.5, 3.0], count)
        signs = -1 if high <= 0 else 1 if low >= 0 else rng.choice([1, 1, -1], count)
        values = roles.sizes[index] * signs * 10**decades
    if np.isfinite(high - low):
        astray = ~((values > low) & (values < high)) | (rng.random(count) < 0.3)
        values = np.where(astray, rng.uniform(low, high, count), values)
    return np.asarray(np.clip(values, low, high))


def _positions(axis: Array, misfit: Array, count: int, rng: np.random.Generator) -> Array:
    """Mostly where the misfit is large; some anywhere, and some beyond the ends."""
    interest = (misfit / np.abs(misfit).max()) ** 4
    odds = interest / interest.sum() + 0.5 / len(axis) if interest.sum() > 0 else np.ones(len(axis))
    inside = rng.choice(axis, count, p=odds / odds.sum())
    inside += np.ptp(axis) / len(axis) * rng.uniform(-0.5, 0.5, count)
    distance = np.ptp(axis) * 10 ** rng.uniform(-2, 1.5, count)
    outside = np.where(rng.random(count) < 0.6, axis.min() - distance, axis.max() + distance)
    return np.where(rng.random(count) < 0.8, inside, outside)


def _band(placed: Placed, low: float, high: float) -> tuple[float, float] | None:
    """The angular frequencies that a parameter's bounds allow, if they are finite."""
    one, two = placed.solve(np.array([1.0, 2.0]))
    nearest = 0.0 if low < 0 < high else min(abs(low), abs(high))
    ends = (np.array([nearest, max(abs(low), abs(high))]) / one) ** (1 / np.log2(two / one))
    return (ends.min(), ends.max()) if np.isfinite(ends).all() else None


def _frequencies(
    axis: Array,
    misfit: Array,
    band: tuple[float, float] | None,
    count: int,
    rng: np.random.Generator,
) -> Array:
    """Mostly the periodogram's peaks; their halves, for a squared sine; some slow, some any."""
    # For even sampling this is the Nyquist frequency, so that the lowest alias is the one found.
    low, high = band or (0.0, np.pi / np.quantile(np.diff(np.unique(axis)), 0.25))
    resolution = 2 * np.pi / np.ptp(axis)
    peaks, power = _periodogram_peaks(axis - axis.min(), misfit, low, high)
    near = rng.choice(peaks, count, p=power / power.sum())
    near += 0.08 * resolution * rng.normal(size=count)
    choices = near, near / 2, rng.uniform(0, 3 * resolution, count), rng.uniform(low, high, count)
    return np.abs(np.choose(rng.choice(4, count, p=[0.55, 0.1, 0.15, 0.2]), choices))


def _periodogram_peaks(x: Array, misfit: Array, low: float, high: float) -> tuple[Array, Array]:
    """The strongest frequencies in the band, from one FFT of the data put on a fine grid."""
    spacing = max(np.pi / (2 * (high - low)), 2 * x.max() / MAX_FOURIER_POINTS)
    size = min(2 ** int(np.log2(16 * x.max() / spacing + 64)), MAX_FOURIER_POINTS)
    trend = np.polynomial.Polynomial.fit(x, misfit, 1)(x)
    grid = np.zeros(size, dtype=complex)
    np.add.at(grid, np.rint(x / spacing).astype(int), (misfit - trend) * np.exp(-1j * low * x))
    power = np.abs(np.fft.fft(grid)[: size // 4 + 1]) ** 2
    padded = np.pad(power, 1)
    tops = np.flatnonzero((power >= padded[:-2]) & (power >= padded[2:]))
    tops = tops[np.argsort(-power[tops])[:PEAKS]]
    return low + 2 * np.pi * tops / (size * spacing), power[tops] + 1e-300

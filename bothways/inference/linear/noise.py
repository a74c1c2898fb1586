"""The one parameter that sets the size of the errors, however it is written: σ, 1/σ², ln σ, …"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import chdtri

from bothways.inference.compile.structure import Variable
from bothways.inference.model.density import Density, View
from bothways.inference.optimise.boundary import ALL_THE_WAY
from bothways.results import Array

# Where the scales are compared: out to the end of a logarithmic coordinate's range, and for one
# with a unit, at every size as well.
SHIFTS = np.concatenate([np.arange(1, 25) / 4, 6 * 1.5 ** np.arange(1, 12)])
SIZES = 10.0 ** np.arange(-40, 41)
# Past this size, or its inverse, products of scales lose their digits.
EXTREME = 1e100
# Scales are in proportion if they are to this share of the largest, which allows for float32.
PROPORTION = 1e-6
# The proportion must be seen to hold while the scale changes by this many e-folds.
LEAST_RANGE = 1.0
# Between the ends of the noise's interval, a function of it is looked at in so many places.
BETWEEN = 17


@dataclass(frozen=True, eq=False)
class Noise:
    """Coordinate `axis` sets σ, and `scale` is σ^`power` times a constant.

    `levels` has ln σ, rising, at the coordinates `places`.
    """

    axis: int
    scale: View
    power: int
    places: Array
    levels: Array

    def level(self, places: Array) -> Array:
        """ln σ, of the first observation."""
        points = np.tile(self.scale.density.start, (np.size(places), 1))
        points[:, self.axis] = np.ravel(places)
        with np.errstate(all="ignore"):
            return np.log(self.scale(points)[:, 0]).reshape(np.shape(places)) / self.power

    def place(self, levels: Array) -> Array:
        """The inverse. A level that cannot be reached gives the end of the range."""
        above = np.clip(np.searchsorted(self.levels, levels), 1, len(self.levels) - 1)
        bracket = np.sort([self.places[above - 1], self.places[above]], axis=0)
        found = find_root(lambda x, level: self.level(x) - level, tuple(bracket), args=(levels,)).x
        ends = self.places[[0, -1]]
        if self.scale.density.logarithmic[self.axis]:
            ends = np.sign(ends - ends[::-1]) * ALL_THE_WAY
        return np.select([levels <= self.levels[0], levels >= self.levels[-1]], list(ends), found)

    def moved(self, points: Array, ratios: Array) -> Array:
        """(points, ratios, coordinates): each point with its σ multiplied by each ratio."""
        moved = np.repeat(points[:, None], len(ratios), axis=1)
        moved[..., self.axis] = self.place(self.level(points[:, [self.axis]]) + np.log(ratios))
        return moved

    def intervals(self, view: View, points: Array, count: int, dof: int, level: float) -> Array:
        """(points, elements, 2) for functions of the noise, from n·σ̂²/σ² ~ χ² at each MLE."""
        ratios = np.sqrt(count / chdtri(dof, [(1 - level) / 2, (1 + level) / 2]))
        low, high = self.moved(points, ratios).swapaxes(0, 1)
        values = np.array([view(own) for own in np.linspace(low, high, BETWEEN)])
        return np.stack([values.min(axis=0), values.max(axis=0)], axis=-1)


def noise_along(
    density: Density, axis: int, scales: Sequence[Variable], powers: Sequence[int]
) -> Noise | None:
    """None unless coordinate `axis` moves all the scales in proportion, and always one way."""
    places = density.start[axis] + np.concatenate([-SHIFTS, [0], SHIFTS])
    if not density.logarithmic[axis]:
        places = np.concatenate([places, SIZES, -SIZES])
    view, point = density.view(scales), density.start.copy()
    sizes = [int(np.prod(shape)) for shape in view.shapes]
    exponents, pattern, table = np.repeat(powers, sizes), None, []
    for point[axis] in np.unique(places):
        # One at a time, since each may be a large matrix.
        with np.errstate(all="ignore"):
            (values,) = view(point[None])
            sigma = values[0] ** (1 / powers[0])
        if not 1 / EXTREME < sigma < EXTREME:
            continue
        own = values / sigma**exponents
        pattern = own if pattern is None else pattern
        # A covariance's small entries are judged by its large ones.
        floor = PROPORTION * np.abs(pattern).max() * (exponents > 1)
        if not (np.abs(own - pattern) <= PROPORTION * (np.abs(pattern) + floor)).all():
            return None
        table.append((point[axis], np.log(sigma)))
    places, levels = np.reshape(table, (-1, 2)).T
    if len(levels) and levels[0] > levels[-1]:
        places, levels = places[::-1], levels[::-1]
    if not len(levels) or np.ptp(levels) < LEAST_RANGE or (np.diff(levels) < -PROPORTION).any():
        return None
    return Noise(axis, density.view(scales[:1]), powers[0], places, np.maximum.accumulate(levels))

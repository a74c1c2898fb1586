"""The far tails. A ray follows the ridge as one parameter goes to one end of its range.

No grid can tell a moment that is infinite from one that is large. The slope along a ray does.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bothways.results import Array
from bothways.solvers.quadrature.modes import Peaks, climb
from bothways.solvers.quadrature.search import LONGEST_RIDGE
from bothways.solvers.quadrature.space import QuadratureError, RoughError, Space
from bothways.solvers.quadrature.tails import MARGIN, DivergenceError
from bothways.solvers.scalar import Indices

REACH = 69.0  # as a logarithm: a power law that holds to 1e30 is taken to hold for ever
SHORTEST = 10.0  # the same, for a ray that rounding cuts short
ENDLESS = 1e80  # the size of a parameter that has run away
DEEPEST = 1e6  # in ln p below the mode, where a ray ends
DEEP = 1000.0  # the same, past which the rounding that is allowed grows with the depth
STAGE = 6  # points that are climbed together, from where the last ones ended
NUDGES = np.array([[1e-9], [-2.3e-9]])
NOISE = 0.01  # in ln p: a nudge that changes it by more has met rounding
RIDGE_MARGIN = 0.01  # a slope is known this well when the ridge had to be found
LAST = 4  # points from which the final slope is taken
LEAP = 1.0  # a slope that no rounding could give
OVERFLOW = np.log(np.finfo(float).max)
MOST_BEYOND = 5e-5  # of the mass or of a moment, past a ray's end


@dataclass(frozen=True, eq=False)
class Ray:
    """From the mode outwards along parameter `axis`, at coordinates `t` and parameters `points`.

    `distance` is on a logarithmic scale, and `log_mass` is the marginal density of it, counted
    from the mode. From `end`, also a distance, the density is unknown.
    """

    axis: int
    side: int
    t: Array
    points: Array
    distance: Array
    log_mass: Array
    end: float

    def slope(self, logs: Array) -> Array:
        """Of each column of `logs` at the far end. It is −∞ if the density has fallen to zero."""
        first = max(len(logs) - LAST, 0)
        slope = (logs[-1] - logs[first]) / (self.distance[-1] - self.distance[first])
        # A fall and a steep rise are a leap from a lower ridge to a higher one, and no trend.
        steps = np.diff(logs[first:], axis=0).T / np.diff(self.distance[first:])
        falls, rises = steps.min(axis=-1, initial=0), steps.max(axis=-1, initial=0)
        slope = np.where(np.minimum(-falls, rises) > LEAP, np.minimum(slope, falls), slope)
        return np.where(np.isnan(slope) | np.isinf(self.end), -np.inf, slope)

    def lacks(self, log_size: Array) -> Any:
        """Whether each quantity, of size exp(`log_size`) at `points`, has an infinite mean."""
        margin = MARGIN if self.t.shape[1] == 1 else RIDGE_MARGIN
        rising = self.slope(self.log_mass[:, None] + log_size) > -margin
        lacks = rising & (self.distance[-1] > SHORTEST)
        for j in np.flatnonzero(np.isposinf(log_size).any(axis=0)):
            lacks[j] = self._outgrows(log_size[:, j])
        return lacks

    def _outgrows(self, log_size: Array) -> bool:
        """A size that overflows is an exponential: its logarithm is continued as a power law."""
        count = int(np.isposinf(log_size).argmax())
        if not count or self.log_mass[count] + OVERFLOW > 0:
            return True
        known = slice(max(count - 2, 0), count)
        rise = np.log(np.fmax(log_size[known] - log_size[0], 1))
        power = np.fmax(np.ptp(rise) / np.ptp(self.distance[known]), 1)
        at_end = rise[-1] + power * (self.distance[-1] - self.distance[count - 1])
        return bool(np.isfinite(self.end) and at_end > np.log(-self.log_mass[-1]))

    def log_beyond(self, logs: Array) -> Array:
        """The integral of each column of exp(`logs`) past `end`, if it goes on as a power law."""
        slope = np.minimum(self.slope(logs), -MARGIN)
        beyond = logs[-1] + slope * (self.end - self.distance[-1]) - np.log(-slope)
        return np.where(np.isnan(beyond), -np.inf, beyond)


def ends_of(rays: Sequence[Ray]) -> Indices:
    """Where each ray's points end, among those of them all."""
    return np.cumsum([len(ray.distance) for ray in rays])


def moment_terms(rays: Sequence[Ray], sizes: Array) -> list[Array]:
    """For each ray, columns of ln of the terms of every first moment, and then of every second.

    `sizes` are the quantities' distances from their values at the mode, along all the rays. None
    is taken as less than a width from the mode gives, lest a change in rounding pass for growth.
    """
    each = np.split(sizes, ends_of(rays)[:-1])
    near = np.vstack([own[:2] for own in each])
    least = near.max(axis=0, initial=0, where=np.isfinite(near))
    return [np.hstack([logs := np.log(np.maximum(own, least)), 2 * logs]) for own in each]


def distance_along(space: Space, mode: Peaks, axis: int, t: Array) -> Array:
    """Signed, and logarithmic in the parameter."""
    offset = t - mode.place[axis]
    if space.is_logarithmic[axis]:
        return np.asarray(offset)
    return np.asarray(np.arcsinh(offset / np.linalg.norm(mode.frame[axis])))


def follow(space: Space, mode: Peaks) -> list[Ray]:
    """Both rays of every parameter. Raises `DivergenceError` if the mass on one is infinite."""
    d = len(mode.place)
    _require_peak(space, mode)
    walks = [_Walk(space, mode, axis, side) for axis in range(d) for side in (-1, 1)]
    while going := [walk for walk in walks if walk.end is None]:
        guesses = [walk.guess() for walk in going]
        tops = climb(space, *map(np.concatenate, zip(*guesses, strict=True)))
        nudged = space(tops.place + NUDGES[..., None] * (tops.place - mode.place))
        allowed = NOISE * np.maximum(1, (mode.height - tops.height) / DEEP)
        same = (np.abs(nudged - tops.height) < allowed) | np.isneginf(nudged)
        tops = replace(tops, height=np.where(same.all(axis=0), tops.height, np.nan))
        for walk, (places, _) in zip(going, guesses, strict=True):
            walk.record(tops[: len(places)])
            tops = tops[len(places) :]
    rays = [walk.ray() for walk in walks]
    for ray in rays:
        if ray.slope(ray.log_mass) > -MARGIN and ray.distance[-1] > SHORTEST:
            raise DivergenceError(ray.axis, space.bounds[ray.axis, int(ray.side > 0)])
    return rays


def _require_peak(space: Space, mode: Peaks) -> None:
    """A climb on a level or rising density ends where floats do."""
    widths = np.linalg.norm(mode.frame, axis=1)
    reach = np.abs(mode.place) + widths
    endless = np.where(space.is_logarithmic, reach, np.log(reach)) > np.log(ENDLESS)
    unit = mode.frame / widths[:, None]
    if endless.any() or np.linalg.cond(unit) > LONGEST_RIDGE:
        axis = int(endless.argmax() if endless.any() else widths.argmax())
        raise DivergenceError(axis, space.bounds[axis, int(mode.place[axis] > 0)])


def require_reach(space: Space, rays: list[Ray]) -> None:
    """Refuse if a ray ends where there is still mass."""
    for ray in rays:
        unit = np.log(ray.distance[1]) if len(ray.distance) > 1 else -np.inf
        if len(ray.distance) > 1 and ray.log_beyond(ray.log_mass) - unit < np.log(MOST_BEYOND):
            continue
        if np.isinf(ray.end):
            continue
        name, bound = space.names[ray.axis], space.bounds[ray.axis, int(ray.side > 0)]
        last = ray.t[0, ray.axis] + ray.side * ray.end
        at_bound = np.isfinite(bound) and not space.holds(ray.axis, space.value(ray.axis, last))
        if ray.end >= REACH or at_bound:
            raise RoughError(f"too much of the mass lies far out as {name} goes to {bound:g}")
        raise QuadratureError(
            f"the density is lost in rounding as {name} goes from {ray.points[-1, ray.axis]:.3g} "
            f"to {bound:g}, where it still has mass"
        )


class _Walk:
    """A ray as it grows. At each distance the other parameters climb to their best."""

    def __init__(self, space: Space, mode: Peaks, axis: int, side: int) -> None:
        self.space, self.axis, self.side = space, axis, side
        self.end: float | None = None
        order = np.argsort(np.arange(len(mode.place)) != axis, kind="stable")
        lower = np.linalg.qr(mode.frame[order].T, mode="r").T[np.argsort(order)]
        self.lean, self.width = lower[:, 0] / lower[axis, 0], abs(lower[axis, 0])
        self.tops = Peaks(mode.place[None], lower[None, :, 1:], mode.height[None])
        logarithmic = space.is_logarithmic[axis]
        self.distance = _distances(self.width if logarithmic else 1.0)
        self.offset = side * (self.distance if logarithmic else self.width * np.sinh(self.distance))
        self.log_stretch = np.log(np.cosh(self.distance)) * (not logarithmic)

    def guess(self) -> tuple[Array, Array]:
        done, last = len(self.tops), self.tops[-1]
        ahead = self.offset[done : done + STAGE if len(self.lean) > 1 else None]
        step = (ahead - self.offset[done - 1])[:, None]
        if done > 1:
            # Straight on, but for a lean that is no more than the ridge's own width.
            move = last.place - self.tops.place[-2]
            move *= np.abs(move) > np.linalg.norm(last.frame, axis=1)
            self.lean = move / (self.offset[done - 1] - self.offset[done - 2])
            self.lean[self.axis] = 1
        return last.place + step * self.lean, np.repeat(last.frame[None], len(step), axis=0)

    def record(self, tops: Peaks) -> None:
        usable = int(np.cumprod(np.isfinite(tops.height)).sum())
        both = zip(vars(self.tops).values(), vars(tops[:usable]).values(), strict=True)
        self.tops = Peaks(*map(np.concatenate, both))
        if self.tops.height[-1] < self.tops.height[0] - DEEPEST:
            self.end = self.distance[len(self.tops) - 1]
        elif usable < len(tops):
            self.end = self.distance[len(self.tops)] if np.isnan(tops.height[usable]) else np.inf
        elif len(self.tops) == len(self.distance):
            self.end = self.distance[-1]

    def ray(self) -> Ray:
        assert self.end is not None
        count, t = len(self.tops), self.tops.place
        logs = self.tops.log_mass + self.log_stretch[:count]
        points = self.space.values(t)
        return Ray(self.axis, self.side, t, points, self.distance[:count], logs - logs[0], self.end)


def _distances(width: float) -> Array:
    """Steps that double from `width` up to a factor of ten, and lengthen again far out."""
    distances = [0.0, min(1.5 * width, np.log(10))]
    while (last := distances[-1]) < REACH:
        distances.append(last + min(last, max(np.log(10), last / 6)))
    return np.array(distances)

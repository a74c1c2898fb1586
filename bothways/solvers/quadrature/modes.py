"""Where the mass is: survey the whole space, and climb from every peak that shows."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from bothways.results import Array
from bothways.solvers.quadrature.space import QuadratureError, Space

# Points on each axis of a survey, for one, two and three parameters.
WIDE_SURVEY, NEAR_SURVEY = (97, 25, 17), (81, 25, 17)
SPOKE = 161  # points on each line through a mode, which a grid of two or three axes cannot match
# As logarithms: of the parameter, and then of widths from a mode.
WIDE_REACH, NEAR_REACH, SPOKE_REACH = 18.0, 6.0, 10.0
RUGGED = 3  # so many modes suggest that there are more, and narrower ones
DENSER = (16, 4, 2)  # each further survey of a rugged density, on each axis
DENSER_SURVEYS = 2
PEAKS_CLIMBED = 12
MOST_STEPS = 60
STRIDES = np.array([1 / 64, 1 / 8, 1 / 2, 1, 3, 12])  # of Newton's step, tried all at once
MOST_RESCALING = 100.0  # of a frame in one step
LONGEST_STEP = 1e3  # in widths, unless the slope alone shows that the peak is further
# As a logarithm. A longer leap could land where rounding has made nonsense of the density.
LONGEST_MOVE = 5.0
LEVEL = 0.05  # in ln p: a climb that gains less has arrived
ROUND = 2.0  # a frame has its size when the curvature in it is within this factor of 1
SAME_MODE = 1.5  # widths apart
SPIKE = 1e-6  # of the main mode's width: the first steps on a peak that may be far narrower


@dataclass(frozen=True, eq=False)
class Peaks:
    """A row for each. Near its `place` the density is like a Gaussian of place + `frame`·z."""

    place: Array
    frame: Array
    height: Array

    def __getitem__(self, index: Any) -> "Peaks":
        return Peaks(self.place[index], self.frame[index], self.height[index])

    def __len__(self) -> int:
        return len(self.height)

    @property
    def log_mass(self) -> Array:
        """Laplace's, but for a constant."""
        sides = np.diagonal(np.linalg.qr(self.frame, mode="r"), axis1=-2, axis2=-1)
        return np.asarray(self.height + np.log(np.abs(sides)).sum(axis=-1))

    def widths_from(self, i: int, places: Array) -> Array:
        """How far `places` are from peak i."""
        unit = np.linalg.norm(self.frame[i], axis=1)
        inverse = np.linalg.pinv(self.frame[i] / unit[:, None], rcond=0)
        return np.asarray(np.linalg.norm((places - self.place[i]) / unit @ inverse.T, axis=-1))


def find_modes(space: Space, starts: Array) -> Peaks:
    """Every distinct mode that was found, the heaviest first. `starts` are coordinates."""
    d = len(space.names)
    places, frames = _survey(space, _wide_axes(space, WIDE_SURVEY[d - 1]))
    starts = starts[np.isfinite(starts).all(axis=1)]
    sizes = 0.1 * np.where(space.is_logarithmic | (starts == 0), 1, np.abs(starts))
    frames = np.concatenate([sizes[:, None] * np.eye(d), frames])
    modes = _distinct(climb(space, np.vstack([starts, places]), frames))
    if not len(modes):
        raise QuadratureError("the density is zero wherever it was tried: give a start")
    modes = _with(space, modes, *_nearby(space, modes[0]))
    for level in range(1, DENSER_SURVEYS + 1):
        if len(modes) < RUGGED:
            break
        best, count = modes.log_mass[0], (WIDE_SURVEY[d - 1] - 1) * DENSER[d - 1] ** level + 1
        modes = _with(space, modes, *_survey(space, _wide_axes(space, count)))
        if level == DENSER_SURVEYS and modes.log_mass[0] > best + 1:
            raise QuadratureError(
                "the density has many narrow modes, and each closer search finds a higher one: "
                "give a start near the highest, or narrower ranges"
            )
    return modes


def with_spikes(space: Space, modes: Peaks, places: Array) -> Peaks:
    """And any narrow peaks at `places`, which a wider climb would leave for the slope beneath."""
    frames = np.repeat(SPIKE * modes.frame[:1], len(places), axis=0)
    spikes = _finite(climb(space, places, frames))
    for i in range(len(spikes)):
        if spikes.widths_from(i, modes.place).min() > SAME_MODE:
            modes = _joined(modes, spikes[[i]])
    return modes[np.argsort(-modes.log_mass)]


def climb(space: Space, places: Array, frames: Array) -> Peaks:
    """Newton's method from each of `places`, along the columns of its frame (d, r).

    Differences are taken a whole width apart, so neither rounding nor a corner misleads them.
    """
    places, frames, heights = places.copy(), frames.copy(), np.fmax(space(places), -np.inf)
    r = frames.shape[2]
    limit, trend = np.full(len(places), MOST_RESCALING), np.zeros(len(places))
    rows = np.flatnonzero(np.isfinite(heights) & (r > 0))
    for _ in range(MOST_STEPS):
        if not len(rows):
            break
        place, frame = places[rows, None], frames[rows]
        rise = space(place + _stencil(r) @ frame.mT) - heights[rows, None]
        step, axes, bend = _newton(rise, r)
        move = step[:, None] @ frame.mT
        longest = LONGEST_MOVE / np.abs(move * space.is_logarithmic).max(axis=2, keepdims=True)
        trials = place + np.minimum(STRIDES[:, None] * np.minimum(longest, 1), longest) * move
        tried = np.fmax(space(trials), -np.inf)
        gain, best = tried.max(axis=1) - heights[rows], tried.argmax(axis=1)
        places[rows[gain > 0]] = trials[gain > 0, best[gain > 0]]
        heights[rows] += np.maximum(gain, 0)
        # A frame that swings between too wide and too narrow, as on a flat top, is damped.
        change = -np.log(bend).sum(axis=1)
        swings = (change * trend[rows] < 0) & (gain < LEVEL)
        limit[rows], trend[rows] = limit[rows] ** np.where(swings, 0.5, 1), change
        most = limit[rows, None]
        frames[rows] = frame @ axes * np.clip(bend**-0.5, 1 / most, most)[:, None]
        sized = (np.abs(np.log(bend)).max(axis=1) < np.log(ROUND)) | (limit[rows] < ROUND**0.5)
        rows = rows[~(sized & (gain < LEVEL))]
    return Peaks(places, frames, heights)


@cache
def _stencil(r: int) -> Array:
    """± each axis, and then ± each sum of two."""
    pairs = [a + b for a, b in itertools.combinations(np.eye(r), 2)]
    half = np.vstack([np.eye(r), *pairs])
    return np.vstack([half, -half])


def _newton(rise: Array, r: int) -> tuple[Array, Array, Array]:
    """The step, and the curvature's axes and sizes. Beside a wall: away from it, and narrower."""
    blocked = ~np.isfinite(rise).all(axis=1)
    rise = np.where(np.isfinite(rise), np.clip(rise, -1e150, 1e150), -MOST_RESCALING)
    ahead, behind = np.split(rise, 2, axis=1)
    slope, second = (ahead - behind)[:, :r] / 2, -(ahead + behind)
    hessian = second[:, :r, None] * np.eye(r)
    for pair, (i, j) in enumerate(itertools.combinations(range(r), 2), r):
        twist = (second[:, pair] - second[:, i] - second[:, j]) / 2
        hessian[:, i, j] = hessian[:, j, i] = np.where(blocked, 0, twist)
    bend, axes = np.linalg.eigh(hessian)
    bend = np.maximum(np.abs(bend), MOST_RESCALING**-2)
    slope = (slope[:, None] @ axes)[:, 0]
    longest = np.maximum(np.abs(slope), LONGEST_STEP)
    along = np.clip(slope / bend, -longest, longest)
    return (axes @ along[..., None])[..., 0], axes, bend


def _wide_axes(space: Space, count: int) -> list[Array]:
    """A bounded range is covered evenly, and any other by orders of magnitude."""
    even, axes = np.linspace(-1, 1, count), []
    for low, high in space.bounds:
        logs = np.sinh(2 * even) * (WIDE_REACH / np.sinh(2))
        if np.isfinite(high - low):
            axes.append(np.r_[-WIDE_REACH, 2 * np.arctanh(even[1:-1]), WIDE_REACH])
        else:
            axes.append(logs if np.isfinite([low, high]).any() else np.sinh(logs))
    return axes


def _survey(density: Callable[[Array], Array], axes: list[Array]) -> tuple[Array, Array]:
    """The highest peaks of a grid, and frames of about its spacing."""
    from scipy.ndimage import maximum_filter

    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    heights = np.fmax(density(grid), -np.inf)
    is_peak = (heights == maximum_filter(heights, 3)) & np.isfinite(heights)
    index = np.argwhere(is_peak)[np.argsort(-heights[is_peak])[:PEAKS_CLIMBED]].T
    spacing = np.column_stack([np.gradient(axis)[i] for axis, i in zip(axes, index, strict=True)])
    return grid[tuple(index)], spacing[:, None] / 2 * np.eye(len(axes))


def _nearby(space: Space, mode: Peaks) -> tuple[Array, Array]:
    """Peaks of a survey round a mode, and its images if signs or labels can be switched."""
    d = len(mode.place)
    axis = np.sinh(np.linspace(-NEAR_REACH, NEAR_REACH, NEAR_SURVEY[d - 1]))

    def within_reach(z: Array) -> Array:
        offsets, heights = z @ mode.frame.T, np.full(z.shape[:-1], -np.inf)
        near = np.abs(offsets * space.is_logarithmic).max(axis=-1) < WIDE_REACH
        heights[near] = space(mode.place + offsets[near])
        return heights

    z, sizes = _survey(within_reach, [axis] * d)
    if d > 1:
        # A second mode often differs in one parameter, or in that and those correlated with it.
        lines = np.vstack([np.linalg.pinv(mode.frame).T, mode.frame])
        more = _spokes(within_reach, lines / np.linalg.norm(lines, axis=1, keepdims=True))
        z, sizes = np.vstack([z, more[0]]), np.concatenate([sizes, more[1]])
    away = z.any(axis=1)
    signs = itertools.product(*[[1] if own else [1, -1] for own in space.is_logarithmic])
    images = [np.diag(sign) for sign in signs][1:]
    for order in list(map(list, itertools.permutations(range(d))))[1:]:
        images += [np.eye(d)[order]] * np.array_equal(space.bounds[order], space.bounds)
    maps = np.reshape(images, (-1, d, d))
    places = np.vstack([mode.place + z[away] @ mode.frame.T, maps @ mode.place])
    return places, np.concatenate([mode.frame @ sizes[away], maps @ mode.frame])


def _spokes(density: Callable[[Array], Array], lines: Array) -> tuple[Array, Array]:
    """As `_survey`, along each of `lines` through the origin."""
    along = np.sinh(np.linspace(-SPOKE_REACH, SPOKE_REACH, SPOKE))
    heights = np.fmax(density(along[:, None, None] * lines), -np.inf)
    is_peak = (heights[1:-1] > heights[:-2]) & (heights[1:-1] > heights[2:])
    is_peak[SPOKE // 2 - 1] = False
    step, line = np.argwhere(is_peak)[np.argsort(-heights[1:-1][is_peak])[:PEAKS_CLIMBED]].T
    sizes = np.gradient(along)[step + 1, None, None] * np.eye(lines.shape[1])
    return along[step + 1, None] * lines[line], sizes


def _with(space: Space, modes: Peaks, places: Array, frames: Array) -> Peaks:
    if not len(places):
        return modes
    return _distinct(_joined(modes, climb(space, places, frames)))


def _joined(first: Peaks, second: Peaks) -> Peaks:
    both = zip(vars(first).values(), vars(second).values(), strict=True)
    return Peaks(*map(np.concatenate, both))


def _finite(peaks: Peaks) -> Peaks:
    return peaks[np.isfinite(peaks.height) & np.isfinite(peaks.frame).all(axis=(1, 2))]


def _distinct(peaks: Peaks) -> Peaks:
    peaks = _finite(peaks)
    peaks = peaks[np.argsort(-peaks.height)]
    left, kept = np.arange(len(peaks)), []
    while len(left):
        kept.append(left[0])
        left = left[1:][peaks.widths_from(left[0], peaks.place[left[1:]]) > SAME_MODE]
    return peaks[kept][np.argsort(-peaks[kept].log_mass)]

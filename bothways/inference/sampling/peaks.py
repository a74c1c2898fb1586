"""The peaks of a posterior, as quickly as a sampler needs them: to a small part of an sd."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
from pymc.logprob.transforms import CircularTransform

from bothways.inference.model.density import Density, Mask, Rows
from bothways.inference.optimise.curvature import is_parabolic
from bothways.inference.optimise.multistart import CLEAR_LEAD, candidates
from bothways.inference.optimise.newton import minimise
from bothways.inference.optimise.state import State, begin
from bothways.inference.sampling.coordinates import Compiled, Whitening
from bothways.inference.sampling.funnels import Funnel
from bothways.results import Array

NEGLIGIBLE_MASS = 1e-4
# In sd: how near Newton's method must come, and how near a climb must be to count as back home.
TOLERANCE, HOME = 1e-2, 1.0
# Effects are not polished, and belong to another peak only if one is so many sd away.
APART = 3.0
# Newton's iterations: at most, and from the end of a climb, which is at a peak if there is one.
ITERATIONS, POLISHING = 40, 10
# Five components have 120 orders.
MOST_COMPONENTS = 5


class Section:
    """A kernel as a function of its first coordinates, which are the model's `outer` ones.

    The others are held as in `point`. It stands in for a Density in Newton's method.
    """

    def __init__(self, kernel: Compiled, density: Density, outer: Rows, point: Array) -> None:
        self.kernel, self.density, self.outer, self.point = kernel, density, outer, point
        self.size, self.start = len(outer), density.start[outer]
        self.logarithmic, self.resolution = density.logarithmic[outer], density.resolution[outer]
        transforms = density.graphs.transforms.values()
        angles = np.array([isinstance(transform, CircularTransform) for transform in transforms])
        self.angles = angles[density.owners[outer]]

    def __call__(self, points: Array, rows: Rows | None = None) -> tuple[Array, Array]:
        cost, slope = self.kernel(self.whole(points))
        return cost, slope[:, : self.size]

    def whole(self, points: Array) -> Array:
        whole = np.tile(self.point, (len(points), 1))
        whole[:, : self.size] = points
        return whole

    def through(self, point: Array) -> "Section":
        return Section(self.kernel, self.density, self.outer, point)


@dataclass(frozen=True)
class Peak:
    section: Section
    state: State

    @property
    def whitening(self) -> Whitening:
        centre = self.section.whole(self.state.point)[0]
        return Whitening(centre, self.state.basis[0], np.ones(len(centre) - self.section.size))

    @property
    def log_mass(self) -> float:
        return self.whitening.log_volume - float(self.state.cost[0])

    def holds(self, point: Array) -> bool:
        offset = point[: self.section.size] - self.state.point[0]
        # An angle's coordinate meets the same peak once in every turn.
        offset = np.where(self.section.angles, (offset + np.pi) % (2 * np.pi) - np.pi, offset)
        held = np.abs(point - self.section.point)[self.section.size :]
        return bool(np.linalg.norm(self.state.inverse[0] @ offset) < HOME and (held < APART).all())


def peak_near(
    section: Section, like: Peak | None = None, iterations: int = ITERATIONS
) -> Peak | None:
    """Newton's method from the section's point. None unless it ends at a smooth peak."""
    start = section.point[None, : section.size]
    scale = np.where(section.logarithmic | (start == 0), 1.0, np.maximum(np.abs(start), 1e-3))
    state = begin(section, start, scale=scale)
    if like is not None:
        state.basis, state.inverse = like.state.basis.copy(), like.state.inverse.copy()
    minimise(section, state, section.logarithmic, iterations=iterations, tolerance=TOLERANCE)
    return Peak(section, state) if is_parabolic(section, state) else None


def scattered(density: Density, start: Array, given: Mask, count: int) -> Array:
    """Starts for a search. Those that the user has `given` are kept to, as in `locate`."""
    searched = density.logarithmic | ~given
    return candidates(density, start, begin(density, start[None]), searched, count)


def climbs_from_afar(
    peak: Peak, start: Array, given: Mask, count: int, funnel: Funnel | None = None
) -> tuple[Array, Array]:
    """The `climbs` from `count` scattered starts."""
    section, far = peak.section, scattered(peak.section.density, start, given, count)
    starts = section.whole(far[:, section.outer])
    if funnel is not None:
        # The other starts leave the effects at their means, from where a climb is short.
        starts[::3] = [funnel.coordinates(point) for point in far[::3]]
    return climbs(peak, starts)


def climbs(peak: Peak, starts: Array) -> tuple[Array, Array]:
    """Where the starts lead, and the log densities, unless it is back to the peak."""
    section, whitening = peak.section, peak.whitening
    z = whitening.coordinates(starts)
    z, heights, arrived = whitening.of(section.kernel).climb(z, HOME)
    away = np.isfinite(heights) & ~(np.linalg.norm(z, axis=1) < HOME)
    if section.size < len(section.point):
        away &= arrived  # Newton's method could not finish the coordinates that it holds
    return whitening.points(z[away]), heights[away]


def peaks_at(ends: Array, heights: Array, known: list[Peak]) -> list[Peak]:
    """The `known` peaks, and any others that lie near the `ends` of climbs."""
    peaks = list(known)
    for i in np.argsort(-heights):
        is_high = heights[i] + known[0].state.cost[0] > -CLEAR_LEAD
        is_new = is_high and not any(peak.holds(ends[i]) for peak in peaks)
        found = peak_near(known[0].section.through(ends[i]), None, POLISHING) if is_new else None
        if found and not any(peak.holds(found.whitening.centre) for peak in peaks):
            peaks.append(found)
    return peaks


def weighty(peaks: list[Peak]) -> list[Peak]:
    """Those that hold some of the posterior, each once, heaviest first."""
    ranked, kept = sorted(peaks, key=lambda peak: -peak.log_mass), list[Peak]()
    for peak in ranked:
        is_heavy = not peak.log_mass < ranked[0].log_mass + np.log(NEGLIGIBLE_MASS)
        if is_heavy and not any(other.holds(peak.whitening.centre) for other in kept):
            kept.append(peak)
    return kept


def relabelled(density: Density, point: Array) -> Array:
    """The point with the components of a mixture in each order, if it has any that could be.

    Components are the places along an axis of the same length in every variable that has one.
    """
    view = density.parameters
    arrays = [
        np.reshape(a, shape) for a, shape in zip(view.arrays(point[None]), view.shapes, strict=True)
    ]

    def reordered(array: Array, order: tuple[int, ...]) -> Array:
        axes = np.flatnonzero(np.equal(array.shape, len(order)))
        return np.ravel(array.take(order, axes[0]) if len(axes) else array)

    lengths = {length for shape in view.shapes for length in shape if length <= MOST_COMPONENTS}
    orders = [order for length in sorted(lengths | {1}) for order in permutations(range(length))]
    values = [np.concatenate([reordered(array, order) for array in arrays]) for order in orders]
    return density.coordinates(np.array(values))

"""Integrate over up to three continuous parameters, and sum over any discrete ones."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from bothways.results import Array, Marginal
from bothways.solvers.marginals import Atoms, Blend
from bothways.solvers.quadrature.adaptive import Adaptive
from bothways.solvers.quadrature.grid import Grid
from bothways.solvers.quadrature.modes import LEVEL, PEAKS_CLIMBED, Peaks, find_modes
from bothways.solvers.quadrature.nodes import LEAST_WEIGHT, Held, Nodes, Outer
from bothways.solvers.quadrature.panels import zero_densities
from bothways.solvers.quadrature.rays import MOST_BEYOND, Ray, follow, moment_terms, require_reach
from bothways.solvers.quadrature.space import (
    POINTS_PER_CALL,
    LogDensity,
    QuadratureError,
    RoughError,
    Space,
)
from bothways.solvers.quadrature.tails import DivergenceError
from bothways.solvers.scalar import Indices, in_chunks

type Sizes = Callable[[Array], Array]

MOST_CONTINUOUS = 3
MOST_VALUES = (10_000_000, 20_000, 2_000, 100)  # discrete, beside 0 to 3 continuous parameters
FAINTEST_MODE = np.log(1e-8)  # its share of the mass or of a variance
EDGE = 3.0  # widths from a mode, within which a density of zero is an edge
APART = 5.0  # widths: nearer modes of a like width share a grid
LIGHT = 5.0  # in ln mass, below the heaviest mode
PATH = np.append(np.geomspace(1e-9, 0.05, 40), np.linspace(0.05, 1, 40))  # from one mode to another
NARROW, NOTCH = 0.2, 1e-6  # of a wide mode's volume, and of the mass that lies under a spike
TAIL_DOF = 50  # of the Student densities by which modes share out the space


def integrate_outer(
    space: Space, values: Array, starts: Array, sizes: Sizes, modes: Peaks | None = None
) -> Outer:
    """The density takes the continuous parameters of `space`, and then a row of `values`.

    `sizes` maps points to the sizes of the quantities whose moments are wanted, so that the nodes
    reach as far as those need. Raises `DivergenceError` if the integral is infinite.
    """
    d, log_weight = len(space.names), space.log_density
    if d > MOST_CONTINUOUS:
        raise QuadratureError(f"quadrature takes at most three parameters, but there are {d}")
    if len(values) > MOST_VALUES[d]:
        raise QuadratureError(
            f"beside {d} continuous parameters at most {MOST_VALUES[d]:,} discrete values can be "
            f"summed, but there are {len(values):,}"
        )
    with zero_densities():
        if not d:
            return Summed(Held(Nodes(np.empty((1, 0)), np.ones(1))), log_weight, values)
        if not values.size:
            return _continuous(space, starts, sizes, modes)
        table = partial(_table, log_weight, values)
        space = replace(space, log_density=partial(_total, table, len(values)))
        inner = _continuous(space, starts, lambda x: sizes(_likeliest(table, values, x)))
        return Summed(inner, log_weight, values)


def _continuous(space: Space, starts: Array, sizes: Sizes, modes: Peaks | None = None) -> Outer:
    """A grid round each mode or, if the density is too rough for that, adaptive panels."""
    d = len(space.names)
    modes = _weighty(space, modes or find_modes(space, space.coordinates(starts)))
    # Against an edge a mode has no width, and there is no ridge to follow.
    beside = modes.place[0] + np.vstack([modes.frame[0].T, -modes.frame[0].T]) * EDGE
    on_edge = d > 1 and np.isneginf(space(beside)).any()
    rays = [] if on_edge else follow(space, modes[0])
    dies_away = False
    try:
        if on_edge:
            raise RoughError("the mode is against an edge that is not a bound of one parameter")
        require_reach(space, rays)
        heads, dies_away = _heads(space, modes), True
        if len(heads) == 1:
            return _grid(space, modes[0], rays, sizes, modes.place)
        if d == 1 or len(heads) >= PEAKS_CLIMBED:
            raise RoughError("the density has too many modes")
        if _has_spike(heads):
            raise RoughError("a narrow mode stands on the slope of a wide one")
        return Modes([_share(space, heads, i, modes, sizes) for i in range(len(heads))])
    except RoughError as error:
        why = f"quadrature did not converge: {error}"
    if d == MOST_CONTINUOUS:
        raise QuadratureError(why)
    try:
        found = Adaptive(space, np.vstack([space.values(modes.place), starts]), rays)
    except DivergenceError:
        if not dies_away:
            raise
        # The rays found none, so it may be a neck that is too thin for floats to follow.
        raise QuadratureError(why) from None
    is_heavy = not np.isfinite(list(found.known_moments().values())).all()
    if on_edge and is_heavy and sizes(found.nodes.points[:1]).size > d:
        raise QuadratureError("the density has both an edge and a tail with no finite variance")
    return found


def _weighty(space: Space, modes: Peaks) -> Peaks:
    x = space.values(modes.place)
    width = space.values(modes.place[:1] + np.linalg.norm(modes.frame[0], axis=1)) - x[0]
    leverage = np.log1p(np.square((x - x[0]) / width).sum(axis=1))
    return modes[~(modes.log_mass - modes.log_mass[0] + leverage < FAINTEST_MODE)]


def _heads(space: Space, modes: Peaks) -> Peaks:
    """The modes that need a grid of their own."""
    heads = [0]
    for i in range(1, len(modes)):
        there = [modes.widths_from(i, modes.place[head]) for head in heads]
        back = [modes.widths_from(head, modes.place[i]) for head in heads]
        if np.maximum(there, back).min() > APART and not _is_shoulder(space, modes[[0, i]]):
            heads.append(i)
    return modes[heads]


def _has_spike(heads: Peaks) -> bool:
    """Whether one head's share is a notch in another's, too narrow for that one's grid to see."""
    log_volume = heads.log_mass - heads.height
    for i in range(len(heads)):
        is_narrow = log_volume < log_volume[i] + np.log(NARROW)
        beneath = heads.height[i] - heads.widths_from(i, heads.place) ** 2 / 2
        if (is_narrow & (beneath + log_volume > heads.log_mass[0] + np.log(NOTCH))).any():
            return True
    return False


def _is_shoulder(space: Space, pair: Peaks) -> bool:
    """Whether the second is light, and the density rises all the way from it to the first.

    A climb can end on such a slope, as where a scale goes to zero.
    """
    if pair.log_mass[1] > pair.log_mass[0] - LIGHT:
        return False
    heights = space(pair.place[1] + PATH[:, None] * (pair.place[0] - pair.place[1]))
    return bool((heights > pair.height[1] - LEVEL).all())


def _grid(space: Space, mode: Peaks, rays: list[Ray], sizes: Sizes, seeds: Array) -> Grid:
    """Each finite moment has its own mass along the rays, and the grid must cover that too."""
    terms = moment_terms(rays, np.fmax(sizes(np.vstack([ray.points for ray in rays])), 0))
    pairs = list(zip(rays, terms, strict=True))
    finite = ~np.any([ray.lacks(own) for ray, own in pairs], axis=0)
    tops = np.max([(ray.log_mass[:, None] + own).max(axis=0) for ray, own in pairs], axis=0)
    emphasis = []
    for ray, own in pairs:
        relative = np.fmax(own - tops, -np.inf)[:, finite]
        if np.any(ray.log_beyond(ray.log_mass[:, None] + relative) > np.log(MOST_BEYOND)):
            raise RoughError(f"a moment converges too slowly along {space.names[ray.axis]}")
        emphasis.append(relative.max(axis=1, initial=0))
    return Grid(space, mode, rays, emphasis, seeds)


def _share(space: Space, heads: Peaks, i: int, modes: Peaks, sizes: Sizes) -> Grid:
    """The grid for mode i's smooth share of the density."""

    def log_share(t: Array) -> Array:
        far = np.array([heads.widths_from(head, t) for head in range(len(heads))])
        claims = heads.height[:, None] - TAIL_DOF / 2 * np.log1p(far**2 / TAIL_DOF)
        return np.asarray(claims[i] - np.logaddexp.reduce(claims))

    def log_density(x: Array) -> Array:
        return np.asarray(space.log_density(x) + log_share(space.coordinates(x)))

    own, head = replace(space, log_density=log_density), heads[i]
    head = replace(head, height=own(head.place))
    seeds = modes.place[log_share(modes.place) > FAINTEST_MODE]
    return _grid(own, head, follow(own, head), sizes, seeds)


class Modes(Outer):
    """Several grids, whose densities add up to the whole."""

    def __init__(self, parts: Sequence[Outer]) -> None:
        logs = np.array([part.log_evidence for part in parts])
        self.parts, self.shares = parts, special.softmax(logs)
        self.log_evidence = float(special.logsumexp(logs))
        self.nodes = Nodes.together([part.nodes for part in parts], self.shares)
        self.rays = [ray for part in parts for ray in part.rays]
        self.notes = max(part.notes for part in parts)

    def marginal(self, j: int) -> Marginal:
        return Blend(self.shares, [part.marginal(j) for part in self.parts])

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        counts = zip(self.parts, rng.multinomial(n, self.shares), strict=True)
        return rng.permutation(np.vstack([part.draw(count, rng) for part, count in counts]))

    def refined(self, times: Indices) -> Nodes:
        return Nodes.together([part.refined(times) for part in self.parts], self.shares)


class Summed(Outer):
    """The discrete `values`, given the `continuous` parameters, from which they were summed out."""

    def __init__(self, continuous: Outer, log_weight: LogDensity, values: Array) -> None:
        self.continuous, self.d = continuous, continuous.nodes.points.shape[1]
        logs = _table(log_weight, values, continuous.nodes.points)
        if not self.d and not np.isfinite(logs.max()):
            raise QuadratureError("the density is zero, infinite or undefined at the values given")
        self.log_evidence = continuous.log_evidence if self.d else float(special.logsumexp(logs))
        chances = np.nan_to_num(special.softmax(logs, axis=1))
        masses = continuous.nodes.weights @ chances
        possible = np.isfinite(logs).any(axis=0)
        self.atoms = [Atoms.of(column[possible], masses[possible]) for column in values.T]
        likely = masses > LEAST_WEIGHT
        self.values, self.table = values[likely], partial(_table, log_weight, values[likely])
        self.nodes, self.notes = (
            self._spread(continuous.nodes, chances[:, likely]),
            continuous.notes,
        )
        self.rays = [
            replace(ray, points=_likeliest(self.table, self.values, ray.points))
            for ray in continuous.rays
        ]

    def marginal(self, j: int) -> Marginal:
        return self.continuous.marginal(j) if j < self.d else self.atoms[j - self.d]

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        if not self.d:
            return rng.choice(self.nodes.points, n, p=self.nodes.weights)

        def complete(x: Array) -> Array:
            below = np.cumsum(special.softmax(self.table(x), axis=1), axis=1)
            chosen = np.sum(below < below[:, -1:] * rng.random((len(x), 1)), axis=1)
            return np.hstack([x, self.values[chosen]])

        return in_chunks(complete, self.continuous.draw(n, rng), len(self.values))

    def refined(self, times: Indices) -> Nodes:
        if not self.d:
            return self.nodes
        nodes = self.continuous.refined(times)
        return self._spread(nodes, np.nan_to_num(special.softmax(self.table(nodes.points), axis=1)))

    def known_moments(self) -> dict[int, tuple[float, float]]:
        return self.continuous.known_moments()

    def _spread(self, nodes: Nodes, chances: Array) -> Nodes:
        """Each node at each of the values."""
        count = len(self.values)
        pairs = tuple(
            (pair[..., None] * count + np.arange(count)).reshape(2, -1) for pair in nodes.neighbours
        )
        points = _combined(nodes.points, self.values, np.arange(chances.size))
        every = Nodes(points, (nodes.weights[:, None] * chances).ravel(), pairs)
        return every.kept(chances.ravel() > LEAST_WEIGHT)


def _combined(x: Array, values: Array, index: Any) -> Array:
    return np.hstack([x[index // len(values)], values[index % len(values)]])


def _table(log_weight: LogDensity, values: Array, x: Array) -> Array:
    """The log weight (m, K) of each of the values, at each of the continuous points."""
    logs = np.empty(len(x) * len(values))
    for first in range(0, len(logs), POINTS_PER_CALL):
        index = np.arange(first, min(first + POINTS_PER_CALL, len(logs)))
        logs[index] = log_weight(_combined(x, values, index))
    return logs.reshape(len(x), len(values))


def _total(table: LogDensity, count: int, x: Array) -> Array:
    return in_chunks(lambda some: special.logsumexp(table(some), axis=1), x, count)


def _likeliest(table: LogDensity, values: Array, x: Array) -> Array:
    return np.hstack([x, values[table(x).argmax(axis=1)]])

"""The inner parameters at weighted values of the outer ones, made a few at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bothways.results import Array
from bothways.solvers.laws import Block, Gaussians, Independent, Law
from bothways.solvers.moments import FarValues, mean_and_variance
from bothways.solvers.quadrature.nodes import Nodes
from bothways.solvers.quadrature.panels import zero_densities
from bothways.solvers.quadrature.space import POINTS_PER_CALL
from bothways.solvers.scalar import Indices

type Given = Callable[[Array], Sequence[Block]]

NUMBERS_AT_ONCE = 2**21
SMALLER = 8  # a law has about this many arrays of its size while it is made
NUMBERS_KEPT = 2**23  # for each set of nodes
MOST_FACTORED = 60  # parameters; past this the QR of every node's rows is too slow


@dataclass(eq=False)
class Inner:
    """The inner parameters, whose laws are `given` at any outer points. Each call may be costly."""

    given: Given
    _layout: "Layout | None" = None
    _far: dict[bytes, FarValues] = field(default_factory=dict)

    def at(self, nodes: Nodes) -> "Conditionals":
        if self._layout is None:
            self._layout = Layout.of(self.given, nodes.points[nodes.weights.argmax()])
        return Conditionals(self._layout, nodes)

    @zero_densities()
    def far(self, points: Array) -> FarValues:
        """Every parameter at the points of the rays, the outer ones first."""
        if (key := points.tobytes()) not in self._far:
            parts = list(self.at(Nodes(points, np.ones(len(points)))).margins())
            extents = [(points, np.zeros(points.shape)), *(part.extent() for part in parts)]
            positive = [np.full(part.size, part.support[0] == 0) for part in parts]
            signs = np.concatenate([np.zeros(points.shape[1], bool), *positive])
            centre, spread = map(np.hstack, zip(*extents, strict=True))
            self._far = {key: FarValues(centre, spread, signs)}
        return self._far[key]

    def sizes(self, points: Array) -> Array:
        return self.far(points).sizes()


@dataclass(frozen=True, eq=False)
class Layout:
    """`given`, and what its blocks are like. Inner parameters are counted across the blocks.

    It `is_dense` if they are all Gaussians with no errors that belong to one element alone.
    """

    given: Given
    sizes: list[int]
    width: int
    is_dense: bool

    @classmethod
    def of(cls, given: Given, point: Array) -> "Layout":
        blocks = given(point[None])
        dense = [isinstance(own, Gaussians) and own.own is None for own in blocks]
        sizes, width = [own.size for own in blocks], sum(own.width for own in blocks)
        return cls(given, sizes, width, bool(dense) and all(dense))

    @cached_property
    def firsts(self) -> Indices:
        return np.cumsum([0, *self.sizes])

    def chunks(self, count: int, width: int = 0) -> list[slice]:
        step = int(np.clip(NUMBERS_AT_ONCE // max(self.width, width, 1), 1, POINTS_PER_CALL))
        return [slice(first, first + step) for first in range(0, count, step)]

    def split(self, keep: Indices) -> list[tuple[int, Indices]]:
        """Each block that has some of the sorted `keep`, and their places in it."""
        ends = np.searchsorted(keep, self.firsts)
        return [
            (int(b), keep[ends[b] : ends[b + 1]] - self.firsts[b])
            for b in np.flatnonzero(np.diff(ends))
        ]

    def laws(self, blocks: Sequence[Block], keep: Indices) -> list[Law]:
        return [blocks[b][local] for b, local in self.split(keep)]


@dataclass(frozen=True, eq=False)
class Conditionals:
    """The laws at `nodes`. Every `keep` is sorted, and counts the inner parameters alone."""

    layout: Layout
    nodes: Nodes
    _kept: dict[int, Sequence[Block]] = field(default_factory=dict)

    def laws(self, keep: Indices) -> Iterator[tuple[slice, list[Law]]]:
        points, layout = self.nodes.points, self.layout
        for some in layout.chunks(len(points)):
            blocks = self._kept.get(some.start) or layout.given(points[some])
            if self._keeps:
                self._kept[some.start] = blocks
            yield some, layout.laws(blocks, keep)

    def margins(self, keep: Indices | None = None) -> Iterator[Independent]:
        """Of `keep` in order, in pieces that each have one family."""
        size, count = self.layout.firsts[-1], len(self.nodes.weights)
        keep = np.arange(size) if keep is None else keep
        if not len(keep):
            return
        if size * count <= NUMBERS_KEPT // 2:
            yield from (self._every[b][local] for b, local in self.layout.split(keep))
            return
        # Each piece makes the blocks again unless they are kept, and then it can be small.
        step = max(NUMBERS_AT_ONCE // count // (SMALLER if self._keeps else 1), 1)
        for first in range(0, len(keep), step):
            yield from self._margins(keep[first : first + step])

    @cached_property
    def moments(self) -> Array:
        """Two rows, the means and the variances, of the outer parameters and then the inner."""
        weights = self.nodes.weights
        inner = [mean_and_variance(weights, *part.moments()) for part in self.margins()]
        return np.hstack([mean_and_variance(weights, self.nodes.points), *inner])

    def factor(self, keep: Indices) -> Array:
        """F, with F·Fᵀ the covariance of the outer parameters and then `keep`."""
        upper = np.empty((0, self.nodes.points.shape[1] + len(keep)))
        for rows, own in self._rows(keep):
            upper = np.linalg.qr(np.vstack([upper, rows, np.diag(np.sqrt(own))]), mode="r")
        return upper.T

    def cov(self, keep: Indices) -> Array:
        return np.asarray(sum(rows.T @ rows + np.diag(own) for rows, own in self._rows(keep)))

    @property
    def _keeps(self) -> bool:
        return len(self.nodes.weights) * self.layout.width <= NUMBERS_KEPT

    @cached_property
    def _every(self) -> list[Independent]:
        return self._margins(np.arange(self.layout.firsts[-1]))

    def _margins(self, keep: Indices) -> list[Independent]:
        pieces, count = [], len(self.nodes.weights)
        for some, laws in self.laws(keep):
            rows = len(range(count)[some])
            own = [law.margins() for law in laws]
            pieces.append([np.broadcast_to(part.numbers, (2, rows, part.size)) for part in own])
        columns = zip(own, zip(*pieces, strict=True), strict=True)
        return [type(part)(*np.concatenate(numbers, axis=1)) for part, numbers in columns]

    def _rows(self, keep: Indices) -> Iterator[tuple[Array, Array]]:
        """Rows whose outer products add up to the covariance, with each element's own variance."""
        points, d = self.nodes.points, self.nodes.points.shape[1]
        mean = self.moments[0, np.append(np.arange(d), d + keep)]
        for some, laws in self.laws(keep):
            weights, parts = self.nodes.weights[some], [law.gaussians() for law in laws]
            means = [np.broadcast_to(part.mean, (len(weights), part.size)) for part in parts]
            rows = [np.sqrt(weights)[:, None] * (np.hstack([points[some], *means]) - mean)]
            own, first = np.zeros(len(mean)), d
            for part in parts:
                within, last = _within(part, weights), first + part.size
                rows.append(np.pad(within, ((0, 0), (first, len(mean) - last))))
                if part.own is not None:
                    own[first:last] = np.sum(weights[:, None] * part.own**2, axis=0)
                first = last
            yield np.vstack(rows), own


def _within(part: Gaussians, weights: Array) -> Array:
    scale = np.sqrt(weights)[:, None] * part.scale
    if len(part.shared) == 1:
        scale = np.linalg.norm(scale, axis=0, keepdims=True)
    return np.asarray((part.shared * scale[:, None]).mT.reshape(-1, part.size))

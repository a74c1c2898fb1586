"""The Gaussian parameters at given values of the others, read from the compiled gradient."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import linalg, sparse

from bothways.discovery.density import ModelDensity
from bothways.discovery.structure import NoStructureError, Structure
from bothways.inference import Block, Conditional, Joint, Mask, Rows, dependence_of, split
from bothways.results import Array
from bothways.solvers.laws import Gaussians
from bothways.validate.arrays import EPSILON

# A factorisation that magnifies rounding by more than this is read again in a better basis.
WELL_CONDITIONED = 1e6
# That basis is dense, so of a larger block it takes in only the parameters that others share.
MOST_WHITENED = 200
# Added to a unit diagonal, so that each reading stretches a direction by at most its root.
FLOOR = 1e-12
MOST_READINGS = 8
# Double precision cannot tell a valley that is longer than this, in widths, from a flat one.
LONGEST_VALLEY = 1e12
# With so few errors that belong to one value alone, a plain factor of the covariance is simpler.
FEW_OWN = 10
# A straight line's slope is read from so long a step, so that its offset takes no digits.
LONG_STEP = 2.0**30

# What the structure alone decides is worked out once.
type Patterns = tuple[sparse.csr_array, sparse.csr_array, tuple[Block, Mask]]

_unwhitened: WeakKeyDictionary[Structure, Patterns] = WeakKeyDictionary()


class GaussianBlock:
    """Its coordinates are `centre` + z, or + `basis`·z for those that are `whitened`.

    `reach` marks the coordinates that move each of the layout's values.
    """

    def __init__(self, density: ModelDensity, structure: Structure) -> None:
        self.density = density
        self.is_mapped = isinstance(density.graphs, Joint)
        self.mask = np.zeros(density.single.size, dtype=bool)
        for rv, axes in density.axes.items():
            own = structure.gaussian[density.layout.places[rv]]
            self.mask[axes] = own if len(own) == len(axes) else own.all()
        self.axes = np.flatnonzero(self.mask)
        if (known := _unwhitened.get(structure)) is None:
            coupling, reach = self._patterns(structure)
            known = _unwhitened[structure] = coupling, reach, self._block(coupling, reach)
        self.coupling, self.reach, self._plain = known
        self.centre = density.single.start[self.axes]
        self._use(np.empty(0, dtype=np.intp), np.eye(0))

    def __call__(self, points: Array, rows: Rows | None = None) -> tuple[Array, Array]:
        """The cost and its gradient, as functions of z."""
        cost, slope = self.density.kernel(self.coordinates(points), rows)
        if len(own := self.axes[self.whitened]):
            slope[:, own] = slope[:, own] @ self.basis
        return cost - self.log_volume, slope

    def given(self, coordinates: Array, rows: Rows) -> Conditional:
        return self.block.gaussian(self, np.where(self.mask, 0, coordinates), rows)  # type: ignore[arg-type]

    def rounding(self, at: Conditional) -> Array:
        """In ln p. The cost is taken near the mode, and the fall from there cancels part of it."""
        slope = at.slope[:, self.axes]
        fall = np.vecdot(slope, at.factor.solve(slope)) / 2
        return np.asarray(EPSILON * at.factor.inflation * (1 + fall))

    def coordinates(self, points: Array) -> Array:
        moved = points + self._offset
        if len(own := self.axes[self.whitened]):
            moved[:, own] = self._offset[own] + points[:, own] @ self.basis.T
        return moved

    def law(self, at: Conditional, rows: Rows, places: Rows) -> Gaussians:
        """Of the values at `places`, which must be independent of the other Gaussian ones."""
        normals, is_dense, _ = self._reading(places)
        count = len(rows)
        which = np.repeat(np.arange(count), len(normals))
        steps = at.factor.draw(np.tile(normals, (count, 1)), which)
        ends = self.block.shifted(at.points[which], LONG_STEP * steps)
        mean = self._values(at.points, rows, places)
        moves = self._values(ends, rows[which], places).reshape(count, len(normals), -1)
        moves = (moves - mean[:, None]) / LONG_STEP
        own = None if is_dense else np.abs(moves[:, -1])
        return Gaussians(mean=mean, shared=moves[:, :-1].mT, own=own)

    def refit(self, coordinates: Array, rows: Rows) -> bool:
        """Centre on the mode at one point, and whiten if need be. False if there is no mode."""
        at = self.given(coordinates, rows)
        if not (at.factor.positive[0] and at.factor.inflation[0] < WELL_CONDITIONED):
            before = self.whitened, self.basis
            if not self._whiten(coordinates, rows):
                self._use(*before)
                return False
            at = self.given(coordinates, rows)
        if np.isfinite(mode := self.coordinates(at.points)[0, self.axes]).all():
            self.centre = self._offset[self.axes] = mode
        return True

    def _whiten(self, coordinates: Array, rows: Rows) -> bool:
        """A precision holds the square of a valley's length, so it is read again along that."""
        self._use(np.empty(0, dtype=np.intp), np.eye(0))
        sparsity = self.block.sparsity
        own = np.arange(len(self.axes))
        if len(own) > MOST_WHITENED:
            own = np.sort(sparsity.order[shared_ranks(sparsity)][-MOST_WHITENED:])
        basis, narrowest = np.eye(len(own)), None
        for _ in range(MOST_READINGS):
            precision = _dense(self.given(coordinates, rows), own)
            if not (np.isfinite(precision).all() and (np.diag(precision) > 0).all()):
                return False
            unit = np.diag(precision) ** -0.5
            if narrowest is None:
                narrowest = unit
            elif np.allclose(precision, np.eye(len(own)), atol=0.1):
                return True
            try:
                root = np.linalg.cholesky(
                    precision * np.outer(unit, unit) + FLOOR * np.eye(len(own))
                )
            except np.linalg.LinAlgError:
                return False
            basis = basis @ linalg.solve_triangular(root, np.diag(unit), lower=True).T
            if (np.linalg.norm(basis, axis=1) > LONGEST_VALLEY * narrowest).any():
                return False
            self._use(own, basis)
        return False

    def _use(self, whitened: Rows, basis: Array) -> None:
        self.whitened, self.basis = whitened, basis
        self.log_volume = float(np.log(np.diag(basis)).sum())
        self._offset = np.zeros(len(self.mask))
        self._offset[self.axes] = self.centre
        self.block, self.is_shared = self._plain
        self._readings: dict[bytes, tuple[Array, bool, Rows]] = {}
        if len(whitened):
            mixing = sparse.eye_array(len(self.axes), dtype=bool, format="lil")
            mixing[np.ix_(whitened, whitened)] = (basis != 0) | (basis != 0).T
            mixing = mixing.tocsr()
            coupling = sparse.csr_array(mixing @ self.coupling @ mixing)
            self.block, self.is_shared = self._block(coupling, self.reach @ mixing)

    def _block(self, coupling: sparse.csr_array, reach: sparse.csr_array) -> tuple[Block, Mask]:
        """With a mask, in the order of elimination, of the coordinates that are shared."""
        block = Block(self.mask, coupling)
        # A coordinate is one value's own if it moves no other, and no other such moves that one.
        sparsity = block.sparsity
        is_own = reach.sum(axis=0) == 1
        is_own[sparsity.order[shared_ranks(sparsity)]] = False
        is_own &= (reach @ is_own.astype(float) > 1).astype(float) @ reach == 0
        return block, ~is_own[sparsity.order]

    def _reading(self, places: Rows) -> tuple[Array, bool, Rows]:
        """The normal numbers that give a law's factor, whether that is dense, and its axes."""
        if (key := places.tobytes()) not in self._readings:
            order, reach = self.block.sparsity.order, self.reach[places]
            is_used = (reach.sum(axis=0) > 0)[order]
            is_dense = bool(np.sum(is_used & ~self.is_shared) <= FEW_OWN)
            shared = np.flatnonzero(is_used & (self.is_shared | is_dense))
            normals = np.vstack([shared[:, None] == np.arange(len(order)), ~self.is_shared])
            self._readings[key] = normals, is_dense, self.axes[reach.indices]
        return self._readings[key]

    def _values(self, points: Array, rows: Rows, places: Rows) -> Array:
        coordinates = self.coordinates(points)
        if self.is_mapped:
            return self.density.kernel.parameters(coordinates, rows)[:, places]
        return coordinates[:, self._reading(places)[2]]

    def _patterns(self, structure: Structure) -> tuple[sparse.csr_array, sparse.csr_array]:
        density, places = self.density, np.flatnonzero(structure.gaussian)
        graphs: Any = density.graphs
        if not self.is_mapped:
            identity = sparse.eye_array(len(structure.gaussian), dtype=bool, format="csr")
            return structure.dependence.coupling(structure.gaussian), identity[:, places]
        whole = {own: density.data[own] for own in density.layout.inputs[len(graphs.free) :]}
        at = split(graphs.coordinates, density.single.shapes, density.single.start) | whole
        summands = dependence_of(
            graphs.parts, density.data, graphs.likelihoods + graphs.priors, at=at
        )
        outputs = graphs.mapped(graphs.free).outputs
        values = dependence_of(graphs.parts, density.data, outputs, summands=False, at=at)
        mask = np.isin(np.arange(len(values.owners)), self.axes)
        if (values.degrees(mask) > structure.gaussian[: density.layout.continuous]).any():
            raise NoStructureError(
                f"the transforms of {structure.named(structure.gaussian)} are not linear"
            )
        return summands.coupling(mask), values.pattern[:, self.axes]


def shared_ranks(sparsity: Any) -> Rows:
    """In the order of elimination, the elements on which some earlier one depends."""
    return np.unique(np.delete(sparsity.below, sparsity.starts[:-1]))


def _dense(at: Conditional, keep: Rows) -> Array:
    sparsity = at.factor.sparsity
    entries = at.factor.entries[0], (sparsity.first, sparsity.second)
    half = sparse.csr_array(entries, shape=(sparsity.size,) * 2)[keep][:, keep].toarray()
    return np.asarray(half + half.T - np.diag(np.diag(half)))

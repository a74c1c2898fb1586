"""A block of coordinates given the rest: its mode, its curvature, and the Gaussian integral."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bothways.inference.marginal.cholesky import Cholesky
from bothways.inference.marginal.sparsity import Sparsity
from bothways.inference.model.density import Density, Mask, Rows
from bothways.results import Array

# So far out a parabola's lower terms are lost in rounding, and its curvature has every digit.
FAR = 2.0**100
# In sd: the steps of the differences that give second derivatives, and third ones.
SECOND_STEP, THIRD_STEP = 3e-4, 3e-3
# Newton steps, in sd: one that needs no line search, and one after which only rounding is left.
SAFE_STEP, LAST_STEP = 1e-3, 1e-6
MOST_STEPS, MOST_HALVINGS = 100, 40


@dataclass(frozen=True, eq=False)
class Conditional:
    """`points` have the block at its mode, where the `cost` and its whole `slope` are taken."""

    points: Array
    cost: Array
    slope: Array
    factor: Cholesky

    @property
    def log_marginal(self) -> Array:
        """ln ∫ exp(−cost) over the block, as of a Gaussian. NaN where there is no peak."""
        volume = self.factor.sparsity.size * math.log(2 * math.pi) - self.factor.log_det
        return volume / 2 - self.cost


class Block:
    """The coordinates in `mask`, of which only the pairs in `coupling` meet in the Hessian.

    In the `points` (m, k) that its methods take, the block's own entries are only a start.
    """

    def __init__(self, mask: Mask, coupling: sparse.csr_array) -> None:
        self.mask, self.sparsity = mask, Sparsity(coupling)
        self.places = np.flatnonzero(mask)
        first, second = self.sparsity.first, self.sparsity.second
        self._colour = self.sparsity.colour[second]
        self._read = self._colour * len(mask) + self.places[first]

    def gaussian(self, density: Density, points: Array, rows: Rows | None = None) -> Conditional:
        """For a cost that is known to be quadratic in the block."""
        with np.errstate(all="ignore"):
            start = density(points, rows)[1][:, self.places]
            far = self._probed(density, points, rows, np.full(start.shape, FAR))
            factor = Cholesky(self.sparsity, (far - start[:, self.sparsity.first]) / FAR)
            points = self.shifted(points, -factor.solve(start))
            cost, slope = density(points, rows)
            # What rounding has left of the way to the mode.
            rest = factor.solve(slope[:, self.places])
            cost -= np.vecdot(rest, slope[:, self.places]) / 2
            points[:, self.places] -= rest
        return Conditional(points, cost, slope, factor)

    def laplace(self, density: Density, points: Array, rows: Rows | None = None) -> Conditional:
        """For any smooth cost, by Newton's method. The cost is NaN where it finds no mode."""
        rows = np.zeros(len(points), dtype=np.intp) if rows is None else rows
        points, scale = points.copy(), np.ones((len(points), len(self.places)))
        entries = np.full((len(points), len(self._read)), np.nan)
        last, found = np.full(len(points), np.inf), np.zeros(len(points), dtype=bool)
        with np.errstate(all="ignore"):
            cost, slope = density(points, rows)
            active = np.flatnonzero(np.isfinite(cost))
            for _ in range(MOST_STEPS):
                if not len(active):
                    break
                entries[active] = self._hessian(
                    density, points[active], rows[active], scale[active]
                )
                factor = Cholesky(self.sparsity, entries[active])
                own = slope[np.ix_(active, self.places)]
                step = -factor.solve(own)
                length = np.sqrt(np.abs(np.vecdot(step, own)))
                stalled = (last[active] < SAFE_STEP) & (length > last[active] / 2)
                found[active] = (last[active] < LAST_STEP) | stalled
                last[active], scale[active] = length, np.abs(factor.diagonal) ** -0.5
                going = ~found[active] & np.isfinite(length)
                active, step = active[going], step[going]
                trying = np.arange(len(active))
                for _ in range(MOST_HALVINGS):
                    if not len(which := active[trying]):
                        break
                    tried = self.shifted(points[which], step[trying])
                    there, gradient = density(tried, rows[which])
                    good = (there < cost[which]) | (last[which] < SAFE_STEP)
                    took = which[good]
                    points[took], cost[took], slope[took] = tried[good], there[good], gradient[good]
                    trying = trying[~good]
                    step[trying] /= 2
                active = np.delete(active, trying)
        cost[~found & np.isfinite(cost)] = np.nan
        return Conditional(points, cost, slope, Cholesky(self.sparsity, entries))

    def marginal_slope(
        self, density: Density, at: Conditional, rows: Rows | None, is_quadratic: bool
    ) -> Array:
        """The gradient of −`log_marginal`: the cost's own, and that of ½·ln det H."""
        directions, weights = self._trace_directions(at.factor)
        if is_quadratic:
            far = self.slopes(density, at.points, rows, FAR * directions)
            return np.asarray(at.slope + weights @ far / FAR**2)
        steps = THIRD_STEP * directions
        both = sum(self.slopes(density, at.points, rows, sign * steps) for sign in (1, -1))
        bend = weights @ (both - 2 * at.slope[:, None]) / (2 * THIRD_STEP**2)
        # The mode moves with the other coordinates, and H with the mode.
        way = at.factor.solve(bend[:, self.places])
        size = np.abs(way * np.sqrt(at.factor.diagonal)).max(axis=1, keepdims=True)
        step = SECOND_STEP / np.maximum(size, SECOND_STEP)
        ends = self.slopes(density, at.points, rows, np.stack([way * step, -way * step], axis=1))
        return np.asarray(at.slope + bend - (ends[:, 0] - ends[:, 1]) / (2 * step))

    def shifted(self, points: Array, steps: Array) -> Array:
        moved = points.copy()
        moved[:, self.places] += steps
        return moved

    def slopes(self, density: Density, points: Array, rows: Rows | None, steps: Array) -> Array:
        """The gradient (m, c, k) after each of the block's `steps` (m, c, n) from each point."""
        count, each, size = steps.shape
        probes = np.repeat(points, each, axis=0)
        probes[:, self.places] += steps.reshape(-1, size)
        own = None if rows is None else np.repeat(rows, each)
        return density(probes, own)[1].reshape(count, each, points.shape[1])

    def _probed(self, density: Density, points: Array, rows: Rows | None, steps: Array) -> Array:
        """For each entry, its row of the gradient after a step along the axes of its colour."""
        slopes = self.slopes(density, points, rows, self._by_colour(steps))
        return slopes.reshape(len(points), -1)[:, self._read]

    def _hessian(self, density: Density, points: Array, rows: Rows, scale: Array) -> Array:
        steps = SECOND_STEP * scale
        ahead, behind = (self._probed(density, points, rows, sign * steps) for sign in (1, -1))
        return np.asarray((ahead - behind) / (2 * steps[:, self.sparsity.second]))

    def _by_colour(self, steps: Array) -> Array:
        is_own = self.sparsity.colour == np.arange(self.sparsity.colours)[:, None]
        return np.asarray(steps[:, None, :] * is_own)

    def _trace_directions(self, factor: Cholesky) -> tuple[Array, Array]:
        """Steps s, and weights, such that Σ weight·sᵀAs = tr(H⁻¹A) for any A of H's pattern."""
        sd, sparsity = np.sqrt(factor.variances), self.sparsity
        if sparsity.is_diagonal:
            return sd[:, None], np.ones(1)
        along = self._by_colour(sd)
        across = np.zeros_like(along)
        count = np.where(sparsity.first == sparsity.second, 1, 2)
        across[:, self._colour, sparsity.first] = (
            count * factor.covariances / sd[:, sparsity.second]
        )
        weights = np.repeat([0.25, -0.25], sparsity.colours)
        return np.concatenate([along + across, along - across], axis=1), weights

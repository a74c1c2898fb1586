"""What the data alone say of a linear model, including which coefficients they do not fix."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bothways.results import Array
from bothways.solvers.linear.least_squares import Noise, Projection, orthonormalise, solve
from bothways.solvers.linear.twofold import Twofold, power_of_two
from bothways.validate.arrays import EPSILON

# Past this condition number, columns that are known only to rounding count as dependent.
DEPENDENT = 0.25 / EPSILON


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Least squares on independent columns, with zeros for the others.

    Each column of `null` is a change of the coefficients that changes no fitted value.
    """

    design: Twofold
    y: Array
    noise: Noise
    solved: Projection
    null: Array

    @property
    def dof(self) -> int:
        return len(self.y) - int(self.solved.factor.hi.shape[1])

    @property
    def fixed(self) -> NDArray[np.bool_]:
        return np.asarray(~self.null.any(axis=1))

    def fixes(self, rows: Array) -> NDArray[np.bool_]:
        """Whether the data fix each row's combination of the coefficients."""
        slack = 1e-12 * (np.abs(rows) @ np.abs(self.null))
        return np.asarray(np.all(np.abs(rows @ self.null) <= slack, axis=1))

    @cached_property
    def perfect(self) -> bool:
        """Whether the residuals are no more than the rounding of the data."""
        size = np.linalg.norm(self.y)
        terms = np.linalg.norm(np.abs(self.design.hi) @ np.abs(self.solved.value.hi))
        rounding = EPSILON * min(size + terms, 100 * size)
        return self.dof == 0 or bool(np.linalg.norm(self.solved.residuals) <= rounding)

    def chi2(self, points: Array) -> Array:
        """χ² at coefficients (m, k), at a cost that does not depend on n."""
        best = self.solved.value.T
        moved = (points - best.hi - best.lo) @ self._root.T
        return np.asarray(self.solved.chi2 + np.sum(moved**2, axis=1))

    @cached_property
    def _root(self) -> Array:
        return self.solved.orthonormal.T @ self.noise.whiten(self.design.hi)


def likelihood(design: Twofold, y: Array, noise: Noise, rank: int | None = None) -> Likelihood:
    """`rank`, if the caller knows it, says that the first `rank` columns are independent."""
    k = design.hi.shape[1]
    if rank is None:
        basis = orthonormalise(design, noise, DEPENDENT)
        if basis.condition <= DEPENDENT:
            return Likelihood(design, y, noise, solve(design, y, noise, basis), np.zeros((k, 0)))
    if rank == k:
        return Likelihood(design, y, noise, solve(design, y, noise), np.zeros((k, 0)))
    balance = _balance(design.hi)
    kept = _independent(design, balance) if rank is None else np.arange(k) < rank
    solved = solve(design[:, kept], y, noise)
    spread = Twofold.of(np.eye(k)[:, kept])
    padded = replace(solved, value=spread @ solved.value, factor=spread @ solved.factor)
    return Likelihood(design, y, noise, padded, _null_space(design, kept, balance))


def rank_of_powers(x: Array, degree: int) -> int:
    """Powers of x are independent up to the number of distinct x, however alike they look."""
    k = degree + 1
    return k if len(np.unique(x[: 100 * k])) >= k else min(len(np.unique(x)), k)


def _balance(design: Array) -> Noise:
    """Weights that make the rows equal in size, since rank does not depend on the errors."""
    return Noise(power_of_two((np.abs(design) / power_of_two(np.abs(design).max(0))).max(1)))


def _independent(design: Twofold, balance: Noise) -> NDArray[np.bool_]:
    from scipy.linalg import qr

    kept = np.ones(design.hi.shape[1], dtype=bool)
    while (basis := orthonormalise(design[:, kept], balance, DEPENDENT)).condition > DEPENDENT:
        directions, sizes, _ = np.linalg.svd(basis.scaled)
        count = max(1, np.sum(sizes > max(DEPENDENT, 1e-12 * sizes[0])))
        order = qr(directions[:, :count].T, mode="r", pivoting=True)[1]
        kept[np.flatnonzero(kept)[order[:count]]] = False
    return kept


def _null_space(design: Twofold, kept: NDArray[np.bool_], balance: Noise) -> Array:
    """Write each other column in terms of the kept ones, dropping what is only rounding."""
    null = np.eye(len(kept))[:, ~kept]
    columns = design[:, kept]
    basis = orthonormalise(columns, balance)
    sizes = np.linalg.norm(balance.whiten(columns.hi), axis=0)
    sensitivity = np.linalg.norm(basis.factor.hi, axis=1)
    for i, other in enumerate(design.hi[:, ~kept].T):
        weights = solve(columns, other, balance, basis).value.hi[:, 0]
        rounding = np.minimum(8 * EPSILON * sensitivity, 1e-6 / sizes) * (sizes @ np.abs(weights))
        null[kept, i] = np.where(np.abs(weights) > rounding, -weights, 0)
    return null

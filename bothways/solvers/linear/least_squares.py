"""Generalised least squares that keeps its digits on a badly conditioned design."""

from dataclasses import dataclass, replace

import numpy as np

from bothways.errors import InputError
from bothways.results import Array
from bothways.solvers.linear.twofold import Twofold, power_of_two
from bothways.validate.arrays import EPSILON

WELL_CONDITIONED = 1e3
WORST_CONDITION = 1e23


@dataclass(frozen=True, eq=False)
class Noise:
    """Errors `sd`, and for each correlated run of rows the Cholesky factor of its correlations."""

    sd: Array
    runs: tuple[tuple[int, Array], ...] = ()

    @classmethod
    def of(cls, cov: Array) -> "Noise":
        sd = np.sqrt(np.diag(cov))
        return cls(sd, ((0, np.linalg.cholesky(cov / sd / sd[:, None])),))

    @classmethod
    def of_points(cls, n: int, sigma: Array | float | None, cov: Array | None) -> "Noise":
        """With neither `sigma` nor `cov`, each error is 1."""
        return cls(np.full(n, 1.0 if sigma is None else sigma)) if cov is None else cls.of(cov)

    def followed_by(self, other: "Noise") -> "Noise":
        shifted = tuple((len(self.sd) + first, lower) for first, lower in other.runs)
        return Noise(np.concatenate([self.sd, other.sd]), self.runs + shifted)

    def log_density(self, chi2: float) -> float:
        """Of this Gaussian noise, with its constant, where the whitened squares sum to `chi2`."""
        links = sum(np.log(np.diag(lower)).sum() for _, lower in self.runs)
        return float(-chi2 / 2 - np.log(self.sd * np.sqrt(2 * np.pi)).sum() - links)

    def whiten(self, columns: Array) -> Array:
        """W·columns, where WᵀW is the inverse of the covariance."""
        return self._decorrelate(columns / self.sd[:, None], "N")

    def whiten_transposed(self, columns: Array) -> Array:
        return self._decorrelate(columns.copy("K"), "T") / self.sd[:, None]

    def _decorrelate(self, columns: Array, transposed: str) -> Array:
        for first, lower in self.runs:
            from scipy.linalg import solve_triangular  # slow to import, and seldom needed

            rows = slice(first, first + len(lower))
            columns[rows] = solve_triangular(
                lower, columns[rows], trans=transposed, lower=True, check_finite=False
            )
        return columns


@dataclass(frozen=True, eq=False)
class Basis:
    """W·H·factor = `orthonormal`, so factor·factorᵀ is the covariance of the solution.

    `scaled` is `factor` for the design with columns of equal size and a norm of 1: its norm is
    the condition number, whatever the units. `log_volume` is ln |det factor|, which the rounded
    `factor` would not give if the columns are nearly alike.
    """

    factor: Twofold
    orthonormal: Array
    scaled: Array
    log_volume: float

    @property
    def condition(self) -> float:
        return float(np.linalg.norm(self.scaled))


@dataclass(frozen=True, eq=False)
class Projection:
    """`value` is a column, and `residuals` are whitened. The rest is as in `Basis`."""

    value: Twofold
    factor: Twofold
    orthonormal: Array
    residuals: Array
    log_volume: float

    @property
    def chi2(self) -> float:
        return float(self.residuals @ self.residuals)


def orthonormalise(design: Twofold, noise: Noise, give_up: float = WORST_CONDITION) -> Basis:
    """QR of the design, then of the design times the factor so far, taken in twofold precision.

    Each pass takes up to 15 digits off the condition number.
    """
    block = noise.whiten(design.hi)
    k = block.shape[1]
    unit = power_of_two(np.abs(block).max(axis=0))
    block /= unit
    factor, norm = Twofold.of(np.diag(1 / unit)), 0.0
    log_volume = -float(np.log(unit).sum())
    while True:
        _, sizes, rotation = np.linalg.svd(np.linalg.qr(block, mode="r"))
        sizes = np.pad(sizes, (0, k - len(sizes)))
        largest = sizes.max(initial=0.5)
        norm = norm or largest
        lengths = np.maximum(sizes, EPSILON * largest)
        step, log_volume = rotation.T / lengths, log_volume - float(np.log(lengths).sum())
        factor = factor @ Twofold.of(step)
        scaled = factor.hi * unit[:, None] * norm
        if np.all(sizes * WELL_CONDITIONED > largest) or not np.linalg.norm(scaled) <= give_up:
            return Basis(factor, (step.T @ block.T).T, scaled, log_volume)
        block = noise.whiten((design @ factor).hi)


def solve(design: Twofold, y: Array, noise: Noise, basis: Basis | None = None) -> Projection:
    """Minimise |W(y − H·value)|² for a design H of full column rank.

    The plain solution is good to 13 digits, so one step of refinement, with the residuals and
    the gradient in twofold precision, is enough however large the residuals are.
    """
    basis = basis or orthonormalise(design, noise)
    if not basis.condition <= WORST_CONDITION:
        raise InputError(
            "the columns of the design are too nearly alike for floating point: subtract an "
            "offset from x, or use fewer parameters or a narrower prior"
        )
    target, factor, orthonormal = y[:, None], basis.factor, basis.orthonormal
    value = factor @ Twofold.of(orthonormal.T @ noise.whiten(target))
    left = Twofold.of(target) + design @ -value
    # In units of the first error, equal errors weight the residuals without rounding them.
    unit = noise.sd[0]
    relative = replace(noise, sd=noise.sd / unit)
    hi, lo = (relative.whiten_transposed(relative.whiten(part)) for part in (left.hi, left.lo))
    step = (factor.T @ (design.T @ Twofold(hi, lo))).hi / unit / unit
    residuals = (noise.whiten(left.hi) - orthonormal @ step)[:, 0]
    value += factor @ Twofold.of(step)
    return Projection(value, factor, orthonormal, residuals, basis.log_volume)

"""A least-squares fit, against the residuals of the PyMC model at PyMC's own optimum."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bothways.checking.estimates import ROUNDINGS, estimate_rows, rounding_allowance
from bothways.results import DEFAULT_LEVEL, Array, Check, Estimate, LeastSquares, Row
from bothways.results.failures import judged
from bothways.results.levels import normal_quantile
from bothways.results.verdict import combine
from bothways.validate.arrays import EPSILON

CHI2_TOLERANCE = 1e-6
# Of the largest singular value: where PyMC has found a ridge, a direction this weak lies along it.
RIDGE = 1e-9


@dataclass(frozen=True, eq=False, kw_only=True)
class Residuals:
    """A model's (data − mean) / noise at the parameters `point`, and their Jacobian in `names`.

    `sizes` are the data over their noise, and `noise` its typical size. `held` marks parameters on
    a bound, and `unfixed` those on a ridge.
    If the data are counts, `expected` has their means, and χ² is Pearson's.
    """

    names: list[str]
    point: Array
    values: Array
    jacobian: Array
    sizes: Array
    held: NDArray[np.bool_]
    unfixed: NDArray[np.bool_]
    noise_known: bool
    noise: float
    expected: Array | None = None

    @cached_property
    def chi2(self) -> float:
        return float(self.values @ self.values)

    @cached_property
    def chi2_rounding(self) -> float:
        terms = self.sizes + np.abs(self.jacobian) @ np.abs(self.point)
        slip = ROUNDINGS * EPSILON * float(np.linalg.norm(terms))
        return slip * (2 * math.sqrt(self.chi2) + slip)


def check_least_squares(
    stated: LeastSquares, residuals: Residuals, level: float = DEFAULT_LEVEL, precision: float = 0.0
) -> Check:
    """`precision` is how closely, in sd, the searches settle a fit that has no closed form."""
    factor = _covariance_factor(residuals)
    dof = len(residuals.values) - factor.shape[1] - int(residuals.held.sum())
    if not residuals.noise_known and residuals.chi2 <= residuals.chi2_rounding:
        return Check.skipped("least-squares fit", "no residual is left to estimate the noise from")
    factor[residuals.held | residuals.unfixed] = np.nan
    if not residuals.noise_known:
        factor *= math.sqrt(residuals.chi2 / dof)
    value = np.where(residuals.unfixed, np.nan, residuals.point)

    def ends(level: float) -> Array:
        known = residuals.noise_known
        z = normal_quantile(level) if known else special.stdtrit(dof, (1 + level) / 2)
        return np.asarray(value[:, None] + z * np.outer(np.linalg.norm(factor, axis=1), [-1, 1]))

    found = Estimate(
        kind="least_squares",
        names=residuals.names,
        value=value,
        cov=factor @ factor.T,
        factor=factor,
        ends=ends,
        interval_kind=stated.interval_kind,
    ).subset(stated.names)
    if (np.isnan(found.value) != np.isnan(stated.value)).any():
        reason = "Least squares and PyMC differ on which parameters the data fix."
        return Check.mismatch("least-squares existence", "the fit", reason)
    allowance = max(rounding_allowance(found), precision)
    if not residuals.noise_known:
        allowance = max(allowance, residuals.chi2_rounding / residuals.chi2)
    rows = estimate_rows(found, stated, allowance, level)
    rows += _goodness_rows(stated, residuals, dof, allowance)
    checks = [judged(rows, ("PyMC", "least squares"))]
    if allowance > 1:
        checks.append(Check.doubtful("Rounding can move the fit by more than its errors."))
    return combine(checks)


def _covariance_factor(residuals: Residuals) -> Array:
    """F with F·Fᵀ = (JᵀJ)⁻¹, and a column for each direction that the data fix."""
    moving = residuals.jacobian[:, ~residuals.held]
    scale = np.linalg.norm(moving, axis=0)
    scale[scale == 0] = 1
    _, singular, axes = np.linalg.svd(np.linalg.qr(moving / scale, mode="r"), full_matrices=False)
    fixed = singular > RIDGE * singular.max(initial=0) * residuals.unfixed.any()
    factor = np.zeros((len(residuals.names), fixed.sum()))
    factor[~residuals.held] = axes[fixed].T / singular[fixed] / scale[:, None]
    return factor


def _goodness_rows(
    stated: LeastSquares, residuals: Residuals, dof: int, allowance: float
) -> list[Row]:
    def row(what: str, found: float, expected: float, limit: float) -> Row:
        return Row(
            statistic=what,
            parameter="the fit",
            found=found,
            expected=expected,
            distance=found - expected,
            limit=limit,
            unit="",
        )

    total = residuals.chi2
    if stated.pools is not None and residuals.expected is not None:
        total, dof = _pooled(residuals, residuals.expected, stated.pools)
    rows = [row("number of degrees of freedom", dof, stated.dof, 0.5)]
    # With the noise estimated there is no χ², and a stated one fails against NaN.
    chi2 = total if residuals.noise_known else math.nan
    slack = CHI2_TOLERANCE * (1 + total) + residuals.chi2_rounding + allowance**2
    if residuals.expected is not None:
        # Pearson's χ² is not what the fit minimised, so it changes to first order.
        slack += allowance * (1 + total)
    if stated.chi2 is not None:
        rows.append(row("χ²", chi2, stated.chi2, slack))
    if stated.noise_sd is not None:
        scatter = residuals.noise * math.sqrt(total / dof)
        rows.append(row("noise", scatter, stated.noise_sd, (CHI2_TOLERANCE + allowance) * scatter))
    if stated.p_value is not None:
        most, p, least = special.chdtrc(dof, np.maximum(chi2 + slack * np.array([-1, 0, 1]), 0))
        limit = np.nan_to_num(most - least + CHI2_TOLERANCE * p) + np.finfo(float).tiny
        rows.append(row("p-value", float(p), stated.p_value, float(limit)))
    return rows


def _pooled(residuals: Residuals, expected: Array, pools: NDArray[np.intp]) -> tuple[float, int]:
    """Pearson's χ² of the groups, less what a refit to them would take out, and its dof."""
    totals = np.bincount(pools, expected)
    columns = np.vstack([residuals.values, residuals.jacobian.T[~residuals.held]])
    values, *slopes = (np.bincount(pools, own * np.sqrt(expected)) for own in columns)
    design = np.reshape(slopes, (-1, len(totals))).T / np.sqrt(totals)[:, None]
    design /= np.maximum(np.linalg.norm(design, axis=0), np.finfo(float).tiny)
    step, _, rank, _ = np.linalg.lstsq(design, values / np.sqrt(totals), rcond=RIDGE)
    return float(np.sum((values / np.sqrt(totals) - design @ step) ** 2)), len(totals) - int(rank)

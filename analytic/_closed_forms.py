"""The estimates of a linear model that have closed forms."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from bothways.analytic._likelihood import Likelihood
from bothways.analytic._linear_marginals import NoiseScale, Normal, Student
from bothways.results import Array, Estimate, Kind, LeastSquares, Marginal, Posterior
from bothways.results.levels import normal_quantile
from bothways.results.rounding import listed

PERFECT = "The fit is perfect: no residual is left from which to estimate the noise"


def least_squares(fit: Likelihood, names: list[str], noise_known: bool) -> LeastSquares:
    """Errors from the given noise, or from s² = RSS / dof with Student's t intervals."""
    scale = 1.0 if noise_known else residual_sd(fit)
    value, factor = _fixed_part(fit, scale)
    raised, notes = _unfixed(fit, names)
    cov, dof, chi2 = factor @ factor.T, fit.dof, fit.solved.chi2
    estimate = LeastSquares(
        names=names, value=value, cov=cov, factor=factor, dof=dof, raised=raised, notes=notes
    )
    if noise_known and not dof:
        return replace(estimate, chi2=0.0)
    if noise_known:
        return replace(estimate, chi2=chi2, p_value=float(special.chdtrc(dof, chi2)))

    def ends(level: float) -> Array:
        reach = special.stdtrit(dof, (1 - level) / 2) * estimate.sd
        return np.column_stack([value + reach, value - reach])

    about = (
        f"The noise is estimated from the residuals: s = {scale:.5g}, on {dof} degrees of freedom."
    )
    notes = (f"{PERFECT}." if fit.perfect else about, *notes)
    return replace(estimate, ends=ends, interval_kind="Student's t", notes=notes)


def residual_sd(fit: Likelihood) -> float:
    if not fit.dof:
        return math.nan
    return 0.0 if fit.perfect else math.sqrt(fit.solved.chi2 / fit.dof)


def known_noise_optimum(kind: Kind, fit: Likelihood, names: list[str]) -> Estimate:
    """The log likelihood is a parabola, so its profile interval is value ± z·sd."""
    value, factor = _fixed_part(fit, 1.0)
    raised, notes = _unfixed(fit, names)
    cov = factor @ factor.T
    return Estimate(
        kind=kind, names=names, value=value, cov=cov, factor=factor, raised=raised, notes=notes
    )


def unknown_noise_optimum(kind: Kind, fit: Likelihood, names: list[str]) -> Estimate:
    """The maximum of σ⁻ᵐ exp(−RSS / 2σ²): m is n, and one more under the prior 1/σ."""
    if fit.perfect:
        why = f"{PERFECT}, and the likelihood grows without limit as sigma goes to 0."
        return Estimate.missing(kind, names, "not_converged", why)
    m = len(fit.y) + (kind == "map")
    sigma = math.sqrt(fit.solved.chi2 / m)
    coefficients, factor = _fixed_part(fit, sigma)
    sd = np.linalg.norm(factor, axis=1)

    def ends(level: float) -> Array:
        rise = normal_quantile(level) ** 2 / m
        reach = np.outer(sd * math.sqrt(m * math.expm1(rise)), [-1, 1])
        return np.vstack([coefficients[:, None] + reach, sigma * _scale_ratios(rise)])

    raised, notes = _unfixed(fit, names)
    whole = with_sigma(factor, sigma / math.sqrt(2 * m))
    return Estimate(
        kind=kind,
        names=names,
        value=np.append(coefficients, sigma),
        cov=whole @ whole.T,
        factor=whole,
        ends=ends,
        raised=raised,
        notes=notes,
    )


def gaussian_posterior(names: list[str], mean: Array, factor: Array) -> Posterior:
    sd = np.linalg.norm(factor, axis=1)
    return Posterior(
        names=names,
        value=mean,
        cov=factor @ factor.T,
        factor=factor,
        marginal=lambda i: Normal(mean[i], sd[i]),
        generate=lambda n, rng: mean + rng.standard_normal((n, len(mean))) @ factor.T,
    )


def student_posterior(fit: Likelihood, names: list[str]) -> Posterior:
    """Under flat priors and 1/σ, the coefficients are Student's t and RSS / σ² is χ²."""
    centre, unit = _fixed_part(fit, 1.0)
    k, dof, rss = len(centre), fit.dof, fit.solved.chi2
    scales = np.linalg.norm(unit, axis=1) * math.sqrt(rss / dof)

    def marginal(i: int) -> Marginal:
        return Student(centre[i], scales[i], dof) if i < k else NoiseScale(rss, dof)

    def generate(n: int, rng: np.random.Generator) -> Array:
        sigma = np.sqrt(rss / rng.chisquare(dof, (n, 1)))
        return np.hstack([centre + sigma * rng.standard_normal((n, k)) @ unit.T, sigma])

    mean_sigma = math.sqrt(rss) * mean_inverse_chi(dof)
    value = np.append(centre if dof > 1 else np.full(k, np.nan), mean_sigma)
    if dof > 2:
        mean_square = rss / (dof - 2)
        factor = with_sigma(unit * math.sqrt(mean_square), math.sqrt(mean_square - mean_sigma**2))
        cov, notes = factor @ factor.T, []
    else:
        factor, cov = None, np.where(np.eye(k + 1) * dof == 2, np.inf, np.nan)
        lacking = "variance" if dof == 2 else "mean or variance"
        notes = [f"With so few points the posterior has no finite {lacking}: read the interval."]
    return Posterior(
        names=names,
        value=value,
        cov=cov,
        factor=factor,
        marginal=marginal,
        generate=generate,
        notes=tuple(notes),
    )


def why_improper(fit: Likelihood, names: list[str], noise_known: bool, flat: bool) -> str | None:
    if not noise_known and fit.perfect:
        return f"{PERFECT}, and the posterior piles up at sigma = 0. Give sigma."
    return _unfixed(fit, names)[1][0] if flat and not fit.fixed.all() else None


def mean_inverse_chi(dof: int) -> float:
    """The mean of 1/χ."""
    return float(math.sqrt(0.5) / special.poch((dof - 1) / 2, 0.5)) if dof > 1 else math.inf


def with_sigma(factor: Array, sd: float) -> Array:
    """`factor` with a last parameter that is uncorrelated with the others."""
    whole = np.pad(factor, (0, 1))
    whole[-1, -1] = sd
    return whole


def _fixed_part(fit: Likelihood, scale: float) -> tuple[Array, Array]:
    """The solution and its factor, with NaN for what the data do not fix."""
    known = np.where(fit.fixed, 1.0, np.nan)
    factor = fit.solved.factor.hi if fit.solved.factor.hi.size else np.zeros((len(known), 1))
    return fit.solved.value.hi[:, 0] * known, factor * scale * known[:, None]


def _unfixed(fit: Likelihood, names: list[str]) -> tuple[frozenset[str], tuple[str, ...]]:
    if loose := [names[i] for i in np.flatnonzero(~fit.fixed)]:
        return frozenset({"not_identifiable"}), (f"The data do not fix {listed(loose)}.",)
    return frozenset(), ()


def _scale_ratios(rise: float) -> Array:
    """Both σ/σ̂ at which eᵗ − 1 − t = rise, for t = ln(σ̂²/σ²). Newton cannot overshoot here."""
    t = np.array([0, -rise]) + math.sqrt(2 * rise) * np.array([1, -1])
    for _ in range(30):
        t -= (np.expm1(t) - t - rise) / np.expm1(t)
    return np.asarray(np.exp(-t / 2))

"""The estimates of a linear model that have closed forms."""

import math
from typing import Any

import numpy as np
from scipy import special

from bothways.results import Array, Kind, LeastSquares, Marginal, PointEstimate, Posterior
from bothways.results.levels import normal_quantile
from bothways.results.rounding import listed
from bothways.solvers.distributions import NoiseScale, Normal, Student
from bothways.solvers.linear.likelihood import Likelihood
from bothways.solvers.profiles import Parabola, Refitting
from bothways.solvers.separable import FewPeaks, Fits

PERFECT = "The fit is perfect: no residual is left from which to estimate the noise"
LEAST_NOISE = 1e-12  # times its estimate: the smallest σ that a profile tries


def with_known_noise(
    names: list[str], value: Array, factor: Array, chi2: float | None, dof: int, **more: Any
) -> LeastSquares:
    """Least squares with the errors as given, and so with a χ² test."""
    p_value = float(special.chdtrc(dof, chi2)) if dof and chi2 is not None else None
    fit: dict[str, Any] = {"cov": factor @ factor.T, "chi2": chi2, "p_value": p_value} | more
    return LeastSquares(names=names, value=value, factor=factor, dof=dof, **fit)


def with_estimated_noise(
    names: list[str], value: Array, factor: Array, noise_sd: float, dof: int, **more: Any
) -> LeastSquares:
    """Least squares with errors from s² = RSS / dof, and so with Student's intervals."""
    student = Student(value, np.linalg.norm(factor, axis=1), dof)
    own = {"interval_kind": "Student's t", "ends": student.central, "noise_sd": noise_sd}
    return with_known_noise(names, value, factor, None, dof, **own | more)


def least_squares(fit: Likelihood, names: list[str], noise_known: bool) -> LeastSquares:
    (raised, notes), dof = _unfixed(fit, names), fit.dof
    if noise_known:
        chi2 = fit.solved.chi2 if dof else 0.0
        return with_known_noise(
            names, *_fixed_part(fit, 1.0), chi2, dof, raised=raised, notes=notes
        )
    s = residual_sd(fit)
    notes = (f"{PERFECT}.", *notes) if fit.perfect else notes
    return with_estimated_noise(names, *_fixed_part(fit, s), s, dof, raised=raised, notes=notes)


def residual_sd(fit: Likelihood) -> float:
    if not fit.dof:
        return math.nan
    return 0.0 if fit.perfect else math.sqrt(fit.solved.chi2 / fit.dof)


def gaussian_optimum(
    kind: Kind, names: list[str], value: Array, factor: Array, **more: Any
) -> PointEstimate:
    """The log density is a parabola, so its profile interval is value ± z·sd."""
    profiler, cov = Parabola(value, np.linalg.norm(factor, axis=1)), factor @ factor.T
    return PointEstimate(
        kind=kind, names=names, value=value, cov=cov, factor=factor, profiler=profiler, **more
    )


def known_noise_optimum(kind: Kind, fit: Likelihood, names: list[str]) -> PointEstimate:
    (raised, notes), height = _unfixed(fit, names), fit.noise.log_density(fit.solved.chi2)
    value, factor = _fixed_part(fit, 1.0)
    return gaussian_optimum(
        kind, names, value, factor, log_density=height, raised=raised, notes=notes
    )


def unknown_noise_optimum(kind: Kind, fit: Likelihood, names: list[str]) -> PointEstimate:
    """The maximum of σ⁻ᵐ exp(−RSS / 2σ²): m is n, and one more under the prior 1/σ."""
    if fit.perfect:
        why = f"{PERFECT}, and the likelihood grows without limit as sigma goes to 0."
        return PointEstimate.missing(kind, names, "not_converged", why)
    m = len(fit.y) + (kind == "map")
    sigma, (raised, notes) = math.sqrt(fit.solved.chi2 / m), _unfixed(fit, names)
    coefficients, factor = _fixed_part(fit, sigma)
    k, sigma_sd = len(coefficients), sigma / math.sqrt(2 * m)
    value, whole = np.append(coefficients, sigma), _with_sigma(factor, sigma_sd)

    def given(noise: Array) -> Fits:
        ratio, mean = noise / sigma, np.broadcast_to(coefficients, (len(noise), k))
        return Fits(
            mean, factor[None], ratio[:, None], deviance=m * (2 * np.log(ratio) + ratio**-2)
        )

    def ends(level: float) -> Array:
        reach, ratios = profile_reach(m, level)
        half = np.outer(np.linalg.norm(factor, axis=1) * reach, [-1, 1])
        return np.vstack([coefficients[:, None] + half, sigma * ratios])

    along_sigma = FewPeaks(given, (LEAST_NOISE * sigma, math.inf), k, value[-1:], sigma_sd)
    return PointEstimate(
        kind=kind,
        names=names,
        value=value,
        cov=whole @ whole.T,
        factor=whole,
        ends=ends,
        profiler=Refitting(value, along_sigma.held),
        log_density=fit.noise.log_density(m) - m * math.log(sigma),
        raised=raised,
        notes=notes,
    )


def profile_reach(m: int, level: float) -> tuple[float, Array]:
    """With σ unknown: a coefficient's profile interval in its own errors, and σ's two ends over σ̂.

    Those have eᵗ − 1 − t = z²/m, for t = ln(σ̂²/σ²). Newton's method cannot overshoot here.
    """
    rise = normal_quantile(level) ** 2 / m
    t = np.array([0, -rise]) + math.sqrt(2 * rise) * np.array([1, -1])
    for _ in range(30):
        t -= (np.expm1(t) - t - rise) / np.expm1(t)
    return math.sqrt(m * math.expm1(rise)), np.exp(-t / 2)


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
        factor = _with_sigma(unit * math.sqrt(mean_square), math.sqrt(mean_square - mean_sigma**2))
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


def _with_sigma(factor: Array, sd: float) -> Array:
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

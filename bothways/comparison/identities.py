"""The model's log posterior and log likelihood, held to the exact ones at the same points."""

from functools import partial

import numpy as np

from bothways.checking import compare_densities, rounding_allowance
from bothways.checking.densities import IDENTITY, LogDensity, spread_out
from bothways.discovery import ModelDensity
from bothways.inference import DiscreteFit, Fit, Marginal, log_posterior
from bothways.results import Array, Check, Estimate, MarginalEstimate, Solution
from bothways.results.rounding import listed

POINTS = 48
LIKELIHOOD_IDENTITY = "likelihood identity"


def density_identity(
    mode: Estimate, exact: Solution, rng: np.random.Generator
) -> tuple[Check, float]:
    """The check, and the rounding that it measured in the log density."""
    if (log_density := exact.posterior.log_density) is None:
        return Check.skipped(IDENTITY, "the exact side states no log density"), 0.0
    return _identity(IDENTITY, mode, log_density, exact, rng)


def likelihood_identity(
    best: Estimate, exact: Solution, rng: np.random.Generator
) -> tuple[Check, float]:
    """The same for ln L, within the prior's support: beyond it a formula may well go on."""
    log_likelihood, log_density = exact.log_likelihood, exact.posterior.log_density
    if log_likelihood is None or exact.mle.names != exact.posterior.names:
        return Check.skipped(LIKELIHOOD_IDENTITY, "the exact side states no log likelihood"), 0.0

    def within_support(points: Array) -> Array:
        allowed = True if log_density is None else log_density(points) > -np.inf
        return np.where(allowed, log_likelihood(points), -np.inf)

    return _identity(LIKELIHOOD_IDENTITY, best, within_support, exact, rng)


def _identity(
    statistic: str, fit: Estimate, expected: LogDensity, exact: Solution, rng: np.random.Generator
) -> tuple[Check, float]:
    names = exact.posterior.names
    if (log_density := log_density_of(fit)) is None:
        return Check.skipped(statistic, "PyMC's side has no such density"), 0.0
    if extra := sorted(set(names) ^ set(fit.names)):
        return Check.skipped(statistic, f"only one side has {listed(extra)}"), 0.0
    order = [exact.posterior.index(name) for name in fit.names]

    # The check nudges its points, which must leave whole numbers whole.
    def found(points: Array) -> Array:
        return log_density(exact.posterior.rounded(points)[:, order])

    def stated(points: Array) -> Array:
        return expected(exact.posterior.rounded(points))

    # The likelihood is tried at the posterior's points too, so the MAP sets the rounding of both.
    resolution = rounding_allowance(exact.map)
    return compare_densities(found, stated, spread_out(_points(exact, rng)), resolution, statistic)


def log_density_of(estimate: Estimate) -> LogDensity | None:
    """What PyMC's side maximised, as a function of all its names, with nothing integrated out."""
    if isinstance(estimate, DiscreteFit):
        stacked = estimate.quantities.found.density
        return ModelDensity(stacked.graphs, stacked.target, stacked.data).compiled
    fit = estimate.outer if isinstance(estimate, MarginalEstimate) else estimate
    if not isinstance(fit, Fit):
        return None
    density = fit.optimum.density
    return partial(
        log_posterior, density.given_effects() if isinstance(density, Marginal) else density
    )


def _points(exact: Solution, rng: np.random.Generator) -> Array:
    """The posterior's draws or, as an improper one has none, points round the mode."""
    if exact.posterior.proper:
        return exact.posterior.draw(POINTS, rng)
    centre = np.where(np.isfinite(exact.map.value), exact.map.value, 1.0)
    width = np.where(np.isfinite(exact.map.sd) & (exact.map.sd > 0), exact.map.sd, 1.0)
    return centre + width * rng.standard_normal((POINTS, len(centre)))

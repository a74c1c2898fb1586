"""An exact posterior for a user's own model, from its log density and with no sampling.

It is there to check the optimiser and the sampler, so it takes nothing from them on trust. Its
ranges are the model's declared supports, it looks for the mass itself, and it is then held to
PyMC's own uncompiled log density.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from bothways.checking import check_density, compare_densities, rounding_allowance
from bothways.comparison.identities import spread_out
from bothways.comparison.mass import survey
from bothways.inference import (
    OUT_OF_REACH,
    Density,
    Fit,
    graphs_of,
    log_posterior,
    model_logp,
    parameter_ranges,
)
from bothways.results import Array, Check, Estimate, Posterior
from bothways.solvers.quadrature import integrate

GAUSSIAN = "a Gaussian, since the log density is exactly quadratic"
QUADRATURE = "quadrature of the model's log density"
PEAK = "quadrature of the peak alone (far from it, at a negligible density, the integral diverges)"
IDENTITY = "reference identity"
# PyMC's own density is interpreted a point at a time, so it gets few of them.
POINTS, FAR_POINTS = 16, 24
# A peak stands alone if cutting it off this much higher, in ln p, changes its sd by under 1%.
HIGHER_CUT, SAME_SD = 5.0, 0.01


@dataclass(frozen=True, eq=False)
class ModelReference:
    """`check` holds `posterior` to PyMC's own density. `peaks` are where it found mass."""

    posterior: Posterior
    method: str
    check: Check
    peaks: Array


def find_reference(
    model: Any, mode: Fit, rng: np.random.Generator, *, sampled: bool = True
) -> ModelReference | None:
    """None if the model has no structure to use. Quadrature may raise its own error.

    A posterior that is improper only far from its peak may still have been `sampled`. Only then is
    the peak integrated alone, which is slow.
    """
    density = Density(graphs_of(model), "map")
    if is_gaussian(mode) and mode.factor is not None:
        posterior = _gaussian(mode.names, mode.value, mode.factor)
        check = _identity(posterior, density, rng)
        return ModelReference(posterior, GAUSSIAN, check, mode.value[None])
    if density.size > 2 or density.size != len(mode.names):
        return None
    ranges = parameter_ranges(density)
    peaks, grid = survey(partial(log_posterior, density), ranges)
    # The optimiser's mode is one more place to look, and no more than that.
    peaks = np.vstack([peaks, mode.value, density.parameters(density.start[None])])
    peaks = peaks[np.isfinite(peaks).all(axis=1)]
    posterior, method = _by_quadrature(density, mode.names, ranges, peaks, sampled)
    if not posterior.proper:
        return ModelReference(posterior, method, Check(verdict=None, rows=()), peaks)
    check = _identity(posterior, density, rng)
    if check.verdict == "agree":
        check = _missed_mass(density, posterior, rng.choice(grid, FAR_POINTS)) or check
    return ModelReference(posterior, method, check, peaks)


def is_gaussian(mode: Estimate) -> bool:
    """Whether PyMC's side found its posterior to be the Gaussian of its mode and curvature."""
    if not isinstance(mode, Fit) or mode.raised:
        return False
    return mode.optimum.found.quadratic and not mode.optimum.density.graphs.is_transformed


def _by_quadrature(
    density: Density, names: list[str], ranges: Array, starts: Array, sampled: bool
) -> tuple[Posterior, str]:
    whole = integrate(partial(log_posterior, density), names, ranges, starts=starts)
    top = log_posterior(density, starts).max()
    if whole.proper or not sampled or not np.isfinite(top):
        return whole, QUADRATURE

    def peak_above(floor: float) -> Posterior:
        def near_peak(values: Array) -> Array:
            height = log_posterior(density, values)
            return np.where(height > floor, height, -np.inf)

        return integrate(near_peak, names, ranges, starts=starts)

    # A tail that falls too slowly is cut off too, but then the answer depends on the cut.
    if (peak := peak_above(top - OUT_OF_REACH)).proper:
        narrower = peak_above(top - OUT_OF_REACH + HIGHER_CUT)
        if np.allclose(peak.sd, narrower.sd, rtol=SAME_SD, atol=0):
            return peak, PEAK
    return whole, QUADRATURE


def _identity(posterior: Posterior, density: Density, rng: np.random.Generator) -> Check:
    """At the reference's own draws and round them, it must be PyMC's density."""
    log_density = posterior.log_density
    assert log_density is not None
    points, resolution = spread_out(posterior.draw(POINTS, rng)), rounding_allowance(posterior)
    ours, theirs = log_density(points), _logp(density, points)
    # Where neither has any mass to speak of, they may overflow or be cut off differently.
    weighty = (ours > ours.max() - OUT_OF_REACH / 2) | (theirs > theirs.max() - OUT_OF_REACH / 2)
    check = check_density(ours[weighty], theirs[weighty], resolution, statistic=IDENTITY)
    if check.verdict == "agree":
        return check
    # Measuring the rounding takes nine times as many points, so it waits for a reason.
    own = partial(_logp, density)
    return compare_densities(log_density, own, points[weighty], resolution, IDENTITY)[0]


def _missed_mass(density: Density, posterior: Posterior, far: Array) -> Check | None:
    """A failure, if far from the draws PyMC has a density where the compiled one has none."""
    far = far[np.isneginf(log_posterior(density, far))]
    far = far[np.isfinite(density.coordinates(far)).all(axis=1)]
    typical = np.median(log_posterior(density, posterior.draw(POINTS, 0)))
    if not len(far) or not (_logp(density, far) > typical).any():
        return None
    reason = "PyMC gives the model a high density where its compiled form gives none."
    return Check.mismatch(IDENTITY, "the support", reason)


def _logp(density: Density, points: Array) -> Array:
    return np.asarray(np.fmax(model_logp(density, points), -np.inf))


def _gaussian(names: list[str], mean: Array, factor: Array) -> Posterior:
    sd = np.linalg.norm(factor, axis=1)
    # Rows of like size keep the inverse accurate when the parameters' units differ widely.
    inverse = np.linalg.inv(factor / sd[:, None])

    def log_density(points: Array) -> Array:
        return np.asarray(-np.square((points - mean) / sd @ inverse.T).sum(axis=1) / 2)

    return Posterior(
        names=names,
        value=mean,
        cov=factor @ factor.T,
        factor=factor,
        marginal=lambda i: stats.norm(mean[i], sd[i]),
        generate=lambda n, rng: mean + rng.standard_normal((n, len(factor))) @ factor.T,
        log_density=log_density,
    )

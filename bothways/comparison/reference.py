"""An exact posterior for a user's own model, from its log density and with no sampling."""

from functools import partial

import numpy as np
from scipy import stats

from bothways.inference.fit import Fit
from bothways.inference.locate import locate
from bothways.inference.points import log_posterior, parameter_ranges
from bothways.inference.propriety import OUT_OF_REACH, find_plateau
from bothways.inference.state import norm
from bothways.results import Array, Posterior
from bothways.solvers.quadrature import integrate

GAUSSIAN = "a Gaussian, since the log density is exactly quadratic"
QUADRATURE = "quadrature of the model's log density"
PEAK = "quadrature of the peak alone (far from it, at a negligible density, the integral diverges)"


def find_reference(mode: Fit) -> tuple[Posterior, str] | None:
    """The posterior and its method, from the model's MAP. Quadrature may raise its own error."""
    density = mode.optimum.density
    if mode.optimum.found.quadratic and not density.graphs.is_transformed:
        return _gaussian(mode), GAUSSIAN
    if density.size > 2 or density.size != len(mode.names):
        return None
    # With the transforms' Jacobian there is a mode even where the MAP is on a bound, or missing.
    inner = locate(density.of("posterior"))
    if (plateau := find_plateau(inner)) and plateau.reachable:
        return Posterior.missing(
            "posterior", mode.names, "improper", f"Here {plateau}."
        ), QUADRATURE
    points = [inner.state.point[inner.state.regular], inner.density.start[None]]
    if (rivals := inner.found.rivals) is not None:
        points.append(rivals.point[rivals.regular])
    ranges, starts = parameter_ranges(density), inner.density.parameters(np.vstack(points))
    whole = integrate(partial(log_posterior, density), mode.names, ranges, starts=starts)
    if whole.proper or not inner.state.regular[0]:
        return whole, QUADRATURE
    floor = log_posterior(density, starts[:1])[0] - OUT_OF_REACH

    def near_peak(values: Array) -> Array:
        height = log_posterior(density, values)
        return np.where(height > floor, height, -np.inf)

    peak = integrate(near_peak, mode.names, ranges, starts=starts)
    width = norm(inner.density.parameters.factor(inner.state.point, inner.state.basis)[0], axis=1)
    # A tail that falls too slowly is cut off too, but so far out that it swamps the peak.
    return (peak, PEAK) if peak.proper and (peak.sd < 10 * width).all() else (whole, QUADRATURE)


def _gaussian(mode: Fit) -> Posterior:
    state = mode.optimum.state
    factor, inverse = state.basis[0], state.inverse[0]

    def log_density(points: Array) -> Array:
        return np.asarray(-np.square((points - mode.value) @ inverse.T).sum(axis=1) / 2)

    return Posterior(
        names=mode.names,
        value=mode.value,
        cov=mode.cov,
        factor=factor,
        marginal=lambda i: stats.norm(mode.value[i], mode.sd[i]),
        generate=lambda n, rng: mode.value + rng.standard_normal((n, len(factor))) @ factor.T,
        log_density=log_density,
    )

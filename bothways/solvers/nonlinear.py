"""Nonlinear least squares, with the linearised errors that a lab report quotes.

With J the Jacobian of the whitened residuals at the optimum, cov = (JᵀJ)⁻¹, times s² = RSS/(n − k)
if the noise is unknown. Counts are fitted by their Poisson likelihood, written as a sum of squared
deviance residuals, and their errors use the fitted mean as the variance. Student errors are fitted
likewise, and each row then counts by the curvature of its own log density.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from bothways.formula.centring import CentredSurface
from bothways.formula.curve import Curve
from bothways.formula.descent import (
    Descent,
    Mask,
    ResidualFunction,
    column_norms,
    decompose,
    descend,
    pressing,
)
from bothways.formula.pooling import pooled_chi2
from bothways.formula.scatter import STUDENT_DOF, student_weights
from bothways.formula.tree import KINKED, Call, moving_steps, walk
from bothways.formula.unsigned import Squared
from bothways.results import Array, Kind, LeastSquares
from bothways.results.rounding import listed, plain
from bothways.solvers.linear.closed_forms import with_estimated_noise, with_known_noise
from bothways.solvers.misfit import LEAST_SCALE, Misfit
from bothways.validate.arrays import EPSILON, LARGEST_SCALE

FEWEST_STEPS, MOST_STEPS = 30, 2000
WORK = 1e8  # rows × parameters × steps: steps are few where each is dear, as the start is close
FULL_STEPS, LAST_STEP = 100, 1e-12  # the last, as a share of the residuals, is near their rounding
# Shares of the cost: the gain at which a descent stops, with and without a barrier, and the rise
# that rounding may cause.
EASED_GAIN, LEAST_GAIN, ROUNDING_RISE = 1e-14, 1e-18, 1e-6
ROUNDINGS = 1e3 * EPSILON  # what a long formula may lose
BARRIERS = 10.0 ** np.arange(-1, -11, -1)  # fractions of a count
VANISHED = 1e-8  # of its starting value: a parameter that only the last barrier keeps from zero
NOISE_ROUNDS, SAME_NOISE = 200, 1e-7
FIXED = 1 - 1e-10  # the share of a parameter's direction that the data must see
# An optimum is one from which a full step would move less than this many sd.
STATIONARY = 1e-3
PERFECT = "A perfect fit: there is no residual, so there is no noise to estimate."
PEARSON = "χ² is Pearson's"


@np.errstate(over="ignore", divide="ignore", invalid="ignore")  # a trial point may be anywhere
def least_squares(curve: Curve, start: Mapping[str, float]) -> LeastSquares:
    point = first = np.array([start[name] for name in curve.names])
    if curve.is_ordinary and not curve.groups and curve.noise_cov is None:
        end = _polish(residuals := Misfit.of(curve), point, curve.bounds)
        if end.settled and (end.point[curve.unsigned] > 0).all():
            return _summary(residuals, end.point, settled=True)
        point = _projected_polish(curve, dict(start))
    squared = Squared.of(curve)
    residuals, bounds, point = Misfit.of(squared.curve), squared.curve.bounds, squared.inward(point)
    steps = int(np.clip(WORK / len(curve.y) / len(first), FEWEST_STEPS, MOST_STEPS))
    # Only here does the best fit depend on how large an unknown noise is.
    alternates = curve.noise is not None and (curve.robust or bool(curve.measured))
    for _ in range(NOISE_ROUNDS):
        residuals = residuals.rescaled(point) if alternates else residuals
        end = descend(residuals, point, bounds, LEAST_GAIN, steps)
        if not np.isfinite(end.cost):
            why = "The curve overflows near the best fit."
            return LeastSquares.missing("least_squares", curve.names, "not_converged", why)
        point = _polish(residuals, end.point, bounds).point
        if (
            not alternates
            or abs(residuals.rescaled(point).scale / residuals.scale - 1) < SAME_NOISE
        ):
            break
    for i in np.flatnonzero(curve.unsigned).tolist():
        point = _unless_only_rounding(residuals, point, i)
    fit = _summary(Misfit(curve, residuals.scale), squared.outward(point))
    if not (curve.poisson and np.isnan(fit.sd).all() and curve.y.min() == 0):
        return fit
    # The descent may have stalled where a mean reached zero. A fraction of a count in the empty
    # rows keeps it off that wall, as a logarithmic barrier would, and is then taken away.
    for fewest in BARRIERS:
        eased = partial(residuals, fewest=fewest)
        point = _polish(eased, descend(eased, point, bounds, EASED_GAIN, steps).point, bounds).point
    point = squared.outward(point)
    return _summary(Misfit.of(curve), np.where(abs(point) > VANISHED * abs(first), point, 0))


def still_improving(kind: Kind, curve: Curve, point: Array, *advice: str) -> LeastSquares:
    place = ", ".join(f"{n} = {v:.4g}" for n, v in zip(curve.names, point, strict=True))
    why = (
        f"The fit was still improving at {place}. The formula may not suit these data, or may need "
        "a --start, a --fix or a bounded --prior."
    )
    return LeastSquares.missing(kind, curve.names, "not_converged", why, *advice)


def _unless_only_rounding(residuals: Misfit, point: Array, i: int) -> Array:
    """Element `i` goes to its lower bound if that changes nothing, as with noiseless data."""
    curve = residuals.curve
    lowest = np.where(np.arange(len(point)) == i, curve.bounds[:, 0], point)
    here, slopes = curve.linearise(point)
    change = np.abs(curve.linearise(lowest)[0] - here).max()
    return lowest if slopes[:, i].any() and change < ROUNDINGS * np.abs(here).max() else point


def _projected_polish(curve: Curve, start: dict[str, float]) -> Array:
    """Far from x = 0, a wave's frequency can move only if its amplitudes and phase follow."""
    surface = CentredSurface.of(curve)
    part, bounds = surface.point_of(start)[~surface.linear], surface.bounds[~surface.linear]
    point = surface.complete(_polish(surface.projected, part, bounds).point)[0]
    return np.array([*surface.as_written(point, start).values()])


def _full_step(
    residual: Array, jacobian: Array, point: Array, bounds: Array
) -> tuple[Array, float]:
    """The Gauss–Newton step, and how far it moves the residuals."""
    step = np.zeros(len(point))
    if not (np.isfinite(residual).all() and np.isfinite(jacobian).all()):
        return step, np.inf
    scale = column_norms(jacobian)
    free = (scale > 0) & ~pressing(point, jacobian.T @ residual, bounds)
    left, singular, right = decompose(jacobian[:, free] / scale[free])
    pull = -left.T @ residual
    step[free] = (pull / singular) @ right / scale[free]
    return step, float(np.linalg.norm(pull))


def _polish(residuals: ResidualFunction, point: Array, bounds: Array) -> Descent:
    """Full steps while they shrink: the gradient holds digits that the cost has rounded away."""
    residual, jacobian = residuals(point)
    step, reach = _full_step(residual, jacobian, point, bounds)
    size = float(np.linalg.norm(residual))
    for _ in range(FULL_STEPS):
        if reach < LAST_STEP * size:
            break
        trial = np.clip(point + step, *bounds.T)
        residual, jacobian = residuals(trial)
        next_step, next_reach = _full_step(residual, jacobian, trial, bounds)
        ceiling = size * (1 + ROUNDING_RISE) + ROUNDINGS
        if not (next_reach < reach and np.linalg.norm(residual) <= ceiling):
            break
        point, step, reach = trial, next_step, next_reach
    return Descent(point, size**2, reach**2 < LEAST_GAIN * size**2)


def _summary(residuals: Misfit, point: Array, settled: bool = False) -> LeastSquares:
    curve = residuals.curve
    mean, jacobian = curve.linearise(point)
    rows, constants = residuals.rows(point, (mean, jacobian)), curve.constants(point)
    misfit, weighted = np.concatenate([rows[0], constants[0]]), np.vstack([rows[1], constants[1]])
    sizes = np.abs(curve.y) + np.abs(jacobian) @ np.abs(point)
    rounding = residuals.noise.whiten(sizes[:, None])
    noise_floor = 2 * EPSILON * float(np.linalg.norm(rounding))
    on_bound = curve.on_bound(point)
    factor, unfixed = covariance_factor(weighted, ~on_bound)
    dof = len(misfit) - factor.shape[1] - int(on_bound.sum())
    chi2 = float(misfit @ misfit)
    flags, notes = set(), []
    unit = noise = 1.0 if curve.noise is None else np.sqrt(chi2 / dof)
    if curve.robust or (curve.measured and curve.noise is not None):
        # A constant that the rows fix better than its measurement does costs them a degree.
        dof = max(round(len(curve.y) - np.sum((rows[1] @ factor) ** 2) - on_bound.sum()), 1)
        unit, noise = 1.0, 1.0 if curve.noise is None else np.sqrt(len(curve.y) / dof)
        factor = _reweighed(curve, factor, *rows, constants[1], noise)
        if curve.noise is not None and residuals.scale < 2 * LEAST_SCALE * Misfit.of(curve).scale:
            noise = 0.0
            notes.append(PERFECT)
    reach = 0.0 if settled else _full_step(*residuals(point), point, curve.bounds)[1]
    if curve.poisson and (_mean_held_at_zero(mean, rows[1] @ factor, curve.y) or not mean.any()):
        unfixed &= ~jacobian.any(axis=0)
        on_bound[:] = True
        notes.append(
            "The best fit takes the mean down to zero in a row with no counts, where errors from "
            "curvature do not hold. Bound the parameter that does it, as in --prior c=HalfFlat."
        )
    elif reach > unit * (1.0 if has_kinks(curve) else STATIONARY) + noise_floor:
        return still_improving("least_squares", curve, point, *curve.origin_advice)
    elif curve.noise is not None and np.sqrt(chi2) <= noise_floor:
        unit, noise, unfixed = 0.0, 0.0, unfixed | unfixed.any()
        notes.append(PERFECT)
    if unfixed.any() or not np.all(np.abs(factor * unit) < LARGEST_SCALE):
        notes += curve.origin_advice
    if on_bound.any():
        flags.add("at_bound")
    if on_bound.any() and not on_bound.all():
        notes.append(
            f"These errors hold {_named(curve, on_bound)} on the bound. The maximum-likelihood "
            "profile intervals, which come from PyMC, do not."
        )
    if unfixed.any():
        flags.add("not_identifiable")
        notes += _why_unfixed(curve, point, unfixed)
    pooled = None
    if curve.poisson:
        pooled = pooled_chi2(curve, mean, jacobian @ factor)
        chi2, dof = (chi2, dof) if pooled is None else (pooled.chi2, pooled.dof)
        notes.append(f"Counts are fitted by their Poisson likelihood; {pooled or PEARSON}.")
    factor = np.where((unfixed | on_bound)[:, None], np.nan, factor * unit)
    cov = factor @ factor.T
    cov[unfixed | on_bound] = cov[:, unfixed | on_bound] = np.nan
    fit = curve.names, np.where(unfixed, np.nan, point), factor
    more: dict[str, Any] = {"cov": cov, "raised": frozenset(flags), "notes": tuple(notes)}
    if curve.noise is not None:
        kind = "linearised Student's t"
        if curve.measured:
            each = effective_dof(curve, dof, factor, factor)
            more["ends"] = partial(_student_ends, fit[1], np.sqrt(np.diag(cov)), each)
        more["noise_dof"] = dof * curve.scatter.worth_for_noise
        return with_estimated_noise(*fit, noise * residuals.scale, dof, interval_kind=kind, **more)
    pools, tested = None if pooled is None else pooled.pools, pooled is None or pooled.dof > 0
    return with_known_noise(
        *fit,
        chi2 if tested and not curve.robust else None,
        dof,
        interval_kind="linearised",
        pools=pools,
        **more,
    )


def effective_dof(curve: Curve, dof: int, factor: Array, quantities: Array) -> Array:
    """Welch and Satterthwaite's: the part of an error that a measured constant gives is known.

    Each row of `quantities` goes with `factor`, and may have more columns, for further noise.
    """
    variance, known = np.sum(quantities**2, axis=1), np.zeros(len(quantities))
    for name, own in curve.measured.items():
        known += (
            quantities[:, : factor.shape[1]] @ factor[curve.names.index(name)] / own.error
        ) ** 2
    return np.asarray(dof / np.fmax(1 - known / np.where(variance > 0, variance, 1), EPSILON) ** 2)


def _student_ends(value: Array, sd: Array, dof: Array, level: float) -> Array:
    return value[:, None] + np.outer(special.stdtrit(dof, (1 + level) / 2) * sd, [-1.0, 1.0])


def _reweighed(
    curve: Curve, factor: Array, misses: Array, rows: Array, constants: Array, noise: float
) -> Array:
    """`factor`, with the rows' curvature as Student errors give it, and their `noise` widened."""
    rows, constants = rows @ factor, constants @ factor
    information = rows.T @ rows
    if curve.robust:
        weight = student_weights(misses)
        bend = weight * (STUDENT_DOF - misses**2) / (STUDENT_DOF + misses**2)
        information = (rows.T * bend) @ rows
        if curve.noise is not None:  # what the noise's own freedom takes away
            link = (bend + weight) * misses
            information -= np.outer(link @ rows, link @ rows) / np.maximum(link @ misses, EPSILON)
    sizes, axes = np.linalg.eigh(information / noise**2 + constants.T @ constants)
    return np.asarray(factor @ axes / np.sqrt(np.maximum(sizes, EPSILON)))


def _why_unfixed(curve: Curve, point: Array, unfixed: Mask) -> Iterator[str]:
    steps = unfixed & np.isin(curve.names, moving_steps(curve.tree, curve.columns))
    if (unfixed & ~steps).any():
        yield f"The data do not fix {_named(curve, unfixed & ~steps)}."
    if steps.any():
        places = (f"{curve.names[i]} = {plain(point[i])}" for i in np.flatnonzero(steps))
        yield (
            f"A step fits as well anywhere between two rows as it does at {listed(list(places))}. "
            "For its place, read the posterior, or give the edge a width, as with erf."
        )


def _named(curve: Curve, which: Mask) -> str:
    return listed([name for name, chosen in zip(curve.names, which, strict=True) if chosen], 50)


def covariance_factor(jacobian: Array, free: Mask) -> tuple[Array, Mask]:
    """F with F·Fᵀ = (JᵀJ)⁻¹ over the free parameters, and which of those J does not fix."""
    scale = np.maximum(column_norms(jacobian[:, free]), 1e-300)
    _, singular, right = decompose(jacobian[:, free] / scale)
    factor, unfixed = np.zeros((len(free), len(singular))), np.zeros(len(free), dtype=bool)
    factor[free] = right.T / singular / scale[:, None]
    unfixed[free] = np.sum(right**2, axis=0) < FIXED
    return factor, unfixed


def _mean_held_at_zero(mean: Array, influence: Array, counts: Array) -> bool:
    """Whether an empty row, its weight 1/mean grown huge, pins a parameter by itself."""
    leverage = np.sum(influence**2, axis=1)
    return bool(np.any((counts == 0) & (mean < 1e-4) & (leverage > 100 * mean) & (leverage > 1e-3)))


def has_kinks(curve: Curve) -> bool:
    """An optimum may sit on a corner, as of abs, where no step is zero."""
    corners = (node for node in walk(curve.tree) if isinstance(node, Call) and node.op in KINKED)
    return any(not set(node.names).isdisjoint(curve.names) for node in corners)

"""The maximum likelihood of events, with errors from its curvature and profile intervals."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bothways.formula.curve import Curve
from bothways.formula.descent import Mask, column_norms, descend
from bothways.formula.likelihood import Likelihood
from bothways.formula.unsigned import Squared
from bothways.results import Array, LeastSquares
from bothways.results.rounding import listed
from bothways.solvers.fitted_density import FittedDensity
from bothways.solvers.nonlinear import (
    BARRIERS,
    STATIONARY,
    covariance_factor,
    has_kinks,
    still_improving,
)
from bothways.solvers.propagation import propagated

LEAST_GAIN, STEPS, NEWTON_STEPS = 1e-15, 300, 6
DIFFERENCE = 1e-3  # in sd: the step for the gradient's differences
SAME_PLACE = 1e-3  # in sd: how far all the events may move the fit of the condensed ones
AT_WALL = 1e-2  # of the first barrier's push, what is left of it a thousand times weaker


@dataclass(frozen=True, eq=False)
class _Peak:
    """`reach` is how far a Newton step would still go, in sd, and infinite if this is no peak."""

    point: Array
    factor: Array
    unfixed: Mask
    reach: float


@np.errstate(over="ignore", divide="ignore", invalid="ignore")  # a trial point may be anywhere
def maximum_likelihood(curve: Curve, start: Mapping[str, float]) -> LeastSquares:
    squared = Squared.of(curve)
    fit = _maximum(squared.curve, squared.inward(np.array([start[name] for name in curve.names])))
    if not isinstance(fit, LeastSquares):
        return still_improving("mle", curve, squared.outward(fit))
    slopes = squared.slopes(fit.value)[:, None]
    return replace(
        fit,
        value=squared.outward(fit.value),
        cov=slopes * fit.cov * slopes.T,
        factor=None if fit.factor is None else slopes * fit.factor,
        ends=lambda level: squared.outward(fit.interval(level).T).T,
    )


def _maximum(curve: Curve, point: Array) -> LeastSquares | Array:
    """The fit; or if there is none, where the search for it stalled."""
    if not curve.names:
        return _summary(curve, _Peak(point, np.zeros((0, 0)), np.zeros(0, bool), 0.0))
    for _ in range(2):  # the second time, the panels suit the best fit
        likelihood = Likelihood.near(curve, point)
        point = descend(likelihood, point, curve.bounds, LEAST_GAIN, STEPS).point
    peak = _polished(likelihood, point)
    if not likelihood.is_whole and np.isfinite(peak.reach):
        assert curve.events is not None
        whole = Likelihood.near(replace(curve, events=replace(curve.events, whole=True)), point)
        pull = whole.terms(peak.point)[1] @ peak.factor
        if np.linalg.norm(pull) < SAME_PLACE:
            peak = replace(peak, point=peak.point - peak.factor @ pull)
        else:
            end = descend(whole, peak.point, curve.bounds, LEAST_GAIN, STEPS)
            peak, curve = _polished(whole, end.point), whole.curve
    if peak.reach < (1.0 if has_kinks(curve) else STATIONARY):
        return _summary(curve, peak)
    return _at_a_wall(likelihood, peak.point)


def _polished(likelihood: Likelihood, point: Array) -> _Peak:
    """Newton's steps, with the curvature from differences of the gradient."""
    curve = likelihood.curve
    for _ in range(NEWTON_STEPS):
        cost, gradient, rows = likelihood.terms(point)
        if not (np.isfinite(cost) and np.isfinite(rows).all()):
            return _Peak(point, np.zeros((len(point), 0)), np.zeros(len(point), bool), np.inf)
        free = ~curve.on_bound(point)
        factor, unfixed = covariance_factor(rows, free)
        if not has_kinks(curve):  # at a corner, differences see no curvature or all of it
            steps = DIFFERENCE * factor.T
            ends = [[likelihood.terms(point + side * own) for own in steps] for side in (1, -1)]
            change = np.reshape([a[1] - b[1] for a, b in zip(*ends, strict=True)], steps.shape)
            bend = change @ factor / (2 * DIFFERENCE)
            sizes, axes = np.linalg.eigh(np.nan_to_num(bend + bend.T) / 2)
            if not (sizes > 0).all():
                return _Peak(point, factor, unfixed, np.inf)
            factor = factor @ axes / np.sqrt(sizes)
        pull = gradient @ factor
        peak = _Peak(point, factor, unfixed, float(np.linalg.norm(pull)))
        point = np.clip(point - factor @ pull, *curve.bounds.T)
        if has_kinks(curve) or peak.reach > 1 or np.isinf(likelihood.terms(point)[0]):
            break
        if peak.reach < STATIONARY**2:
            return replace(peak, point=point)
    return peak


def _at_a_wall(likelihood: Likelihood, point: Array) -> LeastSquares | Array:
    """The descent stalls where the density reaches zero. A fading barrier leads it along there."""
    curve, stalled = likelihood.curve, point
    if any(own.may_be_negative(curve.positive) for own in curve.samples):
        point = likelihood.first
        for barrier in BARRIERS:
            eased = partial(likelihood, barrier=barrier)
            point = descend(eased, point, curve.bounds, LEAST_GAIN, STEPS).point
        _, gradient, rows = likelihood.terms(point)
        factor = covariance_factor(rows, ~curve.on_bound(point))[0]
        if (peak := _polished(likelihood, point)).reach < STATIONARY:
            return _summary(curve, peak)
        if np.isinf(likelihood.terms(point - AT_WALL * factor @ (gradient @ factor))[0]):
            note = (
                "The best fit takes the density down to zero within the range, where errors from "
                "curvature do not hold. The profile intervals come from PyMC."
            )
            fit = LeastSquares.missing("mle", curve.names, "at_bound", note)
            return replace(fit, value=point)
    return stalled


def _summary(curve: Curve, peak: _Peak) -> LeastSquares:
    on_bound, unfixed = curve.on_bound(peak.point), peak.unfixed
    flags = {"at_bound"} if on_bound.any() else set()
    notes = []
    if unfixed.any():
        flags.add("not_identifiable")
        lost = [name for name, own in zip(curve.names, unfixed, strict=True) if own]
        notes.append(f"The events do not fix {listed(lost, 50)}.")
    fit = LeastSquares(
        kind="mle",
        names=curve.names,
        value=peak.point,
        cov=peak.factor @ peak.factor.T,
        factor=peak.factor,
        interval_kind="profile",
    )
    fit = FittedDensity(curve, fit).with_goodness()
    own = {name: partial(_element, place) for place, name in enumerate(curve.names)}
    if own and not unfixed.any():
        # A parameter on its bound has no error, but its profile needs a scale to step by.
        _, gradient, rows = Likelihood.near(curve, peak.point).terms(peak.point)
        scales = np.diag(1 / np.maximum(column_norms(rows), np.abs(gradient)))
        scaled = replace(fit, factor=np.hstack([peak.factor, scales[:, on_bound]]))
        fit = replace(fit, ends=propagated(curve, scaled, own).ends)
    lost_sd = unfixed | on_bound
    return replace(
        fit,
        value=np.where(unfixed, np.nan, fit.value),
        cov=np.where(lost_sd | lost_sd[:, None], np.nan, fit.cov),
        factor=np.where(lost_sd[:, None], np.nan, peak.factor),
        raised=frozenset(flags),
        notes=(*notes, *fit.notes),
    )


def _element(place: int, point: Array) -> tuple[float, Array]:
    return float(point[place]), np.eye(len(point))[place]

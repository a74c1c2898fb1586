"""The maximum likelihood of events, with errors from its curvature and profile intervals."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bothways.formula.curve import Curve
from bothways.formula.descent import Mask, column_norms, descend
from bothways.formula.events import Sample
from bothways.formula.likelihood import Density, Likelihood
from bothways.formula.pooling import pooled
from bothways.formula.tree import GROUP, names_in, terms
from bothways.formula.unsigned import Squared
from bothways.results import Array, LeastSquares, Prediction
from bothways.results.rounding import listed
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
FEWEST_BINS, MOST_BINS = 5, 100  # of the histogram of an unbinned fit


@dataclass(frozen=True, eq=False)
class Histogram:
    """A sample's counts, with what the fit expects in each bin and the slopes of that."""

    edges: Array
    counts: Array
    expected: Array
    slopes: Array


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


def density_at(curve: Curve, fit: LeastSquares, data: Mapping[str, Array]) -> Prediction:
    """Events per unit of x, or else the probability density, with its linearised error."""
    x = next(own for name, own in data.items() if name != GROUP)
    value, slopes = np.full(len(x), np.nan), np.full((len(x), len(fit.names)), np.nan)
    for number, sample in enumerate(curve.samples if np.isfinite(fit.value).all() else []):
        rows, density = data.get(GROUP, 0 * x) == number, _density(sample, fit)
        with np.errstate(divide="ignore", invalid="ignore"):  # it may have a pole at an end
            value[rows], slopes[rows] = density.rate(density.areas(fit.value), x[rows])
    factor = fit.cov if fit.factor is None else fit.factor
    sd, naive = (np.linalg.norm(own, axis=1) for own in (slopes @ factor, slopes * fit.sd))
    return Prediction(x, value, sd, naive)


def components(sample: Sample, fit: LeastSquares, x: Array) -> dict[str, Array]:
    """Each term's events per unit of x, by its yield."""
    density = _density(sample, fit)
    areas, named = (
        density.areas(fit.value),
        (", ".join(names_in(own)) or f"term {i}" for i, own in enumerate(terms(sample.total), 1)),
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        parts = [density.rate(areas, x, own)[0] for own in terms(sample.rate)]
    return dict(zip(named, parts, strict=True))


def histogram_of(sample: Sample, fit: LeastSquares, edges: Array | None = None) -> Histogram:
    events, n = sample.events, len(sample.x)
    edges = _even_bins(sample) if edges is None else edges
    counts = np.histogram(sample.x, edges)[0].astype(float)
    if not np.isfinite(fit.value).all():
        return Histogram(edges, counts, counts * np.nan, np.zeros((len(counts), 0)))
    density, scale = _density(sample, fit), 1 if events.extended else n
    expected, slopes = density.in_bins(density.areas(fit.value), edges)
    return Histogram(edges, counts, scale * expected, scale * slopes)


def _even_bins(sample: Sample) -> Array:
    events, n = sample.events, len(sample.x)
    low = events.low if np.isfinite(events.low) else sample.x.min()
    high = events.high if np.isfinite(events.high) else sample.x.max()
    # Freedman and Diaconis's rule follows a narrow peak, and the square root a broad one.
    spread = float(np.diff(np.quantile(sample.x[:: n // 10_000 + 1], [0.25, 0.75]))[0])
    wanted = max(np.sqrt(n), (high - low) * n ** (1 / 3) / (2 * spread) if spread else 0)
    return np.linspace(low, high, (events.bins or int(np.clip(wanted, FEWEST_BINS, MOST_BINS))) + 1)


def _density(sample: Sample, fit: LeastSquares) -> Density:
    return Density.near(sample, fit.names, fit.value)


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
    fit = _with_goodness(curve, fit, peak.factor)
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


def _with_goodness(curve: Curve, fit: LeastSquares, factor: Array) -> LeastSquares:
    from scipy.special import chdtrc

    each = [histogram_of(sample, fit) for sample in curve.samples]
    counts, expected = np.concatenate([(own.counts, own.expected) for own in each], axis=1)
    slopes = np.vstack([own.slopes for own in each]) @ factor
    if not curve.samples[0].events.extended:  # each group's total was given, and tests nothing
        group = np.repeat(np.arange(len(each)), [len(own.counts) for own in each])
        totals = np.equal.outer(group, np.arange(len(each))) / np.sqrt(len(curve.y))
        slopes = np.hstack([slopes, totals * expected[:, None]])
    found = pooled(counts, expected, slopes, np.arange(len(counts)))
    if not found.dof:
        return replace(fit, notes=("There are too few events to test the fit with χ².",))
    note = f"χ² is Pearson's, of the histogram's {len(counts):,} bins"
    note += f", pooled into {found.groups:,} that expect enough" * (found.groups < len(counts))
    chance = float(chdtrc(found.dof, found.chi2))
    return replace(fit, chi2=found.chi2, dof=found.dof, p_value=chance, notes=(f"{note}.",))

"""An optimum as the user reads it: an Estimate that can also be profiled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from bothways.inference.linear.student import student_of
from bothways.inference.linear.theory import ExactTheory, exact_theory
from bothways.inference.model.density import Mask, View
from bothways.inference.model.origins import lost_phases
from bothways.inference.optimise.boundary import leaning, values_on_boundary
from bothways.inference.optimise.locate import Optimum
from bothways.inference.optimise.nonsmooth import level_stretch
from bothways.inference.optimise.state import norm
from bothways.inference.optimise.steps import points_within
from bothways.inference.profile.curves import contour_points, held_deviance
from bothways.inference.profile.intervals import Peak
from bothways.inference.profile.peaks import intervals_of, peak_at
from bothways.inference.profile.polar import PolarView, view_near
from bothways.inference.profile.poles import past_poles, zeros_of
from bothways.results import DEFAULT_LEVEL, Array, Block, Estimate, Kind, PointEstimate
from bothways.results.estimate import Factored
from bothways.results.levels import normal_quantile
from bothways.results.optimum import at_pole
from bothways.results.rounding import listed
from bothways.validate.arrays import EPSILON

# In ln L: a local optimum this close would lie inside a 3 sd interval.
NEARLY_AS_GOOD = 4.5
# Beyond this a variance overflows.
LARGEST = 1e150
# Times its value: the error of a quotient whose denominator may have been found to be zero.
VAST = 1e10


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(PointEstimate):
    """The PyMC side's MLE or MAP, with the `optimum` that it was read from."""

    optimum: Optimum

    def __post_init__(self) -> None:
        every = list(range(len(self.names)))
        object.__setattr__(self, "ends", lambda level: self.intervals_at(every, level))
        object.__setattr__(self, "profiler", _Refits(self))

    @cached_property
    def derived(self) -> Estimate | None:
        """The model's Deterministics, with first-order errors and profile intervals."""
        if not self.optimum.density.graphs.parts.deterministics or isinstance(self, _Derived):
            return None
        return _derived(self)

    def remarks(self) -> list[str]:
        lost = np.isnan(self.interval()).any(axis=1) & self._needs_profile()
        sentence = "An interval's end could not be found, since the refits near it did not settle."
        remarks = [*super().remarks(), *[sentence] * bool(lost.any())]
        if self.theory and self.theory.obstacle and not self.theory.noise_is_known:
            remarks.append(
                f"The model is linear and Gaussian, but {self.theory.obstacle}, so Student's "
                "intervals would not be exact, and are not given."
            )
        return remarks

    def blocks(self, level: float = DEFAULT_LEVEL) -> list[Block]:
        sentence = (
            "The model is linear and Gaussian, so .frequentist has Student's exact intervals."
        )
        has_another = self.kind == "mle" and self.frequentist is not self
        return [*super().blocks(level), *[sentence] * has_another]

    @property
    def supremum(self) -> float:
        return -self.optimum.limit if "not_converged" in self.raised else self.log_density

    @cached_property
    def theory(self) -> ExactTheory | None:
        """What holds exactly, at any size of sample, if the model is linear and Gaussian."""
        return exact_theory(self.optimum)

    @property
    def frequentist(self) -> Estimate:
        return self._student or super().frequentist

    @cached_property
    def _student(self) -> Estimate | None:
        if (theory := self.theory) is None or theory.obstacle or theory.noise_is_known:
            return None
        return student_of(self, self.view.variables, self.optimum, theory)

    @cached_property
    def is_large_sample(self) -> bool:
        if (theory := self.theory) is None or theory.obstacle or not theory.noise_is_known:
            return self.kind == "mle"
        return not theory.model.kinds(self.view.variables)[0].all()

    @property
    def view(self) -> View:
        """`names`, as functions of the coordinates."""
        return self.optimum.density.parameters

    @cached_property
    def peak(self) -> Peak:
        return peak_at(self.optimum)

    def intervals_at(self, keep: list[int], level: float) -> Array:
        ends = self.wald_interval(level)[keep]
        varies = self._needs_profile()[keep]
        if varies.any():
            z, which = normal_quantile(level), np.array(keep)[varies]
            ends[varies] = intervals_of(self.optimum, self.peak, self.view, self.value, z, which)
            if isinstance(self.view, PolarView):
                (settled,) = self.view.round_origin(self.peak, z, which)
                ends[varies] = np.where(np.isnan(settled), ends[varies], settled)
        return ends

    def _needs_profile(self) -> Mask:
        varies = np.isfinite(self.value) & (self.sd != 0)
        return np.asarray(
            varies & (not self.optimum.found.quadratic) & (self.interval_kind != "Wald")
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Derived(Factored, Fit):
    """`profiled` marks the Deterministics that vary and have a gradient.

    Those `on_pole` have a denominator of zero, and so an interval but no value.
    """

    profiled: Mask
    on_pole: Mask

    def intervals_at(self, keep: list[int], level: float) -> Array:
        ends, own = super().intervals_at(keep, level), (self.profiled | self.on_pole)[keep]
        if not np.isfinite(ends[own]).all():
            z, which = normal_quantile(level), np.array(keep)[own]
            (ends[own],) = past_poles(self.peak, self.view, ends[None, own], z, which)
        return ends

    @cached_property
    def view(self) -> View:
        return _deterministics(self.optimum)

    def _needs_profile(self) -> Mask:
        return self.profiled


@dataclass(frozen=True, eq=False)
class _Refits:
    fit: Fit

    def deviance(self, element: int, values: Array, scale: float) -> Array:
        return held_deviance(self.fit.peak, self.fit.view, [element], values[:, None], scale)[0]

    def contour(self, pair: tuple[int, int], factor: Array, radius: float, count: int) -> Array:
        centre = self.fit.value[list(pair)]
        return contour_points(self.fit.peak, self.fit.view, pair, centre, factor, radius, count)


def fit_of(kind: Kind, optimum: Optimum) -> Fit:
    density, state, ridges = optimum.density, optimum.state, optimum.ridges
    view = density.parameters
    names = view.names
    with np.errstate(all="ignore"):
        (value,), (bounded,) = values_on_boundary(density, state, optimum.boundary)
        factor = _factor(optimum, view)
        sd = norm(factor, axis=1)
        unfixed = ridges.unfixed(view, state, sd) | lost_phases(density, sd)
    flags, notes = set(), []

    def among(marked: Mask) -> str:
        return listed([name for name, mark in zip(names, marked, strict=True) if mark])

    if ridges.escapes or not (np.abs(value) < LARGEST).all():
        leaving = unfixed if ridges.escapes else ~(np.abs(value) < LARGEST)
        flags.add("not_converged")
        notes.append(f"The fit is as good or better on the way to infinity in {among(leaving)}.")
    elif not state.converged[0]:
        flags.add("not_converged")
        notes.append(
            "The density grows without limit, as when a width can shrink to zero, or the search "
            "ended in a valley too bent to follow."
        )
    if flags:
        value[:], factor[:] = np.nan, np.nan
    else:
        # In a corner, one parameter's bound leaves another no room at all.
        idle = ~state.free[0] & optimum.movable & ~optimum.boundary.reached[0]
        bounded = (bounded | (idle.any() & ~factor.any(axis=1))) & ~unfixed
        if optimum.found.unbounded:
            flags.add("local_optimum")
        if unfixed.any():
            flags.add("not_identifiable")
            notes.append(f"The data do not fix {among(unfixed)}.")
        if bounded.any():
            flags.add("at_bound")
            notes.append(f"On a bound: {among(bounded)}.")
        value[unfixed], factor[unfixed | bounded] = np.nan, np.nan
        notes += _cautions(optimum)
        if optimum.nonsmooth:
            _widen_to_profile(optimum, value, factor)
    with np.errstate(over="ignore", invalid="ignore"):
        cov = factor @ factor.T
    return Fit(
        kind=kind,
        names=names,
        value=value,
        cov=cov,
        factor=factor,
        raised=frozenset(flags),
        notes=tuple(notes),
        log_density=math.nan if "not_converged" in flags else -float(state.cost[0]),
        labels=view.labels,
        optimum=optimum,
    )


def _factor(optimum: Optimum, view: View) -> Array:
    """F, with cov = F·Fᵀ. For a stepped coordinate, half its interval stands for its error."""
    state, stepped = optimum.state, optimum.stepped
    factor: Array = view.factor(state.point, state.basis)[0]
    if stepped is not None:
        within = points_within(optimum.density, state, stepped, 0.5)
        alone = np.eye(len(stepped), dtype=bool)[stepped]
        low, high = (
            view(np.where(alone, end, state.point)) for end in (within.min(0), within.max(0))
        )
        factor[:, stepped] = np.where(np.isfinite(high - low), (high - low) / 2, np.nan).T
    return factor


def _deterministics(optimum: Optimum) -> View:
    return view_near(optimum.density, optimum.state, optimum.density.graphs.parts.deterministics)


def _derived(fit: Fit) -> Estimate:
    optimum, state = fit.optimum, fit.optimum.state
    view = _deterministics(optimum)
    if "not_converged" in fit.raised:
        return Estimate.missing(fit.kind, view.names, "not_converged")
    with np.errstate(all="ignore"):  # on a pole
        near, limit = view(state.point + np.outer([0, 1], optimum.ridges.push))
        value = np.where(np.isnan(limit), near, limit)
        factor = _factor(optimum, view)
        sd = norm(factor, axis=1)
        unfixed = optimum.ridges.unfixed(view, state, sd)
        bounded = leaning(view, state, optimum.boundary)[0] & ~unfixed & ~np.isnan(near)
        empty, on_pole = zeros = np.zeros((2, len(value)), dtype=bool)
        if len(vague := np.flatnonzero(~(sd < VAST * np.abs(value)) & (sd != 0) & ~bounded)):
            zeros[:, vague] = zeros_of(fit.peak, view, vague)
    unfixed = np.where(on_pole, empty, unfixed)
    if isinstance(view, PolarView):
        no_length, no_angle = view.at_origin()
        bounded, unfixed = bounded | (no_length & ~unfixed), unfixed | no_angle
    absent = unfixed | on_pole
    constant = (sd <= 4 * EPSILON * np.abs(value)) & ~(absent | bounded)
    value[absent], factor[absent | bounded], factor[constant] = np.nan, np.nan, 0.0
    flags = {"not_identifiable": unfixed, "at_bound": bounded, "not_converged": on_pole & ~empty}
    return _Derived(
        kind=fit.kind,
        names=view.names,
        value=value,
        cov=factor[:0],
        factor=factor,
        raised=frozenset(flag for flag, marked in flags.items() if marked.any()),
        log_density=fit.log_density,
        labels=view.labels,
        optimum=optimum,
        profiled=np.isfinite(value) & np.isfinite(sd) & ~constant,
        on_pole=on_pole,
        notes=at_pole(list(compress(view.names, on_pole))),
    )


def _widen_to_profile(optimum: Optimum, value: Array, factor: Array) -> None:
    sd = norm(factor, axis=1)
    which = np.flatnonzero(sd > 0)
    ends = intervals_of(optimum, peak_at(optimum), optimum.density.parameters, value, 1.0, which)
    half = np.diff(ends, axis=1) / 2
    factor[which] *= np.where(np.isfinite(half), half, np.nan) / sd[which, None]


def _cautions(optimum: Optimum) -> Sequence[str]:
    local_optima = optimum.found.local_optima
    is_flat = optimum.nonsmooth and level_stretch(optimum.density, optimum.state).any()
    cautions = {
        "A parameter acts through a step. Its value is the middle of those that fit best, and its "
        "sd half its interval, which large-sample theory does not vouch for.": (
            optimum.stepped is not None
        ),
        "The peak has a flat top: all of it fits equally well, and this is its middle.": is_flat,
        "The density is not a parabola at its peak, so sd is half the profile interval, and the "
        "correlations are rough.": optimum.nonsmooth,
        "Another optimum fits nearly as well, and sd describes only this one.": (
            local_optima is not None
            and local_optima.cost[0] < optimum.state.cost[0] + NEARLY_AS_GOOD
        ),
    }
    return [sentence for sentence, applies in cautions.items() if applies]

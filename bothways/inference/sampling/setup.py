"""Choosing the coordinates to sample in, from the model's own peaks and funnels."""

from dataclasses import dataclass, replace

import numpy as np

from bothways.inference.marginal.start import start_in_scale
from bothways.inference.model.assignments import assign
from bothways.inference.model.audit import audit
from bothways.inference.model.density import Density, Mask, Rows
from bothways.inference.optimise.implied_bounds import implied_bounds
from bothways.inference.optimise.locate import COARSE, Assignment, Optimum, locate
from bothways.inference.optimise.multistart import RESTARTS, is_quadratic
from bothways.inference.optimise.state import State
from bothways.inference.sampling.coordinates import ALWAYS_DENSE, Compiled, Whitening, Written
from bothways.inference.sampling.corners import with_corners
from bothways.inference.sampling.effects import Effects, find_effects
from bothways.inference.sampling.funnels import Funnel, funnel_at
from bothways.inference.sampling.peaks import (
    Peak,
    Section,
    climbs,
    climbs_from_afar,
    peak_near,
    peaks_at,
    relabelled,
    scattered,
    weighty,
)
from bothways.inference.sampling.propriety import ImproperPosteriorError, find_plateau, flat_priors
from bothways.results import Array
from bothways.results.rounding import listed

# Past this, a Hessian costs more than the sampling that it would save.
MOST_WHITENED = 500
MOST_MODES = 150
# Climbs from afar: at first, and where those show another peak, within RIVAL in log mass.
RIVAL = 20.0
FEW_CLIMBS, MANY_CLIMBS = RESTARTS + 1, 200
# A climb that ends this much above a peak, in log density, has found a better place.
HIGHER = 0.1
# A funnel is fitted again until its peak moves by less than this, in sd.
REFITS, AT_REST = 8, 1.0
# In ln p: refits that have lost this much are leaving the posterior behind.
ASTRAY = 10.0
# Correlations are worth a dense basis if they make one direction so many times longer than another.
ELONGATED = 2.0


@dataclass(frozen=True)
class Setup:
    """`modes` whiten the coordinates of the `funnel` if there is one, and otherwise the model's."""

    density: Density
    modes: tuple[Whitening, ...]
    gaussian: bool = False
    notes: tuple[str, ...] = ()
    funnel: Funnel | None = None

    @property
    def kernel(self) -> Compiled:
        return Written(self.density) if self.funnel is None else self.funnel.kernel


def set_up(density: Density, start: Assignment) -> Setup:
    point, given, _ = assign(density, start or {}, {})
    audit(density, point[None])
    with np.errstate(all="ignore"):  # far from a peak, densities overflow
        if setup := _hierarchical(density, effects := find_effects(density), point, given):
            return setup
        # While such effects are all at their mean, every climb leads down their funnel.
        correlated = np.empty(0, np.intp) if effects is None else effects.correlated
        if len(correlated):
            point = _climbed(density, point, np.setdiff1d(range(len(point)), correlated))
        if density.size > MOST_WHITENED:
            (end,), _, (is_peak,) = Written(density).climb(point[None])
            return _unwhitened(density, end if is_peak else point)
        setup = _with_smooth_peaks(density, point, given)
    if setup is None and len(correlated) and not flat_priors(density).any():
        # The density has no bound, so a full search could show only that it is improper.
        return _unwhitened(density, point)
    return _with_corners(setup or _from_optimum(locate(density, start), start), start)


def set_up_at(optimum: Optimum, start: Assignment) -> Setup:
    """The same, where the optimum of the posterior has been looked for already."""
    point, given, _ = assign(optimum.density, start or {}, {})
    with np.errstate(all="ignore"):
        effects = find_effects(optimum.density)
        return _hierarchical(optimum.density, effects, point, given) or _with_corners(
            _from_optimum(optimum, start), start
        )


def _with_corners(setup: Setup, start: Assignment) -> Setup:
    density = setup.density
    if not density.has_corners or density.size > ALWAYS_DENSE:
        return setup
    point, given, _ = assign(density, start or {}, {})
    with np.errstate(all="ignore"):
        starts = scattered(density, point, given, FEW_CLIMBS)
        modes = with_corners(setup.kernel, setup.modes, starts)
    return replace(setup, modes=modes, gaussian=setup.gaussian and len(modes) == 1)


def _with_smooth_peaks(density: Density, point: Array, given: Mask) -> Setup | None:
    """The common case, quickly. None on any sign that the full search is needed."""
    (end,), _, _ = Written(density).climb(point[None])
    peak = peak_near(_whole(density, end))
    if peak is None or not peak.state.noise[0] < COARSE or implied_bounds(density, peak.state):
        return None
    ends, heights = climbs_from_afar(peak, point, given, FEW_CLIMBS)
    if len(ends) > FEW_CLIMBS / 2 or (heights > HIGHER - peak.state.cost[0]).any():
        return None
    peaks = peaks_at(ends, heights, [peak])
    if any(other.log_mass > peak.log_mass - RIVAL for other in peaks[1:]):
        peaks = peaks_at(*climbs_from_afar(peak, point, given, MANY_CLIMBS), peaks)
    elif is_quadratic(density, peak.state):
        return Setup(density, (peak.whitening,), gaussian=True)
    return _at_peaks(Setup(density, (), notes=_proper(peak.section, peak.state)), peaks)


def _explored(
    peaks: list[Peak], point: Array, given: Mask, funnel: Funnel | None = None
) -> list[Peak]:
    """With the peaks that climbs from afar lead to."""
    for count in FEW_CLIMBS, MANY_CLIMBS:
        ends, heights = climbs_from_afar(peaks[0], point, given, count, funnel)
        peaks = peaks_at(ends, heights, peaks)
        if len(peaks) == 1 and len(ends) <= count / 2:
            break
    return weighty(peaks)


def _from_optimum(optimum: Optimum, start: Assignment) -> Setup:
    density, state, boundary = optimum.density, optimum.state, optimum.boundary
    section = _whole(density, state.point[0])
    notes = () if optimum.found.quadratic else _proper(section, state, optimum)
    if boundary.constrained[0] and not boundary.reached.any():
        whitening = Whitening.along_axes(boundary.inside[0], boundary.scale[0])
        return Setup(density, (whitening,), notes=notes)
    point, given, _ = assign(density, start or {}, {})
    if not state.converged[0] or not state.free.all():
        return replace(_unwhitened(density, point), notes=notes)
    peaks = [Peak(section, state)]
    if (others := optimum.found.local_optima) is not None:
        peaks += [Peak(section, others[[i]]) for i in range(len(others)) if others.regular[i]]
    with np.errstate(all="ignore"):
        # Even a peak that is Gaussian for 100 sd may have a neighbour farther off.
        peaks = _explored(peaks, point, given)
        if optimum.found.quadratic and len(peaks) == 1 and peaks[0].state is state:
            return Setup(density, (peaks[0].whitening,), gaussian=True)
        return _at_peaks(Setup(density, (), notes=notes), peaks)


def _climbed(density: Density, point: Array, held: Rows) -> Array:
    moves = np.where(np.isin(range(len(point)), held), 0.0, 1.0)
    movable = Whitening(point, np.empty((0, 0)), moves)
    top = movable.of(Written(density)).climb(np.zeros((1, len(point))))[0]
    return np.asarray(movable.points(top)[0])


def _hierarchical(
    density: Density, effects: Effects | None, point: Array, given: Mask
) -> Setup | None:
    """None if the model has no funnel, or no peak even when that is straightened."""
    if effects is None or not len(effects.own):
        return None
    if not given.any() and (scaled := start_in_scale(density)) is not None:
        point = scaled
    # With the scales free, a centred model's density has no bound.
    near = _climbed(density, point, effects.scales)
    if (fitted := _straightened(density, effects, near)) is None:
        return None
    funnel, peak = fitted
    if not isinstance(peak, Peak):
        return replace(_unwhitened(density, peak), funnel=funnel)
    peaks = _explored([peak], point, given, funnel) if density.size <= MOST_WHITENED else [peak]
    if peaks[0].log_mass > peak.log_mass + 1:
        best = funnel.points(peaks[0].whitening.centre[None])[0][0]
        others = funnel.points(np.array([own.whitening.centre for own in peaks]))[0]
        if (fitted := _straightened(density, effects, best)) and isinstance(fitted[1], Peak):
            funnel, peaks = fitted[0], [fitted[1]]
            peaks = _with_peaks_near(others, peaks, funnel)
    notes = _proper(peaks[0].section, peaks[0].state)
    return _at_peaks(Setup(density, (), notes=notes, funnel=funnel), peaks)


def _straightened(
    density: Density, effects: Effects, point: Array
) -> tuple[Funnel, Peak | Array] | None:
    """The funnel that is fitted at its own peak. With too many outer coordinates, just a point."""
    peak, costs = None, []
    for _ in range(REFITS):
        if (funnel := funnel_at(density, effects, point)) is None:
            return None
        start = funnel.coordinates(point)
        costs.append(funnel.kernel(start[None])[0][0])
        whitening = Whitening(start, np.empty((0, 0)), np.ones(len(start)))
        if peak is not None:
            whitening = replace(peak.whitening, centre=start)
        end = whitening.points(whitening.of(funnel.kernel).climb(np.zeros((1, len(start))))[0])[0]
        if len(funnel.outer) > MOST_WHITENED:
            point = funnel.points(end[None])[0][0]
            if np.abs(end - start).max() < AT_REST:
                break
            continue
        if (peak := peak_near(Section(funnel.kernel, density, funnel.outer, end), peak)) is None:
            return None
        point = funnel.points(peak.whitening.centre[None])[0][0]
        if np.abs(peak.whitening.coordinates(start[None])).max() < AT_REST:
            break
    assert funnel is not None
    # Where it was fitted, a funnel's height is the marginal one. If that has fallen, the effects'
    # widths follow no power of the scales, as in z @ chol.T, and have led the refits astray.
    return None if costs[-1] > min(costs) + ASTRAY else (funnel, peak or end)


def _at_peaks(setup: Setup, peaks: list[Peak]) -> Setup:
    """With a mode for each weighty peak, and for each way to label a mixture's components."""
    if len(peaks := weighty(peaks)) == 1:
        return replace(setup, modes=(_cheapest(peaks[0]),))
    _, unlike = np.unique(
        [round(float(peak.state.cost[0]), 2) for peak in peaks], return_index=True
    )
    for peak in [peaks[i] for i in sorted(unlike)]:
        if len(peaks) <= MOST_MODES:
            centre = peak.whitening.centre
            point = centre if setup.funnel is None else setup.funnel.points(centre[None])[0][0]
            peaks = _with_peaks_near(relabelled(setup.density, point), peaks, setup.funnel)
    notes = setup.notes
    if len(peaks) > MOST_MODES:
        notes += (f"Only the {MOST_MODES} heaviest of the posterior's modes were sampled.",)
    return replace(setup, modes=tuple(peak.whitening for peak in peaks[:MOST_MODES]), notes=notes)


def _with_peaks_near(points: Array, peaks: list[Peak], funnel: Funnel | None) -> list[Peak]:
    ends = points if funnel is None else np.array([funnel.coordinates(point) for point in points])
    return weighty(peaks_at(*climbs(peaks[0], ends), peaks))


def _cheapest(peak: Peak) -> Whitening:
    """Many parameters that are hardly correlated are only scaled."""
    whitening, sd = peak.whitening, peak.state.sd[0]
    if len(sd) <= ALWAYS_DENSE or np.linalg.cond(whitening.basis / sd[:, None]) > ELONGATED:
        return whitening
    return Whitening.along_axes(whitening.centre, np.r_[sd, whitening.scale])


def _whole(density: Density, point: Array) -> Section:
    return Section(Written(density), density, np.arange(density.size), point)


def _unwhitened(density: Density, point: Array) -> Setup:
    return Setup(density, (Whitening.along_axes(point, np.ones(density.size)),))


def _proper(section: Section, state: State, optimum: Optimum | None = None) -> tuple[str, ...]:
    """Refuses a posterior that is found to be improper, unless no chain could tell."""
    if (plateau := find_plateau(section, state, optimum)) is None:
        return ()
    if plateau.reachable:
        raise ImproperPosteriorError(str(plateau), plateau.names)
    return (
        "These draws describe the peak alone. Far from it, at a negligible density, the "
        f"posterior of {listed(plateau.names)} levels off, so strictly it is improper.",
    )

"""One parameter both ways: its likelihood and its posterior, with the interval from each."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bothways.errors import InputError
from bothways.figures.canvas import (
    BAYESIAN,
    CENTRES,
    GREY,
    INK,
    Panels,
    colour_of,
    label,
    legend,
    new_axes,
    tiles,
)
from bothways.figures.ranges import (
    PROBABILITIES,
    Limits,
    bar,
    enclosing,
    histogram,
    limits_from,
    limits_of,
    marginal_curve,
)
from bothways.figures.sides import Sides, level_of, sides_of
from bothways.results import Array, Estimate, PointEstimate, Profile
from bothways.results.levels import branches, normal_quantile
from bothways.results.optimum import CURVE_POINTS, THREE_SD
from bothways.results.rounding import percent

MOST_PANELS = 6
POINTS = 400
# Each point of a profile is a refit.
PROFILE_POINTS = 121
# A step this small, as a share of the range, shows a cliff beside the optimum as upright.
HAIR = 1e-6

type Density = Callable[[Array], Array]


def marginal(
    solution: Any,
    name: str | int = 0,
    draws: Any = None,
    *,
    prior: Density | None = None,
    truth: float | None = None,
    limits: Limits | None = None,
    level: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """One quantity's likelihood and posterior, with the interval from each. Returns the axes.

    `solution` is a comparison, a fit, an exact solution, an MLE or draws, and whatever it holds is
    drawn. The likelihood is scaled to the posterior's height. `prior` is a density to draw too.

    >>> bw.plots.marginal(comparison, "slope")
    """
    sides, level = sides_of("marginal", solution, draws), level_of(level, solution)
    name, shown = sides.names.one(name)
    ax = ax or new_axes()
    _draw_marginal(ax, sides, name, level, prior, limits, truth)
    label(ax, shown)
    legend(ax)
    return ax


def both_ways(
    solution: Any,
    draws: Any = None,
    *,
    names: Sequence[str] | None = None,
    priors: Mapping[str, Density] | None = None,
    level: float | None = None,
    axes: Any = None,
) -> Panels:
    """A `marginal` panel for each parameter, or for each of `names`. Returns an array of axes.

    >>> bw.plots.both_ways(comparison)
    """
    sides, level = sides_of("both_ways", solution, draws), level_of(level, solution)
    chosen, caption = sides.names.some(names, MOST_PANELS)
    priors = {sides.names.one(name)[0]: density for name, density in (priors or {}).items()}
    grid = tiles(axes, len(chosen))
    for ax, (name, shown) in zip(grid, chosen.items(), strict=True):
        _draw_marginal(ax, sides, name, level, priors.get(name))
        label(ax, shown)
    legend(grid, caption)
    return grid


def profile(
    profile: Any,
    name: str | int = 0,
    *,
    estimate: Estimate | None = None,
    others_fixed: Profile | None = None,
    level: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A profile curve, beside the parabola that the sd implies. Returns the axes.

    Pass a result that has an MLE, and a name. Or pass a curve from `estimate.profile(name)`, with
    that `estimate` for the parabola. `others_fixed` is a second curve: the slice.

    >>> bw.plots.profile(comparison, "slope")
    """
    level = level_of(level, profile)
    if isinstance(profile, Profile):
        shown = (
            profile.name if estimate is None else estimate.labels.get(profile.name, profile.name)
        )
    else:
        sides = sides_of("profile", profile)
        name, shown = sides.names.one(name)
        estimate = sides.optimum_of(name)
        if estimate is None:
            raise InputError(
                f"profile needs an MLE or MAP of {shown} that can be refitted, and there is none "
                "here; marginal draws what there is"
            )
        profile = estimate.profile(name, _around(estimate, name, level))
    ax = ax or new_axes()
    colour, cut = colour_of(profile.kind), normal_quantile(level) ** 2
    in_steps = isinstance(estimate, PointEstimate) and estimate.steps(profile.name) is not None
    curve, style = (profile.values, profile.deviance), "." if in_steps else "-"
    ax.plot(*curve, style, color=colour, label="profile: the others refitted")
    if others_fixed is not None:
        curve = others_fixed.values, others_fixed.deviance
        ax.plot(*curve, color=INK, linestyle="-.", linewidth=1, label="slice: the others fixed")
    near = profile.values[profile.deviance < max(9, 2 * cut)]
    limits = enclosing(near, margin=0.1) if in_steps else enclosing(profile.values)
    if estimate is not None:
        best, x = estimate[profile.name], np.linspace(*limits, POINTS)
        if best.sd > 0:
            parabola = ((x - best.value) / best.sd) ** 2
            ax.plot(x, parabola, color=GREY, linestyle="--", label="parabola from the curvature")
        for ends in np.clip(branches(best.interval(level)), *limits):
            ax.axvspan(*ends, color=colour, alpha=0.12, lw=0, label=estimate.interval_label(level))
    ax.axhline(cut, color=GREY, linestyle=":", label=f"{percent(level)} level, Δ = {cut:.3g}")
    highest = np.max(profile.deviance, initial=0, where=np.isfinite(profile.deviance))
    ax.set(xlim=limits, ylim=(0, np.clip(highest, 1.5 * cut, max(9, 2 * cut))))
    label(ax, shown, "Δ(−2 ln L)" if profile.kind == "mle" else "Δ(−2 ln posterior)")
    legend(ax)
    return ax


def _around(estimate: PointEstimate, name: str, level: float) -> Array | None:
    """Where to profile, if the usual ±3 sd would leave out the interval."""
    is_wide = level > THREE_SD and estimate.steps(name) is None
    ends = estimate[name].interval(level) if is_wide else [np.inf]
    return (
        np.linspace(*enclosing(ends, margin=0.1), CURVE_POINTS) if np.isfinite(ends).all() else None
    )


def _draw_marginal(
    ax: Axes,
    sides: Sides,
    name: str,
    level: float,
    prior: Density | None,
    limits: Limits | None = None,
    truth: float | None = None,
) -> None:
    quoted, credible = [*filter(None, [sides.quoted(name)])], sides.credible(name)
    exact, sampled, optimum = sides.posterior_of(name), sides.sampled(name), sides.optimum_of(name)
    answers = [*quoted, *filter(None, [credible])]
    if limits is None:
        ranges: list[Any] = [own[name].interval(level) for own in answers]
        for own in {*quoted, *filter(None, [optimum])}:
            ranges += [own[name].interval(0.95 if credible else THREE_SD), own[name].value]
        if exact is not None:
            ranges.append(limits_from(exact.quantile(name, PROBABILITIES)))
        if sampled is not None:
            ranges.append(np.nanquantile(sampled, [0.16, 0.84]) if exact else limits_of(sampled))
        limits = enclosing([] if truth is None else [truth], *ranges, margin=0.05)
    x = np.linspace(*limits, POINTS)

    heights = []
    if exact is not None:
        places, density = marginal_curve(exact, name, limits, POINTS)
        heights.append(float(np.max(density, initial=0, where=np.isfinite(density))))
        ax.plot(places, density, color=BAYESIAN, label="exact posterior")
    if prior is not None:
        ax.plot(x, prior(x), color=GREY, linestyle=":", label="prior")
    if sampled is not None:
        heights.append(
            histogram(ax, sampled[:, 0], limits, color=BAYESIAN, label=sides.draws_label)
        )
    y_label = "density" if heights else "relative to the peak"
    heights = list(filter(None, heights)) or [1.0]
    if optimum is not None:
        _draw_profile(ax, optimum, name, limits, heights[0], len(sides.names.usual) > 1)
    peak = max(heights)
    for row, answer in enumerate(answers, start=1):
        _draw_interval(ax, answer, name, level, limits, -0.07 * row * peak)
    if truth is not None:
        ax.axvline(truth, color=INK, linewidth=1, label="truth")
    if absent := _absent(sides, name):
        ax.text(1, 1, "\n".join(absent), color=GREY, ha="right", va="top", transform=ax.transAxes)
    ax.axhline(0, color=GREY, linewidth=0.5)
    ax.set(xlim=limits, ylim=(-0.21 * peak, 1.1 * peak), yticks=[])
    label(ax, y=y_label)


def _absent(sides: Sides, name: str) -> list[str]:
    """The answers that were looked for and do not exist."""
    sought = [own.kind for own in sides.estimates if own.kind in ("mle", "map") and name in own]
    lost = [] if sides.quoted(name) else [f"no {CENTRES[kind]}" for kind in sought[:1]]
    return lost + ["improper posterior"] * (sides.exact is not None and not sides.exact.proper)


def _draw_interval(
    ax: Axes, answer: Estimate, name: str, level: float, limits: Limits, y: float
) -> None:
    colour, kind = colour_of(answer.kind), answer.owner_of(name).interval_kind
    centre = f"{CENTRES[answer.kind]}, " * bool(np.isfinite(answer[name].value))
    words = f"{centre}{percent(level)} {kind} interval"
    x = bar(answer[name].interval(level), limits)
    ax.plot(x, np.full(len(x), y), color=colour, linewidth=3.5, solid_capstyle="butt", label=words)
    ax.plot(answer[name].value, y, "o", color=colour, markerfacecolor="white", markersize=6)


def _draw_profile(
    ax: Axes, optimum: PointEstimate, name: str, limits: Limits, height: float, refitted: bool
) -> None:
    words = "profile " * refitted + ("likelihood" if optimum.kind == "mle" else "posterior")
    style: dict[str, Any] = {"color": colour_of(optimum.kind), "label": f"{words}, scaled"}
    if optimum.steps(name) is not None:
        curve = optimum.profile(name)
        ax.plot(curve.values, height * np.exp(-curve.deviance / 2), ".", **style)
        return
    best = optimum[name]
    # A narrow peak under a wide posterior needs points of its own.
    low, high = np.clip(enclosing(best.interval(), best.value, margin=1), *limits)
    beside = best.value + HAIR * np.ptp(limits) * np.array([-1, 0, 1])
    grids = (
        np.linspace(*limits, PROFILE_POINTS),
        np.linspace(low, high, PROFILE_POINTS // 4),
        beside,
    )
    curve = optimum.profile(name, np.unique(np.concatenate(grids)))
    ax.plot(curve.values, height * np.exp(-curve.deviance / 2), linestyle="--", **style)

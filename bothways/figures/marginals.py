"""One parameter both ways: its likelihood and its posterior, with the interval from each."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.interpolate import PchipInterpolator

from bothways.diagnostics.draws import read_draws
from bothways.figures.canvas import (
    BAYESIAN,
    CENTRES,
    FREQUENTIST,
    GREY,
    INK,
    Panels,
    colour_of,
    label,
    legend,
    new_axes,
    place_of,
    some_names,
    tiles,
)
from bothways.figures.ranges import PROBABILITIES, Limits, enclosing, histogram, limits_from
from bothways.results import DEFAULT_LEVEL, Array, Estimate, Profile, Solution
from bothways.results.levels import normal_quantile
from bothways.results.rounding import percent

MOST_PANELS = 6
POINTS = 400
# The ends of the intervals at these numbers of sd trace a profile with no further fitting.
TRACED_AT = (0.3, 0.6, 1.0, 1.5, 2.0, 2.7, 3.5, 4.5)

type Density = Callable[[Array], Array]


def marginal(
    solution: Solution,
    name: str | int = 0,
    draws: Any = None,
    *,
    prior: Density | None = None,
    truth: float | None = None,
    limits: Limits | None = None,
    level: float = DEFAULT_LEVEL,
    ax: Axes | None = None,
) -> Axes:
    """The likelihood, scaled to the posterior's height, the posterior, and both intervals."""
    ax = ax or new_axes()
    name = solution.posterior.names[place_of(solution.posterior.names, name)]
    _draw_marginal(ax, solution, name, draws, level, prior, limits, truth)
    legend(ax)
    return ax


def both_ways(
    solution: Solution,
    draws: Any = None,
    *,
    names: Sequence[str] | None = None,
    priors: Mapping[str, Density] | None = None,
    level: float = DEFAULT_LEVEL,
    axes: Any = None,
) -> Panels:
    """A `marginal` panel for each of `names`."""
    shown, caption = some_names(solution.posterior.names, names, MOST_PANELS)
    grid = tiles(axes, len(shown))
    for ax, name in zip(grid, shown, strict=True):
        _draw_marginal(ax, solution, name, draws, level, (priors or {}).get(name))
    legend(grid, caption)
    return grid


def profile(
    profile: Profile,
    *,
    estimate: Estimate | None = None,
    others_fixed: Profile | None = None,
    level: float = DEFAULT_LEVEL,
    ax: Axes | None = None,
) -> Axes:
    """A profile curve, beside the parabola of `estimate`'s sd and the slice `others_fixed`."""
    ax = ax or new_axes()
    colour, cut = colour_of(profile.kind), normal_quantile(level) ** 2
    ax.plot(profile.values, profile.deviance, color=colour, label="profile: the others refitted")
    if others_fixed is not None:
        curve = others_fixed.values, others_fixed.deviance
        ax.plot(*curve, color=INK, linestyle="-.", linewidth=1, label="slice: the others fixed")
    limits = enclosing(profile.values)
    if estimate is not None:
        i, x = estimate.index(profile.name), np.linspace(*limits, POINTS)
        if estimate.sd[i] > 0:
            parabola = ((x - estimate.value[i]) / estimate.sd[i]) ** 2
            ax.plot(x, parabola, color=GREY, linestyle="--", label="parabola from the curvature")
        ends = np.clip(estimate.interval(level)[i], *limits)
        ax.axvspan(*ends, color=colour, alpha=0.12, lw=0, label=estimate.interval_label(level))
    ax.axhline(cut, color=GREY, linestyle=":", label=f"{percent(level)} level, Δ = {cut:.3g}")
    highest = np.max(profile.deviance, initial=0, where=np.isfinite(profile.deviance))
    ax.set(xlim=limits, ylim=(0, np.clip(highest, 1.5 * cut, max(9, 2 * cut))))
    label(ax, profile.name, "Δ(−2 ln L)" if profile.kind == "mle" else "Δ(−2 ln posterior)")
    legend(ax)
    return ax


def _draw_marginal(
    ax: Axes,
    solution: Solution,
    name: str,
    draws: Any,
    level: float,
    prior: Density | None,
    limits: Limits | None = None,
    truth: float | None = None,
) -> None:
    posterior = solution.posterior
    frequentist = [
        estimate
        for estimate in (solution.least_squares, solution.mle)
        if estimate is not None
        and name in estimate.names
        and np.isfinite(estimate.value[estimate.index(name)])
    ][:1]
    answers = [*frequentist, *[posterior] * posterior.proper]
    sampled = None if draws is None else read_draws(draws, [name]).points[:, 0]
    if limits is None:
        ranges: list[Any] = [own.interval(level)[own.index(name)] for own in answers]
        ranges += [own.interval(0.95)[own.index(name)] for own in frequentist]
        if posterior.proper:
            ranges.append(limits_from(posterior.quantile(name, PROBABILITIES)))
        if sampled is not None:
            ranges.append(np.nanquantile(sampled, [0.16, 0.84]))
        limits = enclosing([] if truth is None else [truth], *ranges, margin=0.05)
    x = np.linspace(*limits, POINTS)

    peak = height = 1.0
    if posterior.proper:
        with np.errstate(all="ignore"):
            density = posterior.pdf(name, x)
        height = peak = float(np.max(density, initial=0, where=np.isfinite(density))) or 1.0
        ax.plot(x, density, color=BAYESIAN, label="exact posterior")
    if prior is not None:
        ax.plot(x, prior(x), color=GREY, linestyle=":", label="prior")
    if sampled is not None:
        peak = max(peak, histogram(ax, sampled, limits, color=BAYESIAN, label="draws"))
    if frequentist and (likelihood := _likelihood(solution, name, x)) is not None:
        words = "likelihood" if len(solution.mle.names) == 1 else "profile likelihood"
        ax.plot(x, height * likelihood, color=FREQUENTIST, ls="--", label=f"{words}, scaled")
    for row, answer in enumerate(answers, start=1):
        _draw_interval(ax, answer, name, level, limits, -0.07 * row * peak)
    if truth is not None:
        ax.axvline(truth, color=INK, linewidth=1, label="truth")
    absent = ["no MLE"] * (not frequentist) + ["improper posterior"] * (not posterior.proper)
    if absent:
        ax.text(1, 1, "\n".join(absent), color=GREY, ha="right", va="top", transform=ax.transAxes)
    ax.axhline(0, color=GREY, linewidth=0.5)
    ax.set(xlim=limits, ylim=(-0.21 * peak, 1.1 * peak), yticks=[])
    label(ax, name, "density")


def _draw_interval(
    ax: Axes, answer: Estimate, name: str, level: float, limits: Limits, y: float
) -> None:
    i, colour = answer.index(name), colour_of(answer.kind)
    words = f"{CENTRES[answer.kind]}, {percent(level)} {answer.interval_kind} interval"
    ends = np.clip(answer.interval(level)[i], *limits)
    ax.plot(ends, [y, y], color=colour, linewidth=3.5, solid_capstyle="butt", label=words)
    ax.plot(answer.value[i], y, "o", color=colour, markerfacecolor="white", markersize=6)


def _likelihood(solution: Solution, name: str, x: Array) -> Array | None:
    """The likelihood over its maximum, profiled if there are other parameters."""
    mle = solution.mle
    if name not in mle.names:
        return None
    if len(mle.names) == 1 and solution.log_likelihood is not None:
        with np.errstate(all="ignore"):
            heights = solution.log_likelihood(np.r_[x, mle.value][:, None])
            return np.asarray(np.exp(heights[:-1] - heights[-1]))
    i, z = mle.index(name), np.array(TRACED_AT)
    low, high = np.transpose([mle.interval(math.erf(own / math.sqrt(2)))[i] for own in z])
    places, roots = np.r_[low[::-1], mle.value[i], high], np.r_[-z[::-1], 0, z]
    # An end that several levels share is a bound, where the likelihood is not known from them.
    alone = (places[:, None] == places).sum(axis=1) == 1
    known = np.isfinite(places) & (alone | (roots == 0))
    if known.sum() < 2 or np.any(np.diff(places[known]) <= 0):
        return None
    root = PchipInterpolator(places[known], roots[known], extrapolate=False)(x)
    return np.asarray(np.exp(-(root**2) / 2))

"""A study's experiments: their estimates, intervals and pulls."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from bothways.errors import InputError
from bothways.figures.canvas import (
    CENTRES,
    GREY,
    INK,
    Panels,
    colour_of,
    label,
    legend,
    new_axes,
    panels,
)
from bothways.figures.names import Names, labelled
from bothways.figures.ranges import enclosing, gaussian, histogram, limits_of
from bothways.figures.sides import refusal
from bothways.results import Array, Study
from bothways.results.levels import branches
from bothways.results.rounding import percent

MOST_PANELS = 4
MOST_DOTS = 10_000


def names_of(function: str, study: Study) -> Names:
    """The quantities of `study`, which `function` refuses unless it is one."""
    if not isinstance(study, Study):
        raise refusal(function, "a Study, from bw.repeat", study)
    hint = ". A study has a Deterministic only if it is named in follow="
    return Names(labelled(study.names, study.labels), hint=hint)


def _column(function: str, study: Study, name: str | int) -> tuple[int, str]:
    name, shown = names_of(function, study).one(name)
    if function in ("ladder", "pulls") and not study.interval_kind:
        raise InputError(f"{function} needs errors and intervals, and this estimator gave none")
    return study.names.index(name), shown


def runs(
    study: Study, *, names: Sequence[str] | None = None, shown: int = 50, axes: Any = None
) -> Panels:
    """Truth and estimate against run number, for the first `shown` experiments.

    Returns an array of axes, one for each quantity.

    >>> bw.plots.runs(study)
    """
    chosen, caption = names_of("runs", study).some(names, MOST_PANELS)
    grid = panels(axes, len(chosen), sharex=True, size=(7, 1.6 + 1.7 * len(chosen)))
    number, colour = np.arange(1, min(shown, study.n) + 1), colour_of(study.estimator)
    for ax, name in zip(grid, chosen, strict=True):
        i = study.names.index(name)
        truth, estimate = study.truths[:shown, i], study.estimates[:shown, i]
        ax.vlines(number, truth, estimate, color=colour, linewidth=0.8, alpha=0.5)
        ax.plot(
            number, truth, "_" if study.from_prior else "-", color=INK, ms=7, mew=1.6, label="truth"
        )
        ax.plot(number, estimate, "o", color=colour, ms=3.5, label=CENTRES[study.estimator])
        label(ax, y=chosen[name])
    label(grid[-1], x="run")
    legend(grid, caption)
    return grid


def estimates(
    study: Study,
    name: str | int = 0,
    *,
    density: Callable[[Array], Array] | None = None,
    prior: Callable[[Array], Array] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A histogram of the estimates under `density`, by default the Gaussian that theory gives.

    Returns the axes.

    >>> bw.plots.estimates(study, "slope")
    """
    i, quantity = _column("estimates", study, name)
    ax = ax or new_axes()
    values, truths, colour = study.estimates[:, i], study.truths[:, i], colour_of(study.estimator)
    limits = enclosing(
        limits_of(values), limits_of(truths) if study.from_prior else truths[0], margin=0.05
    )
    x = np.linspace(*limits, 300)
    words = f"{CENTRES[study.estimator]} in {study.n:,} experiments"
    histogram(ax, values, limits, color=colour, label=words + _missing(values))
    mean, spread = study.expected("mean")[i], study.expected("spread")[i]
    if density is not None:
        ax.plot(x, density(x), color=colour, label="theory")
    elif np.isfinite([mean, spread]).all() and spread > 0 and not _lumpy(values):
        ax.plot(
            x, gaussian(x, mean, spread), color=colour, label="Gaussian of theory's mean and sd"
        )
    if prior is not None:
        ax.plot(x, prior(x), color=INK, linestyle=":", label="prior")
    elif study.from_prior:
        outline = {"fill": False, "alpha": 1, "linewidth": 1}
        histogram(ax, truths, limits, color=INK, label="truths, from the prior", **outline)
    if not study.from_prior:
        ax.axvline(truths[0], color=INK, linewidth=1, label="truth")
    ax.set(xlim=limits, ylim=(0, None), yticks=[])
    label(ax, quantity, "density")
    legend(ax)
    return ax


def ladder(study: Study, name: str | int = 0, *, shown: int = 100, ax: Axes | None = None) -> Axes:
    """The first `shown` intervals, less their truth if it was drawn. Misses are crossed.

    Returns the axes.

    >>> bw.plots.ladder(study, "slope")
    """
    i, quantity = _column("ladder", study, name)
    ax = ax or new_axes()
    origin = study.truths[:shown, i] * study.from_prior
    centres, ends = (
        study.estimates[:shown, i] - origin,
        study.intervals[:shown, i] - origin[:, None],
    )
    truth = 0.0 if study.from_prior else study.truths[0, i]
    limits = enclosing(limits_of(ends.ravel()), limits_of(centres), truth, margin=0.05)
    number, colour = np.arange(1, len(centres) + 1), colour_of(study.estimator)
    covers, absent = study.covered[:shown, i], np.isnan(ends).any(axis=1)
    coverage = study.coverage[i]
    groups = (
        (covers, colour, "o", f"covers: {coverage:.1%} of all {study.n:,}"),
        (~covers & ~absent, INK, "x", f"misses: {1 - coverage:.1%}"),
    )
    for own, shade, marker, words in groups:
        bars = [
            (n, *np.clip(piece, *limits)) for n in number[own] for piece in branches(ends[n - 1])
        ]
        ax.vlines(*np.reshape(bars, (-1, 3)).T, color=shade, linewidth=1.3)
        ax.plot(number[own], centres[own], marker, color=shade, markersize=3.5, label=words)
    if absent.any():
        floor = np.full(absent.sum(), limits[0])
        ax.plot(number[absent], floor, "^", color=INK, clip_on=False, label="no interval: a miss")
    ax.axhline(truth, color=GREY, linewidth=1.2, zorder=1, label="truth")
    ax.set(ylim=limits, xlim=(0, len(number) + 1))
    x_label = f"experiment, with its {percent(study.level)} {study.interval_kind} interval"
    label(ax, x_label, quantity + " − truth" * study.from_prior)
    legend(ax)
    return ax


def pulls(study: Study, name: str | int = 0, *, ax: Axes | None = None) -> Axes:
    """(estimate − truth) / sd, under the standard Gaussian that honest Gaussian errors give.

    Returns the axes.

    >>> bw.plots.pulls(study, "slope")
    """
    i, quantity = _column("pulls", study, name)
    ax = ax or new_axes()
    values = study.pulls[:, i]
    limits = enclosing(limits_of(values), [-4, 4])
    x = np.linspace(*limits, 300)
    histogram(
        ax, values, limits, color=colour_of(study.estimator), label="pulls" + _missing(values)
    )
    ax.plot(x, gaussian(x, 0, 1), color=INK, linewidth=1.2, label="standard Gaussian")
    ax.set(xlim=limits, ylim=(0, None), yticks=[])
    label(ax, f"({quantity} − truth) / sd", "density")
    legend(ax)
    return ax


def readings(study: Study, name: str | int = 0, *, ax: Axes | None = None) -> Axes:
    """Each experiment's two readings against each other, coloured by the estimate.

    Returns the axes.

    >>> bw.plots.readings(bw.examples.get("two-sensors").repeat(200, seed=1))
    """
    i, quantity = _column("readings", study, name)
    pairs = paired_readings(study)
    if pairs is None:
        raise InputError("readings needs a study with two readings in each experiment")
    ax = ax or new_axes(size=(6, 5))
    values = study.estimates[:MOST_DOTS, i]
    shades = LinearSegmentedColormap.from_list(
        "estimate", [INK, colour_of(study.estimator), "#F2E3A0"]
    )
    low, high = limits_of(values)
    style: dict[str, Any] = {
        "s": 6,
        "linewidths": 0,
        "cmap": shades,
        "vmin": low,
        "vmax": high,
        "rasterized": True,
    }
    first, second = pairs[:MOST_DOTS].T
    bar = ax.figure.colorbar(ax.scatter(first, second, c=values, **style), ax=ax)
    label(bar.ax, y=f"{CENTRES[study.estimator]} of {quantity}")
    label(ax, "first reading, y₁", "second reading, y₂")
    return ax


def paired_readings(study: Study) -> Array | None:
    kept = [np.reshape(values, (len(values), -1)) for values in study.data.values()]
    return np.hstack(kept) if sum(values.shape[1] for values in kept) == 2 else None


def _lumpy(values: Array) -> bool:
    """Estimates that pile up on a bound, or on a few values, are nothing like a Gaussian."""
    return bool(len(np.unique(values, equal_nan=False)) < 0.95 * len(values))


def _missing(values: Array) -> str:
    count = np.count_nonzero(~np.isfinite(values))
    return f" ({count:,} gave none)" if count else ""

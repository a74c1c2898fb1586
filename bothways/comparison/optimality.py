"""With no exact MLE or MAP to compare, an optimum must at least be the highest point known."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bothways.checking import rounding_allowance
from bothways.checking.densities import LogDensity
from bothways.checking.estimates import LABELS
from bothways.discovery import ModelDensity
from bothways.inference import Fit, log_posterior
from bothways.results import Array, Check, Estimate, PointEstimate, Row
from bothways.results.rounding import listed, plain
from bothways.validate.arrays import EPSILON

# Points are tried at these shares of the way from the optimum to each draw, and as far back.
SHARES = np.array([1, 0.1, 0.01, -0.01, -0.1])
# In ln p: an optimum that is 0.015 sd out is this much too low.
TOLERANCE = 1e-4


def check_optimality(fit: Estimate, density: ModelDensity, draws: Array, peaks: Array) -> Check:
    """Try `peaks`, and the way to each of `draws`. PyMC's own density has the last word."""
    if isinstance(outer := getattr(fit, "outer", None), Fit):
        # With effects integrated out, PyMC has no density of its own for what was maximised.
        own = [fit.index(name) for name in outer.names]
        marginal = partial(log_posterior, outer.optimum.density)
        return _check(outer, marginal, marginal, np.asarray, draws[:, own], peaks[:, own])
    return _check(fit, density.compiled, density.uncompiled, density.rounded, draws, peaks)


def _check(
    fit: Estimate,
    compiled: LogDensity,
    uncompiled: LogDensity,
    rounded: Callable[[Array], Array],
    draws: Array,
    peaks: Array,
) -> Check:
    label = LABELS[fit.kind]
    if not isinstance(fit, PointEstimate) or np.isnan(fit.value).any():
        return Check.skipped(label, "it has no value")
    if "local_optimum" in fit.raised:
        return Check.skipped(label, "elsewhere the density grows without limit")
    tried = np.vstack([peaks, *(fit.value + SHARES[:, None, None] * (draws - fit.value))])
    tried = rounded(tried)
    rival = tried[np.argmax(compiled(tried))]
    # On a bound or a cliff the density itself may be zero, so it is taken from just inside too.
    inside = np.nextafter(fit.value, rival)
    nearby = inside + np.sqrt(EPSILON) * (rival - fit.value)
    *own, highest = uncompiled(rounded(np.array([fit.value, inside, nearby, rival])))
    height = float(np.fmax.reduce([*own, -np.inf]))
    rounding = 100 * EPSILON * abs(highest) + _cancellation(compiled, rounded, rival, fit.value)
    row = Row(
        statistic=f"{label} height",
        parameter="all parameters",
        found=height,
        expected=float(highest),
        distance=0.0 if height >= highest else float(height - highest),
        limit=float(TOLERANCE + rounding + rounding_allowance(fit) ** 2),
        unit="in ln p",
    )
    if row.passed:
        return Check(verdict="agree", rows=(row,))
    place = listed([f"{name} = {plain(x)}" for name, x in zip(fit.names, rival, strict=True)])
    reason = (
        f"The optimiser missed the {label}: at {place} the log density is higher by "
        f"{plain(-row.distance, 3)}. Pass that point as start=."
    )
    return Check(verdict="disagree", rows=(row,), reasons=(reason,))


def _cancellation(
    compiled: LogDensity, rounded: Callable[[Array], Array], point: Array, towards: Array
) -> float:
    """The rounding in a log density whose large terms cancel, from its scatter on a short line."""
    line = point + np.outer(np.linspace(0, 1e-3, 12), towards - point)
    heights = compiled(rounded(line))
    return float(np.abs(np.diff(heights, 3)).max()) if np.isfinite(heights).all() else 0.0

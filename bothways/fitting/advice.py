"""Sentences on what a fit could not do, and what to try."""

import math
from dataclasses import replace
from itertools import compress

import numpy as np

from bothways.formula.curve import Curve
from bothways.formula.search import better_beyond_bounds
from bothways.results import LeastSquares
from bothways.results.rounding import listed, plain

SUSPICIOUS = 0.01  # a p-value this near 0 or 1 gets a remark
VERY_BAD = 1e-4
MOST_FOR_PYMC = 100  # each group's parameter is a variable of its own, which takes time to compile


def with_remark_on_chi2(fit: LeastSquares, curve: Curve) -> LeastSquares:
    if fit.chi2 is None or fit.p_value is None or not fit.dof or np.isnan(fit.value + fit.sd).all():
        return fit
    if curve.events:
        remark = "The histogram strays from the curve: the formula does not describe these events."
        return replace(fit, notes=(remark, *fit.notes)) if fit.p_value < SUSPICIOUS else fit
    ratio = plain(math.sqrt(fit.chi2 / fit.dof), 2)
    if fit.chi2 < 1e-18 * fit.dof:
        remark = "A perfect fit: there is no residual, so the errors look too large."
    elif fit.p_value < SUSPICIOUS:
        remark = (
            f"The points scatter {ratio} times as much as their errors say: the errors look too "
            "small, or the model does not describe the data."
        )
        if fit.p_value < VERY_BAD and not curve.linear:
            remark += (
                " The search may also have missed the best fit: if the curve does not follow the "
                "points, give rough values with --start."
            )
    elif fit.p_value > 1 - SUSPICIOUS:
        remark = (
            f"The points scatter only {ratio} times as much as their errors say: the errors look "
            "too large, or part of them is common to all points."
        )
    else:
        return fit
    return replace(fit, notes=(remark, *fit.notes))


def with_remark_on_ranges(fit: LeastSquares, curve: Curve, search: bool) -> LeastSquares:
    """Says so if a prior's range keeps least squares from a better fit."""
    if np.isinf(curve.bounds).all() or not np.isfinite(fit.value).all() or curve.events:
        return fit
    values = dict(zip(curve.names, fit.value, strict=True))
    beyond = (
        better_beyond_bounds(curve, values)
        if search and not (curve.robust or curve.measured or curve.groups)
        else {}
    )
    stopped = list(compress(curve.names, curve.on_bound(fit.value) & ~curve.unsigned))
    if not (names := stopped or list(beyond)):
        return fit
    priors = listed([f"{name} ~ {curve.priors[name]}" for name in names])
    remark = f"Least squares keeps to the range of the prior {priors}, and that has cut it short."
    if beyond:
        place = ", ".join(f"{name} = {plain(value, 4)}" for name, value in beyond.items())
        remark += f" The data alone fit much better near {place}."
    return replace(fit, notes=(remark, *fit.notes))


def unused_priors(curve: Curve) -> list[str]:
    """For a curve with neither a closed form nor a PyMC side."""
    given = [f"{name} ~ {prior}" for name, prior in curve.priors.items() if prior.proper]
    if not given:
        return []
    return [
        f"The prior {listed(given, 50)} was not used, apart from its range: only PyMC gives this "
        "curve's Bayesian answer, and PyMC was not run."
    ]


def why_no_pymc(curve: Curve, fit: LeastSquares) -> str | None:
    if fit.noise_sd == 0 or (curve.noise and not np.any(fit.sd)):
        return "with no residual the likelihood has no maximum. Give --sigma"
    if curve.groups and len(curve.names) > MOST_FOR_PYMC:
        return f"it takes a shared fit of at most {MOST_FOR_PYMC} parameters"
    if curve.poisson and "at_bound" in fit.raised:
        loose = np.isnan(fit.sd) & ~curve.on_bound(fit.value)
        return "it needs that bound as a prior" if loose.any() else None
    return None

"""Sentences on what a fit could not do, and what to try."""

import math
from typing import Any

import numpy as np

from bothways.formula import roles
from bothways.formula.problem import Curve
from bothways.results import Answers, Estimate
from bothways.results.rounding import listed, to_error

# Two optimisers that end further apart than this many sd have found different optima.
APART = 0.01
# The ratio beyond which the full Hessian's errors and the linearised ones contradict each other.
UNLIKE = 3


@np.errstate(all="ignore")
def priors_to_paste(curve: Curve, fit: Estimate) -> dict[str, str]:
    """A wide proper prior about the fit, for each parameter that needs one."""
    shifts = {
        *roles.locations(curve.tree, curve.columns),
        *roles.phases(curve.tree, curve.columns, curve.names),
    }
    suggestions = {}
    for name in curve.in_need_of_a_prior:
        value, sd = (float(own[fit.index(name)]) for own in (fit.value, fit.sd))
        positive = curve.priors[name].support[0] == 0
        if not math.isfinite(value) or (positive and value == 0):
            suggestions[name] = "LogNormal(0,1)" if positive else "Normal(0,1)"
        elif value > 0 and (positive or name not in shifts):
            suggestions[name] = f"LogNormal(log({value:.2g}),1)"
        else:
            width = max(10 * sd if sd > 0 else 0, 0 if name in shifts else abs(value)) or 1.0
            suggestions[name] = f"Normal({to_error(value, width, 2)},{width:.1g})"
    return suggestions


def why_not_sampled(suggestions: dict[str, str]) -> str:
    verb = "enters" if len(suggestions) == 1 else "enter"
    return (
        f"Not sampled: {listed(list(suggestions), 50)} {verb} nonlinearly, and with a flat prior "
        "that leaves most curves' posteriors improper. For the Bayesian answer, add the line "
        "below. It is centred on this fit, so adapt it to what you knew beforehand."
    )


def why_no_pymc(curve: Curve | None, fit: Estimate, noise_known: bool) -> str | None:
    if not noise_known and not np.any(fit.sd):
        return "with no residual the likelihood has no maximum. Give --sigma"
    if curve is not None and curve.poisson and "at_bound" in fit.raised:
        inside = (fit.value[:, None] != curve.bounds).all(axis=1)
        if np.isnan(fit.sd[inside]).any():
            return "it needs that bound as a prior"
    return None


def discrepancies(curve: Curve, fit: Estimate, pymc: Answers) -> list[str]:
    """Least squares and PyMC maximise one likelihood: the same values, and like errors."""
    order = [pymc.mle.index(name) for name in fit.names]
    value, sd = pymc.mle.value[order], pymc.mle.sd[order]

    def among(marked: Any) -> str:
        return listed([name for name, mark in zip(fit.names, marked, strict=True) if mark])

    if apart := among(np.abs(value - fit.value) > APART * fit.sd + 1e-12 * np.abs(fit.value)):
        return [
            f"Least squares and PyMC ended at different optima, with different {apart}. "
            "Confine the fit to the one you mean with a Uniform --prior."
        ]
    lost = np.isfinite(fit.sd) & ~np.isfinite(sd)
    if unlike := among(lost | (sd > UNLIKE * fit.sd) | (fit.sd > UNLIKE * sd)):
        return [
            f"PyMC's errors on {unlike} are far from those of least squares: the likelihood is "
            "too curved in these parameters for PyMC's to be trusted.",
            *curve.origin_advice,
        ]
    return []

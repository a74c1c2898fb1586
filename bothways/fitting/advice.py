"""Sentences on what a fit could not do, and what to try."""

import math

import numpy as np

from bothways.formula import roles
from bothways.formula.problem import Curve
from bothways.results import Estimate
from bothways.results.rounding import listed, to_error

# Two optimisers that end further apart than this many sd have found different optima.
APART = 0.01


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


def different_optima(fit: Estimate, mle: Estimate) -> list[str]:
    """Least squares and PyMC maximise one likelihood, so their values should be the same."""
    theirs = mle.value[[mle.index(name) for name in fit.names]]
    allowed = APART * fit.sd + 1e-12 * np.abs(fit.value)
    apart = [name for name, far in zip(fit.names, abs(theirs - fit.value) > allowed) if far]  # noqa: B905
    if not apart:
        return []
    return [
        f"Least squares and PyMC ended at different optima, with different {listed(apart)}. "
        "Confine the fit to the one you mean with a Uniform --prior."
    ]

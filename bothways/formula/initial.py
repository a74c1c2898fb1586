"""Initial values for a PyMC model, from a guess that the search made."""

import numpy as np

from bothways.formula.curve import Curve
from bothways.formula.descent import column_norms
from bothways.formula.likelihood import Likelihood
from bothways.results import Array

ANY_SD = 0.0, np.inf
# How far the values are moved from the guess, in sd and as a share of their size at most.
SET_BACK, MOST_SHARE = 0.5, 0.1


@np.errstate(over="ignore", divide="ignore", invalid="ignore")
def initial_values(curve: Curve, guess: dict[str, float]) -> dict[str, float]:
    """Near the guess but off the bounds, which PyMC's transforms cannot reach; with the noise."""
    point = np.array([guess[name] for name in curve.names])
    if curve.events:  # a guess from a histogram is off the optimum as it is
        scatter, jacobian = 1.0, Likelihood.near(curve, point).terms(point)[2]
    else:
        mean, jacobian = curve.linearise(point := _set_back(curve, point))
        scatter = column_norms((curve.y - mean)[:, None])[0] / np.sqrt(len(mean)) or 1.0
    low, high = curve.supports.T
    nudge = np.nan_to_num(0.1 * scatter / column_norms(jacobian), nan=1.0, posinf=1.0)
    nudge = np.minimum(nudge, (high - low) / 100)
    point = np.where(point <= low, low + nudge, np.where(point >= high, high - nudge, point))
    values = dict(zip(curve.names, map(float, point), strict=True))
    if curve.noise is not None:
        least, most = curve.priors[curve.noise].support if curve.noise in curve.priors else ANY_SD
        values[curve.noise] = float(scatter if least < scatter < most else (least + most) / 2)
    return values


def _set_back(curve: Curve, point: Array) -> Array:
    """A step off the optimum, so that an optimiser which does nothing cannot pass for right."""
    mean, jacobian = curve.linearise(point)
    sd = curve.rough_sd
    sd = sd * column_norms(((mean - curve.y) / sd)[:, None])[0] / np.sqrt(len(mean))
    step = SET_BACK / max(len(point), 1) / column_norms(jacobian / sd[:, None])
    errors = [curve.measured[n].error if n in curve.measured else np.inf for n in curve.names]
    step = np.fmin(step, SET_BACK * np.array(errors))
    moved = point + np.fmin(step, MOST_SHARE * np.abs(point))
    moved = np.where(moved < curve.supports[:, 1], moved, point)
    there = curve.linearise(moved)[0]
    possible = not curve.poisson or np.all((there > 0) | (mean <= 0))
    return moved if possible and np.linalg.norm((there - mean) / sd) < 2 * SET_BACK else point

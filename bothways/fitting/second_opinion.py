"""PyMC's MLE of a curve beside least squares, and what to do if they contradict each other."""

import numpy as np

from bothways.formula.curve import Curve
from bothways.formula.search import TIE
from bothways.formula.tree import moving_steps
from bothways.results import Check, Estimate, Row
from bothways.results.failures import judged
from bothways.results.rounding import listed, plain
from bothways.solvers.misfit import deviance

# The ratio beyond which the full Hessian's errors and the linearised ones contradict each other.
UNLIKE = 3
# In sd: how closely two searches settle one optimum, and how far apart two different ones are.
SAME_PLACE, DISTINCT = 2e-3, 0.1


def better_start(curve: Curve, fit: Estimate, mle: Estimate) -> list[str]:
    """The --start to paste, if PyMC found an optimum that least squares missed."""
    value = mle.value[[mle.index(name) for name in fit.names]]
    if not deviance(curve, fit.value) - deviance(curve, value) > TIE:
        return []
    start = ",".join(f"{name}={plain(own, 8)}" for name, own in zip(fit.names, value, strict=True))
    return [f'PyMC found a better fit than least squares did: run again with --start "{start}".']


def unlike_errors(curve: Curve, fit: Estimate, mle: Estimate) -> list[str]:
    sd = mle.sd[[mle.index(name) for name in fit.names]]
    lost = np.isfinite(fit.sd) & ~np.isfinite(sd)
    marked = lost | (sd > UNLIKE * fit.sd) | (fit.sd > UNLIKE * sd)
    if not (unlike := listed([name for name, mark in zip(fit.names, marked, strict=True) if mark])):
        return []
    return [
        f"PyMC's errors on {unlike} are far from those of least squares: the likelihood is "
        "too curved in these parameters for PyMC's to be trusted.",
        *curve.origin_advice,
    ]


def check_optimum(curve: Curve, fit: Estimate, mle: Estimate) -> Check:
    """That the two sides' best fits are one, or fit equally well, as mirror images do."""
    value = mle.value[[mle.index(name) for name in fit.names]]
    # PyMC's profile finds the rows that a step lies between, which least squares cannot see.
    value[np.isnan(fit.value) & np.isin(fit.names, moving_steps(curve.tree, curve.columns))] = (
        np.nan
    )
    if not (np.isfinite(value).all() and np.isfinite(fit.value).all()):
        if (np.isnan(value) == np.isnan(fit.value)).all():
            return Check.skipped("best fit", "neither side fixes every parameter")
        return Check.doubtful("Least squares and PyMC differ on which parameters the data fix.")
    scale = np.where(fit.sd > 0, fit.sd, np.abs(fit.value) + np.finfo(float).tiny)
    distances = (value - fit.value) / scale
    gain = deviance(curve, fit.value) - deviance(curve, value)
    if np.abs(distances).max() > DISTINCT and abs(gain) < SAME_PLACE**2:
        reason = "PyMC found another optimum that fits equally well, such as a mirror image."
        return Check(verdict=None, rows=(), reasons=(reason,))
    rows = (
        Row(
            statistic="best fit",
            parameter=name,
            found=found,
            expected=own,
            distance=distance,
            limit=SAME_PLACE,
        )
        for name, found, own, distance in zip(fit.names, value, fit.value, distances, strict=True)
    )
    return judged(rows, ("PyMC", "NumPy" if curve.events else "least squares"))

"""Least squares against PyMC's MLE, for a curve that has no exact answer.

The two maximise one likelihood, so they must end at the same values, with like errors.
"""

from typing import Any

import numpy as np
from scipy.special import xlogy

from bothways.formula.problem import Curve
from bothways.formula.search import DECISIVE
from bothways.results import Array, Check, Estimate, Verdict
from bothways.results.rounding import listed, plain

APART = 0.01  # in sd
# The ratio beyond which the full Hessian's errors and the linearised ones contradict each other.
UNLIKE = 3


def different_optima(curve: Curve, fit: Estimate, mle: Estimate) -> Check | None:
    """A verdict against the fit, if the two ended apart."""
    value = mle.value[[mle.index(name) for name in fit.names]]
    gap = np.abs(value - fit.value) - 1e-12 * np.abs(fit.value)
    if not (apart := _among(fit, gap > APART * fit.sd)):
        return None
    gain = _deviance(curve, fit.value) - _deviance(curve, value)
    said = f"Least squares and PyMC ended at different optima, with different {apart}."
    verdict: Verdict = "disagree"
    if gain > DECISIVE:
        start = ",".join(f"{n}={plain(v, 8)}" for n, v in zip(fit.names, value, strict=True))
        said += f' PyMC\'s fits better: run again with --start "{start}".'
    elif abs(gain) <= DECISIVE and np.any(gap > fit.sd):
        verdict = "inconclusive"
        said += " They fit about equally well: choose the one you mean with a Uniform --prior."
    elif gain < 0:
        said += " Least squares fits better, so do not use PyMC's numbers."
    return Check(verdict=verdict, rows=(), reasons=(said,))


def unlike_errors(curve: Curve, fit: Estimate, mle: Estimate) -> list[str]:
    sd = mle.sd[[mle.index(name) for name in fit.names]]
    lost = np.isfinite(fit.sd) & ~np.isfinite(sd)
    if not (unlike := _among(fit, lost | (sd > UNLIKE * fit.sd) | (fit.sd > UNLIKE * sd))):
        return []
    return [
        f"PyMC's errors on {unlike} are far from those of least squares: the likelihood is "
        "too curved in these parameters for PyMC's to be trusted.",
        *curve.origin_advice,
    ]


def _among(fit: Estimate, marked: Any) -> str:
    return listed([name for name, mark in zip(fit.names, marked, strict=True) if mark])


def _deviance(curve: Curve, point: Array) -> float:
    """−2 ln L, up to a constant."""
    mean = curve.linearise(point)[0]
    residual = mean - curve.y
    if curve.poisson:
        return float(2 * np.sum(mean - xlogy(curve.y, mean)))
    if curve.noise_cov is not None:
        return float(residual @ np.linalg.solve(curve.noise_cov, residual))
    if curve.sigma is None:
        return float(len(mean) * np.log(residual @ residual))
    return float(np.sum((residual / curve.sigma) ** 2))

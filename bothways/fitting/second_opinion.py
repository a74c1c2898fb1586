"""What to do when PyMC's MLE of a curve contradicts least squares. The verdict is `compare`'s."""

import numpy as np
from scipy.special import xlogy

from bothways.formula.curve import Curve
from bothways.formula.search import TIE
from bothways.results import Array, Estimate
from bothways.results.rounding import listed, plain

# The ratio beyond which the full Hessian's errors and the linearised ones contradict each other.
UNLIKE = 3


def better_start(curve: Curve, fit: Estimate, mle: Estimate) -> list[str]:
    """The --start to paste, if PyMC found an optimum that least squares missed."""
    value = mle.value[[mle.index(name) for name in fit.names]]
    if not _deviance(curve, fit.value) - _deviance(curve, value) > TIE:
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

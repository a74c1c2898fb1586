"""Log densities that PyMC writes in a form which loses its digits near a limit."""

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.dist_math import binomln, check_parameters

from bothways.inference.compile.structure import Variable

STIRLING = 1e4  # from here on, one term of Stirling's series is good to rounding


def beta_binomial(k: Variable, n: Variable, a: Variable, b: Variable) -> Variable:
    """Counts with no overdispersion send a and b to infinity, where PyMC's ln B's cancel."""
    logp = binomln(n, k) + _log_rising(a, k) + _log_rising(b, n - k) - _log_rising(a + b, n)
    logp = pt.switch(pt.lt(k, 0) | pt.gt(k, n), -np.inf, logp)
    return check_parameters(logp, n >= 0, a > 0, b > 0, msg="n >= 0, alpha > 0, beta > 0")


def _log_rising(a: Variable, k: Variable) -> Variable:
    """ln Γ(a + k) − ln Γ(a)"""
    small, large = (pt.switch(own, a, STIRLING) for own in (a < STIRLING, a >= STIRLING))
    series = (large - 0.5) * pt.log1p(k / large) + k * (pt.log(large + k) - 1)
    series -= k / large / (large + k) / 12
    return pt.switch(a < STIRLING, pt.gammaln(small + k) - pt.gammaln(small), series)

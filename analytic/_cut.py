"""Posteriors that are a familiar distribution cut off at zero."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bothways.analytic._profiles import POSITIVE
from bothways.analytic._single import single_posterior
from bothways.quadrature import integrate
from bothways.results import Array, Posterior

# With less than this above zero, the closed forms for the moments lose their digits.
LEAST_KEPT = 1e-12


@dataclass(frozen=True)
class Cut:
    """The part above zero of `whole`, a frozen SciPy distribution. Works from upper tails."""

    whole: Any
    kept: float
    moments: tuple[float, float]

    def mean(self) -> float:
        return self.moments[0]

    def var(self) -> float:
        return self.moments[1]

    def pdf(self, x: Any) -> Any:
        return np.where(np.less(x, 0), 0, self.whole.pdf(x) / self.kept)

    def cdf(self, x: Any) -> Any:
        x = np.maximum(x, 0)
        if self.kept > 0.5:
            return (self.whole.cdf(x) - self.whole.cdf(0)) / self.kept
        return 1 - self.whole.sf(x) / self.kept

    def ppf(self, q: Any) -> Any:
        q = np.asarray(q)
        x = np.maximum(self.whole.isf((1 - q) * self.kept), 0)
        return np.where((q < 0) | (q > 1), np.nan, np.where(q == 0, 0, x))

    def rvs(self, size: int, random_state: np.random.Generator) -> Any:
        return self.ppf(random_state.random(size))


def cut_posterior(
    name: str,
    whole: Any,
    moments: Callable[[float], tuple[float, float]],
    log_density: Callable[[Array], Array],
    start: float,
) -> tuple[Posterior, str]:
    """The posterior, and the method that found it.

    `moments` maps the cut distribution's density at zero to its mean and variance. Far out in the
    tail of `whole`, or if that is None, quadrature takes over from `start`, a typical value.
    """
    kept = 0.0 if whole is None else float(whole.sf(0))
    if kept > LEAST_KEPT:
        cut = Cut(whole, kept, moments(float(whole.pdf(0)) / kept))
        return single_posterior(name, cut, log_density), "closed form"
    return integrate(log_density, [name], [POSITIVE], starts=[[start]]), "quadrature"

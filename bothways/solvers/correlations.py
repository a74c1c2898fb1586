"""Fisher's distribution of a correlation coefficient, worked in z = artanh r."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bothways.results import Array, Marginal
from bothways.solvers.mixture import integrate
from bothways.solvers.quadrature.panels import zero_densities

# From this c on, SciPy's ₂F₁ may overflow, and so many terms of its series are good to rounding.
LARGE_C, TERMS = 40, 30
# In units of 1/√n about the centre: the trapezoid rule on these is good to rounding.
NODES = np.linspace(-80, 80, 801)


def log_cosh(x: Any) -> Any:
    size = np.abs(x)
    near_zero = np.log1p(2 * np.sinh(np.minimum(size, 1) / 2) ** 2)
    return np.where(size < 1, near_zero, np.logaddexp(size, -size) - math.log(2))


def hypergeometric(a: float, b: float, c: float, product: Array) -> Array:
    """₂F₁(a, b; c; (1 + rρ)/2), for the `product` rρ."""
    x = (1 + product) / 2
    if c < LARGE_C:
        return np.asarray(special.hyp2f1(a, b, c, x))
    k = np.arange(TERMS)
    series = np.cumprod(np.append(1, (a + k) * (b + k) / (c + k) / (k + 1)))
    return np.asarray(np.polynomial.polynomial.polyval(x, series))


@dataclass(frozen=True, eq=False)
class Correlations:
    """Of r, in n Gaussian pairs whose true correlation is tanh(`centre`).

    With `inverted`, it is the confidence distribution of the truth when r is that: its cdf at ρ is
    the chance of a higher r than was seen. Each has a density in z that is proportional to

        cosh(z)^(±½) · cosh(z − centre)^(3/2 − n) · ₂F₁(a, 1 − a; n − ½; (1 + rρ)/2)

    with the upper sign and a = ½ for r, and the lower sign and a = 3/2 for the truth.
    """

    centre: float
    n: int
    inverted: bool = False

    def cdf(self, x: Any) -> Any:
        with zero_densities():
            return self.offsets.cdf(np.arctanh(np.clip(x, -1, 1)) - self.centre)

    def pdf(self, x: Any) -> Any:
        inside = np.where(np.abs(x) >= 1, 0, x)
        density = self.offsets.pdf(np.arctanh(inside) - self.centre) / (1 - inside) / (1 + inside)
        return np.where(np.abs(x) >= 1, 0, density)

    def ppf(self, q: Any) -> Any:
        return np.tanh(self.centre + self.offsets.ppf(q))

    def rule(self) -> tuple[Array, Array]:
        """Nodes in z, and their weights."""
        offsets = NODES / math.sqrt(self.n)
        return self.centre + offsets, special.softmax(self._log_density(offsets))

    @cached_property
    def offsets(self) -> Marginal:
        """The distribution of z − `centre`."""
        starts = np.array([-1, 0, 1]) / math.sqrt(self.n)
        found = integrate(
            lambda points: self._log_density(points[:, 0]), ["z"], [-np.inf, np.inf], starts=starts
        )
        assert found.marginal is not None
        return found.marginal(0)

    def _log_density(self, offsets: Array) -> Array:
        z, (power, a) = self.centre + offsets, (-0.5, 1.5) if self.inverted else (0.5, 0.5)
        series = hypergeometric(a, 1 - a, self.n - 0.5, np.tanh(z) * math.tanh(self.centre))
        return np.asarray(power * log_cosh(z) + (1.5 - self.n) * log_cosh(offsets) + np.log(series))

"""A conjugate block given the rest: its Betas and Gammas, read from the gradient of the cost.

For the logit u of a chance p the cost is −a·ln p − b·ln(1 − p), and for the logarithm u of a rate r
it is −a·u + b·r. A Dirichlet is the independent Betas of its broken stick.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, digamma, gammaln, log_expit

from bothways.inference.marginal.conjugacy import conjugate_forms
from bothways.inference.model.density import Density, Mask, Rows
from bothways.results import Array

# Far enough to each side that a and b are read apart, while 1 − p still keeps its digits.
CHANCE_READ_AT, RATE_READ_AT = 6.0, 80.0


@dataclass(frozen=True, eq=False)
class Shapes:
    """Beta(a, b), or Gamma of shape a and rate b. `points` have the block at its mode."""

    a: Array
    b: Array
    points: Array
    log_marginal: Array


@dataclass(frozen=True, eq=False)
class Conjugate:
    """`mask` marks the block among the coordinates, and `is_rate` the Gammas among the block."""

    mask: Mask
    is_rate: Mask

    def given(self, density: Density, points: Array, rows: Rows | None = None) -> Shapes:
        """The density must count the block's prior and Jacobian."""

        def slope(at: Array | float) -> Array:
            return density(self._with(points, at), rows)[1][:, self.mask]

        with np.errstate(all="ignore"):
            reach = np.where(self.is_rate, RATE_READ_AT, CHANCE_READ_AT)
            low, high = slope(-reach), slope(reach)
            # For a chance the slope is b·p − a·(1 − p), and for a rate b·r − a.
            tilt = np.exp(-reach)
            a = np.where(self.is_rate, -low, (tilt * high - low) / (1 - tilt))
            b = np.where(self.is_rate, (high - low) * tilt, (high - tilt * low) / (1 - tilt))
            mode = np.log(a / b)
            of_rate = gammaln(a) - a * np.log(a) + a
            of_chance = betaln(a, b) - a * log_expit(mode) - b * log_expit(-mode)
            points = self._with(points, mode)
            width = np.where(self.is_rate, of_rate, of_chance).sum(axis=1)
        return Shapes(a, b, points, width - density(points, rows)[0])

    def marginal_slope(self, density: Density, at: Shapes, rows: Rows | None) -> Array:
        """The mean of the cost's gradient, from two points with the means of its two statistics."""
        a, b = at.a, at.b
        # The product of the two chances, and that of their complements, in logarithms.
        both, neither = (2 * (digamma(own) - digamma(a + b)) for own in (a, b))
        total = 1 + np.exp(both) - np.exp(neither)
        gap = np.sqrt(np.maximum(total**2 - 4 * np.exp(both), 0))
        larger = np.log((total + gap) * (2 - total + gap) / 4)
        # The two rates, over their mean, add up to 2.
        product = 2 * (digamma(a) - np.log(a))
        above = np.log1p(np.sqrt(-np.expm1(product)))
        high = np.where(self.is_rate, np.log(a / b) + above, larger - neither)
        low = np.where(self.is_rate, np.log(a / b) + product - above, both - larger)
        first, second = (density(self._with(at.points, own), rows)[1] for own in (low, high))
        return (first + second) / 2

    def _with(self, points: Array, own: Array | float) -> Array:
        moved = points.copy()
        moved[:, self.mask] = own
        return moved


def conjugate_block(density: Density, names: Collection[str]) -> Conjugate | None:
    """None unless the variables `names` are proved conjugate."""
    free = density.graphs.free
    forms = conjugate_forms(density.graphs, [rv for rv in free if rv.name in names])
    if not forms:
        return None
    mask = np.array([rv in forms for rv in free])[density.owners]
    is_rate = np.array([forms.get(rv) == "rate" for rv in free])[density.owners]
    return Conjugate(mask, is_rate[mask])

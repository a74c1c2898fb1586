"""What every fit to points gives: its data, its χ², and predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bothways.errors import InputError
from bothways.results import Array, LeastSquares, Prediction, Solution
from bothways.solvers.linear.twofold import Twofold
from bothways.validate.arrays import numbers, vector
from bothways.validate.linear import Regression

type Design = Callable[[Array], Twofold]  # x -> a row for each point, a column for each coefficient

MOST_LISTED = 6


@dataclass(frozen=True, eq=False)
class Coefficients:
    """`value`, with the covariance scale²·factor·factorᵀ, in the precision that predictions need.

    `fixes` says of each row of a design whether the data fix its combination.
    """

    value: Twofold
    factor: Twofold
    scale: float = 1.0
    fixes: Callable[[Array], Any] = lambda rows: True


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CurveSolution(Solution):
    """A fit to points (x, y). For `linear_gaussian`, x is the design."""

    least_squares: LeastSquares
    given: Regression
    design: Design
    coefficients: Coefficients

    @property
    def x(self) -> Array:
        return self.given.x

    @property
    def y(self) -> Array:
        return self.given.y

    @property
    def sigma(self) -> Array | None:
        """Each point's error on y, or None if the noise is estimated."""
        if self.given.noise_cov is not None:
            return np.sqrt(np.diag(self.given.noise_cov))
        return None if self.given.sigma is None else np.full(self.n, self.given.sigma)

    @property
    def x_sigma(self) -> Array | None:
        return None if self.given.x_sigma is None else np.full(self.n, self.given.x_sigma)

    @property
    def chi2(self) -> float | None:
        return self.least_squares.chi2

    @property
    def dof(self) -> int:
        return self.least_squares.dof

    @property
    def p_value(self) -> float | None:
        return self.least_squares.p_value

    def predict(self, x: ArrayLike) -> Prediction:
        """The fitted curve and its error: from `least_squares`, or under a Gaussian prior from
        the posterior. NaN where the data do not fix it."""
        places, fitted = self._places(x), self.coefficients
        rows = self.design(places)
        known = np.where(fitted.fixes(rows.hi), 1.0, np.nan)
        sd = np.linalg.norm((rows @ fitted.factor).hi, axis=1)
        naive = np.linalg.norm(rows.hi * np.linalg.norm(fitted.factor.hi, axis=1), axis=1)
        value, scale = (rows @ fitted.value).hi[:, 0], known * fitted.scale
        return Prediction(places, known * value, scale * sd, scale * naive)

    def _places(self, x: ArrayLike) -> Array:
        if self.x.ndim == 1:
            return vector("x", x, least=0)
        rows, k = numbers("x", x), self.given.k
        if rows.ndim < 2:
            rows = rows.reshape((-1, 1) if k == 1 else (1, -1))
        if rows.shape[1:] != (k,):
            raise InputError(f"x must be rows of {k} values, but it has shape {rows.shape}")
        return rows


def prior_in_words(given: Regression, names: list[str]) -> str:
    shown = " and ".join(names) if len(names) <= 2 else "the coefficients"
    words = f"flat on {shown}"
    if given.prior_mean is not None and given.prior_cov is not None:
        mean, sd = _listed(given.prior_mean), _listed(np.sqrt(np.diag(given.prior_cov)))
        linked = ", correlated" * bool(np.triu(given.prior_cov, 1).any())
        words = f"Gaussian on {shown} (mean {mean}; sd {sd}{linked})"
    return words + ", and 1/σ on sigma" * (not given.noise_known)


def _listed(values: Array) -> str:
    shown = ", ".join(f"{value:.6g}" for value in values[:MOST_LISTED])
    return shown + ", …" * (len(values) > MOST_LISTED)

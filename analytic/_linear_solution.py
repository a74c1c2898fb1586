"""What a linear problem gives besides its three estimates."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from bothways.analytic import _linear_theory
from bothways.analytic._least_squares import Noise, Solved
from bothways.analytic._likelihood import Likelihood
from bothways.analytic._truth import truth_vector
from bothways.analytic._twofold import Twofold
from bothways.errors import InputError
from bothways.results import (
    Array,
    Block,
    Heading,
    LeastSquares,
    Prediction,
    Solution,
    Table,
    Theory,
)
from bothways.results.rounding import plain
from bothways.validate.arrays import positive, vector
from bothways.validate.linear import Regression

MOST_GAINS_SHOWN = 6


@dataclass(frozen=True, eq=False)
class Curve:
    """Coefficients `value` with covariance factor·factorᵀ, and the design's rows at any x."""

    rows: Callable[[ArrayLike], tuple[Array, Twofold]]
    value: Twofold
    factor: Twofold
    scale: float = 1.0
    fixes: Callable[[Array], Any] = lambda rows: True


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CurveSolution(Solution):
    """A fit to points (x, y). For `linear_gaussian`, x is the design."""

    least_squares: LeastSquares
    given: Regression
    curve: Curve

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
        curve = self.curve
        places, rows = curve.rows(x)
        known = np.where(curve.fixes(rows.hi), 1.0, np.nan)
        sd = np.linalg.norm((rows @ curve.factor).hi, axis=1)
        naive = np.linalg.norm(rows.hi * np.linalg.norm(curve.factor.hi, axis=1), axis=1)
        value = (rows @ curve.value).hi[:, 0]
        return Prediction(
            places, known * value, known * curve.scale * sd, known * curve.scale * naive
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinearSolution(CurveSolution):
    """The MAP's coefficients are gain·y + offset; with σ unknown, at the MAP's σ.

    `at_map` solves for them, from the data's rows and then any prior's, with the noise of both.
    """

    fit: Likelihood
    at_map: Callable[[], tuple[Solved, Noise]]
    follows_variance: ClassVar[bool] = False

    @property
    def gain(self) -> Array:
        return self._gains[:, : self.n]

    @property
    def offset(self) -> Array:
        mean = self.given.prior_mean
        return self.gain[:, 0] * 0 + 0.0 if mean is None else self._gains[:, self.n :] @ mean

    @cached_property
    def _gains(self) -> Array:
        solved, noise = self.at_map()
        gains = solved.factor.hi @ noise.whiten_transposed(solved.orthonormal).T
        return np.where(np.isnan(self.map.value[: self.given.k, None]), np.nan, gains)

    def theory(
        self,
        truth: Mapping[str, Any] | Literal["prior"],
        estimator: str = "mle",
        combinations: Mapping[str, ArrayLike] | None = None,
    ) -> Theory | None:
        """`combinations` maps further labels to weights on the coefficients, such as [1, x].

        None where there is no closed form: under a Gaussian prior with σ unknown, but for the MLE.
        """
        if estimator not in ("mle", "map", "posterior"):
            raise InputError(f"estimator must be mle, map or posterior, but it is {estimator!r}")
        given, fit, k, combinations = self.given, self.fit, self.given.k, combinations or {}
        rows = np.vstack([np.eye(k), *(self._weights(*item) for item in combinations.items())])
        names, order = [*self.least_squares.names, *combinations], list(range(len(rows)))
        mean, cov = given.prior_mean, given.prior_cov
        if isinstance(truth, str) and truth == "prior":
            if mean is None or cov is None or not given.noise_known:
                return None
            moments = _linear_theory.over_prior(fit, self.at_map()[0], rows, mean, cov, estimator)
            return moments.named(names, order)
        values = truth_vector(truth, self.mle.names)
        if mean is not None and cov is not None and estimator != "mle":
            if not given.noise_known:
                return None
            moments = _linear_theory.shrunk(fit, self.at_map()[0], rows, values, mean, cov)
            return moments.named(names, order)
        if given.noise_known:
            return _linear_theory.unbiased(fit, rows, values).named(names, order)
        if fit.dof < (2 if estimator == "posterior" else 1):
            return None
        sigma = positive("truth['sigma']", values[k])
        moments = _linear_theory.unbiased(fit, rows, values[:k], sigma)
        order.insert(k, len(rows))
        # The posterior mean of σ² is not the square of σ's, which is all that is computed.
        order += [len(rows) + 1] * (self.follows_variance and estimator != "posterior")
        moments = moments.followed_by(_linear_theory.noise_scale(fit, sigma, estimator))
        return moments.named([*names, "sigma", "variance"], order)

    def _weights(self, label: str, given: ArrayLike) -> Array:
        """A last weight of zero on `sigma` is allowed."""
        weights, k = vector(f"combinations[{label!r}]", given), self.given.k
        if len(weights) not in (k, len(self.mle.names)) or weights[k:].any():
            raise InputError(
                f"combinations[{label!r}] must have a weight for each of {k} coefficients"
            )
        return weights[:k]

    def extras(self) -> list[Block]:
        if self.given.prior_cov is None or self.n > MOST_GAINS_SHOWN or np.isnan(self.gain).any():
            return []
        header = ["parameter", *(f"gain on y[{i}]" for i in range(self.n)), "offset"]
        # Rounding leaves specks where a gain is zero.
        weights = np.where(abs(self.gain) > 1e-13 * abs(self.gain).max(1)[:, None], self.gain, 0)
        columns = zip(self.least_squares.names, weights, self.offset, strict=True)
        rows = [[name, *map(plain, gain), plain(offset)] for name, gain, offset in columns]
        return [Heading("The posterior mode is gain · y + offset"), Table(header, rows)]

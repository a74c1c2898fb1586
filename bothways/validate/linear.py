"""The arguments of the linear problems: data, noise and prior."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.validate.arrays import (
    LARGEST_SCALE,
    Array,
    covariance,
    numbers,
    per_point,
    same_length,
    squarable,
    vector,
    whole,
)

HIGHEST_DEGREE = 50


@dataclass(frozen=True, eq=False)
class Regression:
    """Checked arguments. `x` is a vector or a design; `sigma` keeps its shape, () or (n,)."""

    x: Array
    y: Array
    k: int
    sigma: Array | None = None
    noise_cov: Array | None = None
    prior_mean: Array | None = None
    prior_cov: Array | None = None
    x_sigma: Array | None = None

    @property
    def noise_known(self) -> bool:
        return self.sigma is not None or self.noise_cov is not None


def design_arguments(design: Any, y: Any, *noise_and_prior: Any) -> Regression:
    """A one-dimensional design is one column."""
    matrix = numbers("design", design)
    if matrix.ndim < 2:
        matrix = matrix.reshape(-1, 1)
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise InputError(
            "design must have a row for each observation and a column for each parameter, "
            f"but it has shape {matrix.shape}"
        )
    values = vector("y", y)
    same_length(design=matrix, y=values)
    return _regression(matrix, values, matrix.shape[1], *noise_and_prior)


def polynomial_arguments(x: Any, y: Any, degree: Any, *noise_and_prior: Any) -> Regression:
    order = whole("degree", degree)
    points, values = vector("x", x), vector("y", y)
    same_length(x=points, y=values)
    if order > HIGHEST_DEGREE:
        raise InputError(f"degree must be at most {HIGHEST_DEGREE}, but it is {order}")
    largest = LARGEST_SCALE ** (1 / max(order, 1))
    if not 1 / largest <= (reach := np.abs(points).max() or 1) <= largest:
        raise InputError(
            f"x reaches {reach:.3g}, so its power {order} is out of the range of floating point: "
            "change the unit of x"
        )
    return _regression(points, values, order + 1, *noise_and_prior)


def line_arguments(x: Any, y: Any, x_sigma: Any, *noise_and_prior: Any) -> Regression:
    given = polynomial_arguments(x, y, 1, *noise_and_prior)
    if x_sigma is None:
        return given
    if given.sigma is None:
        raise InputError("x_sigma needs sigma too: independent, known errors on y")
    errors = numbers("x_sigma", x_sigma)
    exact = errors == 0  # such a point is fitted in y alone
    checked = _errors(
        "x_sigma", np.where(exact, np.abs(errors).max(initial=0) or 1, errors), len(given.y)
    )
    return given if exact.all() else replace(given, x_sigma=checked * ~exact.reshape(checked.shape))


def sample(y: Any) -> Array:
    """Values whose mean and spread are both unknown."""
    return squarable("y", vector("y", y, least=2))


def _regression(
    x: Array, y: Array, k: int, sigma: Any, noise_cov: Any, prior_mean: Any, prior_cov: Any
) -> Regression:
    n = len(y)
    if sigma is not None and noise_cov is not None:
        raise InputError("give sigma or noise_cov, not both")
    given = Regression(
        x,
        squarable("y", y, noise_known=sigma is not None or noise_cov is not None),
        k,
        sigma=None if sigma is None else _errors("sigma", sigma, n),
        noise_cov=None if noise_cov is None else covariance("noise_cov", noise_cov, n),
    )
    if prior_cov is not None:
        spread = covariance("prior_cov", prior_cov, k)
        return replace(given, prior_mean=_prior_mean(prior_mean, k), prior_cov=spread)
    if prior_mean is not None:
        raise InputError("prior_mean needs prior_cov too; leave both out for a flat prior")
    if n < (needed := k + (not given.noise_known)):
        unknowns = f"{k} coefficient{'s' * (k > 1)}" + " and sigma" * (not given.noise_known)
        raise InputError(f"y has too few points for {unknowns}: {n}, where {needed} are needed")
    return given


def _errors(name: str, given: Any, n: int) -> Array:
    errors = per_point(name, given, n)
    return errors if np.ndim(given) else np.array(errors[0])


def _prior_mean(given: Any, k: int) -> Array:
    """Zero if not given, and one number serves every coefficient."""
    mean = vector("prior_mean", 0 if given is None else given)
    if np.ndim(given) and len(mean) != k:
        raise InputError(f"prior_mean must have {k} values, but its length is {len(mean)}")
    return np.resize(mean, k)

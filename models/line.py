"""A straight line."""

from typing import Any

import pymc as pm
from numpy.typing import ArrayLike

from bothways.models._linear import noise_sd
from bothways.validate.linear import Regression, line_arguments


def line(
    x: ArrayLike,
    y: ArrayLike,
    sigma: ArrayLike | None = None,
    *,
    noise_cov: ArrayLike | None = None,
    prior_mean: ArrayLike | None = None,
    prior_cov: ArrayLike | None = None,
    x_sigma: ArrayLike | None = None,
) -> pm.Model:
    """y = intercept + slope·x + Gaussian noise. With `x_sigma`, x is measured with errors too."""
    given = line_arguments(x, y, x_sigma, sigma, noise_cov, prior_mean, prior_cov)
    with pm.Model() as model:
        x, y = pm.Data("x", given.x), pm.Data("y", given.y)
        if given.prior_cov is None:
            intercept, slope = pm.Flat("intercept"), pm.Flat("slope")
        else:
            intercept, slope = _gaussian_prior(given)
        if given.x_sigma is not None:
            x_true = pm.Flat("x_true", shape=len(given.x))
            pm.Normal("observed_x", x_true, pm.Data("x_sigma", given.x_sigma), observed=x)
            x = x_true
        mean = intercept + slope * x
        if given.noise_cov is None:
            pm.Normal("observed", mean, noise_sd(given), observed=y)
        else:
            pm.MvNormal("observed", mean, pm.Data("noise_cov", given.noise_cov), observed=y)
    return model


def _gaussian_prior(given: Regression) -> tuple[Any, Any]:
    """A correlated pair: the intercept, then the slope given the intercept."""
    mean, cov = pm.Data("prior_mean", given.prior_mean), pm.Data("prior_cov", given.prior_cov)
    intercept = pm.Normal("intercept", mean[0], pm.math.sqrt(cov[0, 0]))
    pull = cov[0, 1] / cov[0, 0]
    sd = pm.math.sqrt(cov[1, 1] - pull * cov[0, 1])
    return intercept, pm.Normal("slope", mean[1] + pull * (intercept - mean[0]), sd)

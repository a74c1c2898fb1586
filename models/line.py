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
    """y = intercept + slope·x + Gaussian noise. With `x_sigma`, x is measured with errors too.

    Returns a `pm.Model` of `intercept` and `slope`, and `sigma` if no errors are given.

    >>> bw.models.line(x, y, sigma=0.3)
    """
    given = line_arguments(x, y, x_sigma, sigma, noise_cov, prior_mean, prior_cov)
    with pm.Model() as model:
        x, y = pm.Data("x", given.x), pm.Data("y", given.y)
        if given.prior_cov is None:
            intercept, slope = pm.Flat("intercept"), pm.Flat("slope")
        else:
            intercept, slope = _gaussian_prior(given)
        mean = intercept + slope * x
        if given.x_sigma is not None:
            x_sigma = pm.Data("x_sigma", given.x_sigma)
            sd = pm.math.sqrt(noise_sd(given) ** 2 + (slope * x_sigma) ** 2)
            pm.Normal("observed", mean, sd, observed=y)
            # With the true points spread evenly along the line, a steeper line holds more of them
            # per unit of x. That cancels the Normal's 1/sd, which would favour shallow lines.
            pm.Potential("likelihood_along_line", pm.math.log(sd) * pm.math.ones_like(y))
        elif given.noise_cov is None:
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

"""The priors that the linear models share. Call these inside a `pm.Model`."""

from typing import Any

import pymc as pm

from bothways.validate.linear import Regression


def coefficients(name: str, given: Regression) -> Any:
    """A vector with a flat prior, or with the Gaussian one that was given."""
    if given.prior_cov is None:
        return pm.Flat(name, shape=given.k)
    mean, cov = pm.Data("prior_mean", given.prior_mean), pm.Data("prior_cov", given.prior_cov)
    return pm.MvNormal(name, mean, cov, shape=given.k)


def noise_sd(given: Regression) -> Any:
    """The errors that were given, or else a parameter with the prior 1/σ."""
    if given.sigma is not None:
        return pm.Data("sigma", given.sigma)
    sigma = pm.HalfFlat("sigma")
    pm.Potential("prior_sigma", -pm.math.log(sigma))
    return sigma

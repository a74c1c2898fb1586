"""The ratio of two measured quantities."""

import pymc as pm

from bothways.validate.irregular import ratio_input


def ratio(x: float, x_sigma: float, y: float, y_sigma: float) -> pm.Model:
    """x ~ N(mu_x, x_sigma²) and y ~ N(mu_y, y_sigma²), with flat priors on the two means.

    Returns a `pm.Model` of `mu_x` and `mu_y`, with the Deterministic `ratio` = mu_x/mu_y.

    >>> bw.models.ratio(10, 1, 4, 1)
    """
    (x, y), (x_sigma, y_sigma) = ratio_input(x, x_sigma, y, y_sigma)
    with pm.Model() as model:
        mu_x, mu_y = pm.Flat("mu_x"), pm.Flat("mu_y")
        pm.Deterministic("ratio", mu_x / mu_y)
        pm.Normal("numerator", mu_x, pm.Data("x_sigma", x_sigma), observed=pm.Data("x", x))
        pm.Normal("denominator", mu_y, pm.Data("y_sigma", y_sigma), observed=pm.Data("y", y))
    return model

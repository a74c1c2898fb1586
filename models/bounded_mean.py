"""A mean that cannot be negative, from readings that can."""

from typing import Any

import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pymc.distributions.transforms import Transform

from bothways.validate.readings import readings


def bounded_mean(y: ArrayLike, sigma: ArrayLike) -> pm.Model:
    """yᵢ ~ N(μ, σᵢ²), with a flat prior on μ ≥ 0."""
    y, sigma = readings(y, sigma)
    with pm.Model() as model:
        errors = pm.Data("sigma", sigma)
        mu = pm.CustomDist(  # pm.HalfFlat, with a scale for its transform to read
            "mu",
            pt.sum(errors**-2) ** -0.5 / 2,
            logp=lambda mu, scale: pt.switch(mu >= 0, 0.0, -float("inf")),
            support_point=lambda mu, size, scale: scale,
            default_transform=NearlyLinear(),
        )
        pm.Normal("readings", mu=mu, sigma=errors, observed=pm.Data("y", y))
    return model


class NearlyLinear(Transform):  # type: ignore[misc]
    """Linear from 1 to about `REACH` times the scale, and logarithmic on either side.

    Under a plain logarithm the upper tail of a Gaussian near zero is a wall, and NUTS mixes slowly.
    """

    name = "nearlylinear"
    ndim_supp = 0
    REACH = 8.0

    def forward(self, mu: Any, rng: Any, size: Any, scale: Any) -> Any:
        soft = self.REACH * pt.arcsinh(mu / scale / self.REACH)
        return soft + pt.log1mexp(-soft)

    def backward(self, z: Any, rng: Any, size: Any, scale: Any) -> Any:
        return scale * self.REACH * pt.sinh(pt.softplus(z) / self.REACH)

    def log_jac_det(self, z: Any, rng: Any, size: Any, scale: Any) -> Any:
        return pt.log(scale * pt.cosh(pt.softplus(z) / self.REACH)) - pt.softplus(-z)

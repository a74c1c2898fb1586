"""Groups whose true effects are drawn from one population."""

from typing import Any

import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pymc.distributions.transforms import Transform

from bothways.validate.readings import random_effects_input


def random_effects(
    y: ArrayLike, sigma: ArrayLike, mu_sd: float = 5, tau_scale: float = 5
) -> pm.Model:
    """yᵢ ~ N(θᵢ, σᵢ²), θᵢ ~ N(μ, τ²), μ ~ N(0, mu_sd²), τ ~ HalfCauchy(tau_scale).

    Returns a `pm.Model` of `mu`, `tau` and `theta`.

    >>> bw.models.random_effects([28, 8, -3, 7], sigma=[15, 10, 16, 11])
    """
    y, sigma, mu_sd, tau_scale = random_effects_input(y, sigma, mu_sd, tau_scale)
    with pm.Model() as model:
        mu = pm.Normal("mu", mu=0, sigma=pm.Data("mu_sd", mu_sd))
        tau = pm.HalfCauchy("tau", beta=pm.Data("tau_scale", tau_scale))
        theta = pm.Normal("theta", mu=mu, sigma=tau, shape=len(y), transform=NonCentred())
        pm.Normal("effects", mu=theta, sigma=pm.Data("sigma", sigma), observed=pm.Data("y", y))
    return model


class NonCentred(Transform):  # type: ignore[misc]
    """Samplers move z, where θ = μ + τ·z. In θ itself they would stick in the funnel at small τ."""

    name = "noncentred"
    ndim_supp = 0

    def forward(self, theta: Any, rng: Any, size: Any, mu: Any, tau: Any) -> Any:
        return (theta - mu) / tau

    def backward(self, z: Any, rng: Any, size: Any, mu: Any, tau: Any) -> Any:
        return mu + tau * z

    def log_jac_det(self, z: Any, rng: Any, size: Any, mu: Any, tau: Any) -> Any:
        return pt.log(tau) * pt.ones_like(z)

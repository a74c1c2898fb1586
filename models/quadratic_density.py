"""Events from a quadratic density, such as the cosine of a scattering angle."""

import math
from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.angular import A2_RANGE, AREA, events


def quadratic_density(x: ArrayLike) -> pm.Model:
    """Events on [−1, 1] with density (1 + a1·x + a2·x²) / (2 + 2·a2/3).

    The prior is uniform on the region where that is not negative and a2 ≤ 10.

    Returns a `pm.Model` of `a1` and `a2`.

    >>> bw.models.quadratic_density([-0.9, -0.4, 0.1, 0.5, 0.7, 0.8, 0.95])
    """
    values = events(x)
    with pm.Model() as model:
        a2 = pm.Uniform("a2", *A2_RANGE)
        limit = pm.math.switch(a2 < 1, 1 + a2, 2 * pm.math.sqrt(pm.math.maximum(a2, 1)))
        a1 = pm.Uniform("a1", -limit, limit)
        # This turns the two uniform densities into one of 1 / AREA.
        pm.Potential("prior_region", pm.math.log(2 * limit * np.ptp(A2_RANGE) / AREA))
        pm.CustomDist("observed", a1, a2, logp=_logp, random=_random, observed=pm.Data("x", values))
    model.free_RVs.reverse()
    return model


def _logp(x: Any, a1: Any, a2: Any) -> Any:
    return pm.math.log(1 + x * (a1 + a2 * x)) - pm.math.log(2 + 2 * a2 / 3)


def _random(a1: Any, a2: Any, rng: np.random.Generator, size: Any) -> Any:
    """Draw |x|, whose density is ∝ 1 + a2·x², then its sign, which is + with odds f(x) : f(−x)."""
    if np.size(a1) > 1 or np.size(a2) > 1:
        pairs = np.broadcast(a1, a2, np.empty(size or ()))
        return np.reshape([_random(b1, b2, rng, ()) for b1, b2, _ in pairs], pairs.shape)
    a1, a2, n = np.asarray(a1).item(), np.asarray(a2).item(), math.prod(size or ())
    top, kept = max(1, 1 + a2), np.empty(0)
    while len(kept) < n:
        distance, height = rng.random((2, int((n + 3 * n**0.5) * top / (1 + a2 / 3))))
        # An accepted point's height is uniform under 1 + a2·x², so it can choose the sign too.
        even = (1 / top) + (a2 / top) * distance * distance
        side = np.copysign(distance, even + (a1 / top) * distance - 2 * height)
        kept = np.concatenate([kept, side.compress(height < even)])
    return kept[:n].reshape(size or ())

"""A mean lifetime, from times of which some may be censored."""

from typing import Any

import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from bothways.validate.counting import lifetime_input


def lifetime(t: ArrayLike, observed: ArrayLike | None = None) -> pm.Model:
    """tᵢ ~ Exponential(mean τ), with the prior 1/τ. `observed` is false where tᵢ is censored.

    Returns a `pm.Model` of `tau`.

    >>> bw.models.lifetime([1, 2, 3, 6])
    """
    t, seen = lifetime_input(t, observed)
    with pm.Model() as model:
        tau = pm.HalfFlat("tau")
        pm.Potential("prior_tau", -pm.math.log(tau))
        times = pm.Data("t", t)
        if observed is None:
            pm.Exponential("times", scale=tau, observed=times)
        else:
            ended = pm.Data("observed", seen)
            pm.CustomDist("times", tau, ended, logp=_logp, dist=_life_test, observed=times)
    return model


def _logp(t: Any, tau: Any, ended: Any) -> Any:
    """A life seen to end gives its density, and a censored one its chance of lasting so long."""
    return -ended * pt.log(tau) - t / tau


def _life_test(tau: Any, ended: Any, size: Any) -> Any:
    """New data: watch every item until as many lives have ended as did in the real data."""
    lives = pt.sort(pm.Exponential.dist(scale=tau, size=ended.shape))
    stop = lives[ended.sum().astype("int64") - 1]
    rank = pt.maximum(pt.cumsum(ended).astype("int64") - 1, 0)
    return pt.where(ended, lives[rank], stop)

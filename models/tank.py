"""How many things there are, from the serial numbers of a few."""

import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from bothways.validate.irregular import tank_model_input


def tank(serials: ArrayLike, most: int) -> pm.Model:
    """k serials are drawn from 1 to `size` without replacement, with a uniform prior up to `most`.

    The first is one of `size`, the next one of `size` − 1, and so on. There may be up to 100,000
    sizes, since each is tried.

    Returns a `pm.Model` of the whole number `size`.

    >>> bw.models.tank([19, 40, 42, 60], most=1000)
    """
    serials, most = tank_model_input(serials, most)
    with pm.Model() as model:
        numbers = pm.Data("serials", serials.astype(int))
        size = pm.DiscreteUniform("size", numbers.size, pm.Data("most", most))
        pm.CustomDist(
            "seen",
            size,
            logp=lambda seen, n: pt.where(seen <= n, -pt.log(n - pt.arange(seen.size)), -pt.inf),
            random=lambda n, rng, size: 1 + rng.choice(n.item(), size, replace=False),
            observed=numbers,
            dtype="int64",
        )
    return model

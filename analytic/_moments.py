"""Building a `Theory` from an estimator's moments."""

import numpy as np
from numpy.typing import ArrayLike

from bothways.results import Theory


def theory_from(
    names: list[str],
    truth: ArrayLike,
    *,
    bias: ArrayLike,
    variance: ArrayLike,
    bound: ArrayLike,
    truth_variance: ArrayLike = 0.0,
    exact: bool = True,
) -> Theory:
    """`variance` is that of estimate − truth. NaN stands for what is not known.

    With truths drawn from the prior, `truth` is their mean, and `truth_variance` is what they add
    to `variance` to make the estimate's own.
    """
    truth, bias, variance, bound, added = (
        np.broadcast_to(np.asarray(given, dtype=float), len(names)).copy()
        for given in (truth, bias, variance, bound, truth_variance)
    )
    return Theory(
        names=names,
        mean=truth + bias,
        bias=bias,
        spread=np.sqrt(np.maximum(variance + added, 0)),
        mse=variance + bias**2,
        bound=bound,
        exact=exact,
    )


def affine_theory(
    name: str,
    offset: float,
    gain: float,
    mean: float,
    truth_variance: float,
    noise_variance: float,
    bound: float,
) -> Theory:
    """For the estimate offset + gain·u, where u is unbiased with variance `noise_variance`."""
    variance = gain**2 * noise_variance + (1 - gain) ** 2 * truth_variance
    return theory_from(
        [name],
        mean,
        bias=offset + (gain - 1) * mean,
        variance=variance,
        bound=bound,
        truth_variance=(2 * gain - 1) * truth_variance,
    )

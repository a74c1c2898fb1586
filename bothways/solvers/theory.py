"""Building a `Theory` from an estimator's moments, and the coverage of a Gaussian one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bothways.results import Array, Theory
from bothways.results.levels import normal_quantile
from bothways.solvers.distributions import Normal

type Coverage = Callable[[str, float], Array]


def theory_from(
    names: list[str],
    truth: ArrayLike,
    *,
    bias: ArrayLike,
    variance: ArrayLike,
    bound: ArrayLike,
    truth_variance: ArrayLike = 0.0,
    exact: bool = True,
    coverage: Coverage | None = None,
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
        coverage=coverage,
    )


@dataclass(frozen=True, eq=False)
class GaussianCoverage:
    """Of estimate ± z·`quoted`, when estimate − truth is Gaussian with this `bias` and `sd`."""

    quoted: Array
    bias: Array | float
    sd: Array

    def __call__(self, method: str, level: float) -> Array:
        half, error = normal_quantile(level) * self.quoted, Normal(self.bias, self.sd)
        return np.where(method == "slice", np.nan, error.cdf(half) - error.cdf(-half))

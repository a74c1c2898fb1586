"""A sample from a Gaussian of unknown mean and width."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from bothways.solvers.linear.solution import LinearSolution
from bothways.validate.linear import Regression, sample


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SampleSolution(LinearSolution):
    """Its `theory` also has a row `variance`, for the square of the estimate of σ."""

    follows_variance: ClassVar[bool] = True


def gaussian(y: ArrayLike) -> SampleSolution:
    """n values from N(μ, σ²), with a flat prior on μ and 1/σ on σ. Write S = Σ(y − ȳ)².

    MLE          ȳ, √(S/n), with covariance diag(σ̂²/n, σ̂²/2n)
    MAP          ȳ, √(S/(n + 1))
    posterior    μ: Student's t on n − 1 degrees of freedom, with scale √(S/(n(n − 1)))
                 σ²: inverse gamma, with shape (n − 1)/2 and scale S/2

    This is the fit of a constant with unknown noise.

    Returns a Solution for `mu` and `sigma`. It also has Student's interval in `least_squares`.

    >>> print(bw.analytic.gaussian([4.1, 5.3, 4.8, 6.2, 5.0]).least_squares)
    """
    y = sample(y)
    return SampleSolution.solve(Regression(np.ones((len(y), 1)), y, k=1), ["mu"], rank=1)

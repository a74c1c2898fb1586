"""A sample from a Gaussian of unknown mean and width."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from bothways.analytic._linear import solve_polynomial
from bothways.analytic._linear_solution import LinearSolution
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
    """
    values = sample(y)
    constant = Regression(x=np.arange(len(values), dtype=float), y=values, k=1)
    return SampleSolution(**vars(solve_polynomial(constant, ["mu"])))

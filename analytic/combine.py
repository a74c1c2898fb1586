"""One quantity, from measurements with correlated errors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bothways.results import Array, Block, Heading, Table
from bothways.results.long import ROWS_SHOWN
from bothways.results.rounding import plain, with_error
from bothways.solvers.linear.solution import LinearSolution
from bothways.validate.linear import Regression
from bothways.validate.readings import combine_input


def combine(values: ArrayLike, cov: ArrayLike) -> "Combination":
    """values ~ N(μ·1, C), with a flat prior on μ: the linear Gaussian model with H = 1.

    weights              w = C⁻¹1/(1ᵀC⁻¹1), the best linear unbiased ones
    MLE, MAP, posterior  Gaussian, with mean wᵀ·values and variance 1/(1ᵀC⁻¹1)

    Returns a Solution for `mu`. It also has the `weights` and `chi2`.

    >>> print(bw.analytic.combine([10.3, 11.1], [[0.25, 0.44], [0.44, 1.21]]).weights)
    """
    y, cov = combine_input(values, cov)
    return Combination.solve(Regression(np.ones((len(y), 1)), y, k=1, noise_cov=cov), ["mu"])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Combination(LinearSolution):
    @property
    def values(self) -> Array:
        return self.y

    @property
    def errors(self) -> Array:
        return np.asarray(self.sigma)

    @property
    def weights(self) -> Array:
        """They sum to one, and some may be negative."""
        return np.asarray(self.gain[0])

    def extras(self) -> list[Block]:
        weights = np.round(self.weights, 12)
        rows = [
            (f"values[{i}]", with_error(self.values[i], self.errors[i]), plain(weights[i], 4))
            for i in np.sort(np.argsort(-np.abs(weights))[:ROWS_SHOWN])
        ]
        blocks: list[Block] = [
            Heading("Best linear unbiased weights" + ", the largest" * (self.n > ROWS_SHOWN)),
            Table(("measurement", "value ± sd", "weight"), rows),
        ]
        if weights.min() < 0:
            blocks.append(
                "A negative weight is no mistake. That measurement shares an error with more "
                "precise ones and feels it more, so their difference shows which way the shared "
                "error points, and the estimate moves the other way. It can land outside all the "
                "values, and it is only as sound as the correlations."
            )
        return blocks

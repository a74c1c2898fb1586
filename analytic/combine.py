"""One quantity, from measurements with correlated errors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from bothways.analytic._linear import power_rows, solve_linear
from bothways.analytic._linear_solution import LinearSolution
from bothways.analytic._long import ROWS_SHOWN
from bothways.analytic._twofold import Twofold
from bothways.results import Array, Block, Heading, Solution, Table, Theory
from bothways.results.rounding import plain, with_error
from bothways.validate.linear import design_arguments
from bothways.validate.readings import combine_input


def combine(values: ArrayLike, cov: ArrayLike) -> "Combination":
    """values ~ N(μ·1, C), with a flat prior on μ: the linear Gaussian model with H = 1.

    weights              w = C⁻¹1/(1ᵀC⁻¹1), the best linear unbiased ones
    MLE, MAP, posterior  Gaussian, with mean wᵀ·values and variance 1/(1ᵀC⁻¹1)
    """
    measured, errors = combine_input(values, cov)
    ones = np.ones((len(measured), 1))
    given = design_arguments(ones, measured, None, errors, None, None)
    linear = solve_linear(given, ["mu"], Twofold.of(ones), power_rows(0))
    return Combination(
        mle=linear.mle,
        map=linear.map,
        posterior=linear.posterior,
        least_squares=linear.least_squares,
        n=linear.n,
        prior=linear.prior,
        log_likelihood=linear.log_likelihood,
        values=measured,
        errors=np.sqrt(np.diag(errors)),
        linear=linear,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Combination(Solution):
    values: Array
    errors: Array
    linear: LinearSolution

    @property
    def weights(self) -> Array:
        """They sum to one, and some may be negative."""
        return np.asarray(self.linear.gain[0])

    def theory(
        self, truth: Mapping[str, Any] | Literal["prior"], estimator: str = "mle"
    ) -> Theory | None:
        return self.linear.theory(truth, estimator)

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

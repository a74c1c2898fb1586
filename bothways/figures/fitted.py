"""The data and the fitted curve in a result."""

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np

from bothways.analytic.curve import FormulaSolution
from bothways.figures.sides import Compared, refusal
from bothways.results import Array, FittedData, Prediction
from bothways.solvers.linear.curves import CurveSolution

GRID = 500
NEEDS = "a result of bw.fit, the exact solution of a line, polynomial or curve, or arrays"


@runtime_checkable
class FromFile(Protocol):
    """A result of `bw.fit`."""

    @property
    def fitted_data(self) -> FittedData: ...


def fitted_data_of(function: str, result: Any) -> FittedData:
    match result.analytic if isinstance(result, Compared) else result:
        case _ if isinstance(result, FromFile):
            return result.fitted_data
        case CurveSolution() as solution:
            return _of_curve(solution, solution.x, solution.y, solution.predict, "x")
        case FormulaSolution(problem=problem) as solution:
            x_label = next(iter(problem.columns), "x")

            def predict(x: Array) -> Prediction:
                return solution.predict(x if x.ndim == 1 else problem.columns)

            return _of_curve(solution.linear, problem.places, problem.y, predict, x_label)
    raise refusal(function, NEEDS, result)


def _of_curve(
    linear: CurveSolution, x: Array, y: Array, predict: Callable[[Array], Prediction], x_label: str
) -> FittedData:
    at_data, prediction = predict(x), None
    if x.ndim == 1:
        prediction = predict(np.linspace(x.min(), x.max(), GRID))
    else:
        is_constant, x, x_label = (x == x[0]).all(), np.arange(1.0, len(y) + 1), "row"
        if is_constant:
            curves = at_data.value, at_data.sd, at_data.sd_uncorrelated
            prediction = Prediction(x, *(np.broadcast_to(own, len(y)) for own in curves))
    bayesian = linear.given.prior_cov is not None
    return FittedData(
        x=x,
        y=y,
        fitted=np.broadcast_to(at_data.value, len(y)),
        prediction=prediction,
        sigma=linear.sigma,
        x_sigma=linear.x_sigma,
        dof=linear.dof if linear.sigma is None and not bayesian else None,
        bayesian=bayesian,
        x_label=x_label,
    )

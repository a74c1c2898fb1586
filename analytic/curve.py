"""Any formula that is linear in its parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bothways.errors import InputError
from bothways.formula.curve import Curve
from bothways.formula.posing import pose
from bothways.results import Prediction, Solution
from bothways.solvers.linear.solution import LinearSolution
from bothways.validate.linear import Regression


def curve(
    formula: str,
    data: Any,
    y: ArrayLike,
    sigma: ArrayLike | None = None,
    *,
    noise_cov: ArrayLike | None = None,
    poisson: bool = False,
    priors: Mapping[str, str] | None = None,
    fixed: Mapping[str, float] | None = None,
    start: Mapping[str, float] | None = None,
    search: bool = True,
) -> "FormulaSolution":
    """y = f(θ) + Gaussian noise, where f(θ) = f(0) + Hθ and H = ∂f/∂θ.

    This is `linear_gaussian` with the design H and the data y − f(0). The priors must be all flat
    or all Normal. It needs no `start` and no `search`. Any other curve is refused.

    Returns a Solution for the formula's parameters. It also has `least_squares` and `predict`.

    >>> print(bw.analytic.curve("a + b*log(t)", {"t": x}, y, sigma=0.3).least_squares)
    """
    problem = pose(
        formula, data, y, sigma,
        noise_cov=noise_cov, poisson=poisson, priors=priors, fixed=fixed, start=start,
    )  # fmt: skip
    return solution_of(problem)


def solution_of(problem: Curve) -> "FormulaSolution":
    if why := problem.why_no_closed_form:
        raise InputError(
            f"this curve has no closed form, since {why}: use bw.fit for least squares, "
            "or bw.compare(model) with no exact side"
        )
    names = problem.names
    offset, design = problem.linearise(np.zeros(len(names)))
    given = Regression(design, problem.y - offset, len(names), problem.sigma, problem.noise_cov)
    if problem.priors[names[0]].proper:
        mean, sd = np.array([list(problem.priors[name].arguments.values()) for name in names]).T
        given = replace(given, prior_mean=mean, prior_cov=np.diag(sd**2))
    linear = LinearSolution.solve(given, names, noise_name=problem.noise or "sigma")
    parts = {field.name: getattr(linear, field.name) for field in fields(Solution)}
    parts["prior"] = problem.describe_priors()
    return FormulaSolution(**parts, problem=problem, linear=linear)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FormulaSolution(Solution):
    problem: Curve
    linear: LinearSolution

    def predict(self, data: Any) -> Prediction:
        """The fitted curve at new `data`, in the form that `curve` takes it."""
        elsewhere = self.problem.at(data)
        offset, design = elsewhere.linearise(np.zeros(len(self.problem.names)))
        found = self.linear.predict(design)
        return replace(found, x=elsewhere.places, value=found.value + offset)

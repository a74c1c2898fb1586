"""An entry of the collection: one problem, one data set, its study and its picture."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from bothways import analytic, models
from bothways.results import Solution, Study, Theory
from bothways.results.posterior import by_variable


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The example's study, in the terms of `bw.repeat`.

    `follow` maps a label to a function of the model's variables, such as the line at 0.5.
    """

    truth: Mapping[str, Any] | Literal["prior"]
    n: int = 1000
    estimator: Literal["mle", "map", "posterior"] = "mle"
    intervals: Literal["profile", "wald", "credible"] = "profile"
    follow: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Example:
    """`problem` names the function in both `models` and `analytic`; `arguments` makes its input.

    Examples are listed by rising `place`, and those with none come last. `simulated` says that the
    data were drawn at the study's truth. `pictures` maps a file-name stem to a function that draws
    the exact solution at a level, and returns the axes; the first is shown in the catalogue.
    """

    name: str
    teaches: str
    problem: str
    arguments: Callable[[], Mapping[str, Any]]
    study: Plan
    place: float = math.inf
    simulated: bool = False
    pictures: Mapping[str, Callable[[Any, float], Any]] = field(default_factory=dict)

    def model(self, **changes: Any) -> Any:
        """The example's `pm.Model`, with any arguments changed."""
        return getattr(models, self.problem)(**{**self.arguments(), **changes})

    def exact(self, **changes: Any) -> Solution:
        """The example's exact Solution, with any arguments changed."""
        solution: Solution = getattr(analytic, self.problem)(**{**self.arguments(), **changes})
        return solution

    def repeat(
        self, n: int | None = None, seed: int | None = None, executor: Executor | None = None
    ) -> Study:
        """The example's Study, with theory beside it where there is any."""
        from bothways.studies.repeat import repeat

        plan = self.study
        study: Study = repeat(
            self.model(),
            plan.truth,
            n=plan.n if n is None else n,
            seed=seed,
            estimator=plan.estimator,
            intervals=plan.intervals,
            follow=plan.follow,
            executor=executor,
        )
        return study.against(self.theory())

    def theory(self) -> Theory | None:
        """What the example's study should find, or None if that is not known."""
        from bothways.solvers.linear.solution import LinearSolution

        exact, plan = self.exact(), self.study
        if isinstance(exact, LinearSolution) and exact.sigma is not None and plan.follow:
            units = by_variable(exact.mle.names, np.eye(len(exact.mle.names)))
            weights = {label: linear(units) for label, linear in plan.follow.items()}
            return exact.theory(plan.truth, plan.estimator, weights)
        return exact.theory(plan.truth, plan.estimator)

    def truth_behind(self, solution: Solution) -> Mapping[str, float] | None:
        """The true values, if `solution` is that of this example's own simulated data."""
        if not self.simulated or isinstance(self.study.truth, str):
            return None
        is_own = np.array_equal(solution.mle.value, self.exact().mle.value)
        return self.study.truth if is_own else None

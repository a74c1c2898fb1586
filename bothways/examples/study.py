"""Running an example's study, with theory beside it."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np

from bothways.examples.example import Example
from bothways.results import Study
from bothways.results.posterior import by_variable
from bothways.solvers.linear.solution import LinearSolution
from bothways.studies.repeat import repeat


def run_study(
    example: Example, n: int | None, seed: int | None, executor: Executor | None = None
) -> Study:
    plan = example.study
    study = repeat(
        example.model(**plan.arguments),
        plan.truth,
        n=plan.n if n is None else n,
        seed=seed,
        estimator=plan.estimator,
        intervals=plan.intervals,
        follow=plan.follow,
        executor=executor,
    )
    exact = example.exact(**plan.arguments)
    if isinstance(exact, LinearSolution) and exact.sigma is not None and plan.follow:
        weights = {label: _weights(make, exact.mle.names) for label, make in plan.follow.items()}
        return study.against(exact.theory(plan.truth, plan.estimator, weights))
    return study.against(exact.theory(plan.truth, plan.estimator))


def _weights(linear: Callable[[Mapping[str, Any]], Any], names: list[str]) -> Any:
    return linear(by_variable(names, np.eye(len(names))))

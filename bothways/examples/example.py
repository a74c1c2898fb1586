"""An entry of the collection: one problem, one data set, and how to repeat the experiment."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Literal

from bothways.results import Solution, Study


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The example's study, in the terms of `bw.repeat`.

    `follow` maps a label to a function of the model's variables, such as the line at 0.5.
    `arguments` replace the example's own, where a study needs another set-up.
    """

    truth: Mapping[str, Any] | Literal["prior"]
    n: int = 1000
    estimator: Literal["mle", "map", "posterior"] = "mle"
    intervals: Literal["profile", "wald", "credible"] = "profile"
    follow: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    arguments: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Example:
    """`problem` names the function in both `models` and `analytic`; `arguments` makes its input."""

    name: str
    teaches: str
    problem: str
    arguments: Callable[[], Mapping[str, Any]]
    study: Plan

    def model(self, **changes: Any) -> Any:
        """The example's `pm.Model`, with any arguments changed."""
        return self._solve("models", changes)

    def exact(self, **changes: Any) -> Solution:
        """The example's exact solution, with any arguments changed."""
        solution: Solution = self._solve("analytic", changes)
        return solution

    def repeat(
        self, n: int | None = None, seed: int | None = None, executor: Executor | None = None
    ) -> Study:
        """The example's study, with theory beside it where there is any."""
        study: Study = import_module("bothways.examples.study").run_study(self, n, seed, executor)
        return study

    def _solve(self, side: str, changes: Mapping[str, Any]) -> Any:
        problem = getattr(import_module(f"bothways.{side}"), self.problem)
        return problem(**{**self.arguments(), **changes})

"""What there is to draw in a result, of whatever kind it is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np

from bothways.checking import summarise
from bothways.diagnostics.draws import names_in, read_draws
from bothways.errors import InputError
from bothways.figures.names import Labelled, Names, labelled
from bothways.results import (
    DEFAULT_LEVEL,
    Answers,
    Array,
    Calibration,
    Estimate,
    PointEstimate,
    Posterior,
    Quantity,
    Sampled,
    Scan,
    Solution,
    Study,
)
from bothways.results.levels import normal_quantile
from bothways.results.posterior import Distribution
from bothways.results.rounding import listed
from bothways.solvers.stated import Stated

ANY_RESULT = "a result of bw.compare, bw.fit, bw.mle or bw.analytic, or draws"
USUAL_DRAWS = 4000
WAYS_OUT = {
    Study: "draw it with estimates, ladder, pulls or runs",
    Scan: "draw it with scan",
    Calibration: "draw it with calibration",
    Quantity: "pass the whole estimate, and the name",
}


@runtime_checkable
class Compared(Protocol):
    """A result of `bw.compare` or `bw.fit`."""

    @property
    def analytic(self) -> Solution | None: ...
    @property
    def pymc(self) -> Answers | None: ...
    @property
    def draws(self) -> Any: ...
    @property
    def frequentist(self) -> Estimate: ...
    @property
    def level(self) -> float: ...


@dataclass(eq=False)
class Sides:
    """`estimates` are in order of preference, with the exact side's first."""

    estimates: list[Estimate] = field(default_factory=list)
    draws: Any = None
    solution: Solution | None = None
    compared: Compared | None = None

    def add(self, result: Any) -> bool:
        """Take in what `result` holds, and say whether it was a kind that holds anything."""
        found: list[Estimate | None] = []
        match result:
            case Compared():
                self.compared = self.compared or result
                for part in result.analytic, result.pymc, result.draws:
                    self.add(part)
            case Solution():
                self.solution = self.solution or result
                found = [result.posterior, result.frequentist, result.mle]
            case Answers():
                found = [result.mle, result.posterior]
            case Estimate():
                found = [result]
            case Mapping():
                self.draws = result if self.draws is None else self.draws
            case _:
                return False
        self.estimates += [own for own in found if own is not None]
        return True

    @cached_property
    def names(self) -> Names:
        if not self.estimates:
            usual = labelled(read_draws(self.draws).names, self._in_draws)
            return Names(usual, self._derived_names)
        labels = dict(self._in_draws)
        for estimate in self.estimates:
            labels |= estimate.labels
        fullest = max(self.estimates, key=lambda own: len(own.names))
        return Names(labelled(fullest.names, labels), self._derived_names)

    @property
    def exact(self) -> Posterior | None:
        """The exact posterior, proper or not."""
        return next((own for own in self.estimates if isinstance(own, Posterior)), None)

    def posterior_of(self, *names: str) -> Posterior | None:
        """The exact posterior, if it is proper and has all of `names`, or states the one."""
        exact = self.exact
        is_derived = exact and len(names) == 1 and names[0] not in exact.names
        if exact and is_derived and isinstance(exact.derived, Stated):
            exact = exact.derived.exact
        return exact if exact and exact.proper and set(names) <= set(exact.names) else None

    @property
    def draws_label(self) -> str:
        badly = any(isinstance(own, Sampled) and own.problems for own in self.estimates)
        return "draws, badly mixed: do not trust them" if badly else "draws"

    def sampled(self, *names: str) -> Array | None:
        """The draws, with a column for each of `names`, if there are any."""
        if self.draws is not None and set(names) <= set(self._in_draws):
            return read_draws(self.draws, names).points
        for estimate in self.estimates:
            own = estimate.owner_of(names[0])
            by_draws = isinstance(own, Distribution) and not isinstance(own, Posterior)
            if by_draws and set(names) <= set(own.names):
                assert isinstance(own, Distribution)
                points = own.points if isinstance(own, Sampled) else own.draw(USUAL_DRAWS, seed=0)
                return points[:, [*map(own.index, names)]]
        return None

    def quoted(self, name: str) -> Estimate | None:
        """The point estimate that the result's table gives for `name`."""
        if self.compared is not None and _has_value(self.compared.frequentist, name):
            return self.compared.frequentist
        return next(iter(self.point_estimates(name)), None)

    def point_estimates(self, *names: str) -> list[Estimate]:
        """Those other than a posterior that give all of `names` a value."""
        points = [own for own in self.estimates if own.kind != "posterior"]
        return [own for own in points if all(_has_value(own, name) for name in names)]

    def optimum_of(self, *names: str) -> PointEstimate | None:
        """An MLE, or a MAP that was passed itself, with a profile over all of `names`."""
        for estimate in self.point_estimates(*names):
            owner = estimate.owner_of(names[0])
            profiled = isinstance(owner, PointEstimate) and owner.profiler is not None
            if profiled and all(own in owner.names and owner[own].sd != 0 for own in names):
                assert isinstance(owner, PointEstimate)
                return owner
        return None

    def credible(self, *names: str) -> Estimate | None:
        """The posterior's means and intervals: exact if they can be, and otherwise sampled."""
        if exact := self.posterior_of(*names):
            return exact
        for summary in self.estimates:
            if summary.kind == "posterior" and all(name in summary for name in names):
                return None if "improper" in summary.raised else summary
        return None if self.sampled(*names) is None else summarise(self.draws, names)

    @cached_property
    def _in_draws(self) -> Labelled:
        return {} if self.draws is None else names_in(self.draws)

    def _derived_names(self) -> Labelled:
        found = dict(self._in_draws)
        for estimate in self.estimates:
            for own in filter(None, [estimate, estimate.derived]):
                found |= {name: own.labels.get(name, found.get(name, name)) for name in own.names}
        return found


def sides_of(function: str, result: Any, more: Any = None) -> Sides:
    """What `result` holds, and `more` if that is given. `function` is named in a refusal."""
    sides = Sides()
    for given in [result] if more is None else [result, more]:
        if not sides.add(given):
            raise refusal(function, ANY_RESULT, given)
    if not sides.estimates and sides.draws is None:
        raise InputError(
            f"{function} needs a likelihood or a posterior, and this curve was fitted by least "
            "squares alone: fit it without exact_only"
        )
    return sides


def solution_of[T](function: str, result: Any, kind: type[T], problem: str) -> T:
    """The exact solution in `result`, which must be that of `problem`."""
    solution = result.analytic if isinstance(result, Compared) else result
    if not isinstance(solution, kind):
        raise refusal(function, f"a solution from bw.analytic.{problem}", result)
    return solution


def level_of(level: float | None, *results: Any) -> float:
    """`level` if it was given, or else the one that a result was asked for."""
    if level is None:
        asked = [own.level for own in results if isinstance(own, Compared)]
        return asked[0] if asked else DEFAULT_LEVEL
    normal_quantile(level)
    return level


def refusal(function: str, needs: str, given: Any) -> InputError:
    """Says what `function` needs, what it got, and what to do with that."""
    way_out = WAYS_OUT.get(type(given))
    if hasattr(given, "free_RVs"):  # a pm.Model, told without importing PyMC
        way_out = "solve it first, as with bw.compare(model)"
    advice = f": {way_out}" if way_out else ""
    return InputError(f"{function} needs {needs}, but it was given {_described(given)}{advice}")


def _described(given: Any) -> str:
    match given:
        case None:
            return "None"
        case Compared():
            return "a comparison or fit of another kind of model"
        case Solution():
            return f"the solution for {listed(given.mle.names, most=3)}"
        case Estimate():
            return "one estimate"
        case Study() | Scan() | Calibration():
            return f"a {type(given).__name__}"
        case _:
            return f"an object of type {type(given).__name__}"


def _has_value(estimate: Estimate, name: str) -> bool:
    return name in estimate and bool(np.isfinite(estimate[name].value).all())

"""Simulated events from a quadratic density on [−1, 1]."""

from typing import TYPE_CHECKING, Any

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.quadratic_density import EventSolution


def _angular_events() -> dict[str, Any]:
    from bothways.analytic.quadratic_density import generate

    return {"x": generate(2000, 0.5, 0.5, seed=1)}


def _picture(solution: "EventSolution", level: float) -> "Axes":
    from bothways.figures.problems import events

    return events(solution, truth=EXAMPLE.truth_behind(solution))


EXAMPLE = Example(
    name="angular-distribution",
    place=50,
    teaches="A fit to events with no closed form: errors come from profiles, not from slices.",
    problem="quadratic_density",
    arguments=_angular_events,
    study=Plan(truth={"a1": 0.5, "a2": 0.5}),
    simulated=True,
    pictures={"events": _picture},
)

"""Jaynes's three failures (1976)."""

from typing import TYPE_CHECKING

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.guarantee import Guarantee


def _picture(solution: "Guarantee", level: float) -> "Axes":
    from bothways.figures.irregular import failure_times

    return failure_times(solution, level=level)


EXAMPLE = Example(
    name="guarantee",
    place=114,
    teaches="A valid confidence interval that cannot hold the truth, and a better one that can.",
    problem="guarantee",
    arguments=lambda: {"x": [12, 14, 16]},
    study=Plan(truth={"theta": 11.5}),
    pictures={"failure-times": _picture},
)

"""Made-up counts, whose rate falls somewhere in the middle."""

from typing import TYPE_CHECKING

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.change_point import ChangePoint


def _picture(solution: "ChangePoint", level: float) -> "Axes":
    from bothways.figures.irregular import change_of_rate

    return change_of_rate(solution, level=level)


EXAMPLE = Example(
    name="change-point",
    place=145,
    teaches="When did the rate change? A likelihood of steps has no curvature to read.",
    problem="change_point",
    arguments=lambda: {"counts": [4, 5, 3, 6, 4, 3, 5, 4, 1, 2, 3, 3, 0, 2, 1, 1, 0, 2, 1, 0]},
    study=Plan(truth={"change": 10, "early": 4, "late": 1}),
    pictures={"change": _picture},
)

"""The bioassay of Racine and others (1986)."""

from typing import TYPE_CHECKING

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.logistic import Logistic


def _picture(solution: "Logistic", level: float) -> "Axes":
    from bothways.figures.problems import dose_response

    return dose_response(solution, level=level)


EXAMPLE = Example(
    name="logistic",
    place=170,
    teaches="A small dose–response test: a skewed posterior, and often no MLE at all.",
    problem="logistic",
    arguments=lambda: {"x": [-0.86, -0.30, -0.05, 0.73], "k": [0, 1, 3, 5], "n": 5},
    study=Plan(truth={"intercept": 0.85, "slope": 7.75}, n=300),
    pictures={"dose-response": _picture},
)

"""Three successes in twelve trials."""

from typing import TYPE_CHECKING

import numpy as np

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.binomial import Proportion


def _picture(solution: "Proportion", level: float) -> "Axes":
    from bothways.figures.promises import coverage

    truths = np.linspace(0, 1, 500)[1:-1]
    return coverage(solution, truths, ("wald", "clopper_pearson", "credible"), level=0.95)


EXAMPLE = Example(
    name="binomial",
    place=60,
    teaches="A proportion: the textbook Wald interval covers less than it says.",
    problem="binomial",
    arguments=lambda: {"k": 3, "n": 12},
    study=Plan(truth={"p": 0.1}, intervals="wald"),
    pictures={"coverage": _picture},
)

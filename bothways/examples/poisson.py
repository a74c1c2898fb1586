"""One count of three."""

from typing import TYPE_CHECKING

import numpy as np

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.poisson import Rate


def _picture(solution: "Rate", level: float) -> "Axes":
    from bothways.figures.promises import coverage

    rates = np.linspace(0, 10 / solution.exposure, 500)[1:]
    return coverage(solution, rates, ("wald", "garwood", "credible"), level=0.95)


EXAMPLE = Example(
    name="poisson",
    place=70,
    teaches="A rate from a few counts: ±√N misleads, and the exact interval is lopsided.",
    problem="poisson",
    arguments=lambda: {"counts": [3]},
    study=Plan(truth={"rate": 1.5}, intervals="wald"),
    pictures={"coverage": _picture},
)

"""The effects of coaching in eight schools (Rubin 1981)."""

from typing import TYPE_CHECKING

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.random_effects import RandomEffects


def _picture(solution: "RandomEffects", level: float) -> "Axes":
    from bothways.figures.problems import shrinkage

    return shrinkage(solution, level=level)


EXAMPLE = Example(
    name="random-effects",
    place=150,
    teaches="Eight schools: shrinking noisy groups towards their mean lowers the error.",
    problem="random_effects",
    arguments=lambda: {
        "y": [28, 8, -3, 7, -1, 1, 18, 12],
        "sigma": [15, 10, 16, 11, 9, 11, 10, 18],
    },
    study=Plan(
        truth={"mu": 5, "tau": 4, "theta": [11, 6, 1, 5, -1, 3, 9, 6]},
        n=100,
        estimator="posterior",
        intervals="credible",
    ),
    pictures={"shrinkage": _picture},
)

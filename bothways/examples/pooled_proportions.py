"""How many seeds came up in each of fourteen trays. The data are made up."""

from typing import TYPE_CHECKING

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.pooled_proportions import PooledProportions


def _picture(solution: "PooledProportions", level: float) -> "Axes":
    from bothways.figures.problems import pooled_rates

    return pooled_rates(solution, level=level)


EXAMPLE = Example(
    name="pooled-proportions",
    place=152,
    teaches="Rates from one population: empirical Bayes fits its shape, full Bayes averages.",
    problem="pooled_proportions",
    arguments=lambda: {
        "k": [0, 2, 5, 3, 9, 6, 3, 13, 10, 15, 14, 11, 19, 4],
        "n": [5, 24, 40, 20, 45, 25, 10, 40, 25, 35, 28, 20, 30, 5],
    },
    study=Plan(truth={"mu": 0.3, "log_size": 2}, n=200),
    pictures={"pooled-rates": _picture},
)

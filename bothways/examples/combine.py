"""Two strongly correlated measurements of one quantity."""

from typing import TYPE_CHECKING

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.combine import Combination


def _picture(solution: "Combination", level: float) -> "Axes":
    from bothways.figures.problems import weights

    return weights(solution, level=level)


EXAMPLE = Example(
    name="combine",
    place=130,
    teaches="Averaging correlated measurements: the best weights can be negative.",
    problem="combine",
    arguments=lambda: {"values": [10.3, 11.1], "cov": [[0.25, 0.44], [0.44, 1.21]]},
    study=Plan(truth={"mu": 10}),
    pictures={"weights": _picture},
)

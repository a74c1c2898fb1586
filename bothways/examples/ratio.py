"""A ratio whose denominator is only one and a half errors from zero."""

from typing import TYPE_CHECKING

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.ratio import Ratio


def _picture(solution: "Ratio", level: float) -> "Axes":
    from bothways.figures.irregular import fieller

    # Below 87% these data exclude a denominator of zero, and the set is a plain interval.
    return fieller(solution, level=max(level, 0.95))


EXAMPLE = Example(
    name="ratio",
    place=116,
    teaches="Dividing by what may be zero: Fieller's sets, and a posterior with no mean.",
    problem="ratio",
    arguments=lambda: {"x": 10, "x_sigma": 1, "y": 1.5, "y_sigma": 1},
    study=Plan(truth={"mu_x": 10, "mu_y": 1.5}, follow={"ratio": lambda own: own["ratio"]}),
    pictures={"fieller": _picture},
)

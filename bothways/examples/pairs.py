"""Six samples, each weighed twice: the problem of Neyman and Scott (1948)."""

from typing import TYPE_CHECKING

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.pairs import Pairs


def _picture(solution: "Pairs", level: float) -> "Axes":
    from bothways.figures.nuisance import inconsistency

    return inconsistency(level=level)


EXAMPLE = Example(
    name="pairs",
    place=46,
    teaches="Neyman and Scott: with a new unknown in each pair, the MLE tends to a wrong value.",
    problem="pairs",
    arguments=lambda: {
        "y": [(9.8, 10.4), (12.1, 11.3), (7.7, 8.1), (10.9, 11.9), (9.0, 8.6), (13.2, 12.4)]
    },
    study=Plan(truth={"mu": [10, 12, 8, 11, 9, 13], "sigma": 0.5}),
    pictures={"inconsistency": _picture},
)

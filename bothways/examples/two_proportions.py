"""Seven successes in twenty, against fourteen in twenty."""

from typing import TYPE_CHECKING

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.solvers.named import Named


def _picture(solution: "Named", level: float) -> "Axes":
    from bothways.figures.samples import intervals_under_posterior

    return intervals_under_posterior(solution, level=0.95)


EXAMPLE = Example(
    name="two-proportions",
    place=62,
    teaches="Two groups: Fisher's p-value is not the probability that the second is no better.",
    problem="two_proportions",
    arguments=lambda: {"k": [7, 14], "n": 20},
    study=Plan(truth={"p": [0.35, 0.7]}),
    pictures={"difference": _picture},
)

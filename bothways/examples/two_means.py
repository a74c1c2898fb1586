"""Two small samples, of which the second scatters far more."""

from typing import TYPE_CHECKING

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.solvers.named import Named


def _picture(solution: "Named", level: float) -> "Axes":
    from bothways.figures.samples import intervals_under_posterior

    return intervals_under_posterior(solution, level=0.95)


EXAMPLE = Example(
    name="two-means",
    place=42,
    teaches="Two means with unequal spreads: Welch's interval against Behrens and Fisher's.",
    problem="two_means",
    arguments=lambda: {"a": [5.1, 4.9, 5.6, 5.8, 6.0, 5.4], "b": [6.9, 4.8, 7.7, 8.1, 6.1]},
    study=Plan(truth={"mu": [5.5, 6.7], "sigma": [0.4, 1.3]}),
    pictures={"difference": _picture},
)

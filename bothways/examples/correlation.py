"""Ten made-up heights and weights, whose correlation is 0.7."""

from typing import TYPE_CHECKING

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.solvers.named import Named


def _picture(solution: "Named", level: float) -> "Axes":
    from bothways.figures.samples import intervals_under_posterior

    return intervals_under_posterior(solution, level=0.95)


EXAMPLE = Example(
    name="correlation",
    place=44,
    teaches="A correlation's error is lopsided: Fisher's z beside the exact posterior.",
    problem="correlation",
    arguments=lambda: {
        "x": [158, 162, 165, 167, 170, 172, 175, 178, 181, 186],
        "y": [55, 71, 64, 69, 69, 75, 72, 68, 83, 73],
    },
    study=Plan(truth={"mu": [171, 68], "sigma": [9, 8], "rho": 0.7}),
    pictures={"rho": _picture},
)

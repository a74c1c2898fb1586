"""A picture that several examples share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.solvers.named import Named


def named_intervals(solution: "Named", level: float) -> "Axes":
    from bothways.figures.samples import intervals_under_posterior

    return intervals_under_posterior(solution, level=0.95)

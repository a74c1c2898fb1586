"""Eight batches of a dye, each assayed four times. The data are made up."""

from typing import TYPE_CHECKING

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.variance_components import VarianceComponents

BATCHES = {
    "A": [51.2, 48.9, 52.6, 50.3],
    "B": [47.1, 49.8, 46.5, 49.0],
    "C": [50.4, 53.9, 51.7, 49.6],
    "D": [48.3, 51.5, 47.2, 50.6],
    "E": [52.8, 49.5, 54.1, 51.2],
    "F": [49.9, 46.8, 50.7, 48.2],
    "G": [50.8, 48.1, 52.3, 49.2],
    "H": [47.6, 51.9, 49.4, 50.7],
}


def _picture(solution: "VarianceComponents", level: float) -> "Axes":
    from bothways.figures.nuisance import spread_of_groups

    return spread_of_groups(solution)


EXAMPLE = Example(
    name="variance-components",
    place=154,
    teaches="How much do batches differ? ANOVA, ML and REML, and a variance estimated as zero.",
    problem="variance_components",
    arguments=lambda: {
        "y": [reading for own in BATCHES.values() for reading in own],
        "group": [label for label, own in BATCHES.items() for _ in own],
    },
    study=Plan(truth={"mu": 50, "tau": 0.9, "sigma": 1.8}, n=500),
    pictures={"spread-of-groups": _picture},
)

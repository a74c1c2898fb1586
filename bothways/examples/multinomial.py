"""Sixteen birds of five species, one of which was never seen."""

from typing import TYPE_CHECKING

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.results import Solution


def _picture(solution: "Solution", level: float) -> "Axes":
    from bothways.figures.samples import cells

    return cells(solution, level)


EXAMPLE = Example(
    name="multinomial",
    place=64,
    teaches="An empty cell: the MLE calls it impossible, and the rule of succession does not.",
    problem="multinomial",
    arguments=lambda: {"counts": [0, 1, 2, 4, 9]},
    study=Plan(truth={"p": [0.05, 0.1, 0.15, 0.25, 0.45]}),
    pictures={"cells": _picture},
)

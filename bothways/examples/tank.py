"""The serial numbers of four captured tanks."""

from typing import TYPE_CHECKING

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.tank import Tank


def _picture(solution: "Tank", level: float) -> "Axes":
    from bothways.figures.irregular import serial_numbers

    return serial_numbers(solution, level=level)


EXAMPLE = Example(
    name="tank",
    place=112,
    teaches="A parameter that is a whole number, and an MLE that can only be too low.",
    problem="tank",
    arguments=lambda: {"serials": [19, 40, 42, 60], "most": 1000},
    study=Plan(truth={"size": 75}),
    pictures={"serial-numbers": _picture},
)

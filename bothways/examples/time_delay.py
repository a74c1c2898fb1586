"""A simulated echo, in a record twenty pulse-widths long."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.time_delay import TimeDelay


def _echo() -> dict[str, Any]:
    t = np.linspace(0, 20, 81)
    y = np.random.default_rng(1763).normal(1.7 * np.exp(-((t - 7.3) ** 2) / 2), 0.3)
    return {"t": t, "y": y.round(2), "sigma": 0.3, "width": 1.0}


def _picture(solution: "TimeDelay", level: float) -> "Axes":
    from bothways.figures.signals import matched_filter

    return matched_filter(solution, level=level)


EXAMPLE = Example(
    name="time-delay",
    place=162,
    teaches="Timing an echo: the matched filter, and a bound that bandwidth sets.",
    problem="time_delay",
    arguments=_echo,
    study=Plan(truth={"delay": 7.3, "amplitude": 1.7}, intervals="wald"),
    simulated=True,
    pictures={"matched-filter": _picture},
)

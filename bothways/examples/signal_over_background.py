"""Ten counts over an expected background of three."""

from typing import TYPE_CHECKING

import numpy as np

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.signal_over_background import Signal


def _picture(solution: "Signal", level: float) -> "Axes":
    from bothways.figures.promises import coverage

    signals = np.linspace(0, 12, 500)
    return coverage(solution, signals, ("feldman_cousins", "upper_limit"), level=0.9)


EXAMPLE = Example(
    name="signal-over-background",
    place=80,
    teaches="Setting a limit: Feldman–Cousins against the Bayesian upper limit.",
    problem="signal_over_background",
    arguments=lambda: {"n": 10, "background": 3},
    study=Plan(truth={"signal": 0.8}),
    pictures={"coverage": _picture},
)

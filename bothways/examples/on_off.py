"""Fifteen counts on a source, and forty off it in five times as long."""

from typing import TYPE_CHECKING

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.on_off import OnOff


def _picture(solution: "OnOff", level: float) -> "Axes":
    from bothways.figures.nuisance import profile_and_marginal

    return profile_and_marginal(solution, "signal")


EXAMPLE = Example(
    name="on-off",
    place=85,
    teaches="A background that is itself measured: profile it, or integrate it out.",
    problem="on_off",
    arguments=lambda: {"on": 15, "off": 40, "ratio": 0.2},
    study=Plan(truth={"signal": 5, "background": 40}),
    pictures={"profile-and-marginal": _picture},
)

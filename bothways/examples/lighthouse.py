"""Gull's lighthouse (1988), with simulated flashes."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.lighthouse import Lighthouse


def _flashes() -> dict[str, Any]:
    angles = np.random.default_rng(1763).uniform(-np.pi / 2, np.pi / 2, 200)
    x = 1.2 + 1.7 * np.tan(angles)
    return {"x": x.round(3), "position_range": (-5, 5), "distance_range": (0, 5)}


def _picture(solution: "Lighthouse", level: float) -> "Axes":
    from bothways.figures.problems import running_mean

    return running_mean(solution, level=level)


EXAMPLE = Example(
    name="lighthouse",
    place=120,
    teaches="Heavy tails: the sample mean never settles, but the likelihood does.",
    problem="lighthouse",
    arguments=_flashes,
    study=Plan(truth={"position": 1.2, "distance": 1.7}),
    simulated=True,
    pictures={"running-mean": _picture},
)

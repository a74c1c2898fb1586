"""Simulated noisy readings of a random walk."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.local_level import LocalLevel


def _wandering() -> dict[str, Any]:
    steps, noise = np.random.default_rng(1763).normal(size=(2, 20))
    y = 10 + 0.4 * steps.cumsum() + 0.8 * noise
    return {"y": y.round(2), "sigma": 0.8, "drift": 0.4, "prior_mean": 10, "prior_sd": 2}


def _picture(solution: "LocalLevel", level: float) -> "Axes":
    from bothways.figures.problems import smoother

    return smoother(solution, level=level)


EXAMPLE = Example(
    name="local-level",
    place=140,
    teaches="Tracking a drifting level: the Kalman smoother is a Gaussian posterior.",
    problem="local_level",
    arguments=_wandering,
    study=Plan(truth="prior", estimator="map", intervals="wald"),
    pictures={"smoother": _picture},
)

"""Fifty simulated steps of a series that starts at rest."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.autoregression import Autoregression


def _series() -> dict[str, Any]:
    y = [0.0]
    for noise in np.random.default_rng(1763).normal(0, 0.7, 50):
        y.append(0.6 * y[-1] + noise)
    return {"y": np.round(y, 2)}


def _picture(solution: "Autoregression", level: float) -> "Axes":
    from bothways.figures.signals import lag_bias

    return lag_bias(solution)


EXAMPLE = Example(
    name="autoregression",
    place=142,
    teaches="A series that recalls its past: a regression's likelihood, but a biased estimator.",
    problem="autoregression",
    arguments=_series,
    study=Plan(truth={"rho": 0.6, "sigma": 0.7}),
    simulated=True,
    pictures={"bias": _picture},
)

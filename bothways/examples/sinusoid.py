"""A simulated wave, read at uneven times."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.sinusoid import Sinusoid


def _wave() -> dict[str, Any]:
    rng = np.random.default_rng(1763)
    t = np.r_[0, np.sort(rng.uniform(0, 10, 38)), 10].round(2)
    phase = 2 * np.pi * 0.62 * (t - 5)
    y = 1.6 * np.cos(phase) - 0.9 * np.sin(phase) + 0.5 * rng.normal(size=len(t))
    return {"t": t, "y": y.round(2), "sigma": 0.5, "band": (0.2, 1.2)}


def _picture(solution: "Sinusoid", level: float) -> "Axes":
    from bothways.figures.problems import periodogram

    return periodogram(solution, level=level)


EXAMPLE = Example(
    name="sinusoid",
    place=160,
    teaches="Finding a frequency: many peaks, and a bound that only strong signals reach.",
    problem="sinusoid",
    arguments=_wave,
    study=Plan(truth={"frequency": 0.62, "cosine": 1.6, "sine": -0.9}, intervals="wald"),
    simulated=True,
    pictures={"periodogram": _picture},
)

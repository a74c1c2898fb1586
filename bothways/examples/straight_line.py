"""A line through points that lie far from x = 0."""

from typing import TYPE_CHECKING

import numpy as np

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.solvers.linear.curves import CurveSolution


def _picture(solution: "CurveSolution", level: float) -> "Axes":
    from bothways.figures.curves import band

    # Twice the data's range beyond each end, where the band fans out.
    reach = 2 * np.ptp(solution.x)
    x = np.linspace(solution.x.min() - reach, solution.x.max() + reach, 500)
    ax = band(solution, prediction=solution.predict(x), uncorrelated=True, level=level)
    ax.set_xlim(x[0], x[-1])
    return ax


EXAMPLE = Example(
    name="straight-line",
    place=30,
    teaches="A prediction's error needs the correlation between intercept and slope.",
    problem="line",
    arguments=lambda: {
        "x": [tenths / 10 for tenths in range(20, 31)],
        "y": [2.78, 3.29, 3.29, 3.33, 3.23, 3.69, 3.46, 3.87, 3.62, 3.40, 3.99],
        "sigma": 0.3,
    },
    study=Plan(
        truth={"intercept": 1.45227272727, "slope": 0.799090909091},
        n=2000,
        follow={
            "prediction at 0.5": lambda v: v["intercept"] + 0.5 * v["slope"],
            "prediction at 5": lambda v: v["intercept"] + 5 * v["slope"],
        },
    ),
    pictures={"fit": _picture},
)

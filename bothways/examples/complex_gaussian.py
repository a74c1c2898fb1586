"""One complex amplitude, read at four quarter-turns of a carrier."""

from typing import TYPE_CHECKING, Any

from bothways.examples._example import Example, Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bothways.analytic.complex_gaussian import ComplexGaussian


def _readings() -> dict[str, Any]:
    y = [1.2 + 0.4j, -0.3 + 1.1j, -0.9 - 0.6j, 0.5 - 1j]
    return {"design": [1, 1j, -1, -1j], "y": y, "sigma": 0.5**0.5, "prior_cov": 2}


def _picture(solution: "ComplexGaussian", level: float) -> "Axes":
    from bothways.figures.signals import phasor

    return phasor(solution, level=level)


EXAMPLE = Example(
    name="complex-gaussian",
    place=35,
    teaches="The linear model in complex numbers: the same MAP, and an amplitude that reads high.",
    problem="complex_gaussian",
    arguments=_readings,
    study=Plan(
        truth={"real": [0.8], "imag": [0.6]},
        follow={
            "amplitude[0]": lambda v: v["amplitude"][0],
            "phase[0]": lambda v: v["phase"][0],
        },
    ),
    pictures={"phasor": _picture},
)

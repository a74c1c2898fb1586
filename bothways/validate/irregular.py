"""Input of the problems whose likelihood has a cliff, a pole or steps."""

from typing import Any

from bothways.validate.arrays import Array, positive, squarable, vector


def guarantee_input(x: Any, scale: Any) -> tuple[Array, float]:
    values = squarable("x", vector("x", x), noise_known=True)
    return values, squarable("scale", positive("scale", scale))

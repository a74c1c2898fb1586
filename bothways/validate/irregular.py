"""Input of the problems whose likelihood has a cliff, a pole or steps."""

from typing import Any

import numpy as np

from bothways.validate.arrays import Array, number, positive, squarable, vector


def guarantee_input(x: Any, scale: Any) -> tuple[Array, float]:
    values = squarable("x", vector("x", x), noise_known=True)
    return values, squarable("scale", positive("scale", scale))


def ratio_input(x: Any, x_sigma: Any, y: Any, y_sigma: Any) -> tuple[Array, Array]:
    """The two readings, and their errors."""
    values = [squarable(n, number(n, v), noise_known=True) for n, v in (("x", x), ("y", y))]
    errors = [squarable(n, positive(n, v)) for n, v in (("x_sigma", x_sigma), ("y_sigma", y_sigma))]
    squarable("x_sigma / y_sigma", errors[0] / errors[1])
    return np.array(values), np.array(errors)

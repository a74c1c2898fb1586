"""A fit beside its data, as its figure needs them."""

from dataclasses import dataclass

from bothways.results.levels import Array
from bothways.results.solution import Prediction


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedData:
    """`fitted` is the curve at each row, and `prediction` the curve on a grid, if it has one x.

    `dof` is set if the noise was estimated, so that the band is Student's.
    """

    x: Array
    y: Array
    fitted: Array
    prediction: Prediction | None
    sigma: Array | None = None
    x_sigma: Array | float | None = None
    dof: int | None = None
    bayesian: bool = False
    x_label: str = "x"
    y_label: str = "y"

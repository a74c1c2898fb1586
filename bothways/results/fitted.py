"""A fit beside its data, as its figure needs them."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bothways.results.levels import Array
from bothways.results.solution import Prediction


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedData:
    """`fitted` is the curve at each row, and `prediction` the curve on a grid, if it has one x.

    `dof` is set if the noise was estimated, so that the band is Student's. `pulls` are the
    residuals in errors, and `outlying` marks the rows that the fit names for theirs. `left_out` has
    the x and the y of points that the user kept out of the fit. With `edges`, y is a histogram
    with those bins, and `components` has each term of the prediction. A shared fit has its curves
    in `groups`, by label. `rival` is the curve of a formula that the fit was tested against.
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
    x_unit: str = ""
    y_unit: str = ""
    pulls: Array | None = None
    outlying: NDArray[np.bool_] | None = None
    left_out: tuple[Array, Array] | None = None
    edges: Array | None = None
    components: dict[str, Array] = field(default_factory=dict)
    groups: dict[str, "FittedData"] = field(default_factory=dict)
    rival: Prediction | None = None

"""A fit beside its data, as its figure needs them."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bothways.results.levels import Array
from bothways.results.solution import Prediction


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedData:
    """`fitted` is the curve at each row, and `prediction` the curve on a grid, if it has one x.

    A formula with other columns too has no `prediction`, and is drawn against x only if `along_x`.
    `dof` is set if the noise was estimated, so that the band is Student's. `pulls` are the
    residuals in errors, and `outlying` marks the rows that the fit names for theirs. `left_out` has
    the x and the y of points that the user kept out of the fit. With `edges`, y is a histogram
    with those bins, and `components` has each term of the prediction. Several curves are in
    `groups`, by label. `rival` is a formula that the fit was tested against, as a curve or at each
    row. `summary` has the lines that state the result, each in parts that must not be broken.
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
    log_x: bool = False
    log_y: bool = False
    along_x: bool = False
    pulls: Array | None = None
    outlying: NDArray[np.bool_] | None = None
    left_out: tuple[Array, Array] | None = None
    edges: Array | None = None
    components: dict[str, Array] = field(default_factory=dict)
    groups: dict[str, "FittedData"] = field(default_factory=dict)
    rival: Prediction | Array | None = None
    summary: tuple[tuple[str, ...], ...] = ()

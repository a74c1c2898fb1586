"""A fit's curve over its data."""

import numpy as np

from bothways.fitting.columns import Columns
from bothways.fitting.errors import Errors
from bothways.fitting.predictions import AskedPlaces
from bothways.fitting.problem import Solved
from bothways.results import Array, FittedData, Prediction

GRID = 1500


def fitted_data(
    columns: Columns, errors: Errors, solved: Solved, fitted: Array, places: AskedPlaces | None
) -> FittedData:
    x, x_label = columns.selection.rows.astype(float), "row"
    if columns.x is not None:
        x, x_label = columns.selection.values[columns.x], columns.label(columns.x)
    found = np.isfinite(fitted).all()
    return FittedData(
        x=x,
        y=columns.y,
        fitted=fitted,
        prediction=_along(columns, solved, x, places) if found else None,
        sigma=errors.bars(fitted if found else columns.y) if errors.known else None,
        x_sigma=errors.x_sigma,
        dof=None if errors.known else solved.least_squares.dof,
        x_label=x_label,
        y_label=columns.y_label,
    )


def _along(
    columns: Columns, solved: Solved, x: Array, places: AskedPlaces | None
) -> Prediction | None:
    """The curve over the data and any places asked for; None if it depends on other columns."""
    if set(columns.inputs.values()) - {columns.x}:
        return None
    reach = np.concatenate([x, *([] if places is None else places.data.values())])
    grid = np.linspace(reach.min(), reach.max(), GRID)
    found = solved.predict(dict.fromkeys(columns.inputs, grid))
    curves = found.value, found.sd, found.sd_uncorrelated
    return Prediction(grid, *(np.where(np.isfinite(own), own, np.nan) + 0 * grid for own in curves))

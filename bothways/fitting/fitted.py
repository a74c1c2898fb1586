"""A fit's curve over its data."""

from typing import TYPE_CHECKING

import numpy as np

from bothways.datafiles import Selection
from bothways.formula.tree import GROUP
from bothways.results import Array, FittedData, Prediction

if TYPE_CHECKING:
    from bothways.fitting.result import FitResult

GRID = 1500


def fitted_data(result: "FitResult", group: int | None = None) -> FittedData:
    """Of all the rows, or of one group of a shared fit. Only a group of those has a curve."""
    columns, errors, fitted = result.columns, result.errors, result.fitted

    def rows_of(selection: Selection) -> np.ndarray | slice:
        return slice(None) if group is None else selection.values[GROUP] == group

    def points(selection: Selection) -> tuple[Array, Array]:
        x = selection.rows.astype(float) if columns.x is None else selection.values[columns.x]
        return x[rows_of(selection)], selection.values[columns.choice.y][rows_of(selection)]

    rows, (x, y), left_out = rows_of(columns.selection), points(columns.selection), None
    if columns.omitted is not None:
        both = np.array(points(columns.omitted))
        both = both[:, np.isfinite(both).all(axis=0)]
        left_out = both[0], both[1]
    found = np.isfinite(fitted).all()
    has_curve = found and (group is not None or not columns.groups)
    x_sigma = errors.x_sigma.get(str(columns.x))
    return FittedData(
        x=x,
        y=y,
        fitted=fitted[rows],
        prediction=_along(result, x, group) if has_curve else None,
        sigma=errors.bars(fitted if found else columns.y)[rows] if errors.known else None,
        x_sigma=None if x_sigma is None else np.full(result.n, x_sigma)[rows],
        dof=None if errors.known else result.least_squares.dof,
        x_label="row" if columns.x is None else columns.label(columns.x),
        y_label=columns.y_label,
        x_unit=columns.selection.units.get(str(columns.x), ""),
        y_unit=columns.selection.units[columns.choice.y],
        pulls=result.outliers.pulls[rows],
        outlying=np.isin(np.arange(result.n), result.outliers.places)[rows],
        left_out=left_out,
    )


def _along(result: "FitResult", x: Array, group: int | None) -> Prediction | None:
    """The curve over the data and any places asked for; None if it depends on other columns."""
    columns, places = result.columns, result.places
    if set(columns.inputs.values()) - {columns.x}:
        return None
    asked = [] if places is None else [places.data[name] for name in columns.inputs]
    reach = np.concatenate([x, *asked, [own.x for own in result.quantities.crossings]])
    grid = np.linspace(reach.min(), reach.max(), GRID)
    data = dict.fromkeys(columns.inputs, grid)
    found = result.solved.predict(
        data if group is None else data | {GROUP: np.full(GRID, float(group))}
    )
    curves = found.value, found.sd, found.sd_uncorrelated
    return Prediction(grid, *(np.where(np.isfinite(own), own, np.nan) + 0 * grid for own in curves))

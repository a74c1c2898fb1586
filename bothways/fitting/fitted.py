"""A fit's curve over its data."""

from typing import TYPE_CHECKING

import numpy as np

from bothways.datafiles import Selection
from bothways.formula.tree import GROUP
from bothways.results import Array, FittedData, Prediction
from bothways.results.rounding import plain

if TYPE_CHECKING:
    from bothways.fitting.result import FitResult

GRID = 1500


def fitted_data(result: "FitResult", group: int | None = None) -> FittedData:
    """Of all the rows, or of one group of a shared fit. Only a group of those has a curve."""
    if result.problem.curve.events:
        return _histogram(result, group or 0)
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
    rival = result.rival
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
        groups={
            f"{columns.by} {label}": fitted_data(result, i)
            for i, label in enumerate(columns.groups if group is None else ())
        },
        rival=_along(rival, x, group) if rival is not None and has_curve else None,
    )


def _histogram(result: "FitResult", group: int) -> FittedData:
    from bothways.solvers.events import components, histogram_of

    sample, fit, columns = result.problem.curve.samples[group], result.least_squares, result.columns
    own = histogram_of(sample, fit)
    # Places among the events follow a narrow peak.
    among = np.quantile(sample.x[:: len(sample.x) // GRID + 1], np.linspace(0, 1, GRID))
    width, grid = (
        np.diff(own.edges)[0],
        np.union1d(np.linspace(own.edges[0], own.edges[-1], GRID), among),
    )
    prediction, parts = None, {}
    if np.isfinite(fit.value).all():
        found = result.solved.predict({sample.column: grid, GROUP: 0 * grid + group})
        scale = width * (1 if sample.events.extended else len(sample.x))
        curves = found.value, found.sd, found.sd_uncorrelated
        prediction = Prediction(
            grid, *(scale * np.where(np.isfinite(c), c, np.nan) for c in curves)
        )
        parts = {name: scale * part for name, part in components(sample, fit, grid).items()}
    unit, sd = columns.selection.units.get(columns.choice.y, ""), np.sqrt(np.abs(own.expected))
    return FittedData(
        x=own.edges[:-1] + width / 2,
        y=own.counts,
        fitted=own.expected,
        prediction=prediction,
        sigma=np.nan_to_num(sd),
        x_label=columns.label(columns.choice.y),
        y_label=f"events per {plain(width, 3)} {unit}".strip(),
        x_unit=unit,
        pulls=(own.counts - own.expected) / np.where(sd > 0, sd, np.nan),
        edges=own.edges,
        components=parts if len(parts) > 1 else {},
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

"""A fit's curve over its data, as its figure needs them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from bothways.datafiles import Selection
from bothways.fitting.axes import axes_of
from bothways.formula.tree import GROUP
from bothways.results import Array, FittedData, Prediction
from bothways.results.rounding import plain

if TYPE_CHECKING:
    from bothways.fitting.result import FitResult
    from bothways.solvers.fitted_density import FittedDensity

GRID = 1500
# Other columns are settings, each with a curve, if they take so few values, and each this often.
MOST_SETTINGS, FEWEST_ROWS = 7, 3
LOG_BINS = 10, 60


def fitted_data(result: "FitResult", beside_others: bool = False) -> FittedData:
    """Of all the rows. A histogram that is drawn `beside_others` is per unit of x."""
    columns, events = result.columns, result.problem.curve.events
    if columns.groups:
        parts = {
            f"{columns.by} {label}": (
                _histogram(result, i, True) if events else _points(result, {GROUP: float(i)})
            )
            for i, label in enumerate(columns.groups)
        }
        return together(parts) if events else replace(_points(result, {}), groups=parts)
    if events:
        return _histogram(result, 0, beside_others)
    settings = {} if beside_others else _settings(result)
    groups = {label: _points(result, held) for label, held in settings.items()}
    return replace(_points(result, {}), groups=groups)


def together(parts: Mapping[str, FittedData]) -> FittedData:
    """Several fits for one figure."""
    each = list(parts.values())
    joined: dict[str, Any] = {
        name: None if own[0] is None else np.concatenate(own)
        for name in ("x", "y", "fitted", "sigma", "pulls")
        for own in [[getattr(part, name) for part in each]]
    }
    alone: dict[str, Any] = dict.fromkeys(
        ["prediction", "x_sigma", "outlying", "left_out", "rival"]
    )
    return replace(each[0], **joined, **alone, components={}, groups=dict(parts))


def _points(result: "FitResult", held: dict[str, float]) -> FittedData:
    """Of the rows in which some columns have the values `held`."""
    columns, errors, fitted = result.columns, result.errors, result.fitted

    def points(selection: Selection) -> tuple[Any, Array, Array]:
        same = [selection.values[axis] == value for axis, value in held.items()]
        rows = np.logical_and.reduce(same) if same else slice(None)
        x = selection.rows.astype(float) if columns.x is None else selection.values[columns.x]
        return rows, x[rows], selection.values[columns.choice.y][rows]

    (rows, x, y), left_out = points(columns.selection), None
    if columns.omitted is not None:
        both = np.array(points(columns.omitted)[1:])
        both = both[:, np.isfinite(both).all(axis=0)]
        left_out = both[0], both[1]
    x_sigma, rival = errors.x_sigma.get(str(columns.x)), result.rival
    bars = errors.bars(fitted if np.isfinite(fitted).all() else columns.y) if errors.known else None
    return FittedData(
        x=x,
        y=y,
        fitted=fitted[rows],
        prediction=_along(result, x, held),
        sigma=None if bars is None else bars[rows],
        x_sigma=None if x_sigma is None else np.full(result.n, x_sigma)[rows],
        dof=None if errors.known else result.least_squares.dof,
        along_x=columns.x is not None,
        pulls=result.outliers.pulls[rows],
        outlying=np.isin(np.arange(result.n), result.outliers.places)[rows],
        left_out=left_out,
        rival=None if rival is None else _along(rival, x, held) or rival.fitted[rows],
        **axes_of(columns, result.options),
    )


def _settings(result: "FitResult") -> dict[str, dict[str, float]]:
    """The values that the formula's other columns take together, by label, if they are few."""
    columns = result.columns
    others = [axis for axis in dict.fromkeys(columns.inputs.values()) if axis != columns.x]
    values = [columns.selection.values[axis] for axis in others]
    if columns.x is None or not others or any(len(np.unique(v)) > MOST_SETTINGS for v in values):
        return {}
    found, counts = np.unique(np.column_stack(values), axis=0, return_counts=True)
    if len(found) > MOST_SETTINGS or counts.min() < FEWEST_ROWS:
        return {}
    each = [dict(zip(others, map(float, row), strict=True)) for row in found]
    return {
        ", ".join(f"{columns.label(axis)} = {plain(own, 15)}" for axis, own in held.items()): held
        for held in each
    }


def _along(result: "FitResult", x: Array, held: dict[str, float]) -> Prediction | None:
    """The curve over the data and any places asked for; None if other columns vary along it."""
    columns, places = result.columns, result.places
    needed = columns.inputs | ({GROUP: GROUP} if columns.groups else {})
    if set(needed.values()) - {columns.x, *held} or not np.isfinite(result.fitted).all():
        return None
    along = [name for name, axis in needed.items() if axis not in held]
    asked = [] if places is None else [places.data[name] for name in along]
    grid = _grid(np.concatenate([x, *asked, [own.x for own in result.quantities.crossings]]))
    data = {name: 0 * grid + held.get(axis, grid) for name, axis in needed.items()}
    return _scaled(result.solved.predict(data), grid, 1.0)


def _grid(x: Array) -> Array:
    """Fine on a linear axis and on a logarithmic one, whichever is chosen later."""
    grid, positive = np.linspace(x.min(), x.max(), GRID), x[x > 0]
    if not len(positive):
        return grid
    return np.union1d(grid, np.geomspace(positive.min(), positive.max(), GRID // 2))


def _scaled(found: Prediction, grid: Array, scale: float) -> Prediction:
    curves = found.value, found.sd, found.sd_uncorrelated
    return Prediction(
        grid, *(np.where(np.isfinite(c), scale * c, np.nan) + 0 * grid for c in curves)
    )


def _histogram(result: "FitResult", group: int, per_unit: bool) -> FittedData:
    fitted = cast("FittedDensity", result.solved.predict)
    sample = fitted.curve.samples[group]
    edges, positive = None, sample.x[sample.x > 0]
    if result.options.log_x and not sample.events.bins and len(np.unique(positive[:GRID])) > 1:
        low = sample.events.low if sample.events.low > 0 else positive.min()
        count = int(np.clip(np.sqrt(len(positive)), *LOG_BINS))
        edges, per_unit = np.geomspace(low, sample.span()[1], count + 1), True
    own = fitted.histogram(group, edges)
    widths, sd = np.diff(own.edges), np.sqrt(np.abs(own.expected))
    width, middles = 1.0 if per_unit else widths[0], own.edges[:-1] + widths / 2
    # Places among the events follow a narrow peak.
    among = np.quantile(sample.x[:: len(sample.x) // GRID + 1], np.linspace(0, 1, GRID))
    grid = np.union1d(_grid(own.edges), np.clip(among, *own.edges[[0, -1]]))
    scale, parts = width * (1 if sample.events.extended else len(sample.x)), {}

    def density(own: "FitResult | None") -> Prediction | None:
        if own is None or not np.isfinite(own.least_squares.value).all():
            return None
        found = own.solved.predict({sample.column: grid, GROUP: 0 * grid + group})
        return _scaled(found, grid, scale)

    if (prediction := density(result)) is not None:
        parts = {name: scale * part for name, part in fitted.components(group, grid).items()}
    factor = 1 / widths if per_unit else 1.0
    return FittedData(
        x=middles,
        y=factor * own.counts,
        fitted=factor * own.expected,
        prediction=prediction,
        sigma=factor * np.nan_to_num(sd),
        along_x=True,
        pulls=own.pulls,
        edges=own.edges,
        rival=density(result.rival),
        components=parts if len(parts) > 1 else {},
        **axes_of(result.columns, result.options, None if per_unit else width),
    )

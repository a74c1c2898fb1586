"""The axes of a fit's figure: their labels and units, and the rows that a log axis loses."""

from typing import Any

import numpy as np

from bothways.datafiles.spelling import unit_in
from bothways.datafiles.wording import rows_listed
from bothways.fitting.columns import Columns
from bothways.fitting.expressions import columns_in
from bothways.fitting.options import Options, flag
from bothways.results.rounding import listed, plain


def axes_of(columns: Columns, options: Options, width: float | None = None) -> dict[str, Any]:
    """Fields of a FittedData. For a histogram, `width` is that of its bins, if y is their count."""
    units = columns.selection.units
    x_unit, y_unit = units.get(str(columns.x), ""), units[columns.choice.y]
    y_label = _label(columns, columns.choice.y)
    if options.model == "density":
        per = x_unit or f"unit of {columns.y_label}"
        if width:
            per = f"{plain(width, 3)} {x_unit}" if x_unit else f"bin of {plain(width, 3)}"
        y_label, y_unit = f"events per {per}", ""
    x_label = "row" if columns.x is None else _label(columns, columns.x)
    return {
        "x_label": x_label if options.xlabel is None else str(options.xlabel),
        "y_label": y_label if options.ylabel is None else str(options.ylabel),
        "x_unit": x_unit,
        "y_unit": y_unit,
        "log_x": options.log_x,
        "log_y": options.log_y,
    }


def _label(columns: Columns, axis: str) -> str:
    """With the unit, unless the header has it. An expression names those of its columns."""
    selection, text = columns.selection, columns.label(axis)
    names, units = selection.labels, selection.units
    unsaid = [
        column
        for column in columns_in(columns.choice.axes[axis])
        if units[column] and units[column] != unit_in(names[column])
    ]
    if not unsaid or axis in selection.origins:
        return text
    if unsaid == [axis]:
        return f"{text} ({units[axis]})"
    return f"{text}, with {listed([f'{names[own]} in {units[own]}' for own in unsaid])}"


def lost_on_log_axes(columns: Columns, options: Options) -> list[str]:
    """A sentence for each axis that cannot show some rows."""
    said = []
    for name, axis in ("log_x", columns.x), ("log_y", columns.choice.y):
        is_count = name == "log_y" and options.model == "density"
        if not getattr(options, name) or axis is None or is_count:
            continue
        lost, label = columns.selection.values[axis] <= 0, columns.selection.labels[axis]
        if lost.all():
            said.append(f"{label} is nowhere positive, so {flag(name)} leaves the axis linear.")
        elif lost.any():
            rows = rows_listed(np.unique(columns.selection.rows[lost]))
            said.append(
                f"With {flag(name)} the figure cannot show {rows}, where {label} is not positive. "
                "The fit still uses every row."
            )
    return said

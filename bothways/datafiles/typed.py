"""Values that already have a type, from a sheet or a DataFrame, spelled as unmistakable text."""

import datetime
import re
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bothways.datafiles import arrow, spelling
from bothways.datafiles.arrow import Texts
from bothways.datafiles.limits import HEAD_ROWS, within
from bothways.datafiles.numbers import Marks, marks_in
from bothways.datafiles.table import DataTable, column_names
from bothways.datafiles.wording import quoted
from bothways.errors import InputError

_DOUBTFUL = f"^({spelling.doubtful('.')})$"


def spelled(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, Real) and not isinstance(value, int):
        # The fourth decimal keeps 1.234 from being taken for 1234.
        return re.sub(_DOUBTFUL, r"\g<1>0", repr(float(value)))
    return str(value).strip()


def table_of_frame(frame: Any, name: str) -> DataTable:
    """Rows are counted from 1, whatever the index."""
    within("rows", len(frame))
    within("columns", frame.shape[1])
    if frame.empty:
        raise InputError("it has no rows of data")
    unnamed = list(frame.columns) == list(range(frame.shape[1]))
    columns = column_names(["" if unnamed else str(label) for label in frame.columns])
    heads = [_cells(frame.iloc[:HEAD_ROWS, place]) for place in range(len(columns))]
    kinds = [dtype.kind for dtype in frame.dtypes]
    values = f"{spelling.NUMBER}|{spelling.ANY_TIME}"
    texts = (marks_in(head) for head, kind in zip(heads, kinds, strict=True) if kind == "O")
    return DataTable(
        name=name,
        columns=columns,
        numeric=tuple(
            column
            for column, head, kind in zip(columns, heads, kinds, strict=True)
            if kind in "iufm" or arrow.matches(head, values).mean() > 0.5
        ),
        rows=np.arange(1, len(frame) + 1),
        notes=tuple(
            f"Counted column {quoted(column)} in seconds."
            for column, kind in zip(columns, kinds, strict=True)
            if kind == "m"
        ),
        cells=lambda place: _cells(frame.iloc[:, place]),
        short=np.zeros(len(frame), dtype=bool),
        marks=sum(texts, Marks()),
    )


def _cells(series: Any) -> Texts:
    if series.dtype.kind in "iufb":
        # Arrow writes the shortest text that reads back as the same number.
        shortest = pa.array(series.to_numpy(float, na_value=np.nan)).cast(pa.string())
        return pc.replace_substring_regex(shortest, _DOUBTFUL, r"\10")
    if series.dtype.kind == "M" and series.dt.tz is None:
        return pa.array(series).cast(pa.string()).fill_null("")
    pairs = zip(series, series.isna(), strict=True)
    return arrow.texts(["" if missing else spelled(value) for value, missing in pairs])

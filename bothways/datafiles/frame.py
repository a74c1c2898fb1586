"""Values that already have a type, from a DataFrame or a sheet."""

import datetime
import re
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bothways.datafiles import spelling
from bothways.datafiles.limits import within
from bothways.datafiles.table import DataTable, column_names
from bothways.datafiles.wording import quoted
from bothways.errors import InputError

_is_doubtful = re.compile(spelling.doubtful(".")).fullmatch


def spelled(value: Any) -> str:
    """As text that cannot be misread."""
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, Real) and not isinstance(value, int):
        text = repr(float(value)).removesuffix(".0")
        return text + "0" if _is_doubtful(text) else text  # 1.2340 cannot be taken for 1234
    return "" if value is None else str(value).strip()


def table_of_frame(frame: pd.DataFrame, name: str, date_format: str | None) -> DataTable:
    """Rows are counted from 1, whatever the index."""
    within("rows", len(frame))
    within("columns", frame.shape[1])
    if frame.empty:
        raise InputError("it has no rows of data")
    unnamed = list(frame.columns) == list(range(frame.shape[1]))
    columns = column_names(["" if unnamed else str(label) for label in frame.columns])
    renumbered = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    durations = [own for own, dtype in zip(columns, frame.dtypes, strict=True) if dtype.kind == "m"]
    return DataTable(
        name=name,
        columns=columns,
        units=tuple("seconds" if own in durations else spelling.unit_in(own) for own in columns),
        cells=pd.DataFrame({i: _cells(own) for i, (_, own) in enumerate(renumbered.items())}),
        notes=tuple(f"Counted column {quoted(own)} in seconds." for own in durations),
        row_labels=frame.index,
        date_format=date_format,
    )


def _cells(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "iufb":
        return pd.Series(column.to_numpy(float, na_value=np.nan), column.index)
    if column.dtype.kind == "m":
        return column / pd.Timedelta(seconds=1)
    if column.dtype.kind == "M" or column.dtype == "str":
        return column.astype("str").str.strip().fillna("")
    return column.astype(object).map(spelled, na_action="ignore").astype("str").fillna("")

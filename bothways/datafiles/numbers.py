"""From a column of text to numbers, each correctly rounded, and which mark is the decimal one."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa

from bothways.datafiles import spelling
from bothways.datafiles.text import in_batches
from bothways.datafiles.wording import CellError, refuse_first

SAMPLE = 50  # cells that are tried first, since work on a whole column may be slow and in vain


def marks_in(cells: pd.Series) -> Counter[str]:
    """How many numbers leave no doubt that the decimal mark is a point, and how many a comma."""
    numbers = cells[~cells.str.fullmatch(spelling.doubtful(".,"))]
    clear = numbers[numbers.str.fullmatch(spelling.NUMBER)]
    points, commas = r"^[^.]*\.[^.,]*$|,.*,", r"^[^,]*,[^.,]*$|\..*\."
    return Counter({".": clear.str.contains(points).sum(), ",": clear.str.contains(commas).sum()})


def to_numbers(
    cells: pd.Series, table: Counter[str], semicolons: bool
) -> tuple[pd.Series, set[str]]:
    """The numbers, and notes on how they were read. `table` counts the marks in all columns."""
    values = _plain(cells)
    if values is None:
        refuse_first(~cells.astype("str").str.fullmatch(spelling.NUMBER), "which is not a number")
    elif cells.dtype.kind == "f" or (not table[","] and marks_in(cells.head(SAMPLE))["."]):
        return values, set()
    if values is None and (grouped := cells.str.contains("[.,].*[.,]")).any():
        own = marks_in(cells)
        if own["."] and own[","]:
            refuse_first(grouped, "but other numbers in the column use that mark differently")
        mark, plural = (",", "commas") if own["."] else (".", "points")
        cells, notes = (
            cells.str.replace(mark, ""),
            {f"Read {plural} in numbers as marking thousands."},
        )
    else:
        _settle_doubts(cells, table, semicolons)
        notes = set()
    if values is not None:
        return values, notes

    if cells.str.contains(",", regex=False).any():
        notes.add("Read commas in numbers as decimal commas.")
    if (values := _plain(cells := cells.str.replace(",", "."))) is None:
        cells = cells.str.replace(f"{spelling.TIMES_TEN}|[dD]", "e", regex=True)
        cells = cells.str.replace(f"[{spelling.MINUSES}]", "-", regex=True)
        values = _cast(cells.str.replace(f"[{spelling.GAPS}]", "", regex=True))
        refuse_first(np.isinf(values), "which is too large to compute with")
    return values, notes


def _plain(cells: pd.Series) -> pd.Series | None:
    """The numbers, if all are finite and written as programs write them."""
    try:
        _cast(cells.head(SAMPLE))
        values = pd.concat(in_batches(_cast, cells))
    except pa.ArrowInvalid:
        return None
    return values if np.isfinite(values).all() else None


def _cast(cells: pd.Series) -> pd.Series:
    return pd.Series(np.asarray(pa.array(cells).cast(pa.float64())), cells.index, copy=False)


def _settle_doubts(cells: pd.Series, table: Counter[str], semicolons: bool) -> None:
    """Refuse 1.500 and 1,500, unless the other numbers show that the mark is a decimal one."""
    in_doubt = cells.str.fullmatch(spelling.doubtful(".,"))
    if not in_doubt.any():
        return
    doubts = {mark: cells[in_doubt & cells.str.contains(mark, regex=False)] for mark in ".,"}
    others = cells[~in_doubt]
    own, whole = marks_in(others), others[~others.str.contains("[.,]")]
    table = table + own
    if table[","]:
        point_is_decimal = own["."] > 1 and not own[","]
    else:  # semicolons come with decimal commas, where 5 and then 1.500 is most likely 1500
        point_is_decimal = bool(table["."] or not semicolons or whole.empty)
    nearest = own if own[","] != own["."] else table
    comma_is_decimal = nearest[","] > nearest["."] or (semicolons and not table["."])
    is_decimal = {".": point_is_decimal and doubts[","].empty, ",": comma_is_decimal}

    for mark, doubtful in doubts.items():
        if doubtful.empty:
            continue
        if not is_decimal[mark] or (not own[mark] and _run_into_thousands(whole, doubtful)):
            cell = doubtful.iloc[0]
            small, large = cell.replace(",", ".").rstrip("0").rstrip("."), re.sub("[.,]", "", cell)
            cause = f"which could be {small} or {large}; write it as {cell}0 or as {large}"
            raise CellError(doubtful.index[0], cause)


def _run_into_thousands(whole: pd.Series, doubtful: pd.Series) -> bool:
    """True of 990 and 1.510, where decimals would be far smaller than the rest. Not of 1, 1.125."""
    if whole.empty:
        return False
    largest = _cast(whole.str.extract("^[^0-9]?([0-9]+)$", expand=False)).max()
    digits = _cast(doubtful.str.replace("[^0-9]", "", regex=True))
    # A program that writes 500 for 500.000 would not write 120.000 for 120.
    padded = largest >= 100 and (digits % 10 == 0).any()
    return bool(largest >= 10 * digits.min() / 1000 or padded)

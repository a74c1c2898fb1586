"""From a column of text to numbers, each correctly rounded, and which mark is the decimal one."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from bothways.datafiles import spelling
from bothways.datafiles.wording import CellError, refuse_first

SAMPLE = 50  # cells that are tried first, since work on a whole column may be slow and in vain


@dataclass(frozen=True)
class Marks:
    """How many numbers leave no doubt that the decimal mark is a point, and how many a comma."""

    points: int = 0
    commas: int = 0


@dataclass(frozen=True)
class _Uses:
    """The numbers of a column in which one mark is, or may be, the decimal mark."""

    sure: int
    doubtful: pd.Series  # such as 1.500
    grouped: pd.Series  # sure, and with the other mark between thousands

    @classmethod
    def of(cls, numbers: pd.Series, mark: str) -> "_Uses":
        has_other = numbers.str.contains(".,".replace(mark, ""), regex=False)
        grouped = _matching(numbers[has_other], spelling.grouped(mark))
        marked = numbers[numbers.str.contains(mark, regex=False) & ~has_other]
        doubtful = marked.str.fullmatch(spelling.doubtful(mark))
        once = marked[~doubtful].str.count(re.escape(mark)) == 1
        return cls(len(grouped) + int(once.sum()), marked[doubtful], grouped)


def _matching(cells: pd.Series, pattern: str) -> pd.Series:
    return cells[cells.str.fullmatch(pattern)]


def marks_in(cells: pd.Series) -> Marks:
    numbers = _matching(cells, spelling.NUMBER)
    return Marks(_Uses.of(numbers, ".").sure, _Uses.of(numbers, ",").sure)


def to_numbers(cells: pd.Series, table: Marks, semicolons: bool) -> tuple[pd.Series, set[str]]:
    """The numbers, and notes on how they were read. `table` counts the marks in all columns."""
    if cells.dtype.kind == "f":
        refuse_first(np.isinf(cells), "which is not a number")
        return cells, set()
    plain = _plain(cells)
    if plain is not None and not table.commas and marks_in(cells.head(SAMPLE)).points:
        return plain, set()
    if plain is None and not (valid := cells.str.fullmatch(spelling.NUMBER)).all():
        raise CellError(valid.idxmin(), _why_no_number(cells[valid.idxmin()]))

    notes = set()
    points, commas = _Uses.of(cells, "."), _Uses.of(cells, ",")
    if len(points.grouped) or len(commas.grouped):
        uses, others, mark = (points, commas, ",") if len(points.grouped) else (commas, points, ".")
        if others.sure:
            cause = "but other numbers in the column use that mark differently"
            raise CellError(uses.grouped.index[0], cause)
        cells = cells.str.replace(mark, "")
        notes.add(f"Read {'commas' if mark == ',' else 'points'} in numbers as marking thousands.")
    else:
        _settle_doubts(cells, points, commas, table, semicolons)
    if plain is not None:
        return plain, notes
    if cells.str.contains(",", regex=False).any():
        notes.add("Read commas in numbers as decimal commas.")
    cells = cells.str.replace(",", ".")
    if (values := _plain(cells)) is None:
        cells = cells.str.replace(f"{spelling.TIMES_TEN}|[dD]", "e", regex=True)
        cells = cells.str.replace(f"[{spelling.MINUSES}]", "-", regex=True)
        values = _cast(cells.str.replace(f"[{spelling.GAPS}]", "", regex=True))
        refuse_first(np.isinf(values), "which is too large to compute with")
    return values, notes


def _cast(cells: pd.Series) -> pd.Series:
    return pd.Series(np.asarray(pa.array(cells).cast(pa.float64())), cells.index, copy=False)


def _plain(cells: pd.Series) -> pd.Series | None:
    """The numbers, if all are finite and written as programs write them."""
    try:
        _cast(cells.head(SAMPLE))
        values = _cast(cells)
    except pa.ArrowInvalid:
        return None
    return values if np.isfinite(values).all() else None


def _settle_doubts(
    cells: pd.Series, points: _Uses, commas: _Uses, table: Marks, semicolons: bool
) -> None:
    """Refuse 1.500 and 1,500, unless the other numbers show that the mark is a decimal one."""
    if points.doubtful.empty and commas.doubtful.empty:
        return
    whole = cells[~cells.str.contains("[.,]")]
    all_points, all_commas = points.sure + table.points, commas.sure + table.commas
    if all_commas:
        point_is_decimal = points.sure > 1 and not commas.sure
    else:  # semicolons come with decimal commas, where 5 and then 1.500 is most likely 1500
        point_is_decimal = bool(all_points or not semicolons or whole.empty)
    if commas.sure != points.sure:
        comma_is_decimal = commas.sure > points.sure
    else:
        comma_is_decimal = all_commas > all_points or (semicolons and not all_points)
    point_is_decimal = point_is_decimal and commas.doubtful.empty

    for uses, is_decimal in ((points, point_is_decimal), (commas, comma_is_decimal)):
        if uses.doubtful.empty:
            continue
        if not is_decimal or (not uses.sure and _run_into_thousands(whole, uses.doubtful)):
            cell = uses.doubtful.iloc[0]
            small = cell.replace(",", ".").rstrip("0").rstrip(".")
            large = re.sub("[.,]", "", cell)
            cause = f"which could be {small} or {large}; write it as {cell}0 or as {large}"
            raise CellError(uses.doubtful.index[0], cause)


def _run_into_thousands(whole: pd.Series, doubtful: pd.Series) -> bool:
    """True of 990 and 1.510, where decimals would be far smaller than the rest. Not of 1, 1.125."""
    largest = _cast(_matching(whole, ".?[0-9]+").str.replace("^[^0-9]", "", regex=True)).max()
    digits = _cast(doubtful.str.replace("[^0-9]", "", regex=True))
    # A program that writes 500 for 500.000 would not write 120.000 for 120.
    padded = largest >= 100 and (digits % 10 == 0).any()
    return bool(largest >= 10 * digits.min() / 1000 or padded)


def _why_no_number(cell: str) -> str:
    if cell.startswith("="):
        return "a formula with no saved result; open the file in a spreadsheet program and save it"
    if spelling.is_value(unicodedata.normalize("NFKC", cell)):
        return "which is not written in ordinary digits"
    if "±" in cell or "+/-" in cell:
        return "which is not one number; give the error a column of its own"
    if (stem := re.match(r"(.*?) ?(?:%|°?[^\W\d]+)$", cell[:100])) and spelling.is_value(stem[1]):
        return "which is not a number; a unit belongs in the header"
    if re.search(r"[0-9][-/:][0-9]|[0-9]{4}$", cell):
        return "which is not a number; if it is a date or a time, give its --date-format"
    return "which is not a number"

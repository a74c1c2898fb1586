"""Users' text and lists of rows, put into one short line."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bothways.datafiles import spelling
from bothways.errors import InputError
from bothways.results.display import printable
from bothways.results.rounding import listed

UNSAVED = (
    "a formula with no saved result, or with the 0 that programs put in its place; "
    "recalculate the workbook in a spreadsheet program and save it, or type the value"
)
_ADVICE = (
    ("^=", f"it is {UNSAVED}"),
    (spelling.ROUNDED, "for finer times, save the file as .xlsx"),
    (r"±|\+/-", "give the error a column of its own"),
    (rf"^(?:{spelling.NUMBER}) ?(?:%|°?[^\W\d]+)$", "a unit belongs in the header"),
    ("[0-9][-/:][0-9]|[0-9]{4}$", "if it is a date or a time, give its --date-format"),
)


def quoted(text: str, most: int = 60) -> str:
    return f'"{printable(text[:most])}{"…" if len(text) > most else ""}"'


def names_listed(names: Iterable[str], most: int = 40) -> str:
    return listed([quoted(name) for name in names], most)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rows_listed(rows: Any, most: int = 12) -> str:
    """Such as `row 4` or `rows 2, 7 to 9 and 12`, from rising row numbers."""
    rows = np.asarray(rows)
    starts = np.flatnonzero(np.diff(rows, prepend=-2) != 1)
    runs = np.split(rows, starts[1 : most + 1])
    spans = [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:most]]
    if len(runs) > most:
        spans.append(f"{len(runs[most]):,} more")
    return f"row{'s' if len(rows) > 1 else ''} {listed(spans, most + 1)}"


class CellError(InputError):
    """What is wrong with the cell in `row` of a column. The table adds which cell that is."""

    def __init__(self, row: Any, cause: str) -> None:
        super().__init__(cause)
        self.row = int(row)

    def at(self, where: str, cell: str) -> InputError:
        return InputError(f"{where} is {quoted(cell)}, {self}{_advice(cell)}")


def _advice(cell: str) -> str:
    """The way out, where a cell that is no number shows what went wrong."""
    if spelling.is_value(cell):
        return ""
    if spelling.is_value(unicodedata.normalize("NFKC", cell)):
        return "; write it in ordinary digits"
    return next((f"; {advice}" for sign, advice in _ADVICE if re.search(sign, cell[:100])), "")


def refuse_first(faulty: pd.Series, cause: str) -> None:
    if faulty.any():
        raise CellError(faulty.idxmax(), cause)

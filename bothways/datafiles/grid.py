"""Cells of text, before anything is known about their meaning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from bothways.datafiles import spelling

SPACES = " "  # stands for any run of spaces and tabs
ONE_COLUMN = "\x1f"  # a separator that no table has
SHEET = ""  # a sheet needs none


@dataclass(frozen=True)
class Record:
    """One row of a file."""

    number: int
    cells: list[str]
    text: str  # as it stands in the file

    @classmethod
    def of(cls, number: int, cells: Sequence[str], separator: str) -> "Record":
        joint = separator.strip() or " "
        shown = (cell.partition(spelling.FAULT)[0] for cell in cells)
        return cls(number, list(cells), joint.join(shown).strip(joint))

    @property
    def is_comment(self) -> bool:
        return bool(self.cells and spelling.is_comment(self.cells[0]))


@dataclass(frozen=True)
class Grid:
    """The rows from a table's first one down, indexed by their numbers in the file.

    `cells` has a column for each of the table's, and one more for all that lies beyond them.
    """

    cells: pd.DataFrame
    counts: pd.Series  # how many cells each row has in the file
    separator: str

    @classmethod
    def of(cls, rows: Mapping[int, list[str]], width: int, separator: str) -> "Grid":
        padded = ([*row, *[""] * (width - len(row))] for row in rows.values())
        fitted = [[*row[:width], " ".join(row[width:]).strip()] for row in padded]
        cells = pd.DataFrame(fitted, index=list(rows), columns=range(width + 1), dtype="str")
        counts = pd.Series([len(row) for row in rows.values()], cells.index, dtype=int)
        return cls(cells, counts, separator)

    def records(self, rows: pd.Index) -> list[Record]:
        if rows.empty:
            return []
        span = self.cells.loc[rows[0] : rows[-1]]  # picking rows copies all that they are among
        found = zip(rows, span.loc[rows].to_numpy(), self.counts.loc[rows], strict=True)
        return [Record.of(number, row[:count], self.separator) for number, row, count in found]

    def kinds_of_row(self) -> tuple[pd.Index, pd.Index, pd.Index]:
        """The rows with content, the comments, and the blank rows."""
        first = self.cells[0]
        marked = first[first < "0"]  # a quick sieve: every comment mark sorts before the digits
        comment = marked.str.match(spelling.COMMENT) & ~marked.str.match(spelling.SHEET_ERROR)
        comments = marked.index[comment]
        blank = first.index[(self.cells == "").all(axis="columns")]
        return first.index.difference(comments.union(blank)), comments, blank

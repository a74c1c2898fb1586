"""Rows of text cells, of any lengths, before anything is known about their meaning."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bothways.datafiles import arrow
from bothways.datafiles.arrow import Indices, Mask, Texts
from bothways.datafiles.limits import HEAD_ROWS

SPACES = " "  # stands for any run of spaces and tabs
NO_SEPARATOR = ""  # one column of text, or a sheet


@dataclass(frozen=True)
class Grid:
    cells: Texts  # row after row, trimmed, and then one empty cell
    starts: Indices  # each row's first cell
    counts: Indices  # each row's number of cells
    numbers: Indices  # each row's number in the file
    comments: Mask
    separator: str
    lines: Texts | None = None  # of a text file

    def row(self, index: int) -> list[str]:
        return list(self.cells.slice(self.starts[index], self.counts[index]).to_pylist())

    def text(self, index: int) -> str:
        """The row as it stands in the file."""
        if self.lines is None:
            return " ".join(filter(None, self.row(index)))
        line: str = self.lines[self.numbers[index] - 1].as_py()
        return line.replace("\t", "  ").strip(self.separator + " ")

    def head(self) -> list[list[str]]:
        return [self.row(index) for index in range(min(len(self.starts), HEAD_ROWS))]

    def column(self, place: int, rows: Indices) -> Texts:
        present = place < self.counts[rows]
        return arrow.take(
            self.cells, np.where(present, self.starts[rows] + place, len(self.cells) - 1)
        )

    def reach(self) -> Indices:
        """For each row, how many cells there are up to its last filled one."""
        marks = np.arange(1, len(self.cells) + 1, dtype=np.int32)
        marks[arrow.lengths(self.cells) == 0] = 0
        return np.maximum(np.maximum.reduceat(marks, self.starts) - self.starts, 0)


def grid_of(rows: Sequence[Sequence[str]], comments: Sequence[bool]) -> Grid:
    """A sheet's rows, numbered from 1. None may be without cells."""
    counts = np.array([len(row) for row in rows])
    cells = arrow.texts([*(cell for row in rows for cell in row), ""])
    numbers = np.arange(1, len(rows) + 1)
    return Grid(cells, counts.cumsum() - counts, counts, numbers, np.array(comments), NO_SEPARATOR)

"""A table's columns by name, and the step from its cells to a Selection of numbers."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from bothways.datafiles import arrow, spelling
from bothways.datafiles.arrow import Indices, Mask, Texts
from bothways.datafiles.dates import TimeAxis, looks_like_time, to_times
from bothways.datafiles.numbers import Marks, to_numbers
from bothways.datafiles.selection import Selection
from bothways.datafiles.wording import CellError, counted, listed, names_listed, quoted, rows_listed
from bothways.errors import InputError
from bothways.results.display import printable
from bothways.validate.arrays import Array


def column_names(header: Sequence[str]) -> tuple[str, ...]:
    return tuple(" ".join(name.split()) or f"col{i}" for i, name in enumerate(header, 1))


@dataclass(frozen=True, eq=False)
class DataTable:
    name: str
    columns: tuple[str, ...]
    numeric: tuple[str, ...]  # the columns that hold numbers or dates
    rows: Indices = field(repr=False)  # the file's number for each row of data
    notes: tuple[str, ...] = field(repr=False)
    cells: Callable[[int], Texts] = field(repr=False)  # a column, by its place from 0
    short: Mask = field(repr=False)  # rows with too few cells to tell which is missing
    marks: Marks = field(repr=False)
    semicolons: bool = field(default=False, repr=False)
    other_names: tuple[tuple[str, ...], ...] = field(default=(), repr=False)

    def find(self, name: str) -> str | None:
        """The column that `name` means, or None. A name that could mean two is refused."""
        place = self._place(name)
        if place is None:
            return None
        label = self.columns[place]
        return label if self.columns.count(label) == 1 else f"col{place + 1}"

    def select(self, names: Iterable[str]) -> Selection:
        """The named columns as numbers, without the rows in which any of them is empty."""
        places = {name: self._required_place(name) for name in names}
        if not places:
            raise InputError("no column is in use")
        cells = {place: self.cells(place) for place in places.values()}
        gaps = {place: _gaps(column) for place, column in cells.items()}
        kept = ~np.logical_or.reduce(list(gaps.values()))
        labels = names_listed(self.columns[place] for place in cells)

        values, axes, readings = {}, {}, set()
        for place, column in cells.items():
            # Rows that are left out are converted too: a typo in one may be why it has a gap.
            present = np.flatnonzero(~gaps[place])
            if not len(present):
                raise InputError(f"column {quoted(self.columns[place])} has no values")
            numbers, axis, notes = self._converted(place, column, present)
            values[place] = numbers[kept[present]]
            readings |= notes
            if axis:
                axes[place] = axis
        if (self.short & kept).any():
            raise InputError(
                f"row {self.rows[(self.short & kept).argmax()]} has fewer cells than the others, "
                "so its numbers may be in the wrong columns; write NA where a value is missing"
            )
        if not kept.any():
            raise InputError(f"no row has a value in each of the columns {labels}")

        plural = "s" if len(cells) > 1 else ""
        used = f"Used {counted(int(kept.sum()), 'row')} of column{plural} {labels}"
        return Selection(
            values={name: values[place] for name, place in places.items()},
            labels={name: self.columns[place] for name, place in places.items()},
            origins={name: axes[place] for name, place in places.items() if place in axes},
            rows=self.rows[kept],
            left_out=tuple(self.rows[~kept].tolist()),
            kept=kept,
            notes=(
                f"{used} from {printable(self.name)}.",
                *(self._left_out(place, gap) for place, gap in gaps.items() if gap.any()),
                *self.notes,
                *sorted(readings),
            ),
        )

    def _converted(
        self, place: int, column: Texts, present: Indices
    ) -> tuple[Array, TimeAxis | None, set[str]]:
        if len(present) < len(column):
            column = arrow.take(column, present)
        label = quoted(self.columns[place])
        try:
            sample = column[:9].to_pylist()
            if 2 * sum(map(looks_like_time, sample)) <= len(sample):
                numbers, notes = to_numbers(column, self.marks, self.semicolons)
                return numbers, None, notes
            numbers, axis = to_times(column)
            return numbers, axis, {f"Counted column {label} in {axis}."}
        except CellError as error:
            cell = column[error.index].as_py()
            row, cause = self.rows[present[error.index]], str(error)
            if cell == self.columns[place]:
                cause = "as if a second table began there; keep each in a file or sheet of its own"
            raise InputError(f"row {row} of column {label} is {quoted(cell)}, {cause}") from None

    def _left_out(self, place: int, gap: Mask) -> str:
        where = rows_listed(self.rows[gap], most=30)
        return f"Left out {where}, where column {quoted(self.columns[place])} has no value."

    def _required_place(self, name: str) -> int:
        place = self._place(name)
        if place is None:
            raise InputError(
                f"{printable(self.name)} has no column {quoted(name)}; "
                f"its columns are {names_listed(self.columns)}"
            )
        return place

    def _place(self, name: str) -> int | None:
        for spell in (_exact, _caseless):
            places = [i for i, column in enumerate(self.columns) if spell(column) == spell(name)]
            if places:
                return self._only(name, places)
        if position := re.fullmatch("col([1-9][0-9]{0,8})", _caseless(name)):
            return int(position[1]) - 1 if int(position[1]) <= len(self.columns) else None
        # Of two rows of words above the data, the user may know better which holds the names.
        places = [i for row in self.other_names for i, other in enumerate(row) if other == name]
        return places[0] if name and len(places) == 1 else None

    def _only(self, name: str, places: list[int]) -> int:
        if len(places) > 1:
            choices = listed([f"col{i + 1} ({quoted(self.columns[i])})" for i in places])
            raise InputError(
                f"the name {quoted(name)} is ambiguous, because more than one column has it: "
                f"{choices}; choose one by position, like col{places[0] + 1}"
            )
        return places[0]


def _exact(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


def _caseless(name: str) -> str:
    return unicodedata.normalize("NFKC", _exact(name)).casefold()


def _gaps(column: Texts) -> Mask:
    sizes = arrow.lengths(column)
    return arrow.matches(column, spelling.MISSING, among=sizes <= 4)

"""A table's columns by name, and the step from its cells to a Selection of numbers."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from bothways.datafiles import dates, spelling
from bothways.datafiles.dates import TimeAxis
from bothways.datafiles.limits import HEAD_ROWS
from bothways.datafiles.numbers import Marks, marks_in, to_numbers
from bothways.datafiles.selection import Selection
from bothways.datafiles.wording import CellError, counted, names_listed, quoted, rows_listed
from bothways.errors import InputError
from bothways.results.display import printable
from bothways.results.rounding import listed


def column_names(header: Sequence[str]) -> tuple[str, ...]:
    return tuple(" ".join(name.split()) or f"col{i}" for i, name in enumerate(header, 1))


def holds_values(column: pd.Series) -> bool:
    """Whether half of the filled cells at a column's top are numbers or dates, and not too few."""
    head = column.head(HEAD_ROWS).tolist()
    cells = [cell for cell in head if not spelling.is_missing(cell)]
    return 2 * sum(map(spelling.is_meant_as_value, cells)) >= max(len(cells), len(head) / 2, 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class DataTable:
    """A table as it was read. `units` has one for each of the `columns`, empty if unknown."""

    name: str
    columns: tuple[str, ...]
    units: tuple[str, ...]
    # By the file's row numbers and by place from 0. Text, except for a DataFrame's own numbers.
    cells: pd.DataFrame = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)
    short: Sequence[int] = field(default=(), repr=False)  # rows with too few cells
    other_names: tuple[tuple[str, ...], ...] = field(default=(), repr=False)
    row_labels: Sequence[str] = field(default=(), repr=False)  # a DataFrame's index
    semicolons: bool = field(default=False, repr=False)
    halves: tuple[int, ...] = field(default=(), repr=False)  # places of the 9 in rows like 9,81
    date_format: str | None = field(default=None, repr=False)

    @cached_property
    def numeric(self) -> tuple[str, ...]:
        """The columns that hold numbers or dates."""
        return tuple(
            name
            for name, (_, cells) in zip(self.columns, self._head.items(), strict=True)
            if cells.dtype.kind == "f" or holds_values(cells) or dates.fits(cells, self.date_format)
        )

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
        self._refuse_halves(max(places.values()))
        self._refuse_idle_format(list(places.values()))
        rows = self.cells.index
        gaps = {place: _gaps(self.cells[place]) for place in places.values()}
        kept = ~np.logical_or.reduce(list(gaps.values()))
        labels = names_listed(self.columns[place] for place in gaps)

        values, axes, readings = {}, {}, set()
        for place, gap in gaps.items():
            # Rows that are left out are converted too: a typo in one may be why it has a gap.
            cells = self.cells[place][~gap] if gap.any() else self.cells[place]
            numbers, axis, notes = self._converted(place, cells)
            values[place] = numbers.to_numpy()[kept[~gap]]
            readings |= notes
            if axis:
                axes[place] = axis
        if len(short := rows[kept & rows.isin(self.short)]):
            raise InputError(
                f"row {short[0]} has fewer cells than the others, so its numbers may be in the "
                "wrong columns; write NA where a value is missing"
            )
        if not kept.any():
            raise InputError(f"no row has a value in each of the columns {labels}")

        used = f"Used {counted(int(kept.sum()), 'row')} of column{'s' * (len(gaps) > 1)} {labels}"
        left_out = [
            f"Left out {rows_listed(rows[gap], most=30)}, where column "
            f"{quoted(self.columns[place])} has no value."
            for place, gap in gaps.items()
            if gap.any()
        ]
        return Selection(
            values={name: values[place] for name, place in places.items()},
            labels={name: self.columns[place] for name, place in places.items()},
            units={n: axes[p].unit if p in axes else self.units[p] for n, p in places.items()},
            origins={name: axes[place] for name, place in places.items() if place in axes},
            rows=rows.to_numpy()[kept],
            left_out=tuple(rows[~kept].tolist()),
            kept=kept,
            notes=(
                f"{used} from {printable(self.name)}.",
                *left_out,
                *self.notes,
                *sorted(readings),
            ),
        )

    @cached_property
    def _head(self) -> pd.DataFrame:
        """Enough rows to judge the columns by: the wider the table, the fewer."""
        return self.cells.head(max(20, HEAD_ROWS // len(self.columns)))

    @cached_property
    def _marks(self) -> Marks:
        texts = [cells for _, cells in self._head.items() if cells.dtype.kind != "f"]
        numeric = [cells for cells in texts if holds_values(cells)]
        return marks_in(pd.concat(numeric)) if numeric else Marks()

    def _converted(
        self, place: int, cells: pd.Series
    ) -> tuple[pd.Series, TimeAxis | None, set[str]]:
        label = quoted(self.columns[place])
        if cells.empty:
            raise InputError(f"column {label} has no values")
        try:
            if dates.fits(cells, self.date_format):
                numbers, axis = dates.to_times(cells, self.date_format)
            elif dates.look_like_times(cells):
                numbers, axis = dates.to_times(cells, None)
            else:
                numbers, notes = to_numbers(cells, self._marks, self.semicolons)
                return numbers, None, notes
        except CellError as error:
            cell, _, fault = str(cells[error.row]).partition(spelling.FAULT)
            if cell == self.columns[place]:
                fault = "as if a second table began there; keep each in a file or sheet of its own"
            raise InputError(
                f"{self._where(error.row, place)} is {quoted(cell)}, {fault or error}"
            ) from None
        return numbers, axis, {f"Counted column {label} in {axis}."}

    def _refuse_halves(self, last: int) -> None:
        """Whoever asks for a column that only halves provide knows that the commas separate."""
        if self.halves and last < len(self.columns) - len(self.halves):
            place = self.halves[0]
            text = ",".join(self.cells.iloc[0, place : place + 2])
            raise InputError(
                f"{self._where(self.cells.index[0], place)} starts with {quoted(text)}, which "
                "could be one number or two; add a header with one name for each column"
            )

    def _refuse_idle_format(self, places: list[int]) -> None:
        if self.date_format and not any(
            dates.fits(self.cells[p], self.date_format) for p in places
        ):
            row = self.cells.index[0]
            raise InputError(
                f"--date-format {quoted(self.date_format)} fits no column in use: "
                f"{self._where(row, places[0])} is {quoted(str(self.cells[places[0]][row]))}"
            )

    def _where(self, row: int, place: int) -> str:
        return f"row {row} of column {quoted(self.columns[place])}"

    def _required_place(self, name: str) -> int:
        place = self._place(name)
        if place is None:
            raise InputError(
                f"{printable(self.name)} has no column {quoted(name)}; "
                f"its columns are {names_listed(self.columns)}"
            )
        return place

    def _place(self, name: str) -> int | None:
        for spell in (_exact, caseless):
            places = [i for i, column in enumerate(self.columns) if spell(column) == spell(name)]
            if len(places) > 1:
                choices = listed([f"col{i + 1} ({quoted(self.columns[i])})" for i in places], 12)
                raise InputError(
                    f"the name {quoted(name)} is ambiguous, because more than one column has it: "
                    f"{choices}; choose one by position, like col{places[0] + 1}"
                )
            if places:
                return places[0]
        if position := re.fullmatch("col([1-9][0-9]{0,8})", caseless(name)):
            return int(position[1]) - 1 if int(position[1]) <= len(self.columns) else None
        # Of two rows of words above the data, the user may know better which holds the names.
        places = [i for row in self.other_names for i, other in enumerate(row) if other == name]
        return places[0] if name and len(places) == 1 else None


def _exact(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


def caseless(name: str) -> str:
    return unicodedata.normalize("NFKC", _exact(name)).casefold()


def _gaps(cells: pd.Series) -> np.ndarray:
    return np.asarray(cells.isna() if cells.dtype.kind == "f" else cells.isin(spelling.MISSING))

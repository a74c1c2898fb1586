"""A table's columns by name, and the step from its cells to a Selection of numbers."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bothways.datafiles import dates, spelling
from bothways.datafiles.dates import TimeAxis
from bothways.datafiles.limits import HEAD_ROWS, within
from bothways.datafiles.numbers import marks_in, to_numbers
from bothways.datafiles.spelling import caseless, spelled
from bothways.datafiles.wording import CellError, counted, names_listed, quoted, rows_listed
from bothways.errors import InputError
from bothways.results.display import printable
from bothways.results.rounding import listed
from bothways.validate.arrays import Array


def column_names(header: Sequence[str]) -> tuple[str, ...]:
    return tuple(" ".join(name.split()) or f"col{i}" for i, name in enumerate(header, 1))


def holds_values(column: pd.Series) -> bool:
    """Whether half of the filled cells at a column's top are numbers or dates, and not too few."""
    head = column.head(HEAD_ROWS).tolist()
    cells = [cell for cell in head if not spelling.is_missing(cell)]
    return 2 * len([*filter(spelling.is_numberlike, cells)]) >= max(len(cells), len(head) / 2, 1)


@dataclass(frozen=True, eq=False)
class Selection:
    """Mappings go by each name as it was asked for. Rows have the file's own numbers."""

    values: Mapping[str, Array]
    labels: Mapping[str, str]  # the header's names
    units: Mapping[str, str]  # from the header or a row of units; empty if unknown
    origins: Mapping[str, TimeAxis]  # for columns of dates or times
    rows: NDArray[np.int64]
    places: NDArray[np.intp]  # of those rows, among the table's `total` rows of data
    total: int
    subject: str  # the columns and the file, in words
    skipped: tuple[tuple[NDArray[np.int64], str], ...]  # rows that were left out, and why
    remarks: tuple[str, ...]

    @property
    def n(self) -> int:
        return len(self.rows)

    @property
    def kept(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(self.total), self.places)

    @property
    def left_out(self) -> tuple[int, ...]:
        return tuple(sorted({row for rows, _ in self.skipped for row in rows.tolist()}))

    @property
    def notes(self) -> tuple[str, ...]:
        skipped = [
            f"Left out {rows_listed(rows, most=30)}, {why}."
            for rows, why in self.skipped
            if len(rows)
        ]
        return f"Used {counted(self.n, 'row')} of {self.subject}.", *skipped, *self.remarks

    def at(self, places: NDArray[np.intp]) -> "Selection":
        """Those of its rows that are at these rising places of the table."""
        found = np.searchsorted(self.places, places).clip(max=self.n - 1)
        found = found[self.places[found] == places]
        values = {name: own[found] for name, own in self.values.items()}
        return replace(self, values=values, rows=self.rows[found], places=self.places[found])

    def require(self, name: str, holds: Any, rule: str) -> None:
        """Refuse the first row where `holds` is false. A rule reads `sigma must be positive`."""
        if not np.all(holds):
            index = int(np.argmin(holds))
            raise InputError(
                f"{rule}, but row {self.rows[index]} of column {quoted(self.labels[name])} "
                f"is {self.values[name][index]:.15g}"
            )

    def position(self, name: str, text: str | float) -> float:
        """A number that the user typed, or a date in the unit of the date column `name`."""
        try:
            value = float(str(text).replace("−", "-"))
        except ValueError:
            if name in self.origins:
                return self.origins[name].position(str(text))
            value = math.nan
        if not math.isfinite(value):
            raise InputError(
                f"{quoted(str(text))} is not a number, as a value of column "
                f"{quoted(self.labels[name])} must be"
            )
        return value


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
        rows, first = self.cells.index, next(iter(places.values()))
        if self.date_format and not any(
            dates.fits(self.cells[p], self.date_format) for p in places.values()
        ):
            raise InputError(
                f"--date-format {quoted(self.date_format)} fits no column in use: "
                f"{self._where(rows[0], first)} is {quoted(str(self.cells.iloc[0, first]))}"
            )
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

        return Selection(
            values={name: values[place] for name, place in places.items()},
            labels={name: self.columns[place] for name, place in places.items()},
            units={n: axes[p].unit if p in axes else self.units[p] for n, p in places.items()},
            origins={name: axes[place] for name, place in places.items() if place in axes},
            rows=rows.to_numpy()[kept],
            places=np.flatnonzero(kept),
            total=len(kept),
            subject=f"column{'s' * (len(gaps) > 1)} {labels} from {printable(self.name)}",
            skipped=tuple(
                (rows.to_numpy()[gap], f"where column {quoted(self.columns[place])} has no value")
                for place, gap in gaps.items()
            ),
            remarks=(*self.notes, *sorted(readings)),
        )

    def texts(self, name: str) -> NDArray[np.object_]:
        """A column's cells as text, which is empty where there is no value."""
        cells = self.cells[self._required_place(name)]
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        spelt = [own if isinstance(own, str) else f"{own:.15g}" for own in distinct]
        return np.where(_gaps(cells), "", np.array(spelt, dtype=object)[codes])

    @cached_property
    def _head(self) -> pd.DataFrame:
        """Enough rows to judge the columns by: the wider the table, the fewer."""
        return self.cells.head(max(20, HEAD_ROWS // len(self.columns)))

    @cached_property
    def _marks(self) -> Counter[str]:
        texts = [cells for _, cells in self._head.items() if cells.dtype.kind != "f"]
        numeric = [cells for cells in texts if holds_values(cells)]
        return marks_in(pd.concat(numeric)) if numeric else Counter()

    def _converted(
        self, place: int, cells: pd.Series
    ) -> tuple[pd.Series, TimeAxis | None, set[str]]:
        label = quoted(self.columns[place])
        if cells.empty:
            raise InputError(f"column {label} has no values")
        try:
            if times := dates.to_times(cells, self.date_format):
                return *times, {f"Counted column {label} in {times[1]}."}
            numbers, notes = to_numbers(cells, self._marks, self.semicolons)
        except CellError as error:
            raise error.at(self._where(error.row, place), str(cells[error.row])) from None
        return numbers, None, notes

    def _refuse_halves(self, last: int) -> None:
        """Whoever asks for a column that only halves provide knows that the commas separate."""
        if self.halves and last < len(self.columns) - len(self.halves):
            place = self.halves[0]
            text = ",".join(self.cells.iloc[0, place : place + 2])
            raise InputError(
                f"{self._where(self.cells.index[0], place)} starts with {quoted(text)}, which "
                "could be one number or two; add a header with one name for each column"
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


def _gaps(cells: pd.Series) -> NDArray[np.bool_]:
    if cells.dtype.kind == "f":
        return np.asarray(cells.isna())
    # Looking up every cell would take as long as converting it.
    gaps = np.asarray(pc.binary_length(pa.array(cells))) <= max(map(len, spelling.MISSING))
    gaps[gaps] = cells[gaps].isin(spelling.MISSING)
    return gaps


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

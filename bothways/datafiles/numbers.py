"""From a column of text to numbers, each correctly rounded."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bothways.datafiles import arrow, spelling
from bothways.datafiles.arrow import Mask, Texts
from bothways.datafiles.wording import CellError, refuse_first
from bothways.validate.arrays import Array


@dataclass(frozen=True)
class Marks:
    """How many numbers leave no doubt that the decimal mark is a point, and how many a comma."""

    points: int = 0
    commas: int = 0

    def __add__(self, other: "Marks") -> "Marks":
        return Marks(self.points + other.points, self.commas + other.commas)


def marks_in(cells: Texts) -> Marks:
    valid = arrow.matches(cells, spelling.NUMBER)
    points, commas = (_Uses.of(cells, mark, valid) for mark in ".,")
    return Marks(int(points.sure.sum()), int(commas.sure.sum()))


@dataclass(frozen=True)
class _Uses:
    """The cells of a column in which one mark is, or may be, the decimal mark."""

    sure: Mask
    doubtful: Mask
    grouped: Mask  # sure, and with the other mark between thousands

    @classmethod
    def of(cls, cells: Texts, mark: str, valid: Mask) -> "_Uses":
        other = ".,".replace(mark, "")
        has_mark, has_other = (valid & arrow.contains(cells, m) for m in (mark, other))
        grouped = arrow.matches(cells, spelling.grouped(mark), among=has_other)
        once = has_mark & ~has_other & (arrow.as_numpy(pc.count_substring(cells, mark)) == 1)
        doubtful = arrow.matches(cells, spelling.doubtful(mark), among=once)
        return cls(grouped | (once & ~doubtful), doubtful, grouped)


def plain_numbers(cells: Texts) -> Array | None:
    """The quick way, for a column with nothing but finite numbers as programs write them."""
    try:
        # A failed cast is slow on many cells, so a few go first.
        cells[:50].cast(pa.float64())
        values = arrow.as_numpy(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    return values if np.isfinite(values).all() else None


def to_numbers(cells: Texts, table: Marks, semicolons: bool) -> tuple[Array, set[str]]:
    """The numbers, and notes on how they were read. `table` counts the marks in all columns."""
    settled = not table.commas and (table.points > 0 or not semicolons)
    if settled and (values := plain_numbers(cells)) is not None:
        return values, set()
    valid = arrow.matches(cells, spelling.NUMBER)
    if not valid.all():
        index = int(valid.argmin())
        raise CellError(index, _why_no_number(cells[index].as_py()))
    points, commas = (_Uses.of(cells, mark, valid) for mark in ".,")
    for uses, others in ((points, commas), (commas, points)):
        if others.sure.any():
            refuse_first(uses.grouped, "but other numbers in the column use that mark differently")

    notes = set()
    if points.grouped.any() or commas.grouped.any():
        between = "," if points.grouped.any() else "."
        cells = pc.replace_substring(cells, between, "")
        notes.add(
            f"Read {'commas' if between == ',' else 'points'} in numbers as marking thousands."
        )
    else:
        own = Marks(int(points.sure.sum()), int(commas.sure.sum()))
        _settle_doubts(cells, points, commas, own, table, semicolons)
    if b"," in arrow.characters(cells):
        cells = pc.replace_substring(cells, ",", ".")
        notes.add("Read commas in numbers as decimal commas.")
    values = arrow.as_numpy(_respelled(cells).cast(pa.float64()))
    refuse_first(~np.isfinite(values), "which is too large to compute with")
    return values, notes


def _settle_doubts(
    cells: Texts, points: _Uses, commas: _Uses, own: Marks, table: Marks, semicolons: bool
) -> None:
    """Refuse 1.500 and 1,500, unless the other numbers show that the mark is a decimal one."""
    both = own + table
    whole = ~(points.doubtful | points.sure | commas.doubtful | commas.sure)
    # Semicolons come with decimal commas, where 750 and then 1.500 is most likely 1500.
    point_is_decimal = not both.commas and (both.points or not (semicolons and whole.any()))
    if own.points > 1 and not own.commas:
        point_is_decimal = True
    table_has_commas = both.commas > both.points or (semicolons and not both.points)
    comma_is_decimal = own.commas > own.points or (own.commas == own.points and table_has_commas)
    mixed = points.doubtful.any() and commas.doubtful.any()
    for uses, is_decimal in ((points, point_is_decimal and not mixed), (commas, comma_is_decimal)):
        if uses.doubtful.any() and not is_decimal:
            index = int(uses.doubtful.argmax())
            cell = cells[index].as_py()
            small, large = cell.replace(",", "."), cell.replace(",", "").replace(".", "")
            raise CellError(
                index,
                f"which could be {small.rstrip('0').rstrip('.')} or {large}; "
                f"write it as {cell}0 or as {large}",
            )


def _respelled(cells: Texts) -> Texts:
    content = arrow.characters(cells).decode()
    if "^" in content:
        cells = pc.replace_substring_regex(cells, spelling.TIMES_TEN, "e")
    for olds, new in ((spelling.MINUSES, "-"), (spelling.GAPS, ""), ("dD", "e")):
        for old in olds:
            if old in content:
                cells = pc.replace_substring(cells, old, new)
    return cells


def _why_no_number(cell: str) -> str:
    if cell.startswith("="):
        return "a formula with no saved result; open the file in a spreadsheet program and save it"
    if "±" in cell or "+/-" in cell:
        return "which is not one number; give the error a column of its own"
    if cell[-1:].isalpha() or cell.endswith("%"):
        stem = cell.rstrip("%").rstrip("".join(filter(str.isalpha, cell))).rstrip(" °")
        if spelling.is_value(stem):
            return "which is not a number; a unit belongs in the header"
    return "which is not a number"

"""A square matrix, and which row of a table each of its labels means."""

import re

import numpy as np
import pandas as pd

from bothways.datafiles.layout import Layout
from bothways.datafiles.limits import HEAD_ROWS
from bothways.datafiles.numbers import marks_in, to_numbers
from bothways.datafiles.spelling import caseless, is_value, spelled
from bothways.datafiles.table import DataTable
from bothways.datafiles.text import cells_of, kinds_of_line
from bothways.datafiles.wording import CellError, counted, names_listed, quoted
from bothways.errors import InputError
from bothways.validate.arrays import Array, numbers


def matrix_of_lines(lines: pd.Series, layout: Layout) -> tuple[Array, list[str]]:
    """The numbers, and the labels if there are any."""
    data, _, _ = kinds_of_line(lines.loc[layout.start :])
    cells, _ = cells_of(data, layout.separator, layout.usual, layout.width)
    rows = cells.index
    reach = ((cells != "") * (cells.columns + 1)).max(axis="columns")
    left, right = layout.numeric[0], reach.max()
    if right > layout.width:
        raise InputError(f"row {reach.idxmin()} is shorter than others; write out the whole matrix")
    top = layout.names[left:right]
    side = cells[left - 1].tolist() if left else []

    # Labels that are numbers show themselves by repeating each other, or by counting.
    across = [cell for cell in cells.iloc[0, left:] if cell]
    down = cells[left].tolist()
    # A symmetric matrix also repeats its first row down its side, but has a number in the corner.
    corner = len(across) < len(down) or not is_value(down[0])
    if corner and len(rows) > 1 and sorted(down[1:]) in (sorted(across), sorted(across[1:])):
        rows, left, top, side = rows[1:], left + 1, across[1 - len(down) :], down[1:]
    elif len(rows) == right - left + 1 and _count_in_any_order(across):
        rows, top = rows[1:], across
    elif len(rows) == right - left - 1 and _count_in_any_order(down):
        left, top, side = left + 1, top[1:], down

    if len(short := rows[reach[rows] != right]):
        raise InputError(f"row {short[0]} is shorter than others; write out the whole matrix")
    size = len(rows)
    if right - left != size:
        shape = f"{counted(size, 'row')} and {counted(right - left, 'column')} of numbers"
        raise InputError(f"a covariance matrix must be square, but it has {shape}")
    square = cells.loc[rows]
    entries = pd.concat([square[place] for place in range(left, right)], ignore_index=True)
    try:
        values, _ = to_numbers(entries, marks_in(entries.head(HEAD_ROWS)), layout.separator == ";")
    except CellError as error:
        place, row = divmod(error.row, size)
        where = f"row {rows[row]} of column {left + place + 1}"
        raise error.at(where, entries[error.row]) from None
    return _aligned(values.to_numpy().reshape(size, size).T.copy(), top, side)


def matrix_of_frame(frame: pd.DataFrame) -> tuple[Array, list[str]]:
    top, side = (
        [] if axis.equals(pd.RangeIndex(len(axis))) else [spelled(label) for label in axis]
        for axis in (frame.columns, frame.index)
    )
    return _aligned(numbers("the matrix", frame), top, side)


def _count(labels: list[str]) -> bool:
    """Whether labels are 0, 1, 2 or 1, 2, 3, as pandas and R make up when there are none."""
    return any(labels == [str(first + i) for i in range(len(labels))] for first in (0, 1))


def _count_in_any_order(labels: list[str]) -> bool:
    return _count(sorted(labels, key=lambda label: (len(label), label)))


def _key(label: str) -> str:
    """Labels match whatever their case, and 2,50 matches 2.5."""
    number = re.fullmatch(r"[-+]?[0-9]+(?:[.,][0-9]*)?(?:[eE][-+]?[0-9]+)?", label)
    return repr(float(label.replace(",", "."))) if number else caseless(label)


def _aligned(matrix: Array, top: list[str], side: list[str]) -> tuple[Array, list[str]]:
    """With the columns in the order of the rows."""
    top, side = (labels if all(labels) else [] for labels in (top, side))
    if top and sorted(top) == sorted(side) and len(set(top)) == len(top):
        matrix = matrix[:, pd.Index(top).get_indexer(side)]
    return matrix, top if top and (not side or _count(side)) else side


def rows_by_label(labels: list[str], table: DataTable, kept: Array) -> tuple[list[int], str] | None:
    """For each row in use, its place in the matrix; and where the table has those labels.

    None if the labels mean nothing in the table, so that the matrix goes by position.
    """
    named = zip(table.columns, table.cells[kept].items(), strict=True)
    columns = {f"column {quoted(name)}": cells.tolist() for name, (_, cells) in named}
    if len(table.row_labels):
        columns["the index"] = list(pd.Index(table.row_labels)[kept])
    # Case is ignored unless it is all that tells two labels apart.
    key = _key if len(set(map(_key, labels))) == len(labels) else str
    places = {key(label): place for place, label in enumerate(labels)}
    found, faults = {}, []
    for where, cells in columns.items():
        own = [spelled(cell) for cell in cells]
        unknown = [cell for cell in own if key(cell) not in places]
        if not unknown and len(set(map(key, own))) == len(own) and len(places) == len(labels):
            found[tuple(places[key(cell)] for cell in own)] = where
        elif not unknown and [key(cell) for cell in own] == [key(label) for label in labels]:
            found[tuple(range(len(own)))] = where
        elif any(key(cell) in places and not is_value(cell) for cell in own):
            missing = (
                f"lack {names_listed(unknown, 5)}" if unknown else "cannot tell apart the rows"
            )
            faults.append(f"its labels {missing} of {where}")

    in_order = np.flatnonzero(kept) if len(labels) == len(kept) else np.arange(len(labels))
    if found and _count(labels) and len(in_order) == kept.sum():
        found.setdefault(tuple(in_order.tolist()), "the rows' positions")
    if len(found) > 1:
        faults = [f"its labels could mean {' or '.join(found.values())}"]
    elif found:
        [(order, where)] = found.items()
        return list(order), where
    elif _count_in_any_order(labels) and not _count(labels):
        faults.append("its labels are numbers out of order, and no column of the data has them")
    if faults:
        raise InputError(
            f"{faults[0]}; give each row of the data its own label and the matrix the same ones, "
            "or remove the matrix's labels and put it in the order of the data"
        )
    return None

"""Which rows a fit leaves out, and which group each is in. Rows have the file's own numbers."""

import os
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bothways.datafiles import DataTable
from bothways.datafiles.wording import quoted
from bothways.errors import InputError
from bothways.fitting.expressions import ROW, column_of
from bothways.fitting.options import Options
from bothways.formula.events import Events
from bothways.formula.numeric import value_of
from bothways.formula.parse import parse
from bothways.formula.tree import COMPARISONS, LOGIC, TEXT, Call, Tree, names_in

type Mask = NDArray[np.bool_]
type Places = NDArray[np.intp]

MAX_GROUPS = 5000
RANGE = re.compile(r"\s*([0-9]{1,9})\s*(?:(?:-|–|:|to)\s*([0-9]{1,9})\s*)?")


def unwanted_rows(table: DataTable, options: Options, names: list[str]) -> list[tuple[Mask, str]]:
    """Each reason to leave rows out, with those rows. `names` are the tables', this one's first."""
    excluded = _excluded(table, options.exclude, names)
    reasons = [(excluded, "as asked")] * bool(excluded.any())
    for text in options.where:
        holds = np.ones(len(excluded), dtype=bool)
        holds[~excluded] = _holds(only(table, np.flatnonzero(~excluded)), text)
        reasons.append((~holds, f"where {text.strip()} does not hold"))
    return reasons


def outside(table: DataTable, axis: Tree, events: Events) -> tuple[Mask, str]:
    """The same for the events beyond the range."""
    x = value_of(axis, {name: _numbers(table, name) for name in names_in(axis)})
    return (x < events.low) | (x > events.high), f"outside the range, {events}"


def only(table: DataTable, places: Places) -> DataTable:
    whole = len(places) == len(table.cells)
    return table if whole else replace(table, cells=table.cells.iloc[places])


def groups_of(table: DataTable, by: str, wanted: Mask) -> tuple[NDArray[np.intp], list[str]]:
    """Each row's group, or −1 if it has none, and the groups that have a `wanted` row."""
    if (column := column_of(table, by)) == ROW:
        raise InputError("--by needs a column whose values name the groups")
    texts = table.texts(column)
    labels = pd.unique(texts[wanted & (texts != "")])
    if len(labels) > MAX_GROUPS:
        raise InputError(
            f"--by takes at most {MAX_GROUPS:,} groups, but column {quoted(column)} has "
            f"{len(labels):,} different values"
        )
    if not len(labels):
        raise InputError(f"no row that is left has a value in column {quoted(column)}")
    return pd.Index(labels).get_indexer(texts), list(labels)


def _excluded(table: DataTable, given: list[Any], names: list[str]) -> Mask:
    rows = table.cells.index.to_numpy()
    excluded = np.zeros(len(rows), dtype=bool)
    for text in map(str, given):
        file, _, rest = text.rpartition(":")
        if meant := [name for name in names if file and file in (name, os.path.basename(name))]:
            if names[0] not in meant:
                continue
            text = rest
        for part in text.split(","):
            if not (ends := RANGE.fullmatch(part)):
                raise InputError(
                    f"--exclude takes row numbers, such as 4, 4,9-12 or a.csv:4, not {quoted(text)}"
                )
            chosen = (rows >= int(ends[1])) & (rows <= int(ends[2] or ends[1]))
            if not chosen.any():
                raise InputError(
                    f"--exclude {part.strip()} is no row of data. Rows are counted as in the file, "
                    f"header included: the data are in rows {rows[0]} to {rows[-1]}"
                )
            excluded |= chosen
    if excluded.all():
        raise InputError("--exclude leaves no row")
    return excluded


def _holds(table: DataTable, text: str) -> Mask:
    def truth(tree: Tree) -> Any:
        if not isinstance(tree, Call) or tree.op not in LOGIC:
            raise InputError(f"--where needs a comparison, such as t>0.2, not {quoted(text)}")
        if tree.op in COMPARISONS:
            return _compared(table, tree)
        parts = {str(i): truth(arg) for i, arg in enumerate(tree.args)}
        return value_of(Call(tree.op, tuple(parts)), parts)

    found = truth(parse(text, "--where", "condition"))
    return np.broadcast_to(found, len(table.cells)).astype(bool)


def _compared(table: DataTable, comparison: Call) -> Any:
    """One comparison, of numbers or of a column with a text. An empty cell equals nothing."""
    for column, other in (comparison.args, comparison.args[::-1]):
        if not (isinstance(column, str) and isinstance(other, str) and table.find(column)):
            continue
        # Beside a column of words, a word needs no quotes.
        is_word = table.find(column) not in table.numeric and not table.find(other)
        if other.startswith(TEXT) or is_word:
            return _with_text(table, comparison, column, other)
    if any(name.startswith(TEXT) for name in names_in(comparison)):
        for name in (name for name in names_in(comparison) if not name.startswith(TEXT)):
            column_of(table, name)
        raise InputError('in --where, a text is compared with a column, as in sample=="A"')
    return value_of(comparison, {name: _numbers(table, name) for name in names_in(comparison)})


def _with_text(table: DataTable, comparison: Call, column: str, literal: str) -> Any:
    text = literal.removeprefix(TEXT).strip()
    if table.find(column) in table.numeric:
        place = table.select([column]).position(column, text)
        return value_of(comparison, {column: _numbers(table, column), literal: place})
    if comparison.op not in ("==", "!="):
        raise InputError(f"column {quoted(column)} holds text, which takes only == and !=")
    if not (same := table.texts(column) == text).any():
        raise InputError(f"no row of column {quoted(column)} is {quoted(text)}")
    return same == (comparison.op == "==")


def _numbers(table: DataTable, name: str) -> Any:
    if (column := column_of(table, name)) == ROW:
        return table.cells.index.to_numpy(float)
    selection, numbers = table.select([column]), np.full(len(table.cells), np.nan)
    numbers[selection.places] = selection.values[column]
    return numbers

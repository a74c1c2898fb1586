"""Columns, and expressions of columns, as the options name them."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bothways.datafiles import DataTable, Selection
from bothways.datafiles.wording import quoted
from bothways.errors import InputError
from bothways.formula.numeric import value_of
from bothways.formula.parse import Use, parse
from bothways.formula.tree import HUNDRED_PERCENT, Tree, names_in, substitute
from bothways.results import Array

ROW = "`row"  # what `row` stands for, unless the table has a column of that name


def column_of(table: DataTable, name: str) -> str:
    if not isinstance(name, str):
        raise InputError(f"a column is given by its name, but this is a {type(name).__name__}")
    if (found := table.find(name)) is None and name != "row":
        table.select([name])  # refuses, and lists the columns there are
    return found or ROW


def expression_of(table: DataTable, text: str, what: str, use: Use = "formula") -> Tree:
    """A column if the text names one, and otherwise an expression whose names are all columns."""
    if not isinstance(text, str) or table.find(text):
        return column_of(table, text)
    try:
        tree = parse(text, what, use)
    except InputError as error:
        try:
            return column_of(table, text)
        except InputError as absent:
            is_sum = re.search(r"[-+*/^%²³]", text)
            raise InputError(f"{absent}. As an expression, {error}") if is_sum else absent from None
    names = [name for name in names_in(tree) if name != HUNDRED_PERCENT]
    return substitute(tree, {name: column_of(table, name) for name in names})


def columns_in(tree: Tree) -> list[str]:
    """Those that are read from the table."""
    return [name for name in names_in(tree) if name not in (ROW, HUNDRED_PERCENT)]


def cells_of(selection: Selection) -> dict[str, Array]:
    """What the names in an expression stand for."""
    return {ROW: selection.rows.astype(float), **selection.values}


def with_expressions(selection: Selection, trees: Mapping[str, Tree]) -> Selection:
    """The selection with a further column for each expression, which is not checked."""
    new = {key: tree for key, tree in trees.items() if key not in selection.values}
    if not new:
        return selection
    cells = cells_of(selection)
    values = {key: value_of(tree, cells) + np.zeros(selection.n) for key, tree in new.items()}
    return replace(
        selection,
        values={**selection.values, **values},
        labels={**selection.labels, **{key: "row" if key == ROW else key for key in new}},
        units={**selection.units, **dict.fromkeys(new, "")},
    )


def require(selection: Selection, tree: Tree, holds: Array | np.ndarray, rule: str) -> None:
    """Refuse the first row where `holds` is false, with the cell that an expression used there."""
    if used := columns_in(tree):
        selection.require(used[0], holds, rule)
    elif not np.all(holds):
        raise InputError(f"{rule}, but in row {selection.rows[np.argmin(holds)]} it is not")


def described(selection: Selection, tree: Tree, text: str) -> str:
    if isinstance(tree, str) and tree != ROW:
        return f"column {quoted(selection.labels[tree])}"
    return text.strip()

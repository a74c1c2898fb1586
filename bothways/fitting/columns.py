"""Which columns of the table play which part, and their numbers."""

import re
from dataclasses import dataclass

import numpy as np

from bothways.datafiles import DataTable, Selection
from bothways.datafiles.wording import names_listed, quoted
from bothways.errors import InputError
from bothways.fitting.options import Options, flag
from bothways.formula.numeric import value_of
from bothways.formula.parse import parse
from bothways.formula.tree import Tree, names_in
from bothways.results import Array
from bothways.results.rounding import listed


@dataclass(frozen=True, eq=False, kw_only=True)
class Columns:
    """`inputs` maps each name that the model's formula uses to its column.

    `x` is the column to plot against, if there is just one. `errors` has the columns of `sigma`
    and `x_sigma`, where those are columns. `formula` is the part to the right of any `=`.
    """

    selection: Selection
    inputs: dict[str, str]
    x: str | None
    y: Array
    y_label: str
    errors: dict[str, str]
    formula: str
    notes: list[str]

    @property
    def data(self) -> dict[str, Array]:
        return {name: self.selection.values[column] for name, column in self.inputs.items()}

    def label(self, column: str) -> str:
        axis = self.selection.origins.get(column)
        return self.selection.labels[column] + (f" ({axis})" if axis else "")


def choose_columns(table: DataTable, options: Options) -> Columns:
    errors = {
        name: _column(table, given)
        for name in ("sigma", "x_sigma")
        if isinstance(given := getattr(options, name), str)
        and (table.find(given) or not _is_number(given))
    }
    xs = [_column(table, name) for name in options.x]
    y = None if options.y is None else _column(table, options.y)
    left, formula, written = _sides(options)
    if left is not None:
        y = _y_on_the_left(table, left, y)
    inputs = {name: _column(table, name) for name in written if _is_spelt(table, name)}
    if xs and "x" in written and (xs[0] not in inputs.values() or "x" not in inputs):
        inputs["x"] = xs[0]
    wants_x = not xs and (
        "x" in written and "x" not in inputs if formula else options.model != "gaussian"
    )
    taken = {*xs, *inputs.values(), *errors.values(), y}
    guessed = _defaults(table, taken, ["x"] * wants_x + ["y"] * (y is None))
    y, xs = y or guessed["y"], [guessed["x"]] if wants_x else xs
    if not formula:
        inputs = {"x" if len(xs) == 1 else f"x{i}": column for i, column in enumerate(xs, 1)}
    elif wants_x:
        inputs["x"] = xs[0]
    _require_distinct(y, xs, inputs, errors)
    if inputs and xs and xs[0] not in inputs.values():
        raise InputError(f"--x is {quoted(xs[0])}, but the formula uses neither that nor x")

    selection = table.select(dict.fromkeys([*xs, *inputs.values(), y, *errors.values()]))
    for name, column in errors.items():
        if column in selection.origins:
            raise InputError(
                f"{flag(name)} must hold numbers, but column {quoted(column)} holds dates"
            )
        selection.require(column, selection.values[column] > 0, f"{name} must be positive")
    values, y_label = selection.values[y], selection.labels[y]
    if left is not None and not isinstance(left, str):
        y_label = str(options.formula).partition("=")[0].strip()
        values = value_of(left, dict.fromkeys(names_in(left), values))
        selection.require(y, np.isfinite(values), f"{y_label} must be a finite number")
    if options.poisson:
        whole = (values >= 0) & (values == np.round(values))
        selection.require(y, whole, "counts must be whole numbers and not negative")
    axes = xs or list(dict.fromkeys(inputs.values()))
    chosen = [
        f"column {quoted(selection.labels[column])} as {part}" for part, column in guessed.items()
    ]
    return Columns(
        selection=selection,
        inputs=inputs,
        x=axes[0] if len(axes) == 1 else None,
        y=values,
        y_label=y_label,
        errors=errors,
        formula=formula,
        notes=[*selection.notes, *[f"Took {listed(chosen)}, by default."] * bool(chosen)],
    )


def _sides(options: Options) -> tuple[Tree | None, str, list[str]]:
    """The tree to the left of any `=`, and the text and the names to its right."""
    if options.formula is None:
        return None, "", []
    text, left = options.formula, None
    if isinstance(text, str) and "=" in text and not text.partition("=")[0].count("`") % 2:
        before, _, text = text.partition("=")
        left = parse(before, "the formula's left side")
        known = options.sigma is not None or options.cov is not None or options.poisson
        if known and not isinstance(left, str):
            raise InputError(
                f"the errors are those of y, not of {before.strip()}: keep y alone on the left"
            )
    written = names_in(parse(text))
    return left, text.strip(), written


def _y_on_the_left(table: DataTable, left: Tree, y: str | None) -> str | None:
    names = names_in(left)
    if names == ["y"] and (y is not None or not _is_spelt(table, "y")):
        return y
    if len(names) != 1 or not _is_spelt(table, names[0]) or y not in (None, table.find(names[0])):
        raise InputError(
            "the formula's left side must name the y column and nothing else, as in y = … or "
            f"log(y) = …; the columns are {names_listed(table.columns)}"
        )
    return _column(table, names[0])


def _column(table: DataTable, name: str) -> str:
    if not isinstance(name, str):
        raise InputError(f"a column is given by its name, but this is a {type(name).__name__}")
    if (found := table.find(name)) is None:
        table.select([name])  # refuses, and lists the columns there are
    return str(found)


def _is_spelt(table: DataTable, name: str) -> bool:
    """In a formula, letter case tells a column from a parameter."""
    by_position = re.fullmatch(r"col[1-9][0-9]*", name) and table.find(name)
    return name in table.columns or bool(by_position)


def _is_number(text: str) -> bool:
    try:
        float(text.replace("−", "-"))
    except ValueError:
        return False
    return True


def _defaults(table: DataTable, taken: set[str | None], wanted: list[str]) -> dict[str, str]:
    """Columns that are called x and y; or else, if there is no choice, those that are left."""
    free = [column for column in table.numeric if column not in taken]
    named = {part: column for part in wanted for column in free if column.lower() == part}
    parts = [part for part in wanted if part not in named]
    free = [column for column in free if column not in named.values()]
    if parts and len(parts) != len(free):
        raise InputError(
            f"choose the column{'s' * (len(parts) > 1)} with {listed([flag(p) for p in parts])}; "
            f"{table.name} has {names_listed(table.columns)}"
        )
    chosen = named | dict(zip(parts, free, strict=False))
    return {part: _column(table, chosen[part]) for part in wanted}


def _require_distinct(
    y: str, xs: list[str], inputs: dict[str, str], errors: dict[str, str]
) -> None:
    if y in xs or y in errors.values():
        raise InputError(f"column {quoted(y)} is y, so it cannot also be x or an error")
    for name, column in inputs.items():
        if column == y:
            raise InputError(
                f"{name} in the formula is the y column itself; if it is meant as a parameter, "
                "give it another name"
            )
    if len(set(xs)) < len(xs):
        raise InputError("--x names the same column twice")

"""The columns that a fit uses, the part that each plays, and their numbers."""

from dataclasses import dataclass, replace

import numpy as np

from bothways.datafiles import Selection
from bothways.fitting.expressions import ROW, columns_in, require
from bothways.formula.tree import GROUP, HUNDRED_PERCENT, Tree, names_in
from bothways.results import Array

type Trees = dict[str, Tree]


@dataclass(frozen=True)
class OwnError:
    """Each point's error of the column `of`, which is carried through to the `axis` that uses it.

    `of` may be the axis itself.
    """

    axis: str
    of: str
    tree: Tree
    text: str

    @property
    def relative(self) -> bool:
        return HUNDRED_PERCENT in names_in(self.tree)


@dataclass(frozen=True, eq=False, kw_only=True)
class Choice:
    """An axis is a column, by its name, or an expression, by its text. `axes` has each as a tree.

    `inputs` maps each name that the model's formula uses to its axis, and `x` is the one to plot
    against, if there is one. `formula` is the part to the right of any `=`. `rival` has the
    inputs and the formula of `--versus`.
    """

    axes: Trees
    inputs: dict[str, str]
    x: str | None
    y: str
    errors: list[OwnError]
    formula: str
    notes: list[str]
    hints: list[str]  # on names that may have been meant as products
    rival: tuple[dict[str, str], str] | None = None

    def swapped(self) -> "Choice":
        """With the rival in the model's place."""
        assert self.rival is not None
        (inputs, formula), own = self.rival, (self.inputs, self.formula)
        return replace(self, inputs=inputs, formula=formula, rival=own)

    @property
    def read(self) -> list[str]:
        """The table's columns that are needed."""
        trees = *self.axes.values(), *(own.tree for own in self.errors)
        return list(dict.fromkeys(name for tree in trees for name in columns_in(tree)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Columns:
    """The rows of one fit. `selection` has the table's columns and the axes.

    `omitted` has the same for the rows that the user left out, where those can be read. In a shared
    fit both also have GROUP, which counts through `groups`, and `by` says what those are.
    """

    choice: Choice
    selection: Selection
    omitted: Selection | None = None
    groups: tuple[str, ...] = ()
    by: str = ""

    @property
    def inputs(self) -> dict[str, str]:
        return self.choice.inputs

    @property
    def x(self) -> str | None:
        return self.choice.x

    @property
    def y(self) -> Array:
        return self.selection.values[self.choice.y]

    @property
    def y_label(self) -> str:
        return self.selection.labels[self.choice.y]

    @property
    def data(self) -> dict[str, Array]:
        names = self.inputs | ({GROUP: GROUP} if self.groups else {})
        return {name: self.selection.values[axis] for name, axis in names.items()}

    @property
    def notes(self) -> list[str]:
        rows, said = self.selection.rows, [*self.selection.notes, *self.choice.notes]
        said += self.choice.hints
        if any(ROW in names_in(tree) for tree in self.choice.axes.values()):
            said.append(f"row is the number of the row in the file, from {rows[0]} to {rows[-1]}.")
        return said

    def label(self, column: str) -> str:
        axis = self.selection.origins.get(column)
        return self.selection.labels[column] + (f" ({axis})" if axis else "")

    def require_usable(self, poisson: bool) -> None:
        selection, choice = self.selection, self.choice
        for axis, tree in choice.axes.items():
            if not isinstance(tree, str):
                finite = np.isfinite(selection.values[axis])
                require(selection, tree, finite, f"{axis} must be a finite number")
        if poisson:
            whole = (self.y >= 0) & (self.y == np.round(self.y))
            selection.require(choice.y, whole, "counts must be whole numbers and not negative")

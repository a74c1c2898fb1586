"""Slow work behind a button, whose result stays on the page and goes stale."""

import secrets
import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import marimo as mo
import numpy as np
from numpy.typing import ArrayLike

import bothways as bw
from bothways.comparison.wording import chain_warning
from bothways.results import Array, Solution
from bothways.teaching import page

FIRST_TIME = "The first press loads PyMC and compiles the model, which can take half a minute."

# Makes axes from the exact solution and PyMC's draws.
type Drawing = Callable[[Solution, Any], Any]

# Every open page is a thread of one process, and they share the compiled models.
_ONE_AT_A_TIME = threading.Lock()


def button(label: str = "Sample with PyMC") -> mo.ui.run_button:
    return mo.ui.run_button(label=label, kind="success")


def new_seed() -> int:
    """Each press gives new draws, so that a student sees what varies from run to run."""
    return secrets.randbelow(2**31)


def floats(**numbers: ArrayLike) -> dict[str, Array]:
    """Arguments for a model. PyMC gives 1, 0.5 and 0.3 three types, and would compile for each."""
    return {name: np.asarray(value, dtype=float) for name, value in numbers.items()}


@dataclass
class Bench:
    """What the last press showed, and the settings that it was made with."""

    button: str = "the green button"
    parts: Sequence[Any] = ()
    settings: Any = None

    def show(self, pressed: bool, settings: Any, work: Callable[[], Sequence[Any]]) -> mo.Html:
        if pressed:
            self.parts, self.settings = _run(work), settings
        if not self.parts:
            where = f"Press {self.button} above, and its result will appear here."
            return page.note("waiting", "Nothing has been run yet.", where, FIRST_TIME)
        if settings == self.settings:
            return mo.vstack(self.parts)
        why = "The settings have changed since this was run. Press the button again."
        # A file that was saved now would not show that it is stale.
        kept = mo.vstack([own for own in self.parts if not isinstance(own, mo.download)])
        faded = mo.Html(f'<div class="lesson-stale">{kept.text}</div>')
        return mo.vstack([page.note("stale", "Stale.", why), faded])


def marginal(name: str | int, level: float | None = None) -> Drawing:
    """The usual figure: one quantity's draws under its exact posterior."""
    return lambda solution, draws: bw.plots.marginal(
        solution, name, draws, level=level, ax=page.axes(height=3)
    )


def checked(
    model: Any, exact: Solution, draw: Drawing, names: Sequence[str] = (), **options: Any
) -> list[mo.Html]:
    """Solve `model` with PyMC, and hold it to `exact`. `options` go to `bw.compare`."""
    return reported(bw.compare(model, exact, seed=new_seed(), **options), draw, names)


def compared(
    problem: str, arguments: dict[str, Any], draw: Drawing, **options: Any
) -> list[mo.Html]:
    """`checked`, for a problem of the collection, with the library's own model."""
    exact = getattr(bw.analytic, problem)(**arguments)
    model = getattr(bw.models, problem)(**arguments)
    return checked(model, exact, draw, **options)


def reported(comparison: Any, draw: Drawing, names: Sequence[str] = ()) -> list[mo.Html]:
    """The verdict, the figure and the table, of `names` if any are given, with the rest folded."""
    drawn, table = draw(comparison.analytic, comparison.draws), comparison.table()
    rest, numbers = [*table.facts, *comparison.evidence()], table.numbers()
    if names:
        lines = [line for line in numbers.lines if line.name in names]
        numbers = replace(numbers, lines=lines, left_out={})
    return [
        page.verdict(comparison.check),
        page.careful_picture(drawn, "PyMC's draws under the exact posterior"),
        page.shown([*chain_warning(comparison), *numbers.blocks()]),
        page.folded("The method, and the evidence for the verdict", page.shown(rest)),
    ]


def drawn_against(draws: Any, exact: Solution, drawn: Any, names: Sequence[str]) -> list[mo.Html]:
    """The same for draws alone, with their figure `drawn` and a table of `names`."""
    check = bw.check(draws, exact)
    sides = {"exact": (None, exact.posterior), "PyMC": (None, bw.summarise(draws, names))}
    return [
        page.verdict(check),
        page.careful_picture(drawn, "PyMC's draws under the exact posterior"),
        page.estimates(names, sides),
        page.folded("The evidence for the verdict", page.shown(check.blocks())),
    ]


def _run(work: Callable[[], Sequence[Any]]) -> list[Any]:
    began, hint = time.perf_counter(), None if "pymc" in sys.modules else FIRST_TIME
    # On a phone the spinner is a screen below the button.
    mo.status.toast("Started", "The result will appear further down the page.")
    with mo.status.spinner("PyMC is working…", hint), _ONE_AT_A_TIME:
        try:
            parts = work()
        except bw.InputError as error:
            return [page.note("refusal", "That could not be run:", f"{error}.")]
    took = mo.Html(f"<small>This run took {time.perf_counter() - began:.1f} s.</small>")
    return [*parts, took]

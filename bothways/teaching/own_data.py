"""The widgets and the output of the lesson on a student's own file."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import marimo as mo
import numpy as np

import bothways as bw
from bothways.comparison.wording import chain_warning
from bothways.datafiles import read_table
from bothways.fitting import summary
from bothways.fitting.offers import offer_priors
from bothways.fitting.report.glyphs import missing_glyphs
from bothways.fitting.result import FitResult
from bothways.results import Code
from bothways.results.rounding import listed
from bothways.teaching import bench, page

SIMULATED = "simulated-decay.csv"
ERROR_WORD = r"(?:err|errors?|sigma|σ|sd|std|stdev|stderr|unc|uncert|uncertainty|uncertainties|±)"
FILLERS = {"of", "in", "on", "standard", "abs", "absolute"}
UNIT = re.compile(r"[(\[](.*?)[)\]]\s*$")


@dataclass(frozen=True)
class File:
    """`columns` are those that hold numbers. `refusal` says why there are none."""

    name: str
    content: bytes = field(repr=False)
    columns: tuple[str, ...] = ()
    refusal: str = ""


@dataclass
class Entered:
    """What the student has typed or picked. It outlives the widgets, which marimo makes anew."""

    values: dict[str, Any] = field(default_factory=dict)

    def keeper(self, name: str) -> Callable[[Any], None]:
        return lambda value: self.values.update({name: value})

    def text(self, name: str, label: str, default: str) -> mo.ui.text:
        value = self.values.get(name, "").strip() or default
        return mo.ui.text(value, label=label, full_width=True, on_change=self.keeper(name))

    def picked(self, name: str, options: dict[str, Any], default: str) -> str:
        """The option that was picked, if this file has it too."""
        return next((key for key, own in options.items() if own == self.values.get(name)), default)

    def choice(self, name: str, label: str, options: dict[str, Any], default: str) -> Any:
        value = self.picked(name, options, default)
        return page.choice(label, options, value, on_change=self.keeper(name))


def opened(name: str | None, content: bytes | None) -> File:
    """The uploaded file or, before there is one, the simulated decay."""
    if name is None or content is None:
        name, content = SIMULATED, _decay()
    try:
        columns = tuple(dict.fromkeys(read_table(content, name=name).numeric))
    except bw.InputError as error:
        return File(name, content, refusal=f"{error}.")
    few = f"A curve needs two columns of numbers, and {name} has {len(columns)}."
    return File(name, content, columns, few if len(columns) < 2 else "")


def preview(file: File) -> mo.Html:
    if file.refusal:
        return page.note("refusal", "This file cannot be used.", file.refusal)
    return page.note("file", file.name, f"has the columns {listed(file.columns, 20)}.")


def controls(file: File, entered: Entered | None = None) -> mo.ui.batch:
    entered = entered or Entered()
    mo.stop(bool(file.refusal))
    columns = {name: name for name in file.columns}
    errors: dict[str, Any] = {"unknown": {}, "Poisson: y is a count": {"poisson": True}}
    errors |= {f"column {name}": {"sigma": name} for name in file.columns}
    y = entered.picked("y", columns, file.columns[1])
    likely = [f"column {name}" for name in file.columns[2:] if is_error_of(y, name)]
    formula = "A*exp(-x/tau)+c" if file.name == SIMULATED else "a + b*x"
    return page.controls(
        x=entered.choice("x", "x", columns, file.columns[0]),
        y=entered.choice("y", "y", columns, y),
        errors=entered.choice(
            "errors", "errors on y", errors, likely[0] if len(likely) == 1 else "unknown"
        ),
        formula=entered.text("formula", "formula for y", formula),
    )


def is_error_of(y: str, column: str) -> bool:
    """Whether a column's name says that it is y's error, and not that of something else."""
    (own, own_unit), (measured, unit) = _name_and_unit(column), _name_and_unit(y)
    if own_unit and own_unit != unit and (unit or own_unit == "%"):
        return False
    name = f"(?:y|{re.escape(measured)})"
    forms = f"{name}?{ERROR_WORD}", f"(?:{ERROR_WORD}|d|δ|delta){name}"
    return any(re.fullmatch(form, own) for form in forms)


def _name_and_unit(column: str) -> tuple[str, str]:
    """The name is in lower case, with its words run together."""
    unit = UNIT.search(column)
    words = re.split(r"[\s_.-]+", UNIT.sub("", column).lower())
    return "".join(word for word in words if word not in FILLERS), unit[1].strip() if unit else ""


def fitted(file: File, choices: dict[str, Any]) -> tuple[FitResult | None, mo.Html]:
    """The least-squares fit, which needs no PyMC, and what to show of it."""
    try:
        result = _fit(file, choices, exact_only=True)
    except bw.InputError as error:
        return None, page.note("refusal", "That cannot be fitted:", f"{error}.")
    with missing_glyphs() as remarks:
        picture = page.careful_picture(
            result.figures["fit"], "The data, the fitted curve and the residuals"
        )
    said = [*summary.lead(result), *result.table().blocks(), *remarks]
    return result, mo.vstack([picture, page.shown(said)])


def priors(result: FitResult | None, entered: Entered | None = None) -> mo.ui.text:
    entered = entered or Entered()
    suggested = {}
    if result is not None:
        suggested = offer_priors(result.problem.curve, result.least_squares).priors
    text = ", ".join(f"{name}={prior}" for name, prior in suggested.items())
    label = "priors, such as `tau=LogNormal(0,1), c=Normal(0,5)`; the rest are flat"
    return entered.text("priors", label, text)


def sampled(file: File, choices: dict[str, Any], prior: str) -> list[Any]:
    result = _fit(file, choices, prior=prior.strip() or None, seed=bench.new_seed())
    parts = []
    if result.priors_to_paste:
        wanted = ", ".join(f"{name}={text}" for name, text in result.priors_to_paste.items())
        parts.append(page.note("refusal", "Not sampled.", f"Add to the priors, say, {wanted}"))
    if unfitted := result.offer.unfitted:
        why = f"The data do not fix {listed(unfitted)}: give priors from what you know elsewhere."
        parts.append(page.note("refusal", "Not sampled.", why))
    if result.draws is not None:
        parts.append(page.careful_picture(result.figures["posterior"], "The posterior's draws"))
    # marimo only saves files of a type that the browser would not run.
    kind, label = "application/octet-stream", "Download the report"
    report = mo.download(lambda: result.html().encode(), "report.html", kind, label=label)
    warnings = [] if result.comparison is None else chain_warning(result.comparison)
    return [
        *parts,
        page.shown([*warnings, *result.table().blocks(), *result.notes, _model(result)]),
        page.folded("Every estimate, and what was checked", page.shown(result.detail_blocks())),
        report,
    ]


def _model(result: FitResult) -> Code:
    """The model, as the report's script writes it out."""
    lines = re.findall(r"^with pm\.Model.*\n(?:    .*\n)+", result.script(), re.MULTILINE)[0]
    return Code(lines.splitlines())


def _fit(file: File, choices: dict[str, Any], **options: Any) -> FitResult:
    columns = {name: choices[name] for name in ("x", "y", "formula")} | choices["errors"]
    result: FitResult = bw.fit("curve", file.content, name=file.name, **columns, **options)
    return result


def _decay() -> bytes:
    time = np.linspace(0, 10, 21)
    signal = np.random.default_rng(5).normal(5 * np.exp(-time / 2) + 0.5, 0.1)
    rows = (f"{t:g},{y:.2f},0.1" for t, y in zip(time, signal, strict=True))
    return "\n".join(["time,signal,error", *rows]).encode()

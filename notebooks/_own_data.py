"""The widgets and the output of the lesson on a student's own file."""

from dataclasses import dataclass, field
from typing import Any

import marimo as mo
import numpy as np

import bothways as bw
from bothways.datafiles import read_table
from bothways.fitting import FitResult, advice
from bothways.notebooks import _bench as bench
from bothways.notebooks import _page as page
from bothways.results.rounding import listed

SIMULATED = "simulated-decay.csv"
NO_REFERENCE = "This curve has no exact posterior to check the draws against."
ERROR_WORDS = ("err", "sigma", "σ", "uncert", "±")


@dataclass(frozen=True)
class File:
    """`columns` are those that hold numbers. `refusal` says why there are none."""

    name: str
    content: bytes = field(repr=False)
    columns: tuple[str, ...] = ()
    refusal: str = ""


def opened(name: str | None, content: bytes | None) -> File:
    """The uploaded file or, before there is one, the simulated decay."""
    if name is None or content is None:
        name, content = SIMULATED, _decay()
    try:
        columns = tuple(dict.fromkeys(read_table(content, name=name).numeric))
    except ValueError as error:
        return File(name, content, refusal=f"{error}.")
    few = f"A curve needs two columns of numbers, and {name} has {len(columns)}."
    return File(name, content, columns, few if len(columns) < 2 else "")


def preview(file: File) -> mo.Html:
    if file.refusal:
        return page.note("refusal", "This file cannot be used.", file.refusal)
    return page.note("file", file.name, f"has the columns {listed(file.columns, 20)}.")


def controls(file: File) -> mo.ui.batch:
    mo.stop(bool(file.refusal))
    columns = {name: name for name in file.columns}
    errors: dict[str, Any] = {"unknown": {}, "Poisson: y is a count": {"poisson": True}}
    errors |= {f"column {name}": {"sigma": name} for name in file.columns}
    likely = [
        f"column {name}"
        for name in file.columns[2:]
        if any(word in name.lower() for word in ERROR_WORDS)
        or name.lower() in ("dy", f"d{file.columns[1].lower()}")
    ]
    formula = "A*exp(-x/tau)+c" if file.name == SIMULATED else "a + b*x"
    return page.controls(
        x=page.choice("x", columns),
        y=page.choice("y", columns, file.columns[1]),
        errors=page.choice("errors on y", errors, likely[0] if len(likely) == 1 else None),
        formula=mo.ui.text(formula, label="formula for y", full_width=True),
    )


def fitted(file: File, choices: dict[str, Any]) -> tuple[FitResult | None, mo.Html]:
    """The least-squares fit, which needs no PyMC, and what to show of it."""
    try:
        result = _fit(file, choices, exact_only=True)
    except ValueError as error:
        return None, page.note("refusal", "That cannot be fitted:", f"{error}.")
    picture = page.careful_picture(
        result.figures["fit"], "The data, the fitted curve and the residuals"
    )
    return result, mo.vstack([picture, page.shown([*result.least_squares.blocks(), *result.about])])


def priors(result: FitResult | None) -> mo.ui.text:
    suggested = {}
    if result is not None and result.problem.curve is not None:
        suggested = advice.priors_to_paste(result.problem.curve, result.least_squares)
    text = ", ".join(f"{name}={prior}" for name, prior in suggested.items())
    label = "priors, such as `tau=LogNormal(0,1), c=Normal(0,5)`; the rest are flat"
    return mo.ui.text(text, label=label, full_width=True)


def sampled(file: File, choices: dict[str, Any], prior: str) -> list[Any]:
    result = _fit(file, choices, prior=prior.strip() or None, seed=bench.new_seed())
    check = None if result.comparison is None else result.comparison.check
    parts = [] if check is None else [page.verdict(check)]
    if check is None and result.draws is not None:
        parts.append(page.note("remark", "No verdict.", NO_REFERENCE))
    if result.priors_to_paste:
        wanted = ", ".join(f"{name}={text}" for name, text in result.priors_to_paste.items())
        parts.append(page.note("refusal", "Not sampled.", f"Add to the priors, say, {wanted}"))
    if result.draws is not None:
        parts.append(page.careful_picture(result.figures["posterior"], "The posterior's draws"))
    # marimo only saves files of a type that the browser would not run.
    kind, label = "application/octet-stream", "Download the report"
    report = mo.download(lambda: result.html().encode(), "report.html", kind, label=label)
    if evidence := result.evidence():
        parts.append(page.folded("What was checked", page.shown(evidence)))
    return [*parts, page.shown([*result.answers(), *result.notes]), report]


def _fit(file: File, choices: dict[str, Any], **options: Any) -> FitResult:
    columns = {name: choices[name] for name in ("x", "y", "formula")} | choices["errors"]
    result: FitResult = bw.fit("curve", file.content, name=file.name, **columns, **options)
    return result


def _decay() -> bytes:
    time = np.linspace(0, 10, 21)
    signal = np.random.default_rng(5).normal(5 * np.exp(-time / 2) + 0.5, 0.1)
    rows = (f"{t:g},{y:.2f},0.1" for t, y in zip(time, signal, strict=True))
    return "\n".join(["time,signal,error", *rows]).encode()

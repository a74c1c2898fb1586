"""What the lesson on a student's own file shows of the file and of its fit."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import marimo as mo

import bothways as bw
from bothways.comparison.wording import chain_warning
from bothways.fitting import summary
from bothways.fitting.report.glyphs import missing_glyphs
from bothways.fitting.report.page import page_of
from bothways.fitting.report.table import table_file
from bothways.fitting.result import FitResult
from bothways.formula.parse import as_written
from bothways.results import Block, Code
from bothways.results.blocks import reworded
from bothways.results.rounding import listed
from bothways.teaching import bench, page
from bothways.teaching.form import in_own_words, options_of
from bothways.teaching.own_file import File


def preview(file: File) -> mo.Html:
    if file.refusal:
        return _refusal("This file cannot be used.", file.refusal)
    names = listed([as_written(name) for name in file.columns], 20)
    return page.note("file", file.name, f"has these columns, as a formula spells them: {names}.")


def fitted(file: File, choices: dict[str, Any]) -> mo.Html:
    """The frequentist fit, which needs no PyMC."""
    try:
        result = _fit(file, choices, exact_only=True)
    except bw.InputError as error:
        return _refusal("That cannot be fitted:", f"{error}.")
    with missing_glyphs() as remarks:
        drawn = bw.plots.fit(result, summary=False)
        picture = page.careful_picture(drawn, "The data, the fitted curve and how far they differ")
    hints = [page.note("stale", "Check the formula.", own) for own in result.columns.choice.hints]
    said = [*summary.lead(result), *_findings(result), *remarks]
    return mo.vstack([*hints, picture, _shown(said)])


def sampled(file: File, choices: dict[str, Any], prior: str) -> list[Any]:
    try:
        result = _fit(file, choices, prior=prior.strip() or None, seed=bench.new_seed())
    except bw.InputError as error:
        raise bw.InputError(in_own_words(str(error))) from None
    parts = []
    if result.priors_to_paste:
        wanted = ", ".join(f"{name}={text}" for name, text in result.priors_to_paste.items())
        parts.append(page.note("refusal", "Not sampled.", f"Add to the priors, say, {wanted}"))
    if unfitted := result.offer.unfitted:
        why = f"The data do not fix {listed(unfitted)}: give priors from what you know elsewhere."
        parts.append(page.note("refusal", "Not sampled.", why))
    if result.draws is not None:
        # Not the result's own figure, which the report needs uncut.
        parts.append(page.careful_picture(bw.plots.corner(result), "The posterior's draws"))
    warnings = [] if result.comparison is None else chain_warning(result.comparison)
    return [
        *parts,
        _shown([*warnings, *_findings(result), *_model(result)]),
        page.folded("Every estimate, and what was checked", _shown(result.detail_blocks())),
        _download("the report", "report.html", lambda: page_of(result, in_own_words).encode()),
        _download("the table", "results.csv", lambda: table_file({"": result}, "", ".csv")),
    ]


def _findings(result: FitResult) -> list[Block]:
    versus = [] if result.versus is None else result.versus.blocks()
    return [*result.table().blocks(), *result.notes, *versus]


def _shown(blocks: Sequence[Block]) -> mo.Html:
    return page.shown(reworded(blocks, in_own_words))


def _refusal(lead: str, message: str) -> mo.Html:
    return page.note("refusal", lead, in_own_words(message))


def _download(what: str, name: str, content: Callable[[], bytes]) -> mo.download:
    # marimo only saves files of a type that the browser would not run.
    return mo.download(content, name, "application/octet-stream", label=f"Download {what}")


def _model(result: FitResult) -> list[Code]:
    """The model, as the report's script writes it out."""
    found = re.findall(r"^with pm\.Model.*\n(?:    .*\n)+", result.script(), re.MULTILINE)
    return [Code(lines.splitlines()) for lines in found[:1]]


def _fit(file: File, choices: dict[str, Any], **options: Any) -> FitResult:
    model, options = "density" if file.events else "curve", options_of(choices) | options
    result: FitResult = bw.fit(model, file.content, name=file.name, **file.reading, **options)
    return result

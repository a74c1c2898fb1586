"""The report: one page that needs no other file and prints well."""

import base64
import io
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from bothways.fitting import summary
from bothways.fitting.expressions import ROW
from bothways.fitting.report.figures import caption_of, narrow_figures_of
from bothways.formula.tree import GROUP
from bothways.results import Block, Table
from bothways.results.blocks import reworded
from bothways.results.display import as_html, printable
from bothways.results.rounding import percent, plain, to_error

if TYPE_CHECKING:
    from bothways.fitting.result import FitResult

MAX_ROWS_LISTED = 100


def page_of(result: "FitResult", wording: Callable[[str], str] = str) -> str:
    """`wording` is applied to each sentence of the result."""
    environment = Environment(
        loader=PackageLoader("bothways.fitting.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"shown": partial(_shown, wording=wording), "printable": printable}
    return environment.get_template("page.html.jinja").render(
        result=_without_folders(result),
        lead=summary.lead(result),
        estimates=[*result.answers(), *summary.correlations(result.least_squares)],
        has_curve=bool(np.isfinite(result.fitted).all()),
        caption=caption_of(result),
        level=percent(result.level),
        figures={name: _embedded(figure) for name, figure in result.figures.items()},
        narrow={name: _embedded(figure) for name, figure in narrow_figures_of(result).items()},
        rows=_rows(result),
        rows_listed=min(result.n, MAX_ROWS_LISTED),
        versions={name: version(name) for name in ("bothways", "pymc")},
    )


def _shown(blocks: list[Block], wording: Callable[[str], str]) -> Markup:
    """`as_html` escapes every cell and sentence."""
    return Markup(as_html(reworded(blocks, wording)))


def _embedded(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=170)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def _without_folders(result: "FitResult") -> "FitResult":
    """The page is handed to others, who have no need of the folders that the files were in."""
    cov = result.options.cov
    paths = [*result.sources, *([os.fsdecode(cov)] if isinstance(cov, str | os.PathLike) else [])]
    files = {path: os.path.basename(path) for path in paths}

    def short(text: str) -> str:
        for path, name in files.items():
            text = text.replace(path, name).replace(printable(path), name)
        return text

    selection = result.columns.selection
    remarks = tuple(map(short, selection.remarks))
    selection = replace(selection, subject=short(selection.subject), remarks=remarks)
    return replace(
        result,
        sources=tuple(map(short, result.sources)),
        options=replace(
            result.options, cov=short(paths[-1]) if paths[len(result.sources) :] else cov
        ),
        columns=replace(result.columns, selection=selection),
        errors=replace(result.errors, description=short(result.errors.description)),
    )


def _rows(result: "FitResult") -> list[Block]:
    selection, fitted = result.columns.selection, result.fitted[:MAX_ROWS_LISTED]
    misses = result.columns.y[:MAX_ROWS_LISTED] - fitted
    typical = float(np.median(np.abs(misses)))
    more = {} if result.problem.curve.events else {"fit": fitted, "data − fit": misses}
    shown, groups = [name for name in selection.labels if name != ROW], result.columns.groups
    by = [result.columns.by] * bool(groups)
    header = ["row", *by, *map(result.columns.label, shown), *more]
    rows = [
        [
            str(selection.rows[i]),
            *(groups[int(selection.values[GROUP][i])] for _ in by),
            *(plain(selection.values[name][i], 15) for name in shown),
            *(to_error(own[i], typical, 2) for own in more.values()),
        ]
        for i in range(len(fitted))
    ]
    return [Table(header, rows)]

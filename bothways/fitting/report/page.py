"""The report: one page that needs no other file and prints well."""

import base64
import io
from importlib.metadata import version
from typing import TYPE_CHECKING

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from bothways.results import DEFAULT_LEVEL, Block, Estimate, Heading, Table
from bothways.results.display import as_html, printable
from bothways.results.rounding import percent, plain, to_error

if TYPE_CHECKING:
    from bothways.fitting.result import FitResult

MAX_ROWS_LISTED = 100
MAX_CORRELATIONS_LISTED = 9


def page_of(result: "FitResult") -> str:
    environment = Environment(
        loader=PackageLoader("bothways.fitting.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"shown": _shown, "printable": printable}
    return environment.get_template("page.html.jinja").render(
        result=result,
        level=percent(DEFAULT_LEVEL),
        figures={name: _embedded(figure) for name, figure in result.figures.items()},
        schools=_schools(result),
        rows=_rows(result),
        rows_listed=min(result.n, MAX_ROWS_LISTED),
        versions={name: version(name) for name in ("bothways", "pymc")},
    )


def _shown(blocks: list[Block]) -> Markup:
    """`as_html` escapes every cell and sentence."""
    return Markup(as_html([printable(b) if isinstance(b, str) else b for b in blocks]))


def _embedded(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=170)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def _schools(result: "FitResult") -> dict[str, list[Block]]:
    """The answers, sorted by the school that each one's heading names."""
    found: dict[str, list[Block]] = {"frequentist": [], "Bayesian": []}
    current: list[Block] = []
    for block in result.answers():
        if isinstance(block, Heading):
            current = next((own for name, own in found.items() if f"({name})" in block.text), [])
        current.append(block)
    found["frequentist"][2:2] = _correlations(result.least_squares)
    return found


def _correlations(fit: Estimate) -> list[Block]:
    if not (1 < len(fit.names) <= MAX_CORRELATIONS_LISTED and np.all(fit.sd > 0)):
        return []
    rows = [
        [
            name,
            *(f"{value:.3f}" for value in fit.correlation[i, :i]),
            *[""] * (len(fit.names) - 1 - i),
        ]
        for i, name in enumerate(fit.names)
    ]
    return [Table(["correlation", *fit.names[:-1]], rows[1:])]


def _rows(result: "FitResult") -> list[Block]:
    selection, fitted = result.columns.selection, result.fitted[:MAX_ROWS_LISTED]
    misses = result.columns.y[:MAX_ROWS_LISTED] - fitted
    typical = float(np.median(np.abs(misses)))
    header = ["row", *map(result.columns.label, selection.values), "fit", "data − fit"]
    rows = [
        [
            str(selection.rows[i]),
            *(plain(values[i], 15) for values in selection.values.values()),
            *(to_error(own[i], typical, 2) for own in (fitted, misses)),
        ]
        for i in range(len(fitted))
    ]
    return [Table([printable(name) for name in header], rows)]

"""The report: one page that needs no other file and prints well."""

import base64
import io
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from bothways.results import DEFAULT_LEVEL, Block, Estimate, Table
from bothways.results.display import as_html, printable
from bothways.results.rounding import percent, plain, span, to_error, with_error

if TYPE_CHECKING:
    from bothways.fitting import FitResult

MAX_ROWS_LISTED = 100
MAX_CORRELATIONS_LISTED = 9


def page_of(result: "FitResult") -> str:
    environment = Environment(
        loader=PackageLoader("bothways.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"shown": _shown, "printable": printable}
    check = None if result.comparison is None else result.comparison.check
    return environment.get_template("page.html.jinja").render(
        result=result,
        level=percent(DEFAULT_LEVEL),
        figures={name: _embedded(figure) for name, figure in result.figures.items()},
        least_squares=[*result.least_squares.blocks()[1:], *_correlations(result.least_squares)],
        mle=_side_by_side(result, "mle"),
        mode=_side_by_side(result, "map"),
        posterior=_side_by_side(result, "posterior"),
        evidence=[] if check is None else check.blocks()[1:],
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


def _side_by_side(result: "FitResult", kind: str) -> list[Block]:
    answers = {"exact": result.analytic, "PyMC": result.pymc}
    found: dict[str, Any] = {side: getattr(own, kind, None) for side, own in answers.items()}
    found = {side: estimate for side, estimate in found.items() if estimate is not None}
    remarks = list(dict.fromkeys(text for own in found.values() for text in own.remarks()))
    found = {side: own for side, own in found.items() if not np.isnan(own.value).all()}
    if not found:
        return [*remarks]
    names = next(iter(found.values())).names
    header, rows = ["parameter"], [[name] for name in names]
    for side, estimate in found.items():
        header += [f"{side}: value ± sd", estimate.interval_label()]
        own = estimate.subset(names)
        for row, value, sd, ends in zip(rows, own.value, own.sd, own.interval(), strict=True):
            row += [with_error(value, sd), span(*ends, sd)]
    return [Table(header, rows), *remarks]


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

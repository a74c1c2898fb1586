"""The results of one fit or of many, as a file for a spreadsheet or for LaTeX."""

import csv
import io
import math
import os
import re
import unicodedata
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from bothways.errors import InputError
from bothways.fitting import summary
from bothways.fitting.report.latex import tabular
from bothways.results import Fact, Table
from bothways.results.display import printable
from bothways.results.rounding import percent

if TYPE_CHECKING:
    from bothways.fitting.result import FitResult

type Outcomes = dict[str, "FitResult | str"]  # by label: a fit, or why there is none

SCHOOLS, PARTS = ("frequentist", "bayesian"), ("value", "sd", "low", "high")
ESTIMATES = [f"{school}_{part}" for school in SCHOOLS for part in PARTS]
OF_THE_FIT = ["level", "n", "chi2", "dof", "p_value", "noise_sd", "verdict", "warning"]
PLAIN_NUMBER = re.compile(r"[-+]?[0-9]+\.?[0-9]*(?:[eE][-+]?[0-9]+)?")


def ending_of(path: Any) -> str:
    is_path = isinstance(path, str | os.PathLike)
    if not is_path or (ending := os.path.splitext(path)[1].lower()) not in (".csv", ".tex"):
        raise InputError(f"--table needs a file that ends in .csv or .tex, not {str(path)[-80:]!r}")
    return str(ending)


def table_file(outcomes: Outcomes, by: str, ending: str) -> bytes:
    """`by` heads the column of labels, which one fit alone does not have."""
    if ending == ".tex":
        return _as_latex(outcomes, by).encode()
    text = _as_csv(outcomes, by)
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _as_csv(outcomes: Outcomes, by: str) -> str:
    """A row for each fit and quantity, with every digit."""
    header = ["quantity", *ESTIMATES, *OF_THE_FIT]
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_STRINGS, lineterminator="\n")
    writer.writerow(map(_cell, [f"{by} (group)" if by in header else by] * bool(by) + header))
    for label, own in outcomes.items():
        for row in _rows(own):
            writer.writerow(map(_cell, [label] * bool(by) + [row.get(key) for key in header]))
    return text.getvalue()


def _rows(result: "FitResult | str") -> Iterator[dict[str, Any]]:
    if isinstance(result, str):
        yield {"warning": " ".join(_warnings(result))}
        return
    fit, warning = result.least_squares, " ".join(_warnings(result))
    facts = result.level, result.n, fit.chi2, fit.dof, fit.p_value, fit.noise_sd, result.verdict
    shared = dict(zip(OF_THE_FIT, (*facts, warning), strict=True))
    for name, own in result.as_frame().iterrows():
        yield {"quantity": name, **{key: float(own[key]) for key in ESTIMATES}, **shared}


def _cell(value: Any) -> Any:
    """A spreadsheet would run a text that starts like a formula, unless an apostrophe leads."""
    if not isinstance(value, str):
        return None if value is None or math.isnan(value) else value
    text = printable(value)
    is_formula = unicodedata.normalize("NFKC", text).lstrip().startswith(tuple("=+-@"))
    return "'" + text if is_formula and not PLAIN_NUMBER.fullmatch(text) else text or None


def _as_latex(outcomes: Outcomes, by: str) -> str:
    fits = {label: own for label, own in outcomes.items() if not isinstance(own, str)}
    first = next(iter(fits.values()))
    level = percent(first.level)
    meanings = {
        False: f"Frequentist: each error spans the {level} confidence interval.",
        True: f"Bayesian: the posterior mean, and the {level} credible interval.",
    }
    if all(own.bayesian is None for own in fits.values()):
        del meanings[True]
    tables = [summary.table_of_fits(fits, by, bayesian=bayesian) for bayesian in meanings]
    title = f"Fit of {first.title}."
    warnings = [
        f"{by} {label}: " * bool(by) + warning
        for label, own in outcomes.items()
        for warning in _warnings(own)
    ]
    if not by:
        return tabular(_turned(tables), " ".join([title, *meanings.values()]), warnings)
    both = zip(tables, meanings.values(), strict=True)
    return "\n".join(tabular(table, f"{title} {meaning}", warnings) for table, meaning in both)


def _turned(tables: list[Table]) -> Table:
    """One fit reads best with a row for each quantity and a column for each school."""
    schools = [dict(zip(own.header[1:], own.rows[0][1:], strict=True)) for own in tables]
    names = dict.fromkeys(name for own in schools for name in own)
    header = ["quantity", "frequentist", "Bayesian"][: len(tables) + 1]
    return Table(header, [[name, *(own.get(name, "") for own in schools)] for name in names])


def _warnings(result: "FitResult | str") -> list[str]:
    """What speaks against the numbers must travel with them."""
    if isinstance(result, str):
        return [f"Not fitted, since {result}."]
    alarms = (own for own in summary.lead(result) if isinstance(own, Fact) and own.alarm)
    return [f"{own.label}: {own.text}" for own in alarms]

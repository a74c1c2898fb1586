"""A verdict, and the rows of evidence behind it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from bothways.results.display import Block, Heading, Result, Table
from bothways.results.estimate import json_numbers
from bothways.results.rounding import plain

type Verdict = Literal["agree", "disagree", "inconclusive"]

ROWS_SHOWN = 12


@dataclass(frozen=True, kw_only=True)
class Row:
    """One comparison: `found` against `expected`, `distance` apart in `unit`, allowed `limit`.

    `detectable` says in words the smallest error that would have failed this row.
    """

    statistic: str
    parameter: str
    found: float
    expected: float
    distance: float
    limit: float
    unit: str = "standard errors"
    detectable: str = ""

    @property
    def passed(self) -> bool:
        return bool(abs(self.distance) <= self.limit)

    @property
    def strain(self) -> float:
        """The share of the limit that is used; infinite for a distance that is NaN."""
        return math.inf if math.isnan(self.distance) else abs(self.distance) / self.limit

    def as_json(self) -> dict[str, Any]:
        numbers = ("found", "expected", "distance", "limit")
        finite = {name: json_numbers(getattr(self, name)) for name in numbers}
        return vars(self) | finite | {"passed": self.passed}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Check(Result):
    """`reasons` are sentences on why the verdict is what it is, and on what else was seen."""

    verdict: Verdict
    rows: tuple[Row, ...]
    reasons: tuple[str, ...] = ()

    @property
    def failures(self) -> list[Row]:
        return sorted((row for row in self.rows if not row.passed), key=lambda row: -row.strain)

    def blocks(self) -> list[Block]:
        evidence = [evidence_table(self.rows)] if self.rows else []
        return [Heading(f"Verdict: {self.verdict}"), *evidence, *self.reasons]


def evidence_table(rows: Iterable[Row]) -> Table:
    """The worst row of each statistic, then other failures up to `ROWS_SHOWN` in all."""
    rows = list(rows)
    statistics = dict.fromkeys(row.statistic for row in rows)
    shown = [
        max((row for row in rows if row.statistic == statistic), key=lambda row: row.strain)
        for statistic in statistics
    ]
    others = [row for row in rows if not row.passed and row not in shown]
    shown += sorted(others, key=lambda row: -row.strain)[: max(ROWS_SHOWN - len(shown), 0)]
    cells = [
        (
            row.statistic,
            row.parameter,
            f"{plain(row.distance, 3 if abs(row.distance) >= 10 else 2)} {row.unit}".strip(),
            plain(row.limit, 2),
            "ok" if row.passed else "FAILED",
            row.detectable,
        )
        for row in shown
    ]
    header = ("statistic", "worst for", "off by", "limit", "", "could have shown")
    columns = len(header) if any(row.detectable for row in shown) else -1
    return Table(header[:columns], [row[:columns] for row in cells])

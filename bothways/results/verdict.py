"""A verdict, and the rows of evidence behind it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

from bothways.errors import InputError
from bothways.results.display import Block, Heading, Result, Table
from bothways.results.estimate import json_numbers
from bothways.results.rounding import plain

type Verdict = Literal["agree", "disagree", "inconclusive"]

ROWS_SHOWN = 12
UNCHECKED = "The {} could not be checked"
PRECEDENCE: tuple[Verdict | None, ...] = (None, "agree", "inconclusive", "disagree")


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
    """`reasons` are sentences on why the verdict is what it is, and on what else was seen.

    `not_run` names the comparisons that could not be made. They count for nothing, and if no
    other was made the verdict is None.
    """

    verdict: Verdict | None
    rows: tuple[Row, ...]
    reasons: tuple[str, ...] = ()
    not_run: tuple[str, ...] = ()

    @classmethod
    def skipped(cls, what: str, why: str) -> Self:
        reason = f"{UNCHECKED.format(what)}, since {why}."
        return cls(verdict=None, rows=(), reasons=(reason,), not_run=(what,))

    @classmethod
    def doubtful(cls, *reasons: str) -> Self:
        return cls(verdict="inconclusive", rows=(), reasons=reasons)

    @classmethod
    def mismatch(cls, statistic: str, parameter: str, reason: str) -> Self:
        """A difference of kind, which has no size."""
        row = Row(
            statistic=statistic,
            parameter=parameter,
            found=1.0,
            expected=0.0,
            distance=1.0,
            limit=0.5,
            unit="mismatch",
        )
        return cls(verdict="disagree", rows=(row,), reasons=(reason,))

    @property
    def findings(self) -> tuple[str, ...]:
        """The reasons, without those that only say why something was not run."""
        excuses = tuple(map(UNCHECKED.format, self.not_run))
        return tuple(reason for reason in self.reasons if not reason.startswith(excuses))

    @property
    def failures(self) -> list[Row]:
        return sorted((row for row in self.rows if not row.passed), key=lambda row: -row.strain)

    def blocks(self) -> list[Block]:
        evidence = [evidence_table(self.rows)] if self.rows else []
        heading = "No verdict" if self.verdict is None else f"Verdict: {self.verdict}"
        return [Heading(heading), *evidence, *self.reasons]


def combine(checks: Iterable[Check]) -> Check:
    """All the evidence under one verdict: disagree over inconclusive over agree over none."""
    checks = list(checks)
    if not checks:
        raise InputError("checks is empty: there is nothing to give a verdict on")
    checks_by_gravity = sorted(checks, key=lambda one: -PRECEDENCE.index(one.verdict))
    return Check(
        verdict=checks_by_gravity[0].verdict,
        rows=tuple(row for one in checks for row in one.rows),
        reasons=tuple(dict.fromkeys(text for one in checks_by_gravity for text in one.reasons)),
        not_run=tuple(dict.fromkeys(what for one in checks for what in one.not_run)),
    )


def _off_by(row: Row) -> str:
    unit = row.unit.replace("standard errors", "s.e.")
    return f"{plain(row.distance, 3 if abs(row.distance) >= 10 else 2)} {unit}".strip()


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
            _off_by(row),
            plain(row.limit, 2),
            "ok" if row.passed else "FAILED",
            row.detectable,
        )
        for row in shown
    ]
    header = ("statistic", "worst for", "off by", "limit", "", "could have shown")
    columns = len(header) if any(row.detectable for row in shown) else -1
    return Table(header[:columns], [row[:columns] for row in cells])

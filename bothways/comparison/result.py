"""The two sides in one table."""

from dataclasses import dataclass
from typing import Any

from bothways.results import (
    Answers,
    Block,
    Check,
    Estimate,
    Heading,
    Result,
    Solution,
    Table,
    Verdict,
)
from bothways.results.estimate import TITLES
from bothways.results.rounding import span, with_error

PARAMETERS_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Result):
    """`check` holds the evidence, and is None when nothing could be compared.

    `independent` is false when `analytic` is a reference worked out from the model's own density.
    Then only its posterior is new, and its `mle` and `map` are PyMC's.
    """

    n: int
    analytic: Solution | None
    pymc: Answers
    draws: Any
    check: Check | None
    independent: bool = True
    notes: tuple[str, ...] = ()

    @property
    def verdict(self) -> Verdict | None:
        return None if self.check is None else self.check.verdict

    def as_json(self) -> dict[str, Any]:
        exact = {"least_squares": None, "analytic": None}
        evidence = () if self.check is None else self.check.rows
        return {
            **(exact if self.analytic is None else exact_json(self.analytic)),
            "n": self.n,
            "verdict": self.verdict,
            "pymc": self.pymc.as_json(),
            "failures": [row.as_json() for row in evidence if not row.passed],
            "not_run": [] if self.check is None else list(self.check.not_run),
            "notes": [*self.notes, *(() if self.check is None else self.check.reasons)],
        }

    def answers(self) -> list[Block]:
        """The tables without the verdict."""
        exact = self.analytic
        blocks: list[Block] = []
        if exact is not None:
            blocks.append(exact.description())
            if exact.least_squares is not None:
                blocks += exact.least_squares.blocks()
        for kind in ("mle", "map", "posterior"):
            sides = {"PyMC": getattr(self.pymc, kind)}
            if exact is not None and (self.independent or kind == "posterior"):
                sides = {"exact": getattr(exact, kind)} | sides
            blocks += _side_by_side(
                {name: side for name, side in sides.items() if side is not None}
            )
        return blocks + ([] if exact is None else exact.extras())

    def blocks(self) -> list[Block]:
        verdict = [Heading("No verdict")] if self.check is None else self.check.blocks()
        return [*self.answers(), *verdict, *self.notes]


def exact_json(solution: Solution) -> dict[str, Any]:
    """A result as the commands print it, with the exact side alone."""
    least_squares = solution.least_squares
    return {
        "n": solution.n,
        "verdict": None,
        "prior": solution.prior,
        "method": solution.method,
        "least_squares": None if least_squares is None else least_squares.as_json(),
        "analytic": solution.as_json(),
        "pymc": None,
    }


def _side_by_side(sides: dict[str, Estimate]) -> list[Block]:
    if not sides:
        return []
    first = next(iter(sides.values()))
    names = first.names[:PARAMETERS_SHOWN]
    shown = [side.subset(names) if names != side.names else side for side in sides.values()]
    remarks = dict.fromkeys(remark for side in shown for remark in side.remarks())
    heading = Heading(f"{TITLES[first.kind]}, with its {first.interval_label()}")
    if all(side.absent for side in shown):
        return [Heading(TITLES[first.kind]), *remarks]
    values = [map(with_error, side.value, side.sd) for side in shown]
    intervals = [map(span, *side.interval().T, side.sd) for side in shown]
    header = ("parameter", *sides, *(f"{name} interval" for name in sides))
    table = Table(header, list(zip(names, *values, *intervals, strict=True)))
    rest = len(first.names) - len(names)
    return [heading, table, *([f"… and {rest:,} more parameters."] if rest else []), *remarks]

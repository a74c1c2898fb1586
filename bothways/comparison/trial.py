"""How one example fared on the test bench."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bothways.comparison.result import Comparison, exact_json
from bothways.results import DEFAULT_LEVEL, Block, Fact, Solution, Table, Verdict
from bothways.results.blocks import School
from bothways.results.rounding import with_error

CANNOT_RUN = "cannot run"


@dataclass(frozen=True)
class Summary:
    """An example in one row. `cells` are its first quantity and each school's value for that."""

    name: str
    cells: tuple[str, ...]
    verdict: str | None
    why_not: str


@dataclass(frozen=True, eq=False)
class Trial:
    """`comparison` is None if PyMC was not asked, or if the sampler gave the `error`."""

    name: str
    exact: Solution
    comparison: Comparison | None
    error: str = ""
    level: float = DEFAULT_LEVEL

    @property
    def verdict(self) -> Verdict | None:
        return None if self.comparison is None else self.comparison.verdict

    @property
    def draws(self) -> Any:
        return None if self.comparison is None else self.comparison.draws

    @property
    def reasons(self) -> tuple[str, ...]:
        if self.comparison is None or self.comparison.check is None:
            return (f"Cannot run: {self.error}.",) if self.error else ()
        return self.comparison.check.reasons

    def summary(self) -> Summary:
        first = self.exact.posterior.names[0]
        quantities = self.exact.frequentist[first], self.exact.posterior[first]
        cells = first, *(with_error(own.value, own.sd) for own in quantities)
        why_not = "" if self.verdict == "agree" else " ".join(self.reasons)
        return Summary(self.name, cells, CANNOT_RUN if self.error else self.verdict, why_not)

    def report(self, details: bool = False) -> list[Block]:
        """The table with the verdict, and for `details` all the rest."""
        if self.comparison is not None:
            more = self.comparison.detail_blocks() if details else []
            return [*self.comparison.blocks(), *more]
        if self.error:
            return [*self.reasons]
        more = self.exact.detail_blocks(self.level) if details else []
        return [*self.exact.table(self.level).blocks(), *more]

    def as_json(self) -> dict[str, Any]:
        if self.comparison is None:
            exact = exact_json(self.exact, self.level)
            return {"name": self.name, **exact, "notes": list(self.reasons)}
        return {"name": self.name, **self.comparison.as_json()}


def overview(summaries: Sequence[Summary]) -> list[Block]:
    """A row for each example, and then why any did not pass."""
    rows = [[own.name, *own.cells, own.verdict or ""] for own in summaries]
    failures = [Fact(own.name, own.why_not, alarm=True) for own in summaries if own.why_not]
    header = ["example", "quantity", "frequentist", "Bayesian mean", "verdict"]
    columns = len(header) if any(row[-1] for row in rows) else -1
    schools: list[School] = ["frequentist", "bayesian", ""]
    return [Table(header[:columns], [row[:columns] for row in rows], 2, schools), *failures]

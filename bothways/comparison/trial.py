"""How one example fared on the test bench."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bothways.comparison.result import Comparison, exact_json
from bothways.results import DEFAULT_LEVEL, Block, Fact, Solution, Table, Verdict
from bothways.results.blocks import School
from bothways.results.rounding import with_error

CANNOT_RUN = "cannot run"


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


def overview(trials: Sequence[Trial]) -> list[Block]:
    """A row for each example, with its first quantity, and then why any did not pass."""
    rows, failures = [], []
    for trial in trials:
        exact = trial.exact
        first = exact.posterior.names[0]
        quantities = exact.frequentist[first], exact.posterior[first]
        values = [with_error(own.value, own.sd) for own in quantities]
        rows.append([trial.name, first, *values, trial.verdict or CANNOT_RUN * bool(trial.error)])
        if trial.verdict != "agree" and trial.reasons:
            failures.append(Fact(trial.name, " ".join(trial.reasons), alarm=True))
    header = ["example", "quantity", "frequentist", "Bayesian mean", "verdict"]
    columns = len(header) if any(row[-1] for row in rows) else -1
    schools: list[School] = ["frequentist", "bayesian", ""]
    return [Table(header[:columns], [row[:columns] for row in rows], 2, schools), *failures]

"""How one example fared on the test bench."""

from dataclasses import dataclass
from typing import Any

from bothways.comparison.result import Comparison, exact_json
from bothways.results import Block, Heading, Solution, Verdict

CANNOT_RUN = "cannot run"


@dataclass(frozen=True, eq=False)
class Trial:
    """`comparison` is None if PyMC was not asked, or if the sampler gave the `error`."""

    name: str
    exact: Solution
    comparison: Comparison | None
    error: str = ""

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
        """The answers and the verdict; the statistics too if any failed, or for `details`."""
        if self.comparison is None:
            return [Heading("No verdict"), *self.reasons] if self.error else self.exact.blocks()
        if details or self.verdict != "agree" or self.comparison.check is None:
            return self.comparison.blocks()
        rows = self.comparison.check.rows
        passed = f"All {len(rows):,} comparisons are within their limits."
        if locations := [row for row in rows if row.statistic == "location"]:
            worst = max(locations, key=lambda row: row.strain)
            passed += f" In {worst.parameter}, the draws could have shown a {worst.detectable}."
        return [*self.comparison.answers(), Heading("Verdict: agree"), passed, *self.reasons]

    def as_json(self) -> dict[str, Any]:
        if self.comparison is None:
            return {"name": self.name, **exact_json(self.exact), "notes": list(self.reasons)}
        return {"name": self.name, **self.comparison.as_json()}

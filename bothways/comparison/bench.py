"""`bw.bench`: one sampler against the whole collection."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from bothways import examples
from bothways.comparison.compare import compare
from bothways.comparison.drawing import Sampler, SamplerError, require_sampler
from bothways.comparison.result import Comparison, exact_json
from bothways.results import Block, Heading, Shown, Solution, Table, Verdict

CANNOT_RUN = "cannot run"


@dataclass(frozen=True, eq=False)
class Trial:
    """One example. `comparison` is None if the sampler could not run it, and `error` says why."""

    name: str
    exact: Solution
    comparison: Comparison | None
    error: str = ""

    @property
    def verdict(self) -> Verdict | None:
        return None if self.comparison is None else self.comparison.verdict

    @property
    def outcome(self) -> str:
        return self.verdict or CANNOT_RUN

    @property
    def reason(self) -> str:
        if self.comparison is None or self.comparison.check is None:
            return self.error
        return "" if self.verdict == "agree" else next(iter(self.comparison.check.reasons), "")

    def as_json(self) -> dict[str, Any]:
        if self.comparison is None:
            return {"name": self.name, **exact_json(self.exact), "notes": [self.error]}
        return {"name": self.name, **self.comparison.as_json()}


@dataclass(frozen=True, eq=False, repr=False)
class Bench(Shown):
    trials: tuple[Trial, ...]

    @property
    def verdicts(self) -> dict[str, str]:
        """For each example its verdict, or "cannot run"."""
        return {trial.name: trial.outcome for trial in self.trials}

    @property
    def passed(self) -> bool:
        return all(trial.verdict == "agree" for trial in self.trials)

    def blocks(self) -> list[Block]:
        rows = [(trial.name, trial.outcome, trial.reason) for trial in self.trials]
        return [Heading("Test bench"), Table(("example", "verdict", "why"), rows)]


def bench(
    sampler: Sampler = "bothways",
    names: Iterable[str] | str | None = None,
    *,
    seed: int | None = None,
) -> Bench:
    """Run `sampler`, a name or a function from a `pm.Model` to draws, on the examples named."""
    return Bench(tuple(trials(sampler, names, seed)))


def trials(
    sampler: Sampler, names: Iterable[str] | str | None, seed: int | None
) -> Iterator[Trial]:
    require_sampler(sampler)
    names = [names] if isinstance(names, str) else names
    for example in [examples.get(name) for name in names or examples.EXAMPLES]:
        exact = example.exact()
        try:
            comparison = compare(example.model(), exact, seed=seed, sampler=sampler)
        except SamplerError as error:
            yield Trial(example.name, exact, None, str(error))
        else:
            yield Trial(example.name, exact, comparison)

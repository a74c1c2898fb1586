"""`bw.bench`: one sampler against the whole collection."""

from collections.abc import Iterable
from dataclasses import dataclass

from bothways import examples
from bothways.comparison.compare import compare
from bothways.comparison.drawing import Sampler, SamplerError
from bothways.comparison.trial import CANNOT_RUN, Trial, overview
from bothways.errors import InputError
from bothways.results import DEFAULT_LEVEL, Block, Result


@dataclass(frozen=True, eq=False, repr=False)
class Bench(Result):
    trials: tuple[Trial, ...]

    @property
    def verdicts(self) -> dict[str, str]:
        """For each example its verdict, or "cannot run"."""
        return {trial.name: trial.verdict or CANNOT_RUN for trial in self.trials}

    @property
    def passed(self) -> bool:
        return all(trial.verdict == "agree" for trial in self.trials)

    def blocks(self) -> list[Block]:
        return overview([trial.summary() for trial in self.trials])


def bench(
    sampler: Sampler = "bothways",
    names: Iterable[str] | str | None = None,
    *,
    seed: int | None = None,
) -> Bench:
    """Run `sampler`, a name or a function from a `pm.Model` to draws, on the examples named.

    Returns a table of verdicts, with a row for each example; by default all are run.

    >>> print(bw.bench("bothways", ["straight-line"], seed=1))
    """
    names = [names] if isinstance(names, str) else names
    chosen = [examples.get(name) for name in (examples.EXAMPLES if names is None else names)]
    if not chosen:
        raise InputError("names is empty: name an example, or leave it out to run them all")
    return Bench(tuple(run_trial(example, sampler, seed) for example in chosen))


def run_trial(
    example: examples.Example, sampler: Sampler, seed: int | None, level: float = DEFAULT_LEVEL
) -> Trial:
    exact = example.exact()
    try:
        comparison = compare(example.model(), exact, level=level, seed=seed, sampler=sampler)
    except SamplerError as error:
        return Trial(example.name, exact, None, str(error), level)
    return Trial(example.name, exact, comparison, level=level)

"""`bothways check`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bothways.cli.endings import show
from bothways.cli.options import (
    Details,
    Json,
    Level,
    Plots,
    Seed,
    print_json,
    require_folder,
    save_figures,
)
from bothways.progress import progress

if TYPE_CHECKING:
    from bothways.comparison.trial import Summary


def check(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: every example.")
    ] = None,
    level: Level = None,
    seed: Seed = None,
    sampler: Annotated[
        str, typer.Option(metavar="NAME", help="bothways, nuts, metropolis, slice, smc or advi.")
    ] = "bothways",
    exact_only: Annotated[bool, typer.Option("--exact-only", help="Skip the PyMC side.")] = False,
    details: Details = False,
    plots: Plots = None,
    json: Json = False,
) -> None:
    """Solve the examples both ways, and give each a verdict."""
    from bothways import examples
    from bothways.cli.workers import on_all_cores
    from bothways.results import DEFAULT_LEVEL
    from bothways.results.levels import checked_level

    chosen = [examples.get(name).name for name in dict.fromkeys(names or examples.EXAMPLES)]
    level = DEFAULT_LEVEL if level is None else checked_level(level)
    require_folder(plots)
    in_full = not json and (details or bool(names))
    job = _Job(None if exact_only else sampler, seed, level, plots, json, in_full, details)
    summaries, outputs = [], []
    with on_all_cores(job, chosen) as results:
        for number, name in enumerate(chosen, start=1):
            with progress(f"{name} ({number} of {len(chosen)})"):
                summary, output = next(results)
            summaries.append(summary)
            outputs.append(output)
            if in_full:
                show(output)
    failed = [own.name for own in summaries if own.verdict in ("disagree", "inconclusive")]
    if json:
        print_json(outputs)
    else:
        _conclude(summaries, failed, table=not in_full, count=len(chosen) > 1 and not exact_only)
    if failed:
        raise typer.Exit(1)


@dataclass(frozen=True)
class _Job:
    """All the work on one example, up to its printed form. With no `sampler` PyMC is not asked."""

    sampler: str | None
    seed: int | None
    level: float
    plots: Path | None
    json: bool
    in_full: bool
    details: bool

    def __call__(self, name: str) -> tuple["Summary", Any]:
        from bothways import examples
        from bothways.comparison import Trial
        from bothways.results import Heading
        from bothways.results.display import as_text

        example = examples.get(name)
        if self.sampler is None:
            trial = Trial(name, example.exact(), None, level=self.level)
        else:
            from bothways.comparison.bench import run_trial

            trial = run_trial(example, self.sampler, self.seed, self.level)
        if self.plots is not None:
            from bothways.plots import example_figures

            figures = example_figures(name, trial.exact, trial.draws, level=self.level)
            save_figures(self.plots, name, figures)
        if not self.in_full:
            return trial.summary(), trial.as_json() if self.json else None
        title = Heading(f"═══ {name} ".ljust(100, "═"))
        text = as_text([title, example.teaches, "", *trial.report(self.details)])
        return trial.summary(), text + "\n"


def _conclude(summaries: list["Summary"], failed: list[str], table: bool, count: bool) -> None:
    from bothways.comparison.trial import overview
    from bothways.results.display import as_text

    if table:
        hint = "These are the exact values. `bothways check NAME` shows an example in full."
        show(as_text([*overview(summaries), hint]))
    if count:
        passed = [own.name for own in summaries if own.verdict == "agree"]
        skipped = [own.name for own in summaries if own.name not in passed + failed]
        show(f"{len(passed)} of {len(summaries)} examples passed.")
        for label, which in (("Did not pass", failed), ("Could not be run", skipped)):
            if which:
                show(f"{label}: {', '.join(which)}.")

"""`bothways check`."""

from typing import Annotated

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
    from bothways.comparison import Trial
    from bothways.comparison.trial import overview
    from bothways.results import DEFAULT_LEVEL, Heading
    from bothways.results.display import as_text
    from bothways.results.levels import checked_level

    chosen = [examples.get(name) for name in dict.fromkeys(names or examples.EXAMPLES)]
    level = DEFAULT_LEVEL if level is None else checked_level(level)
    require_folder(plots)
    one_by_one = not json and (details or bool(names))
    trials = []
    for number, example in enumerate(chosen, start=1):
        with progress(f"{example.name} ({number} of {len(chosen)})"):
            if exact_only:
                trial = Trial(example.name, example.exact(), None, level=level)
            else:
                from bothways.comparison.bench import run_trial

                trial = run_trial(example, sampler, seed, level)
            if plots is not None:
                from bothways.plots import example_figures

                save_figures(
                    plots,
                    trial.name,
                    example_figures(trial.name, trial.exact, trial.draws, level=level),
                )
        trials.append(trial)
        if one_by_one:
            title = Heading(f"═══ {example.name} ".ljust(100, "═"))
            show(as_text([title, example.teaches, "", *trial.report(details)]) + "\n")
    failed = [trial.name for trial in trials if trial.verdict in ("disagree", "inconclusive")]
    if json:
        print_json([trial.as_json() for trial in trials])
    elif not one_by_one:
        hint = "These are the exact values. `bothways check NAME` shows an example in full."
        show(as_text([*overview(trials), hint]))
    if not json and len(trials) > 1 and not exact_only:
        skipped = [trial.name for trial in trials if trial.verdict is None]
        show(f"{len(trials) - len(failed) - len(skipped)} of {len(trials)} examples passed.")
        for label, which in (("Did not pass", failed), ("Could not be run", skipped)):
            if which:
                show(f"{label}: {', '.join(which)}.")
    if failed:
        raise typer.Exit(1)

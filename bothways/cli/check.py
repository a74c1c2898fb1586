"""`bothways check`."""

from typing import Annotated

import typer

from bothways.cli.endings import show
from bothways.cli.options import Json, Plots, Seed, print_json, require_folder, save_figures
from bothways.progress import progress


def check(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: every example.")
    ] = None,
    seed: Seed = None,
    sampler: Annotated[
        str, typer.Option(metavar="NAME", help="bothways, nuts, metropolis, slice, smc or advi.")
    ] = "bothways",
    exact_only: Annotated[bool, typer.Option("--exact-only", help="Skip the PyMC side.")] = False,
    details: Annotated[
        bool, typer.Option("--details", help="Show the statistics even when they all pass.")
    ] = False,
    plots: Plots = None,
    json: Json = False,
) -> None:
    """Solve the examples both ways, and give each a verdict."""
    from bothways import examples
    from bothways.comparison import Trial
    from bothways.results import Heading
    from bothways.results.display import as_text

    chosen = [examples.get(name) for name in dict.fromkeys(names or examples.EXAMPLES)]
    require_folder(plots)
    trials = []
    for number, example in enumerate(chosen, start=1):
        with progress(f"{example.name} ({number} of {len(chosen)})"):
            if exact_only:
                trial = Trial(example.name, example.exact(), None)
            else:
                from bothways.comparison.bench import run_trial

                trial = run_trial(example, sampler, seed)
            if plots is not None:
                from bothways.plots import example_figures

                save_figures(
                    plots, trial.name, example_figures(trial.name, trial.exact, trial.draws)
                )
        trials.append(trial)
        if not json:
            title = Heading(f"═══ {example.name} ".ljust(100, "═"))
            show(as_text([title, example.teaches, *trial.report(details)]) + "\n")
    failed = [trial.name for trial in trials if trial.verdict in ("disagree", "inconclusive")]
    if json:
        print_json([trial.as_json() for trial in trials])
    elif len(trials) > 1 and not exact_only:
        skipped = [trial.name for trial in trials if trial.verdict is None]
        show(f"{len(trials) - len(failed) - len(skipped)} of {len(trials)} examples passed.")
        for label, which in (("Did not pass", failed), ("Could not be run", skipped)):
            if which:
                show(f"{label}: {', '.join(which)}.")
    if failed:
        raise typer.Exit(1)

"""`bothways study`."""

from pathlib import Path
from typing import Annotated

import typer

from bothways.cli.endings import show
from bothways.cli.options import Json, Plots, Seed, print_json, require_folder, save_figures


def study(
    name: Annotated[str, typer.Argument(help="An example; see `bothways list`.")],
    n: Annotated[
        int | None, typer.Option("--n", min=1, metavar="N", help="How many experiments.")
    ] = None,
    seed: Seed = None,
    plots: Plots = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a row for each experiment.")
    ] = None,
    json: Json = False,
) -> None:
    """Repeat an example's experiment, and hold the outcome to theory."""
    from bothways import examples
    from bothways.fitting.report.files import require_writable, written

    example = examples.get(name)
    require_folder(plots)
    require_writable([] if csv is None else [("--csv", csv, False)], [])
    result = example.repeat(n, seed)
    if csv is not None:
        with written(csv) as draft:
            result.as_frame().to_csv(draft, index=False)
    if plots is not None:
        from bothways.plots import study_figures

        save_figures(plots, f"{name}-study", study_figures(name, result))
    if json:
        print_json({"name": name, **result.as_json()})
    else:
        show(f"{name}: {example.teaches}\n\n{result}")
    if result.verdict in ("disagree", "inconclusive"):
        raise typer.Exit(1)

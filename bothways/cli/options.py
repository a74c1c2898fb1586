"""Options that several commands share."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from bothways.cli.endings import show

Json = Annotated[bool, typer.Option("--json", help="Print JSON, with every digit.")]
Details = Annotated[bool, typer.Option("--details", help="Show every estimate and every check.")]
Seed = Annotated[int | None, typer.Option(min=0, metavar="N", help="Makes the run repeatable.")]
Level = Annotated[
    float | None,
    typer.Option(
        metavar="FRACTION", help="The level of the intervals, such as 0.95; 0.6827 if left out."
    ),
]
Plots = Annotated[Path | None, typer.Option(metavar="DIR", help="Write the figures here.")]


def print_json(result: Any) -> None:
    show(json.dumps(result, indent=2, allow_nan=False))


def require_folder(folder: Path | None) -> None:
    """Refuse a folder for figures that cannot be written, before any long work."""
    from bothways.fitting.report.files import require_writable

    if folder is not None:
        require_writable([("--plots", folder / "figure.png", True)], [])


def save_figures(folder: Path, prefix: str, figures: Mapping[str, Any]) -> None:
    from bothways.fitting.report.files import written

    for stem, figure in figures.items():
        with written(folder / f"{prefix}-{stem}.png") as draft:
            figure.savefig(draft, format="png", dpi=150)

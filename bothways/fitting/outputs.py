"""The files that a fit writes: checked before it starts, and written after it ends."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bothways.errors import InputError
from bothways.fitting.datasets import Source
from bothways.fitting.options import Options, flag
from bothways.fitting.report.files import require_writable, written
from bothways.fitting.report.glyphs import missing_glyphs

if TYPE_CHECKING:
    from bothways.fitting.result import FitResult

FIGURES = ("fit", "posterior", "contours")
OUTPUTS, MOST_WRITTEN = ("report", "plots", "save"), 200
FORMATS = ("png", "pdf")


def check_outputs(each: Sequence[Options], sources: Sequence[Source]) -> None:
    targets = []
    for options in each:
        targets += [("--report", options.report, False), ("--save", options.save, False)]
        if options.plots is not None:
            targets += [("--plots", path, True) for path in _figure_paths(options.plots, FIGURES)]
    inputs = [*(own.content for own in sources), each[0].cov]
    require_writable([t for t in targets if t[1] is not None], inputs)


def for_group(options: Options, labels: list[str]) -> list[Options]:
    """Each fit writes its own files, such as report-2.html, and its own folder of figures."""
    given = {name: own for name in OUTPUTS if (own := getattr(options, name)) is not None}
    if not given:
        return [options] * len(labels)
    if len(labels) > MOST_WRITTEN:
        raise InputError(
            f"{flag(next(iter(given)))} writes for each fit, and for at most {MOST_WRITTEN}, "
            f"but there are {len(labels):,}: choose some with --where"
        )
    stems = [re.sub(r"[^\w-]+", "_", label)[:60] for label in labels]
    if len({stem.casefold() for stem in stems}) < len(stems):
        stems = [f"{number}-{stem}" for number, stem in enumerate(stems, 1)]

    def path(name: str, stem: str) -> Any:
        start, ending = os.path.splitext(given[name])
        return Path(given[name], stem) if name == "plots" else f"{start}-{stem}{ending}"

    return [replace(options, **{name: path(name, stem) for name in given}) for stem in stems]


def write_outputs(result: "FitResult") -> list[str]:
    """Returns a sentence for each output."""
    with missing_glyphs() as remarks:
        said = _write(result)
    return [*said, *remarks]


def _write(result: "FitResult") -> list[str]:
    options, said = result.options, []
    if options.save is not None and result.draws is None:
        said.append(f"There are no draws, so {options.save} was not written.")
    elif options.save is not None:
        with written(options.save) as path:
            result.draws.to_netcdf(path, engine="h5netcdf")
        said.append(f"Saved the draws in {options.save}.")
    if options.plots is not None:
        for name, figure in result.figures.items():
            for target in _figure_paths(options.plots, [name]):
                with written(target) as path:
                    figure.savefig(path, format=target.suffix[1:], dpi=200)
        names = ", ".join(result.figures)
        said.append(f"Wrote the figures ({names}) to {options.plots}, as PNG and PDF.")
    if options.report is not None:
        from bothways.fitting.report.page import page_of

        page = page_of(result)
        with written(options.report) as path:
            path.write_text(page, encoding="utf-8", errors="backslashreplace")
        said.append(f"Wrote the report to {options.report}.")
    return said


def _figure_paths(folder: Any, names: Any) -> list[Path]:
    return [Path(folder, f"{name}.{ending}") for name in names for ending in FORMATS]

"""The files that a fit writes: checked before it starts, and written after it ends."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bothways as bw
from bothways.errors import InputError
from bothways.fitting.datasets import Source
from bothways.fitting.options import Options, flag
from bothways.fitting.report.files import require_writable, written
from bothways.fitting.report.glyphs import missing_glyphs
from bothways.fitting.report.table import Outcomes, ending_of, table_file

if TYPE_CHECKING:
    from bothways.fitting.many import FitResults
    from bothways.fitting.result import FitResult

FIGURES = ("fit", "posterior", "contours")
OUTPUTS, MOST_WRITTEN = ("report", "plots", "save"), 200
FORMATS = ("png", "pdf")


def check_outputs(whole: Options, sources: Sequence[Source], each: Sequence[Options] = ()) -> None:
    """`each` has the options of every fit, where there are several."""
    targets = [("--table", whole.table, False)]
    if whole.table is not None:
        ending_of(whole.table)
    if each and whole.plots is not None:
        targets += [("--plots", path, True) for path in _figure_paths(whole.plots, ["fit"])]
    for options in each or [whole]:
        targets += [("--report", options.report, False), ("--save", options.save, False)]
        if options.plots is not None:
            targets += [("--plots", path, True) for path in _figure_paths(options.plots, FIGURES)]
    inputs = [*(own.content for own in sources), whole.cov]
    require_writable([t for t in targets if t[1] is not None], inputs)


def for_group(options: Options, labels: list[str]) -> list[Options]:
    """Each fit writes its own files, such as report-2.html, and its own folder of figures."""
    options = replace(options, table=None)  # there is one for them all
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


def write_overview(results: "FitResults", options: Options) -> list[str]:
    """The outputs that hold several fits together."""
    said = _write_table(results.outcomes, results.by, options.table)
    if options.plots is not None:
        with missing_glyphs():  # each fit has said so already
            _write_figure(bw.plots.fit(results).figure, options.plots, "fit")
        said.append(f"Wrote one figure of all the fits to {options.plots}, as PNG and PDF.")
    return said


def _write_table(outcomes: Outcomes, by: str, target: Any) -> list[str]:
    if target is None:
        return []
    content = table_file(outcomes, by, ending_of(target))
    with written(target) as path:
        path.write_bytes(content)
    return [f"Wrote the table to {target}."]


def _write_figure(figure: Any, folder: Any, name: str) -> None:
    for target in _figure_paths(folder, [name]):
        with written(target) as path:
            figure.savefig(path, format=target.suffix[1:], dpi=200)


def _write(result: "FitResult") -> list[str]:
    options = result.options
    said = _write_table({"": result}, "", options.table)
    if options.save is not None and result.draws is None:
        said.append(f"There are no draws, so {options.save} was not written.")
    elif options.save is not None:
        with written(options.save) as path:
            result.draws.to_netcdf(path, engine="h5netcdf")
        said.append(f"Saved the draws in {options.save}.")
    if options.plots is not None:
        for name, figure in result.figures.items():
            _write_figure(figure, options.plots, name)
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

"""The files that a fit writes: checked before it starts, and written after it ends."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from bothways.fitting.options import Options
from bothways.fitting.report.files import require_writable, written
from bothways.fitting.report.glyphs import missing_glyphs

if TYPE_CHECKING:
    from bothways.fitting.result import FitResult

FIGURES = ("fit", "posterior", "contours")
FORMATS = ("png", "pdf")


def check_outputs(options: Options, source: Any) -> None:
    targets = [("--report", options.report, False), ("--save", options.save, False)]
    if options.plots is not None:
        targets += [("--plots", path, True) for path in _figure_paths(options.plots, FIGURES)]
    require_writable([t for t in targets if t[1] is not None], inputs=[source, options.cov])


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

"""`bothways fit`."""

import json
from typing import Annotated, Any

import typer

from bothways.cli.endings import show

DATA, ERRORS, MODEL, OUTPUT = "Data", "Errors", "Model", "Output"


def option(name: str, panel: str, explanation: str, metavar: str | None = None) -> Any:
    return typer.Option(
        name, help=explanation, metavar=metavar, rich_help_panel=panel, show_default=False
    )


def fit(
    model: Annotated[str, typer.Argument(help="line, polynomial, linear, gaussian or curve.")],
    file: Annotated[str, typer.Argument(help="A text table or a workbook; - reads stdin.")],
    x: Annotated[
        list[str] | None, option("--x", DATA, "The x column; repeat it for linear.", "COLUMN")
    ] = None,
    y: Annotated[str | None, option("--y", DATA, "The measured column.", "COLUMN")] = None,
    sheet: Annotated[str | None, option("--sheet", DATA, "A workbook's sheet.", "NAME")] = None,
    header_row: Annotated[
        int | None, option("--header-row", DATA, "The row with the names; 0 for none.", "N")
    ] = None,
    date_format: Annotated[
        str | None, option("--date-format", DATA, "How dates are written: %d/%m/%Y.", "FORMAT")
    ] = None,
    sigma: Annotated[
        str | None,
        option("--sigma", ERRORS, "The error on y; estimated if left out.", "COLUMN|NUMBER"),
    ] = None,
    x_sigma: Annotated[
        str | None, option("--x-sigma", ERRORS, "The error on x, for line.", "COLUMN|NUMBER")
    ] = None,
    cov: Annotated[
        str | None, option("--cov", ERRORS, "The covariance matrix of y.", "FILE")
    ] = None,
    offset_error: Annotated[
        str | None, option("--offset-error", ERRORS, "An error that shifts every y.", "NUMBER")
    ] = None,
    scale_error: Annotated[
        str | None,
        option("--scale-error", ERRORS, "An error that scales every y: 0.02 or 2%.", "FRACTION"),
    ] = None,
    poisson: Annotated[bool, option("--poisson", ERRORS, "y holds counts.")] = False,
    degree: Annotated[int | None, option("--degree", MODEL, "A polynomial's degree.", "N")] = None,
    no_intercept: Annotated[
        bool, option("--no-intercept", MODEL, "Leave the constant out of linear.")
    ] = False,
    formula: Annotated[
        str | None, option("--formula", MODEL, 'A curve, such as "A*exp(-t/tau)+c".', "TEXT")
    ] = None,
    start: Annotated[
        list[str] | None, option("--start", MODEL, "A starting value; repeatable.", "NAME=VALUE")
    ] = None,
    fix: Annotated[
        list[str] | None, option("--fix", MODEL, "Hold a parameter; repeatable.", "NAME=VALUE")
    ] = None,
    prior: Annotated[
        list[str] | None,
        option("--prior", MODEL, 'Such as "tau=LogNormal(0,1)"; repeatable.', "NAME=PRIOR"),
    ] = None,
    no_search: Annotated[
        bool, option("--no-search", MODEL, "Keep to the optimum that --start leads to.")
    ] = False,
    at: Annotated[
        list[str] | None, option("--at", OUTPUT, "Predict at this x; repeatable.", "X")
    ] = None,
    exact_only: Annotated[bool, option("--exact-only", OUTPUT, "Skip the PyMC side.")] = False,
    no_sample: Annotated[
        bool, option("--no-sample", OUTPUT, "Stop after the point estimates.")
    ] = False,
    seed: Annotated[int | None, option("--seed", OUTPUT, "Makes the draws repeat.", "N")] = None,
    as_json: Annotated[bool, option("--json", OUTPUT, "Print JSON, with every digit.")] = False,
    report: Annotated[
        str | None, option("--report", OUTPUT, "Write a page to hand in.", "FILE.html")
    ] = None,
    plots: Annotated[
        str | None, option("--plots", OUTPUT, "Write the figures as PNG and PDF.", "DIR")
    ] = None,
    save: Annotated[
        str | None, option("--save", OUTPUT, "Write the draws as ArviZ netCDF.", "FILE.nc")
    ] = None,
) -> None:
    """Fit your own measurements, and get the errors both ways."""
    from bothways import fitting

    result = fitting.fit(
        model, file, x=x, y=y, sheet=sheet, header_row=header_row, date_format=date_format,
        sigma=sigma, x_sigma=x_sigma, cov=cov, poisson=poisson,
        offset_error=offset_error, scale_error=scale_error,
        degree=degree, intercept=not no_intercept, formula=formula,
        start=start, fix=fix, prior=prior, search=not no_search,
        at=at, exact_only=exact_only, sample=not no_sample, seed=seed,
        report=report, plots=plots, save=save,
    )  # fmt: skip
    show(json.dumps(result.as_json(), indent=2, allow_nan=False) if as_json else result)
    if not result.succeeded:
        raise typer.Exit(1)

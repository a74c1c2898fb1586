"""`bothways fit`. Its options are those listed in `bothways.fitting.options`."""

from inspect import Parameter
from typing import Annotated, Any

import typer

import bothways as bw
from bothways.cli.endings import show
from bothways.cli.options import Details, Json, print_json
from bothways.fitting.option import Option, spell_out_keywords
from bothways.fitting.options import OPTIONS

TYPES = {
    "one": str | None,
    "whole": int | None,
    "level": float | None,
    "several": list[str] | None,
    "pairs": list[str] | None,
    "switch": bool,
    "switch on": bool,
}


def fit(
    model: Annotated[
        str, typer.Argument(help="line, polynomial, linear, gaussian, curve or density.")
    ],
    files: Annotated[list[str], typer.Argument(help="Text tables or workbooks; - reads stdin.")],
    json: Json = False,
    details: Details = False,
    **options: Any,
) -> None:
    """Fit your own measurements, and get the errors both ways."""
    turned_off = {name: not on for name, on in options.items() if OPTIONS[name].form == "switch on"}
    result = bw.fit(model, files if files[1:] else files[0], **options | turned_off)
    if json:
        print_json(result.as_json())
    else:
        show(result.details() if details else result)
    if not result.succeeded:
        raise typer.Exit(1)


def _parameter(name: str, own: Option) -> Parameter:
    described = typer.Option(own.flag(name), help=own.help, metavar=own.metavar, show_default=False)
    kind = TYPES[own.form]
    default = False if kind is bool else None
    annotation = Annotated[kind, described]  # type: ignore[valid-type]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


spell_out_keywords(fit, (_parameter(name, own) for name, own in OPTIONS.items()))

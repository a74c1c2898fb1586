"""The commands. Each imports what it needs only when it runs."""

from typing import Annotated

import typer

import bothways
from bothways.cli.check import check
from bothways.cli.fit import fit
from bothways.cli.learn import learn
from bothways.cli.listing import list_examples
from bothways.cli.study import study

app = typer.Typer(
    help="Solve an estimation problem by closed form and by PyMC, and check one against the other.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"bothways {bothways.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


app.command("list")(list_examples)
for command in (check, fit, study, learn):
    app.command()(command)

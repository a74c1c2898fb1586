"""The `bothways` command. Each command imports what it needs only when it runs."""

import sys

import typer

from bothways.cli.check import check
from bothways.cli.fit import fit
from bothways.cli.learn import learn
from bothways.cli.listing import list_examples
from bothways.cli.study import study
from bothways.errors import InputError
from bothways.results.display import printable

BAD_INPUT = 2

app = typer.Typer(
    help="Solve an estimation problem by closed form and by PyMC, and check one against the other.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("list")(list_examples)
for command in (check, fit, study, learn):
    app.command()(command)


def main() -> None:
    # Tables use ± and χ², which a Windows pipe cannot hold unless it is told to.
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="bothways")
    except (InputError, OSError) as error:
        print(f"bothways: {printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)

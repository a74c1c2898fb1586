"""The commands. Each imports what it needs only when it runs."""

import typer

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
app.command("list")(list_examples)
for command in (check, fit, study, learn):
    app.command()(command)

"""`bothways learn`."""

from typing import Annotated

import typer

from bothways.errors import InputError
from bothways.teaching.course import LESSONS, find

NAMES = ", ".join(f"{lesson.number} {lesson.name}" for lesson in LESSONS)


def learn(
    lesson: Annotated[
        str | None, typer.Argument(help=f"A number or a name: {NAMES}. Default: the contents.")
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="Default: 2718, or else a free one."),
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
    edit: Annotated[
        bool, typer.Option("--edit", help="Edit the lesson's code, on a copy in this folder.")
    ] = False,
) -> None:
    """Open the interactive lessons in a browser. They need no network."""
    from bothways.notebooks import _server

    chosen = None if lesson is None else find(lesson)
    if not edit:
        _server.serve(chosen, port, not no_browser)
    elif chosen is None:
        raise InputError(f"--edit needs a lesson, by number or name: {NAMES}")
    else:
        _server.edit(chosen, port, not no_browser)

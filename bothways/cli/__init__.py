"""The `bothways` command. Nothing slow is imported until Ctrl-C is taken care of."""

import atexit
import gc
import sys
from typing import Any

from bothways.cli.endings import ending_quietly


def main() -> None:
    atexit.register(gc.freeze)  # or Python spends a tenth of a second sweeping pandas as it ends
    # Tables use ± and χ², which a Windows pipe cannot hold unless it is told to.
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with ending_quietly():
        from bothways.cli.commands import app

        app(prog_name="bothways")


def __getattr__(name: str) -> Any:
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from bothways.cli.commands import app

    return app

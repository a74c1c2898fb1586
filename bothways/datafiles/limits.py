"""How large a file may be. docs/data-files.md states the same figures."""

from bothways.errors import InputError

LIMITS = {
    "bytes": 250_000_000,
    "rows": 5_000_000,
    "columns": 5_000,
    "cells": 30_000_000,
    "characters in a row": 200_000,
    "bytes when unpacked": 250_000_000,
    "rows in a sheet": 1_048_576,
    "cells in a sheet": 5_000_000,
}

# The table must start within these, because its layout is found from them alone.
HEAD_ROWS = 2_000
HEAD_CHARACTERS = 400_000


def within(what: str, count: int) -> None:
    if count > LIMITS[what]:
        raise InputError(f"it has more than the limit of {LIMITS[what]:,} {what}")

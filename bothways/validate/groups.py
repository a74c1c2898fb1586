"""Input of the problems whose data come in groups."""

from typing import Any

from bothways.errors import InputError
from bothways.validate.arrays import Array, numbers, squarable


def pairs_input(y: Any) -> Array:
    table = numbers("y", y)
    if table.ndim != 2 or table.shape[1] != 2 or not len(table):
        raise InputError(
            f"y must have a row of two readings for each pair, but it has shape {table.shape}"
        )
    return squarable("y", table)

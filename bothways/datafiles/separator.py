"""Which separator a text file uses: the one under which its first rows make the best table."""

import re

import numpy as np
import pyarrow.compute as pc

from bothways.datafiles import arrow, spelling
from bothways.datafiles.arrow import Texts
from bothways.datafiles.grid import NO_SEPARATOR, SPACES, Grid
from bothways.datafiles.layout import Layout, find_layout
from bothways.datafiles.limits import HEAD_CHARACTERS, HEAD_ROWS
from bothways.datafiles.spelling import is_value
from bothways.datafiles.text import split

SEPARATORS = ("\t", ";", "|", ",", SPACES, NO_SEPARATOR)  # the earlier wins a tie


def parse(lines: Texts) -> tuple[Grid, Layout | None]:
    fit = np.searchsorted(arrow.lengths(lines[:HEAD_ROWS]).cumsum(), HEAD_CHARACTERS)
    head = arrow.take(lines, np.arange(fit))
    content = arrow.characters(head)
    trials = [
        (separator, False)
        for separator in SEPARATORS
        if separator.encode() in content or (separator == SPACES and b"\t" in content)
    ]
    if _joined_times(head) != head:
        trials.insert(-1, (SPACES, True))
    scored = []
    for separator, join in trials:
        grid = split(_joined_times(head) if join else head, separator, trial=True)
        layout = find_layout(grid)
        scored.append((_score(grid, layout), separator, join, layout))
    _, separator, join, layout = max(scored, key=lambda trial: trial[0])
    return split(_joined_times(lines) if join else lines, separator), layout


def _joined_times(lines: Texts) -> Texts:
    """With each date and its time made one word."""
    return pc.replace_substring_regex(lines, f"({spelling.ANY_DAY}) ({spelling.CLOCK})", r"\1T\2")


def _score(grid: Grid, layout: Layout | None) -> tuple[float, float]:
    """The rows of data that split cleanly, and a little more for a header that fits them."""
    if layout is None or (layout.width == 1 and grid.separator != NO_SEPARATOR):
        return -1, 0
    rows = [row for i, row in enumerate(grid.head()) if i >= layout.start and not grid.comments[i]]
    clean = [row for row in rows if any(map(is_value, row)) and not any(map(_is_several, row))]
    score: float = sum(len(row) == layout.width for row in clean)
    if layout.header is not None:
        if grid.separator != NO_SEPARATOR:
            score += 1.5
        elif re.search(r"\S,\S|[;\t]", layout.names[0]):  # the header of several columns
            score = 0
        elif not grid.comments[layout.header]:
            score += 0.5
    if grid.separator == "," and layout.header is None:
        score -= 0.5 * any(map(is_cut_at_decimal_commas, rows))
    return score, len(clean)


def _is_several(cell: str) -> bool:
    """Whether a cell is numbers with another separator left between or beside them."""
    if not cell or is_value(cell):
        return cell.endswith(",")
    pieces = re.split(r",?\s+|[;|]", cell.strip(",;|"))
    return all(is_value(piece) or not piece for piece in pieces) and any(pieces)


def is_cut_at_decimal_commas(row: list[str]) -> bool:
    """Whole numbers only, of which one reads like half a number: the 05 of 9,05 or -0 of -0,4."""
    whole = all(re.fullmatch("-?[0-9]+", cell) for cell in row)
    return whole and ("-0" in row[:-1] or any(re.match("0[0-9]", cell) for cell in row[1:]))

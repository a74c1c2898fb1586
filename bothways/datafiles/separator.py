"""Which separator a text file uses: the one under which its first rows make the best table."""

import re
from itertools import accumulate

from bothways.datafiles import spelling
from bothways.datafiles.grid import ONE_COLUMN, SPACES, Grid, Record
from bothways.datafiles.layout import Layout, find_layout, no_table
from bothways.datafiles.limits import HEAD_CHARACTERS, HEAD_ROWS, within
from bothways.datafiles.spelling import is_value
from bothways.datafiles.text import grid_of, records_of, start_of_row

SEPARATORS = ("\t", ";", "|", ",", SPACES, ONE_COLUMN)  # the earlier wins a tie


def parse(text: str, header_row: int | None) -> tuple[Grid, Layout]:
    first = header_row or 1
    lines = text[start_of_row(text, first) : start_of_row(text, first + HEAD_ROWS)].split("\n")
    within("characters in a row", max(map(len, lines), default=0))
    lines = lines[: sum(size <= HEAD_CHARACTERS for size in accumulate(map(len, lines)))]
    head = "\n".join(lines)
    present = {*head, ONE_COLUMN, *(SPACES if "\t" in head else "")}
    trials = [(separator, False) for separator in SEPARATORS if separator in present]
    if SPACES in present and re.search(spelling.DAY + "|[AP]M", head):
        trials.insert(-1, (SPACES, True))  # with a date and its time as one cell
    scored = []
    for separator, join_dates in trials:
        records = records_of(lines, first, separator, join_dates)
        layout = find_layout(records, separator, header_row)
        if layout and (layout.usual > 1 or separator == ONE_COLUMN):
            scored.append((_score(records, layout, separator), separator, join_dates, layout))
            if scored[-1][0][0] > len(records):  # a header, and every other row is clean
                break
    if not scored:
        raise no_table(header_row, cut_short=len(lines) > HEAD_ROWS)
    _, separator, join_dates, layout = max(scored, key=lambda trial: trial[0])
    within("columns", layout.width)
    return grid_of(text, layout, separator, join_dates), layout


def _score(records: list[Record], layout: Layout, separator: str) -> tuple[float, int]:
    """The rows of data that split cleanly, and a little more for a header that fits them."""
    rows = [row.cells for row in records if row.number >= layout.start and not row.is_comment]
    clean = [row for row in rows if any(map(is_value, row)) and not any(map(_is_several, row))]
    score: float = sum(len(row) == layout.usual for row in clean)
    if layout.header is None:
        score -= 0.5 * (separator == "," and any(map(is_cut_at_decimal_commas, rows)))
    elif separator != ONE_COLUMN:
        score += 1.5 * (len(layout.names) > layout.numeric[-1])
    elif re.search(r"\S,\S|[;\t]", layout.names[0]):  # the header of several columns
        score = 0
    elif not layout.header.is_comment:
        score += 0.5
    return score, len(clean)


def _is_several(cell: str) -> bool:
    """Whether a cell is numbers with another separator left between or beside them."""
    if not cell or is_value(cell):
        return cell.endswith(",")
    if cell in (",", ";", "|"):
        return True
    pieces = re.split(r",?\s+|[;|]", cell.strip(",;|"))
    return all(is_value(piece) or not piece for piece in pieces) and any(pieces)


def is_cut_at_decimal_commas(row: list[str]) -> bool:
    """Whole numbers only, of which one reads like half a number: the 05 of 9,05 or -0 of -0,4."""
    whole = all(re.fullmatch("-?[0-9]+", cell) for cell in row)
    return whole and ("-0" in row[:-1] or any(re.match("0[0-9]", cell) for cell in row[1:]))

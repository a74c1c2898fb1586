"""Where the table starts, and what its columns are called, from a file's first rows."""

import re
from collections import Counter
from dataclasses import dataclass

from bothways.datafiles import spelling
from bothways.datafiles.grid import ONE_COLUMN, SPACES, Record
from bothways.datafiles.limits import HEAD_ROWS
from bothways.datafiles.spelling import has_numbers, is_meant_as_value, is_missing, is_value
from bothways.errors import InputError

type Cells = list[str]
type Places = tuple[int, ...]


@dataclass(frozen=True)
class Layout:
    numeric: Places  # where a typical row has numbers or dates
    usual: int  # a typical row's number of cells
    start: int  # the number of the first row of data
    header: Record | None
    names: Cells
    above: list[Record]  # the other rows above the data
    beside: dict[int, Cells]  # by number, rows next to the header that could as well have been it

    @property
    def width(self) -> int:
        return max(self.usual, len(self.names))


def no_table(header_row: int | None, cut_short: bool) -> InputError:
    if header_row:
        return InputError(f"it has no table of numbers with its header in row {header_row}")
    where = f" in its first {HEAD_ROWS:,} rows; give --header-row" if cut_short else ""
    return InputError(f"it has no rows of data with numbers{where}")


def places_of_values(cells: Cells) -> Places:
    return tuple(place for place, cell in enumerate(cells) if cell and is_meant_as_value(cell))


def find_layout(records: list[Record], separator: str, header_row: int | None) -> Layout | None:
    """None if there is no table. With a `header_row` from 1, the records start at that row."""
    rows = [row for row in records if any(row.cells)]
    shapes = [
        () if row.is_comment or row.number == header_row else places_of_values(row.cells)
        for row in rows
    ]
    weights: dict[Places, float] = {}
    for row, shape in zip(rows, shapes, strict=True):
        if shape:
            weights[shape] = weights.get(shape, 0) + _weight(row.cells, shape)
    if not weights:
        return None
    numeric = max(weights, key=weights.__getitem__)
    typical = [row for row, shape in zip(rows, shapes, strict=True) if shape == numeric]
    usual = Counter(len(row.cells) for row in typical).most_common(1)[0][0]
    widest = max(
        len(row.cells) for row, at in zip(rows, shapes, strict=True) if set(numeric) <= set(at)
    )
    first = next((row for row in typical if any(map(is_value, row.cells))), typical[-1])
    above = [row for row in rows if row.number < first.number]
    readings = {row.number: _readings(row, first, separator, usual, widest) for row in above}

    candidates = {} if header_row == 0 else _candidates(above, readings, numeric)
    if header_row:
        if not readings.get(header_row):
            return None
        candidates[header_row] = readings[header_row][0]
    header = None
    if candidates:
        number = header_row or _best_header(above, candidates, numeric, separator)
        header = next(row for row in above if row.number == number)
        # Under a header, whatever holds a number is data, so that a spoilt first row is refused.
        last = header_row or max(candidates)
        below = [row for row in above if row.number > last and row.number not in candidates]
        below = [row for row in below if not row.is_comment]
        data = [row for row in below if has_numbers(row.cells) or _all_missing(row.cells, numeric)]
    else:
        data = [row for row in above if not row.is_comment]
        titles = [i for i, row in enumerate(data) if not _may_be_data(row.cells, numeric, usual)]
        if titles and header_row is None:
            data = data[titles[-1] + 1 :]
    start = [*data, first][0].number
    return Layout(
        numeric=numeric,
        usual=usual,
        start=start,
        header=header,
        names=candidates.pop(header.number) if header else [],
        above=[row for row in above if row.number < start and row is not header],
        beside={n: row for n, row in candidates.items() if header and abs(n - header.number) < 3},
    )


def _weight(cells: Cells, shape: Places) -> float:
    """Prose and lines like `Temperature,21.4` count for little beside rows of numbers."""
    filled = [place for place, cell in enumerate(cells) if cell]
    return len(shape) * (len(shape) / len(filled)) ** 2 * (1 if filled[0] == shape[0] else 0.25)


def _all_missing(cells: Cells, numeric: Places) -> bool:
    found = [cells[place] for place in numeric if place < len(cells)]
    return all(map(is_missing, found)) and any(c.isalpha() for c in "".join(found))


def _may_be_data(cells: Cells, numeric: Places, usual: int) -> bool:
    values = len(places_of_values(cells))
    words = sum(not is_missing(cell) for cell in cells) - values
    like_data = len(cells) == usual or values >= words or not values
    return _all_missing(cells, numeric) or (has_numbers(cells) and like_data)


def _readings(row: Record, data: Record, separator: str, usual: int, widest: int) -> list[Cells]:
    """The ways in which a row could give a name to each column, the likeliest first."""
    cells, text, spaced = list(row.cells), row.text, separator == SPACES
    if row.is_comment:
        text, cells[0] = (re.sub(f"^{spelling.COMMENT}+ *", "", part) for part in (text, cells[0]))
        if not cells[0]:  # a bare "#" may head a column of row numbers
            cells = cells[1:] if spaced or len(cells) > usual else list(row.cells)
        if len(cells) == 1 and usual > 1:  # separated in another way than the data
            cells, spaced = re.split("[,;] *| +", cells[0]), True
    if not spaced:
        return [cells]
    if text.startswith('"'):
        # R leaves its column of quoted row names without a name.
        row_names = len(cells) == usual - 1 and data.text.startswith('"')
        groupings = [["", *cells] if row_names else cells]
    else:
        groupings = [_with_units(cells), re.split("  +", text)]
    exact = [names for names in groupings if len(names) == usual]
    return exact or [names for names in groupings[:1] if usual < len(names) <= widest]


def _with_units(words: Cells) -> Cells:
    """Words as names, each with its unit (`t (s)`, `t / s`), and without a label like `Data:`."""
    if words and words[0].endswith(":"):
        words = words[1:]
    name = r"\([^)]*\)|\[[^\]]*\]|[^ ]+(?: \([^)]*\)| \[[^\]]*\]| (?:/|in) [^ ]+)?"
    return [found.rstrip(",;") for found in re.findall(name, " ".join(words))]


def _candidates(
    above: list[Record], readings: dict[int, list[Cells]], numeric: Places
) -> dict[int, Cells]:
    """The rows that could be the header, by number, going up until other numbers are met."""
    found: dict[int, Cells] = {}
    for row in reversed(above):
        # Over a row of units, names may be numbers, as an oscilloscope's channels are.
        over_units = _is_plainly_units(found.get(row.number + 1, []))
        fitting = (
            names
            for names in readings[row.number]
            if _fits(names, numeric) or (over_units and _has_numbered_names(names, numeric))
        )
        if names := next(fitting, None):
            found[row.number] = names
        elif found and not row.is_comment and places_of_values(row.cells):
            break
    return found


def _fits(names: Cells, numeric: Places) -> bool:
    if len(names) <= numeric[-1] or _all_missing(names, numeric):
        return False
    cells = [names[place] for place in numeric if names[place]]
    unnamed_index = not names[numeric[0]] and not any(map(is_value, names))
    enough = len(cells) >= min(2, len(numeric)) or unnamed_index
    if any(map(spelling.is_garbled, cells)):  # a spoilt row of data, unless there is a real name
        words = (cell for cell in cells if not has_numbers([cell]))
        enough = enough and any(c.isalpha() and c not in "Ol" for word in words for c in word)
    return enough and not any(map(is_value, cells)) and not all(map(is_meant_as_value, cells))


def _has_numbered_names(names: Cells, numeric: Places) -> bool:
    cells = [names[place] for place in numeric if place < len(names)]
    return len(cells) == len(numeric) and all(cells) and not is_meant_as_value(cells[0])


def _best_header(
    above: list[Record], candidates: dict[int, Cells], numeric: Places, separator: str
) -> int:
    """The lowest row that names the most columns, unless it is units, a comment or settings."""
    comments = {row.number for row in above if row.is_comment}

    def is_units(number: int) -> bool:
        names = candidates[number]
        if all(not name[:1].isalnum() for name in names):
            return is_units_row(names)
        # Bare letters such as `L T` are units under other names, but names under a title.
        over = " ".join(candidates.get(number - 1, []))
        title = over == over.capitalize() and len(over.partition(" ")[0]) > 3
        title = title and separator in (SPACES, ONE_COLUMN)
        return bool(over) and not title and is_units_row(names)

    def merit(number: int) -> tuple[bool, int, bool, bool, int]:
        names = candidates[number]
        named = sum(bool(names[place]) for place in numeric)
        only_words = not any(map(is_value, names))
        return not is_units(number), named, number not in comments, only_words, number

    return max(candidates, key=merit)


def is_units_row(cells: Cells) -> bool:
    """Also true of a header like `m,T`, so it only decides between rows that could be headers."""
    words = [c for c in cells if any(map(str.isalnum, c)) and not re.fullmatch("(?i)units?:?", c)]
    return all(map(spelling.is_unit, words)) or _is_plainly_units(words)


def _is_plainly_units(cells: Cells) -> bool:
    """Most are in brackets or spelt out, or they repeat as names would not."""
    words = [cell for cell in cells if cell]
    plain = sum(bool(spelling.is_plainly_unit(word)) for word in words)
    repeated = len(set(words)) < len(words) and all(map(spelling.is_unit, words))
    return 2 * plain > len(words) or repeated

"""Where the table starts, and what its columns are called, from the first rows of a Grid."""

import re
from collections import Counter
from dataclasses import dataclass

from bothways.datafiles import spelling
from bothways.datafiles.grid import SPACES, Grid
from bothways.datafiles.spelling import (
    has_numbers,
    is_meant_as_value,
    is_missing,
    is_unit,
    is_value,
)

type Row = list[str]


@dataclass(frozen=True)
class Layout:
    """Rows are indices into the Grid."""

    numeric: tuple[int, ...]  # the places at which a typical row has numbers or dates
    width: int  # a typical row's number of cells
    start: int  # the first row of data
    header: int | None
    names: Row
    other_names: list[Row]  # rows next to the header that could as well have been it


def places_of_values(row: Row) -> tuple[int, ...]:
    return tuple(place for place, cell in enumerate(row) if cell and is_meant_as_value(cell))


def find_layout(grid: Grid) -> Layout | None:
    """None if no row holds numbers."""
    rows = grid.head()
    shapes = [() if grid.comments[i] else places_of_values(row) for i, row in enumerate(rows)]
    weights: dict[tuple[int, ...], float] = {}
    for row, shape in zip(rows, shapes, strict=True):
        if shape:
            weights[shape] = weights.get(shape, 0) + _weight(row, shape)
    if not weights:
        return None
    numeric = max(weights, key=weights.__getitem__)
    typical = [i for i, shape in enumerate(shapes) if shape == numeric]
    width = Counter(len(rows[i]) for i in typical).most_common(1)[0][0]
    widest = max(len(row) for row, at in zip(rows, shapes, strict=True) if set(numeric) <= set(at))
    first = next(i for i in typical if any(is_value(cell) for cell in rows[i]) or i == typical[-1])

    candidates: dict[int, Row] = {}
    for i in reversed(range(first)):
        readings = _readings(grid, i, width, widest) if any(rows[i]) else []
        if names := next((names for names in readings if _fits(names, numeric)), None):
            candidates[i] = names
        elif candidates and shapes[i]:
            break

    if not candidates:
        start = first
        for i in reversed(range(first)):
            if not grid.comments[i] and _may_be_data(rows[i], numeric, width):
                start = i
            elif not grid.comments[i] and any(rows[i]):
                break
        return Layout(numeric, width, start, None, [], [])
    header = _best_header(grid, candidates, numeric)
    # Under a header, whatever holds a number is data, so that a spoilt first row is refused.
    start = next(
        i
        for i in range(max(candidates) + 1, first + 1)
        if not grid.comments[i] and (has_numbers(rows[i]) or _all_missing(rows[i], numeric))
    )
    others = [candidates[i] for i in (header - 1, header + 1) if i in candidates]
    return Layout(numeric, width, start, header, candidates[header], others)


def _best_header(grid: Grid, candidates: dict[int, Row], numeric: tuple[int, ...]) -> int:
    """The lowest row that names the most columns, unless it is units or a comment."""

    def is_units(i: int) -> bool:
        names = candidates[i]
        if all(not name[:1].isalnum() for name in names):
            return is_units_row(names)
        # Bare letters such as `L T` are units under other names, but names under a title.
        above = " ".join(candidates.get(i - 1, []))
        title = grid.separator in (SPACES, "") and grid.lines is not None and _is_title(above)
        return bool(above) and not title and is_units_row(names)

    def merit(i: int) -> tuple[bool, int, bool, int]:
        named = sum(bool(candidates[i][place]) for place in numeric)
        return not is_units(i), named, not grid.comments[i], i

    return max(candidates, key=merit)


def _is_title(words: str) -> bool:
    return words == words.capitalize() and len(words.partition(" ")[0]) > 3


def is_units_row(row: Row) -> bool:
    """Also true of a header like `m,T`, so it only decides between rows that could be headers."""
    cells = [cell for cell in row if cell and not re.fullmatch("(?i)units?:?", cell)]
    return all(is_unit(cell) or not any(map(str.isalnum, cell)) for cell in cells)


def _weight(row: Row, shape: tuple[int, ...]) -> float:
    """Prose and lines like `Temperature,21.4` count for little beside rows of numbers."""
    filled = [place for place, cell in enumerate(row) if cell]
    return len(shape) * (len(shape) / len(filled)) ** 2 * (1 if filled[0] == shape[0] else 0.25)


def _all_missing(row: Row, numeric: tuple[int, ...]) -> bool:
    cells = [row[place] for place in numeric if place < len(row)]
    return all(map(is_missing, cells)) and any(c.isalpha() for c in "".join(cells))


def _may_be_data(row: Row, numeric: tuple[int, ...], width: int) -> bool:
    values = len(places_of_values(row))
    words = sum(not is_missing(cell) for cell in row) - values
    like_data = len(row) == width or values >= words or not values
    return _all_missing(row, numeric) or (has_numbers(row) and like_data)


def _readings(grid: Grid, index: int, width: int, widest: int) -> list[Row]:
    """The ways in which a row could give a name to each column, the likeliest first."""
    row, text = grid.row(index), grid.text(index)
    spaced = grid.separator == SPACES
    if grid.comments[index]:
        text = re.sub(f"^{spelling.COMMENT}+ *", "", text)
        mark = next(place for place, cell in enumerate(row) if cell)
        if rest := re.sub(f"^{spelling.COMMENT}+ *", "", row[mark]):
            row[mark] = rest
        elif spaced or len(row) > width:  # otherwise "#" heads a column of row numbers
            del row[mark]
        if len(row) == 1 and width > 1:  # separated in another way than the data
            row, spaced = re.split("[,;] *| +", row[0]), True
    if not spaced:
        return [row]
    if text.startswith('"'):
        # R leaves its column of quoted row names without a name.
        row_names = len(row) == width - 1 and index + 1 < len(grid.numbers)
        groupings = [["", *row] if row_names and grid.text(index + 1).startswith('"') else row]
    else:
        groupings = [_with_units(row), re.split("  +", text)]
    exact = [names for names in groupings if len(names) == width]
    return exact or [names for names in groupings[:1] if width < len(names) <= widest]


def _with_units(words: Row) -> Row:
    """Words as names, each with its unit (`t (s)`, `t / s`), and without a label like `Data:`."""
    if words and words[0].endswith(":"):
        words = words[1:]
    name = r"\([^)]*\)|\[[^\]]*\]|[^ ]+(?: \([^)]*\)| \[[^\]]*\]| (?:/|in) [^ ]+)?"
    return [found.rstrip(",;") for found in re.findall(name, " ".join(words))]


def _fits(names: Row, numeric: tuple[int, ...]) -> bool:
    if len(names) <= numeric[-1] or _all_missing(names, numeric):
        return False
    cells = [names[place] for place in numeric if names[place]]
    unnamed_index = not names[numeric[0]] and not any(map(is_value, names))
    enough = len(cells) >= min(2, len(numeric)) or unnamed_index
    if any(map(spelling.is_garbled, cells)):  # a spoilt row of data, unless there is a real name
        words = (cell for cell in cells if not has_numbers([cell]))
        enough = enough and any(c.isalpha() and c not in "Ol" for word in words for c in word)
    return enough and not any(map(is_value, cells)) and not all(map(is_meant_as_value, cells))

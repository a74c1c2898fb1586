"""Where the table starts, and what its columns are called, from the first rows of a Grid."""

import re
from collections import Counter
from dataclasses import dataclass

from bothways.datafiles import spelling
from bothways.datafiles.grid import SPACES, Grid
from bothways.datafiles.spelling import is_meant_as_value, is_missing, is_unit, is_value

type Row = list[str]


@dataclass(frozen=True)
class Layout:
    """Rows are indices into the Grid."""

    numeric: tuple[int, ...]  # the places at which a typical row has numbers or dates
    width: int  # a typical row's number of cells
    start: int  # the first row of data
    header: int | None
    names: Row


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
    widths = {width, *map(len, rows[typical[0] :])}
    first = next(i for i in typical if any(is_value(cell) for cell in rows[i]) or i == typical[-1])

    candidates: dict[int, Row] = {}
    for i in reversed(range(first)):
        names = _as_names(grid, i, rows[i], numeric, width, widths)
        if names is not None:
            candidates[i] = names
        elif candidates and shapes[i]:
            break

    def merit(i: int) -> tuple[bool, int, bool, int]:
        names = candidates[i]
        named = sum(bool(names[place]) for place in numeric)
        return not is_units_row(names), named, not grid.comments[i], i

    if not candidates:
        start = first
        for i in reversed(range(first)):
            if not grid.comments[i] and _may_be_data(rows[i], numeric, width):
                start = i
            elif not grid.comments[i] and any(rows[i]):
                break
        return Layout(numeric, width, start, None, [])
    header = max(candidates, key=merit)
    # Under a header, whatever holds a number is data, so that a spoilt first row is refused.
    start = next(
        i
        for i in range(max(candidates) + 1, first + 1)
        if shapes[i] or (not grid.comments[i] and _all_missing(rows[i], numeric))
    )
    return Layout(numeric, width, start, header, candidates[header])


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
    return _all_missing(row, numeric) or (values > 0 and (len(row) == width or values >= words))


def _as_names(
    grid: Grid, index: int, row: Row, numeric: tuple[int, ...], width: int, widths: set[int]
) -> Row | None:
    """The row as a name for each column, if it can be read so."""
    spaced = grid.separator == SPACES
    readings = [row]
    if grid.comments[index]:
        mark = next(place for place, cell in enumerate(row) if cell)
        rest = re.sub(f"^{spelling.COMMENT}+ *", "", row[mark])
        bare = [*row[:mark], rest, *row[mark + 1 :]]
        if rest:
            readings = [bare]
        else:  # a lone mark either heads a column of row numbers or only starts the comment
            readings = [row[mark + 1 :], row] if spaced or len(row) > width else [row]
        if len(row) == 1:
            readings, spaced = [rest.split()], True
        elif spaced and len(readings[0]) == 1:
            readings.append(re.split("[,;]", readings[0][0]))
    if spaced:
        regrouped = [names for words in readings for names in _regrouped(words)]
        readings = [names for names in regrouped if len(names) == width]
        readings += [names for names in regrouped[:1] if len(names) in widths]
    return next((names for names in readings if _fits(names, numeric)), None)


def _regrouped(words: Row) -> list[Row]:
    """Words as names: singly, with their units (`t (s)`, `t / s`), and without a label `Data:`."""
    joined = re.findall(r"[^ ]+(?: \([^)]*\)| \[[^\]]*\]| (?:/|in) [^ ]+)?", " ".join(words))
    joined = [name.rstrip(",;") for name in joined]
    if words and words[0].endswith(":"):
        return [joined[1:], words[1:]]
    if all(word[0] in "([" for word in words if word):
        return [words]
    return [joined, words] if len(joined) == len(words) else [joined]


def _fits(names: Row, numeric: tuple[int, ...]) -> bool:
    if len(names) <= numeric[-1] or _all_missing(names, numeric):
        return False
    cells = [names[place] for place in numeric if names[place]]
    enough = len(cells) >= min(2, len(numeric)) or not names[numeric[0]]  # an unnamed index
    return enough and not any(map(is_value, cells)) and not all(map(is_meant_as_value, cells))

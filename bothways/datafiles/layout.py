"""What separates the cells, where the table starts and what its columns are called.

The first lines are split at each separator in turn. The commonest pattern of numbers in a row marks
the data, and the header is a row of words above them. The separator with the best table wins.
"""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from bothways.datafiles import spelling, text
from bothways.datafiles.limits import HEAD_CHARACTERS, HEAD_ROWS, within
from bothways.datafiles.spelling import is_comment, is_missing, is_numberlike, is_value
from bothways.datafiles.text import ONE_COLUMN, SHEET, SPACED, Cells, kinds_of_line, rows_of
from bothways.errors import InputError

type Places = tuple[int, ...]

SEPARATORS = {  # and the sign that one is worth a trial; the earlier wins a tie
    **{mark: re.escape(mark) for mark in "\t;|,"},
    text.SPACES: "[ \t]",
    text.SPACES_OUTSIDE_DATES: f"{spelling.DAY}|[AP]M",
    ONE_COLUMN: "",
}


@dataclass(frozen=True)
class Layout:
    separator: str
    head: dict[int, Cells]  # the first rows by their numbers, except for comments
    numeric: Places  # where a typical row has numbers or dates
    usual: int  # a typical row's number of cells
    start: int  # the number of the first row of data
    header: int | None
    names: Cells
    beside: dict[int, Cells]  # rows next to the header, which may be names or units

    @property
    def width(self) -> int:
        return max(self.usual, len(self.names))

    @property
    def titles(self) -> dict[int, Cells]:
        return {n: row for n, row in self.head.items() if n < self.start and n != self.header}

    @property
    def units(self) -> list[int]:
        return [number for number, row in self.beside.items() if spelling.may_be_units(row)]

    @property
    def lone_name(self) -> str:
        """A header of one cell, which nothing tells from a value mistyped as a word."""
        names = [cell for cell in self.head.get(self.header or 0, []) if cell]
        return names[0] if len(self.numeric) == len(names) == 1 else ""


def find_layout(lines: pd.Series, is_sheet: bool, header_row: int | None) -> Layout:
    head = lines.loc[header_row or 1 :].head(HEAD_ROWS)
    within("characters in a row", head.str.len().max())
    head = head[head.str.len().cumsum() <= HEAD_CHARACTERS]
    content, _, blanks = kinds_of_line(head)
    layouts = []
    present = [each for each, sign in SEPARATORS.items() if head.str.contains(sign).any()]
    for separator in [SHEET] if is_sheet else present:
        with suppress(InputError):  # at a wrong separator, quotes may not pair up
            if layout := _layout(head.drop(blanks.index), separator, header_row):
                layouts.append((_score(layout), layout))
        if layouts and layouts[-1][0][0] > len(content):  # a header, and every other row is clean
            break
    if not layouts:
        where = f" in its first {len(head):,} rows; give --header-row" * (len(head) < len(lines))
        where = f" under a header in row {header_row}" if header_row else where
        raise InputError(f"it has no rows of data with numbers{where}")
    _, layout = max(layouts, key=lambda scored: scored[0])
    within("columns", layout.width)
    return layout


def _score(layout: Layout) -> tuple[float, int]:
    """The rows of data that split cleanly, and a little more for a header that fits them."""
    rows = [row for number, row in layout.head.items() if number >= layout.start]
    clean = [row for row in rows if any(map(is_value, row)) and not any(map(_is_several, row))]
    score: float = sum(len(row) == layout.usual for row in clean)
    if layout.header is None:
        score -= 0.5 * (layout.separator == "," and any(map(is_cut_at_decimal_commas, rows)))
    elif layout.separator != ONE_COLUMN:
        score += 1.5 * (len(layout.names) > layout.numeric[-1])
    elif re.search(r"\S,\S|[;\t]", layout.names[0]):  # the header of several columns
        score = 0
    elif layout.header in layout.head:
        score += 0.5
    return score, len(clean)


def _is_several(cell: str) -> bool:
    """Whether a cell is numbers with another separator left between or beside them."""
    if not cell or is_value(cell):
        return cell.endswith(",")
    return all(is_value(piece) or not piece for piece in re.split(r"^,|,?\s+|[;|]|,$", cell))


def is_cut_at_decimal_commas(row: Cells) -> bool:
    """Whole numbers only, of which one reads like half a number: the 05 of 9,05 or -0 of -0,4."""
    whole = all(re.fullmatch("-?[0-9]+", cell) for cell in row)
    return whole and ("-0" in row[:-1] or any(re.match("0[0-9]", cell) for cell in row[1:]))


def _layout(top: pd.Series, separator: str, header_row: int | None) -> Layout | None:
    rows = {number: row for number, row in rows_of(top, separator).items() if any(row)}
    lines = dict(zip(top.index, top.tolist(), strict=True))
    head = {number: row for number, row in rows.items() if not is_comment(lines[number])}
    patterns = {
        number: pattern
        for number, row in head.items()
        if number != header_row
        and (pattern := tuple(place for place, cell in enumerate(row) if is_numberlike(cell)))
    }
    if not patterns:
        return None
    weights: dict[Places, float] = {}
    for number, pattern in patterns.items():
        weights[pattern] = weights.get(pattern, 0) + _weight(head[number], pattern)
    numeric = max(weights, key=weights.__getitem__)
    typical = [number for number, pattern in patterns.items() if pattern == numeric]
    usual = Counter(len(head[number]) for number in typical).most_common(1)[0][0]
    if usual == 1 and separator not in (ONE_COLUMN, SHEET):
        return None
    widest = max(len(head[number]) for number, at in patterns.items() if set(numeric) <= set(at))
    first = next((number for number in typical if any(map(is_value, head[number]))), typical[-1])

    # Going up from the data, each row of words could be the header, until other numbers are met.
    above = [number for number in rows if number < first]
    candidates: dict[int, Cells] = {}
    for number in reversed(above) if header_row != 0 else ():
        names = _names(rows[number], lines[number], lines[first], separator, usual, widest)
        if _can_be_header(names, numeric, candidates.get(number + 1, [])) or number == header_row:
            candidates[number] = names
        elif candidates and number in patterns and not header_row:
            break
    if header_row and not candidates.get(header_row):
        return None
    header = header_row or _best_header(candidates, head, numeric, separator)

    # A spoilt row just above the first typical one is data too, so that it is refused.
    others = [number for number in above if number in head and number not in candidates]
    if header:
        below = [number for number in others if number > (header_row or max(candidates))]
        data = [number for number in below if number in patterns or _is_gap(head[number], numeric)]
    else:
        titles = [n for n in others if header_row is None and _is_title(head[n], numeric, usual)]
        data = [number for number in others if number > max(titles, default=0)]
    names = candidates.pop(header or 0, [])
    beside = {n: row for n, row in candidates.items() if header and abs(n - header) < 3}
    start = min([*data, first])
    # A row with one unit alone, as `Hz,` under `f,gain`, could not have been the header.
    if header and (under := header + 1) in others and under < start:
        beside |= {under: head[under]} if len(head[under]) == len(names) else {}
    return Layout(separator, head, numeric, usual, start, header, names, beside)


def _weight(row: Cells, pattern: Places) -> float:
    """Prose and lines like `Temperature,21.4` count for little beside rows of numbers."""
    filled = [place for place, cell in enumerate(row) if cell]
    share = len(pattern) / len(filled)
    return len(pattern) * share**2 * (1 if filled[0] == pattern[0] else 0.25)


def _is_gap(row: Cells, numeric: Places) -> bool:
    """A row of data that says NA or the like for each number."""
    cells = [row[place] for place in numeric if place < len(row)]
    return all(map(is_missing, cells)) and any(map(str.isalpha, "".join(cells)))


def _is_title(row: Cells, numeric: Places, usual: int) -> bool:
    numbers = len([*filter(is_numberlike, row)])
    words = sum(not is_missing(cell) for cell in row) - numbers
    return not _is_gap(row, numeric) and (not numbers or (numbers < words and len(row) != usual))


def _names(row: Cells, line: str, data: str, separator: str, usual: int, widest: int) -> Cells:
    """The names that a row would give to the columns, of which `data` is a typical line."""
    spaced = separator in SPACED
    if is_comment(line):
        row = row[next(place for place, cell in enumerate(row) if cell) :]
        line, first = (re.sub(f"^(?:{spelling.COMMENT})+ *", "", part) for part in (line, row[0]))
        if first:
            row = [first, *row[1:]]
        elif spaced or len(row) > usual:  # otherwise a bare "#" heads a column of row numbers
            row = row[1:]
        if len(row) == 1 and usual > 1:  # separated in another way than the data
            row, spaced = re.split("[,;] *| +", row[0]), True
    if not spaced:
        return row
    if line.lstrip().startswith('"'):  # R leaves its column of quoted row names without a name
        groupings = [["", *row] if len(row) == usual - 1 and data.startswith('"') else row]
    else:
        # Words with their units, as in `t (s)` or `t / s`, and without a label like `Data:`.
        name = r"\([^)]*\)|\[[^\]]*\]|[^ ]+(?: \([^)]*\)| \[[^\]]*\]| (?:/|in) [^ ]+)?"
        words = re.findall(name, re.sub(r"^\S*:(?!\S)", "", " ".join(row)))
        groupings = [[word.rstrip(",;") for word in words], re.split(r"\s\s+|\t", line.strip())]
    wider = groupings[0] if usual < len(groupings[0]) <= widest else []
    return next((names for names in groupings if len(names) == usual), wider)


def _can_be_header(names: Cells, numeric: Places, below: Cells) -> bool:
    if len(names) <= numeric[-1] or _is_gap(names, numeric):
        return False
    own = [names[place] for place in numeric if names[place]]
    if spelling.are_plainly_units(below) and len(own) == len(numeric):
        return not is_numberlike(own[0])  # the others may be an oscilloscope's channels
    unnamed_index = not names[numeric[0]] and not any(map(is_value, names))
    # Beside a spoilt number, O and l are more likely to be digits than names.
    words = [name for name in own if not is_numberlike(name)]
    has_word = words if words == own else re.search(r"[^\W\dOl]", "".join(words))
    enough = len(own) >= min(2, len(numeric)) or unnamed_index
    return enough and bool(has_word) and not any(map(is_value, own))


def _best_header(
    candidates: dict[int, Cells], head: dict[int, Cells], numeric: Places, separator: str
) -> int | None:
    """The lowest row that names the most columns, unless it is units, a comment or settings."""

    def merit(number: int) -> tuple[bool, int, bool, bool, int]:
        names = candidates[number]
        # Bare letters such as `L T` are units under other names, but names under a title.
        over = " ".join(candidates.get(number - 1, []))
        is_title = over == over.capitalize() and len(over.partition(" ")[0]) > 3
        under_names = over and not (is_title and separator in (*SPACED, ONE_COLUMN))
        in_brackets = not any(name[:1].isalnum() for name in names)
        is_units = (under_names or in_brackets) and spelling.may_be_units(names)
        named = sum(bool(names[place]) for place in numeric)
        return not is_units, named, number in head, not any(map(is_value, names)), number

    return max(candidates, key=merit, default=None)

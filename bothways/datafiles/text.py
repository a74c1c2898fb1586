"""From the bytes of a text file to its lines, and from lines to a Grid."""

import csv
import math
import re
from collections.abc import Iterator

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bothways.datafiles import arrow, spelling
from bothways.datafiles.arrow import Indices, Mask, Texts
from bothways.datafiles.grid import SPACES, Grid
from bothways.datafiles.limits import LIMITS, within
from bothways.errors import InputError

_BOUNDARY = "\x00"  # in no text file, so it can stand between cells once quotes are gone


def lines_of(content: bytes) -> Texts:
    # Short tables of digits mislead the library's statistics into mangling even valid UTF-8.
    # With a sample of one character it takes the first of these that decodes the whole file.
    match = charset_normalizer.from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    text = str(match)  # Latin-1 decodes anything
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\ufeff", "").replace("\u200b", "").rstrip("\x1a\n")
    if (zero := text.find("\x00")) >= 0:
        raise InputError(
            f"row {text.count('\n', 0, zero) + 1} holds a zero byte, so it is damaged or is not "
            "plain text; save it as CSV in UTF-8, or as .xlsx"
        )
    within("rows", text.count("\n") + 1)
    lines = pc.split_pattern(arrow.texts([text]), "\n").flatten()
    within("characters in a row", int(arrow.lengths(lines).max()))
    return lines


def split(lines: Texts, separator: str, *, trial: bool = False) -> Grid:
    """Cut `lines` into cells. A `trial` of a separator is not held to the limits or to quoting."""
    content = arrow.characters(lines)
    comments = np.zeros(len(lines), dtype=bool)
    if any(mark in content for mark in (b"#", b"%", b"//", b"!")):
        comments = arrow.matches(lines, f'[ \t]*"?{spelling.COMMENT}.*')
        comments &= ~arrow.matches(lines, f'[ \t]*"?{spelling.SHEET_ERROR}.*', among=comments)
    if b" #" in content or b"\t#" in content:
        remark = r"[ \t]+#(?:[^A-Z].*|[A-Z][a-z].*)?" if separator == SPACES else " +# [^,;\t|]*"
        lines = pc.replace_substring_regex(lines, f"([0-9]){remark}$", r"\1")
    if separator == SPACES:
        lines = pc.utf8_trim_whitespace(lines)
    if not trial:
        _check_size(lines, separator)
    numbers = np.arange(1, len(lines) + 1)
    cells, counts = _cut(lines, separator or _BOUNDARY)
    if b'"' in content:
        # Quotes around whole cells need only trimming. The others need a real CSV reader.
        quoted = arrow.as_numpy(pc.starts_with(cells, '"'))
        if np.array_equal(quoted, arrow.matches(cells, '"[^"]*"', among=quoted)):
            cells = pc.utf8_trim_whitespace(pc.utf8_trim(cells, '"'))
        else:
            records, numbers = _unquoted(lines, comments, separator, trial)
            cells, counts = _cut(records, _BOUNDARY)
            comments = comments[numbers - 1]
    cells = pa.concat_arrays([cells, arrow.texts([""])])
    return Grid(cells, counts.cumsum() - counts, counts, numbers, comments, separator, lines)


def _check_size(lines: Texts, separator: str) -> None:
    """Count cells before making them, wherever the lines are long enough to hold too many."""
    sizes = arrow.lengths(lines)
    if separator and (sizes.max() > LIMITS["columns"] or sizes.sum() > LIMITS["cells"]):
        if separator == SPACES:
            counts = arrow.as_numpy(pc.count_substring_regex(lines, r"\s+")) + 1
        else:
            counts = arrow.as_numpy(pc.count_substring(lines, separator)) + 1
        within("columns", counts.max())
        within("cells", counts.sum())


def _cut(lines: Texts, separator: str) -> tuple[Texts, Indices]:
    if separator == SPACES:
        rows = pc.utf8_split_whitespace(lines)
    else:
        rows = pc.split_pattern(lines, separator)
    cells = rows.flatten()
    # Trimming copies every cell, which in a large plain file takes as long as the cutting.
    codes = np.frombuffer(rows.values.buffers()[2] or b"", dtype=np.int8)
    if codes.min(initial=ord("0")) <= ord(" "):  # white space, or as int8 anything beyond ASCII
        cells = pc.utf8_trim_whitespace(cells)
    return cells, np.diff(arrow.as_numpy(rows.offsets))


def _unquoted(lines: Texts, comments: Mask, separator: str, trial: bool) -> tuple[Texts, Indices]:
    def feed() -> Iterator[str]:
        for line, comment in zip(lines.to_pylist(), comments, strict=True):
            line = line.replace('"', "") if comment and line.count('"') % 2 else line
            yield (line.replace("\t", " ") if separator == SPACES else line) + "\n"

    reader = csv.reader(feed(), delimiter=separator or _BOUNDARY, skipinitialspace=True)
    records, numbers, number = [], [], 1
    try:
        for cells in reader:
            if not trial and any(_swallows_rows(cell, separator) for cell in cells if "\n" in cell):
                raise csv.Error
            if not trial and reader.line_num == len(lines) and "".join(cells).endswith("\n"):
                raise csv.Error
            records.append(_BOUNDARY.join(cells))
            numbers.append(number)
            number = reader.line_num + 1
    except csv.Error:
        if not trial:
            raise InputError(f"row {number} opens a quote and does not close it") from None
        records.append("")
        numbers.append(number)
    return arrow.texts(records), np.array(numbers)


def _swallows_rows(cell: str, separator: str) -> bool:
    """A cell may have several lines, but not lines of data."""
    pieces = re.split(f"[\n{separator}]", cell.partition("\n")[2])
    return any(spelling.is_value(piece.strip(' "')) for piece in pieces)

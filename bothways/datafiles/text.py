"""From bytes to lines, and from lines to cells. Both are indexed by their rows in the file."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor

import charset_normalizer
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bothways.cores import usable_cores
from bothways.datafiles import spelling
from bothways.datafiles.limits import LIMITS, within
from bothways.errors import InputError

type Cells = list[str]

SPACES = "runs of spaces and tabs"
SPACES_OUTSIDE_DATES = "the same, but a date and its time are one cell"
SPACED = (SPACES, SPACES_OUTSIDE_DATES)
ONE_COLUMN = "\x1e"  # a separator that no file has
SHEET = "\x1f"  # another, which is put between the cells of a workbook
BATCH = 100_000  # lines that are split at a time, so that their copies reuse the same memory
_BLANK = f'[ \t\u00a0,;|"{SHEET}]*'
_has_a_number = re.compile(r'(?:^|[,;|\t])[ "]*[-+.]?[0-9][-+0-9.eE "]*(?:$|[,;|\t])').search


def decoded(content: bytes) -> str:
    # Short tables of digits mislead the library's statistics into mangling even valid UTF-8.
    # With a sample of one character it takes the first of these that decodes the whole file.
    matches = charset_normalizer.from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"],
        preemptive_behaviour=False,
    )
    text = str(matches.best()).replace("\ufeff", "").replace("\u200b", "").rstrip("\x1a")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        # Instruments end what they send with a zero byte. Within a row, one may hide a digit.
        text = re.sub(r"(?m)^\0+$|^\0|\0$", "", text)
    if (zero := text.find("\0")) >= 0:
        raise InputError(
            f"row {text.count('\n', 0, zero) + 1} holds a zero byte, so it is damaged or is not "
            "plain text; save it as CSV in UTF-8, or as .xlsx"
        )
    return text


def lines_of(text: str) -> pd.Series:
    """One line for each row, so the lines of a quoted cell are joined."""
    most = LIMITS["rows"] + 1
    pieces = pc.split_pattern(_text(text), "\n", max_splits=most).values
    lines = pd.Series(pieces[:-1] if text.endswith("\n") else pieces, dtype="str")
    lines.index += 1
    within("rows", len(lines))
    return _with_quotes_closed(lines) if '"' in text else lines


def _with_quotes_closed(lines: pd.Series) -> pd.Series:
    def with_odd_quotes(some: pd.Series) -> pd.Series:
        return some[pc.count_substring(pa.array(some), '"').to_numpy() % 2 == 1]

    unpaired = iter(pd.concat(in_batches(with_odd_quotes, lines)).items())
    closed: dict[int, str] = {}
    swallowed: list[int] = []
    for start, line in unpaired:
        if spelling.is_comment(line):
            closed[start] = line.replace('"', "")
        elif not re.search(r'(?:^|[,;|\t]) *"(?:[^"]|"")*$', line):  # prose, or inches
            closed[start] = re.sub(r' "([^"]*)$', r" \1", line)
        else:
            end, _ = next(unpaired, (start, ""))
            rest = [lines[number] for number in range(start + 1, end + 1)]
            # A quoted cell may have several lines, but not lines of data.
            if not rest or any(map(_has_a_number, rest)):
                raise InputError(f"row {start} opens a quote and does not close it")
            closed[start] = " ".join([line, *rest])
            swallowed.extend(range(start + 1, end + 1))
    if closed:
        lines.update(pd.Series(closed, dtype="str"))
    return _without(lines, swallowed)


def in_batches[T](work: Callable[[pd.Series], T], lines: pd.Series) -> list[T]:
    """`work` on each batch of lines. pyarrow runs without Python's lock, so threads help."""
    if len(lines) <= BATCH:
        return [work(lines)]
    batches = [lines.iloc[start : start + BATCH] for start in range(0, len(lines), BATCH)]
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(work, batches))


def _without(lines: pd.Series, numbers: Sized) -> pd.Series:
    return lines.drop(numbers) if len(numbers) else lines  # dropping copies all the rest


def kinds_of_line(lines: pd.Series) -> tuple[pd.Series, pd.Series, pd.Series]:
    """The lines with content, the comments, and the blank lines."""
    no_content = f"{_BLANK}|{spelling.COMMENT}.*"
    others = pd.concat(in_batches(lambda some: some[some.str.fullmatch(no_content)], lines))
    is_blank = others.str.fullmatch(_BLANK)
    marked = others[~is_blank]
    comments, blanks = marked[~marked.str.match(spelling.SHEET_ERROR)], others[is_blank]
    return _without(lines, comments.index.union(blanks.index)), comments, blanks


def rows_of(lines: pd.Series, separator: str) -> dict[int, Cells]:
    """The cells of a few lines."""
    rows: dict[int, Cells] = {}
    for numbers, columns in _blocks(lines, separator, 1):
        cells = zip(*(column.to_pylist() for column in columns), strict=True)
        rows |= dict(zip(numbers, map(list, cells), strict=True))
    return dict(sorted(rows.items()))


def cells_of(
    lines: pd.Series, separator: str, usual: int, width: int
) -> tuple[pd.DataFrame, pd.Series]:
    """`width` columns and one more for all that lies beyond; and each row's number of cells."""
    within("cells", len(lines) * width)
    cells, lengths = [], []
    for blocks in in_batches(lambda some: list(_blocks(some, separator, usual)), lines):
        for numbers, columns in blocks:
            lengths.append(pd.Series(len(columns), numbers))
            if len(columns) > width:
                columns[width:] = [pc.binary_join_element_wise(*columns[width:], _text(""))]
            columns += [pa.repeat(_text(""), len(numbers))] * (width + 1 - len(columns))
            arrays = (pd.array(column, "str") for column in columns)
            cells.append(pd.DataFrame(dict(enumerate(arrays)), numbers))
    return pd.concat(cells).sort_index(), pd.concat(lengths).sort_index()


def _blocks(
    lines: pd.Series, separator: str, length: int
) -> Iterator[tuple[pd.Index, list[pa.ChunkedArray]]]:
    """Row numbers and columns, for each length of row: pyarrow reads one length at a time."""
    if lines.empty:
        return
    others = defaultdict(list)

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        others[row.actual_columns].append(row.number - 1)
        return "skip"

    listed = pa.LargeListArray.from_arrays(
        [0, len(lines)], pa.chunked_array(lines).combine_chunks()
    )
    content = bytes(pc.binary_join(listed, _text("\n"))[0].as_buffer())
    # Tidying and trimming copy every cell, and a file that a program wrote needs neither.
    if typed := b" " in content or b"\t" in content or not content.isascii():
        content = _tidied(content.decode(), separator).encode()
    types = {str(place): pa.large_string() for place in range(length)}
    delimiter = " " if separator in SPACED else separator
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=[*types], use_threads=False),  # to number rows
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=types),
        )
    except pa.ArrowInvalid:  # a row is longer than the megabyte that is read at a time
        within("characters in a row", lines.str.len().max())
        table = pa.table({})
    numbers = lines.index.delete([place for places in others.values() for place in places])
    if len(table) != len(numbers):
        raise InputError("it has a quote that is never closed")
    yield numbers, [pc.utf8_trim_whitespace(c) if typed else c for c in table.columns]
    for other, places in others.items():
        yield from _blocks(lines.iloc[places], separator, other)


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())  # the type in which pandas keeps text


def _tidied(text: str, separator: str) -> str:
    """The same rows, without what people type and a CSV reader does not expect."""
    if "#" in text and separator != SHEET:  # a remark after a row's last number
        remark = r"[ \t]+#(?![A-Z][^a-z]).*" if separator in SPACED else r" +# [^,;\t|\n]*"
        text = re.sub(f"(?m)(?<=[0-9]){remark}$", "", text)
    if separator in SPACED:
        text = "".join([" ".join(line.split()) + "\n" for line in text.split("\n")])
    elif ' "' in text:
        text = re.sub(rf'(?m)(^|{re.escape(separator)}) +"', r'\1"', text)
    if separator == SPACES_OUTSIDE_DATES:
        text = re.sub(rf"(?<!\S)(?:{spelling.ANY_TIME})(?!\S)", r'"\g<0>"', text)
    return text

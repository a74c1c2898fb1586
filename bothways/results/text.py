"""Blocks as text for a terminal."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from itertools import groupby

from bothways.results.blocks import Block, Code, Fact, Heading, Quotes, Table

TEXT_WIDTH = 100
# For a stream that lacks these signs. Greek letters are spelt by their names.
IN_ASCII = {
    **{"±": "+/-", "−": "-", "–": "-", "×": "x", "·": "*", "∞": "inf", "√": "sqrt", "∝": "~"},
    **{"≤": "<=", "≥": ">=", "≈": "~", "≠": "!=", "→": "->", "═": "=", "Σ": "sum", "λ": "lambda"},
}
INDENT = GAP = "  "


def printable(text: str) -> str:
    """Spell out control characters, so that a name from a file cannot drive the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def encodable(text: str, encoding: str) -> str:
    """`text` with what `encoding` lacks spelt out, as chi² for χ² in a Windows pipe."""
    return "".join(c if c.encode(encoding, "ignore") else _in_ascii(c) for c in text)


def _in_ascii(character: str) -> str:
    greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, ""))
    if greek and character not in IN_ASCII:
        return greek[2].lower() if greek[1] == "SMALL" else greek[2].title()
    alike = unicodedata.normalize("NFKD", character).encode("ascii", "ignore").decode()
    return IN_ASCII.get(character) or alike or ascii(character)[1:-1]


def as_text(blocks: Sequence[Block], encoding: str = "utf-8") -> str:
    def shown(text: str) -> str:
        return encodable(printable(text), encoding)

    lines: list[str] = []
    for block in blocks:
        match block:
            case Heading(text):
                lines += ["", *_wrapped(shown(text), "", INDENT)]
            case Fact(label, text):
                lines += _wrapped(shown(f"{label}: {text}"), INDENT, 2 * INDENT)
            case Code(own) | Quotes(own):
                lines += [2 * INDENT + shown(line) for line in own]
            case Table(header, rows):
                lines += _table(block, [[shown(cell) for cell in row] for row in (header, *rows)])
            case str():
                lines += _wrapped(shown(block), INDENT, INDENT) or [""]
    return "\n".join(lines).strip("\n")


def _wrapped(text: str, first: str, others: str) -> list[str]:
    return textwrap.wrap(
        text,
        TEXT_WIDTH,
        initial_indent=first,
        subsequent_indent=others,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _table(table: Table, cells: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = []
    for part in _parts(table, widths):
        rows = (GAP.join(row[i].ljust(widths[i]) for i in part) for row in cells)
        lines += ["", *((INDENT + row).rstrip() for row in rows)]
    return lines[1:]


def _parts(table: Table, widths: list[int]) -> list[list[int]]:
    """The columns of each part of a table that is too wide for one. A school's keep together."""
    keys = list(range(table.keys))

    def fits(columns: list[int]) -> bool:
        return sum(len(GAP) + widths[i] for i in columns) <= TEXT_WIDTH

    parts = [keys]
    for _, school in groupby(range(table.keys, len(widths)), lambda i: table.school(i) or i):
        together = list(school)
        for columns in [together] if fits(keys + together) else [[i] for i in together]:
            if parts[-1] != keys and not fits(parts[-1] + columns):
                parts.append(keys)
            parts[-1] = parts[-1] + columns
    return parts

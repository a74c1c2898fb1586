"""One wording for the terminal and the notebook: a result lists blocks, rendered here."""

import pickle
import re
import sys
import textwrap
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape

from bothways.results.pickling import dumps

TEXT_WIDTH = 100
# For a stream that lacks these signs. Greek letters are spelt by their names.
IN_ASCII = {
    **{"±": "+/-", "−": "-", "–": "-", "×": "x", "·": "*", "∞": "inf", "√": "sqrt", "∝": "~"},
    **{"≤": "<=", "≥": ">=", "≈": "~", "≠": "!=", "→": "->", "═": "=", "Σ": "sum", "λ": "lambda"},
}


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


type Block = Heading | Table | str


class Result:
    """Gives `repr`, HTML and a pickle to what has `blocks`. Declare it with `repr=False`."""

    def blocks(self) -> list[Block]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.blocks(), getattr(sys.stdout, "encoding", None) or "utf-8")

    def _repr_html_(self) -> str:
        return as_html(self.blocks())

    def __reduce__(self) -> tuple[Callable[[bytes], object], tuple[bytes]]:
        return pickle.loads, (dumps(self, Result),)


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
                lines += ["", shown(text)]
            case Table(header, rows):
                cells = [[shown(cell) for cell in row] for row in (header, *rows)]
                widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
                cells.insert(1, ["-" * width for width in widths])
                lines += [("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells]
            case str():
                lines += textwrap.wrap(
                    shown(block),
                    TEXT_WIDTH,
                    initial_indent="  ",
                    subsequent_indent="  ",
                    break_long_words=False,
                    break_on_hyphens=False,
                )
    return "\n".join(lines).strip("\n")


def as_html(blocks: Sequence[Block]) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        style = "text-align:left;padding:0.15em 0.7em"
        inner = "".join(f'<{tag} style="{style}">{escape(cell)}</{tag}>' for cell in cells)
        return f"<tr>{inner}</tr>"

    parts = []
    for block in blocks:
        match block:
            case Heading(text):
                parts.append(f"<h4>{escape(text)}</h4>")
            case Table(header, rows):
                body = "".join(row("td", cells) for cells in rows)
                head = row("th", header)
                parts.append(f"<table><thead>{head}</thead><tbody>{body}</tbody></table>")
            case str():
                parts.append(f"<p>{escape(block)}</p>")
    return f'<div class="bothways">{"".join(parts)}</div>'

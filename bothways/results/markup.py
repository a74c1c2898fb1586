"""Blocks as HTML that holds at any width. Every text is escaped here."""

import re
from collections.abc import Sequence
from html import escape

from bothways.results.blocks import Block, Code, Fact, Heading, Quotes, Table
from bothways.results.text import printable

# In characters: the room round a cell, and the width down to which a cell of words may wrap.
PADDING, NARROWEST_WORDS = 2, 12
# These are at least a third narrower than a digit, except in a typewriter's face.
THIN = re.compile(r"[ .,\[\]()-]")
WORD = re.compile(r"[^\W\d_]{3}")

STYLE = """
.bothways { container-type: inline-size; width: 100%; overflow-wrap: anywhere; }
.bothways pre, .bothways .scrolls { overflow-x: auto; }
.bothways pre { white-space: pre; margin: 0.3em 0; }
.bothways p { margin: 0.3em 0; }
.bothways .quotes { font-weight: 600; border-left: 4px solid #0072B2; padding: 0.2em 0.7em; }
.bothways summary { cursor: pointer; margin: 0.4em 0; }
.bothways .alarm { border-left: 4px solid #c00; background: #c002; padding: 0.3em 0.6em; }
.bothways table { border-collapse: collapse; table-layout: auto; margin: 0.5em 0; }
.bothways table :is(th, td) { text-align: left; padding: 0.15em 1ch; overflow-wrap: normal; }
.bothways table td { font-variant-numeric: tabular-nums; }
.bothways table td.number { white-space: nowrap; }
.bothways th.frequentist { border-bottom: 3px solid #0072B2; }
.bothways th.bayesian { border-bottom: 3px solid #D55E00; }
"""
# Where a table has no room, each row becomes a card, and each cell carries its column's name.
CARDS = """
@container (max-width: NEEDch) {
  .bothways table.needs-NEED, .bothways .needs-NEED tbody { display: block; }
  .bothways .needs-NEED thead, .bothways .needs-NEED td:empty { display: none; }
  .bothways .needs-NEED tr { display: flex; flex-wrap: wrap; border-top: 1px solid #8886; }
  .bothways .needs-NEED td { box-sizing: border-box; min-width: 50%; border: 0; }
  .bothways .needs-NEED td:not(.number) { overflow-wrap: anywhere; }
  .bothways .needs-NEED td.key { font-weight: 600; min-width: 0; }
  .bothways .needs-NEED td.last-key { flex: 1 1 60%; }
  .bothways .needs-NEED td[data-column]::before {
    content: attr(data-column); display: block; font-size: 0.8em; white-space: normal;
  }
  .bothways .needs-NEED td.frequentist::before { color: #0072B2; }
  .bothways .needs-NEED td.bayesian::before { color: #D55E00; }
}
"""


def as_html(blocks: Sequence[Block], details: Sequence[Block] = ()) -> str:
    """`details` go into a fold beneath `blocks`."""
    needs = {_need(block) for block in (*blocks, *details) if isinstance(block, Table)}
    style = STYLE + "".join(CARDS.replace("NEED", str(need)) for need in sorted(needs))
    body = "".join(map(_block, blocks))
    if details:
        body += f"<details><summary>Details</summary>{''.join(map(_block, details))}</details>"
    return f'<div class="bothways"><style>{" ".join(style.split())}</style>{body}</div>'


def _text(text: str) -> str:
    return escape(printable(text))


def _block(block: Block) -> str:
    match block:
        case Heading(text):
            return f"<h4>{_text(text)}</h4>"
        case Fact(label, text, alarm):
            kind = "alarm" if alarm else "fact"
            return f'<p class="{kind}"><b>{_text(label)}:</b> {_unbroken(text)}</p>'
        case Code(lines):
            return f"<pre>{'\n'.join(map(_text, lines))}</pre>"
        case Quotes(lines):
            return f'<p class="quotes">{"<br>".join(map(_unbroken, lines))}</p>'
        case Table():
            return _table(block)
        case str():
            return f"<p>{_unbroken(block)}</p>" if block else ""


def _unbroken(sentence: str) -> str:
    """Keeps each value with its error, each interval and each statistic on one line."""
    number = r"-?[\d.∞]*[\d∞]"
    with_error = rf"{number} (± {number}|\+{number} {number})"
    value = rf"(\({with_error}\)|{with_error}|\[{number}, {number}\]|\b(p|n|χ²) = {number})"
    value += r"(e-?\d+)?"
    return re.sub(value, r'<span style="white-space:nowrap">\g<0></span>', _text(sentence))


def _table(table: Table) -> str:
    def cell(column: int, text: str) -> str:
        kinds = ["words" if WORD.search(text) else "number", table.school(column)]
        named = f' data-column="{_text(table.header[column])}"'
        if column < table.keys:
            kinds, named = ["key", "last-key" * (column == table.keys - 1)], ""
        return f'<td class="{" ".join(filter(None, kinds))}"{named}>{_text(text)}</td>'

    head = "".join(
        f'<th class="{table.school(column)}">{_text(text)}</th>'
        for column, text in enumerate(table.header)
    )
    body = "".join(f"<tr>{''.join(map(cell, range(len(row)), row))}</tr>" for row in table.rows)
    return (
        f'<div class="scrolls"><table class="needs-{_need(table)}">'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _need(table: Table) -> int:
    """The width in characters below which the columns cannot stand side by side."""

    def longest_word(text: str) -> int:
        return max(map(len, text.split()), default=0)

    def narrowest(text: str) -> int:
        wrapped = max(longest_word(text), min(len(text), NARROWEST_WORDS))
        return wrapped if WORD.search(text) else len(text) - len(THIN.findall(text)) // 3

    columns = zip(table.header, *table.rows, strict=True)
    widths = (max([longest_word(head), *map(narrowest, cells)]) for head, *cells in columns)
    return sum(width + PADDING for width in widths)

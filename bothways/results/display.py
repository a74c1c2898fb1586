"""One wording for the terminal and the notebook: a result lists blocks, which are rendered."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from bothways.results.blocks import Block, Heading, Table
from bothways.results.markup import as_html
from bothways.results.pickling import Portable
from bothways.results.text import as_text, encodable, printable

__all__ = [
    "Block",
    "Heading",
    "Result",
    "Shown",
    "Table",
    "as_html",
    "as_text",
    "encodable",
    "printable",
]


class Result(Portable):
    """Gives `repr`, HTML and a pickle to what has `blocks`. Declare it with `repr=False`."""

    def blocks(self) -> list[Block]:
        raise NotImplementedError

    def detail_blocks(self) -> list[Block]:
        """What is left out of `blocks` to keep them short."""
        return []

    def details(self) -> "Shown":
        """The result with all that is left out of its short form, ready to print."""
        return Shown([*self.blocks(), *self.detail_blocks()])

    def __repr__(self) -> str:
        return as_text(self.blocks(), getattr(sys.stdout, "encoding", None) or "utf-8")

    def _repr_html_(self) -> str:
        return as_html(self.blocks(), self.detail_blocks())


@dataclass(frozen=True, eq=False, repr=False)
class Shown(Result):
    """Blocks that print as a result does."""

    parts: Sequence[Block]

    def blocks(self) -> list[Block]:
        return list(self.parts)

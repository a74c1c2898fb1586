"""The parts that a result is shown in. They hold words only, and are never read back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

type School = Literal["frequentist", "bayesian", ""]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Fact:
    """One labelled line, such as "Prior: flat". An `alarm` must not be overlooked."""

    label: str
    text: str
    alarm: bool = False


@dataclass(frozen=True)
class Code:
    """Lines to copy, which are never broken."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Quotes:
    """The numbers to take away, one a line, such as "slope = 0.80 ± 0.29"."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Table:
    """The first `keys` columns name a row. `schools` may give the school of each other column."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    keys: int = 1
    schools: Sequence[School] = ()

    def school(self, column: int) -> School:
        return self.schools[column - self.keys] if self.schools and column >= self.keys else ""


type Block = Heading | Fact | Code | Quotes | Table | str


def reworded(blocks: Sequence[Block], wording: Callable[[str], str]) -> list[Block]:
    """With `wording` applied to the sentences, and not to names, numbers or code."""

    def one(block: Block) -> Block:
        if isinstance(block, Fact):
            return replace(block, text=wording(block.text))
        return wording(block) if isinstance(block, str) else block

    return list(map(one, blocks))

"""A solution that sets the textbooks' intervals for one quantity side by side."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bothways.results import DEFAULT_LEVEL, Array, Block, Fact, Heading, Solution, Table
from bothways.results.rounding import percent, span

LEVELS_SHOWN = (DEFAULT_LEVEL, 0.9, 0.95)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Named(Solution):
    """`named` has the label of each interval in the table under `title`, and its method's name.

    Such a method maps a level to (low, high). `subject` is the quantity, if there are several.
    """

    title: ClassVar[str] = "Intervals"
    named: ClassVar[tuple[tuple[str, str], ...]] = ()
    subject: ClassVar[str] = ""

    def own_facts(self, level: float) -> list[Fact]:
        named = [f"{label} {span(*self._ends(method, level))}" for label, method in self.named]
        about = f"Other {percent(level)} intervals" + f" for {self.subject}" * bool(self.subject)
        return [Fact(about, f"{'; '.join(named)}.")] if named else []

    def extras(self) -> list[Block]:
        rows = [
            (label, *(span(*self._ends(method, level)) for level in LEVELS_SHOWN))
            for label, method in self.named
        ]
        header = ("method", *map(percent, LEVELS_SHOWN))
        return [Heading(self.title), Table(header, rows)] if rows else []

    def _ends(self, method: str, level: float) -> Array:
        return np.asarray(getattr(self, method)(level))

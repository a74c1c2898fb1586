"""The one table: each quantity's frequentist and Bayesian answers, as plain numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from bothways.results.blocks import Block, Fact, School, Table
from bothways.results.display import Result
from bothways.results.estimate import Estimate
from bothways.results.posterior import Distribution
from bothways.results.rounding import Rounding, is_whole, listed, percent, plain, span, with_error
from bothways.results.selection import choose

DOUBT = "(?)"
# An sd of this many widths of the interval says nothing of the digits that matter.
LONG_TAILS = 2
WHOLE_DIGITS = 16  # all that a float holds
SCHOOLS: tuple[School, ...] = (
    "",
    "",
    "frequentist",
    "frequentist",
    "bayesian",
    "bayesian",
    "bayesian",
)


@dataclass(frozen=True)
class Entry:
    """One estimate of one quantity, with its interval."""

    value: float
    sd: float
    low: float = math.nan
    high: float = math.nan

    @property
    def rounding(self) -> Rounding | None:
        """By the sd, or by the interval where long tails make that the narrower by far."""
        if math.isnan(self.sd) and is_whole(self.value, self.low, self.high):
            return None
        centre = self.value if math.isfinite(self.value) else self.low
        width = abs(self.high - self.low)
        long_tailed = self.sd > LONG_TAILS * width > 0
        return Rounding.of(centre, width / 2 if long_tailed or math.isnan(self.sd) else self.sd)


@dataclass(frozen=True)
class Line:
    """What one `source` says of one quantity. `doubtful` marks a posterior from bad chains.

    A `whole` quantity is a discrete parameter, whose intervals and mode need no decimals.
    """

    name: str
    label: str
    source: str
    frequentist: Entry | None
    bayesian: Entry | None
    mode: Entry | None
    doubtful: bool = False
    whole: bool = False


@dataclass(frozen=True)
class Source:
    """One side's estimates. A quantity's frequentist answer is from the first that has it."""

    label: str
    frequentist: Sequence[Estimate]
    bayesian: Estimate | None = None
    mode: Estimate | None = None
    doubtful: bool = False

    @property
    def estimates(self) -> list[Estimate]:
        return [own for own in (self.bayesian, self.mode, *self.frequentist) if own is not None]


@dataclass(frozen=True, eq=False, repr=False)
class SideBySide(Result):
    """`lines` are the table's rows and `facts` the lines beneath it.

    `left_out` counts the elements of each variable that have no row.
    """

    level: float
    lines: Sequence[Line]
    left_out: dict[str, int] = field(default_factory=dict)
    facts: Sequence[Fact] = ()

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(line.name for line in self.lines))

    def with_facts(self, *facts: Fact) -> "SideBySide":
        return replace(self, facts=(*self.facts, *facts))

    def numbers(self) -> "SideBySide":
        """The table without the lines beneath it."""
        return replace(self, facts=())

    def blocks(self) -> list[Block]:
        rest = [f"{count:,} of {variable}" for variable, count in self.left_out.items()]
        unshown = [Fact("Not shown", f"{listed(rest)}. Each can be had by name.")] if rest else []
        return [self._table(), *unshown, *self.facts]

    def _table(self) -> Table:
        level = percent(self.level)
        header = ["quantity", "from", "frequentist", f"{level} confidence"]
        header += ["Bayesian mean", f"{level} credible", "MAP"]
        rows = [
            row
            for _, lines in groupby(self.lines, lambda line: line.name)
            for row in _rows(list(lines))
        ]
        used = [i for i in range(len(header)) if i == 0 or any(row[i] for row in rows)]
        keys = 1 + (1 in used)
        return Table(
            [header[i] for i in used],
            [[row[i] for i in used] for row in rows],
            keys,
            [SCHOOLS[i] for i in used[keys:]],
        )


def side_by_side(sources: Sequence[Source], level: float) -> SideBySide:
    """Only the intervals of the rows that are shown are computed."""
    estimates = [own for source in sources for own in source.estimates]
    derived = [own.derived for own in estimates if own.derived is not None]
    names, left_out = choose(_names(estimates), _names(derived))
    labels = {name: label for own in (*estimates, *derived) for name, label in own.labels.items()}
    columns = [
        (
            entries_of(source.frequentist, names, level),
            entries_of([source.bayesian], names, level),
            entries_of([source.mode], names, None),
        )
        for source in sources
    ]
    lines = []
    whole = {name for own in estimates if isinstance(own, Distribution) for name in own.discrete}
    for name in names:
        for source, (frequentist, bayesian, mode) in zip(sources, columns, strict=True):
            own = frequentist.get(name), bayesian.get(name), mode.get(name)
            if any(own):
                label = labels.get(name, name)
                lines.append(Line(name, label, source.label, *own, source.doubtful, name in whole))
    return SideBySide(level, lines, left_out)


def parts_of(estimate: Estimate | None, names: Sequence[str]) -> list[Estimate]:
    """Those of `names` that an estimate has: its parameters, and then its Deterministics."""
    parts = []
    for owner in () if estimate is None else (estimate, estimate.derived):
        if owner is not None and (own := list(filter(set(owner.names).__contains__, names))):
            parts.append(owner if own == owner.names else owner.subset(own))
    return parts


def frame_of(frequentist: Estimate | None, bayesian: Estimate | None, level: float) -> Any:
    """A pandas table with a row for each quantity, and each school's value, sd, low and high."""
    import pandas as pd

    schools = {"frequentist": frequentist, "bayesian": bayesian}
    given = [own for own in schools.values() if own is not None]
    labels = {name: label for own in given for name, label in own.labels.items()}
    index = pd.Index(_names(given[::-1]), name="quantity")
    frames = []
    for school, own in schools.items():
        frame = pd.DataFrame(columns=["value", "sd", "low", "high"], dtype=float)
        if own is not None:
            frame = own.as_frame(level).set_axis(own.names)
        frames.append(frame.reindex(index).add_prefix(f"{school}_"))
    return pd.concat(frames, axis=1).rename(index=labels)


def _names(estimates: Sequence[Estimate]) -> list[str]:
    longest_first = sorted(estimates, key=lambda own: -len(own.names))
    return list(dict.fromkeys(name for own in longest_first for name in own.names))


def entries_of(
    estimates: Sequence[Estimate | None], names: Sequence[str], level: float | None
) -> dict[str, Entry]:
    """Each of `names` from the first estimate that has it; with no `level`, without intervals."""
    entries: dict[str, Entry] = {}
    for estimate in estimates:
        for part in parts_of(estimate, [name for name in names if name not in entries]):
            ends = () if level is None else part.interval(level).T
            for name, *numbers in zip(part.names, part.value, part.sd, *ends, strict=True):
                entries[name] = Entry(*map(float, numbers))
    return entries


def _rows(lines: list[Line]) -> list[list[str]]:
    """One quantity's rows. Each school's numbers are rounded alike, so that they line up."""
    frequentist = _shared([line.frequentist for line in lines])
    bayesian = _shared([*(line.bayesian for line in lines), *(line.mode for line in lines)])
    rows = []
    for line in lines:
        mean, credible = _cells(line.bayesian, bayesian, line.whole)
        if line.doubtful and mean:
            mean, credible = f"{mean} {DOUBT}", f"{credible} {DOUBT}"
        mode = ""
        if line.mode is not None and line.whole:
            mode = plain(line.mode.value, WHOLE_DIGITS)
        elif line.mode is not None:
            mode = bayesian.number(line.mode.value) if bayesian else plain(line.mode.value)
        own = _cells(line.frequentist, frequentist, line.whole)
        rows.append([line.label, line.source, *own, mean, credible, mode])
    return rows


def _shared(entries: list[Entry | None]) -> Rounding | None:
    return next((own.rounding for own in entries if own is not None and own.rounding), None)


def _cells(entry: Entry | None, rounding: Rounding | None, whole: bool) -> tuple[str, str]:
    if entry is None:
        return "", ""
    if whole:
        value, ends = plain(entry.value, WHOLE_DIGITS), span(entry.low, entry.high, 0)
        return with_error(entry.value, entry.sd) if entry.sd > 0 else value, ends
    if rounding is None:
        return with_error(entry.value, entry.sd), span(entry.low, entry.high, entry.sd)
    return rounding.with_error(entry.value, entry.sd), rounding.span(entry.low, entry.high)

"""From a column of dates or times to numbers, in a stated unit and from a stated origin."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bothways.datafiles import arrow
from bothways.datafiles.arrow import Indices, Texts
from bothways.datafiles.spelling import ANY_TIME, CLOCK, ZONE
from bothways.datafiles.wording import CellError, quoted, refuse_first
from bothways.errors import InputError
from bothways.validate.arrays import Array

_NANOSECONDS = {"seconds": 10**9, "days": 86_400 * 10**9}
_DAY = r"(?:[0-9]{4}(?:-[0-9]{1,2}-|/[0-9]{1,2}/)[0-9]{1,2}|[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{4})"
_KINDS = {
    "a date with no time zone": f"{_DAY}(?:[T ]{CLOCK})?",
    "a date and time with a time zone": f"{_DAY}[T ]{CLOCK}{ZONE}",
    "a time of day": CLOCK,
}
_LOCAL, _ZONED, _TIME_OF_DAY = _KINDS
_TO_ISO = (
    (r"^([0-9]{1,2})\.([0-9]{1,2})\.([0-9]{4})", r"\3-\2-\1"),
    ("/", "-"),
    (",", "."),
    (r"^([0-9]{4})-([0-9])-", r"\1-0\2-"),
    (r"^([0-9]{4}-[0-9]{2})-([0-9])($|[T ])", r"\1-0\2\3"),
    (r"[T ]([0-9]:)", r" 0\1"),
    (" ?UTC$", "Z"),
    (" ([-+])", r"\1"),
)


@dataclass(frozen=True)
class TimeAxis:
    """What the numbers of a date column count: `unit` since `origin`, its earliest entry."""

    unit: str
    origin: str
    kind: str
    start: int  # the origin, in nanoseconds since 1970

    def __str__(self) -> str:
        return f"{self.unit} since {self.origin}"

    def position(self, text: str) -> float:
        """Where a date or time lies on this axis."""
        try:
            instants, tick = _instants(arrow.texts([text.strip()]), self.kind)
        except CellError:
            raise InputError(
                f"{quoted(text)} must be {self.kind}, like {self.origin}, or a number of {self}"
            ) from None
        return (int(instants[0]) * tick - self.start) / _NANOSECONDS[self.unit]


def looks_like_time(cell: str) -> bool:
    return bool(re.fullmatch(ANY_TIME, cell)) and not re.fullmatch(r"[0-9.]+\.[0-9]{3}", cell)


def to_times(cells: Texts) -> tuple[Array, TimeAxis]:
    """Days if every entry is a plain date, and seconds otherwise."""
    first = cells[0].as_py()
    kind = next((kind for kind, form in _KINDS.items() if re.fullmatch(form, first)), None)
    if kind is None:
        raise CellError(
            0, "which is not an ISO date; write it as YYYY-MM-DD or YYYY-MM-DD hh:mm:ss"
        )
    instants, tick = _instants(cells, kind)
    day = _NANOSECONDS["days"] // tick
    if kind == _TIME_OF_DAY:
        steps = np.diff(instants, prepend=instants[0])
        refuse_first(steps < -day // 2, "which seems to be on the next day; add the dates")
    start = int(instants.min())
    unit = "days" if kind == _LOCAL and not (instants % day).any() else "seconds"
    stamp = str(np.datetime64(start, "ns" if tick == 1 else "us")).rstrip("0").rstrip(".")
    date, _, clock = stamp.partition("T")
    origins = {_LOCAL: f"{date} {clock}", _ZONED: f"{date} {clock} UTC", _TIME_OF_DAY: clock}
    axis = TimeAxis(unit, date if unit == "days" else origins[kind], kind, start * tick)
    return (instants - start) / (_NANOSECONDS[unit] // tick), axis


def _instants(cells: Texts, kind: str) -> tuple[Indices, int]:
    """Ticks since 1970, and the nanoseconds in a tick."""
    refuse_first(~arrow.matches(cells, _KINDS[kind]), f"but the column starts with {kind}")
    if kind == _TIME_OF_DAY:
        refuse_first(
            arrow.matches(cells, "[0-9]+:[0-9]+"),
            "which could be hours and minutes or minutes and seconds; write it as hh:mm:ss",
        )
        cells = pc.utf8_replace_slice(cells, 0, 0, "1970-01-01 ")
    # Nanoseconds reach only from 1678 to 2262, so they are used only where they are needed.
    fine = arrow.matches(cells, ".*[.,][0-9]{7}.*", among=arrow.lengths(cells) > 22).any()
    target = pa.timestamp("ns" if fine else "us", "UTC" if kind == _ZONED else None)
    if not (_casts(cells[:50], target) and _casts(cells, target)):
        for pattern, replacement in _TO_ISO:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
        low, high = 0, len(cells)
        if not _casts(cells, target):
            while high - low > 1:  # Arrow does not say which cell failed
                middle = (low + high) // 2
                low, high = (middle, high) if _casts(cells[low:middle], target) else (low, middle)
            raise CellError(low, "which is not a real date or time")
    return arrow.as_numpy(cells.cast(target).cast(pa.int64())), 1 if fine else 1000


def _casts(cells: Texts, target: object) -> bool:
    try:
        cells.cast(target)
    except pa.ArrowInvalid:
        return False
    return True

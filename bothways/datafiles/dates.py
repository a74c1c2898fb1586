"""From a column of dates or times to numbers, in a stated unit and from a stated origin."""

import re
from dataclasses import dataclass

import pandas as pd

from bothways.datafiles.spelling import CLOCK, DAY, MISSING, NUMBER, ZONE
from bothways.datafiles.wording import CellError, quoted, refuse_first
from bothways.errors import InputError

SAMPLE = 9  # cells that tell dates from numbers, by a majority so that a typo cannot
_KINDS = {
    "a date with no time zone": f"{DAY}(?:(?:T|,? +){CLOCK})?",
    "a date and time with a time zone": f"{DAY}(?:T|,? +){CLOCK}{ZONE}",
    "a time of day": CLOCK,
}
_LOCAL, _ZONED, _TIME_OF_DAY = _KINDS
_ORDERS = (
    *("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y"),
    *("%Y-%b-%d", "%d-%b-%Y", "%b-%d-%Y", "%d-%b-%y", "%b-%d-%y"),
)
_SHORT_YEAR_FIRST = ("%y-%m-%d", "%y-%b-%d")
_FIELDS_NEEDED = (  # without them pandas would read on, and give a wrong date
    ("%d", "%[mbB]", "a day needs its month, which is %m, %b or %B"),
    ("%[mbBj]", "%[yY]", "a date needs a year, to tell the length of February"),
    ("%[yY].*%M|%M.*%[yY]", "%[HI]", "%M is the minute, and %m is the month"),
    ("%p", "%I", "the hour before AM or PM is %I"),
    ("%I", "%p", "%I needs %p for AM or PM; the hour from 0 to 23 is %H"),
)


@dataclass(frozen=True)
class TimeAxis:
    """What the numbers of a date column count: `unit` since `origin`, its earliest entry."""

    unit: str
    origin: str
    kind: str
    start: pd.Timestamp
    order: str | None  # of day, month and year, if that was found from the column
    date_format: str | None  # if it was given

    def __str__(self) -> str:
        return f"{self.unit} since {self.origin}"

    def position(self, text: str) -> float:
        """Where a date or time lies on this axis. It is written as in the column, or as in ISO."""
        cell = pd.Series([text.strip()], dtype="str")
        try:
            if fits(cell, self.date_format):
                instant = _formatted(cell, self.date_format)
            else:
                instant, _ = _instants(cell, self.kind, self.order)
        except CellError:
            raise InputError(
                f"{quoted(text)} must be {self.kind}, like {self.origin}, or a number of {self}"
            ) from None
        return float((instant[0] - self.start) / pd.Timedelta(1, self.unit))


def check_format(date_format: str) -> None:
    try:
        if not isinstance(date_format, str) or not re.search("%[a-zA-Z]", date_format):
            raise ValueError("it has no field such as %d")
        for has, needs, cause in _FIELDS_NEEDED:
            if re.search(has, date_format) and not re.search(needs, date_format):
                raise ValueError(cause)
        _formatted(pd.Series(["?"]), date_format)
    except (ValueError, re.error) as error:  # pandas raises the second for a repeated field
        raise InputError(
            f'--date-format must be like "%d/%m/%Y %H:%M", not {quoted(str(date_format))}: {error}'
        ) from None


def fits(cells: pd.Series, date_format: str | None) -> bool:
    """Whether a column is written in the format that the user gave."""
    if date_format is None:
        return False
    sample = _text(cells[~cells.isin(MISSING)].head(SAMPLE))
    instants = _formatted(sample, date_format)
    # The reading 1.5 would pass for "%H.%M", so a number must match to the digit.
    exact = ~sample.str.fullmatch(NUMBER) | (instants.dt.strftime(date_format) == sample)
    return bool((instants.notna() & exact).mean() > 0.5)


def to_times(cells: pd.Series, date_format: str | None) -> tuple[pd.Series, TimeAxis] | None:
    """Days if every entry is a plain date, and seconds otherwise. None if they are not times."""
    if date_format and fits(cells, date_format):
        kind = _LOCAL if re.search("%[yY]", date_format) else _TIME_OF_DAY
        kind = _ZONED if re.search("%[zZ]", date_format) else kind
        instants, order = _formatted(_text(cells), date_format), None
        refuse_first(instants.isna(), f"which does not fit --date-format {quoted(date_format)}")
    else:
        sample = [str(cell) for cell in cells.head(SAMPLE)]
        words = [cell for cell in sample if not re.fullmatch(NUMBER, cell)]
        kinds = [kind for cell in words for kind in _KINDS if re.fullmatch(_KINDS[kind], cell)]
        if 2 * len(kinds) <= len(sample):
            return None
        kind, date_format = kinds[0], None
        instants, order = _instants(cells, kind, None)
    if kind == _TIME_OF_DAY:
        # 11 hours is the step from 12:59 to 1:00, on a clock that does not say AM or PM.
        hours = re.search("%[HI]", date_format or "%H")
        period, step = ("on the next day", "11h") if hours else ("in the next hour", "30min")
        cause = f"which seems to be {period}; write the dates and times in full"
        refuse_first(instants.diff() < -pd.Timedelta(step), cause)

    start = instants.min()
    day, _, clock = start.isoformat().partition("T")
    clock = clock.rstrip("0") if "." in clock else clock
    if kind == _LOCAL and (instants == instants.dt.normalize()).all():
        unit, origin = "days", day
    else:
        origins = {_LOCAL: f"{day} {clock}", _ZONED: f"{day} {clock} UTC", _TIME_OF_DAY: clock}
        unit, origin = "seconds", origins[kind]
    axis = TimeAxis(unit, origin, kind, start, order, date_format)
    return (instants - start) / pd.Timedelta(1, unit), axis


def _text(cells: pd.Series) -> pd.Series:
    """A DataFrame may hold 20250309 as a number."""
    return cells.astype("str").str.removesuffix(".0") if cells.dtype.kind == "f" else cells


def _formatted(cells: pd.Series, date_format: str | None) -> pd.Series:
    return pd.to_datetime(cells, format=date_format, errors="coerce", utc=True).dt.tz_localize(None)


def _instants(cells: pd.Series, kind: str, order: str | None) -> tuple[pd.Series, str | None]:
    refuse_first(~cells.str.fullmatch(_KINDS[kind]), f"which is not {kind}, like the others")
    if kind == _TIME_OF_DAY:
        refuse_first(
            cells.str.fullmatch("[0-9]+:[0-9]+"),
            "which could be hours and minutes or minutes and seconds; "
            'give --date-format "%H:%M" or "%M:%S"',
        )
        days = "1900-01-01"  # where pandas puts a time that has no date
    else:
        days, order = _days(cells, order)
    clocks = cells.str.replace(f"^{DAY}(?:T|,? +|$)", "", regex=True).replace("", "00:00")
    iso = clocks.str.replace(",", ".").str.replace(" ?[AaPp][Mm]| ?UTC", "", regex=True)
    instants = _formatted(days + " " + iso, "ISO8601")
    if not (halves := clocks[clocks.str.contains("[AaPp][Mm]")]).empty:
        hours = halves.str.replace(":.*", "", regex=True).astype(int)
        shift = 12 * halves.str.contains("[Pp]") * (hours <= 12) - 12 * (hours == 12)
        instants += pd.to_timedelta(shift.reindex(cells.index, fill_value=0), unit="h")
    refuse_first(instants.isna(), "which is not a real date or time")
    return instants, order


def _days(cells: pd.Series, known: str | None) -> tuple[pd.Series, str]:
    """As YYYY-MM-DD, read in the one order of day, month and year in which all of them are real."""
    all_days = cells.str.replace("(?:T|,? +)[0-9]+:.*", "", regex=True)
    written = all_days.drop_duplicates()
    uniform = written.str.replace("([A-Za-z]{3})[A-Za-z]*", r"-\1-", regex=True)
    uniform = uniform.str.replace("[-/., ]+", "-", regex=True).str.strip("-")
    orders = [_ORDERS[0], known] if known else [*_ORDERS, *_SHORT_YEAR_FIRST]
    if re.fullmatch("[0-9.]+", written.iloc[0]):  # those who write points put the day first
        orders = [order for order in orders if not order.startswith("%m")]
    readings = {order: _formatted(uniform, order) for order in orders}
    # The first of those that read furthest is the best, and any other must agree with it.
    order = max(readings, key=lambda order: readings[order].notna().cummin().sum())
    best = readings[order]
    refuse_first(best.isna(), "which is not a real date, in the order of the rows above")
    for other, days in readings.items():
        # Nearly every 13/03/25 could be in 2013. That counts only if it brings the dates closer.
        far_fetched = other in _SHORT_YEAR_FIRST and not days.std() < best.std()
        if days.notna().all() and not far_fetched and (differs := days != best).any():
            row = differs.idxmax()
            formats = [quoted(_as_written(each, cells[row])) for each in (order, other)]
            raise CellError(
                row,
                f"which could be {best[row].date()} or {days[row].date()}; write dates as "
                f"YYYY-MM-DD, or give --date-format {formats[0]} or {formats[1]}",
            )
    return all_days.map(best.astype("str").set_axis(written)), order


def _as_written(order: str, cell: str) -> str:
    """The format of `cell`, if its day is in that `order`."""
    fields = [*order.split("-"), "%I" if re.search("[AaPp][Mm]", cell) else "%H", "%M", "%S", "%f"]
    marked = re.sub("[AaPp][Mm]", "%p", re.sub(f"(?<=:[0-9][0-9]){ZONE}$", "%z", cell))
    return re.sub("[0-9]+|[A-Z][A-Za-z]{2,}", lambda _: fields.pop(0), marked, count=len(fields))

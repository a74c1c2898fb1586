"""Numbers rounded to their errors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

ERROR_DIGITS = 3
# Powers of ten. Past these, a number would need many zeros that say nothing.
COARSEST_PLAIN, SMALLEST_PLAIN = 1, -3
# Beyond this, a float may be whole by rounding alone.
LARGEST_WHOLE = 1e9


def plain(value: float, digits: int = 6) -> str:
    """A number that has no error to round to."""
    if math.isnan(value):
        return "n/a"
    return f"{value + 0.0:.{digits}g}".replace("inf", "∞")


def to_error(value: float, error: float, digits: int = ERROR_DIGITS) -> str:
    """`value` with the decimals that show `digits` digits of `error`."""
    if not (math.isfinite(value) and math.isfinite(error) and error > 0):
        return plain(value, 15 if error == 0 else 6)
    last = _exponent(float(f"{error:.{digits}g}")) - digits + 1
    rounded = round(float(value), -last) + 0.0
    if -9 <= last <= 2:
        return f"{rounded:.{max(-last, 0)}f}"
    if rounded == 0:
        return "0"
    return f"{rounded:.{min(_exponent(rounded) - last, 16)}e}"


@dataclass(frozen=True)
class Rounding:
    """Shows numbers to the digit 10^`last`, as multiples of one `power` of ten."""

    last: int
    power: int = 0

    @classmethod
    def of(cls, value: float, error: float, digits: int = ERROR_DIGITS) -> "Rounding | None":
        """The rounding that shows `digits` digits of `error`, if there is such an error."""
        if not (math.isfinite(value) and 0 < error < math.inf):
            return None
        error = float(f"{error:.{digits}g}")
        last, size = _exponent(error) - digits + 1, _exponent(max(abs(value), error))
        return cls(last, 0 if last <= COARSEST_PLAIN and size >= SMALLEST_PLAIN else size)

    def number(self, value: float) -> str:
        return self._scaled(self._digits(value)) if math.isfinite(value) else plain(value)

    def with_error(self, value: float, error: float) -> str:
        if math.isnan(value) or math.isnan(error):
            return self.number(value)
        return self._bracketed(f"{self._digits(value)} ± {self._digits(error)}")

    def with_errors(self, value: float, below: float, above: float) -> str:
        """`3.0 +2.1 -1.4`."""
        own = map(self._digits, (value, above, below))
        return self._bracketed("{} +{} -{}".format(*own))

    def span(self, low: float, high: float) -> str:
        if math.isnan(low) and math.isnan(high):
            return "n/a"
        return self._scaled(_interval(self._digits(low), self._digits(high), low > high))

    def _digits(self, value: float) -> str:
        if not math.isfinite(value):
            return plain(value)
        rounded = Decimal(repr(round(float(value), -self.last) + 0.0)).scaleb(-self.power)
        return f"{rounded:.{max(self.power - self.last, 0)}f}"

    def _bracketed(self, text: str) -> str:
        return self._scaled(f"({text})") if self.power else text

    def _scaled(self, text: str) -> str:
        return f"{text}e{self.power}" if self.power else text


def with_error(value: float, error: float, digits: int = ERROR_DIGITS) -> str:
    """`1.452 ± 0.721`, or `(2.000 ± 0.224)e-19`."""
    if rounding := Rounding.of(value, error, digits):
        return rounding.with_error(value, error)
    if math.isnan(value) or math.isnan(error):
        return f"{value + 0.0:.0f}" if is_whole(value) else plain(value)
    return f"{to_error(value, error, digits)} ± {plain(error)}"


def span(low: float, high: float, error: float = math.nan) -> str:
    """`[0.731, 2.173]`, rounded to `error`, or failing that to its own half-width.

    With low > high it runs through infinity: `all but (-21.64, 2.79)`.
    """
    if math.isnan(low) and math.isnan(high):
        return "n/a"
    if low > high:
        error = min(error if error > 0 else math.inf, (low - high) / 2)
    if not math.isfinite(error):
        error = 0 if is_whole(low, high) else (high - low) / 2
    size = max((abs(end) for end in (low, high) if math.isfinite(end)), default=math.nan)
    if rounding := Rounding.of(size, error):
        return rounding.span(low, high)
    return _interval(to_error(low, error), to_error(high, error), low > high)


def _interval(low: str, high: str, through_infinity: bool) -> str:
    return f"all but ({high}, {low})" if through_infinity else f"[{low}, {high}]"


def is_whole(*numbers: float) -> bool:
    """Whether they look like the values of a discrete parameter, which need no decimals."""
    return all(abs(number) < LARGEST_WHOLE and float(number).is_integer() for number in numbers)


def counted(count: int, noun: str) -> str:
    """`1 row`; `1,200 rows`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(fraction: float) -> str:
    return f"{100 * fraction:.6g}%"


def listed(names: Sequence[str], most: int = 8) -> str:
    """`a`; `a and b`; `a, b and 12 more`."""
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def _exponent(value: float) -> int:
    return math.floor(math.log10(abs(value)))

"""Numbers rounded to their errors."""

import math
from collections.abc import Sequence

ERROR_DIGITS = 3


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


def with_error(value: float, error: float, digits: int = ERROR_DIGITS) -> str:
    """`1.452 ± 0.721`."""
    if math.isnan(value) or math.isnan(error):
        return plain(value)
    return f"{to_error(value, error, digits)} ± {to_error(error, error, digits)}"


def span(low: float, high: float, error: float = math.nan) -> str:
    """`[0.731, 2.173]`, rounded to `error`, or failing that to its own half-width."""
    if math.isnan(low) and math.isnan(high):
        return "n/a"
    if not math.isfinite(error):
        error = (high - low) / 2
    return f"[{to_error(low, error)}, {to_error(high, error)}]"


def percent(fraction: float) -> str:
    return f"{100 * fraction:.6g}%"


def listed(names: Sequence[str], most: int = 8) -> str:
    """`a`; `a and b`; `a, b and 12 more`."""
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def _exponent(value: float) -> int:
    return math.floor(math.log10(abs(value)))

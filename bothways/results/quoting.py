"""The number to quote: a value with its interval as an error of two digits."""

import math

from bothways.results.estimate import Estimate
from bothways.results.rounding import Rounding, plain, span

QUOTED_DIGITS = 2
# Errors on the two sides that differ by less than this factor are quoted as one.
LOPSIDED = 1.1


def quotes(estimate: Estimate, level: float) -> list[str]:
    """`slope = 0.80 ± 0.29` for each quantity, where the error spans the interval at `level`."""
    columns = zip(estimate.shown_names, estimate.value, estimate.interval(level), strict=True)
    return [f"{name} = {quoted(value, *ends)}" for name, value, ends in columns]


def quoted(value: float, low: float, high: float) -> str:
    below, above = value - low, high - value
    rounding = Rounding.of(value, min(below, above), QUOTED_DIGITS)
    if low == high:
        return plain(value, 15)
    if math.isnan(low) and math.isnan(high):
        return f"{plain(value)}, with no error"
    if rounding is None or not math.isfinite(high - low):
        return f"{plain(value)}, within {span(low, high)}"
    if max(below, above) > LOPSIDED * min(below, above):
        return rounding.with_errors(value, below, above)
    return rounding.with_error(value, (high - low) / 2)

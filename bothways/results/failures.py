"""Failed comparisons, in sentences."""

import math
from collections.abc import Iterable

from bothways.results.rounding import listed, plain
from bothways.results.verdict import Check, Row

type Sides = tuple[str, str]

STATISTICS_EXPLAINED = 3
NAMES_LISTED = 4
# Beyond this, more digits of two numbers that differ would show only their rounding.
MOST_DIGITS = 16

_DEPENDENCE = ("the draws do not move together as they should",) * 2
# What a statistic is called in a sentence, and what it means if too low and if too high.
MEANINGS = {
    "location": ("location", "the draws are shifted down", "the draws are shifted up"),
    "spread": ("spread", "the draws are too narrow", "the draws are too wide"),
    "tails": ("share of draws in a tail", "they miss the tail", "they crowd into the tail"),
    "shape": ("measure of the shape", *("the draws' histogram has the wrong shape",) * 2),
    "farthest draw": ("farthest draw", *("the posterior would hardly ever give it",) * 2),
    "dependence": ("correlation", *_DEPENDENCE),
    "nonlinear dependence": ("correlation in size", *_DEPENDENCE),
    "conditional dependence": ("correlation left over in the draws", *_DEPENDENCE),
    "conditional location": ("location", *("the draws lie to one side of the ridge",) * 2),
    "conditional spread": (
        "spread",
        "the draws are too narrow across the ridge",
        "the draws are too wide across the ridge",
    ),
    "joint density": (
        "posterior density at the draws",
        "they stray too far from the peak",
        "they keep too close to the peak",
    ),
    "rank ECDF": ("cumulative share of the ranks", *("the ranks are not uniform",) * 2),
    "rank mean": (
        "mean rank",
        "the posteriors tend to lie above the truth",
        "the posteriors tend to lie below the truth",
    ),
    "rank spread": (
        "spread of the ranks",
        "the posteriors are too wide",
        "the posteriors are too narrow",
    ),
}


def failure_reasons(rows: Iterable[Row], sides: Sides | None = None) -> list[str]:
    """A sentence for each of the first few statistics that failed, on its worst row.

    With `sides`, such as ("the study", "theory"), it quotes the number that each gives.
    Without, the statistics are scores of a sample, and it says what each one means.
    """
    failed: dict[str, list[Row]] = {}
    for row in rows:
        if not row.passed:
            failed.setdefault(row.statistic, []).append(row)
    reasons = []
    for own in list(failed.values())[:STATISTICS_EXPLAINED]:
        worst, *others = sorted(own, key=lambda row: -row.strain)
        sentence = _distance(worst) if sides is None else _two_numbers(worst, sides)
        if names := [row.parameter for row in others]:
            sentence += f" The same test fails for {listed(names, NAMES_LISTED)}."
        reasons.append(sentence)
    if rest := list(failed)[STATISTICS_EXPLAINED:]:
        tests = "tests" if len(rest) > 1 else "test"
        reasons.append(f"The {tests} of the {listed(rest)} failed as well.")
    return reasons


def judged(rows: Iterable[Row], sides: Sides) -> Check:
    """The verdict on `rows`, which is None if there are none."""
    rows = tuple(rows)
    if reasons := failure_reasons(rows, sides):
        return Check(verdict="disagree", rows=rows, reasons=tuple(reasons))
    return Check(verdict="agree" if rows else None, rows=rows)


def _distance(row: Row) -> str:
    subject, if_low, if_high = MEANINGS[row.statistic]
    side, meaning = ("low", if_low) if row.distance < 0 else ("high", if_high)
    return (
        f"The {subject} of {row.parameter} is too {side} by {plain(abs(row.distance), 3)} "
        f"{row.unit}, where chance could explain {plain(row.limit, 2)}: {meaning}."
    )


def _two_numbers(row: Row, sides: Sides) -> str:
    size, gap = max(abs(row.found), abs(row.expected)), abs(row.found - row.expected)
    # Enough digits to show the first two of their difference.
    shared = math.ceil(math.log10(size / gap)) if 0 < gap < math.inf else 0
    digits = min(max(shared, 1) + 2, MOST_DIGITS)
    return (
        f"For the {row.statistic} of {row.parameter}, {sides[0]} gives {plain(row.found, digits)} "
        f"but {sides[1]} gives {plain(row.expected, digits)}."
    )

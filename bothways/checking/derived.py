"""Deterministics, whose exact distribution is known only by independent draws."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bothways.checking.evidence import Expectation, Statistic, Terms, weigh
from bothways.checking.reference import knots_of, to_scores
from bothways.diagnostics.draws import read_draws
from bothways.results import Array, Check, Sampled, Verdict
from bothways.results.failures import failure_reasons
from bothways.results.rounding import listed

STATISTICS = (
    Statistic("location", "shift of {:.2g} sd"),
    Statistic("spread", "sd off by {:.1%}", 1 / 2),
)
# A quantity that varies by less than this share of its size is a constant, up to rounding.
CONSTANT = 1e-12
SAME_CONSTANT = 1e-9


def check_derived(draws: Any, exact: Sampled, names: Sequence[str]) -> Check:
    """Hold the draws of `names` to the exact ones in location and spread, as normal scores."""
    if not names:
        return Check(verdict=None, rows=())
    read = read_draws(draws, names)
    terms = Terms().shared_by(len(names) * len(STATISTICS))
    rows, unlike = [], []
    for name, found in zip(read.names, read.values, strict=True):
        expected = exact.points[:, exact.index(name)]
        if not (np.isfinite(found).all() and np.isfinite(expected).all()):
            continue  # The side that has such a draw shows no number.
        if np.ptp(expected) <= CONSTANT * np.abs(expected).max():
            same = np.isclose(np.median(found), expected[0], rtol=SAME_CONSTANT, atol=0)
            unlike += [name] * (not same)
            continue
        knots = knots_of(expected[None])
        labels = [(statistic, name) for statistic in STATISTICS]
        expectation = Expectation.of(_statistics(expected, knots))
        rows += weigh(labels, _statistics(found, knots), expectation, 0.0, terms)
    if unlike:
        reason = f"The draws of {listed(unlike)} differ from the constant of the exact side."
        return Check.mismatch("constant", listed(unlike), reason)
    reasons = tuple(failure_reasons(rows))
    passed: Verdict | None = "agree" if rows else None
    return Check(verdict="disagree" if reasons else passed, rows=tuple(rows), reasons=reasons)


def _statistics(values: Array, knots: Array) -> Array:
    scores = to_scores(values.reshape(1, -1), knots).reshape(values.shape)
    return np.stack([scores, scores**2])

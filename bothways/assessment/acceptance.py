"""Feldman and Cousins's test of some true values: is the observed likelihood ratio a rare one?

At each value, the data come from the parameters that fit the observed data best with it held.
Data sets that tie with the observed one, and those whose fit fails, count as at least as extreme.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bothways.assessment.pointwise import Pointwise, log_density_of, observed_data
from bothways.assessment.target import Ratios, Target
from bothways.results import Array, Tail
from bothways.results.tail import TIE, reaches
from bothways.studies.source import simulate

# A few counts have so few likely outcomes that each can be fitted, and their chances summed.
MOST_COUNTS, MOST_OUTCOMES = 12, 1500
# The outcomes are found by drawing, until this many fall in the tail of 1 − level.
DRAWS_IN_THE_TAIL, MOST_DRAWS = 2000, 400_000
# The outcomes never drawn may hold this share of 1 − level. They are apportioned, not dropped.
MOST_UNSEEN = 0.1


class Trial(NamedTuple):
    """The test of one true value. `error` is that of its p-value, from `n` data sets."""

    value: float
    deviance: float
    p_value: float
    error: float = 0.0
    n: int = 0
    failed: int = 0
    critical: float = math.nan
    estimates: tuple[float, float] = (math.nan, math.nan)


class Outcomes(NamedTuple):
    """Distinct data sets, their chances, and whether each was drawn only once."""

    data: dict[str, Any]
    chances: Array
    rare: Any


@dataclass
class Acceptance:
    target: Target
    level: float
    sums: bool = field(init=False)

    def __post_init__(self) -> None:
        fitted = self.target.fitted
        counts = sum(values.size for values in observed_data(fitted.source).values())
        self.sums = (
            self.target.has_discrete_data and counts <= MOST_COUNTS and not fitted.has_effects
        )

    def __call__(self, values: Array, n: int, task: str) -> list[Trial]:
        """With `n` simulated data sets at each value, unless the outcomes can be summed."""
        deviance, truths = self.target.observed(values)
        open_ = np.isfinite(deviance) & (deviance > TIE)
        # An impossible value is rejected. One that fits best, or cannot be fitted, is accepted.
        plain = [
            Trial(value, own, float(not np.isinf(own)), failed=int(np.isnan(own)))
            for value, own in zip(values[~open_], deviance[~open_], strict=True)
        ]
        if not open_.any():
            return plain
        own = values[open_], deviance[open_], truths[open_]
        outcomes = [self._outcomes(truth) for truth in own[2] if self.sums]
        if self.sums:
            return [*plain, *self._summed(*own, list(filter(None, outcomes)))]
        return [*plain, *self._simulated(*own, n, task)]

    def _simulated(
        self, values: Array, deviance: Array, truths: Array, n: int, task: str
    ) -> Iterator[Trial]:
        every = self.target.simulated(truths.repeat(n, axis=0), values.repeat(n), task)
        for i, ratios in enumerate(_cut(every, [n] * len(values))):
            tail, belt = Tail.of(ratios.deviance, deviance[i]), np.full(n, 1 / n)
            found = tail.p_value, tail.error, n, tail.failed
            yield Trial(values[i], deviance[i], *found, *self._belt(values[i], ratios, belt))

    def _summed(
        self, values: Array, deviance: Array, truths: Array, outcomes: list[Outcomes]
    ) -> Iterator[Trial]:
        sizes, observed = [len(own.chances) for own in outcomes], self._observed
        data = {name: np.concatenate([own.data[name] for own in outcomes]) for name in observed}
        every = self.target.of_data(data, truths.repeat(sizes, axis=0), values.repeat(sizes))
        for i, (own, ratios) in enumerate(zip(outcomes, _cut(every, sizes), strict=True)):
            same = [(own.data[name] == observed[name]).reshape(sizes[i], -1) for name in observed]
            extreme = reaches(ratios.deviance, deviance[i]) | np.hstack(same).all(axis=1)
            # The outcomes that were never drawn are like those that were drawn once (Good, 1953).
            share = extreme[own.rare].mean() if own.rare.any() else 1.0
            p_value = own.chances[extreme].sum() + share * max(1 - own.chances.sum(), 0)
            found = p_value, 0.0, sizes[i], int(np.isnan(ratios.deviance).sum())
            yield Trial(values[i], deviance[i], *found, *self._belt(values[i], ratios, own.chances))

    def _outcomes(self, truth: Array) -> Outcomes | None:
        """If they are too many to sum, this and every later value is simulated instead."""
        fitted, rest = self.target.fitted, 1 - self.level
        count = min(math.ceil(DRAWS_IN_THE_TAIL / rest), MOST_DRAWS)
        drawn = simulate(fitted.source, truth[None], count, fitted.rng)
        table = np.hstack([stack.reshape(count, -1) for stack in drawn.values()])
        # Equal rows, and for all practical purposes no others, have equal random projections.
        keys = (table * fitted.rng.random(table.shape[1])).sum(axis=1)
        _, first, times = np.unique(keys, return_index=True, return_counts=True)
        if len(first) <= MOST_OUTCOMES:
            data = {name: stack[first] for name, stack in drawn.items()}
            chances = np.exp(self._log_likelihood(np.tile(truth, (len(first), 1)), data)[0])
            # This also turns away a logp that lacks its normalisation.
            if -TIE < 1 - chances.sum() < MOST_UNSEEN * rest:
                return Outcomes(data, chances, times == 1)
        self.sums = False
        return None

    @cached_property
    def _observed(self) -> dict[str, Any]:
        return observed_data(self.target.fitted.source)

    @cached_property
    def _log_likelihood(self) -> Pointwise:
        source = self.target.fitted.source
        return log_density_of(source, list(source.graphs.observed))

    def _belt(
        self, value: float, ratios: Ratios, chances: Array
    ) -> tuple[float, tuple[float, float]]:
        """The critical ratio, and the estimates beyond which as much is rejected on each side.

        With no other parameter, those are the least and the greatest estimate that are accepted.
        """
        deviance = np.nan_to_num(ratios.deviance, nan=np.inf, posinf=np.inf)
        order = np.argsort(deviance)
        last = min(int(np.searchsorted(chances[order].cumsum(), self.level)), len(order) - 1)
        critical, known = float(deviance[order[last]]), np.isfinite(ratios.estimates)
        if not known.any():
            return critical, (math.nan, math.nan)
        estimates, chances = ratios.estimates[known], chances[known] / chances[known].sum()
        rejected = chances * (deviance[known] > critical + TIE)
        tails = rejected[estimates < value].sum() + TIE, 1 - rejected[estimates > value].sum() - TIE
        low, high = np.quantile(
            estimates, np.clip(tails, 0, 1), method="inverted_cdf", weights=chances
        )
        return critical, (low, high)


def _cut(ratios: Ratios, sizes: list[int]) -> Iterator[Ratios]:
    places = np.cumsum(sizes)[:-1]
    return map(Ratios, np.split(ratios.deviance, places), np.split(ratios.estimates, places))

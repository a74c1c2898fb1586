"""The quantity that an interval is for, and its likelihood ratio in observed and simulated data."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from bothways.assessment.fitted import Fitted
from bothways.errors import InputError
from bothways.inference import is_whole
from bothways.results import Array
from bothways.results.levels import branches, holds
from bothways.results.names import variable_of
from bothways.studies.chunks import distinct
from bothways.studies.refits import Fits

# Beyond this many sd, a level cannot be told from 1.
LARGEST_ROOT = 7.5
# A held fit has failed if it stops short of its value by this share of the way from the free fit.
MOST_MISS = 0.05


class Ratios(NamedTuple):
    """For each data set, Δ(−2 ln L) at its true value, or NaN, and its estimate, or NaN."""

    deviance: Array
    estimates: Array


@dataclass
class Target:
    """`name` is that of one element, by position, of a parameter or a Deterministic."""

    fitted: Fitted
    name: str

    @property
    def estimate(self) -> float:
        return float(self.fitted.estimate[self.name].value)

    def profile_interval(self, z: float) -> Array:
        """Where Δ(−2 ln L) reaches z², on the estimate's side of any pole."""
        return np.asarray(branches(ends := self._profile_set(z))[-int(self.estimate >= ends[0])])

    def _profile_set(self, z: float) -> Array:
        return self.fitted.estimate[self.name].interval(1 - 2 * NormalDist().cdf(-z))

    @cached_property
    def follow(self) -> list[str]:
        if self.name not in self.fitted.fit:
            raise InputError(
                f"{self.name} is a group effect, or depends on one. It has no one true value to "
                "cover: read its interval from bw.mle, or from the posterior"
            )
        return [] if self.name in self.fitted.fit.names else [variable_of(self.name)]

    def observed(self, values: Array) -> tuple[Array, Array]:
        """At each value, the observed Δ(−2 ln L) and the parameters that fit best.

        That is infinite if the value is impossible, and NaN if no finite fit was found.
        """
        fitted = self.fitted
        held = fitted.given(fitted.best, {self.name: values}, n=len(values), follow=self.follow)
        deviance = 2 * np.maximum(held.cost + fitted.fit.log_density, 0)
        truths = held.estimates[:, : len(fitted.best)]
        deviance[np.isfinite(deviance) & ~np.isfinite(truths).all(axis=1)] = np.nan
        if self.follow and np.isinf(deviance).any():
            # A refit may fail to reach a value that is possible, as that of a ratio near its pole.
            ends = self._profile_set(LARGEST_ROOT)
            inside = holds(ends, values) & ~np.isin(values, ends)
            deviance[np.isinf(deviance) & inside] = np.nan
        return deviance, truths

    def simulated(self, truths: Array, values: Array, task: str) -> Ratios:
        """A new data set for each of `values`, which its row of `truths` gives the quantity."""
        hold, options = {self.name: values}, {"n": len(values), "follow": self.follow}
        return self._ratios(values, *self.fitted.simulated(truths, hold, task=task, **options))

    def of_data(self, data: Mapping[str, Any], truths: Array, values: Array) -> Ratios:
        given, (first, copies) = (
            partial(self.fitted.given, follow=self.follow),
            distinct(data.values()),
        )
        free = given(truths[first], {}, n=len(first), data={k: v[first] for k, v in data.items()})
        return self._ratios(
            values, free, given(truths, {self.name: values}, n=len(values), data=data), copies
        )

    @property
    def has_discrete_data(self) -> bool:
        return all(map(is_whole, self.fitted.source.graphs.observed))

    def estimates_in(self, fits: Fits) -> Array:
        column = fits.names.index(self.name)
        return np.where(fits.unfixed[:, column], np.nan, fits.estimates[:, column])

    def _ratios(self, values: Array, free: Fits, held: Fits, rows: Any = slice(None)) -> Ratios:
        # No data set is impossible at its own truth, so an infinite cost is a failed fit too.
        best, at_truth = (np.where(np.isinf(own.cost), np.nan, own.cost) for own in (free, held))
        estimates = self.estimates_in(free)[rows]
        if self.follow and np.isfinite(way := np.abs(estimates - values)).any():
            # A Deterministic is held by a penalty, which may not reach a value that is very far.
            at_truth[
                np.abs(self.estimates_in(held) - values)
                > MOST_MISS * np.fmax(way, np.nanmedian(way))
            ] = np.nan
        return Ratios(2 * np.maximum(at_truth - best[rows], 0), estimates)

"""Neyman's construction: the range of the true values that the observed data do not reject.

A first round tests values all along the profile. Later rounds add values only where an end may be.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from bothways.assessment.acceptance import Acceptance, Trial
from bothways.assessment.target import Target
from bothways.errors import InputError
from bothways.results import Array
from bothways.results.confidence import Belt
from bothways.results.levels import normal_quantile
from bothways.results.rounding import percent, plain

# The Monte Carlo error of each end, as a share of the width: four of them make 2%.
PRECISION = 0.005
# Where the p-values have no such error, an end is bracketed to this share of the width.
BRACKET = 0.0005
# In the first round each value gets this many data sets in its tail of 1 − level.
IN_THE_TAIL, FEWEST = 50, 300
HIGHEST_LEVEL = 0.999
# The first round has so many values a side, out to this many sd beyond the large-sample end.
FIRST_VALUES, FIRST_MARGIN = 10, 1.3
# Values added to a side in a later round, and the most data sets each, in first rounds' worth.
LATER_VALUES, MOST_EFFORT = 8, 16
MOST_ROUNDS = 9
# While the outermost value is accepted, values are tried this many times as far out.
OUTWARD, MOST_OUTWARD_ROUNDS = np.array([1.25, 1.6, 2.5, 6, 30]), 2
# A value is settled if its p-value is this many errors from 1 − level.
SETTLED = 3.5
# The p-values' normal scores are taken to be straight this far on each side of an end.
STRAIGHT, LINE_FITS = 0.25, 3
# A value this share of the width beyond the outermost shows whether that one is on a bound.
JUST_BEYOND = 1e-6


class End(NamedTuple):
    """An end's distance from the estimate and its error, and the distances to test next."""

    distance: float
    error: float
    wanted: Any = ()


@dataclass
class Side:
    """The trials on one side of the estimate, where `sign` is −1 or 1."""

    centre: float
    sign: int
    rest: float
    trials: list[Trial] = field(default_factory=list)
    outward_rounds: int = 0

    def add(self, trials: list[Trial]) -> None:
        own = [trial for trial in trials if self.sign * (trial.value - self.centre) > 0]
        self.trials = sorted([*self.trials, *own], key=lambda trial: self.sign * trial.value)

    def end(self, width: float) -> End:
        rows = [(abs(own.value - self.centre), own.p_value, own.error) for own in self.trials]
        distance, p, error = np.array([(0, 1, 0), *rows]).T
        inner = np.flatnonzero(p - SETTLED * error > self.rest)[-1]
        outer = np.flatnonzero(p + SETTLED * error > self.rest)[-1] + 1
        if outer == len(p):
            if self.outward_rounds < MOST_OUTWARD_ROUNDS:
                self.outward_rounds += 1
                return End(math.inf, 0.0, distance[-1] * OUTWARD)
            if p[-1] > self.rest:
                return End(math.inf, 0.0)
            outer -= 1
        if p[outer] == 0 == error[outer] and distance[outer] - distance[inner] < BRACKET * width:
            return End(distance[inner], 0.0)
        zone = slice(inner, outer + 1)
        if not error[zone].any():
            return self._bracketed(distance[inner:], p[inner:], error[inner:], width)
        found = _crossing(distance, p, error, zone, self.rest)
        if found.error <= PRECISION * width:
            return found
        near = found.distance + 3 * found.error * np.array([-1, 1])
        near = np.clip(near, distance[inner], distance[outer])
        return found._replace(wanted=_between(near, LATER_VALUES))

    def _bracketed(self, distance: Array, p: Array, error: Array, width: float) -> End:
        """The first value is the last accepted. With discrete data p is a sawtooth, so a gap
        between two rejected values is searched too, if p could climb high enough in it.
        """
        # The chance of a set of outcomes changes by at most √(p(1 − p)) in one sd.
        slope = math.sqrt(self.rest) * 2 * normal_quantile(1 - self.rest) / width
        gaps = np.diff(distance)
        highest = np.maximum(p[1:], p[:-1]) + slope * gaps / 2
        is_open = (highest > self.rest) & (gaps > BRACKET * width) & (error[1:] == 0)
        wanted = [_between(distance[i : i + 2], 3 if i else 7) for i in np.flatnonzero(is_open)]
        return End(distance[:2].mean(), gaps[0] / 2, np.concatenate([[], *wanted]))


def neyman_interval(target: Target, level: float) -> tuple[Array, dict[str, Any]]:
    """The ends, and the other fields of a ConfidenceInterval."""
    if level > HIGHEST_LEVEL:
        raise InputError(
            f"a Neyman interval above {percent(HIGHEST_LEVEL)} needs too many simulated data "
            'sets: lower the level, or use method="profile"'
        )
    return search(Acceptance(target, level), level, target.estimate, *_first_values(target, level))


def search(
    test: Callable[[Array, int, str], list[Trial]],
    level: float,
    centre: float,
    values: Array,
    width: float,
) -> tuple[Array, dict[str, Any]]:
    """Test `values`, and then others until both ends are known. `width` is a first guess."""
    rest = 1 - level
    sides = [Side(centre, sign, rest) for sign in (-1, 1)]
    n = least = max(math.ceil(IN_THE_TAIL / rest), FEWEST)
    for number in range(1, MOST_ROUNDS + 1):
        trials = test(values, n, f"Neyman's construction, round {number}")
        for side in sides:
            side.add(trials)
        ends = [side.end(width) for side in sides]
        values = np.concatenate(
            [
                centre + side.sign * np.array(end.wanted)
                for side, end in zip(sides, ends, strict=True)
            ]
        )
        # An interval that is a point, or has no end, is judged by the profile's width.
        if (found := sum(end.distance for end in ends if end.distance < math.inf)) > 0:
            width = max(found, PRECISION * width)
        if not len(values):
            break
        if any(end.error for end in ends):
            n = min(2 * n, MOST_EFFORT * least)
    trials = [*sides[0].trials[::-1], Trial(centre, 0.0, 1.0), *sides[1].trials]
    interval = np.array([_value_at(side, end) for side, end in zip(sides, ends, strict=True)])
    return interval, {
        "error": tuple(float(end.error) for end in ends),
        "n": sum(trial.n for trial in trials),
        "failed": sum(trial.failed for trial in trials),
        "belt": _belt(trials),
        "notes": tuple(_notes(trials, interval, ends, width, rest)),
    }


def _first_values(target: Target, level: float) -> tuple[Array, float]:
    """Evenly spaced in the root of Δ(−2 ln L), and a rough width for the interval."""
    z, centre = normal_quantile(level), target.estimate
    roots = np.linspace(0, z + FIRST_MARGIN, FIRST_VALUES + 1)[1:]
    ends = np.array([target.profile_interval(root) for root in roots])
    distances = np.where(np.isfinite(ends), np.abs(ends - centre), 0)
    width = distances[roots <= max(z, roots[0])].max(axis=0).sum() or abs(centre) or 1.0
    values = list(ends[np.isfinite(ends)])
    for side, sign in enumerate((-1, 1)):
        if not np.isfinite(last := ends[-1, side]):
            values += list(centre + sign * max(distances[:, side].max(), width) * OUTWARD[:3])
        else:
            values.append(last + sign * max(JUST_BEYOND * width, abs(np.spacing(last))))
    return np.unique(values), float(width)


def _crossing(distance: Array, p: Array, error: Array, zone: slice, rest: float) -> End:
    """Where the p-values' normal scores fall to that of `rest`, which is somewhere in `zone`.

    A straight line is fitted over the zone, and then again near where that one crosses.
    """
    low, span = distance[zone][0], np.ptp(distance[zone])
    found, noisy = End(low + span / 2, span / 2), (error > 0) & (p < 1)
    x, scores = (distance[noisy] - low) / span, ndtri(p[noisy])
    weights = np.exp(-(scores**2) / 2) / math.sqrt(2 * math.pi) / error[noisy]
    y, near = scores - ndtri(rest), (x >= 0) & (x <= 1)
    for _ in range(LINE_FITS):
        if near.sum() < LATER_VALUES / 2:
            break
        line, cov = np.polyfit(x[near], y[near], 1, w=weights[near], cov="unscaled")
        if -line[0] < SETTLED * math.sqrt(cov[0, 0]):
            break
        root, misses = -line[1] / line[0], ((np.polyval(line, x) - y) * weights)[near]
        if not x[near].min() <= root <= x[near].max():
            break
        # Scatter beyond the errors shows a bend or a tooth, which the line does not follow.
        misfit = max(misses @ misses / (len(misses) - 2), 1)
        error_of_root = math.sqrt(misfit * ([root, 1] @ cov @ [root, 1])) / -line[0]
        found = End(low + span * root, span * error_of_root)
        near = np.abs(np.polyval(line, x)) < STRAIGHT
    return found


def _between(ends: Array, count: int) -> Array:
    return np.linspace(ends[0], ends[1], count + 2)[1:-1]


def _value_at(side: Side, end: End) -> float:
    """An end on a bound is that very number, with no rounding."""
    tested = {abs(trial.value - side.centre): trial.value for trial in side.trials}
    return tested.get(end.distance, side.centre + side.sign * end.distance)


def _belt(trials: list[Trial]) -> Belt:
    possible = [trial for trial in trials if np.isfinite(trial.deviance)]
    fields = "value", "deviance", "critical", "p_value", "error", "estimates"
    return Belt(*(np.array([getattr(trial, name) for trial in possible]) for name in fields))


def _notes(
    trials: list[Trial], interval: Array, ends: list[End], width: float, rest: float
) -> list[str]:
    inside = [trial for trial in trials if interval[0] <= trial.value <= interval[1]]
    rejected = [own for own in inside if own.p_value + 2 * SETTLED * own.error < rest]
    gap = plain(rejected[0].value, 4) if rejected else None
    worst = max(end.error for end in ends) / width
    notes = {
        f"Some values inside, such as {gap}, are rejected: the interval spans all that are "
        "accepted.": gap,
        "An end is infinite, since no value that was tried on that side is rejected for good.": (
            np.isinf(interval).any()
        ),
        f"An end is good to only {worst:.1%} of the width, since the p-value hardly changes "
        "there.": worst > 2 * PRECISION,
    }
    return [sentence for sentence, applies in notes.items() if applies]

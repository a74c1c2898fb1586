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
from bothways.assessment.target import LARGEST_ROOT, Target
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
TASK = "Neyman's construction"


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
        """A value's new trial, which is the larger, replaces its old one."""
        latest = {self.sign * own.value: own for own in (*self.trials, *trials)}
        self.trials = [latest[key] for key in sorted(latest) if key > self.sign * self.centre]

    def values_at(self, distances: Any) -> list[float]:
        """One that was tested, such as a bound, is that very number, with no rounding."""
        tested = {abs(trial.value - self.centre): trial.value for trial in self.trials}
        return [tested.get(own, self.centre + self.sign * own) for own in distances]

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
        if (found := _crossing(distance, p, error, zone, self.rest)) is None:
            # The doubtful values may be islands, which only a second trial of their own settles.
            last, ends = np.flatnonzero(p[:outer] > self.rest)[-1], distance[[inner, outer]]
            doubtful = distance[zone][np.abs(p - self.rest)[zone] < SETTLED * error[zone]]
            again = doubtful[-LATER_VALUES // 2 :]
            wanted = np.union1d(again, _between(ends, LATER_VALUES - len(again)))
            found = End(distance[last : last + 2].mean(), np.ptp(ends) / 2, wanted)
            return found if found.error > PRECISION * width else found._replace(wanted=())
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
    test, z, n = Acceptance(target, level), normal_quantile(level), _first_count(level)
    width, roots = _rough_width(target, z), np.linspace(0, z + FIRST_MARGIN, FIRST_VALUES + 1)
    trials = test(_along_profile(target, roots[1:], width), n, TASK)
    # Where a fit can choose among many optima, the critical ratio is far above Wilks's.
    critical = max((own.critical for own in trials if own.critical < math.inf), default=0)
    farthest = min(math.sqrt(critical) + FIRST_MARGIN / 2, LARGEST_ROOT)
    if len(more := np.arange(roots[-1], farthest, roots[1] / 2)[1:]):
        trials += test(_along_profile(target, more, width), n, TASK)
    return search(test, level, target.estimate, trials, width)


def search(
    test: Callable[[Array, int, str], list[Trial]],
    level: float,
    centre: float,
    trials: list[Trial],
    width: float,
) -> tuple[Array, dict[str, Any]]:
    """Add to the first `trials` until both ends are known. `width` is a first guess."""
    rest, n = 1 - level, _first_count(level)
    sides, made = [Side(centre, sign, rest) for sign in (-1, 1)], list(trials)
    for number in range(1, MOST_ROUNDS + 1):
        for side in sides:
            side.add(trials)
        ends = [side.end(width) for side in sides]
        values = np.concatenate(
            [side.values_at(end.wanted) for side, end in zip(sides, ends, strict=True)]
        )
        # An interval that is a point, or has no end, is judged by the profile's width.
        if (found := sum(end.distance for end in ends if end.distance < math.inf)) > 0:
            width = max(found, PRECISION * width)
        if not len(values) or number == MOST_ROUNDS:
            break
        if any(end.error for end in ends):
            n = min(2 * n, MOST_EFFORT * _first_count(level))
        made += (trials := test(values, n, f"{TASK}, round {number + 1}"))
    trials = [*sides[0].trials[::-1], Trial(centre, 0.0, 1.0), *sides[1].trials]
    interval = np.ravel(
        [side.values_at([end.distance]) for side, end in zip(sides, ends, strict=True)]
    )
    return interval, {
        "error": tuple(float(end.error) for end in ends),
        "n": sum(trial.n for trial in made),
        "failed": sum(trial.failed for trial in made),
        "belt": _belt(trials),
        "notes": tuple(_notes(trials, interval, ends, width, rest)),
    }


def _along_profile(target: Target, roots: Array, width: float) -> Array:
    """On each side, the outermost values at which the root of Δ(−2 ln L) is each of `roots`."""
    ends = np.array([target.profile_interval(root) for root in roots])
    values, centre = list(ends[np.isfinite(ends)]), target.estimate
    for own, sign in zip(ends.T, (-1, 1), strict=True):
        if np.isinf(own[-1]):
            reach = np.max(np.abs(own - centre), where=np.isfinite(own), initial=width)
            values += list(centre + sign * reach * OUTWARD[:3])
            # A ratio that runs to infinity on one side comes back from it on the other.
            values += [centre - sign * reach * OUTWARD[-1]] * bool(target.follow)
        elif np.isfinite(own[-1]):
            values.append(own[-1] + sign * max(JUST_BEYOND * width, abs(np.spacing(own[-1]))))
    return np.unique(values)


def _rough_width(target: Target, z: float) -> float:
    reach = np.abs(target.profile_interval(z) - target.estimate)
    return float(reach[np.isfinite(reach)].sum() or abs(target.estimate) or 1)


def _first_count(level: float) -> int:
    return max(math.ceil(IN_THE_TAIL / (1 - level)), FEWEST)


def _crossing(distance: Array, p: Array, error: Array, zone: slice, rest: float) -> End | None:
    """Where the p-values' normal scores fall to that of `rest`, which is somewhere in `zone`.

    A straight line is fitted over the zone, and then again near where that one crosses.
    """
    low, span = distance[zone][0], np.ptp(distance[zone])
    found, noisy = None, (error > 0) & (p < 1)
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

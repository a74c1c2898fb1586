"""Adaptive integration along many lines at once: split the doubtful panels, extend the tails."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bothways.results import Array
from bothways.solvers.quadrature.panels import OnLines, Panels, fine_rule, log_sum, measure, split
from bothways.solvers.quadrature.tails import STEADY, Tail, probe
from bothways.validate.arrays import LARGEST_SCALE

TOLERANCE = math.log(1e-8)
DEEPEST_TAIL = math.log(1e-7)  # a marginal's tails keep their relative accuracy down to this mass
HOPELESS = 1e7  # this far below the peak, a log density is mostly rounding error
CORE = 9.0  # the first panels reach this many scales from the centre
HEAVY_REACH = 1e24  # in scales: a power law that holds this far is taken to hold for ever
LONGEST_REACH = 1e100
LONG_RISE = 1e12  # in scales: a line that has risen this far is followed in longer steps


@dataclass(frozen=True, eq=False)
class Axis:
    """One parameter's range, and `marks` that are made edges of panels so as not to be missed."""

    index: int
    low: float
    high: float
    marks: Array
    most_panels: int


@dataclass(frozen=True, eq=False)
class Lines:
    panels: Panels
    tails: tuple[Tail, Tail]
    log_mass: Array

    @property
    def error(self) -> Array:
        """The relative error of each line's mass, at most."""
        panels = self.panels
        error = np.bincount(panels.line, np.exp(panels.log_doubt - self.log_mass[panels.line]))
        for tail in self.tails:
            error += np.where(
                tail.lacks(0), np.exp(tail.log_density - self.log_mass) * tail.distance, 0
            )
            error += np.exp(tail.log_doubt - self.log_mass)
        return np.nan_to_num(error)

    def diverges(self, tail: Tail, axis: Axis) -> Any:
        """A line that ran out of panels was not followed far enough to tell."""
        return tail.lacks(0) & (np.bincount(self.panels.line) < axis.most_panels)

    def rule(self, parts: int = 1) -> tuple[Any, Array, Array]:
        """The line, position and weight of nodes. Each line's weights add up to 1, or to 0."""
        fractions = fine_rule(parts)[0]
        line, ends = np.repeat(self.panels.line, len(fractions)), np.arange(len(self.log_mass))
        left, right = self.tails
        line = np.concatenate([ends, line, ends])
        x = np.concatenate([left.end, self.panels.points(fractions).ravel(), right.end])
        logs = [left.log_mass, self.panels.fine_log_masses(parts).ravel(), right.log_mass]
        weight = np.exp(np.concatenate(logs) - self.log_mass[line])
        kept = np.flatnonzero(weight > 0)
        kept = kept[np.argsort(line[kept], kind="stable")]
        return line[kept], x[kept], weight[kept]


def innermost(bound: float, side: int, scale: Any) -> Any:
    """As near to a bound as the density is evaluated, since it may be infinite on it."""
    if math.isinf(bound):
        return bound
    gap = np.maximum(np.minimum(1e-10 * abs(bound), 1e-7 * scale), 1e-14 * scale)
    return bound - side * np.maximum(gap, 4 * np.spacing(abs(bound)))


def adapt(
    density: OnLines,
    axis: Axis,
    centre: Array,
    scale: Array,
    marks: Array,
    peak: float | None = None,
) -> Lines:
    """Integrate each line, starting from a guess at its `centre` and `scale`, and its own `marks`.

    `peak` is the largest log mass of any line so far, and then only the masses have to be right.
    Without it there is one line, a marginal, whose tails and moments must be right too.
    """
    line = np.arange(len(centre))
    scale = np.minimum(np.maximum(scale, 16 * np.spacing(np.abs(centre))), axis.high - axis.low)
    first, last = innermost(axis.low, -1, scale), innermost(axis.high, 1, scale)
    centre = np.clip(centre, first, last)
    core = centre[:, None] + np.outer(scale, [-CORE, 0, CORE])
    ends = [np.broadcast_to(end, len(line)) for end in (first, last) if np.isfinite(end).all()]
    edges = np.column_stack([core, marks, np.tile(axis.marks, (len(line), 1)), *ends])
    edges = np.sort(np.clip(edges.T, first, last).T)
    panels = measure(density, line, edges)[0]
    tails = (
        probe(density, line, axis.low, centre, edges[:, 0]),
        probe(density, line, axis.high, centre, edges[:, -1]),
    )
    while True:
        lines = _total(panels, tails)
        doubtful, short = _for_marginal(lines) if peak is None else _for_masses(lines, peak)
        room = np.bincount(panels.line) < axis.most_panels
        short = [s & room & _extendable(t, scale) for s, t in zip(short, tails, strict=True)]
        # While a line still rises towards one end, its mass lies elsewhere.
        rising = (short[0] & tails[0].lacks(0)) | (short[1] & tails[1].lacks(0))
        doubtful &= ~panels.settled & (room & ~rising)[panels.line]
        if not (doubtful.any() or short[0].any() or short[1].any()):
            return lines
        if doubtful.any():
            panels = panels[~doubtful].joined(split(density, panels[doubtful]))
        for tail, chosen in zip(tails, short, strict=True):
            if chosen.any():
                panels = panels.joined(_extend(density, tail, line[chosen], scale))


def _total(panels: Panels, tails: tuple[Tail, Tail]) -> Lines:
    firsts = np.flatnonzero(np.diff(panels.line, prepend=-1))
    within = np.logaddexp.reduceat(panels.log_mass, firsts)
    return Lines(panels, tails, np.logaddexp(within, np.logaddexp(*(t.log_mass for t in tails))))


def _for_masses(lines: Lines, peak: float) -> tuple[Any, list[Any]]:
    """Which panels to split, and which lines' tails to extend."""
    panels, allowed = lines.panels, np.maximum(lines.log_mass + TOLERANCE, peak - HOPELESS)
    short = [
        (tail.log_mass > allowed - 3)
        | (tail.lacks(0) & ((tail.power > 0) | (tail.log_density > peak - HOPELESS)))
        for tail in lines.tails
    ]
    return panels.log_doubt > allowed[panels.line], short


def _for_marginal(lines: Lines) -> tuple[Any, list[Any]]:
    panels, total = lines.panels, lines.log_mass[0]
    left = np.logaddexp.accumulate(panels.log_mass)
    right = np.logaddexp.accumulate(panels.log_mass[::-1])[::-1]
    beyond = np.maximum(np.minimum(left, right), total + DEEPEST_TAIL)
    doubtful = panels.log_doubt > beyond + TOLERANCE + 2
    median = panels.low[np.argmin(np.abs(left - right))]
    reach = np.log(np.maximum(np.abs(panels.low - median), np.abs(panels.high - median)))
    short = [
        (tail.log_mass > total + TOLERANCE + DEEPEST_TAIL)
        | (tail.lacks(2) & (tail.log_density > total - HOPELESS))
        for tail in lines.tails
    ]
    for moment in (1, 2):
        allowed = log_sum(panels.log_mass + moment * reach) + TOLERANCE
        doubtful |= panels.log_doubt + moment * reach > allowed + 2
        for i, tail in enumerate(lines.tails):
            short[i] |= tail.log_mass + np.log(tail.mean_distance(moment)) > allowed - 5
    return doubtful, short


def _extendable(tail: Tail, scale: Array) -> Any:
    steady = (tail.power_error < STEADY) & ~tail.lacks(0)
    reach = np.where(steady, HEAVY_REACH, LONGEST_REACH) * scale
    return np.isinf(tail.bound) & (tail.distance < np.minimum(reach, LARGEST_SCALE))


def _extend(density: OnLines, tail: Tail, line: Any, scale: Array) -> Panels:
    """Two more panels, and much longer ones once a line has risen for a long way."""
    old = tail[line]
    ratio = np.where(old.lacks(0) & (old.distance > LONG_RISE * scale[line]), 1e4, 4.0)
    further = old.origin + (old.end - old.origin) * np.array([ratio, ratio**2])
    tail.overwrite(line, probe(density, line, tail.bound, old.origin, further[1]))
    return measure(density, line, np.sort(np.vstack([old.end, further]).T))[0]

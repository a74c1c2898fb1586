"""Flat priors over the peak, for parameters that enter nonlinearly and have no prior.

Flat over the whole line, most such posteriors are improper: far away the curve loses its shape, and
the likelihood levels off. If it has died away before that, where it is cut makes no difference.
The cuts come from the PyMC model's own profiles.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from bothways.formula import roles
from bothways.formula.curve import Curve
from bothways.formula.priors import Prior
from bothways.formula.tree import names_in, terms
from bothways.results import DEFAULT_LEVEL, Array, Estimate, PointEstimate, Sampled
from bothways.results.rounding import listed
from bothways.results.sampled import by_name, central

# In sd of the profile: the cut, and a nearer one that the answer is checked against. The first
# pair at which all the profiles close is used.
DEPTHS = (7.0, 6.0), (5.0, 4.0)
# What the nearer cut may change, of an interval's half-width and of an sd.
SAME_INTERVAL, SAME_SD = 0.05, 0.05
# In sd: a profile that is below a cut at all of these has levelled off. At one alone, it may be in
# another valley, behind a barrier.
FAR = 10.0, 30.0, 100.0, 300.0


@dataclass(frozen=True, eq=False)
class Peak:
    """`outer` and `inner` have each of `names`' cuts. If some are `open`, there are none."""

    names: list[str]
    open: list[str]
    outer: Array
    inner: Array

    def cut(self, curve: Curve) -> Curve:
        priors = {
            name: Prior(
                "Uniform",
                _rounded(low, high, own.support[0]),
                over_peak=True,
                unsigned=own.unsigned,
            )
            for name, (low, high) in zip(self.names, self.outer, strict=True)
            for own in [curve.priors[name]]
        }
        return replace(curve, priors=curve.priors | priors)

    def sensitive(self, posterior: Sampled, level: float) -> list[str]:
        """The parameters whose cuts matter, if the nearer ones would change any interval."""
        outside = self._outside(by_name(posterior.names, posterior.points))
        if (kept := ~outside.any(axis=1)).mean() > 0.5:
            for own in (level, DEFAULT_LEVEL):
                ends = central(posterior.points, own)
                moved = np.abs(central(posterior.points[kept], own) - ends)
                if (moved > SAME_INTERVAL * np.diff(ends) / 2).any():
                    break
            else:
                return []
        counts = outside.sum(axis=0)
        return [
            name for name, own in zip(self.names, counts, strict=True) if 2 * own >= counts.max()
        ]

    def without_doubtful_moments[E: Estimate](
        self, posterior: E, sampled: Sampled, parameters: Mapping[str, Array]
    ) -> E:
        """Long tails can leave the intervals alone, and yet set the sd by where they are cut.

        `sampled` has its quantities at these draws of the `parameters`.
        """
        kept = ~self._outside(parameters).any(axis=1)
        changed = sampled.points[kept].std(axis=0) < (1 - SAME_SD) * sampled.sd
        if not changed.any():
            return posterior
        names = list(compress(sampled.names, changed))
        lost = np.isin(posterior.names, names)
        note = f"The tails of {listed(names)} are too long for a mean and sd: read the interval."
        return posterior.without_moments(lost, lost, note)

    def _outside(self, parameters: Mapping[str, Array]) -> np.ndarray:
        points = np.column_stack([parameters[name] for name in self.names])
        return np.asarray((points < self.inner[:, 0]) | (points > self.inner[:, 1]))


def find_peak(curve: Curve, mode: PointEstimate) -> Peak:
    """`mode` is the MAP of the model with its flat priors."""
    needed, none = curve.in_need_of_a_prior, np.zeros((0, 2))
    if lost := [name for name in needed if not np.isfinite(mode[name].value)]:
        return Peak([], lost, none, none)
    # A wave's amplitude is cut too, or its mirror image half a turn away might get in.
    waves = [term for term in terms(curve.tree) if not roles.in_angles(term).isdisjoint(needed)]
    in_waves = {name for term in waves for name in names_in(term)} - curve.measured.keys()
    names = [
        n for n in curve.names if n in needed or (n in in_waves and not curve.priors[n].proper)
    ]
    # Following a level valley to its end is slow, and a look at a few points is not.
    far = np.array([math.inf if name in in_waves else _far_rise(mode, name) for name in names])
    for depths in DEPTHS:
        closed = ~(far < depths[0] ** 2)
        if closed.any() and (closed.all() or depths == DEPTHS[-1]):
            part = mode.subset(list(compress(names, closed)))
            outer = part.interval(math.erf(depths[0] / math.sqrt(2)))
            closed[closed] = np.isfinite(outer).all(axis=1) & (outer[:, 0] < outer[:, 1])
        if closed.all():
            return Peak(names, [], outer, part.interval(math.erf(depths[1] / math.sqrt(2))))
    loose = [name for name, own in zip(names, closed, strict=True) if not own]
    return Peak([], [name for name in loose if name in needed] or needed, none, none)


def _far_rise(mode: PointEstimate, name: str) -> float:
    if not np.isfinite((own := mode[name]).sd):
        return math.inf
    far = own.value + own.sd * np.sort(np.outer([-1, 1], FAR), axis=None)
    return float(np.fmin.reduce(mode.profile(name, far).deviance.reshape(2, -1).max(axis=1)))


def _rounded(low: float, high: float, least: float) -> dict[str, float]:
    """To three digits of the width, or of an end that is nearer than that to zero."""

    def short(end: float) -> float:
        return round(float(end), 2 - math.floor(math.log10(min(high - low, abs(end) or math.inf))))

    return {"lower": max(short(low), least), "upper": short(high)}

"""The moments and distributions of some functions of the parameters, over one rule."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bothways.results import Array, Marginal
from bothways.solvers.marginals import Atoms
from bothways.solvers.moments import mean_and_variance
from bothways.solvers.pushforward import pushforward, score_of
from bothways.solvers.quadrature.nodes import MOST_TIMES, Nodes, closer_along, closest_within
from bothways.solvers.quadrature.panels import zero_densities
from bothways.solvers.rules import Rule
from bothways.solvers.scalar import Indices

# Errors, in sd: of a smooth function's moments, one worth stating, and one past all use.
SMOOTH, NOTABLE, HOPELESS = 1e-5, 1e-4, 0.02
FIRST_TIMES = 1, 1024, 4, 2  # for a distribution over 0 to 3 axes
FAINT = 1e-8  # of the mass: a moment that depends on nodes this light is beyond the rule
BEYOND = 0.25  # of a moment's share at those nodes: about what lies past the last of them
UNDEFINED = 1e-6  # of the mass: so much may be where a function has no value, as √x below 0
POLE = 1e6  # a function that grows this much between two nodes is infinite there
MOST_STEPS = 10  # values of a function that is taken as bounded
SUSPECT = 4.0  # standard errors between the rule and the draws: a feature fell between nodes
COMPARED = np.linspace(0.025, 0.975, 39)  # the quantiles at which two spacings must agree


@dataclass(frozen=True, eq=False)
class Integral:
    """`function` maps points of the `rule` to (m, q) values, at no more than `most` at a time.

    Every error is in sd, and comes from comparing two spacings.
    """

    rule: Rule
    function: Callable[[Array], Array]
    most: int
    # The chances of a step function's values are means, so `moments` finds them.
    _steps: dict[int, Atoms] = field(default_factory=dict, init=False)

    @property
    def is_affordable(self) -> bool:
        return self._fits(np.full(self.rule.axes, 2))

    def moments(self, drawn: Array, draws: int) -> tuple[Array, Array]:
        """Two rows, NaN where there is no such moment, and their errors.

        `drawn` are the same from so many `draws`. A smooth function has the same moments at two
        spacings, and any other takes the finest.
        """
        axes = self.rule.axes
        nodes, values = self._at(np.ones(axes, dtype=np.intp))
        first = mean_and_variance(nodes.weights, values)
        if not axes:
            return first, np.zeros(values.shape[1])
        nodes, values = self._at(np.full(axes, 2))
        moments = mean_and_variance(nodes.weights, values)
        errors, shares = _distance(first, moments), _faint_shares(nodes.weights, values, moments)
        missed = np.abs(moments[0] - drawn[0]) > SUSPECT * np.sqrt(drawn[1] / draws)
        poles = np.array([self._has_pole(nodes, own, j) for j, own in enumerate(values.T)])
        rough = np.flatnonzero((~(errors < SMOOTH) | missed) & ~poles)
        steepest = np.array([nodes.steepest(values[:, j]) for j in rough])
        for axis in np.unique(steepest):
            some, times = rough[steepest == axis], self._finest(axis)
            coarse = self._moments(np.maximum(times // 2, 1))[:, some]
            fine, there = self._at(times)
            moments[:, some] = mean_and_variance(fine.weights, there[:, some])
            for j in some:
                if _has_steps(values[:, j]) and _has_steps(there[:, j]):
                    self._steps[j] = Atoms.of(there[:, j], fine.weights)
            errors[some] = _distance(coarse, moments[:, some])
        # A step function is bounded, so it has its moments however rare a step is.
        for j in np.flatnonzero(~(errors < HOPELESS) | (shares > HOPELESS / 2).any(axis=0)):
            if j in self._steps:
                shares[:, j] = 0
            elif not errors[j] < HOPELESS:
                poles[j] = True
        moments[poles | (shares > HOPELESS / 2)] = np.nan
        errors = np.maximum(errors, BEYOND * np.where(np.isnan(moments), 0, shares).max(axis=0))
        return moments, np.where(np.isnan(moments[0]), 0, errors)

    @cached_property
    @zero_densities()
    def marginals(self) -> list[tuple[Marginal, float]]:
        """Each with its error. The spacing is halved until they settle, or can be no finer."""
        times = np.full(self.rule.axes, FIRST_TIMES[self.rule.axes])
        while not self._fits(times):
            times //= 2
        nodes, values = self._at(np.maximum(times // 2, 1))
        found = [pushforward(nodes, own) for own in values.T]
        errors = np.full(len(found), np.inf if len(times) else 0.0)
        for j, steps in self._steps.items():
            found[j], errors[j] = steps, 0
        while (errors > NOTABLE).any() and self._fits(times):
            nodes, values = self._at(times)
            for j in np.flatnonzero(errors > NOTABLE).tolist():
                coarse, found[j] = found[j], pushforward(nodes, values[:, j])
                errors[j] = _disagreement(coarse, found[j])
            times = 2 * times
        return list(zip(found, errors.tolist(), strict=True))

    def _at(self, times: Indices) -> tuple[Nodes, Array]:
        nodes = self.rule.nodes(times)
        values = self.function(nodes.points)
        unknown = np.isnan(values)
        is_rare = nodes.weights @ unknown < UNDEFINED
        return nodes, np.where(unknown & is_rare, values[nodes.weights.argmax()], values)

    def _moments(self, times: Indices) -> Array:
        nodes, values = self._at(times)
        return mean_and_variance(nodes.weights, values)

    def _fits(self, times: Indices) -> bool:
        return bool(self.rule.count * times.prod() <= self.most and (times <= MOST_TIMES).all())

    def _finest(self, axis: int) -> Indices:
        times = closest_within(self.most // self.rule.count, self.rule.axes, least=2)
        return np.maximum(closer_along(axis, times, self.rule.axes), 2)

    def _has_pole(self, nodes: Nodes, values: Array, column: int) -> bool:
        """As a ratio has where its denominator is zero. The largest leap is bisected."""
        middle, (i, j) = values[nodes.weights.argmax()], np.hstack(nodes.neighbours)
        leaps = (values[i] - middle) * (values[j] - middle)
        if not leaps.min() < 0:
            return False
        ends = [i[leaps.argmin()], j[leaps.argmin()]]
        (near, far), size = nodes.points[ends], np.abs(values[ends] - middle).max()
        for _ in range(5):
            points = np.linspace(near, far, 65)
            own = self.function(points)[:, column] - middle
            change = max(int(np.argmax(np.sign(own) != np.sign(own[0]))), 1)
            near, far = points[change - 1 : change + 1]
        return bool(np.abs(own).max() > POLE * size)


def _has_steps(values: Array) -> bool:
    return bool(np.isfinite(values).all() and len(np.unique(values)) <= MOST_STEPS)


def _distance(one: Array, other: Array) -> Array:
    """Between two sets of means and variances."""
    sd = np.sqrt(other[1]) + 1e-10 * np.abs(other[0]) + np.finfo(float).tiny
    gaps = np.abs(one[0] - other[0]), np.abs(np.sqrt(one[1]) - np.sqrt(other[1]))
    return np.asarray(np.maximum(*gaps) / sd)


def _disagreement(coarse: Marginal, fine: Marginal) -> float:
    """In normal scores, which are sds if it is Gaussian."""
    x = fine.ppf(COMPARED)
    scores = [
        score_of(np.clip(own.cdf(x), COMPARED[0] / 2, 1 - COMPARED[0] / 2))
        for own in (coarse, fine)
    ]
    return float(np.abs(scores[0] - scores[1]).max())


def _faint_shares(weights: Array, values: Array, moments: Array) -> Array:
    """Of each moment, the share that lies at the faintest nodes."""
    order = np.argsort(weights)
    faint = order[np.cumsum(weights[order]) < FAINT]
    offsets = np.abs(values - moments[0])
    shares = [weights[faint] @ own[faint] / (weights @ own) for own in (offsets, offsets**2)]
    return np.asarray(np.nan_to_num(shares))

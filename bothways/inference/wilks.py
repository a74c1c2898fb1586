"""Whether a likelihood ratio may be referred to χ², as Wilks's theorem does for many data.

It may if the log likelihood is close to a parabola, and the data move it in small steps.
"""

import numpy as np

from bothways.inference.fit import NEARLY_AS_GOOD, Fit
from bothways.inference.model.density import Rows, View
from bothways.inference.model.points import log_posterior
from bothways.results import Array

# The sd of ln L about its parabola, within the errors. The mean of the statistic is then off by
# a few percent: a curve with unknown noise passes from about 200 points on.
MOST_SURPRISE = 0.2
# In errors, the most that one more count may move the estimates. A Poisson count passes from 100.
MOST_STEP = 0.1
# Fewer measurements can give a parabola by luck.
FEWEST_MEASUREMENTS = 50
POINTS, COUNTS_MOVED = 400, 16


def doubt_about(full: Fit, held: Fit, derived: tuple[View, Rows] | None) -> str:
    """A clause that says why χ² may be far off, or "". `derived` are the Deterministics tested."""
    optimum = full.optimum
    density, state, rivals = optimum.density, optimum.state, optimum.found.local_optima
    sizes = {rv: np.size(density.data[value]) for rv, value in density.graphs.observed.items()}
    if "at_bound" in full.raised | held.raised:
        return "a best fit is on a bound"
    if optimum.nonsmooth or optimum.stepped is not None or "local_optimum" in full.raised:
        return "the likelihood is not smooth"
    if rivals is not None and rivals.cost[0] < state.cost[0] + NEARLY_AS_GOOD:
        return "the likelihood has several peaks"
    counted = any(not rv.dtype.startswith("float") for rv in sizes)
    if counted and not _step(full) < MOST_STEP:
        return "the counts are small"
    if sizes and not counted and sum(sizes.values()) < FEWEST_MEASUREMENTS:
        return "the sample is small"
    z = np.random.default_rng(0).standard_normal((POINTS, density.size)) * state.basis[0].any(
        axis=0
    )
    points, parabola = state.point + z @ state.basis[0].T, np.square(z).sum(axis=1) / 2

    def straight(view: View) -> Array:
        return np.asarray(view(state.point) + z @ view.factor(state.point, state.basis)[0].T)

    with np.errstate(invalid="ignore"):  # an infinite cost gives a spread of NaN
        # Either will do: the ratio is the same in all coordinates.
        costs = density(points)[0], -log_posterior(density, straight(density.parameters))
        if not any(np.std(cost - parabola) < MOST_SURPRISE for cost in costs):
            return "the log likelihood is not yet a parabola"
        if derived is not None:
            view, rows = derived
            line = straight(view)[:, rows]
            bend = (view(points)[:, rows] - line).std(axis=0)
            if not (bend < MOST_SURPRISE * line.std(axis=0)).all():
                return "the quantity that is tested bends within its error"
    return ""


def _step(fit: Fit) -> float:
    """How far an estimate typically moves, in its error, if one count goes up or down by one."""
    density, state, steps = fit.optimum.density, fit.optimum.state, []
    directions = state.basis[0, state.sd[0] > 0] / state.sd[0, state.sd[0] > 0, None]
    for rv, value in density.graphs.observed.items():
        if rv.dtype.startswith("float"):
            continue
        counts = np.asarray(density.data[value])
        places = np.unique(np.linspace(0, counts.size - 1, COUNTS_MOVED).astype(int))
        rows = np.arange(2 * len(places))
        stack = np.tile(counts.ravel(), (len(rows), 1))
        stack[rows, np.tile(places, 2)] += np.repeat([1, -1], len(places)).astype(stack.dtype)
        moved = density.on({value: stack.reshape(len(rows), *counts.shape)})
        cost, slope = moved(np.repeat(state.point, len(rows), axis=0), rows)
        shifts = slope[np.isfinite(cost)] @ state.basis[0] @ directions.T
        steps += list(np.abs(shifts).max(axis=1, initial=0))
    return float(np.sqrt(np.mean(np.square(steps)))) if steps else np.inf

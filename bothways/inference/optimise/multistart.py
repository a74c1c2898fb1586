"""Finding the best optimum: Newton's method from the model's start, then from many others."""

from dataclasses import dataclass

import numpy as np

from bothways.inference.model.density import Density, Mask
from bothways.inference.optimise.boundary import settle, sliding
from bothways.inference.optimise.constraints import find_constraints, is_blocked
from bothways.inference.optimise.curvature import measure, steps
from bothways.inference.optimise.newton import minimise, ran_away
from bothways.inference.optimise.rounding import measure_cancellation
from bothways.inference.optimise.state import State, begin
from bothways.inference.optimise.sweep import swept_starts
from bothways.results import Array
from bothways.validate.arrays import EPSILON

RESTARTS = 24
MOST_CANDIDATES = 4096
FINALISTS = 48
# How many of the searches that a constraint stopped are followed along it.
MOST_BLOCKED = 6
# In data values touched by one round of gradients. It keeps a search to about a second.
BUDGET = 4e6
SAME_COST = 1e-7
THIN = 300
# Rounding of the cost that is enough to make a smooth optimum look rough.
LEAST_CANCELLATION = 1e-7
RIDGE_SPAN = 100.0
CLEAR_LEAD = 100.0
# In the logarithm of a scale: this far from its best, the cost still shows which way it falls.
SHOULDER = 3.0
# Optima whose costs differ by less than this are mirror images, such as swapped labels.
MIRRORED = 1e-6
# With more bounded parameters than this, sweeping one at a time would find little.
MOST_SWEPT = 2


@dataclass
class Found:
    """`local_optima` are the other optima met. `unbounded` is true if the cost fell without end.

    `thin` marks the coordinates that lay along a very narrow valley, seen from the start. It has
    `escaped` if the density itself knows that its best is at infinity.
    """

    state: State
    thin: Mask
    quadratic: bool = False
    local_optima: State | None = None
    unbounded: bool = False
    escaped: bool = False


def search(
    density: Density, start: Array, free: Mask, searched: Mask, trusted: bool = False
) -> Found:
    """`searched` marks the coordinates that may be searched far from `start`.

    A `trusted` start is near the truth, so that a first look finding no other optimum ends it.
    """
    logarithmic = density.logarithmic
    first = minimise(density, _begin(density, start[None], free), logarithmic)
    if free.all() and (beyond := density.escape_from(first.point[0])) is not None:
        return Found(first.moved(density, beyond[None]), thin=~free, escaped=True)
    thin = first.sd[0] * first.sharpness[0] > THIN
    if not first.regular[0] and (thin & ~logarithmic).any():
        first = _without_wandering(density, start, first)
    if not first.regular[0] and np.isfinite(first.cost[0]):
        first.cancellation = measure_cancellation(density, first)
        first.converged &= first.cancellation < LEAST_CANCELLATION
        minimise(
            density,
            first,
            logarithmic,
            iterations=0 if first.cancellation[0] < LEAST_CANCELLATION else 100,
        )
    cancellation, span = first.cancellation[0], first.span[0]
    if is_quadratic(density, first):
        return Found(first, thin, quadratic=True)
    if not np.isfinite(first.cost[0]):
        searched = free
    affordable = int(BUDGET / ((density.observations + 20 * density.size) * 2 * density.size))
    if not searched.any() or (affordable < 2 and first.regular[0]):
        return Found(first, thin)
    narrowed = density.rivals_differ_in(first.point[0], first.sd[0]) if first.converged[0] else None
    if narrowed is not None and not (searched := searched & narrowed).any():
        return Found(first, thin)
    starts = candidates(density, start, first, searched)
    if narrowed is not None:
        starts = np.where(searched, starts, first.point)
    if (
        trusted
        and first.regular[0]
        and _stands_clear(density, first, starts[: RESTARTS // 2], free)
    ):
        return Found(first, thin)
    restarts = _run(density, starts[: np.clip(affordable, 2, RESTARTS)], free, 40, span)
    if narrowed is not None:
        restarts.converged &= ~_on_a_shoulder(density, restarts, first.point[0])
    everyone = _stack(first, restarts)
    _follow_constraints(density, everyone)
    costs = everyone.cost[everyone.converged]
    several = (
        len(costs) > 0 and np.ptp(costs) > SAME_COST + 8 * everyone.noise[0] + 4 * cancellation
    )
    if (several and narrowed is None) or not len(costs):
        many = _begin(density, starts[RESTARTS : max(4 * affordable, 4 * RESTARTS)], free, span)
        minimise(density, many, logarithmic, iterations=4)
        finalists = many[_best_apart(many, int(np.clip(affordable, 2, FINALISTS)))]
        everyone = _stack(everyone, minimise(density, finalists, logarithmic, iterations=60))
        _follow_constraints(density, everyone)
        everyone = _with_sweeps(density, everyone, searched, len(many))
    lowest = int(np.argmin(everyone.cost))
    if lowest and not (everyone.converged | ran_away(everyone, logarithmic))[lowest]:
        everyone[[lowest]] = minimise(density, everyone[[lowest]], logarithmic)
    if not everyone.converged.any():
        return Found(everyone[[lowest]], thin)
    cost = np.where(everyone.converged, everyone.cost, np.inf)
    margin = SAME_COST + 8 * everyone.noise[np.argmin(cost)] + 64 * EPSILON * abs(cost.min())
    margin += 4 * cancellation
    # Among equals, the regular optimum nearest the start.
    equals = np.flatnonzero(cost <= cost.min() + margin)
    distance = np.abs(everyone.point[equals] - start).sum(axis=1) * (equals > 0)
    best = int(equals[np.lexsort((distance, ~everyone.regular[equals]))[0]])
    unbounded = bool(everyone.cost[lowest] < cost[best] - 1e-3 - 4 * cancellation)
    return Found(
        everyone[[best]], thin, local_optima=_local_optima(everyone, best), unbounded=unbounded
    )


def _with_sweeps(density: Density, everyone: State, searched: Mask, tried: int) -> State:
    """With the optima of a sweep along each bounded range, if there are few such ranges."""
    axes = np.flatnonzero(searched & (density.resolution > 0)).tolist()
    for axis in axes if len(axes) <= MOST_SWEPT and everyone.regular.any() else ():
        best = everyone[[int(np.argmin(np.where(everyone.regular, everyone.cost, np.inf)))]]
        if len(starts := swept_starts(density, best, axis, tried)):
            found = best[np.zeros(len(starts), dtype=np.intp)].freed(density, best.free[0], starts)
            everyone = _stack(everyone, minimise(density, found, density.logarithmic))
    return everyone


def _on_a_shoulder(density: Density, restarts: State, peak: Array) -> Mask:
    """Where a scale has all but vanished, the cost is level even if it falls towards the `peak`."""
    lost = sliding(restarts, density.logarithmic)
    points = np.where(lost, peak - SHOULDER * np.sign(peak - restarts.point), restarts.point)
    which = np.flatnonzero(lost.any(axis=1) & restarts.converged)
    falls = np.zeros(len(restarts), dtype=bool)
    falls[which] = density(points[which])[0] < restarts.cost[which] - SAME_COST
    return falls


def _without_wandering(density: Density, start: Array, first: State) -> State:
    """Search again with short columns: along a ridge, Newton's method drifts to absurd values."""
    again = _run(density, start[None], first.free[0], 100, RIDGE_SPAN)
    return again if again.cost[0] <= first.cost[0] + 1e-3 + 8 * first.noise[0] else first


def _follow_constraints(density: Density, everyone: State) -> None:
    """Take the best of the searches that a constraint stopped to the optimum along it, in place."""
    stalled = np.flatnonzero(is_blocked(density, everyone))
    best = stalled[np.argsort(everyone.cost[stalled])[:MOST_BLOCKED]]
    if len(best) and (constraints := find_constraints(density, everyone[best])):
        part, free = everyone[best], everyone.free[best]
        solved = settle(density, part, constraints).constrained
        part = part.freed(density, free)
        part.converged[:] = True
        everyone[best[solved]] = part[solved]


def _stands_clear(density: Density, first: State, starts: Array, free: Mask) -> bool:
    """Whether a few steps take each candidate to the first optimum, or leave it far behind."""
    restarts = _begin(density, starts, free)
    minimise(density, restarts, density.logarithmic, iterations=8, tolerance=0.05)
    behind = restarts.cost - first.cost
    returned = np.abs((restarts.point - first.point) @ first.inverse[0].T).max(axis=1) < 0.5
    on_its_way = ~restarts.converged & (behind > 0)
    return bool((returned | on_its_way | (behind > CLEAR_LEAD)).all())


def _best_apart(many: State, count: int) -> list[int]:
    """The best points, leaving out those within 1 sd of a better one."""
    cost, kept = many.cost.copy(), [int(np.argmin(many.cost))]
    while len(kept) < count:
        offsets = (many.point - many.point[kept[-1]]) @ many.inverse[kept[-1]].T
        cost[np.abs(offsets).max(axis=1) < 1] = np.inf
        if np.isinf(cost).all():
            break
        kept.append(int(np.argmin(cost)))
    return kept


def _local_optima(everyone: State, best: int) -> State | None:
    """The other optima, best first, each once. Those on a bound differ only in their cost."""
    kept = [best]
    for i in np.argsort(everyone.cost):
        apart = np.einsum(
            "bci,bi->bc", everyone.inverse[kept], everyone.point[i] - everyone.point[kept]
        )
        elsewhere = everyone.regular[i] & everyone.regular[kept] & (np.abs(apart).max(axis=1) > 0.1)
        unequal = np.abs(everyone.cost[kept] - everyone.cost[i]) > MIRRORED + 8 * everyone.noise[i]
        if everyone.converged[i] and (elsewhere | unequal).all():
            kept.append(int(i))
    return everyone[kept[1:]] if kept[1:] else None


def is_quadratic(density: Density, state: State) -> bool:
    """Whether the cost is the same parabola at scattered points up to 100 sd away."""
    if not state.regular[0] or (density.logarithmic & state.free[0]).any():
        return False
    directions = np.random.default_rng(0).standard_normal((8, density.size)) * state.free
    z = np.concatenate([radius * directions for radius in (0.5, 3, 100)])
    with np.errstate(all="ignore"):
        cost, _ = density(state.point + z @ state.basis[0].T)
        expected = np.square(z).sum(axis=1) / 2
        cancellation = 1e-7 + 300 * EPSILON * state.leverage.max() + 300 * state.noise[0]
        allowed = cancellation * (1 + expected) + 64 * EPSILON * abs(state.cost[0])
        return bool((np.abs(cost - state.cost[0] - expected) <= allowed).all())


def _begin(density: Density, points: Array, free: Mask, span: float = np.inf) -> State:
    scale = np.where(density.logarithmic | (points == 0), 1.0, np.abs(points))
    state = begin(density, points, free=free, scale=scale)
    state.span[:] = span
    return state


def _run(density: Density, points: Array, free: Mask, iterations: int, span: float) -> State:
    state = _begin(density, points, free, span)
    return minimise(density, state, density.logarithmic, iterations=iterations)


def _stack(first: State, second: State) -> State:
    both = first[np.zeros(len(first) + len(second), dtype=np.intp)]
    both[np.arange(len(first))] = first
    both[np.arange(len(first), len(both))] = second
    return both


def candidates(
    density: Density, start: Array, first: State, searched: Mask, most: int = MOST_CANDIDATES
) -> Array:
    """Starts spread over each bounded range, and over the scales of the prior and the data."""
    rng = np.random.default_rng(0)
    count = int(np.clip(BUDGET / density.size**2, RESTARTS + 1, most))
    shape = count, density.size
    # Each column is stratified, so that no stretch of a bounded range is missed.
    share = (rng.permuted(np.indices(shape)[0], axis=0) + 0.5) / count
    logistic = np.log(share / (1 - share))
    magnitudes = _magnitudes(density, rng, shape)
    prior_sd = _prior_sd(density, start)
    spread = np.where(np.isfinite(prior_sd), prior_sd, np.abs(magnitudes))
    choice = rng.random(shape)
    with np.errstate(all="ignore"):
        linear = np.where(choice < 0.5, start + spread * logistic / 2, magnitudes)
        half_bounded = np.where(choice < 0.5, start + 2 * logistic, np.log(np.abs(magnitudes)))
    logarithmic = np.where(density.resolution > 0, logistic, half_bounded)
    points = np.where(density.logarithmic, logarithmic, linear)
    anchor = first.point[0] if first.regular[0] else start
    return np.asarray(np.where(searched & np.isfinite(points), points, anchor))


def _magnitudes(density: Density, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
    """Values that a parameter might take: a datum, a difference of two, or the inverse of one."""
    arrays = [np.ravel(array) for array in density.data_arrays if np.size(array) > 1] or [
        np.ones(1)
    ]
    source = rng.integers(len(arrays), size=shape)
    datum, other = np.ones((2, *shape))
    for i, array in enumerate(arrays):
        datum[source == i], other[source == i] = rng.choice(array, (2, np.sum(source == i)))
    with np.errstate(all="ignore"):
        gap = np.abs(datum - other)
        options = [datum, datum, gap, 1 / gap, rng.standard_cauchy(shape)]
        picked = np.choose(rng.integers(len(options), size=shape), options)
    return np.asarray(np.where(np.isfinite(picked) & (picked != 0), picked, 1.0))


def _prior_sd(density: Density, start: Array) -> Array:
    """From the prior's curvature along each axis; infinite where it is flat."""
    prior = density.of("prior")
    state = begin(prior, start[None], scale=np.ones((1, density.size)))
    with np.errstate(all="ignore"):
        bend = measure(prior, state, steps(state, density.logarithmic)).diagonal[0]
        return np.asarray(1 / np.sqrt(np.maximum(bend, 0)))

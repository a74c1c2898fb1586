"""Whether a CustomDist draws from the density that it states.

Take data sets drawn at two nearby truths, and let w be the chance, by the stated density, that
one came from the second. If the density is that of the draws, then of those with a given w just
that share did come from it. This holds for any model, even one whose support moves.
"""

from collections.abc import Hashable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from pymc.distributions.custom import CustomDistRV, CustomSymbolicDistRV
from pytensor.graph.traversal import ancestors
from scipy.special import expit

from bothways.errors import InputError
from bothways.inference import Density, Graphs, digest
from bothways.results import Array
from bothways.results.rounding import listed
from bothways.studies.source import simulate

# Fixed, so that a model is refused or not whatever the study's seed.
SEED = 0x5AB1_E5
MOST_SETS, FEWEST_SETS, NUMBERS = 1000, 100, 5e5
SETS_FOR_STEP = 16
PARAMETERS_TRIED = 4
# Steps to try for the second truth, in the unconstrained coordinate, times its size or 1.
STEPS = np.outer(2.0 ** np.arange(-30, 6), [1, -1]).ravel()
# The change in ln L at which the two truths are about two sd apart, and the test is sharpest.
TYPICAL_CHANGE = 2.0
# In standard errors. A true density is refused less than once in a million models.
LIMIT = 5.5

_passed: WeakKeyDictionary[Graphs, Hashable] = WeakKeyDictionary()


def require_consistent(source: Density, truth: Array) -> None:
    """Refuse a model whose own draws, at `truth`, are not from its likelihood."""
    graphs = source.graphs
    custom = [rv.name for rv in graphs.observed if _is_custom(rv, graphs)]
    # The test takes small steps from the truth, which a discrete parameter cannot.
    if not custom or graphs.parts.discrete:
        return
    arrays = [value for value in source.data.values() if isinstance(value, np.ndarray)]
    key = digest([truth, *arrays])
    if _passed.get(graphs) == key:
        return
    if fault := _fault(source.of("mle"), truth):
        raise InputError(
            f"the draws of {listed(custom)} are not from its logp: {fault}. Check that random "
            "(or dist) makes `size` independent values with the rng that it is given, that both "
            "take the parameters in the same sense, and that logp keeps its normalisation. To "
            "study a wrong model on purpose, pass the right one as source="
        )
    _passed[graphs] = key


def ignores_seed(source: Density, truth: Array) -> bool:
    """Whether a `random` function draws from a generator of its own, such as NumPy's global one."""
    if not any(_is_custom(rv, source.graphs) for rv in source.graphs.observed):
        return False
    first, again = (simulate(source, truth[None], 4, np.random.default_rng(SEED)) for _ in range(2))
    return not all(np.array_equal(first[name], again[name], equal_nan=True) for name in first)


def _is_custom(rv: Any, graphs: Graphs) -> bool:
    made_from = ancestors([rv], blockers=graphs.free)
    nodes = (v.owner for v in made_from if v.owner and v not in graphs.free)
    return any(isinstance(node.op, CustomDistRV | CustomSymbolicDistRV) for node in nodes)


def _fault(likelihood: Density, truth: Array) -> str | None:
    rng = np.random.default_rng(SEED)
    size = sum(np.size(likelihood.data[value]) for value in likelihood.graphs.observed.values())
    count = int(np.clip(NUMBERS / size, FEWEST_SETS, MOST_SETS))
    first = _experiments(likelihood, truth, count, rng)
    rows = np.arange(count)
    # A truth on a bound has no coordinate, and the model's own start will do as well.
    if not np.isfinite(first.coordinates(np.tile(truth, (count, 1)), rows)).all():
        truth = likelihood.parameters(likelihood.start[None])[0]
        first = _experiments(likelihood, truth, count, rng)
    if np.isfinite(_log_likelihood(first, truth, rows)).mean() < 0.99:
        return "it makes data that logp calls impossible"
    for axis in rng.permutation(likelihood.size)[:PARAMETERS_TRIED]:
        if (other := _neighbour(first, truth, axis)) is None:
            continue
        second = _experiments(likelihood, other, count, rng)
        with np.errstate(invalid="ignore"):
            odds = [
                _log_likelihood(own, other, rows) - _log_likelihood(own, truth, rows)
                for own in (first, second)
            ]
        if _surprise(expit(odds)) > LIMIT:
            name = likelihood.graphs.free[likelihood.owners[axis]].name
            return f"they do not change with {name} as it says they should"
    return None


def _experiments(
    likelihood: Density, truth: Array, count: int, rng: np.random.Generator
) -> Density:
    drawn = simulate(likelihood, truth[None], count, rng)
    observed = likelihood.graphs.observed
    return likelihood.on({v: drawn[rv.name].astype(v.dtype) for rv, v in observed.items()})


def _log_likelihood(experiments: Density, values: Array, rows: Any) -> Array:
    """At one point for all of `rows`, or at a point for each."""
    points = experiments.coordinates(np.broadcast_to(values, (len(rows), values.shape[-1])), rows)
    cost = experiments(points, rows)[0]
    return np.where(np.isfinite(points).all(axis=1) & ~np.isnan(cost), -cost, -np.inf)


def _neighbour(experiments: Density, truth: Array, axis: int) -> Array | None:
    """A truth along `axis` at which ln L typically differs by about `TYPICAL_CHANGE`."""
    sets, same = np.arange(SETS_FOR_STEP), np.zeros(len(STEPS), dtype=np.intp)
    points = np.tile(experiments.coordinates(truth[None], same[:1]), (len(STEPS), 1))
    points[:, axis] += STEPS * max(abs(points[0, axis]), 1)
    others = experiments.parameters(points, same)
    heights = _log_likelihood(
        experiments, np.repeat(others, len(sets), axis=0), np.tile(sets, len(STEPS))
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        changes = heights.reshape(len(STEPS), -1) - _log_likelihood(experiments, truth, sets)
        misfit = np.abs(np.log(np.median(np.abs(changes), axis=1) / TYPICAL_CHANGE))
    usable = np.flatnonzero(np.isfinite(misfit))
    return others[usable[misfit[usable].argmin()]] if len(usable) else None


def _surprise(chances: Array) -> float:
    """In standard errors. `chances` has a row for each truth's data sets.

    Weighting by 1 finds draws that are shifted, and by w − ½ those of the wrong spread.
    """
    chances = np.nan_to_num(chances, nan=0.5)
    misses = np.array([[0], [1]]) - chances
    scores = [misses, misses * (chances - 0.5)]
    # The 1 keeps a handful of data sets from deciding, where nearly all are beyond doubt.
    return max(float(abs(s.sum()) / np.sqrt(1 + s.var(axis=1).sum() * len(s.T))) for s in scores)

"""A rough start for any Curve, from searches of the ordinary curves that it is made of."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Protocol

import numpy as np

from bothways.formula.centring import CentredSurface
from bothways.formula.curve import Curve
from bothways.formula.histogram import density_start
from bothways.formula.numeric import value_of
from bothways.formula.peers import starts_among
from bothways.formula.scatter import student_weights
from bothways.formula.search import Start, find_start
from bothways.formula.tree import substitute
from bothways.results import Array

type Values = dict[str, float]

GROUPS_TRIED = 4  # as the source of the shared parameters
SUBSETS, ROWS_IN_SUBSET, REWEIGHTINGS = 12, 300, 8
SPIKES = 0.15  # the share of the rows that a second search leaves out
LEAST_SCALE = 1e-150  # of the noise, so that a perfect fit has a cost


class Finder(Protocol):
    def __call__(self, curve: Curve, *, search: bool = ...) -> Start: ...


@np.errstate(over="ignore", divide="ignore", invalid="ignore")  # a trial point may be anywhere
def first_guess(curve: Curve, *, search: bool = True, seed: int = 0) -> Start:
    found = density_start(curve, search, seed) if curve.events else _of_rows(curve, search, seed)
    sizes = {name: abs(found.values[name]) for name in compress(curve.names, curve.unsigned)}
    return replace(found, values=found.values | sizes)


def _of_rows(curve: Curve, search: bool, seed: int) -> Start:
    find: Finder = partial(find_start, seed=seed)
    if curve.robust:
        find = partial(_despite_outliers, find, seed)
    if curve.groups:
        find = partial(_by_group, find)
    return (partial(_with_constants, find) if curve.measured else find)(curve, search=search)


def _misses(curve: Curve, values: Values) -> Array:
    return (value_of(curve.tree, curve.columns | values) - curve.y) / curve.rough_sd


def _cost(curve: Curve, values: Values) -> float:
    """Roughly −2 ln L of the rows."""
    scale = _scale(curve, misses := _misses(curve, values))
    residuals = curve.scatter.residuals(misses / scale, np.zeros((len(misses), 0)))[0]
    return float(np.nan_to_num(residuals @ residuals + 2 * len(misses) * np.log(scale), nan=np.inf))


def _scale(curve: Curve, misses: Array) -> float:
    return 1.0 if curve.noise is None else curve.scatter.scale(misses, LEAST_SCALE)


def _refit(curve: Curve, values: Values) -> Values:
    """Downhill from `values`."""
    surface = CentredSurface.of(curve)
    end = surface.descend(surface.point_of(values))
    return surface.as_written(end.point, values | surface.zero_angles)


def _with_constants(find: Finder, curve: Curve, *, search: bool = True) -> Start:
    """First as they were measured. The data may know better, so then they are let go."""
    stated = {name: own.value for name, own in curve.measured.items()}
    part, whole = curve.holding(stated), curve.holding({})
    held = find(part, search=search) if part.names else Start({})
    tried = [stated | held.values]
    if whole.names != part.names:
        begun = replace(whole, start={name: tried[0][name] for name in whole.names})
        tried.append(stated | find(begun, search=search).values)

    def cost(values: Values) -> float:
        pulls = curve.constants(np.array([values[name] for name in curve.names]))[0]
        return _cost(curve, values) + float(pulls @ pulls)

    best = min(tried, key=cost)
    return replace(held, values={name: best[name] for name in curve.names})


def _by_group(find: Finder, curve: Curve, *, search: bool = True) -> Start:
    """A few groups each propose the shared parameters, and then every group finds its own."""
    parts = sorted(map(curve.group, range(len(curve.groups))), key=lambda part: -len(part.y))
    shared = [name for name in parts[0].names if all(name in part.names for part in parts)]
    few = parts[:GROUPS_TRIED]

    def given(common: Values, some: list[Curve]) -> Values:
        values, free = dict(common), [part for own in some if (part := own.holding(common)).names]
        alike = list(map(_numbered, free))
        lent = starts_among(alike, find) if search else {}
        for place, (part, own) in enumerate(zip(free, alike, strict=True)):
            start = lent.get(place) or find(own, search=search)
            values |= zip(part.names, (start.values[name] for name in own.names), strict=True)
        return values

    alone = [find(part, search=search) for part in few if part.names]
    tried = [given({name: own.values[name] for name in shared}, few) for own in alone]
    best = min(tried, key=lambda values: sum(_cost(part, values) for part in few), default={})
    best |= given({name: best[name] for name in shared}, parts[GROUPS_TRIED:])
    return Start({name: best[name] for name in curve.names}, kept=any(own.kept for own in alone))


def _numbered(curve: Curve) -> Curve:
    """With its parameters called by their places, so that all groups have one formula."""
    new = {name: f"`{i}" for i, name in enumerate(curve.names)}
    return replace(
        curve,
        tree=substitute(curve.tree, new),
        names=list(new.values()),
        priors={own: curve.priors[name] for name, own in new.items()},
        start={new[name]: value for name, value in curve.start.items()},
    )


def _despite_outliers(find: Finder, seed: int, curve: Curve, *, search: bool = True) -> Start:
    """Outliers can hold least squares far from the other rows, so parts of the rows are tried."""
    first, rough = find(curve, search=search), curve.rough()

    def trials() -> Iterator[Values]:
        yield first.values
        n, least = len(curve.y), len(curve.names) + 1
        if first.kept or n <= least:
            return
        if not curve.linear:
            yield find(replace(rough.rough(_calm_rows(curve)), start={})).values
        rng = np.random.default_rng(seed)
        for size in np.geomspace(least, np.clip(n // 2, least, least + ROWS_IN_SUBSET), SUBSETS):
            yield _refit(rough.rough(rng.choice(n, round(size), replace=False)), first.values)

    def reweighted(values: Values) -> Values:
        for _ in range(REWEIGHTINGS):
            misses = _misses(rough, values)
            widths = student_weights(misses / _scale(curve, misses)) ** -0.5
            if not np.isfinite(widths).all():
                break
            values = _refit(replace(rough, sigma=rough.rough_sd * widths), values)
        return values

    cost = partial(_cost, curve)
    likely = [reweighted(values) for values in sorted(trials(), key=cost)[:3]]
    return replace(first, values=min([reweighted(first.values), *likely], key=cost))


def _calm_rows(curve: Curve) -> np.ndarray:
    """All but those that stand out most from their neighbours."""
    order = np.lexsort([*curve.columns.values(), np.zeros(len(curve.y))])
    y = curve.y[order]
    around = np.lib.stride_tricks.sliding_window_view(np.pad(y, 2, mode="reflect"), 5)
    jumps = np.abs(y - np.median(around, axis=1)) / curve.rough_sd[order]
    return order[np.argsort(jumps)[: len(y) - int(np.ceil(SPIKES * len(y)))]]

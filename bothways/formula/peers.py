"""Starts for many data sets with one formula. A few are searched, and lend theirs to the rest.

The rest go downhill all at once. One keeps its borrowed start only if the fit is plainly good.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.formula import roles
from bothways.formula.centring import CentredSurface
from bothways.formula.curve import Curve
from bothways.formula.descent import Mask
from bothways.formula.marquardt import downhill
from bothways.formula.natural import groups, natural
from bothways.formula.numeric import value_of
from bothways.formula.search import Start
from bothways.formula.surface import NUMBERS_AT_ONCE, ProjectedSurface
from bothways.formula.tree import Tree, degree, linear_among, terms
from bothways.results import Array

FEWEST_TO_TEST, MOST_ROWS = 15, 5000  # degrees of freedom; past these rows a search costs no more
LENDERS = 8  # how many fits are tried on the rest in one round
BARREN = 4  # after this many searches in a row that serve no other data set, lending stops
LEAST_GAIN = 1e-25  # of the cost, so that least squares has only to confirm the optimum
SUSPECT = 3.5  # in sd, of a statistic that tests a borrowed fit


@np.errstate(over="ignore", divide="ignore", invalid="ignore")  # a trial point may be anywhere
def starts_among(curves: Sequence[Curve], find: Callable[[Curve], Start]) -> dict[int, Start]:
    """By their places in `curves`. The others need a `find` of their own."""
    alike: dict[Any, list[int]] = defaultdict(list)
    for place, curve in enumerate(curves):
        is_plain = not (curve.robust or curve.measured or curve.groups or curve.linear)
        if is_plain and len(curve.names) + FEWEST_TO_TEST <= len(curve.y) <= MOST_ROWS:
            alike[curve.tree, *curve.names, curve.bounds.tobytes()].append(place)
    found: dict[int, Start] = {}
    for places in alike.values():
        size = max(NUMBERS_AT_ONCE // max(len(curves[i].y) for i in places), 1)
        for some in (places[first : first + size] for first in range(0, len(places), size)):
            found |= {some[i]: own for i, own in _lent([curves[i] for i in some], find)}
    return found


def _lent(curves: list[Curve], find: Callable[[Curve], Start]) -> Iterator[tuple[int, Start]]:
    whole, waiting, barren = _stacked(curves), np.arange(len(curves)), 0
    has_twins = len(groups(whole)) > 1 or bool(roles.in_angles(whole.tree))
    while len(waiting) > 1 and barren < BARREN:
        first, waiting, barren = int(waiting[0]), waiting[1:], barren + 1
        try:
            start = find(curves[first])
        except InputError:  # its own fit will say so
            continue
        yield first, start
        lenders = np.array([[start.values[name] for name in whole.names]])
        while len(lenders) and len(waiting):
            surface = whole.rows(waiting)
            spread = lenders[:: -(-len(lenders) // LENDERS)]
            points, _, settled = downhill(surface, spread, LEAST_GAIN)
            # Where a sign makes no difference, as a width's, a long step may have changed it.
            for i in np.flatnonzero((points < 0).any(axis=0) & (lenders[0] > 0)):
                turned = np.where(np.arange(len(whole.names)) == i, abs(points), points)
                same = (_heights(surface, turned) == _heights(surface, points)).all(axis=1)
                points[same] = turned[same]
            good = settled & _plainly_good(surface, points, curves[0])
            lenders = points[good]
            for place, point in zip(waiting[good], lenders, strict=True):
                values = dict(zip(whole.names, point.tolist(), strict=True))
                if has_twins or curves[place].start or point[~whole.linear].min() < 0:
                    values = _as_a_search_would_put_it(curves[place], values)
                    point[:] = list(values.values())
                yield int(place), Start(values)
            waiting, barren = waiting[~good], barren * (not good.any())


def _stacked(curves: list[Curve]) -> ProjectedSurface:
    """A line for each data set, in the order of its x, and padded with rows of no weight."""
    first, width = curves[0], max(len(curve.y) for curve in curves)
    lines = np.empty((2 + len(first.columns), len(curves), width))
    for i, curve in enumerate(curves):
        order = np.lexsort([np.zeros(len(curve.y)), *curve.columns.values()])
        rows = np.array([1 / curve.rough_sd, curve.y, *curve.columns.values()])[:, order]
        lines[:, i] = rows[:, np.minimum(np.arange(width), len(order) - 1)]
        lines[0, i, len(order) :] = 0
    return ProjectedSurface(
        tree=first.tree,
        columns=dict(zip(first.columns, lines[2:], strict=True)),
        y=lines[1],
        weight=lines[0],
        names=first.names,
        linear=np.isin(first.names, linear_among(first.tree, first.names)),
        bounds=first.bounds,
    )


def _heights(surface: ProjectedSurface, points: Array, tree: Tree | None = None) -> Array:
    values = surface.columns | dict(zip(surface.names, points.T[:, :, None], strict=True))
    return value_of(tree or surface.tree, values) + np.zeros_like(surface.y)


def _plainly_good(surface: ProjectedSurface, points: Array, like: Curve) -> Mask:
    """Only noise is left, and less of it than any one term explains: no search would gain."""
    heights, weight = _heights(surface, points), surface.weight
    misses, n = (heights - surface.y) * weight, np.count_nonzero(weight, axis=1)
    left, dof = np.sum(misses**2, axis=1), n - len(surface.names)
    good = np.sum(misses[:, 1:] * misses[:, :-1], axis=1) < SUSPECT / np.sqrt(n) * left
    if like.noise is None:
        good &= left < dof + SUSPECT * np.sqrt(2 * dof)
    if like.poisson:
        good &= np.all(heights > 0, axis=1)
    for term in (own for own in terms(surface.tree) if degree(own, surface.names) > 1):
        size = _heights(surface, points, term)
        size -= np.average(size, axis=1, weights=weight**2, keepdims=True)
        good &= np.sum((size * weight) ** 2, axis=1) > 2 * left
    return np.asarray(good)


def _as_a_search_would_put_it(curve: Curve, values: dict[str, float]) -> dict[str, float]:
    """With the same signs, order of like terms and turn of each phase."""
    surface = CentredSurface.of(curve)
    point = natural(surface, surface.point_of(values), curve.start)
    return surface.as_written(point, values | surface.zero_angles | curve.start)

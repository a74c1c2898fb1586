"""Of the points that give the very same curve, the one that a person would write down."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from bothways.formula.centring import CentredSurface
from bothways.formula.surface import ProjectedSurface
from bothways.formula.tree import names_in, terms
from bothways.results import Array


def groups(surface: ProjectedSurface) -> list[list[int]]:
    """The nonlinear parameters of each term of the formula, such as one peak's."""
    nonlinear = surface.named(~surface.linear)
    found = (
        tuple(surface.names.index(name) for name in names_in(term) if name in nonlinear)
        for term in terms(surface.tree)
    )
    return [list(group) for group in dict.fromkeys(found) if group]


def natural(surface: CentredSurface, point: Array, start: Mapping[str, float]) -> Array:
    """Signs and the order of like terms follow the start; without one, positive and rising."""
    like = [(a, b) for a, b in combinations(groups(surface), 2) if len(a) == len(b)]
    given = np.array([start.get(name, np.nan) for name in surface.names])
    signed = np.array([name not in surface.phases for name in surface.names])

    def oddness(point: Array) -> tuple[int, ...]:
        flipped = signed & (point * np.where(given < 0, -1, 1) < 0)
        swapped = sum((point[a[0]] > point[b[0]]) != (given[a[0]] > given[b[0]]) for a, b in like)
        return int(flipped[~surface.linear].sum()), int(swapped), int(flipped.sum())

    if not any(oddness(point)):
        return point
    residual = surface.residuals(point)[0]
    allowed = 1e-4 * np.linalg.norm(residual) + 1e-11 * np.linalg.norm(surface.y * surface.weight)
    improved = True
    while improved:
        improved = False
        for other in _relatives(surface, point, like):
            if np.array_equal(other, np.clip(other, *surface.bounds.T)):
                other = surface.complete(other[~surface.linear])[0]
                same = np.linalg.norm(surface.residuals(other)[0] - residual) <= allowed
                if same and oddness(other) < oddness(point):
                    point, improved = other, True
                    break
    return point


def _relatives(
    surface: CentredSurface, point: Array, like: list[tuple[list[int], list[int]]]
) -> Iterator[Array]:
    unit = np.eye(len(point))
    phases = [surface.names.index(name) for name in surface.phases]
    for i in np.flatnonzero(~surface.linear):
        if i in phases:
            yield point + np.pi * unit[i]
        else:
            yield (flipped := point * (1 - 2 * unit[i]))
            yield from (flipped * (1 - 2 * unit[phase]) for phase in phases)
    for a, b in like:
        swapped = point.copy()
        swapped[a], swapped[b] = point[b], point[a]
        yield swapped

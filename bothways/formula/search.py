"""Starting values from the formula and the raw data.

Both sides may call this, as a person would hand both the same guess. It gives a rough point near
the best optimum that it can find, and no answer: it treats all noise as independent and Gaussian,
uses no prior density, and stops early. Each side then finds its own optimum by its own method.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from bothways.errors import InputError
from bothways.formula import roles as role_of
from bothways.formula.candidates import Roles, candidates
from bothways.formula.centring import CentredSurface
from bothways.formula.curve import Curve
from bothways.formula.descent import Descent, column_norms, decompose, descend
from bothways.formula.natural import groups, natural
from bothways.formula.numeric import value_of
from bothways.formula.priors import FLAT
from bothways.formula.surface import COARSE, ProjectedSurface
from bothways.formula.tree import names_in
from bothways.results import Array
from bothways.results.rounding import plain

ROWS_SEARCHED = 1200
ROUNDS = 4
NOISES = 16  # made-up residuals, whose peaks between them lie everywhere
# A swept wave is first fitted on these shares of its rows, and each step takes this many more.
STRETCHES, WIDER, SHORTEST_STRETCH = (1 / 3, 1 / 6, 1 / 12, 1 / 24), 1.4, 12
# In χ²: a tie, and what it takes to leave the optimum that the user's start leads to.
TIE, DECISIVE = 0.01, 9.0


@dataclass(frozen=True)
class Start:
    """`kept` is true if the user's start was kept to, though a better optimum may lie elsewhere."""

    values: dict[str, float]
    notes: tuple[str, ...] = ()
    kept: bool = False


@np.errstate(over="ignore", divide="ignore", invalid="ignore")  # a trial point may be anywhere
def find_start(curve: Curve, *, search: bool = True, seed: int = 0) -> Start:
    """Without `search`, only the parameters that have no start are searched for."""
    surface = CentredSurface.of(curve)
    centres = {name: curve.priors[name].centre for name in curve.names}
    guesses = {name: value for name, value in centres.items() if value is not None} | curve.start
    roles = _roles(curve, surface.phases, guesses)
    best, rival = _best(curve, surface, roles, surface.point_of(guesses), search, seed)
    if not np.isfinite(best.cost):
        raise InputError(
            "the formula is not finite in every row for any values tried: check its logarithms, "
            "roots and divisions against the data, or give starting values"
        )

    near = _times_near_the_data(curve, roles, surface.phases) | guesses

    def finished(point: Array) -> dict[str, float]:
        point = natural(surface, point, guesses)
        point = _positive_mean(surface, point) if curve.poisson else point
        return surface.as_written(point, near)

    if rival is None or not curve.start:
        return Start(finished(best.point), kept=not search)
    there = finished(rival.point)
    place = ", ".join(f"{name} = {plain(there[name])}" for name in surface.named(~surface.linear))
    if rival.cost < best.cost:
        note = f"A fit that is slightly better than the one your start leads to is near {place}."
    else:
        note = (
            f"Your start leads to a worse fit, near {place}, so this is the better one that a "
            "search found. --no-search keeps to the start."
        )
    return Start(finished(best.point), (note,), kept=rival.cost < best.cost)


def _roles(curve: Curve, phases: dict[str, role_of.Phase], guesses: dict[str, float]) -> Roles:
    sizes = role_of.sizes(curve.tree, curve.columns, curve.names, curve.y)
    usual = dict(zip(curve.names, sizes, strict=True)) | guesses
    return Roles(
        sizes=sizes,
        locations=role_of.locations(curve.tree, curve.columns),
        frequencies=role_of.frequencies(curve.tree, curve.columns, usual),
        phases=phases,
        swept=role_of.swept(curve.tree, curve.columns),
    )


def scattered(curve: Curve, point: Array, rng: np.random.Generator) -> Array:
    """Candidates that favour no data: a `point` of the centred surface, with one term redrawn."""
    surface = CentredSurface.of(curve)
    roles, parts = _roles(curve, surface.phases, {}), groups(surface) * NOISES
    count = _candidates(surface) // len(parts) + 1
    noises = rng.standard_normal((len(parts), len(curve.y)))
    each = zip(parts, noises, strict=True)
    return np.vstack([_redrawn(surface, roles, point, *both, count, rng) for both in each])


def _candidates(surface: ProjectedSurface) -> int:
    return int(np.clip(3e6 / (len(surface.y) * len(surface.names)), 60, 2400))


def better_beyond_bounds(curve: Curve, found: dict[str, float]) -> dict[str, float]:
    """The values outside the priors' ranges, if a fit with flat priors is decisively better."""
    rough = replace(curve.rough(), start=found, poisson=False)
    within = find_start(rough, search=False).values
    best = find_start(replace(rough, priors=dict.fromkeys(curve.names, FLAT))).values
    weight = CentredSurface.of(rough).weight
    costs = [
        np.sum(((value_of(curve.tree, curve.columns | values) - curve.y) * weight) ** 2)
        for values in (within, best)
    ]
    if not _gain(curve, *costs) > DECISIVE:
        return {}
    limits = zip(best.items(), curve.bounds, strict=True)
    return {name: value for (name, value), (low, high) in limits if not low <= value <= high}


def _times_near_the_data(
    curve: Curve, roles: Roles, phases: dict[str, role_of.Phase]
) -> dict[str, float]:
    """The t0 of sin(w*(t - t0)) may move by whole periods, and is best known near the data."""
    near = {}
    for name in phases.keys() & roles.locations.keys():
        placed = roles.locations[name]
        axis = value_of(placed.along, curve.columns)
        if role_of.is_far(axis) and len(names_in(phases[name].middle)) > 1:
            near[name] = float(placed.solve(axis).min())
    return near


def _gain(curve: Curve, before: float, after: float) -> float:
    """The fall in χ², scaled to the scatter."""
    variance = after / max(len(curve.y) - len(curve.names), 1)
    return (before - after) / (variance + 1e-26 * len(curve.y))


def _best(
    curve: Curve, surface: ProjectedSurface, roles: Roles, given: Array, search: bool, seed: int
) -> tuple[Descent, Descent | None]:
    """The optimum to use, and the other one if the `given` guesses and the search lead apart."""
    if surface.linear.all() or np.isnan(given[~surface.linear]).all():
        return _search(surface, roles, np.full(len(given), np.nan), seed), None
    started = _search(surface, roles, given, seed)
    if not search:
        return started, None
    found = _search(surface, roles, np.full(len(given), np.nan), seed)
    gain = _gain(curve, started.cost, found.cost)
    if not gain > TIE:
        return started, None
    confined = np.isfinite(surface.bounds[~surface.linear]).all()
    if gain > DECISIVE or confined or not started.settled or not curve.start:
        return found, started if np.isfinite(started.cost) else None
    return started, found


def _search(surface: ProjectedSurface, roles: Roles, given: Array, seed: int) -> Descent:
    """Rank random candidates, go downhill from the best, then redraw one term at a time."""
    missing = [int(i) for i in np.flatnonzero(np.isnan(given) & ~surface.linear)]
    if not missing:
        ends = [surface.descend(given, 300)]
        if not np.isnan(given).any() and len(surface.y) <= ROWS_SEARCHED:
            ends.append(descend(surface.residuals, given, surface.bounds, COARSE, 1000))
        return min(ends, key=lambda end: end.cost)
    rng = np.random.default_rng(seed)
    misfit = (surface.y - np.median(surface.y)) * surface.weight
    sample = surface.rows(_telling_rows(misfit, rng))
    count = _candidates(sample)

    def attempt(point: Array, redrawn: list[int], misfit: Array, descents: int) -> Descent:
        points = _redrawn(surface, roles, point, redrawn, misfit, count, rng)
        return _slowest_of_the_best(_descents(sample, points, descents), surface, roles)

    best = attempt(given, missing, misfit, 12)
    if roles.swept is not None:
        widened = [sample.descend(end) for end in _widened(surface, roles, given, missing, rng)]
        best = _slowest_of_the_best([best, *widened], surface, roles)
    parts = [own for group in groups(surface) if (own := [i for i in group if i in missing])]
    parts += [[i] for i in missing if [i] not in parts and len(missing) <= 4]
    for _ in range(ROUNDS):
        before = best.cost
        for part in parts:
            if np.isfinite(best.cost):
                misfit = np.nan_to_num(surface.residuals(best.point)[0], posinf=0, neginf=0)
            ends = [best, attempt(best.point, part, misfit, 3)]
            best = _slowest_of_the_best(ends, surface, roles)
        if not best.cost < 0.999 * before:
            break
    if np.isfinite(best.cost) and _on_a_ridge(sample, best.point):
        # All of a ridge fits alike, so take the point on it where the sizes are natural.
        usual = np.clip(np.where(np.isnan(given), roles.sizes, given), *surface.bounds.T)
        if _ties(other := sample.descend(usual), best.cost):
            best = other
    return surface.descend(best.point, 300 if len(surface.y) <= ROWS_SEARCHED else 20)


def _on_a_ridge(surface: ProjectedSurface, point: Array) -> bool:
    jacobian = surface.residuals(point)[1]
    scaled = jacobian / np.maximum(column_norms(jacobian), np.finfo(float).tiny)
    return len(decompose(scaled)[1]) < len(point)


def _ties(end: Descent, least: float) -> bool:
    return end.cost <= least * (1 + 10 * COARSE) + 1e-24


def _redrawn(
    surface: ProjectedSurface,
    roles: Roles,
    point: Array,
    which: list[int],
    misfit: Array,
    count: int,
    rng: np.random.Generator,
) -> Array:
    points = np.tile(point, (count, 1))
    for i in which:
        points[:, i] = candidates(surface, roles, i, misfit, count, rng)
    return points


def _descents(surface: ProjectedSurface, points: Array, count: int) -> list[Descent]:
    """From the best of each batch, since the very best all tend to lie in one valley."""
    costs = surface.costs(points)
    batches = np.array_split(np.arange(len(points)), count)
    return [surface.descend(points[batch[np.argmin(costs[batch])]]) for batch in batches]


def _widened(
    surface: ProjectedSurface,
    roles: Roles,
    given: Array,
    missing: list[int],
    rng: np.random.Generator,
) -> Iterator[Array]:
    """Fits of a short stretch, where a swept wave is nearly a plain one, widened to all rows."""
    order = np.argsort(surface.columns[str(roles.swept)])
    n = len(order)

    def stretch(place: float, length: float) -> ProjectedSurface:
        first = int(place * (n - length))
        rows = order[first : first + int(length)]
        if len(rows) > ROWS_SEARCHED:
            rows = rng.choice(rows, ROWS_SEARCHED, replace=False)
        return surface.rows(rows)

    for share, place in product(STRETCHES, (0.0, 0.5, 1.0)):
        length, part = share * n, stretch(place, share * n)
        if length < SHORTEST_STRETCH or not np.ptp(part.columns[str(roles.swept)]):
            continue
        misfit = (part.y - np.median(part.y)) * part.weight
        points = _redrawn(part, roles, given, missing, misfit, 300, rng)
        point = _slowest_of_the_best(_descents(part, points, 2), surface, roles).point
        while (length := WIDER * length) < n:
            point = stretch(place, length).descend(point, 10).point
        yield point


def _slowest_of_the_best(ends: list[Descent], surface: ProjectedSurface, roles: Roles) -> Descent:
    """Aliases fit equally well, and the lowest frequency is the one meant."""
    least = min(end.cost for end in ends)

    def pace(end: Descent) -> tuple[float, float]:
        total = 0.0
        for name, placed in roles.frequencies.items():
            one, two = placed.solve(np.array([1.0, 2.0]))
            total += np.log(abs(end.point[surface.names.index(name)])) / np.log2(two / one)
        return total, end.cost

    return min((end for end in ends if _ties(end, least)), key=pace)


def _telling_rows(misfit: Array, rng: np.random.Generator) -> NDArray[np.intp]:
    """Of many rows, a random sample and the extremes, so that a narrow peak is not missed."""
    if len(misfit) <= ROWS_SEARCHED:
        return np.arange(len(misfit))
    extremes = np.argpartition(-np.abs(misfit), 100)[:100]
    return np.union1d(extremes, rng.choice(len(misfit), ROWS_SEARCHED - 100, replace=False))


def _positive_mean(surface: ProjectedSurface, point: Array) -> Array:
    """Counts need a positive mean everywhere: fit ever more lifted data until they have one."""
    for lift in 2.0 ** np.arange(-3, 30):
        mean = value_of(
            surface.tree, surface.columns | dict(zip(surface.names, point, strict=True))
        )
        if np.all((mean > 0) | (mean == 0) & (surface.y == 0)) and mean.max() > 1e-6:
            return point
        point = replace(surface, y=surface.y + lift).descend(point).point
    raise InputError("counts need a positive mean, but the formula was never positive in every row")

"""Starting values from the formula and the raw data.

Both sides may call this, as a person would hand both the same guess. It gives a rough point near
the best optimum that it can find, and no answer: it treats all noise as independent and Gaussian,
uses no prior density, and stops early. Each side then finds its own optimum by its own method.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bothways.errors import InputError
from bothways.formula import roles as role_of
from bothways.formula.candidates import Roles, candidates
from bothways.formula.centring import as_written, at_the_middle, centred_surface
from bothways.formula.descent import Descent, column_norms, descend
from bothways.formula.natural import groups, natural
from bothways.formula.numeric import value_of
from bothways.formula.problem import Curve
from bothways.formula.surface import COARSE, Surface
from bothways.results import Array
from bothways.results.rounding import plain

ROWS_SEARCHED = 1200
ROUNDS = 4
ANY_SD = 0.0, np.inf
# In χ²: a tie, and what it takes to leave the optimum that the user's start leads to.
TIE, DECISIVE = 0.01, 9.0


@dataclass(frozen=True)
class Start:
    values: dict[str, float]
    notes: tuple[str, ...] = ()


@np.errstate(all="ignore")
def find_start(curve: Curve, *, search: bool = True) -> Start:
    """Without `search`, only the parameters that have no start are searched for."""
    surface, phases = centred_surface(curve)
    sizes = role_of.sizes(curve.tree, curve.columns, curve.names, curve.y)
    centres = {name: curve.priors[name].centre for name in curve.names}
    guesses = {name: value for name, value in centres.items() if value is not None} | curve.start
    usual = dict(zip(curve.names, sizes, strict=True)) | guesses
    roles = Roles(
        sizes=sizes,
        locations=role_of.locations(curve.tree, curve.columns),
        frequencies=role_of.frequencies(curve.tree, curve.columns, usual),
        phases=phases,
    )
    best, rival = _best(curve, surface, roles, at_the_middle(guesses, phases), search)
    if not np.isfinite(best.cost):
        raise InputError(
            "the formula is not finite in every row for any values tried: check its logarithms, "
            "roots and divisions against the data, or give starting values"
        )

    def finished(point: Array) -> dict[str, float]:
        point = natural(surface, roles, point, guesses)
        point = _positive_mean(surface, point) if curve.poisson else point
        return as_written(dict(zip(curve.names, map(float, point), strict=True)), phases, guesses)

    if rival is None or not curve.start:
        return Start(finished(best.point))
    there = finished(rival.point)
    place = ", ".join(f"{name} = {plain(there[name])}" for name in surface.named(~surface.linear))
    if rival.cost < best.cost:
        note = f"A fit that is slightly better than the one your start leads to is near {place}."
    else:
        note = (
            f"Your start leads to a worse fit, near {place}, so this is the better one that a "
            "search found. --no-search keeps to the start."
        )
    return Start(finished(best.point), (note,))


def inside(curve: Curve, start: dict[str, float]) -> dict[str, float]:
    """A start for PyMC: off the bounds, which its transforms cannot reach, and with the noise."""
    point = np.array([start[name] for name in curve.names])
    mean, jacobian = curve.linearise(point)
    scatter = column_norms((curve.y - mean)[:, None])[0] / np.sqrt(len(mean)) or 1.0
    low, high = curve.bounds.T
    with np.errstate(all="ignore"):
        nudge = np.nan_to_num(0.1 * scatter / column_norms(jacobian), nan=1.0, posinf=1.0)
    nudge = np.minimum(nudge, (high - low) / 100)
    point = np.where(point <= low, low + nudge, np.where(point >= high, high - nudge, point))
    values = dict(zip(curve.names, map(float, point), strict=True))
    if curve.noise is not None:
        least, most = curve.priors[curve.noise].support if curve.noise in curve.priors else ANY_SD
        values[curve.noise] = float(scatter if least < scatter < most else (least + most) / 2)
    return values


def _best(
    curve: Curve, surface: Surface, roles: Roles, guesses: dict[str, float], search: bool
) -> tuple[Descent, Descent | None]:
    """The optimum to use, and the other one if the guesses and the search lead apart."""
    given = np.array([guesses.get(name, np.nan) for name in curve.names])
    if surface.linear.all() or np.isnan(given[~surface.linear]).all():
        return _search(surface, roles, np.full(len(given), np.nan)), None
    started = _search(surface, roles, given)
    if not search:
        return started, None
    found = _search(surface, roles, np.full(len(given), np.nan))
    variance = found.cost / max(len(curve.y) - len(given), 1)
    gain = (started.cost - found.cost) / (variance + 1e-26 * len(curve.y))
    if not gain > TIE:
        return started, None
    confined = np.isfinite(surface.bounds[~surface.linear]).all()
    if gain > DECISIVE or confined or not started.settled or not curve.start:
        return found, started if np.isfinite(started.cost) else None
    return started, found


def _search(surface: Surface, roles: Roles, given: Array) -> Descent:
    """Rank random candidates, go downhill from the best, then redraw one term at a time."""
    missing = [int(i) for i in np.flatnonzero(np.isnan(given) & ~surface.linear)]
    if not missing:
        ends = [surface.descend(given, 300)]
        if not np.isnan(given).any() and len(surface.y) <= ROWS_SEARCHED:
            ends.append(descend(surface.residuals, given, surface.bounds, COARSE, 1000))
        return min(ends, key=lambda end: end.cost)
    rng = np.random.default_rng(0)
    misfit = (surface.y - np.median(surface.y)) * surface.weight
    sample = surface.rows(_telling_rows(misfit, rng))
    count = int(np.clip(3e6 / (len(sample.y) * len(given)), 60, 2400))

    def attempt(point: Array, redrawn: list[int], misfit: Array, descents: int) -> Descent:
        points = np.tile(point, (count, 1))
        for i in redrawn:
            points[:, i] = candidates(surface, roles, i, misfit, count, rng)
        costs = sample.costs(points)
        # The best of each batch, since the very best all tend to lie in one valley.
        batches = np.array_split(np.arange(count), descents)
        ends = [sample.descend(points[batch[np.argmin(costs[batch])]]) for batch in batches]
        return _slowest_of_the_best(ends, surface, roles)

    best = attempt(given, missing, misfit, 12)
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
    return surface.descend(best.point, 300 if len(surface.y) <= ROWS_SEARCHED else 20)


def _slowest_of_the_best(ends: list[Descent], surface: Surface, roles: Roles) -> Descent:
    """Aliases fit equally well, and the lowest frequency is the one meant."""
    least = min(end.cost for end in ends)

    def pace(end: Descent) -> tuple[float, float]:
        total = 0.0
        for name, placed in roles.frequencies.items():
            one, two = placed.solve(np.array([1.0, 2.0]))
            total += np.log(abs(end.point[surface.names.index(name)])) / np.log2(two / one)
        return total, end.cost

    return min((end for end in ends if end.cost <= least * (1 + 10 * COARSE) + 1e-24), key=pace)


def _telling_rows(misfit: Array, rng: np.random.Generator) -> NDArray[np.intp]:
    """Of many rows, a random sample and the extremes, so that a narrow peak is not missed."""
    if len(misfit) <= ROWS_SEARCHED:
        return np.arange(len(misfit))
    extremes = np.argpartition(-np.abs(misfit), 100)[:100]
    return np.union1d(extremes, rng.choice(len(misfit), ROWS_SEARCHED - 100, replace=False))


def _positive_mean(surface: Surface, point: Array) -> Array:
    """Counts need a positive mean everywhere: fit ever more lifted data until they have one."""
    for lift in 2.0 ** np.arange(-3, 30):
        mean = value_of(
            surface.tree, surface.columns | dict(zip(surface.names, point, strict=True))
        )
        if np.all((mean > 0) | (mean == 0) & (surface.y == 0)) and mean.max() > 1e-6:
            return point
        point = replace(surface, y=surface.y + lift).descend(point).point
    raise InputError("counts need a positive mean, but the formula was never positive in every row")

"""The likelihood-ratio test of one curve against another, whether or not they are nested.

The statistic is the fall in −2 ln L from the null curve's best fit to the other's. Its law is χ² or
F for nested linear curves. Otherwise it is simulated from the null's best fit, since Wilks's law
fails if the curves are not nested, on a bound, or if a parameter vanishes, as a peak's place does.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import special

from bothways.errors import InputError
from bothways.formula.centring import as_written, at_the_middle, centred_surface
from bothways.formula.curve import Curve, Measured
from bothways.formula.descent import column_norms, descend
from bothways.formula.guess import first_guess
from bothways.formula.histogram import as_counts
from bothways.formula.marquardt import downhill
from bothways.formula.search import scattered
from bothways.formula.tree import linear_among, names_in, terms
from bothways.formula.unsigned import Squared
from bothways.progress import progress
from bothways.results import Array, LeastSquares, Tail
from bothways.solvers.misfit import Misfit, deviance, residuals_near
from bothways.solvers.nonlinear import least_squares

MOST_ROWS = 20_000  # that are simulated
# Data sets: the most, the most that are fitted one by one, and the fewest; and sets × rows.
MANY, SOME, FEW, NUMBERS = 999, 199, 99, 400_000
SAME_CURVE = 1e-6  # in χ²
SINGULAR = 1e-6  # a direction that moves the curve by so little, beside the others, has vanished
LEAST_GAIN, ROUGH_GAIN, STEPS, NOISE_ROUNDS = 1e-9, 1e-5, 30, 3
CLOSE = 0.5  # in χ²: the quick search may fall this far short of the full one
# Wilks's law is used if, at these levels, the simulation is within so many sd of it.
LEVELS, SUSPECT = (0.5, 0.1, 0.02), 2.5


@dataclass(frozen=True, eq=False)
class Contender:
    """With terms to spare there is often no one best fit. `start` then leads to one as good."""

    curve: Curve
    fit: LeastSquares
    start: dict[str, float]

    @property
    def freedom(self) -> int:
        return len(self.curve.names) - len(self.curve.measured)

    @cached_property
    def deviance(self) -> float:
        return deviance(self.curve, self.point)

    @cached_property
    def point(self) -> Array:
        if np.isfinite(self.fit.value).all():
            return self.fit.value
        start = np.array([self.start.get(name, 0.0) for name in self.curve.names])
        return _downhill(self.curve, start, LEAST_GAIN, 10 * STEPS)

    @cached_property
    def noise(self) -> float:
        """Its estimate, or 1 if the errors were given."""
        if self.curve.noise is None or self.fit.noise_sd is not None:
            return self.fit.noise_sd or 1.0
        return Misfit.of(self.curve).rescaled(self.point).scale

    def moved(self) -> Array:
        """Another point, about an error away and off any bound."""
        squared = Squared.of(_noiseless(self, self.point, self))
        point, (low, high) = squared.inward(self.point), squared.curve.bounds.T
        slopes = column_norms(Misfit(squared.curve, 1.0)(point)[1])
        sd = self.fit.sd / squared.slopes(point)
        sizes = np.where(np.isfinite(sd), sd, np.where(slopes > 0, 1 / slopes, 0))
        steps = sizes * np.random.default_rng(0).uniform(0.5, 1, len(sizes))
        moved = point + np.where(point + steps < high, steps, -steps)
        return squared.outward(np.clip(moved, low, high))

    @cached_property
    def heights(self) -> Array:
        return self.curve.linearise(self.point)[0]


@dataclass(frozen=True, eq=False)
class Imitation:
    """The `point` at which one curve comes nearest to another's fit.

    It is `nested` if it can be any curve of the other's kind, and `regular` if then none of its
    parameters is on a bound or has vanished. `held` are those that must have one value for that.
    """

    point: Array
    nested: bool
    regular: bool
    held: dict[str, float]


@dataclass(frozen=True)
class Test:
    """`method` is "chi2" or "F", "Wilks" or "approximate F", "simulation", or "none"."""

    method: str
    p_value: float | None
    tail: Tail | None = None

    @property
    def error(self) -> float | None:
        return self.tail.error if self.tail and self.method == "simulation" else None


@np.errstate(over="ignore", divide="ignore", invalid="ignore")
def with_rows(null: Contender, other: Contender) -> tuple[Contender, Contender]:
    """Curves as they are, and densities as curves through one fine histogram."""
    if not null.curve.events:
        return null, other

    def fitted(curve: Curve) -> Contender:
        near = np.array([curve.start[name] for name in curve.names])
        curve = replace(curve, start={})
        ends = [_downhill(curve, own, LEAST_GAIN, STEPS) for own in (near, _searched(curve, near))]
        best = min(ends, key=lambda own: np.nan_to_num(deviance(curve, own), nan=np.inf))
        start = dict(zip(curve.names, best, strict=True))
        return Contender(curve, least_squares(curve, start), start)

    first, second = map(fitted, as_counts([(own.curve, own.point) for own in (null, other)]))
    return first, second


@np.errstate(over="ignore", divide="ignore", invalid="ignore")  # a trial point may be anywhere
def imitate(null: Contender, other: Contender) -> Imitation:
    names = other.curve.names
    point, left = _nearest(null, null.point, other, other.point)
    if not left < SAME_CURVE:
        return Imitation(point, False, False, {})
    # Data that both fit exactly would prove nothing, so another curve of the null's kind is tried.
    second, left = _nearest(null, null.moved(), other, point)
    if not left < SAME_CURVE:
        return Imitation(point, False, False, {})
    misfit = Misfit(_noiseless(null, null.point, other), 1.0)
    jacobian, at_the_fit = misfit(point)[1], misfit(other.point)[1]
    sizes = np.maximum(column_norms(jacobian), column_norms(at_the_fit))
    moves = np.nan_to_num(jacobian / sizes)
    near = np.sqrt(SAME_CURVE) / sizes
    inside = np.all(np.abs(point[:, None] - other.curve.bounds) > near[:, None])
    is_fixed = other.curve.linear and not other.fit.raised  # however ill-conditioned
    regular = bool(inside and (is_fixed or np.linalg.matrix_rank(moves, SINGULAR) == len(names)))
    point = np.where(np.abs(point) < near, 0, point)
    stays = (np.abs(second - point) < near) & (column_norms(jacobian) > SINGULAR * sizes)
    if np.linalg.matrix_rank(moves[:, ~stays], SINGULAR) != len(null.point):
        stays[:] = False  # holding these would leave more than the null
    held = {n: float(f"{own:.9g}") for n, own, s in zip(names, point, stays, strict=True) if s}
    return Imitation(point, True, regular, held or _terms_dropped(null.curve, other.curve))


def _terms_dropped(null: Curve, other: Curve) -> dict[str, float]:
    """The amplitudes that only `other` has, as zeros, if that is all the difference."""
    extra = linear_among(other.tree, [name for name in other.names if name not in null.names])
    kept = [term for term in terms(other.tree) if set(names_in(term)).isdisjoint(extra)]
    return dict.fromkeys(extra, 0.0) if set(kept) == set(terms(null.tree)) else {}


@np.errstate(over="ignore", divide="ignore", invalid="ignore")
def test(
    null: Contender, other: Contender, imitation: Imitation, quoted: float, rng: np.random.Generator
) -> Test:
    """How often would `other` gain this much, if `null` were true?

    The laws take the `quoted` gain. Of events that is their own, and not their histogram's.
    """
    gain, curve, n = null.deviance - other.deviance, other.curve, len(other.curve.y)
    law = partial(
        _textbook_p, other.freedom - null.freedom, n, n - other.freedom, curve.noise is None
    )
    exact, rough = ("F", "approximate F") if curve.noise else ("chi2", "Wilks")
    is_smooth = imitation.regular and other.freedom > null.freedom
    curves = null.curve, curve
    is_linear = all(own.linear and own.is_ordinary and np.isinf(own.bounds).all() for own in curves)
    if is_smooth and is_linear:
        return Test(exact, float(law(quoted)))
    if n > MOST_ROWS:
        return Test(rough, float(law(quoted))) if is_smooth else Test("none", None)
    is_quick = all(own.is_ordinary and own.noise_cov is None for own in curves)
    count = int(np.clip(NUMBERS // n, FEW, MANY if is_quick else SOME))
    gains = _gains(null, other, imitation, count, rng, is_quick, search=False)
    if is_smooth and _follows(law, gains[1:], gain):
        return Test(rough, float(law(quoted)), Tail.of(gains[1:], gain))
    # The real data go through the same quick search, so its misses cannot make p too small.
    tail = Tail.of(gains[1:], np.fmin(gains[0], gain))
    if gains[0] < gain - CLOSE and tail.extreme > Tail.of(gains[1:], gain).extreme + tail.n / FEW:
        tail = Tail.of(_gains(null, other, imitation, FEW, rng, False, search=True)[1:], gain)
    return Test("simulation", tail.p_value, tail)


def _textbook_p(more: int, n: int, dof: int, known: bool, gain: Array | float) -> Array:
    gain = np.maximum(gain, 0)
    if known:
        return np.asarray(special.chdtrc(more, gain))
    return np.asarray(special.fdtrc(more, dof, np.expm1(gain / n) * dof / more))


def _follows(law: Callable[[Array | float], Array], gains: Array, observed: float) -> bool:
    levels, count = np.array([*LEVELS, float(law(observed))]), len(gains)
    found = np.sum(~(law(gains)[:, None] > levels), axis=0)
    allowed = SUSPECT * np.sqrt(count * levels * (1 - levels)) + 0.5
    return bool(np.all(np.abs(found - count * levels) <= allowed))


def _noiseless(null: Contender, truth: Array, other: Contender) -> Curve:
    """The other's formula on the null's curve, with errors like the data's."""
    curve, values = other.curve, dict(zip(null.curve.names, truth, strict=True))
    there = replace(curve, y=null.curve.linearise(truth)[0])
    return replace(
        there.rough(),
        sigma=there.rough_sd * null.noise,
        poisson=False,
        robust=False,
        noise=None,
        start={},
        measured={
            n: own._replace(value=values.get(n, own.value)) for n, own in curve.measured.items()
        },
    )


def _nearest(null: Contender, truth: Array, other: Contender, near: Array) -> tuple[Array, float]:
    """A search comes first, since `near` remembers the real data where a parameter vanishes."""
    curve = _noiseless(null, truth, other)
    if not curve.names:
        return near, deviance(curve, near)
    ends = []
    for start in _searched(curve, near), near:
        ends.append(descend(Misfit(curve, 1.0), start, curve.bounds, LEAST_GAIN, 10 * STEPS))
        if ends[-1].cost < SAME_CURVE:
            break
    best = ends[-1] if ends[-1].cost < ends[0].cost / 2 - SAME_CURVE / 2 else ends[0]
    return best.point, best.cost


def _searched(curve: Curve, otherwise: Array) -> Array:
    try:
        found = first_guess(curve).values
    except InputError:
        return otherwise
    return np.array([found[name] for name in curve.names])


def _gains(
    null: Contender,
    other: Contender,
    imitation: Imitation,
    count: int,
    rng: np.random.Generator,
    is_quick: bool,
    *,
    search: bool,
) -> Array:
    """Of the real data, and then of `count` simulated sets. With `search`, each gets a full one."""
    y, made = _simulated(null, other, count, rng)
    deviances = []
    for own, near, sets in zip((null, other), (null.point, imitation.point), made, strict=True):
        typical = _noiseless(null, null.point, own)
        points, found = _rough_fits(typical, near, y, rng if own is other else None)
        if not is_quick:
            with progress("Simulating", len(y)) as advance:
                for i, curve in enumerate(map(sets, range(len(y)))):
                    start = (
                        _searched(curve, near)
                        if search and own is other and len(near)
                        else points[i]
                    )
                    found[i] = _least_deviance(curve, start, near)
                    advance(1)
        elif own.curve.noise is not None:
            found = y.shape[1] * np.log(found)
        deviances.append(np.where(np.isfinite(found), found, np.nan))
    gains = deviances[0] - deviances[1]
    return np.asarray(np.maximum(gains, 0) if imitation.nested else gains)


def _simulated(
    null: Contender, other: Contender, count: int, rng: np.random.Generator
) -> tuple[Array, list[Callable[[int], Curve]]]:
    """The y of each set, the real one first; and for each contender, what makes a set's Curve."""
    curve, shape = null.curve, (count, len(null.heights))
    draw = partial(curve.scatter.draw, rng)
    if curve.poisson:
        y = rng.poisson(np.maximum(null.heights, 0), shape).astype(float)
    elif curve.noise_cov is not None:
        y = null.heights + draw(shape) @ np.linalg.cholesky(curve.noise_cov).T
    else:
        y = null.heights + draw(shape) * (null.noise if curve.sigma is None else curve.sigma)
    y, seed = np.vstack([curve.y, y]), int(rng.integers(2**31))
    # The two formulas may have different names for one column.
    columns = [
        own.curve.columns[name].tobytes() for own in (null, other) for name in own.curve.x_sigma
    ]
    truths = {name: own.value for name, own in other.curve.measured.items()}
    truths |= {name: null.point[curve.names.index(name)] for name in curve.measured}

    def made(own: Curve, i: int) -> Curve:
        if not i:
            return own
        fresh = np.random.default_rng([seed, i])
        pulls = dict(zip(truths, fresh.standard_normal(len(truths)), strict=True))
        shifts = dict(zip(columns, fresh.standard_normal((len(columns), shape[1])), strict=True))
        moved = {
            n: own.columns[n] + e * shifts[own.columns[n].tobytes()] for n, e in own.x_sigma.items()
        }
        measured = {n: Measured(truths[n] + e * pulls[n], e) for n, (_, e) in own.measured.items()}
        return replace(own, y=y[i], columns=own.columns | moved, measured=measured, start={})

    return y, [partial(made, own.curve) for own in (null, other)]


def _rough_fits(
    typical: Curve, near: Array, y: Array, rng: np.random.Generator | None
) -> tuple[Array, Array]:
    """Weighted fits of all sets, and their χ²: from `near` and, with `rng`, from all around it."""
    if not typical.names:
        misses = (y - typical.linearise(near)[0]) / typical.rough_sd
        return np.zeros((len(y), 0)), np.sum(misses**2, axis=1)
    surface, phases = centred_surface(typical)
    surface = replace(surface, weight=1 / typical.rough_sd)
    values = dict(zip(typical.names, near, strict=True))
    starts = [np.array([at_the_middle(values, phases)[name] for name in typical.names])]
    if rng is not None and not surface.linear.all():
        starts += surface.best_of(scattered(typical, starts[0], rng), y, 2)
    stack = replace(
        surface,
        y=y,
        weight=np.broadcast_to(surface.weight, y.shape),
        columns={name: np.broadcast_to(own, y.shape) for name, own in surface.columns.items()},
    )
    ends = [downhill(stack, [start], LEAST_GAIN)[:2] for start in starts]
    points, costs = map(np.array, zip(*ends, strict=True))
    best = costs.argmin(axis=0), np.arange(len(y))
    named = (dict(zip(typical.names, own, strict=True)) for own in points[best])
    return np.array([[*as_written(own, phases, values).values()] for own in named]), costs[best]


def _least_deviance(curve: Curve, point: Array, otherwise: Array) -> float:
    if not np.isfinite(deviance(curve, point)):  # as where counts would have a negative mean
        point = otherwise
    return deviance(curve, _downhill(curve, point, ROUGH_GAIN, STEPS))


def _downhill(curve: Curve, point: Array, least_gain: float, steps: int) -> Array:
    alternates = curve.noise is not None and not curve.is_ordinary
    for _ in range((NOISE_ROUNDS if alternates else 1) * bool(len(point))):
        point = descend(residuals_near(curve, point), point, curve.bounds, least_gain, steps).point
    return point

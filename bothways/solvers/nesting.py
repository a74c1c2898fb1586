"""Two fitted formulas: whether one can be any curve that the other is, and at what values."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bothways.errors import InputError
from bothways.formula.curve import Curve
from bothways.formula.descent import column_norms, descend
from bothways.formula.guess import first_guess
from bothways.formula.histogram import as_counts
from bothways.formula.tree import linear_among, names_in, terms
from bothways.formula.unsigned import Squared
from bothways.results import Array, LeastSquares
from bothways.solvers.misfit import Misfit, deviance, residuals_near
from bothways.solvers.nonlinear import least_squares

SAME_CURVE = 1e-6  # in χ²
SINGULAR = 1e-6  # a direction that moves the curve by so little, beside the others, has vanished
LEAST_GAIN, STEPS, NOISE_ROUNDS = 1e-9, 30, 3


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
        return descended(self.curve, start, LEAST_GAIN, 10 * STEPS)

    @cached_property
    def noise(self) -> float:
        """Its estimate, or 1 if the errors were given."""
        if self.curve.noise is None or self.fit.noise_sd is not None:
            return self.fit.noise_sd or 1.0
        return Misfit.of(self.curve).rescaled(self.point).scale

    def moved(self) -> Array:
        """Another point, about an error away and off any bound."""
        squared = Squared.of(noiseless(self, self.point, self))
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


@np.errstate(over="ignore", divide="ignore", invalid="ignore")
def with_rows(null: Contender, other: Contender) -> tuple[Contender, Contender]:
    """Curves as they are, and densities as curves through one fine histogram."""
    if not null.curve.events:
        return null, other

    def fitted(curve: Curve) -> Contender:
        near = np.array([curve.start[name] for name in curve.names])
        curve = replace(curve, start={})
        ends = [descended(curve, own, LEAST_GAIN, STEPS) for own in (near, searched(curve, near))]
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
    misfit = Misfit(noiseless(null, null.point, other), 1.0)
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


def noiseless(null: Contender, truth: Array, other: Contender) -> Curve:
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
    curve = noiseless(null, truth, other)
    if not curve.names:
        return near, deviance(curve, near)
    ends = []
    for start in searched(curve, near), near:
        ends.append(descend(Misfit(curve, 1.0), start, curve.bounds, LEAST_GAIN, 10 * STEPS))
        if ends[-1].cost < SAME_CURVE:
            break
    best = ends[-1] if ends[-1].cost < ends[0].cost / 2 - SAME_CURVE / 2 else ends[0]
    return best.point, best.cost


def searched(curve: Curve, otherwise: Array) -> Array:
    try:
        found = first_guess(curve).values
    except InputError:
        return otherwise
    return np.array([found[name] for name in curve.names])


def descended(curve: Curve, point: Array, least_gain: float, steps: int) -> Array:
    alternates = curve.noise is not None and not curve.is_ordinary
    for _ in range((NOISE_ROUNDS if alternates else 1) * bool(len(point))):
        point = descend(residuals_near(curve, point), point, curve.bounds, least_gain, steps).point
    return point

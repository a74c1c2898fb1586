"""The likelihood-ratio test of one curve against another, whether or not they are nested.

The statistic is the fall in −2 ln L from the null curve's best fit to the other's. Its law is χ² or
F for nested linear curves. Otherwise it is simulated from the null's best fit, since Wilks's law
fails if the curves are not nested, on a bound, or if a parameter vanishes, as a peak's place does.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from bothways.formula.centring import CentredSurface
from bothways.formula.curve import Curve, Measured
from bothways.formula.marquardt import downhill
from bothways.formula.search import scattered
from bothways.progress import progress
from bothways.results import Array, Tail
from bothways.solvers.misfit import deviance
from bothways.solvers.nesting import (
    LEAST_GAIN,
    STEPS,
    Contender,
    Imitation,
    descended,
    noiseless,
    searched,
)

MOST_ROWS = 20_000  # that are simulated
# Data sets: the most, the most that are fitted one by one, and the fewest; and sets × rows.
MANY, SOME, FEW, NUMBERS = 999, 199, 99, 400_000
ROUGH_GAIN = 1e-5
CLOSE = 0.5  # in χ²: the quick search may fall this far short of the full one
# Wilks's law is used if, at these levels, the simulation is within so many sd of it.
LEVELS, SUSPECT = (0.5, 0.1, 0.02), 2.5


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
        typical = noiseless(null, null.point, own)
        points, found = _rough_fits(typical, near, y, rng if own is other else None)
        if not is_quick:
            with progress("Simulating", len(y)) as advance:
                for i, curve in enumerate(map(sets, range(len(y)))):
                    start = (
                        searched(curve, near)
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
    surface = replace(CentredSurface.of(typical), weight=1 / typical.rough_sd)
    values = dict(zip(typical.names, near, strict=True))
    starts = [surface.point_of(values)]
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
    written = [[*surface.as_written(own, values).values()] for own in points[best]]
    return np.array(written), costs[best]


def _least_deviance(curve: Curve, point: Array, otherwise: Array) -> float:
    if not np.isfinite(deviance(curve, point)):  # as where counts would have a negative mean
        point = otherwise
    return deviance(curve, descended(curve, point, ROUGH_GAIN, STEPS))

"""Where a lighthouse stands, from where its flashes strike a straight shore."""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from bothways.results import Array, Block, Heading, PointEstimate, Table, Theory
from bothways.results.rounding import to_error
from bothways.results.truth import POSITIVE
from bothways.solvers.pair import Pair, Surface
from bothways.solvers.profiles import curvature_cov
from bothways.solvers.scalar import local_maxima, peak
from bothways.solvers.sums import FEW, Sum
from bothways.solvers.theory import theory_from
from bothways.validate.readings import lighthouse_input

NAMES = ["position", "distance"]
LARGE_SAMPLE = 100
SEARCH_BUDGET = 200_000  # flashes × the flashes near which optima are looked for
NEAREST = 1e-150  # the least distance whose square is a normal float
ALL_THE_MASS = 1 - 1e-15  # beyond this profile interval is less than quadrature's own error
RIDGE = "Half the flashes are at each of two places: a semicircle on them fits equally well."


def lighthouse(x: ArrayLike, position_range: ArrayLike, distance_range: ArrayLike) -> "Lighthouse":
    """xᵢ ~ Cauchy(position, distance), with a uniform prior on each range.

    With u = x − position and d the distance, the MLE and the MAP solve Σ u/(d² + u²) = 0 and
    Σ d²/(d² + u²) = n/2. In large samples each has the sd d·√(2/n).

    Returns a Solution for `position` and `distance`. It also has the flashes' `running_mean`.

    >>> print(bw.analytic.lighthouse([0.3, 1.9, -2.4, 1.1, 7.5], (-5, 5), (0, 5)).mle)
    """
    x, along, out = lighthouse_input(x, position_range, distance_range)
    flashes = _Flashes(np.sort(x), np.array([along, out]))
    place, ties = flashes.commonest()
    # At a distance of zero, flashes at one place pull against all the others.
    pull = 2 * ties - len(x) if out[0] == 0 else -1
    piled = (
        f"{ties} of the {len(x)} flashes are at {place:g}, so the fit improves all the way "
        "to a distance of zero. Start distance_range above zero."
    )
    if flashes.has_ridge():
        mle = PointEstimate.missing("mle", NAMES, "not_identifiable", RIDGE)
    elif pull >= 0:
        mle = PointEstimate.missing("mle", NAMES, "not_converged", piled)
    else:
        mle = flashes.mle()
    found = np.isfinite(mle.value).all()
    return Lighthouse.solve(
        flashes,
        mle,
        log_prior=-math.log(np.ptp(along)) - math.log(np.ptp(out)),
        prior=f"uniform on [{along[0]:g}, {along[1]:g}] × [{out[0]:g}, {out[1]:g}]",
        support={"position": tuple(along), "distance": (max(out[0], POSITIVE[0]), out[1])},
        why_improper=piled if pull >= 2 else None,
        within=mle.interval(ALL_THE_MASS) if found and len(x) > FEW else None,
        starts=None if found else flashes.starts(),
        n=len(x),
        x=x,
        ranges=flashes.box,
    )


@dataclass(frozen=True)
class _Flashes(Surface):
    """`x` holds the flashes, sorted."""

    x: Array
    box: Array

    @property
    def constant(self) -> float:
        return -len(self.x) * math.log(math.pi)

    def log_likelihood(self, points: Array) -> Array:
        points = np.asarray(points, dtype=float)
        inside = ((self.box[:, 0] <= points) & (points <= self.box[:, 1])).all(axis=1)
        inside &= points[:, 1] > 0
        found, (position, distance) = np.full(len(points), -np.inf), points[inside].T
        with np.errstate(divide="ignore", invalid="ignore"):  # at a distance too small to square
            found[inside] = self._sum.at(_logs, position - self._sum.origin, distance)
        return found

    def best_first(self, second: float) -> Array:
        """Every position that is a local optimum at this distance."""
        slope = partial(self._score, distance=second)
        return local_maxima(slope, self._grid(second)) if second else self.box[0]

    def best_second(self, first: float) -> float:
        """The best distance at this position, where ln L is concave in ln d."""
        bounds = max(self.box[1, 0], NEAREST), self.box[1, 1]
        quartiles = self.x[[len(self.x) // 4, -len(self.x) // 4]] - first
        start = float(np.clip(math.sqrt(np.mean(quartiles**2)), *bounds))
        slope = partial(self._sum.at, _outward, first - self._sum.origin, exact=(0, 0))
        return peak(lambda d: slope(d)[0], start, start, bounds)

    def mle(self) -> PointEstimate:
        def slope(positions: Array) -> Array:
            return np.array([self._score(p, self.best_second(p))[0] for p in positions])

        positions = local_maxima(slope, self._grid(self.box[1, 1]))
        optima = np.array([(p, self.best_second(p)) for p in positions])
        optima = optima[np.argsort(-self.log_likelihood(optima), kind="stable")]
        n, u, d = len(self.x), self.x - optima[0, 0], optima[0, 1]
        cos, sin = d / np.hypot(d, u), u / np.hypot(d, u)
        bend, twist = 2 * np.sum(cos**2 * (cos**2 - sin**2)), 4 * np.sum(cos**3 * sin)
        information = np.array([[bend, twist], [twist, n - bend]]) / d**2
        cov = curvature_cov(information, free=(optima[0, :, None] != self.box).all(axis=1))
        steps = np.full(2, d * math.sqrt(2 / n))
        return self.optimum(NAMES, optima, steps, cov=cov)

    def commonest(self) -> tuple[float, int]:
        """The place within the range that most flashes struck, and how many did."""
        low, high = self.box[0]
        places, ties = np.unique(self.x[(low <= self.x) & (self.x <= high)], return_counts=True)
        return (float(places[ties.argmax()]), int(ties.max())) if ties.size else (math.nan, 0)

    def starts(self) -> Array:
        """Points near the posterior's mass, for when there is no optimum to start from."""
        positions = np.quantile(self.x, [0, 0.5, 1], method="nearest")
        distance = np.ptp(self.x) / 2 or self.box[1].mean()
        return np.asarray(np.clip([(p, distance) for p in positions], *self.box.T))

    def has_ridge(self) -> bool:
        places, ties = np.unique(self.x, return_counts=True)
        if len(places) != 2 or ties[0] != ties[1]:
            return False
        across = self.box[0] - places.mean()
        nearest = math.hypot(np.clip(0, *across), self.box[1, 0])
        return bool(nearest < np.ptp(places) / 2 < math.hypot(abs(across).max(), self.box[1, 1]))

    @cached_property
    def _sum(self) -> Sum:
        centre = np.clip(np.median(self.x), *self.box[0])
        scale = np.clip(np.median(np.abs(self.x - centre)), *self.box[1])
        return Sum.of(self.x, np.ones((1, len(self.x))), centre, scale)

    def _score(self, position: Array, distance: float) -> Array:
        return self._sum.at(_along, position - self._sum.origin, distance, exact=(0, 0))

    def _grid(self, distance: float) -> Array:
        """Positions that part the local optima, each of which is within `distance` of a flash."""
        kept = min(len(self.x), max(SEARCH_BUDGET // len(self.x), 16))
        flashes = self.x[np.linspace(0, len(self.x) - 1, kept).round().astype(int)]
        cell, middle = distance / 3, self.x[len(self.x) // 2]
        cells = np.round((flashes - middle) / cell)[:, None] + np.arange(-4, 5)
        return np.unique(np.clip(np.append(middle + cell * cells, self.box[0]), *self.box[0]))


def _logs(position: Array, d: Array, x: Array, counts: Array) -> Array:
    return np.asarray(np.log(d / (d * d + (x - position) ** 2)) @ counts)


def _along(position: Array, d: Array, x: Array, counts: Array) -> Array:
    u = x - position
    return np.asarray((u * d / (d * d + u * u)) @ counts)


def _outward(position: Array, d: Array, x: Array, counts: Array) -> Array:
    return np.asarray((0.5 - d * d / (d * d + (x - position) ** 2)) @ counts)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Lighthouse(Pair):
    x: Array
    ranges: Array

    @property
    def running_mean(self) -> Array:
        """The mean of the first 1, 2, … flashes. Each is as scattered as a single flash."""
        return np.asarray(self.x.cumsum() / np.arange(1, self.n + 1))

    def extras(self) -> list[Block]:
        counts = sorted({math.ceil(self.n / 3**power) for power in range(5)})
        means, error = self.running_mean, self.posterior.sd[0]
        rows = [
            (str(m), to_error(means[m - 1], error), to_error(float(np.median(self.x[:m])), error))
            for m in counts
        ]
        return [
            Heading("The sample mean never settles"),
            Table(("flashes", "their mean", "their median"), rows),
            "The mean of any number of flashes is as scattered as one flash. The median settles.",
        ]

    def _at_truth(self, values: Array, estimator: str) -> Theory:
        """Large-sample values, if the ranges leave room; otherwise only the Cramér–Rao bound."""
        bound = 2 * values[1] ** 2 / self.n
        roomy = np.abs(self.ranges - values[:, None]).min() > 5 * math.sqrt(bound)
        known = 1 if roomy and self.n >= LARGE_SAMPLE and estimator != "posterior" else math.nan
        return theory_from(
            NAMES, values, bias=0 * known, variance=bound * known, bound=bound, exact=False
        )

"""Where a lighthouse stands, from where its flashes strike a straight shore."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from bothways.analytic._moments import theory_from
from bothways.analytic._profiles import (
    curvature_cov,
    in_chunks,
    profile_interval,
    root,
    summits,
)
from bothways.analytic._truth import truth_vector
from bothways.quadrature import integrate
from bothways.results import Array, Block, Estimate, Heading, Posterior, Solution, Table, Theory
from bothways.results.rounding import to_error
from bothways.validate.readings import lighthouse_input

NAMES = ["position", "distance"]
LARGE_SAMPLE = 100
SEARCH_BUDGET = 200_000


def lighthouse(x: ArrayLike, position_range: ArrayLike, distance_range: ArrayLike) -> "Lighthouse":
    """xᵢ ~ Cauchy(position, distance), with a uniform prior on each range.

    With u = x − position and d the distance, ln L = Σ[ln d − ln(d² + u²)].

    MLE, MAP   solve Σ u/(d² + u²) = 0 and Σ d²/(d² + u²) = n/2; in large samples, sd = d·√(2/n)
    posterior  by quadrature
    """
    flashes, along, out = lighthouse_input(x, position_range, distance_range)
    shore = _Shore(np.sort(flashes), np.array([along, out]))
    place, ties = shore.commonest()
    # At a distance of zero, flashes at one place pull against all the others.
    pull = 2 * ties - len(flashes) if out[0] == 0 else -1
    piled = (
        f"{ties} of the {len(flashes)} flashes are at {place:g}, so the fit improves all the way "
        "to a distance of zero. Start distance_range above zero."
    )
    if shore.has_ridge():
        why = "Half the flashes are at each of two places: a semicircle on them fits equally well."
        mle = Estimate.missing("mle", NAMES, "not_identifiable", why)
    else:
        mle = Estimate.missing("mle", NAMES, "not_converged", piled) if pull >= 0 else shore.best()
    if pull >= 2:
        posterior = Posterior.missing("posterior", NAMES, "improper", piled)
    else:
        starts = mle.value[None] if np.isfinite(mle.value).all() else shore.landmarks()
        posterior = integrate(shore.log_density, NAMES, shore.box, starts=starts)
    return Lighthouse(
        mle=mle,
        map=replace(mle, kind="map"),
        posterior=posterior,
        n=len(flashes),
        prior=f"uniform on [{along[0]:g}, {along[1]:g}] × [{out[0]:g}, {out[1]:g}]",
        method="quadrature",
        log_likelihood=shore.log_density,
        x=flashes,
        ranges=shore.box,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Lighthouse(Solution):
    x: Array
    ranges: Array

    @property
    def running_mean(self) -> Array:
        """The mean of the first 1, 2, … flashes. Each is as scattered as a single flash."""
        return np.asarray(self.x.cumsum() / np.arange(1, self.n + 1))

    def theory(
        self, truth: Mapping[str, Any] | Literal["prior"], estimator: str = "mle"
    ) -> Theory | None:
        """Large-sample values, if the ranges leave room; otherwise only the Cramér–Rao bound."""
        if truth == "prior":
            return None
        values = truth_vector(truth, NAMES)
        bound = 2 * values[1] ** 2 / self.n
        roomy = np.abs(self.ranges - values[:, None]).min() > 5 * math.sqrt(bound)
        known = 1 if roomy and self.n >= LARGE_SAMPLE and estimator != "posterior" else math.nan
        return theory_from(
            NAMES, values, bias=0 * known, variance=bound * known, bound=bound, exact=False
        )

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


@dataclass(frozen=True)
class _Shore:
    """Sorted flashes, and the ranges as rows of (low, high)."""

    x: Array
    box: Array

    def log_density(self, points: Array) -> Array:
        def of(part: Array) -> Array:
            u, d = self.x - part[:, :1], part[:, 1:]
            return np.asarray(np.log(d / (d * d + u * u)).sum(axis=1))

        points = np.asarray(points, dtype=float)
        inside = ((self.box[:, 0] <= points) & (points <= self.box[:, 1])).all(axis=1)
        with np.errstate(all="ignore"):
            found = in_chunks(of, points, len(self.x))
        return np.where(inside & (points[:, 1] > 0), found, -np.inf)

    def commonest(self) -> tuple[float, int]:
        """The place within the range that most flashes struck, and how many did."""
        low, high = self.box[0]
        places, ties = np.unique(self.x[(low <= self.x) & (self.x <= high)], return_counts=True)
        return (float(places[ties.argmax()]), int(ties.max())) if ties.size else (math.nan, 0)

    def landmarks(self) -> Array:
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

    def best(self) -> Estimate:
        def slope(positions: Array) -> Array:
            return np.array([self._score(p, self._distance(p)) for p in positions])

        optima = np.array(
            [(p, self._distance(p)) for p in summits(slope, self._grid(self.box[1, 1]))]
        )
        heights = self.log_density(optima)
        value, top = optima[heights.argmax()], heights.max()
        free = (value[:, None] != self.box).all(axis=1)
        u, d = self.x - value[0], value[1]
        cos, sin = d / np.hypot(d, u), u / np.hypot(d, u)
        bend, twist = 2 * np.sum(cos**2 * (cos**2 - sin**2)), 4 * np.sum(cos**3 * sin)
        information = np.array([[bend, twist], [twist, len(u) - bend]]) / d**2

        def refitted(index: int, held: float) -> float:
            if index == 0:
                tried = [(held, self._distance(held))]
            else:
                tried = [(p, held) for p in self._positions(held)] if held else [(value[0], 0)]
            return float(2 * (top - self.log_density(np.array(tried)).max()))

        def interval(i: int, level: float) -> Array:
            step = d * math.sqrt(2 / len(u))
            return profile_interval(
                lambda v: refitted(i, v), level, optima[:, i], step, self.box[i]
            )

        return Estimate(
            kind="mle",
            names=NAMES,
            value=value,
            cov=curvature_cov(information, free),
            ends=lambda level: np.array([interval(0, level), interval(1, level)]),
            raised=frozenset(() if free.all() else {"at_bound"}),
        )

    def _score(self, position: Any, distance: float) -> Any:
        u = self.x - position
        return np.sum(u * distance / (distance**2 + u * u), axis=-1)

    def _distance(self, position: float) -> float:
        """The best distance at `position`, where ln L is concave in ln d."""
        squares = (self.x - position) ** 2

        def excess(d: float) -> float:
            return float(np.mean(d * d / (d * d + squares))) - 0.5

        low, high = max(self.box[1, 0], 1e-150), self.box[1, 1]
        if excess(low) >= 0 or excess(high) <= 0:
            return float(low if excess(low) >= 0 else high)
        return math.exp(root(lambda log: excess(math.exp(log)), math.log(low), math.log(high)))

    def _positions(self, distance: float) -> Array:
        """Every position that is a local optimum at `distance`."""

        def slope(positions: Array) -> Array:
            return in_chunks(lambda p: self._score(p[:, None], distance), positions, len(self.x))

        return summits(slope, self._grid(distance))

    def _grid(self, distance: float) -> Array:
        """Positions that part the local optima, each of which is within `distance` of a flash."""
        kept = min(len(self.x), max(SEARCH_BUDGET // len(self.x), 16))
        flashes = self.x[np.linspace(0, len(self.x) - 1, kept).round().astype(int)]
        cell, middle = distance / 3, self.x[len(self.x) // 2]
        cells = np.round((flashes - middle) / cell)[:, None] + np.arange(-4, 5)
        return np.unique(np.clip(np.append(middle + cell * cells, self.box[0]), *self.box[0]))

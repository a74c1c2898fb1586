"""An MLE or MAP, from either side: an estimate that also has profile curves and contours."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from bothways.errors import InputError
from bothways.results.estimate import Estimate
from bothways.results.levels import DEFAULT_LEVEL, Array, normal_quantile
from bothways.results.profile import Profile
from bothways.results.rounding import listed
from bothways.validate.arrays import vector, whole

THREE_SD = 0.9973
# In errors: a point this near the origin is on it as far as a search can tell, and has no angle.
AT_THE_ORIGIN = 1e-6
CURVE_POINTS = 61
# Where an interval is open, a curve is drawn out to this many errors.
OPEN_REACH = 8.0
# In its errors: a numerator or denominator this near zero is zero, but for rounding.
ZERO = 1e-13


def at_pole(names: Sequence[str]) -> tuple[str, ...]:
    """The note on quotients that have an interval but no value, if there are any."""
    note = f"The denominator of {listed(names)} is zero at the best fit: read the interval."
    return (note,) if names else ()


class Profiler(Protocol):
    """The deviance Δ(−2 ln L) around an optimum, with all that is not named refitted."""

    def deviance(self, element: int, values: Array, scale: float, /) -> Array:
        """At `values` of one element, whose error is about `scale`; infinite beyond a bound."""

    def contour(self, pair: tuple[int, int], factor: Array, radius: float, count: int, /) -> Array:
        """`count` points round the optimum at which the deviance is radius², and the first again.

        `factor` (2, 2) maps the unit circle to roughly one error of the two elements.
        """


@dataclass(frozen=True, eq=False)
class Borrowed:
    """A profiler for elements of other estimates: each is its owner and its place there."""

    elements: Sequence[tuple["PointEstimate", int]]

    def deviance(self, element: int, values: Array, scale: float, /) -> Array:
        owner, place = self.elements[element]
        return owner._profiled(place)[1].deviance(place, values, scale)

    def steps(self, element: int) -> Array | None:
        owner, place = self.elements[element]
        return owner.steps(place)

    def contour(self, pair: tuple[int, int], factor: Array, radius: float, count: int, /) -> Array:
        (owner, i), (other, j) = (self.elements[element] for element in pair)
        if owner is not other:
            raise InputError(
                "a contour needs two parameters or two Deterministics, not one of each"
            )
        return owner._profiled(i)[1].contour((i, j), factor, radius, count)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PointEstimate(Estimate):
    """`log_density` is ln L at the MLE, or the log of likelihood × prior at the MAP."""

    log_density: float = math.nan
    profiler: Profiler | None = None

    @property
    def supremum(self) -> float:
        """`log_density`, or its limit if the best fit is at infinity. NaN if there is neither."""
        return self.log_density

    def subset(self, names: Sequence[str]) -> "PointEstimate":
        """The same estimate, showing only `names`. Its profiles still refit all the others."""
        keep = [self.index(name) for name in names]
        profiler = Borrowed([(self, i) for i in keep])
        fields = self._fields_at(keep)
        return PointEstimate(**fields, log_density=self.log_density, profiler=profiler)

    def remarks(self) -> list[str]:
        low, high = self.interval().T
        which = listed([self.shown_names[i] for i in np.flatnonzero(low > high)])
        wraps = f"The interval of {which} runs through infinity, and comes back on the other side."
        return [*super().remarks(), *[wraps] * bool(which)]

    def profile(self, name: str | int, values: ArrayLike | None = None) -> Profile:
        """Δ(−2 ln L) along a parameter or Deterministic; by default over ±3 sd, or all `steps`."""
        owner = self.owner_of(name)
        if owner is not self and isinstance(owner, PointEstimate):
            return owner.profile(name, values)
        i, profiler = self._profiled(name)
        if values is None and (values := self.steps(i)) is None:
            wide = self.intervals_at([i], THREE_SD)[0]
            fallback = self.value[i] + np.array([-1, 1]) * OPEN_REACH * self._scale(i)
            low, high = np.where(np.isfinite(wide) & (not wide[0] > wide[1]), wide, fallback)
            values = np.linspace(low, high, CURVE_POINTS)
        grid = vector("values", values)
        return Profile(self.names[i], self.kind, grid, profiler.deviance(i, grid, self._scale(i)))

    def steps(self, name: str | int) -> Array | None:
        """The values that a discrete quantity can take; None for a continuous one."""
        owner = self.owner_of(name)
        if owner is not self:
            return owner.steps(name) if isinstance(owner, PointEstimate) else None
        return self._steps(self.index(name))

    @property
    def has_contours(self) -> bool:
        """With a discrete parameter, a joint region is no single curve."""
        owners = self.profiler.elements if isinstance(self.profiler, Borrowed) else ()
        return all(owner.has_contours for owner, _ in owners)

    def _steps(self, element: int) -> Array | None:
        return self.profiler.steps(element) if isinstance(self.profiler, Borrowed) else None

    def likelihood_set(self, name: str | int, level: float = DEFAULT_LEVEL) -> Array:
        """The values of a discrete quantity that its `interval` spans. They may have gaps."""
        if self.steps(name) is None:
            raise InputError(f"{name} is continuous, so its likelihood set is its interval")
        if (own := self[name] if isinstance(name, str) else self[self.names[name]]).sd == 0:
            return np.array([own.value])
        curve = self.profile(name)
        return np.asarray(curve.values[curve.deviance <= normal_quantile(level) ** 2])

    def contour(
        self, first: str | int, second: str | int, level: float = DEFAULT_LEVEL, points: int = 60
    ) -> Array:
        """A closed curve, (points + 1, 2), round the joint region of two parameters at `level`."""
        normal_quantile(level)
        (i, profiler), (j, _) = self._profiled(first), self._profiled(second)
        if i == j:
            raise InputError("a contour needs two different parameters")
        radius = math.sqrt(-2 * math.log1p(-level))
        count = whole("points", points, least=4)
        return profiler.contour((i, j), self._ellipse(i, j), radius, count)

    def _ellipse(self, i: int, j: int) -> Array:
        """A matrix that maps the unit circle to about one error of two elements."""
        pair = self.subset([self.names[i], self.names[j]])
        if "at_bound" in self.raised:
            return np.diag([self._scale(i), self._scale(j)])
        if pair.factor is None:
            return np.asarray(np.linalg.cholesky(pair.cov), dtype=float)
        return np.asarray(np.linalg.qr(pair.factor.T, mode="r").T)

    def _profiled(self, name: str | int) -> tuple[int, Profiler]:
        i = self.index(name)
        if np.isnan(self.value[i]) or self.sd[i] == 0 or self.profiler is None:
            raise InputError(f"{self.names[i]} has no profile: it is fixed, or has no estimate")
        return i, self.profiler

    def _scale(self, i: int) -> float:
        offsets = (self.intervals_at([i], DEFAULT_LEVEL)[0] - self.value[i]) * [-1, 1]
        return float(np.max(offsets[np.isfinite(offsets)], initial=0) or self.sd[i])

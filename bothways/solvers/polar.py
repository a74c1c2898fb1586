"""The amplitude and phase of complex numbers whose errors are Gaussian and circular."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from bothways.errors import InputError
from bothways.results import Array, Estimate, PointEstimate, Posterior, flat_names
from bothways.results.levels import normal_quantile
from bothways.results.optimum import AT_THE_ORIGIN
from bothways.results.truth import NOT_NEGATIVE
from bothways.solvers.distributions import Normal
from bothways.solvers.mixture import integrate
from bothways.solvers.stated import optimum_with, posterior_with
from bothways.validate.signals import Complex

# In sd, behind the origin: from here on the phase's density is below 1e-190, and is left level.
FAR_BEHIND = -30.0


@dataclass(frozen=True, eq=False)
class Polar:
    """Numbers `value`, whose parts each have the error `sd`. A phase is within π of its `centre`.

    An estimate's parameters are all the real parts, and then the imaginary ones.
    """

    value: Complex
    sd: Array
    centre: Array

    @property
    def names(self) -> list[str]:
        return [*flat_names("amplitude", self.sd.shape), *flat_names("phase", self.sd.shape)]

    def of_points(self, points: Array) -> Array:
        real, imag = np.split(points, 2, axis=-1)
        return self._of(real + 1j * imag)

    @cached_property
    def laws(self) -> list[Posterior]:
        """Of each amplitude, and then of each phase."""
        size, angle = np.split(self._of(self.value), 2)
        return [*map(_rice, size, self.sd), *map(_phase, angle, size / self.sd, self.centre)]

    @property
    def moments(self) -> Array:
        """Two rows: the means of the `laws`, and their variances."""
        return np.array([(law.value[0], law.sd[0] ** 2) for law in self.laws]).T

    def posterior(self, parts: Posterior) -> Posterior:
        def derive() -> Estimate | None:
            pairs = zip(self.names, self.laws, strict=True)
            laws = {name: law.marginal(0) for name, law in pairs if law.marginal}
            return posterior_with(parts, self.of_points, laws, *self.moments).derived

        return replace(parts, derive=derive) if parts.proper else parts

    def optimum(self, parts: Estimate) -> PointEstimate:
        assert isinstance(parts, PointEstimate)
        size, angle = np.split(self._of(self.value), 2)
        is_zero = size <= AT_THE_ORIGIN * self.sd
        angle[is_zero] = np.nan
        along = np.exp(1j * angle)
        across = 1j * along * (1 / np.where(is_zero, 1, size))
        slopes = np.block([[np.diag(own.real), np.diag(own.imag)] for own in (along, across)])
        values = dict(zip(self.names, np.append(size, angle), strict=True))
        found = optimum_with(parts, values, slopes, self._held, self._ends)
        flags = {"at_bound": is_zero.any(), "not_identifiable": np.isnan(angle).any()}
        assert found.derived is not None
        derived = replace(found.derived, raised=frozenset(filter(flags.get, flags)))
        return replace(found, derive=lambda: derived)

    def _of(self, numbers: Complex) -> Array:
        turn = np.angle(numbers * np.exp(-1j * self.centre))
        return np.concatenate([np.abs(numbers), self.centre + turn], axis=-1)

    def _ends(self, level: float) -> Array:
        """The region is a disc. If that holds the origin, it holds every phase."""
        (size, angle), sides = np.split(self._of(self.value)[:, None], 2), np.array([-1, 1])
        radius = normal_quantile(level) * self.sd[:, None]
        phases = angle + sides * np.arcsin(radius / np.maximum(size, radius))
        phases = np.where(size < radius, self.centre[:, None] + sides * np.pi, phases)
        phases[size[:, 0] <= AT_THE_ORIGIN * self.sd] = np.nan
        return np.vstack([np.maximum(size + sides * radius, 0), phases])

    def _held(self, elements: list[int], values: Array) -> Array:
        kinds, which = np.divmod(elements, len(self.sd))
        if np.ptp(which):
            raise InputError("a contour needs the amplitude and phase of one coefficient")
        held, best = dict(zip(kinds, values.T, strict=True)), self.value[which[0]]
        direction = np.exp(1j * held.get(1, np.angle(best)))
        size = held.get(0, np.maximum((best / direction).real, 0))
        return np.where(
            size < 0, np.inf, np.abs((size * direction - best) / self.sd[which[0]]) ** 2
        )


def _rice(size: float, sd: float) -> Posterior:
    """p(r) ∝ r·exp(−(r² + size²)/2sd²)·I₀(r·size/sd²)."""

    def log_density(points: Array) -> Array:
        r = points[:, 0] / sd
        away = (points[:, 0] - size) / sd
        return np.asarray(np.log(r * special.i0e(r * (size / sd))) - away**2 / 2)

    return integrate(log_density, ["amplitude"], [NOT_NEGATIVE], starts=[np.hypot(size, sd)])


def _phase(angle: float, ratio: float, centre: float) -> Posterior:
    """p(φ) ∝ exp(−s²/2)·(ϕ(c) + c·Φ(c)), where c + js = ratio·exp(j(φ − angle))."""
    unit = Normal(0, 1)

    def log_density(points: Array) -> Array:
        turned = ratio * np.exp(1j * (points[:, 0] - angle))
        c = np.maximum(turned.real, FAR_BEHIND)
        return np.asarray(np.log(unit.pdf(c) + c * unit.cdf(c)) - turned.imag**2 / 2)

    return integrate(log_density, ["phase"], [(centre - np.pi, centre + np.pi)], starts=[angle])

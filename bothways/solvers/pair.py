"""The builder for two parameters with a flat or uniform prior, whose posterior needs quadrature."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from bothways.results import Array, PointEstimate, Posterior, Solution
from bothways.solvers.mixture import integrate
from bothways.solvers.profiles import profile_interval, profiled_optimum


class Surface(ABC):
    """A problem's likelihood. `box` has a row (low, high) for each parameter."""

    box: Array

    @property
    def constant(self) -> float:
        """What `log_likelihood` leaves out."""
        return 0.0

    @abstractmethod
    def log_likelihood(self, points: Array) -> Array:
        """At points (m, 2), and −∞ outside the parameter space."""

    @abstractmethod
    def best_first(self, second: float) -> Any:
        """The first parameter's best value, or all its local optima, with the second held."""

    @abstractmethod
    def best_second(self, first: float) -> Any: ...

    def optimum(
        self, names: list[str], optima: Array, steps: Array, **errors: Any
    ) -> PointEstimate:
        """The MLE, from the local `optima`, best first, and its `cov` or `factor`.

        `steps` are rough errors.
        """
        top = float(self.log_likelihood(optima[:1])[0])

        def refitted(i: int, value: float) -> float:
            if not self.box[i, 0] <= value <= self.box[i, 1]:
                return np.inf
            pair = (self.best_first(value), value) if i else (value, self.best_second(value))
            points = np.column_stack(np.broadcast_arrays(*pair))
            return float(2 * (top - self.log_likelihood(points).max()))

        def held(elements: list[int], values: Array) -> Array:
            if len(elements) == 1:
                return np.array([refitted(elements[0], value) for value in values[:, 0]])
            return 2 * (top - self.log_likelihood(values[:, np.argsort(elements)]))

        def ends(level: float) -> Array:
            each = zip((0, 1), optima.T, steps, self.box, strict=True)
            return np.array(
                [profile_interval(partial(refitted, i), level, *own) for i, *own in each]
            )

        return profiled_optimum("mle", names, optima[0], top + self.constant, held, ends, **errors)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Pair(Solution):
    @classmethod
    def solve(
        cls,
        surface: Surface,
        mle: PointEstimate,
        *,
        log_prior: float,
        why_improper: str | None = None,
        starts: Array | None = None,
        quick: Callable[[Array], Array] | None = None,
        within: Array | None = None,
        **fields: Any,
    ) -> Self:
        """The prior's density is the constant exp(`log_prior`), so the MAP is the MLE.

        It is a proper prior if the surface's box is finite.
        Quadrature begins from `starts`, or the MLE, and takes `quick` for the log likelihood.
        It keeps `within` a smaller box, if one is known to hold all the mass.
        """
        names, density = mle.names, surface.log_likelihood
        if why_improper:
            posterior = Posterior.missing("posterior", names, "improper", why_improper)
        else:
            starts = mle.value if starts is None else starts
            box = surface.box if within is None else within
            found = integrate(quick or density, names, box, starts=starts)
            posterior = replace(found, log_density=density)
        if posterior.log_evidence is not None and np.isfinite(surface.box).all():
            fields["log_evidence"] = posterior.log_evidence + surface.constant + log_prior
        fields.setdefault("support", dict(zip(names, map(tuple, surface.box), strict=True)))
        return cls(
            mle=mle,
            map=replace(mle, kind="map", log_density=mle.log_density + log_prior),
            posterior=posterior,
            log_likelihood=density,
            method="quadrature",
            **fields,
        )

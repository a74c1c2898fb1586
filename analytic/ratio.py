"""The ratio of two measured quantities."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bothways.results import DEFAULT_LEVEL, Array, Block, Kind, PointEstimate, Posterior, Theory
from bothways.results.levels import normal_quantile
from bothways.results.optimum import ZERO, at_pole
from bothways.solvers.distributions import Normal, log_normal
from bothways.solvers.named import Named
from bothways.solvers.profiles import Parabola
from bothways.solvers.scalar import inverse
from bothways.solvers.stated import optimum_with, posterior_with
from bothways.solvers.theory import theory_from
from bothways.validate.irregular import ratio_input

NAMES = ["mu_x", "mu_y"]
NO_MEAN = "The posterior of ratio has no mean and no sd, since mu_y can be zero: read the interval."
NEARLY_ZERO = 1e-150  # in errors: it stands for a denominator of zero, whose limit the cdf takes


def ratio(x: float, x_sigma: float, y: float, y_sigma: float) -> "Ratio":
    """x ~ N(mu_x, x_sigma²) and y ~ N(mu_y, y_sigma²), with flat priors on the two means.

    Fieller's set has every r with (x − r·y)² ≤ z²·(x_sigma² + r²·y_sigma²). It is an interval, all
    but an interval (given as low > high), or the whole line.

    Returns a Solution for `mu_x` and `mu_y`, with their `ratio` by name. It also has that ratio's
    intervals `fieller`, `propagated` and `credible`, and its profile `deviance`.

    >>> print(bw.analytic.ratio(10, 1, 1.5, 1).fieller(0.95))
    """
    read, errors = ratio_input(x, x_sigma, y, y_sigma)
    (x, y), (a, b), cov = read, read / errors, np.diag(errors**2)
    quotient = _Quotient(a, b, errors[0] / errors[1])
    on_pole = abs(b) <= ZERO
    value, slopes = (math.nan, [math.nan] * 2) if on_pole else (x / y, [1 / y, -x / y / y])
    flag = "not_identifiable" if abs(a) <= ZERO else "not_converged"

    def log_likelihood(points: Array) -> Array:
        return np.asarray(log_normal(read, points, errors).sum(axis=1))

    def optimum(kind: Kind) -> PointEstimate:
        height, profiler = log_likelihood(read[None])[0], Parabola(read, errors)
        means = _Exact(
            kind=kind, names=NAMES, value=read, cov=cov, log_density=height, profiler=profiler
        )
        return optimum_with(
            means,
            {"ratio": value},
            slopes,
            held=lambda _, values: quotient.deviance(values[:, 0]),
            ends=lambda level: quotient.fieller(normal_quantile(level))[None],
            **({"raised": frozenset({flag}), "notes": at_pole(["ratio"])} if on_pole else {}),
        )

    means = Posterior(
        names=NAMES,
        value=read,
        cov=cov,
        marginal=lambda i: Normal(read[i], errors[i]),
        generate=lambda n, rng: rng.normal(read, errors, (n, 2)),
        log_density=log_likelihood,
    )
    return Ratio(
        mle=optimum("mle"),
        map=optimum("map"),
        posterior=posterior_with(
            means, lambda p: p[:, :1] / p[:, 1:], {"ratio": quotient}, np.nan, np.nan, (NO_MEAN,)
        ),
        log_likelihood=log_likelihood,
        prior="flat on mu_x and mu_y",
        n=2,
        quotient=quotient,
    )


class _Exact(PointEstimate):
    """With Gaussian readings the profile intervals are exact, Fieller's among them."""

    is_large_sample = False


@dataclass(frozen=True)
class _Quotient:
    """`unit`·A/B, for A ~ N(a, 1) and B ~ N(b, 1). Each value is a line through the origin."""

    a: float
    b: float
    unit: float

    def deviance(self, r: Any) -> Any:
        return self._place(r)[0] ** 2

    def fieller(self, z: float) -> Array:
        """The two lines that touch the circle of radius z round (a, b), if there are any."""
        distance = math.hypot(self.a, self.b)
        if distance <= z:
            return np.array([-np.inf, np.inf])
        tangent = math.sqrt(distance - z) * math.sqrt(distance + z)
        turn = np.array([-z, z]) / tangent
        below = self.b - self.a * turn
        with np.errstate(divide="ignore"):
            ends = self.unit * (self.a + self.b * turn) / below
        return np.asarray(np.where(below, ends, turn * np.inf))

    def pdf(self, r: Any) -> Any:
        """Hinkley's (1969) density."""
        across, along, length = self._place(r)
        near = math.sqrt(math.pi / 2) * along * special.erf(along / math.sqrt(2))
        weight = np.exp(-(across**2) / 2) * (np.exp(-(along**2) / 2) + near)
        return weight / (np.pi * self.unit) / length / length

    def cdf(self, r: Any) -> Any:
        """The mass of a double wedge, by Owen's T function."""
        own = replace(self, a=self.a * math.copysign(1, self.b), b=max(abs(self.b), NEARLY_ZERO))
        across, along, _ = own._place(r)
        with np.errstate(divide="ignore", over="ignore"):
            wedge = special.owens_t(own.b, own.a / own.b) - special.owens_t(across, along / across)
        return np.where(np.isinf(r), np.greater(r, 0), np.clip(2 * wedge + (across >= 0), 0, 1))

    def ppf(self, q: Any) -> Any:
        return inverse(self.cdf, q)

    def _place(self, r: Any) -> tuple[Any, Any, Any]:
        """How far (a, b) is from the line of `r` and along it, and the length of (r/unit, 1)."""
        t = np.clip(r, -self.unit / NEARLY_ZERO, self.unit / NEARLY_ZERO) / self.unit
        length = np.hypot(t, 1)
        sin, cos = t / length, 1 / length
        return self.b * sin - self.a * cos + 0.0, self.a * sin + self.b * cos, length


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ratio(Named):
    title = "Intervals for the ratio"
    subject = "ratio"
    named = (
        ("Fieller (exact)", "fieller"),
        ("propagated errors", "propagated"),
        ("credible", "credible"),
    )

    quotient: _Quotient

    def fieller(self, level: float = DEFAULT_LEVEL) -> Array:
        """(low, high): the profile likelihood set. With low > high it is all but (high, low)."""
        return self.mle["ratio"].interval(level)

    def propagated(self, level: float = DEFAULT_LEVEL) -> Array:
        """x/y ± z·sd, with the sd from first-order propagation of the errors."""
        best = self.mle["ratio"]
        return Normal(best.value, best.sd).central(level)

    def credible(self, level: float = DEFAULT_LEVEL) -> Array:
        """(low, high), the central credible interval. It is always finite."""
        return self.posterior["ratio"].interval(level)

    def deviance(self, values: ArrayLike) -> Array:
        """Δ(−2 ln L) at each of these ratios, also when the MLE has none."""
        return np.asarray(self.quotient.deviance(np.asarray(values, dtype=float)))

    def extras(self) -> list[Block]:
        return [
            *super().extras(),
            f"The denominator is {abs(self.quotient.b):.3g} errors from zero. At a level that "
            "allows it to be zero, Fieller's set is unbounded. It must sometimes be, to cover as "
            "often as it says at every truth.",
        ]

    def _at_truth(self, values: Array, estimator: str) -> Theory:
        """The estimate x/y has no mean or spread, but Fieller's set covers exactly."""

        def coverage(method: str, level: float) -> Array:
            return np.array([level, level, level if method == "profile" and values[1] else np.nan])

        variance = np.append(self.mle.sd**2, np.nan)
        return theory_from(
            [*NAMES, "ratio"],
            np.append(values, np.nan),
            bias=0 * variance,
            variance=variance,
            bound=variance,
            coverage=coverage,
        )

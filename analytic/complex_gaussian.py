"""The linear Gaussian model in complex numbers."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bothways.results import Array, Estimate, Fact, Solution, Theory, flat_names
from bothways.results.rounding import listed, to_error
from bothways.solvers.linear.solution import LinearSolution
from bothways.solvers.polar import Polar
from bothways.solvers.theory import theory_from
from bothways.validate.linear import Regression
from bothways.validate.signals import (
    Complex,
    ComplexRegression,
    complex_arguments,
    complex_data_sets,
    real_form,
)


def complex_gaussian(
    design: ArrayLike,
    y: ArrayLike,
    sigma: ArrayLike | None = None,
    *,
    noise_cov: ArrayLike | None = None,
    prior_mean: ArrayLike | None = None,
    prior_cov: ArrayLike | None = None,
) -> "ComplexGaussian":
    """y = Hα + n in complex numbers, with circular noise CN(0, R) and a prior CN(μ, A) or flat.

        posterior covariance   P = (HᴴR⁻¹H + A⁻¹)⁻¹
        MAP and mean           P(HᴴR⁻¹y + A⁻¹μ)
        MLE                    the same with A⁻¹ = 0

    H is `design`, μ is `prior_mean` (zero if left out), and A is `prior_cov`: a Hermitian matrix,
    or one variance for every coefficient. R is `noise_cov`, or diagonal with `sigma`². Each
    variance is a total, of which the real and imaginary parts have half each.

    Returns a Solution for `real` and `imag`, with their `amplitude` and `phase`. It also has
    `complex_mle`, `complex_map`, `phase_centre` and `mle_of`.

    >>> exact = bw.analytic.complex_gaussian([1, 1j], [1.2 + 0.4j, -0.3 + 1.1j], sigma=0.7)
    >>> print(exact.complex_mle, exact.posterior["phase[0]"].interval(0.95))
    """
    given = complex_arguments(design, y, sigma, noise_cov, prior_mean, prior_cov)
    (n, k), centre = given.design.shape, given.phase_centre
    names = [*flat_names("real", [k]), *flat_names("imag", [k])]
    parts = LinearSolution.solve(_in_parts(given), names)
    best, mode = (_polar(own.value, own.sd, centre) for own in (parts.mle, parts.map))
    own = {
        "n": n,
        "mle": best.optimum(parts.mle),
        "map": mode.optimum(parts.map),
        "posterior": mode.posterior(parts.posterior),
    }
    shared = {field.name: getattr(parts, field.name) for field in fields(Solution)}
    return ComplexGaussian(**shared | own, parts=parts, phase_centre=centre)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ComplexGaussian(Solution):
    """`parts` is the same problem in real numbers. A phase is within π of its `phase_centre`."""

    parts: LinearSolution
    phase_centre: Array

    @property
    def complex_mle(self) -> Complex:
        return _joined(self.mle.value)

    @property
    def complex_map(self) -> Complex:
        return _joined(self.map.value)

    def mle_of(self, y: ArrayLike) -> Complex:
        """The complex MLE (m, k) of other readings (m, n), with this design and noise."""
        fit, rows = self.parts.fit, complex_data_sets(y, self.n)
        whitened = fit.noise.whiten(_split(rows).T)
        found = (fit.solved.factor.hi @ (fit.solved.orthonormal.T @ whitened)).T
        return _joined(np.where(fit.fixed, found, np.nan))

    def own_facts(self, level: float) -> list[Fact]:
        shown = f"MLE {_shown(self.mle)}; MAP {_shown(self.map)}."
        cut = "A phase is in radians, and its interval may pass ±π so as to stay in one piece."
        passes = np.abs(self.phase_centre).max() > np.pi / 2
        return [Fact("As complex numbers", shown), *[Fact("Phase", cut)] * bool(passes)]

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        """An estimate is circular Gaussian too. Its phase is taken within π of the true one."""
        parts = self.parts.theory(dict(zip(self.mle.names, values, strict=True)), estimator)
        assert parts is not None
        truth, least = _joined(values), parts.bound[: len(values) // 2]
        polar = _polar(parts.mean, parts.spread, np.angle(truth))
        true, moments = np.append(abs(truth), polar.centre), np.full((2, len(values)), np.nan)
        if np.isfinite(parts.spread).all() and parts.spread.all():
            moments = polar.moments
        true[len(truth) :][truth == 0] = np.nan
        with np.errstate(divide="ignore"):
            bound = np.append(least, least / abs(truth) ** 2)
        theory = theory_from(
            [*parts.names, *polar.names],
            np.append(values, true),
            bias=np.append(parts.bias, moments[0] - true),
            variance=np.append(parts.spread**2, moments[1]),
            bound=np.append(parts.bound, bound),
        )
        covers: Any = parts.coverage
        return replace(theory, coverage=lambda *how: np.append(covers(*how), np.nan * values))

    def _over_prior(self, estimator: str) -> Theory | None:
        return self.parts.theory("prior", estimator)


def _in_parts(given: ComplexRegression) -> Regression:
    """Real parts and then imaginary ones, each with half of any variance."""
    return Regression(
        real_form(given.design),
        _split(given.y),
        k=2 * given.design.shape[1],
        sigma=None if given.sigma is None else np.tile(given.sigma, 2) / np.sqrt(2),
        noise_cov=None if given.noise_cov is None else real_form(given.noise_cov) / 2,
        prior_mean=None if given.prior_mean is None else _split(given.prior_mean),
        prior_cov=None if given.prior_cov is None else real_form(given.prior_cov) / 2,
    )


def _polar(parts: Array, sd: Array, centre: Array) -> Polar:
    return Polar(_joined(parts), sd[: len(centre)], centre)


def _split(numbers: Complex) -> Array:
    return np.concatenate([numbers.real, numbers.imag], axis=-1)


def _joined(parts: Array) -> Complex:
    real, imag = np.split(parts, 2, axis=-1)
    return real + 1j * imag


def _shown(estimate: Estimate) -> str:
    """With six digits of the error, since the table has the rounded parts."""
    pairs = zip(_joined(estimate.value), estimate.sd, strict=False)
    parts = [(to_error(z.real, sd, 6), to_error(z.imag, sd, 6)) for z, sd in pairs]
    return listed([f"{a}+{b}j".replace("+-", "-") if a != "n/a" else a for a, b in parts], 4)

"""The builder of the linear Gaussian model, for every form of noise and prior."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from bothways.errors import InputError
from bothways.results import Array, Block, Heading, Posterior, Table, Theory
from bothways.results.rounding import plain
from bothways.results.solution import Truth
from bothways.results.truth import POSITIVE
from bothways.solvers.linear import closed_forms as closed
from bothways.solvers.linear.curves import Coefficients, CurveSolution, Design, prior_in_words
from bothways.solvers.linear.least_squares import Noise, Projection, solve
from bothways.solvers.linear.likelihood import Likelihood, likelihood
from bothways.solvers.linear.theory import Repeated
from bothways.solvers.linear.twofold import Twofold
from bothways.solvers.linear.unknown_noise import UnknownNoise
from bothways.validate.arrays import vector
from bothways.validate.linear import Regression

MOST_GAINS_SHOWN = 6
OVER_SIGMA = "quadrature over sigma, with the coefficients integrated out in closed form"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinearSolution(CurveSolution):
    """The MAP's coefficients are gain·y + offset; with σ unknown, at the MAP's σ."""

    follows_variance: ClassVar[bool] = False

    fit: Likelihood

    @classmethod
    def solve(
        cls,
        given: Regression,
        names: list[str],
        design: Design = Twofold.of,
        *,
        rank: int | None = None,
        noise_name: str = "sigma",
    ) -> Self:
        """y = design(x)·coefficients + noise. By default x is the design itself.

        `rank`, if the problem knows it, says that the first `rank` columns are independent.
        """
        n, known, flat = len(given.y), given.noise_known, given.prior_cov is None
        noise = Noise.of_points(n, given.sigma, given.noise_cov)
        fit = likelihood(design(np.asfortranarray(given.x)), given.y, noise, rank)
        every, method = names if known else [*names, noise_name], "closed form"
        optimum = closed.known_noise_optimum if known else closed.unknown_noise_optimum
        scale = 1.0 if known else closed.residual_sd(fit)
        coefficients = Coefficients(fit.solved.value, fit.solved.factor, scale, fit.fixes)
        mode, log_density = optimum("map", fit, every), partial(_log_posterior, fit, given)
        log_evidence = None

        if why := closed.why_improper(fit, every, known, flat):
            posterior = Posterior.missing("posterior", every, "improper", why)
        elif flat and known:
            posterior = closed.gaussian_posterior(every, mode.value, fit.solved.factor.hi)
        elif flat:
            posterior = closed.student_posterior(fit, every)
        elif known:
            both, noise = _with_prior(fit, given, 1.0)
            mean, factor, height = both.value.hi[:, 0], both.factor.hi, noise.log_density(both.chi2)
            posterior = closed.gaussian_posterior(every, mean, factor)
            mode = closed.gaussian_optimum("map", every, mean, factor, log_density=height)
            coefficients = Coefficients(both.value, both.factor)
            # Laplace's formula, which is exact for a Gaussian.
            log_evidence = height + given.k / 2 * math.log(2 * math.pi) + both.log_volume
        else:
            unit = math.sqrt(fit.solved.chi2 / n)
            both, noise = _with_prior(fit, given, unit)
            unknown = UnknownNoise.around(both, n, fit.solved.chi2, unit)
            mode = unknown.mode(every, noise.log_density(0) + n * math.log(unit))
            posterior, centre, spread = unknown.posterior(every, log_density)
            coefficients, method = Coefficients(centre, spread), OVER_SIGMA

        return cls(
            mle=optimum("mle", fit, every),
            map=mode,
            posterior=replace(posterior, log_density=log_density),
            least_squares=closed.least_squares(fit, names, known),
            log_likelihood=partial(_log_likelihood, fit, given),
            n=n,
            prior=prior_in_words(given, names),
            method=method,
            support={} if known else {noise_name: POSITIVE},
            log_evidence=log_evidence,
            given=given,
            design=design,
            coefficients=coefficients,
            fit=fit,
        )

    @property
    def gain(self) -> Array:
        return self._gains[:, : self.n]

    @property
    def offset(self) -> Array:
        mean = self.given.prior_mean
        return self.gain[:, 0] * 0 + 0.0 if mean is None else self._gains[:, self.n :] @ mean

    @cached_property
    def _gains(self) -> Array:
        solved, noise = self._at_map
        gains = solved.factor.hi @ noise.whiten_transposed(solved.orthonormal).T
        return np.where(np.isnan(self.map.value[: self.given.k, None]), np.nan, gains)

    @cached_property
    def _at_map(self) -> tuple[Projection, Noise]:
        """The MAP's coefficients, from the data's rows and then any prior's, and their noise."""
        if self.given.prior_cov is None:
            return self.fit.solved, self.fit.noise
        estimated = not self.given.noise_known and self.posterior.proper
        return _with_prior(self.fit, self.given, self.map.value[-1] if estimated else 1.0)

    def theory(
        self,
        truth: Truth,
        estimator: str = "mle",
        combinations: Mapping[str, ArrayLike] | None = None,
    ) -> Theory | None:
        """`combinations` maps further labels to weights on the coefficients, such as [1, x].

        None where there is no closed form: under a Gaussian prior with σ unknown, but for the MLE.
        """
        values, given, more = self._checked(truth, estimator), self.given, combinations or {}
        rows = np.vstack([np.eye(given.k), *(self._weights(*item) for item in more.items())])
        repeated = Repeated([*self.least_squares.names, *more], rows, self.fit, self._at_map[0])
        mean, cov = given.prior_mean, given.prior_cov
        if values is None or (cov is not None and estimator != "mle"):
            if mean is None or cov is None or not given.noise_known:
                return None
            if values is None:
                return repeated.over_prior(mean, cov, estimator)
            return repeated.shrunk(values, mean, cov)
        if given.noise_known:
            return repeated.unbiased(values)
        if self.fit.dof < (2 if estimator == "posterior" else 1):
            return None
        # The posterior mean of σ² is not the square of σ's, which is all that is computed.
        squared = self.follows_variance and estimator != "posterior"
        return repeated.with_noise(values, estimator, self.mle.names[-1:] + ["variance"] * squared)

    def _weights(self, label: str, given: ArrayLike) -> Array:
        """A last weight of zero on `sigma` is allowed."""
        weights, k = vector(f"combinations[{label!r}]", given), self.given.k
        if len(weights) not in (k, len(self.mle.names)) or weights[k:].any():
            raise InputError(
                f"combinations[{label!r}] must have a weight for each of {k} coefficients"
            )
        return weights[:k]

    def extras(self) -> list[Block]:
        if self.given.prior_cov is None or self.n > MOST_GAINS_SHOWN or np.isnan(self.gain).any():
            return []
        header = ["parameter", *(f"gain on y[{i}]" for i in range(self.n)), "offset"]
        # Rounding leaves specks where a gain is zero.
        weights = np.where(abs(self.gain) > 1e-13 * abs(self.gain).max(1)[:, None], self.gain, 0)
        columns = zip(self.least_squares.names, weights, self.offset, strict=True)
        rows = [[name, *map(plain, gain), plain(offset)] for name, gain, offset in columns]
        return [Heading("The posterior mode is gain · y + offset"), Table(header, rows)]


def _with_prior(fit: Likelihood, given: Regression, sigma: float) -> tuple[Projection, Noise]:
    """A Gaussian prior is k more observations, one of each coefficient."""
    assert given.prior_mean is not None
    assert given.prior_cov is not None
    eye = np.eye(given.k)
    design = Twofold(np.vstack([fit.design.hi, eye]), np.vstack([fit.design.lo, 0 * eye]))
    noise = replace(fit.noise, sd=sigma * fit.noise.sd).followed_by(Noise.of(given.prior_cov))
    return solve(design, np.append(given.y, given.prior_mean), noise), noise


def _log_likelihood(fit: Likelihood, given: Regression, points: Array, extra: int = 0) -> Array:
    points = np.atleast_2d(points)
    chi2 = fit.chi2(points[:, : given.k])
    if given.noise_known:
        return -0.5 * chi2
    sigma = np.where(points[:, -1] > 0, points[:, -1], np.inf)
    return np.asarray(-(len(given.y) + extra) * np.log(sigma) - 0.5 * chi2 / sigma / sigma)


def _log_posterior(fit: Likelihood, given: Regression, points: Array) -> Array:
    """The prior 1/σ adds one to the power of σ."""
    log_density = _log_likelihood(fit, given, points, extra=1)
    if given.prior_mean is None or given.prior_cov is None:
        return log_density
    away = np.atleast_2d(points)[:, : given.k] - given.prior_mean
    return np.asarray(
        log_density - np.sum(Noise.of(given.prior_cov).whiten(away.T) ** 2, axis=0) / 2
    )

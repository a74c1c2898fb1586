"""A straight line, with errors on y or on both axes."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from bothways.results import Array, Kind, LeastSquares, PointEstimate, Posterior
from bothways.results.truth import EVERYWHERE
from bothways.solvers.distributions import log_normal
from bothways.solvers.linear.closed_forms import with_known_noise
from bothways.solvers.linear.curves import Coefficients, CurveSolution, prior_in_words
from bothways.solvers.linear.least_squares import Noise
from bothways.solvers.linear.likelihood import rank_of_powers
from bothways.solvers.linear.solution import LinearSolution
from bothways.solvers.linear.twofold import Twofold, powers
from bothways.solvers.mixture import along
from bothways.solvers.scalar import condense, in_chunks, local_maxima
from bothways.solvers.separable import FewPeaks, Fits
from bothways.validate.linear import Regression, line_arguments

NAMES = ["intercept", "slope"]
DESIGN = partial(powers, degree=1)  # the columns 1 and x
VERTICAL = 1e12  # times the data's own slope
STEEPEST = 1e8  # of an optimum: nearer the vertical, rounding alone makes χ² dip
NEGLIGIBLE = 33.0  # below the peak, in log density: no chain gets there
MANY_POINTS = 200  # above this, χ² comes from sums over bins of ln(σx²/σy²)
ORDER = 14  # of the polynomial that gives w to rounding error across a bin of width 1
REWEIGHTINGS = 3  # enough for a rough line
MAY_BE_VERTICAL = "The errors on x are so large that the data do not rule out a vertical line."
NO_LINE = "No line of finite slope fits better than a vertical one."
LINEARISED = "York's line for errors on both axes, with his linearised errors."


def line(
    x: ArrayLike,
    y: ArrayLike,
    sigma: ArrayLike | None = None,
    *,
    noise_cov: ArrayLike | None = None,
    prior_mean: ArrayLike | None = None,
    prior_cov: ArrayLike | None = None,
    x_sigma: ArrayLike | None = None,
) -> CurveSolution:
    """y = intercept + slope·x + noise: `linear_gaussian` with the columns 1 and x.

    With weights w = 1/σ², weighted means x̄ and ȳ, and a flat prior:

        slope       Σw(x − x̄)(y − ȳ) / Σw(x − x̄)²     variance V = 1 / Σw(x − x̄)²
        intercept   ȳ − slope·x̄                        variance 1/Σw + x̄²V, covariance −x̄V

    With errors `x_sigma` on x, removing the unknown true x leaves the likelihood exp(−χ²/2), with
    χ² = Σ(y − intercept − slope·x)² / (σ² + slope²·x_sigma²). Its minimum is York's line.

    Returns a Solution for `intercept` and `slope`, and `sigma` if no errors are given. It also has
    `least_squares`, `chi2`, `p_value` and `predict`.

    >>> print(bw.analytic.line(x, y, sigma=0.3).predict([2.5, 5]).sd)
    """
    given = line_arguments(x, y, x_sigma, sigma, noise_cov, prior_mean, prior_cov)
    if given.x_sigma is None:
        return LinearSolution.solve(given, NAMES, DESIGN, rank=rank_of_powers(given.x, degree=1))
    data = York.of(given)
    both = data.with_prior(given)
    mle, posterior = data.optimum("mle"), both.posterior()
    fit, coefficients = data.least_squares()
    if posterior.factor is not None and not both.flat:
        mean, factor = Twofold.of(posterior.value[:, None]), Twofold.of(posterior.factor)
        coefficients = Coefficients(mean, factor)
    return CurveSolution(
        mle=mle,
        map=replace(mle, kind="map") if both.flat else both.optimum("map"),
        posterior=posterior,
        least_squares=fit,
        log_likelihood=data.log_density,
        n=len(given.y),
        prior=prior_in_words(given, NAMES),
        method="quadrature of York's likelihood",
        given=given,
        design=DESIGN,
        coefficients=coefficients,
    )


@dataclass(frozen=True, eq=False)
class York:
    """χ² = Σwr², with w = 1/(σy² + slope²·σx²) and r = y − height·one − slope·x.

    x and y are measured from `centre`, where the line has its `height`. `one` is 1, but for the
    two further points that a Gaussian prior adds. The log density is `constant` − χ²/2.
    """

    points: Array  # the rows one, x and y
    variances: Array  # the rows σx² and σy²
    centre: Array
    typical_slope: float
    constant: float
    prior_slope: float | None = None

    def _from_points(self, slope: Array) -> Array:
        """Columns: at each slope the best height, its precision, χ² there, and dχ²/dslope."""
        (one, x, y), (x_variance, y_variance) = self.points, self.variances
        w = 1 / (y_variance + slope[:, None] ** 2 * x_variance)
        offset, precision = y - slope[:, None] * x, w @ one**2
        height = (w * offset) @ one / precision
        r = offset - height[:, None] * one
        wr = w * r
        derivative = -2 * (wr @ x + slope * (wr**2 @ x_variance))
        return np.column_stack([height, precision, np.vecdot(wr, r), derivative])

    @classmethod
    def of(cls, given: Regression) -> "York":
        n, centre = len(given.x), np.array([given.x.mean(), given.y.mean()])
        points = np.array([np.ones(n), given.x - centre[0], given.y - centre[1]])
        variances = np.array([np.full(n, given.x_sigma), np.full(n, given.sigma)]) ** 2
        across, up = np.mean(points[1:] ** 2 + variances, axis=1)
        return cls(points, variances, centre, math.sqrt(up / across), n * log_normal(0, 0, 1))

    def with_prior(self, given: Regression) -> "York":
        """A Gaussian prior measures the intercept and the slope, with no error on x."""
        if given.prior_mean is None or given.prior_cov is None:
            return self
        (x0, y0), (a, b), noise = self.centre, given.prior_mean, Noise.of(given.prior_cov)
        measured = noise.whiten(np.array([[1, -x0, a - y0], [0, 1, b]]))
        return replace(
            self,
            points=np.hstack([self.points, measured.T]),
            variances=np.hstack([self.variances, [[0, 0], [1, 1]]]),
            constant=self.constant + noise.log_density(0),
            prior_slope=b,
        )

    @property
    def flat(self) -> bool:
        return self.prior_slope is None

    def given(self, slopes: Array) -> Fits:
        """The intercept at each slope, with χ² for the deviance."""
        height, precision, chi2, _ = self._at(slopes)
        intercept = height + self.centre[1] - slopes * self.centre[0]
        return Fits.of_one(chi2, intercept, precision**-0.5)

    def log_density(self, lines: Array) -> Array:
        """At rows of (intercept, slope)."""
        intercept, slope = np.atleast_2d(lines).T
        distinct, which = np.unique(slope, return_inverse=True)
        best, precision, chi2, _ = self._at(distinct)[:, which]
        height = intercept + slope * self.centre[0] - self.centre[1]
        return np.asarray(-(chi2 + precision * (height - best) ** 2) / 2)

    @cached_property
    def slopes(self) -> Array:
        """Of χ²'s local minima, best first; none if a vertical line is best."""
        if not self.points[1].any():
            return np.empty(0)
        steep, unit = np.geomspace(1 / VERTICAL, VERTICAL, 145), self.typical_slope
        grid = unit * np.concatenate([-steep, steep, np.tan(np.linspace(-1.55, 1.55, 200))])
        if self.prior_slope is not None:
            grid = np.append(grid, self.prior_slope * np.array([-2, 1, 2]))
        found = local_maxima(lambda slopes: -self._at(slopes)[3], np.unique(grid))
        found = found[np.argsort(self._at(found)[2], kind="stable")]
        finite = (np.abs(found) < STEEPEST * unit) | (not self.flat)
        return np.asarray(found[finite & finite[0]])

    def least_squares(self) -> tuple[LeastSquares, Coefficients]:
        if not len(self.slopes):
            unknown = Twofold.of(np.full((2, 1), np.nan))
            missing = LeastSquares.missing("least_squares", NAMES, "not_converged", NO_LINE)
            return missing, Coefficients(unknown, unknown)
        chi2, value, factor = self._best(linearised=True)
        dof = self.points.shape[1] - 2
        fit = with_known_noise(NAMES, value.hi[:, 0], factor.hi, chi2, dof, notes=(LINEARISED,))
        return fit, Coefficients(value, factor)

    def optimum(self, kind: Kind) -> PointEstimate:
        if not len(self.slopes):
            return PointEstimate.missing(kind, NAMES, "not_converged", NO_LINE)
        chi2, value, factor = self._best(linearised=False)
        height = self.constant - chi2 / 2
        return self._profile.optimum(kind, NAMES, value.hi[:, 0], height, factor=factor.hi)

    def posterior(self) -> Posterior:
        """χ² levels off towards a vertical line. So a flat prior serves only if that level is
        negligible beside the peak, and quadrature is made to fade out once it is."""
        slopes, (low, high) = self.slopes, EVERYWHERE
        if self.flat:
            vertical, *least = self._at(np.append(VERTICAL * self.typical_slope, slopes[:1]))[2]
            if not least or (vertical - least[0]) / 2 < NEGLIGIBLE + 1:
                return Posterior.missing("posterior", NAMES, "improper", MAY_BE_VERTICAL)
            low, high = self._profile.regions(2 * NEGLIGIBLE).flat[[0, -1]]
            slopes = slopes[(low < slopes) & (slopes < high)]

        def fade(slope: Array) -> Array:
            return NEGLIGIBLE * ((slope - np.clip(slope, low, high)) / (high - low)) ** 2

        def log_marginal(slope: Array) -> Array:
            _, precision, chi2, _ = self._at(slope)
            return np.asarray(-(chi2 + np.log(precision)) / 2 - fade(slope))

        return along("slope", EVERYWHERE, slopes, log_marginal, self.given, NAMES, self.log_density)

    @cached_property
    def _profile(self) -> FewPeaks:
        slope_sd = abs(self._best(linearised=False)[2].hi[1, 1])
        return FewPeaks(self.given, EVERYWHERE, place=1, optima=self.slopes, steps=slope_sd)

    def _best(self, linearised: bool) -> tuple[float, Twofold, Twofold]:
        """The least χ², its (intercept, slope) as a column, and the factor of their covariance.

        York's is that of a plain line through the true x, which are x + slope·σx²·w·r. The full
        Hessian has twice that shift, and Σσx²w²r² less in the slope's own curvature.
        """
        (one, x, y), (x_variance, y_variance) = self.points, self.variances
        slope, (x0, y0) = self.slopes[0], self.centre
        height, _, chi2, _ = self._at(self.slopes[:1])[:, 0]
        w = 1 / (y_variance + slope**2 * x_variance)
        wr = w * (y - height * one - slope * x)
        shifted = x + slope * x_variance * wr * (1 if linearised else 2)
        (a, b), (_, c) = np.linalg.qr((np.sqrt(w) * [one, shifted]).T, mode="r")
        c = np.sqrt(c**2 - (0 if linearised else x_variance @ wr**2))
        to_intercept = Twofold.of(np.array([[1, -x0], [0, 1]]))
        value = Twofold.of(np.array([[height + y0], [slope]]))
        factor = Twofold.of(np.array([[1 / a, -b / a / c], [0, 1 / c]]))
        return float(chi2), to_intercept @ value, to_intercept @ factor

    def _at(self, slopes: Array) -> Array:
        if (n := self.points.shape[1]) > MANY_POINTS:
            return in_chunks(self._from_bins, slopes, len(self._bins[0])).T
        return in_chunks(self._from_points, slopes, n).T

    def _from_bins(self, slope: Array) -> Array:
        """`_from_points`, at a cost that does not grow with n. r is `step`·(r₀, one, x − x₀)."""
        ratio, sums, (x0, y0, rough) = self._bins
        share = 1 / (1 + np.outer(slope**2, ratio))
        moments, fall = ((part @ sums.T).reshape(-1, 3, 3) for part in (share, ratio * share**2))
        precision, tilt = moments[:, 1, 1], rough - slope
        drop = -(moments[:, 0, 1] + tilt * moments[:, 1, 2]) / precision
        step = np.column_stack([np.ones(len(slope)), drop, tilt])
        wr = np.matvec(moments, step)
        derivative = -2 * (wr @ [0, x0, 1] + slope * np.vecdot(np.matvec(fall, step), step))
        return np.column_stack([y0 - slope * x0 - drop, precision, np.vecdot(wr, step), derivative])

    @cached_property
    def _bins(self) -> tuple[Array, Array, tuple[float, float, float]]:
        """Values of σx²/σy², the sums of products of (r₀, one, x − x₀)/σy that go with each, and
        (x₀, y₀, slope) of a rough line. Taking its residuals r₀ keeps the digits of a tight fit."""
        (one, x, y), (x_variance, y_variance) = self.points, self.variances
        slope, measured = self.typical_slope, x_variance > 0
        for _ in range(REWEIGHTINGS):
            w = 1 / (y_variance + slope**2 * x_variance)
            x0, y0 = self.points[1:] @ (w * one) / (w @ one**2)
            u, v = x - x0 * one, y - y0 * one
            slope = w @ (u * v) / (w @ u**2 or 1)
        columns = np.array([v - slope * u, one, u])
        products = (columns * columns[:, None] / y_variance).reshape(9, -1)
        logs = np.log(x_variance[measured]) - np.log(y_variance[measured])
        nodes, sums = condense(logs, products[:, measured], math.ceil(np.ptp(logs)) or 1, ORDER)
        sums = np.column_stack([sums, products[:, ~measured].sum(axis=1)])
        return np.append(np.exp(nodes), 0), sums, (x0, y0, slope)

"""York's line: a straight line with known, independent errors on both x and y.

With w = 1 / (σy² + slope²·σx²) and residuals r = y − intercept − slope·x, maximising over the true
x leaves χ² = Σwr², at true x = x + slope·σx²·w·r. At each slope the intercept is Gaussian.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bothways.results import Array, Kind, LeastSquares, PointEstimate, Posterior
from bothways.results.truth import EVERYWHERE
from bothways.solvers.conditional import Gaussians
from bothways.solvers.distributions import log_normal
from bothways.solvers.linear.closed_forms import with_known_noise
from bothways.solvers.linear.curves import Coefficients, CurveSolution, Design, prior_in_words
from bothways.solvers.linear.least_squares import Noise
from bothways.solvers.linear.twofold import Twofold
from bothways.solvers.quadrature import integrate
from bothways.solvers.ridge import Around, Ridge
from bothways.solvers.scalar import condense, in_chunks, summits
from bothways.validate.linear import Regression

VERTICAL = 1e12  # times the data's own slope
NEGLIGIBLE = 33.0  # below the peak, in log density: no chain gets there
MANY_POINTS = 200  # above this, χ² comes from sums over bins of ln(σx²/σy²)
REWEIGHTINGS = 3
ORDER = 14  # of the polynomial that gives w to rounding error across a bin of width 1
MAY_BE_VERTICAL = "The errors on x are so large that the data do not rule out a vertical line."
NO_LINE = "No line of finite slope fits better than a vertical one."
LINEARISED = "York's line for errors on both axes, with his linearised errors."


def york(given: Regression, names: list[str], design: Design) -> CurveSolution:
    data = both = Misfit.of(given)
    if given.prior_cov is not None and given.prior_mean is not None:
        both = data.with_prior(given.prior_mean, Noise.of(given.prior_cov))
    posterior = _posterior(both, names)
    if len(data.optima):
        value, factor = data.line(linearised=True)
        chi2, dof = float(data.given(data.optima[:1]).deviance[0]), len(given.y) - 2
        fit = with_known_noise(names, value.hi[:, 0], factor.hi, chi2, dof, notes=(LINEARISED,))
    else:
        value = factor = Twofold.of(np.full((2, 1), np.nan))
        fit = LeastSquares.missing("least_squares", names, "not_converged", NO_LINE)
    if posterior.factor is not None and not both.flat:
        value, factor = Twofold.of(posterior.value[:, None]), Twofold.of(posterior.factor)
    mle = _optimum("mle", data, names)
    return CurveSolution(
        mle=mle,
        map=replace(mle, kind="map") if both.flat else _optimum("map", both, names),
        posterior=posterior,
        least_squares=fit,
        log_likelihood=data.log_density,
        n=len(given.y),
        prior=prior_in_words(given, names),
        method="quadrature of York's likelihood",
        given=given,
        design=design,
        coefficients=Coefficients(value, factor),
    )


def _optimum(kind: Kind, misfit: "Misfit", names: list[str]) -> PointEstimate:
    if not len(misfit.optima):
        return PointEstimate.missing(kind, names, "not_converged", NO_LINE)
    factor = misfit.line(linearised=False)[1].hi
    height = misfit.constant - misfit.given(misfit.optima[:1]).deviance[0] / 2
    return misfit.ridge.estimate(kind, names, height, factor=factor)


def _posterior(misfit: "Misfit", names: list[str]) -> Posterior:
    """exp(−χ²/2) times the prior. χ² levels off towards a vertical line, so a flat prior serves
    only where that level is negligible beside the peak."""
    slopes, ranges = misfit.optima, np.array([EVERYWHERE, EVERYWHERE])
    if misfit.flat:
        steep = VERTICAL * misfit.typical_slope
        vertical, *least = misfit.given(np.append(steep, slopes[:1])).deviance
        if not least or (vertical - least[0]) / 2 < NEGLIGIBLE + 1:
            return Posterior.missing("posterior", names, "improper", MAY_BE_VERTICAL)
        ranges = misfit.ridge.span(2 * NEGLIGIBLE)
        slopes = slopes[(ranges[1, 0] < slopes) & (slopes < ranges[1, 1])]
    starts = np.column_stack([misfit.given(slopes).mean, slopes])
    return integrate(misfit.log_density, names, ranges, starts=starts)


@dataclass(frozen=True, eq=False)
class Misfit:
    """x and y are measured from `centre`, and the line by its `height` there and its slope.

    A Gaussian prior is the two pulls `prior_rows`·(height, slope) − `prior_target`; a flat one has
    rows of zeros. The log density is `constant` − χ²/2, with the pulls counted in χ².
    """

    centre: Array
    x: Array
    y: Array
    x_variance: Array
    y_variance: Array
    prior_rows: Array
    prior_target: Array
    constant: float

    @classmethod
    def of(cls, given: Regression) -> "Misfit":
        assert given.sigma is not None
        assert given.x_sigma is not None
        n, centre = len(given.x), np.array([given.x.mean(), given.y.mean()])
        x, y, constant = given.x - centre[0], given.y - centre[1], n * log_normal(0, 0, 1)
        x_variance, y_variance = np.full(n, given.x_sigma**2), np.full(n, given.sigma**2)
        return cls(centre, x, y, x_variance, y_variance, np.zeros((2, 2)), np.zeros(2), constant)

    def with_prior(self, mean: Array, spread: Noise) -> "Misfit":
        (x0, y0), constant = self.centre, self.constant + spread.log_density(0)
        prior = spread.whiten(np.column_stack([[[1, -x0], [0, 1]], mean - [y0, 0]]))
        return replace(self, prior_rows=prior[:, :2], prior_target=prior[:, 2], constant=constant)

    @property
    def flat(self) -> bool:
        return not self.prior_rows.any()

    @property
    def typical_slope(self) -> float:
        return math.sqrt(
            np.mean(self.y**2 + self.y_variance) / np.mean(self.x**2 + self.x_variance)
        )

    def given(self, slopes: Array) -> Gaussians:
        """The intercept at each slope."""
        height, precision, deviance, _ = self._at(slopes)
        intercept = height + self.centre[1] - slopes * self.centre[0]
        return Gaussians.of_one(deviance, intercept, precision**-0.5)

    @cached_property
    def optima(self) -> Array:
        """The slopes of χ²'s local minima, best first; none if a vertical line is best."""
        if self.flat and not self.x.any():
            return np.empty(0)
        steep, unit = np.geomspace(1 / VERTICAL, VERTICAL, 145), self.typical_slope
        grid = unit * np.concatenate([-steep, steep, np.tan(np.linspace(-1.55, 1.55, 200))])
        if not self.flat:
            centre = np.linalg.solve(self.prior_rows, self.prior_target)[1]
            grid = np.append(grid, centre * np.array([-2, 1, 2]))
        found = summits(lambda slopes: -self._at(slopes)[3], np.unique(grid))
        found = found[np.argsort(self._at(found)[2], kind="stable")]
        # Near the vertical, rounding alone makes the derivative change sign.
        finite = (np.abs(found) < 1e-4 * VERTICAL * unit) | (not self.flat)
        return np.asarray(found[finite & finite[0]])

    @cached_property
    def ridge(self) -> Ridge:
        value, factor = (part.hi for part in self.line(linearised=False))
        survey = Around(self.given, EVERYWHERE, self.optima, abs(factor[1, 1]))
        return Ridge(value[:, 0], survey, place=1)

    def line(self, linearised: bool) -> tuple[Twofold, Twofold]:
        """The best (intercept, slope) as a column, and the factor of their covariance: York's, or
        else from the full Hessian."""
        slope, (x0, y0) = self.optima[0], self.centre
        height = self._at(self.optima[:1])[0, 0]
        weight = 1 / (self.y_variance + slope**2 * self.x_variance)
        force = weight * (self.y - height - slope * self.x)
        lever = self.x + slope * self.x_variance * force * (1 if linearised else 2)
        rows = np.sqrt(weight)[:, None] * np.column_stack([np.ones(len(lever)), lever])
        (a, b), (_, c) = np.linalg.qr(np.vstack([rows, self.prior_rows]), mode="r")
        c = np.sqrt(c**2 - (0 if linearised else self.x_variance @ force**2))
        shear, factor = Twofold.of(np.array([[1, -x0], [0, 1]])), [[1 / a, -b / a / c], [0, 1 / c]]
        value = shear @ Twofold.of(np.array([[height + y0], [slope]]))
        return value, shear @ Twofold.of(np.array(factor))

    def log_density(self, lines: Array) -> Array:
        """At rows of (intercept, slope)."""
        intercept, slope = np.atleast_2d(lines).T
        distinct, which = np.unique(slope, return_inverse=True)
        best, precision, deviance, _ = self._at(distinct)[:, which]
        return np.asarray(
            -(deviance + precision * (self._height(intercept, slope) - best) ** 2) / 2
        )

    def _height(self, intercept: Array, slope: Array) -> Array:
        return np.asarray(intercept + slope * self.centre[0] - self.centre[1])

    def _pulls(self, height: Array, slope: Array) -> Array:
        return np.asarray(np.column_stack([height, slope]) @ self.prior_rows.T - self.prior_target)

    def _at(self, slopes: Array) -> Array:
        """Rows: the best height, its precision, χ² there, and its derivative."""
        if len(self.x) > MANY_POINTS:
            return in_chunks(self._from_bins, slopes, len(self._bins[0])).T
        return in_chunks(self._from_points, slopes, len(self.x)).T

    def _from_points(self, slope: Array) -> Array:
        zero, (on_height, on_slope) = np.zeros(len(slope)), self.prior_rows.T
        weight = 1 / (self.y_variance + slope[:, None] ** 2 * self.x_variance)
        offset = self.y - slope[:, None] * self.x
        precision = weight.sum(axis=1) + on_height @ on_height
        height = (np.vecdot(weight, offset) - self._pulls(zero, slope) @ on_height) / precision
        residual, pulls = offset - height[:, None], self._pulls(height, slope)
        force = weight * residual
        deviance = np.vecdot(force, residual) + np.vecdot(pulls, pulls)
        derivative = 2 * (pulls @ on_slope - force @ self.x - slope * (force**2 @ self.x_variance))
        return np.column_stack([height, precision, deviance, derivative])

    def _from_bins(self, slope: Array) -> Array:
        """The same, at a cost that does not grow with n. A residual is `step`·(r₀, 1, x − x₀)."""
        (ratio, sums, (x0, y0, rough)), (on_height, on_slope) = self._bins, self.prior_rows.T
        share = 1 / (1 + np.outer(slope**2, ratio))
        moments, fall = ((part @ sums.T).reshape(-1, 3, 3) for part in (share, ratio * share**2))
        level, tilt = y0 - slope * x0, rough - slope
        precision = moments[:, 1, 1] + on_height @ on_height
        drop = self._pulls(level, slope) @ on_height - moments[:, 0, 1] - tilt * moments[:, 1, 2]
        step = np.column_stack([np.ones(len(slope)), drop / precision, tilt])
        height = level - step[:, 1]
        force, pulls = np.matvec(moments, step), self._pulls(height, slope)
        deviance = np.vecdot(force, step) + np.vecdot(pulls, pulls)
        loosening = slope * np.vecdot(np.matvec(fall, step), step)
        derivative = 2 * (pulls @ on_slope - force @ [0, x0, 1] - loosening)
        return np.column_stack([height, precision, deviance, derivative])

    @cached_property
    def _bins(self) -> tuple[Array, Array, tuple[float, float, float]]:
        """Values of σx²/σy², the sums of products of (r₀, 1, x − x₀)/σy that go with each, and
        (x₀, y₀, slope) of a rough line. Taking its residuals r₀ keeps the digits of a tight fit."""
        slope = self.typical_slope
        for _ in range(REWEIGHTINGS):
            weight = 1 / (self.y_variance + slope**2 * self.x_variance)
            x0, y0 = np.average([self.x, self.y], axis=1, weights=weight)
            lever = weight * (self.x - x0)
            slope = lever @ (self.y - y0) / (lever @ (self.x - x0) or 1)
        columns = np.array([self.y - y0 - slope * (self.x - x0), np.ones(len(self.x)), self.x - x0])
        products = (columns * columns[:, None] / self.y_variance).reshape(9, -1)
        logs = np.log(self.x_variance) - np.log(self.y_variance)
        nodes, sums = condense(logs, products, math.ceil(np.ptp(logs)) or 1, ORDER)
        return np.exp(nodes), sums, (x0, y0, slope)

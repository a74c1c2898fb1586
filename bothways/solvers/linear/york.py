"""York's line: a straight line with known, independent errors on both x and y.

With w = 1 / (σy² + slope²·σx²) and residuals r = y − intercept − slope·x, maximising over the true
x leaves χ² = Σwr², at true x = x + slope·σx²·w·r. At each slope the intercept is Gaussian.
"""

import math
from collections.abc import Callable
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
MANY_POINTS = 200  # above this, quadrature works from sums over bins of ln(σx²/σy²)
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
    quick = misfit.binned(*starts[0]) if len(misfit.x) > MANY_POINTS else misfit.log_density
    return replace(integrate(quick, names, ranges, starts=starts), log_density=misfit.log_density)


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

    def binned(self, intercept: float, slope: float) -> Callable[[Array], Array]:
        """`log_density` at a cost that does not grow with n, from sums about the line given."""
        height, ratios = self._height(intercept, slope), np.log(self.x_variance / self.y_variance)
        middle = np.average(self.x, weights=1 / (self.y_variance + slope**2 * self.x_variance))
        columns = np.array(
            [self.y - height - slope * self.x, np.ones(len(ratios)), self.x - middle]
        )
        products = (columns * columns[:, None] / self.y_variance).reshape(9, -1)
        nodes, sums = condense(ratios, products, math.ceil(np.ptp(ratios)) or 1, ORDER)

        def log_density(lines: Array) -> Array:
            heights, slopes = self._height(*lines.T), lines[:, 1]
            tilt = slope - slopes
            step = np.array([np.ones(len(lines)), height - heights + tilt * middle, tilt])
            weighted = sums @ (1 / (1 + np.outer(np.exp(nodes), slopes**2)))
            chi2 = np.sum((step * step[:, None]).reshape(9, -1) * weighted, axis=0)
            return np.asarray(-(chi2 + np.sum(self._pulls(heights, slopes) ** 2, axis=1)) / 2)

        return log_density

    def _height(self, intercept: Array | float, slope: Array | float) -> Array:
        return np.asarray(intercept + slope * self.centre[0] - self.centre[1])

    def _pulls(self, height: Array, slope: Array) -> Array:
        return np.asarray(np.column_stack([height, slope]) @ self.prior_rows.T - self.prior_target)

    def _at(self, slopes: Array) -> Array:
        """Rows: the best height, its precision, χ² there, and its derivative."""
        return in_chunks(self._at_few, slopes, len(self.x)).T

    def _at_few(self, slope: Array) -> Array:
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

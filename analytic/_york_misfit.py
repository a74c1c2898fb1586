"""A line with errors on both axes, once the true x are maximised over.

With w = 1 / (σy² + slope²·σx²) and residuals r = y − intercept − slope·x, maximising leaves
χ² = Σwr², at true x = x + slope·σx²·w·r.
"""

from dataclasses import dataclass

import numpy as np

from bothways.analytic._least_squares import Noise
from bothways.analytic._profiles import in_chunks
from bothways.results import Array
from bothways.validate.linear import Regression


@dataclass(frozen=True, eq=False)
class Misfit:
    """x and y are measured from `centre`, and the line by its `height` there and its slope.

    A Gaussian prior is the two pulls `prior_rows`·(height, slope) − `prior_target`; a flat one has
    rows of zeros.
    """

    centre: Array
    x: Array
    y: Array
    x_variance: Array
    y_variance: Array
    prior_rows: Array
    prior_target: Array

    @classmethod
    def of(cls, given: Regression, with_prior: bool) -> "Misfit":
        assert given.sigma is not None
        assert given.x_sigma is not None
        x0, y0 = centre = np.array([given.x.mean(), given.y.mean()])
        prior = np.zeros((2, 3))
        if with_prior and given.prior_cov is not None and given.prior_mean is not None:
            columns = np.column_stack([[[1, -x0], [0, 1]], given.prior_mean - [y0, 0]])
            prior = Noise.of(given.prior_cov).whiten(columns)
        variances = (np.full(len(given.x), sd**2) for sd in (given.x_sigma, given.sigma))
        x_variance, y_variance = variances
        x, y = given.x - x0, given.y - y0
        return cls(centre, x, y, x_variance, y_variance, prior[:, :2], prior[:, 2])

    def at_slopes(self, slopes: Array) -> Array:
        """Rows: the best height, its precision, the deviance there, and its derivative."""
        return in_chunks(self._at_slopes, slopes, len(self.x)).T

    def intercept(self, height: Array, slope: Array) -> Array:
        return np.asarray(height + self.centre[1] - slope * self.centre[0])

    def height(self, intercept: Array, slope: Array) -> Array:
        return np.asarray(intercept + slope * self.centre[0] - self.centre[1])

    def points(self, height: Array, slope: Array) -> tuple[Array, Array, Array]:
        """Weights, residuals and the best true x, with a row for each line."""
        weight = 1 / (self.y_variance + slope[:, None] ** 2 * self.x_variance)
        residual = self.y - height[:, None] - slope[:, None] * self.x
        return weight, residual, self.x + slope[:, None] * self.x_variance * weight * residual

    def pulls(self, height: Array, slope: Array) -> Array:
        return np.asarray(np.column_stack([height, slope]) @ self.prior_rows.T - self.prior_target)

    def log_density(self, lines: Array) -> Array:
        """At rows of (intercept, slope)."""
        intercept, slope = np.atleast_2d(lines).T
        distinct, which = np.unique(slope, return_inverse=True)
        best, precision, deviance, _ = self.at_slopes(distinct)[:, which]
        deviance = deviance + precision * (self.height(intercept, slope) - best) ** 2
        return np.asarray(-0.5 * deviance)

    def factor(self, height: float, slope: float, linearised: bool) -> Array:
        """Of the covariance of (height, slope): York's, or else from the full Hessian."""
        (weight,), (residual,), (true_x,) = self.points(np.array([height]), np.array([slope]))
        lever = true_x if linearised else 2 * true_x - self.x
        rows = np.sqrt(weight)[:, None] * np.column_stack([np.ones(len(lever)), lever])
        (a, b), (_, c) = np.linalg.qr(np.vstack([rows, self.prior_rows]), mode="r")
        c = np.sqrt(c**2 - (0 if linearised else self.x_variance @ (weight * residual) ** 2))
        return np.array([[1 / a, -b / a / c], [0, 1 / c]])

    def _at_slopes(self, slope: Array) -> Array:
        zero, (on_height, on_slope) = np.zeros(len(slope)), self.prior_rows.T
        weight, offset, _ = self.points(zero, slope)
        precision = weight.sum(axis=1) + on_height @ on_height
        height = (np.vecdot(weight, offset) - self.pulls(zero, slope) @ on_height) / precision
        residual, pulls = offset - height[:, None], self.pulls(height, slope)
        force = weight * residual
        deviance = np.vecdot(force, residual) + np.vecdot(pulls, pulls)
        derivative = 2 * (pulls @ on_slope - force @ self.x - slope * (force**2 @ self.x_variance))
        return np.column_stack([height, precision, deviance, derivative])

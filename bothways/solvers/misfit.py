"""A Curve's likelihood as residuals, whose squares sum to −2 ln L up to a constant."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bothways.formula.curve import Curve
from bothways.formula.descent import ResidualFunction
from bothways.formula.likelihood import Likelihood
from bothways.formula.numeric import linearise
from bothways.formula.tree import degree
from bothways.results import Array
from bothways.solvers.linear.least_squares import Noise

SERIES = 1e-3  # the relative residual below which the deviance's logarithm cancels
# In the search for a curve's nearest point: its steps, and the last one's length in errors of x.
MOST_STEPS, SETTLED = 80, 1e-9
LEAST_SCALE = 1e-10  # of the largest y: noise below this is a perfect fit's rounding


@dataclass(frozen=True, eq=False)
class Misfit:
    """`scale` stands in for the noise's sd, if that is unknown."""

    curve: Curve
    scale: float

    @classmethod
    def of(cls, curve: Curve) -> "Misfit":
        return cls(curve, float(np.abs(curve.y).max() or 1.0))

    @cached_property
    def noise(self) -> Noise:
        curve = self.curve
        sd = self.scale if curve.sigma is None else curve.rough_sd if curve.x_sigma else curve.sigma
        return Noise.of_points(len(curve.y), sd, curve.noise_cov)

    def __call__(self, point: Array, fewest: float = 0.0) -> tuple[Array, Array]:
        """The residuals and their Jacobian. An empty bin is taken to hold `fewest` counts."""
        curve = self.curve
        if curve.poisson:
            mean, jacobian = curve.linearise(point)
            residual, slope = _deviance_residuals(mean, np.maximum(curve.y, fewest))
            jacobian = jacobian * slope[:, None]
        else:
            residual, jacobian = curve.scatter.residuals(*self.rows(point))
        if not curve.measured:
            return residual, jacobian
        own, slopes = curve.constants(point)
        return np.concatenate([residual, own]), np.vstack([jacobian, slopes])

    def rows(
        self, point: Array, linearised: tuple[Array, Array] | None = None
    ) -> tuple[Array, Array]:
        """Curve minus data in units of the noise, and the Jacobian. For counts, Pearson's."""
        curve = self.curve
        if curve.x_sigma:
            return _distances(curve, point)
        mean, jacobian = linearised or curve.linearise(point)
        if curve.poisson:
            weight = np.where(mean > 0, mean**-0.5, 0.0)
            return (mean - curve.y) * weight, jacobian * weight[:, None]
        return self.noise.whiten((mean - curve.y)[:, None])[:, 0], self.noise.whiten(jacobian)

    def rescaled(self, point: Array) -> "Misfit":
        """With the unknown noise that is most likely at `point`."""
        if self.curve.noise is None:
            return self
        least = LEAST_SCALE * Misfit.of(self.curve).scale / self.scale
        factor = self.curve.scatter.scale(self.rows(point)[0], least)
        return replace(self, scale=self.scale * factor)


def residuals_near(curve: Curve, point: Array, noise: float | None = None) -> ResidualFunction:
    """Of rows or of events. An unknown `noise` is by default the most likely at `point`."""
    if curve.events:
        return Likelihood.near(curve, point)
    return Misfit(curve, noise) if noise else Misfit.of(curve).rescaled(point)


@np.errstate(over="ignore", divide="ignore", invalid="ignore")  # the point may be anywhere
def deviance(curve: Curve, point: Array) -> float:
    """−2 ln L, up to a constant that the formula has no part in, at the best unknown noise."""
    if curve.events:
        return 2 * Likelihood.near(curve, point).terms(point)[0]
    misfit = Misfit.of(curve).rescaled(point)
    residual = misfit(point)[0]
    spread = 0.0 if curve.noise is None else 2 * len(curve.y) * np.log(misfit.scale)
    return float(residual @ residual + spread)


def _deviance_residuals(mean: Array, counts: Array) -> tuple[Array, Array]:
    """Signed roots of 2(m − y − y·ln(m/y)), and their slopes in m."""
    u = mean / counts - 1
    series = 1 - 2 * u / 3 + u**2 / 2 - 2 * u**3 / 5
    shrink = np.sqrt(np.where(np.abs(u) < SERIES, series, 2 * (u - np.log(mean / counts)) / u**2))
    residual = np.where(counts > 0, u * np.sqrt(counts) * shrink, np.sqrt(2 * mean))
    slope = np.where(counts > 0, np.sqrt(counts) / (mean * shrink), 1 / residual)
    return residual, np.where(mean == 0, 0.0, slope)


def _distances(curve: Curve, point: Array) -> tuple[Array, Array]:
    """From each row to the curve, in errors, by the tangent at the nearest point.

    The distance is least there, so its derivatives need not follow that point as it moves.
    """
    assert curve.sigma is not None
    names, errors = list(curve.x_sigma), np.column_stack(list(curve.x_sigma.values()))
    values = curve.columns | dict(zip(curve.names, point, strict=True))
    shift = np.zeros(len(curve.y))
    if degree(curve.tree, names) > 1:
        shift = _nearest(curve, values, names[0])
        values[names[0]] = values[names[0]] + shift * errors[:, 0]
    height, slopes = linearise(curve.tree, values, names, curve.y.shape)
    slopes = np.where(errors > 0, slopes * errors, 0.0)
    sd = np.sqrt(curve.sigma**2 + np.sum(slopes**2, axis=1))
    miss = (height - slopes[:, 0] * shift - curve.y) / sd
    for name, slope, error in zip(names, slopes.T, errors.T, strict=True):
        values[name] = curve.columns[name] - miss * slope / sd * error
    return miss, linearise(curve.tree, values, curve.names, curve.y.shape)[1] / sd[:, None]


def _nearest(curve: Curve, values: dict[str, Array], name: str) -> Array:
    """Each row's shift v in errors of x, which minimises σ²v² + (f − y)².

    Gauss–Newton steps, stretched by the secant of the last two, and cut back if they fail.
    """
    assert curve.sigma is not None
    sigma, error = curve.sigma, curve.x_sigma[name]

    def at(rows: NDArray[np.intp], shift: Array) -> tuple[Array, Array]:
        own = values | {key: column[rows] for key, column in curve.columns.items()}
        own[name] = own[name] + shift * error[rows]
        height, slope = linearise(curve.tree, own, [name], rows.shape)
        miss, slope, variance = curve.y[rows] - height, slope[:, 0] * error[rows], sigma[rows] ** 2
        return variance * shift**2 + miss**2, (miss * slope - variance * shift) / (
            variance + slope**2
        )

    shifts, rows = np.zeros(len(error)), np.flatnonzero(error)
    cost, pull = at(rows, shifts[rows])
    stretch = np.ones(len(rows))
    for _ in range(MOST_STEPS):
        moving = np.abs(stretch * pull) > SETTLED
        rows, cost, pull, stretch = rows[moving], cost[moving], pull[moving], stretch[moving]
        if not len(rows):
            break
        trial = shifts[rows] + stretch * pull
        new_cost, new_pull = at(rows, trial)
        # Near the end the cost's fall is lost to rounding, but the pull's is not.
        better = (new_cost < cost) | (np.abs(pull) < SERIES) & (np.abs(new_pull) < np.abs(pull))
        secant = stretch / (1 - new_pull / pull)
        stretch = np.where(better, np.where(secant > 0, np.minimum(secant, 4), 2), stretch / 4)
        shifts[rows[better]] = trial[better]
        cost, pull = np.where(better, new_cost, cost), np.where(better, new_pull, pull)
    return shifts

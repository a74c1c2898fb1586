"""Functions of a fit's parameters, with linearised errors and profile intervals."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from bothways.formula.curve import Curve
from bothways.formula.descent import ResidualFunction, descend
from bothways.formula.unsigned import Squared
from bothways.results import Array, Estimate, LeastSquares, Prediction
from bothways.results.levels import normal_quantile
from bothways.solvers.misfit import residuals_near
from bothways.solvers.nonlinear import effective_dof

# Maps the parameters, and after them the standardised noise of each new reading, to a value and
# its gradient.
type Function = Callable[[Array], tuple[float, Array]]

# A spring of this many sd pulls the quantity aside. Wherever it comes to rest is on the profile.
SPRING = 0.1
GROWTH, FARTHEST = 1.5, 1e7  # of the pull, in sd: past this an interval is open
LEAST_GAIN, STEPS, TOLERANCE = 1e-14, 200, 1e-8
MET, RETRIES = 1e-4, 8  # in sd, what an end may miss the rise by; and the tries to do so


@np.errstate(all="ignore")  # the curve may overflow far from the data
def predicted(fit: LeastSquares, x: Array, value: Array, slopes: Array) -> Prediction:
    """A curve's `value` at `x`, with the error that its `slopes` in the parameters give."""
    factor = fit.cov if fit.factor is None else fit.factor
    sd, naive = (np.linalg.norm(own, axis=1) for own in (slopes @ factor, slopes * fit.sd))
    return Prediction(x, value, sd, naive)


def propagated(
    curve: Curve, fit: LeastSquares, functions: Mapping[str, Function], readings: int = 0
) -> Estimate:
    """An interval ends where χ² has risen by z², or by Student's t² if the noise is estimated."""
    k, own = len(fit.names), np.asarray(fit.cov if fit.factor is None else fit.factor)
    best = np.append(fit.value, np.zeros(readings))
    factor = np.block(
        [[own, np.zeros((k, readings))], [np.zeros((readings, own.shape[1])), np.eye(readings)]]
    )
    found = [function(best) for function in functions.values()]
    value = np.array([own for own, _ in found])
    # A parameter with no error spoils only what depends on it.
    spread = np.array([slopes[slopes != 0] @ factor[slopes != 0] for _, slopes in found])
    spread[~(np.isfinite(spread).all(axis=1) & np.isfinite(value))] = np.nan
    sd = np.linalg.norm(spread, axis=1)

    def ends(level: float) -> Array:
        reach = np.full(len(sd), normal_quantile(level))
        if fit.noise_sd is not None:
            reach = special.stdtrit(effective_dof(curve, fit.dof, own, spread), (1 + level) / 2)
        rows = value[:, None] + np.outer(reach * sd, [-1.0, 1.0])
        if not fit.raised and fit.noise_sd != 0:
            surface = _Surface.of(curve, fit, best, factor)
            for i, function in enumerate(functions.values()):
                if sd[i] > 0:
                    rows[i] = [surface.end(function, side * sd[i], reach[i]) for side in (-1, 1)]
        return np.asarray(rows)

    cov = spread @ spread.T
    return Estimate(
        kind=fit.kind, names=list(functions), value=value, cov=cov, factor=spread, ends=ends
    )


@dataclass(frozen=True, eq=False)
class _Surface:
    """The residuals in coordinates z, and their optimum. `place` gives a z's point and axes."""

    residuals: ResidualFunction
    bounds: Array
    place: Callable[[Array], tuple[Array, Array]]
    best: Array
    least: float

    @classmethod
    def of(cls, curve: Curve, fit: LeastSquares, best: Array, factor: Array) -> "_Surface":
        size = factor.shape[1]
        if not curve.why_no_closed_form:  # χ² is a parabola, so the rows need not be read again
            bounds = np.tile([-np.inf, np.inf], (size, 1))
            unit, zero = np.eye(size), np.zeros(size)
            return cls(lambda z: (z, unit), bounds, lambda z: (best + factor @ z, factor), zero, 0)
        k, size, squared = len(fit.names), len(best), Squared.of(curve)
        curve, first = squared.curve, squared.inward(fit.value)
        own = residuals_near(curve, first, fit.noise_sd or 1.0)

        def place(z: Array) -> tuple[Array, Array]:
            slopes = np.append(squared.slopes(z[:k]), np.ones(size - k))
            return np.append(squared.outward(z[:k]), z[k:]), np.diag(slopes)

        residuals = partial(_with_readings, own, k)
        bounds = np.vstack([curve.bounds, np.tile([-np.inf, np.inf], (size - k, 1))])
        end = descend(residuals, np.append(first, best[k:]), bounds, LEAST_GAIN, STEPS)
        return cls(residuals, bounds, place, end.point, end.cost)

    def end(self, function: Function, sd: float, reach: float) -> float:
        """On the side of the sign of `sd`, where the root of χ²'s rise is `reach`."""
        from scipy.optimize import brentq

        inside, centre = self.best, function(self.place(self.best)[0])[0]

        def pulled(distance: float) -> tuple[float, float, Array]:
            def residuals(z: Array) -> tuple[Array, Array]:
                (own, jacobian), (point, axes) = self.residuals(z), self.place(z)
                value, slopes = function(point)
                stretch = ((value - centre) / sd - distance) / SPRING
                return np.append(own, stretch), np.vstack([jacobian, slopes @ axes / sd / SPRING])

            end = descend(residuals, inside, self.bounds, LEAST_GAIN, STEPS)
            with np.errstate(all="ignore"):  # the quantity may be at its pole
                own = self.residuals(end.point)[0]
            rise = float(np.sqrt(np.maximum(own @ own - self.least, 0)))
            return rise - reach, function(self.place(end.point)[0])[0], end.point

        near, far = 0.0, reach
        for _ in range(RETRIES):
            while (found := pulled(far))[0] < 0:
                if far > FARTHEST:  # either it ran off with the pull, or it has a limit of its own
                    return found[1] if (found[1] - centre) / sd < np.sqrt(far) else np.inf * sd
                near, far, inside = far, GROWTH * far, found[2]
            if not pulled(near)[0] < 0 <= found[0]:
                return np.nan  # the quantity jumps, as when a crossing of a wave is lost
            distance = brentq(lambda distance: pulled(distance)[0], near, far, xtol=TOLERANCE)
            if abs((found := pulled(distance))[0]) < MET:
                break
            # A long pull has leapt to another valley, as onto a width of zero: go on from nearer.
            inside = pulled(near := distance * (1 - MET))[2]
            if not pulled(near)[0] < 0:
                break
        return found[1]


def _with_readings(misfit: ResidualFunction, k: int, point: Array) -> tuple[Array, Array]:
    own, jacobian = misfit(point[:k])
    more = np.eye(len(point))[k:]
    return np.append(own, point[k:]), np.vstack([np.pad(jacobian, ((0, 0), (0, len(more)))), more])

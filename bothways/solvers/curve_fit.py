"""The best fit of a Curve that has no closed form, by the method that its likelihood needs."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from bothways.formula.curve import Curve
from bothways.results import Array, LeastSquares, Prediction
from bothways.solvers.events import maximum_likelihood
from bothways.solvers.fitted_density import FittedDensity
from bothways.solvers.linear.closed_forms import with_estimated_noise, with_known_noise
from bothways.solvers.misfit import Misfit
from bothways.solvers.nonlinear import least_squares
from bothways.solvers.propagation import predicted


def best_fit(
    curve: Curve, start: Mapping[str, float]
) -> tuple[LeastSquares, Callable[[Mapping[str, Array]], Prediction]]:
    """The fit, and what gives its curve at new rows."""
    if curve.events:
        fit = maximum_likelihood(curve, start)
        return fit, FittedDensity(curve, fit)
    fit = least_squares(curve, start) if curve.names else _as_it_stands(curve)
    return fit, partial(_at_new_rows, curve, fit)


def _as_it_stands(curve: Curve) -> LeastSquares:
    none, n = (np.zeros(0), np.zeros((0, 0))), len(curve.y)
    misfit = Misfit.of(curve).rescaled(none[0])
    if curve.noise is not None:
        return with_estimated_noise([], *none, misfit.scale, n)
    chi2 = float(np.sum(misfit(none[0])[0] ** 2)) if curve.is_gaussian else None
    return with_known_noise([], *none, chi2, n)


def _at_new_rows(fitted: Curve, fit: LeastSquares, new: Mapping[str, Array]) -> Prediction:
    curve = fitted.at(new)
    return predicted(fit, curve.places, *curve.linearise(fit.value))

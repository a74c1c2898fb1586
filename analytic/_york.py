"""York's line: a straight line with known, independent errors on both x and y."""

from functools import partial

import numpy as np
from scipy import special

from bothways.analytic._linear import power_rows, prior_in_words
from bothways.analytic._linear_marginals import Normal
from bothways.analytic._linear_solution import Curve, CurveSolution
from bothways.analytic._profiles import profile_interval, summits
from bothways.analytic._ridge import ridge_interval
from bothways.analytic._twofold import Twofold
from bothways.analytic._york_misfit import Misfit
from bothways.quadrature import integrate
from bothways.results import Array, Estimate, Joint, Kind, LeastSquares, Posterior
from bothways.results.levels import normal_quantile
from bothways.validate.linear import Regression

NAMES = ["intercept", "slope"]
VERTICAL = 1e12  # times the data's own slope
NEGLIGIBLE = 33.0  # below the peak, in log density: no chain gets there
MAY_BE_VERTICAL = "The errors on x are so large that the data do not rule out a vertical line."
NO_LINE = "No line of finite slope fits better than a vertical one."


def york(given: Regression) -> CurveSolution:
    n, flat = len(given.y), given.prior_cov is None
    data, both = Misfit.of(given, with_prior=False), Misfit.of(given, with_prior=True)
    slopes = _optima(data)
    modes = slopes if flat else _optima(both)
    least_squares, curve = _least_squares(data, slopes)
    posterior = _posterior(both, modes, flat)
    if posterior.factor is not None and not flat:
        value, factor = Twofold.of(posterior.value[:, None]), Twofold.of(posterior.factor)
        curve = Curve(power_rows(1), value, factor)
    return CurveSolution(
        mle=_estimate("mle", data, slopes),
        map=_estimate("map", both, modes),
        posterior=posterior,
        least_squares=least_squares,
        log_likelihood=data.log_density,
        joint=Joint(NAMES, both.log_density, posterior.draw) if posterior.proper else None,
        n=n,
        prior=prior_in_words(given, NAMES),
        method="quadrature of York's likelihood",
        given=given,
        curve=curve,
    )


def _typical_slope(misfit: Misfit) -> float:
    spans = np.mean(misfit.y**2 + misfit.y_variance), np.mean(misfit.x**2 + misfit.x_variance)
    return float(np.sqrt(spans[0] / spans[1]))


def _optima(misfit: Misfit) -> Array:
    """The deviance's local minima over every direction, best first; none if vertical is best."""
    unit = _typical_slope(misfit)
    if not misfit.x.any() and not misfit.prior_rows.any():
        return np.empty(0)
    steep = np.geomspace(1 / VERTICAL, VERTICAL, 145)
    grid = unit * np.concatenate([-steep, steep, np.tan(np.linspace(-1.55, 1.55, 200))])
    if misfit.prior_rows.any():
        centre = np.linalg.solve(misfit.prior_rows, misfit.prior_target)[1]
        grid = np.append(grid, centre * np.array([-2, 1, 2]))
    grid = np.unique(grid)
    found = summits(lambda slope: -misfit.at_slopes(slope)[3], grid)
    found = found[np.argsort(misfit.at_slopes(found)[2], kind="stable")]
    # Near the vertical, rounding alone makes the derivative change sign.
    finite = (np.abs(found) < 1e-4 * VERTICAL * unit) | misfit.prior_rows.any()
    return np.asarray(found[finite & finite[0]])


def _line(misfit: Misfit, slope: float, linearised: bool) -> tuple[Twofold, Twofold]:
    """(intercept, slope) as a column, and the factor of their covariance."""
    height, (x0, y0) = misfit.at_slopes(np.array([slope]))[0, 0], misfit.centre
    shear = Twofold.of(np.array([[1, -x0], [0, 1]]))
    value = shear @ Twofold.of(np.array([[height + y0], [slope]]))
    return value, shear @ Twofold.of(misfit.factor(height, slope, linearised))


def _least_squares(misfit: Misfit, slopes: Array) -> tuple[LeastSquares, Curve]:
    if not len(slopes):
        nothing = Twofold.of(np.zeros((2, 1)))
        missing = LeastSquares.missing("least_squares", NAMES, "not_converged", NO_LINE)
        return missing, Curve(power_rows(1), nothing, nothing, fixes=lambda rows: False)
    value, factor = _line(misfit, slopes[0], linearised=True)
    chi2, dof = float(misfit.at_slopes(slopes[:1])[2, 0]), len(misfit.x) - 2
    estimate = LeastSquares(
        names=NAMES,
        value=value.hi[:, 0],
        cov=factor.hi @ factor.hi.T,
        factor=factor.hi,
        chi2=chi2,
        dof=dof,
        p_value=float(special.chdtrc(dof, chi2)) if dof else None,
        notes=("York's line for errors on both axes, with his linearised errors.",),
    )
    return estimate, Curve(power_rows(1), value, factor)


def _estimate(kind: Kind, misfit: Misfit, slopes: Array) -> Estimate:
    if not len(slopes):
        return Estimate.missing(kind, NAMES, "not_converged", NO_LINE)
    value, factor = (part.hi for part in _line(misfit, slopes[0], linearised=False))
    ends = partial(_profile_intervals, misfit, slopes, abs(factor[1, 1]))
    cov = factor @ factor.T
    return Estimate(kind=kind, names=NAMES, value=value[:, 0], cov=cov, factor=factor, ends=ends)


def _profile_intervals(misfit: Misfit, slopes: Array, sd: float, level: float) -> Array:
    """Slopes are best + sd·sinh(t), so that a finite range of t reaches the vertical."""
    best, least = slopes[0], misfit.at_slopes(slopes[:1])[2, 0]
    vertical = np.arcsinh(VERTICAL * max(_typical_slope(misfit), sd) / sd)

    def deviance(t: Array) -> Array:
        return np.asarray(misfit.at_slopes(best + sd * np.sinh(t))[2] - least)

    def intercept(t: Array) -> Normal:
        height, precision = misfit.at_slopes(slope := best + sd * np.sinh(t))[:2]
        return Normal(misfit.intercept(height, slope), precision**-0.5)

    def room(t: Array) -> Array:
        return normal_quantile(level) ** 2 - deviance(t)

    # A line that is allowed to be vertical is allowed at both ends.
    optima = np.append(np.arcsinh((slopes - best) / sd), [-vertical, vertical])
    span = profile_interval(
        lambda t: deviance(np.array([t]))[0], level, optima, 1.0, (-vertical, vertical)
    )
    across = ridge_interval(intercept, room, np.linspace(span[0], span[1], 201))
    ends = np.array([across, best + sd * np.sinh(span)])
    return ends * np.where(np.abs(span).max() == vertical, np.inf, 1)


def _posterior(misfit: Misfit, slopes: Array, flat: bool) -> Posterior:
    """exp(−χ²/2) times the prior. χ² levels off towards a vertical line, so a flat prior serves
    only where that level is negligible beside the peak."""
    if flat:
        steep = VERTICAL * _typical_slope(misfit)
        vertical, *least = misfit.at_slopes(np.append(steep, slopes[:1]))[2]
        if not least or (vertical - least[0]) / 2 < NEGLIGIBLE + 1:
            return Posterior.missing("posterior", NAMES, "improper", MAY_BE_VERTICAL)
    starts = np.column_stack([misfit.intercept(misfit.at_slopes(slopes)[0], slopes), slopes])
    ranges = [(-np.inf, np.inf)] * 2
    if flat:
        sd = abs(_line(misfit, slopes[0], linearised=False)[1].hi[1, 1])
        ranges[1] = _peak(misfit, slopes, sd)
        starts = starts[(slopes > ranges[1][0]) & (slopes < ranges[1][1])]
    return integrate(misfit.log_density, NAMES, ranges, starts=starts)


def _peak(misfit: Misfit, slopes: Array, sd: float) -> tuple[float, float]:
    """The slopes beyond which the likelihood is negligible."""
    steps = sd * np.geomspace(1, VERTICAL, 300)
    grid = np.sort(np.concatenate([slopes[0] - steps, slopes, slopes[0] + steps]))
    deviance = misfit.at_slopes(grid)[2]
    within = np.flatnonzero(deviance - deviance.min() < 2 * NEGLIGIBLE)
    return grid[max(within[0] - 1, 0)], grid[min(within[-1] + 1, len(grid) - 1)]

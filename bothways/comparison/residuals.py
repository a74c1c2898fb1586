"""The PyMC model's own residuals, by which a least-squares fit is checked."""

import math
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.basic import MvNormalRV, NormalRV, PoissonRV
from scipy import linalg

from bothways.checking import Residuals, check_least_squares, combine
from bothways.checking.estimates import findings
from bothways.checking.least_squares import CHI2_TOLERANCE
from bothways.inference import Evaluator, Fit, Graphs, Mapped, split
from bothways.results import Array, Check, Estimate, LeastSquares

FAMILIES = NormalRV, MvNormalRV, PoissonRV
WHAT = "least-squares fit"
# In sd: a fit with no closed form is called stationary within this distance of its optimum.
SEARCH_PRECISION = 1e-3
# Two optima further apart than this many sd are different ones, and not one found roughly.
DISTINCT = 0.1

_known: WeakKeyDictionary[Graphs, "_Moments"] = WeakKeyDictionary()


def check_against_model(stated: LeastSquares, best: Estimate, level: float, closed: bool) -> Check:
    """`best` is PyMC's MLE, and `closed` says whether `stated` came from a closed form."""
    lost = ["not_converged" in own.raised for own in (stated, best)]
    if not isinstance(best, Fit) or all(lost) or (any(lost) and closed):
        return Check.skipped(WHAT, "there is no finite optimum to compare it with")
    if any(lost):
        return Check.doubtful(
            f"Least squares finds {findings(stated)}, but PyMC finds {findings(best)}, so neither "
            "is confirmed. Try other starting values."
        )
    density = best.optimum.density
    observed = list(density.graphs.observed)
    if len(observed) != 1 or not isinstance(observed[0].owner.op, FAMILIES):
        return Check.skipped(WHAT, "the model's data are not one Gaussian or Poisson variable")
    # Along a ridge there is no value, and any point of it will do.
    on_ridge = density.parameters(best.optimum.state.point)[0]
    point = np.where(np.isnan(best.value), on_ridge, best.value)
    residuals, remarks = _residuals(best, stated, point), []
    if not closed and (twin := _twin(best, stated, point, residuals)) is not None:
        reason = "PyMC found another optimum that fits equally well, such as a mirror image."
        residuals, remarks = twin, [Check(verdict=None, rows=(), reasons=(reason,))]
    if not (np.isfinite(residuals.chi2) and np.isfinite(residuals.jacobian).all()):
        return Check.skipped(WHAT, "the model's residuals have no derivative at its optimum")
    precision = 0.0 if closed else SEARCH_PRECISION
    return combine([check_least_squares(stated, residuals, level, precision), *remarks])


def _twin(best: Fit, stated: LeastSquares, point: Array, own: Residuals) -> Residuals | None:
    """The residuals at the stated optimum if it is elsewhere and as good, as with A and −A."""
    rows = [best.index(name) for name in stated.names]
    if not (np.abs(stated.value - point[rows]) > DISTINCT * stated.sd).any():
        return None
    elsewhere = point.copy()
    elsewhere[rows] = stated.value
    twin = _residuals(best, stated, elsewhere)
    return twin if abs(twin.chi2 - own.chi2) <= CHI2_TOLERANCE + own.chi2_rounding else None


class _Moments:
    """The observed variable's mean and noise, as functions of the parameters as written."""

    def __init__(self, graphs: Graphs) -> None:
        (rv,) = graphs.observed
        self.family = rv.owner.op
        self.inputs = [graphs.parts.values[free] for free in graphs.free]
        given = self.family.dist_params(rv.owner)
        mean, *noise = graphs.parts.in_values([part.astype("float64") for part in given])
        self.values = Evaluator([mean, *noise])
        # With errors on x, the sd of y depends on the slope. A covariance is taken as fixed.
        self.moving = Mapped(self.inputs, [mean, *noise] if self.is_normal else [mean])
        self.noise_only = set(self.inputs) & set(ancestors(noise)) - set(ancestors([mean]))

    @property
    def is_normal(self) -> bool:
        return isinstance(self.family, NormalRV)


def _residuals(best: Fit, stated: LeastSquares, point: Array) -> Residuals:
    density = best.optimum.density
    graphs, shapes = density.graphs, density.parameters.shapes
    if graphs not in _known:
        _known[graphs] = _Moments(graphs)
    moments = _known[graphs]
    (y,) = (np.asarray(density.data[value], dtype=float) for value in graphs.observed.values())
    given = density.data | split(moments.inputs, shapes, point)
    fitted = np.repeat(
        [variable not in moments.noise_only for variable in moments.inputs],
        [int(np.prod(shape)) for shape in shapes],
    )
    along = split(moments.moving.tangents, shapes, np.eye(len(point))[fitted])
    mean, *noise = moments.values(given)
    slopes = [
        np.broadcast_to(slope, (fitted.sum(), *y.shape))
        for slope in moments.moving.pushed(given, along)
    ]
    values, jacobian, sizes = _whitened(moments, y, mean, noise, slopes)
    names = [name for name, kept in zip(best.names, fitted, strict=True) if kept]
    jacobian = jacobian.reshape(len(names), -1).T
    # A step's place moves no residual until it passes a row. A profile sees that, and no slope can.
    lost = [name for name, own in zip(stated.names, stated.value, strict=True) if np.isnan(own)]
    unseen = np.isin(names, lost) & ~jacobian.any(axis=0)
    on_bound = (np.isnan(best.sd) & np.isfinite(best.value))[fitted] & ("at_bound" in best.raised)
    residuals = Residuals(
        names=names,
        point=point[fitted],
        values=values.ravel(),
        jacobian=jacobian,
        sizes=np.abs(sizes).ravel(),
        held=on_bound & ~unseen,
        unfixed=np.isnan(best.value)[fitted] | unseen,
        noise_known=not moments.noise_only,
        noise=float(np.mean(noise[0])) if moments.is_normal else math.nan,
        expected=None if noise else np.broadcast_to(mean, y.shape).ravel(),
    )
    if "at_bound" in best.raised & stated.raised and np.isnan(stated.sd).all():
        # Least squares claims no error at all, as where a mean count has come down to zero.
        return replace(residuals, held=~residuals.unfixed)
    return residuals


@np.errstate(divide="ignore", invalid="ignore")
def _whitened(
    moments: _Moments, y: Array, mean: Array, noise: list[Any], slopes: list[Array]
) -> tuple[Array, Array, Array]:
    """The residuals, minus their derivatives, and the data, each in units of the noise."""
    if moments.is_normal:
        (sd,) = noise
        values = (y - mean) / sd
        return values, (slopes[0] + values * slopes[1]) / sd, y / sd
    if not noise:
        weight = np.where(mean > 0, mean**-0.5, 0.0)
        return (y - mean) * weight, slopes[0] * weight, y * weight
    root = np.linalg.cholesky(np.squeeze(noise[0]).reshape(y.shape[-1], -1))

    def whiten(array: Array) -> Array:
        columns = array.reshape(-1, len(root)).T
        return np.asarray(linalg.solve_triangular(root, columns, lower=True, check_finite=False).T)

    return whiten(y - mean), whiten(slopes[0]), whiten(y)

"""The rows that lie too far from the curve for chance."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bothways.fitting.columns import Columns
from bothways.formula.curve import Curve
from bothways.formula.descent import column_norms, decompose
from bothways.formula.numeric import linearise
from bothways.formula.tree import GROUP
from bothways.results import Array, Fact, LeastSquares
from bothways.results.rounding import listed
from bothways.solvers.misfit import Misfit

FALSE_ALARMS = 0.01  # the share of sound fits in which a row is named
MOST_NAMED = 10
ROWS_AT_ONCE = 20_000
PINNED = (
    1e-6  # with less of its variance left than this, a row fixes the curve and cannot be tested
)


@dataclass(frozen=True, eq=False)
class Outliers:
    """`pulls` are each row's data minus curve, in errors.

    `places` are the outlying rows among them, worst first, and `distances` say by how many errors
    each misses the fit of the others. If there are `more`, they are no exceptions.
    """

    pulls: Array
    places: NDArray[np.intp]
    distances: Array
    more: bool = False

    def facts(self, columns: Columns, robust: bool) -> list[Fact]:
        if not len(self.places):
            return []
        rows = [f"row {columns.selection.rows[place]}" for place in self.places]
        if columns.groups:
            groups = columns.selection.values[GROUP][self.places].astype(int)
            rows = [
                f"{row} of {columns.groups[own]}" for row, own in zip(rows, groups, strict=True)
            ]
        each = [f"{row} ({far:+.3g} errors)" for row, far in zip(rows, self.distances, strict=True)]
        text = f"{listed(each, MOST_NAMED)}. "
        if self.more:
            text = f"many rows miss the curve, the worst being {listed(each[:3])}. "
            return [Fact("Outliers", text + "Doubt the model or the errors before the rows.")]
        cure = (
            "They count for little in this fit."
            if robust
            else "Check, then --exclude or use --robust."
        )
        return [Fact("Outliers", f"{text}Rows are numbered as in the file. {cure}")]


def if_plainly_none(curve: Curve, fit: LeastSquares) -> Outliers | None:
    """One quick pass over many rows, where a few outliers cannot hide by widening the noise."""
    n, factor = len(curve.y), fit.factor
    is_plain = not (curve.events or curve.poisson or curve.x_sigma) and curve.noise_cov is None
    if n <= ROWS_AT_ONCE or not is_plain or factor is None or fit.raised or fit.noise_sd == 0:
        return None
    sd = np.broadcast_to(fit.noise_sd or curve.rough_sd, n)
    values, pulls = dict(zip(fit.names, fit.value, strict=True)), np.empty(n)
    for rows in (slice(first, first + ROWS_AT_ONCE) for first in range(0, n, ROWS_AT_ONCE)):
        part = values | {name: own[rows] for name, own in curve.columns.items()}
        heights, jacobian = linearise(curve.tree, part, fit.names, pulls[rows].shape)
        pulls[rows], spread = (curve.y[rows] - heights) / sd[rows], jacobian @ factor
        leverage = np.einsum("ij,ij->i", spread, spread) / sd[rows] ** 2
        if not np.all(pulls[rows] ** 2 < _limit(n, None) ** 2 * (1 - leverage)):
            return None
    return Outliers(pulls, np.zeros(0, dtype=np.intp), np.zeros(0))


@np.errstate(divide="ignore", invalid="ignore")  # an exact fit has no noise to divide by
def find_outliers(curve: Curve, fit: LeastSquares, fitted: Array) -> Outliers:
    n, none = len(curve.y), np.zeros(0, dtype=np.intp)
    if not np.isfinite(fit.value).all() or fit.noise_sd == 0 or curve.events:
        return Outliers(np.full(n, np.nan), none, np.zeros(0))
    misfit = Misfit(curve, fit.noise_sd or 1.0)
    misses, jacobian = misfit.rows(fit.value)
    pulls = -misses
    if not (curve.x_sigma or curve.poisson):  # `fitted` has digits that a polynomial's terms lose
        pulls = (curve.y - fitted) / misfit.noise.sd
        misses = misfit.noise.whiten((fitted - curve.y)[:, None])[:, 0]
    if not (np.isfinite(misses).all() and np.isfinite(jacobian).all()):
        return Outliers(pulls, none, np.zeros(0))
    if curve.poisson or curve.robust:  # such a fit is not drawn to its outliers, or needs no help
        far = _poisson_scores(curve.y, fitted) if curve.poisson else pulls
        order = np.argsort(-np.abs(far))[: MOST_NAMED + 1]
        order = order[np.abs(far[order]) > _limit(n, fit.dof if curve.noise else None)]
        return Outliers(pulls, order[:MOST_NAMED], far[order[:MOST_NAMED]], len(order) > MOST_NAMED)
    own, slopes = curve.constants(fit.value)
    return Outliers(
        pulls, *_one_by_one(misfit, np.append(misses, own), np.vstack([jacobian, slopes]), fit.dof)
    )


def _one_by_one(
    misfit: Misfit, misses: Array, jacobian: Array, dof: int
) -> tuple[NDArray[np.intp], Array, bool]:
    """Rosner's procedure: take out the worst row, refit to first order, and look again.

    One bad row drags the curve from the good ones, and widens an estimated noise to hide itself.
    """
    curve, n = misfit.curve, len(misfit.curve.y)
    basis = decompose(jacobian / np.maximum(column_norms(jacobian), np.finfo(float).tiny))[0]
    misses = misses - basis @ (basis.T @ misses)
    # Column i is the way in which an error of row i alone moves the whitened residuals.
    ways = None if curve.noise_cov is None else misfit.noise.whiten(np.diag(misfit.noise.sd))
    whole = np.ones(n) if ways is None else np.sum(ways**2, axis=0)

    def by_row(columns: Array) -> Array:
        return columns[:n] if ways is None else ways.T @ columns[:n]

    variance = whole - np.sum(by_row(basis) ** 2, axis=1)
    places, distances, count, tries = [], [], 0, min(max(dof // 3, 1), MOST_NAMED) + 1
    for left in range(dof - 1, max(dof - 1 - tries, 0), -1):
        scores = np.where(variance > PINNED * whole, -by_row(misses) / np.sqrt(variance), 0)
        places.append(worst := int(np.argmax(np.abs(scores))))
        way = np.zeros(len(misses))
        way[:n] = np.arange(n) == worst if ways is None else ways[:, worst]
        way -= basis @ (basis.T @ way)
        way /= np.linalg.norm(way)
        misses, basis = misses - way * (way @ misses), np.column_stack([basis, way])
        variance = variance - by_row(way) ** 2
        noise = np.sqrt(misses @ misses / left) if curve.noise else 1.0
        distances.append(scores[worst] / noise)
        # A later step tests rows that were picked to agree, so it is held to a stricter limit.
        if abs(distances[-1]) > _limit(n * len(places) ** 2, left if curve.noise else None):
            count = len(places)
        elif not curve.noise and not np.abs(scores).max() > 2:
            break
        if curve.noise and noise < PINNED:
            break
    shown = min(count, MOST_NAMED)
    return np.array(places[:shown], dtype=np.intp), np.array(distances[:shown]), count == tries


def _limit(tests: int, dof: int | None) -> float:
    tail = FALSE_ALARMS / tests / 2
    return float(-special.ndtri(tail) if dof is None else -special.stdtrit(dof, tail))


def _poisson_scores(counts: Array, mean: Array) -> Array:
    """The Gaussian deviations that are as unlikely as these counts."""
    above = np.where(counts > 0, special.pdtrc(counts - 1, mean), 1)
    tail = np.clip(np.minimum(above, special.pdtr(counts, mean)), np.finfo(float).tiny, 0.5)
    return np.asarray(-special.ndtri(tail) * np.sign(counts - mean))

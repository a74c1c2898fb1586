"""Finding group effects and the scales that govern them, from the model's gradients.

A funnel is a set of coordinates whose width is a power of another. Whatever is found here only
chooses the coordinates to sample in, so a mistake can cost time but cannot change the posterior.
"""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from pytensor.graph.traversal import ancestors
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu
from scipy.special import log_expit

from bothways.inference.model.density import Density, Mask, Rows
from bothways.results import Array

# Each effect, and each scale that is tried, costs a few gradients and a row of the model's length.
MOST_EFFECTS, MOST_SCALES = 20_000, 2000
VALUES_PER_BATCH = 1_000_000
# A gradient that changes by less than this share of itself has only been rounded.
ROUNDING = 1e-11
# In sd: the step of a difference of gradients, and the distance at which a width is measured.
SHORT, WIDE = 1e-3, 0.5
WIDTH_ROUNDS, CENTRING_ROUNDS = 8, 6
# How unequal the powers above and below the start may be: of a prior's width, and of a factor.
ROUGHLY, EXACTLY = 0.3, 0.02
LEAST_POWER = 0.2
NUDGE = 1e-3
# Fewer single numbers than this under one factor are a formula, such as A·sin(ωt + φ).
FEWEST_SINGLES = 3


@dataclass(frozen=True)
class Effects:
    """`own` are the effects' coordinates, parents first. Matrices have a row for each of them.

    At `origin` each has a prior of this `precision` and is at its location. That moves by `parents`
    times the change of the coordinates. The log precisions of the prior, and of the data, move by
    `prior_powers` and `data_powers` times the change of the `logarithms`.

    The `correlated` effects are left as they are written, so `own` may be empty.
    """

    own: Rows
    non_centred: Mask
    origin: Array
    precision: Array
    parents: sparse.csr_array
    prior_powers: sparse.csr_array
    data_powers: sparse.csr_array
    correlated: Rows

    @property
    def scales(self) -> Rows:
        return np.union1d(self.prior_powers.indices, self.data_powers.indices)


def logarithms(density: Density, points: Array) -> Array:
    """The coordinates, except that one between two bounds is the log of its share of the range."""
    return np.where(density.resolution > 0, log_expit(points), points)


def find_effects(density: Density) -> Effects | None:
    """PyMC starts each effect at its prior's centre, and so the prior is measured there."""
    variables, sizes = density.graphs.free, np.bincount(density.owners)
    parents = [
        [j for j, other in enumerate(variables) if other in above]
        for above in (set(ancestors(rv.owner.inputs)) for rv in variables)
    ]
    is_scale = np.isin(density.owners, list(chain(*parents))) & density.logarithmic
    has_parents = np.array(list(map(bool, parents)))[density.owners] & ~is_scale
    tried = np.flatnonzero(density.logarithmic | (sizes[density.owners] == 1))
    tried = tried[np.argsort(sizes[density.owners[tried]], kind="stable")][:MOST_SCALES]
    with np.errstate(all="ignore"):
        factors, noises = _likelihood_powers(density, has_parents, tried)
        is_scaled = np.isin(density.owners, density.owners[factors.any(axis=1)])
        own = np.flatnonzero((has_parents | is_scaled) & np.isfinite(density.start))
        if not 0 < len(own) <= MOST_EFFECTS:
            return None
        # Larger variables come last, where they leave a Cholesky factor sparse.
        own = own[np.argsort(sizes[density.owners[own]], kind="stable")]
        if (prior := _prior(density.of("prior"), own, tried)) is None:
            return None
        origin, precision, pulls, widths = prior
        correlated = _correlated(density.of("prior"), origin, own, pulls)
    non_centred = ~widths.any(axis=1)
    powers = np.where(non_centred[:, None], -2 * factors[own], widths)
    correlated = np.isin(density.owners[own], density.owners[own[correlated]])
    powers[correlated] = 0
    # No effect may be the scale of another.
    is_outer = ~np.isin(density.owners[tried], density.owners[own[powers.any(axis=1)]])
    powers, noises = powers * is_outer, noises[own] * is_outer
    kept = np.flatnonzero(np.isin(density.owners[own], density.owners[own[powers.any(axis=1)]]))

    def by_coordinate(matrix: Array) -> sparse.csr_array:
        rows, columns = np.nonzero(matrix[kept])
        entries = matrix[kept[rows], columns], (rows, tried[columns])
        return sparse.csr_array(entries, shape=(len(kept), density.size))

    return Effects(
        own[kept],
        non_centred[kept],
        origin,
        precision[kept],
        pulls[kept],
        by_coordinate(powers),
        by_coordinate(noises),
        own[correlated],
    )


def hessian_rows(density: Density, point: Array, own: Rows, steps: Array) -> sparse.csr_array:
    """The rows of the cost's Hessian for the coordinates `own`, at one gradient each."""
    slope = density(point[None])[1]
    steps = (point[own] + steps) - point[own]
    found = []
    for batch in np.array_split(np.arange(len(own)), 1 + len(own) * len(point) // VALUES_PER_BATCH):
        probes = np.tile(point, (len(batch), 1))
        probes[np.arange(len(batch)), own[batch]] += steps[batch]
        change = density(probes)[1] - slope
        rows, columns = np.nonzero(np.abs(change) > ROUNDING * np.abs(slope))
        found.append((change[rows, columns] / steps[batch[rows]], batch[rows], columns))
    entries, rows, columns = map(np.concatenate, zip(*found, strict=True))
    return sparse.csr_array((entries, (rows, columns)), shape=(len(own), len(point)))


def conditionals(
    hessian: sparse.csr_array, own: Rows, slope: Array
) -> tuple[Array, sparse.csr_array, Array] | None:
    """A quadratic cost as one Gaussian after another, each given the coordinates before it.

    For each of `own`: its precision, its mean's slope in those coordinates, and how far its mean
    lies from the point where the cost has this `slope`. None if a precision is not positive.
    """
    count, size = hessian.shape
    # Elimination runs from the last to the first. The other columns ride along under an identity.
    order = np.r_[own[::-1], np.setdiff1d(np.arange(size), own)]
    places, entries = np.argsort(order), hessian.tocoo()
    rest = np.arange(count, size + 1)
    rows = np.r_[count - 1 - entries.row, np.arange(count), rest]
    columns = np.r_[places[entries.col], np.full(count, size), rest]
    values = np.r_[entries.data, slope[::-1], np.ones(len(rest))]
    if (factor := _factor(sparse.csc_array((values, (rows, columns))))) is None:
        return None
    upper = factor.U.tocoo()
    precision = factor.U.diagonal()[:count]
    if not (precision > 0).all() or not np.isfinite(upper.data).all():
        return None
    beyond = (upper.row < count) & (upper.col > upper.row)
    rows, columns = upper.row[beyond], upper.col[beyond]
    slopes, is_shift = -upper.data[beyond] / precision[rows], columns == size
    shift = np.bincount(rows[is_shift], slopes[is_shift], count)
    where = count - 1 - rows[~is_shift], order[columns[~is_shift]]
    return precision[::-1], sparse.csr_array((slopes[~is_shift], where), (count, size)), shift[::-1]


def spreading(parents: sparse.csr_array, own: Rows) -> SuperLU:
    """Solves for the effects from their departures from their locations; transposed, for slopes."""
    return _factor(sparse.csc_array(sparse.eye_array(len(own)) - parents[:, own]))


def _factor(matrix: sparse.csc_array) -> SuperLU | None:
    """With no pivoting. None if that fails."""
    try:
        factor = splu(matrix, "NATURAL", diag_pivot_thresh=0, options={"SymmetricMode": True})
    except RuntimeError:
        return None
    in_order = np.arange(matrix.shape[0])
    return (
        factor if (factor.perm_r == in_order).all() and (factor.perm_c == in_order).all() else None
    )


def _shifted(density: Density, point: Array, tried: Rows) -> tuple[Array, Array]:
    """Points (2, tried, k) with one coordinate 1 lower or higher, and how its logarithm changes."""
    points = np.tile(point, (2, len(tried), 1))
    points[:, np.arange(len(tried)), tried] += [[-1], [1]]
    change = logarithms(density, points) - logarithms(density, point)
    return points, change[:, np.arange(len(tried)), tried, None]


def _steady(powers: Array, tolerance: float) -> Array:
    """Of powers (2, tried, effect), those that are alike on both sides, as (effect, tried)."""
    below, above = powers
    steady = (np.abs(below - above) < tolerance * np.abs(below)) & (np.abs(below) > LEAST_POWER)
    # Powers are nearly always whole or halves, and neighbours that agree exactly are faster.
    halves = np.round(2 * below) / 2
    return np.where(steady, np.where(np.abs(below - halves) < 0.1, halves, below), 0.0).T


def _likelihood_powers(density: Density, has_parents: Mask, tried: Rows) -> tuple[Array, Array]:
    """For each coordinate, the powers of those `tried` that multiply it, and that weigh its data.

    Where z is 0, the likelihood does not change with τ in τ·z, but its slope in z grows as τ.
    """
    factors, noises = np.zeros((2, density.size, len(tried)))
    sizes = np.bincount(density.owners)[density.owners]
    at_zero = (density.start == 0) & ~density.logarithmic
    members = (
        density.owners == np.unique(density.owners[at_zero & (sizes > 1) | has_parents])[:, None]
    )
    # Effects that are written one by one are tried together.
    if (singles := at_zero & (sizes == 1) & ~has_parents).sum() >= FEWEST_SINGLES:
        members = np.vstack([members, singles])
    if not len(members) or not len(tried):
        return factors, noises
    likelihood = density.of("mle")
    points = (
        density.start + NUDGE * np.random.default_rng(0).uniform(0.5, 1, density.size) * ~members
    )
    for own, point, slope in zip(members, points, likelihood(points)[1], strict=True):
        idle = (slope[tried] == 0) & at_zero[own].all()
        others = density.owners[own, None] != density.owners[tried]
        if not (idle & others).any() and not has_parents[own].any():
            continue
        shifted, change = _shifted(density, point, tried)
        slopes = likelihood(shifted.reshape(-1, density.size))[1].reshape(shifted.shape)
        powers = _steady(np.log(slopes[..., own] / slope[own]) / change, EXACTLY) * others
        factors[own] = powers * idle
        noises[own] = powers * (~idle & density.logarithmic[tried])
    factors[singles] *= np.count_nonzero(factors[singles], axis=0) >= FEWEST_SINGLES
    return factors, noises


def _prior(
    prior: Density, own: Rows, tried: Rows
) -> tuple[Array, Array, sparse.csr_array, Array] | None:
    """The start with the effects at their locations, their precisions, parents and powers."""
    start = prior.start.copy()
    # A start that is off the prior's peak, as a log-normal's is, would tie locations to scales.
    for _ in range(CENTRING_ROUNDS):
        steps, slope = 1e-6 * np.maximum(np.abs(start[own]), 1), prior(start[None])[1][0, own]
        if (found := conditionals(hessian_rows(prior, start, own, steps), own, slope)) is None:
            return None
        rough, parents, shift = found
        spread = spreading(parents, own)
        start[own] += spread.solve(shift)
        if (np.abs(shift) * np.sqrt(rough) < SHORT).all():
            break
    shifted, change = _shifted(prior, start, tried)
    points = np.vstack([start, *shifted])
    # The effects go along with their locations.
    points[:, own] = start[own]
    points[:, own] += spread.solve(parents @ (points - start).T).T
    precision = _precisions(prior, points, own, spread, rough)
    if not (precision[0] > 0).all():
        return None
    powers = np.log(precision[1:] / precision[0]).reshape(2, len(tried), len(own)) / change
    return start, precision[0], parents, _steady(powers, ROUGHLY) * ~np.isin(tried, own)


def _correlated(prior: Density, origin: Array, own: Rows, parents: sparse.csr_array) -> Mask:
    """The effects whose pull on each other is a parameter, as under an LKJ prior.

    Their location is not linear, and measuring them from a wrong one makes a funnel worse.
    """
    shift = np.full(len(origin), WIDE)
    shift[own] = 0
    shift[own] = spreading(parents, own).solve(parents @ shift)
    hessian = hessian_rows(prior, origin + shift, own, 1e-6 * np.maximum(np.abs(origin[own]), 1))
    if (found := conditionals(hessian, own, np.zeros(len(own)))) is None:
        return np.zeros(len(own), dtype=bool)
    return np.asarray(abs(found[1] - parents)[:, own].sum(axis=1) > EXACTLY)


def _precisions(prior: Density, points: Array, own: Rows, spread: SuperLU, rough: Array) -> Array:
    """From the slopes half an sd to either side, which serves for a corner or heavy tails too."""
    precision = np.tile(rough, (len(points), 1))
    for _ in range(WIDTH_ROUNDS):
        reach = WIDE / np.sqrt(np.where(precision > 0, precision, rough))
        probes = np.array([points, points])
        probes[:, :, own] += np.multiply.outer([1, -1], spread.solve(reach.T).T)
        ahead, behind = prior(probes.reshape(-1, prior.size))[1].reshape(probes.shape)[:, :, own]
        last, precision = precision, spread.solve((ahead - behind).T, "T").T / (2 * reach)
        if not (np.abs(precision / last - 1) > 0.02).any():
            break
    return precision

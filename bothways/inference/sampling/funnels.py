"""Coordinates in which a hierarchical model has no funnel, however it is written.

Each effect is measured from its mean given the earlier coordinates, in its sd given them. Where the
data say little about it, that is the non-centred form, and where they say much, the centred one.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from bothways.inference.compile.native import as_kernel
from bothways.inference.compile.standardised import ROWS_EACH, standardised
from bothways.inference.model.density import Density, Rows
from bothways.inference.sampling.coordinates import Compiled, Written
from bothways.inference.sampling.effects import (
    SHORT,
    Effects,
    conditionals,
    hessian_rows,
    logarithms,
    spreading,
)
from bothways.results import Array

# With more entries than this in the likelihood's Hessian, effects are taken one at a time.
MOST_ENTRIES = 500_000
# A prior with heavy tails pulls a far effect less than a normal one would, down to this share.
LEAST_PULL = 1e-6


@dataclass(frozen=True)
class Funnel:
    """The numbers of `compile.standardised`. `order` has the outer coordinates, then the rest."""

    density: Density
    order: Rows
    bounded: Rows
    matrix: sparse.csr_array
    constants: Array
    given: Array

    @property
    def outer(self) -> Rows:
        return self.order[: len(self.order) - len(self.given)]

    @cached_property
    def kernel(self) -> Compiled:
        return self._compiled(Written(self.density))

    def points(self, u: Array) -> tuple[Array, Array]:
        """The model's own coordinates for rows of `u`, and the log Jacobians."""
        minus_jacobian, minus_points = self._compiled(None)(u)
        return -minus_points, -minus_jacobian

    def coordinates(self, point: Array) -> Array:
        """The inverse, for one point."""
        m, (p, q, non_centred) = len(self.outer), self.given.T
        inputs = np.r_[point[self.order], logarithms(self.density, point)[self.outer[self.bounded]]]
        root = np.exp((self.matrix @ inputs + self.constants)[::ROWS_EACH] / 2)
        effects = inputs[m : len(point)]
        effects /= np.where(non_centred, root, 1.0)
        _, exponent, location, pull = (
            (self.matrix @ inputs + self.constants).reshape(-1, ROWS_EACH).T
        )
        p, w = p * root**2, np.exp(exponent)
        u = (effects - (p * location + w * pull) / (p + w * q)) * np.sqrt(p + w * q)
        return np.asarray(np.r_[inputs[:m], u])

    def _compiled(self, around: Compiled | None) -> Compiled:
        indices = self.order, self.bounded, self.matrix.indptr, self.matrix.indices
        return Compiled(
            as_kernel(standardised).address,
            *map(len, (self.outer, self.given, self.bounded)),
            *(np.ascontiguousarray(array, dtype=np.int64) for array in indices),
            *map(np.ascontiguousarray, (self.matrix.data, self.constants, self.given)),
            around=around,
        )


def funnel_at(density: Density, effects: Effects, point: Array) -> Funnel | None:
    """Fitted to the likelihood's curvature at `point`. None if that cannot be measured."""
    own, parents = effects.own, effects.parents
    logs, first_logs = logarithms(density, point), logarithms(density, effects.origin)
    exponent = effects.prior_powers @ (logs - first_logs)
    # The model's coordinates are `factor` times the values in which the likelihood is quadratic.
    factor = np.ones(density.size)
    factor[own] = np.where(effects.non_centred, np.exp(exponent / 2), 1.0)
    values = point / factor
    locations = effects.origin[own] - parents @ effects.origin
    departure = values[own] - locations - parents @ values
    p = effects.precision * np.exp(exponent)

    likelihood = density.of("mle")
    slope = likelihood(point[None])[1][0, own] * factor[own]
    prior_slope = density(point[None])[1][0, own] * factor[own] - slope
    pulled = spreading(parents, own).solve(prior_slope, "T") / (p * departure)
    # Near its location, an effect says nothing of its prior's tails.
    p *= np.where(p * departure**2 > 1, np.clip(pulled, LEAST_PULL, 1), 1.0)

    curvature = hessian_rows(likelihood, point, own, SHORT * factor[own] / np.sqrt(p)).tocoo()
    curvature.data *= factor[own[curvature.row]] * factor[curvature.col]
    is_diagonal = curvature.col == own[curvature.row]
    curvature.data[is_diagonal] = np.abs(curvature.data[is_diagonal])
    departures = sparse.eye_array(density.size, format="csr")[own] - parents
    weighted = (departures[:, own].T * p).tocsr()
    # The scales act through the precisions, and not through the means.
    whole = ~np.isin(curvature.col, effects.scales)
    apart = whole & (is_diagonal | ~np.isin(curvature.col, own))
    for kept in (whole, apart, is_diagonal)[curvature.nnz > MOST_ENTRIES :]:
        entries = curvature.data[kept], (curvature.row[kept], curvature.col[kept])
        hessian = sparse.csr_array(entries, curvature.shape) + weighted @ departures
        if (found := conditionals(hessian, own, slope + weighted @ departure)) is not None:
            break
    else:
        return None
    precision, slopes, shift = found
    # What is not the prior's is put down to the data.
    pulls = slopes * precision[:, None] - parents * p[:, None]
    pull = precision * (values[own] + shift - slopes @ values) - p * locations
    constants = (
        -(effects.prior_powers @ first_logs),
        -(effects.data_powers @ logs),
        locations,
        pull,
    )
    given = np.column_stack(
        [p / np.exp(exponent), np.maximum(precision - p, 0), effects.non_centred.astype(float)]
    )
    matrices = effects.prior_powers, effects.data_powers, parents, pulls
    return _assembled(density, effects, matrices, np.column_stack(constants).ravel(), given)


def _assembled(
    density: Density,
    effects: Effects,
    matrices: tuple[sparse.sparray, ...],
    constants: Array,
    given: Array,
) -> Funnel:
    """Interleaves the rows, and numbers the columns as the kernel does."""
    order = np.r_[np.setdiff1d(np.arange(density.size), effects.own), effects.own]
    places = np.argsort(order)
    bounded = effects.scales[density.resolution[effects.scales] > 0]
    of_logarithms = places.copy()
    of_logarithms[bounded] = density.size + np.arange(len(bounded))
    pieces = [matrix.tocoo() for matrix in matrices]
    numbering = of_logarithms, of_logarithms, places, places
    rows = np.concatenate([ROWS_EACH * piece.row + i for i, piece in enumerate(pieces)])
    columns = np.concatenate([own[piece.col] for own, piece in zip(numbering, pieces, strict=True)])
    entries = np.concatenate([piece.data for piece in pieces]), (rows, columns)
    matrix = sparse.csr_array(entries, shape=(len(constants), density.size + len(bounded)))
    return Funnel(density, order, places[bounded], matrix, constants, given)

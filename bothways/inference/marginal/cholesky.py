"""H = L·D·Lᵀ for a batch of sparse matrices of one pattern, and their Gaussians."""

from functools import cached_property
from typing import Any

import numba
import numpy as np
from scipy import sparse

from bothways.inference.marginal.sparsity import Sparsity
from bothways.inference.model.density import Mask, Rows
from bothways.results import Array


class Cholesky:
    """`entries` has a row for each matrix. The covariance is the matrix's inverse.

    Where a matrix is not `positive`, this is the factor of another that is, with the signs of
    some pivots turned: it still gives a step downhill.
    """

    def __init__(self, sparsity: Sparsity, entries: Array) -> None:
        self.sparsity, self.entries = sparsity, entries
        self._factor = np.zeros((len(entries), len(sparsity.below)))
        self._factor[:, sparsity.places] = entries
        self._pattern = sparsity.starts, sparsity.below
        self.positive: Mask = _factorise(*self._pattern, self._factor)
        self._pivots = self._factor[:, sparsity.starts[:-1]]

    @property
    def log_det(self) -> Array:
        return np.where(self.positive, np.log(self._pivots).sum(axis=1), np.nan)

    @cached_property
    def diagonal(self) -> Array:
        """Of each matrix."""
        sparsity = self.sparsity
        return self.entries[:, np.flatnonzero(sparsity.first == sparsity.second)[sparsity.rank]]

    @property
    def inflation(self) -> Array:
        """By how much cancellation has magnified the rounding of the worst pivot."""
        return np.asarray((self.diagonal[:, self.sparsity.order] / self._pivots).max(axis=1))

    @property
    def variances(self) -> Array:
        return self._inverse[:, self.sparsity.starts[self.sparsity.rank]]

    @property
    def covariances(self) -> Array:
        """At the matrix's own entries."""
        return self._inverse[:, self.sparsity.places]

    def solve(self, right: Array, which: Rows | None = None) -> Array:
        """H⁻¹ times each row of `right`. `which` says whose H; by default they go in turn."""
        which = np.arange(len(right)) if which is None else which
        work = np.ascontiguousarray(right[:, self.sparsity.order], dtype=float)
        _forward(*self._pattern, self._factor, which, work)
        return self._backward(work / self._pivots[which], which)

    def draw(self, normals: Array, which: Rows | None = None) -> Array:
        """Rows of standard normal numbers, given the covariance of the matrices `which`."""
        which = np.arange(len(normals)) if which is None else which
        return self._backward(normals / np.sqrt(self._pivots[which]), which)

    def variances_of(self, weights: sparse.csr_array, which: int = 0) -> Array:
        """Of the sums that the rows of `weights` make, under one of the matrices."""
        weights = sparse.csr_array(weights)
        found = np.asarray(weights.power(2) @ self.variances[which])
        if not self.sparsity.is_diagonal:
            several = np.flatnonzero(np.diff(weights.indptr) > 1)
            own = weights[several]
            rows = own.indptr.astype(np.intp), self.sparsity.rank[own.indices], own.data
            found[several] = _quadratic_forms(*self._pattern, self._factor[which], *rows)
        return found

    @cached_property
    def _inverse(self) -> Array:
        return np.asarray(_selected_inverse(*self._pattern, self._factor))

    def _backward(self, work: Array, which: Rows) -> Array:
        work = np.ascontiguousarray(work)
        _backward(*self._pattern, self._factor, which, work)
        return work[:, self.sparsity.rank]


compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


@compiled  # type: ignore[untyped-decorator]
def _factorise(starts: Any, below: Any, factors: Any) -> Any:
    """In place: each column's pivot, then its part of L."""
    positive = np.ones(len(factors), np.bool_)
    for i, factor in enumerate(factors):
        for column in range(len(starts) - 1):
            top, end = starts[column], starts[column + 1]
            positive[i] &= 0 < factor[top] < np.inf
            factor[top] = abs(factor[top])
            for a in range(top + 1, end):
                share, place = factor[a] / factor[top], starts[below[a]]
                for b in range(a, end):
                    while below[place] != below[b]:
                        place += 1
                    factor[place] -= share * factor[b]
                factor[a] = share
    return positive


@compiled  # type: ignore[untyped-decorator]
def _selected_inverse(starts: Any, below: Any, factors: Any) -> Any:
    """The inverse on the factor's pattern, by Takahashi's recursion."""
    inverses = np.zeros_like(factors)
    for i, factor in enumerate(factors):
        inverse = inverses[i]
        for column in range(len(starts) - 2, -1, -1):
            top, end = starts[column], starts[column + 1]
            for a in range(top + 1, end):
                place = starts[below[a]]
                inverse[a] -= inverse[place] * factor[a]
                for b in range(a + 1, end):
                    while below[place] != below[b]:
                        place += 1
                    inverse[a] -= inverse[place] * factor[b]
                    inverse[b] -= inverse[place] * factor[a]
            inverse[top] = 1 / factor[top]
            for a in range(top + 1, end):
                inverse[top] -= inverse[a] * factor[a]
    return inverses


@compiled  # type: ignore[untyped-decorator]
def _forward(starts: Any, below: Any, factors: Any, which: Any, work: Any) -> None:
    for i, x in enumerate(work):
        for column in range(len(x)):
            for a in range(starts[column] + 1, starts[column + 1]):
                x[below[a]] -= factors[which[i], a] * x[column]


@compiled  # type: ignore[untyped-decorator]
def _backward(starts: Any, below: Any, factors: Any, which: Any, work: Any) -> None:
    for i, x in enumerate(work):
        for column in range(len(x) - 1, -1, -1):
            for a in range(starts[column] + 1, starts[column + 1]):
                x[column] -= factors[which[i], a] * x[below[a]]


@compiled  # type: ignore[untyped-decorator]
def _quadratic_forms(
    starts: Any, below: Any, factor: Any, offsets: Any, columns: Any, weights: Any
) -> Any:
    """wᵀH⁻¹w for each sparse row w. L⁻¹w is zero except on the ways up the elimination tree."""
    forms, x = np.zeros(len(offsets) - 1), np.zeros(len(starts) - 1)
    seen, reached = np.full(len(x), -1), np.empty(len(x), np.intp)
    for row in range(len(forms)):
        count = 0
        for place in range(offsets[row], offsets[row + 1]):
            column = columns[place]
            x[column] = weights[place]
            while seen[column] != row:
                seen[column], reached[count] = row, column
                count += 1
                column = below[min(starts[column] + 1, starts[column + 1] - 1)]
        for column in np.sort(reached[:count]):
            for a in range(starts[column] + 1, starts[column + 1]):
                x[below[a]] -= factor[a] * x[column]
            forms[row] += x[column] ** 2 / factor[starts[column]]
            x[column] = 0.0
    return forms

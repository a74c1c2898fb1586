"""Where a symmetric matrix has entries: its factor's pattern, and the fewest probes to read it."""

from typing import Any

import numba
import numpy as np
from scipy import sparse

from bothways.inference.model.dependence import Indices


class Sparsity:
    """The elements are eliminated in `order`, those with the fewest neighbours first.

    In that order, column j of the factor has the rows `below[starts[j]:starts[j + 1]]`, of which
    the first is j. The matrix's own entries, of one triangle, are at `first` and `second` as the
    caller numbers them, and go to `places` in the factor. Entry (first, second) is element `first`
    of the matrix times the sum of the axes that have the `colour` of `second`.
    """

    def __init__(self, coupling: sparse.csr_array) -> None:
        self.size: int = coupling.shape[0]
        full = sparse.csr_array(coupling + sparse.eye_array(self.size, dtype=bool))
        self.order: Indices = np.argsort(np.diff(full.indptr), kind="stable")
        ordered = sparse.csr_array(full[self.order][:, self.order])
        ordered.sort_indices()
        offsets, neighbours = ordered.indptr.astype(np.intp), ordered.indices.astype(np.intp)
        self.starts, self.below = _filled(offsets, neighbours)
        own = np.repeat(np.arange(self.size), np.diff(offsets))
        early, late = own[neighbours >= own], neighbours[neighbours >= own]
        columns = np.repeat(np.arange(self.size), np.diff(self.starts))
        self.places = np.searchsorted(columns * self.size + self.below, early * self.size + late)
        self.first, self.second = self.order[early], self.order[late]
        self.rank: Indices = np.argsort(self.order)
        self.colour: Indices = _coloured(offsets, neighbours)[self.rank]
        self.colours = int(self.colour.max(initial=-1)) + 1

    @property
    def is_diagonal(self) -> bool:
        return len(self.below) == self.size

    @property
    def work(self) -> float:
        """About how many operations one factorisation takes."""
        return float(np.square(np.diff(self.starts), dtype=float).sum())


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _filled(offsets: Any, neighbours: Any) -> tuple[Any, Any]:
    """The factor's pattern, by walks up the elimination tree: first to count, then to fill."""
    size = len(offsets) - 1
    parent, starts = np.full(size, -1), np.zeros(size + 1, np.intp)
    below = np.empty(0, np.intp)
    for is_filling in (False, True):
        seen, count = np.full(size, -1), np.ones(size, np.intp)
        for row in range(size):
            seen[row] = row
            if is_filling:
                below[starts[row]] = row
            for column in neighbours[offsets[row] : offsets[row + 1]]:
                while column < row and seen[column] != row:
                    if is_filling:
                        below[starts[column] + count[column]] = row
                    seen[column] = row
                    count[column] += 1
                    if parent[column] < 0:
                        parent[column] = row
                    column = parent[column]
        if not is_filling:
            starts[1:] = np.cumsum(count)
            below = np.empty(starts[-1], np.intp)
    return starts, below


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _coloured(offsets: Any, neighbours: Any) -> Any:
    """Greedy colours, such that in each row no other entry shares one with those to its right.

    The entries to the left are read from their own rows, so a full row costs just one colour.
    """
    size = len(offsets) - 1
    colour, barred = np.zeros(size, np.intp), np.full(size + 1, -1)
    for column in range(size - 1, -1, -1):
        for row in neighbours[offsets[column] : offsets[column + 1]]:
            place = offsets[row + 1] - 1
            while place >= offsets[row] and neighbours[place] >= max(row, column + 1):
                barred[colour[neighbours[place]]] = column
                place -= 1
        while barred[colour[column]] == column:
            colour[column] += 1
    return colour

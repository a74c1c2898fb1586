"""What a chunk of experiments gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bothways.inference import Mask, Rows
from bothways.results import Array


@dataclass
class Outcomes:
    """A row an experiment, NaN until it is filled in.

    `doubtful` marks chains that mixed badly, and `refusals` says why a sampler would not run.
    """

    estimates: Array
    errors: Array
    intervals: Array
    ranks: Array
    bounded: Mask
    doubtful: Mask
    refusals: NDArray[np.object_]

    @classmethod
    def empty(cls, count: int, width: int) -> Self:
        estimates, errors = np.full((2, count, width), np.nan)
        intervals, ranks = np.full((count, width, 2), np.nan), np.full((count, width + 1), np.nan)
        bounded, doubtful = np.zeros((2, count), dtype=bool)
        return cls(estimates, errors, intervals, ranks, bounded, doubtful, np.full(count, None))

    @classmethod
    def joined(cls, parts: Sequence["Outcomes"]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def forget(self, rows: Rows) -> None:
        self.estimates[rows] = self.errors[rows] = self.intervals[rows] = np.nan
        self.bounded[rows] = False

    def take(self, rows: Rows) -> "Outcomes":
        return Outcomes(*(array[rows] for array in vars(self).values()))

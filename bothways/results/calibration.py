"""The outcome of simulation-based calibration."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bothways.results.display import Block, Heading, Result
from bothways.results.levels import Array
from bothways.results.verdict import Check, Verdict


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Calibration(Result):
    """`ranks` (n, k) counts, for each truth, how many of `draws` posterior draws lie below it.

    If all is well the ranks are uniform, and each column of `ecdf`, their cumulative share at
    `grid`, stays inside `band`, whose rows are (low, high).
    """

    names: list[str]
    ranks: NDArray[np.int64]
    draws: int
    grid: Array
    ecdf: Array
    band: Array
    check: Check
    labels: Mapping[str, str] = field(default_factory=dict)

    @property
    def verdict(self) -> Verdict | None:
        return self.check.verdict

    def blocks(self) -> list[Block]:
        about = (
            f"{len(self.ranks):,} truths were drawn from the prior, and each was ranked among "
            f"{self.draws} posterior draws. With the right model and sampler the ranks are uniform."
        )
        return [Heading("Simulation-based calibration"), about, *self.check.blocks()]

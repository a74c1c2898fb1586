"""An estimate of very many parameters, which builds its covariance matrix only when asked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bothways.errors import InputError
from bothways.results.blocks import Block
from bothways.results.estimate import Estimate, Kind
from bothways.results.levels import DEFAULT_LEVEL, Array

type Indices = NDArray[np.intp]

LARGEST_MATRIX = 5000
ROWS_SHOWN = 30


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Long(Estimate):
    """`block` maps indices to the covariance of just those parameters, and `rows` to a factor."""

    variance: Array
    block: Callable[[Indices], Array]
    rows: Callable[[Indices], Array] | None = None

    @classmethod
    def missing(cls, kind: Kind, names: Sequence[str], flag: str, *notes: str) -> Self:
        unknown = np.full(len(names), np.nan)
        return cls(
            kind=kind,
            names=list(names),
            value=unknown,
            variance=unknown,
            block=lambda keep: np.full((len(keep), len(keep)), np.nan),
            raised=frozenset({flag}),
            notes=notes,
        )

    def _everything(self) -> Indices:
        if len(self.names) > LARGEST_MATRIX:
            raise InputError(
                f"a covariance matrix is built for at most {LARGEST_MATRIX} parameters, and there "
                f"are {len(self.names)}: use sd, or subset(names).cov"
            )
        return np.arange(len(self.names))

    def _cov(self) -> Array:
        return self.block(self._everything())

    def _factor(self) -> Array | None:
        return None if self.rows is None else self.rows(self._everything())

    cov: Array = field(init=False, default=cached_property(_cov))  # type: ignore[arg-type]
    factor: Array | None = field(init=False, default=cached_property(_factor))  # type: ignore[assignment]

    @property
    def sd(self) -> Array:
        return np.sqrt(self.variance)

    def _spread_at(self, keep: list[int]) -> dict[str, Any]:
        which = np.array(keep, dtype=np.intp)
        factor = self.rows(which) if self.rows and len(self.names) <= LARGEST_MATRIX else None
        return {"cov": self.block(which), "factor": factor}

    def _spread_without(self, lost: Any) -> dict[str, Any]:
        def block(keep: Indices) -> Array:
            return np.where(lost[keep] | lost[keep, None], np.nan, self.block(keep))

        return {"variance": np.where(lost, np.nan, self.variance), "block": block, "rows": None}

    def blocks(self, level: float = DEFAULT_LEVEL) -> list[Block]:
        if len(self.names) <= ROWS_SHOWN:
            return super().blocks(level)
        some = self.subset(self.names[: ROWS_SHOWN // 2] + self.names[-ROWS_SHOWN // 2 :])
        return [*some.blocks(level), f"Only the first and last of {len(self.names):,} are shown."]

"""Studies along a range of truths."""

from dataclasses import dataclass

import numpy as np

from bothways.results.display import Block, Heading, Result, Table
from bothways.results.levels import Array
from bothways.results.rounding import percent, plain, with_error
from bothways.results.study import Study


@dataclass(frozen=True, eq=False, repr=False)
class Scan(Result):
    """A study at each of `values` of the parameter `name`."""

    name: str
    values: Array
    studies: tuple[Study, ...]

    def along(self, statistic: str) -> Array:
        """A Study's `statistic`, such as "bias" or "coverage_error", for the scanned parameter."""
        column = self.studies[0].names.index(self.name)
        return np.array([getattr(study, statistic)[column] for study in self.studies])

    @property
    def coverage(self) -> Array:
        return self.along("coverage")

    @property
    def bias(self) -> Array:
        return self.along("bias")

    @property
    def mse(self) -> Array:
        return self.along("mse")

    def blocks(self) -> list[Block]:
        first = self.studies[0]
        promise = f"{percent(first.level)} {first.interval_kind or 'own'} interval covers"
        columns = [
            map(with_error, self.along(name), self.along(f"{name}_error"), [2] * len(self.values))
            for name in ("coverage", "bias", "mse")
        ]
        counts = [(str(study.failed), str(study.at_bound)) for study in self.studies]
        rows = [
            (plain(value), *cells, *count)
            for value, count, *cells in zip(self.values, counts, *columns, strict=True)
        ]
        header = (f"true {self.name}", promise, "bias", "MSE", "failed", "on a bound")
        return [Heading(f"{first.n:,} experiments at each truth"), Table(header, rows)]

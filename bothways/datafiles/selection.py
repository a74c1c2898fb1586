"""The numbers that a fit uses, and where in the file each came from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bothways.datafiles.dates import TimeAxis
from bothways.datafiles.wording import quoted
from bothways.errors import InputError
from bothways.validate.arrays import Array


@dataclass(frozen=True, eq=False)
class Selection:
    """Mappings go by each name as it was asked for. Rows have the file's own numbers."""

    values: Mapping[str, Array]
    labels: Mapping[str, str]  # the header's names
    units: Mapping[str, str]  # from the header or a row of units; empty if unknown
    origins: Mapping[str, TimeAxis]  # for columns of dates or times
    rows: NDArray[np.int64]
    left_out: tuple[int, ...]
    kept: NDArray[np.bool_]  # over all the table's rows of data
    notes: tuple[str, ...]

    @property
    def n(self) -> int:
        return len(self.rows)

    def require(self, name: str, holds: Any, rule: str) -> None:
        """Refuse the first row where `holds` is false. A rule reads `sigma must be positive`."""
        if not np.all(holds):
            index = int(np.argmin(holds))
            raise InputError(
                f"{rule}, but row {self.rows[index]} of column {quoted(self.labels[name])} "
                f"is {self.values[name][index]:.15g}"
            )

    def position(self, name: str, text: str | float) -> float:
        """A number that the user typed, or a date in the unit of the date column `name`."""
        try:
            value = float(str(text).replace("−", "-"))
        except ValueError:
            if name in self.origins:
                return self.origins[name].position(str(text))
            value = math.nan
        if not math.isfinite(value):
            raise InputError(
                f"{quoted(str(text))} is not a number, as a value of column "
                f"{quoted(self.labels[name])} must be"
            )
        return value

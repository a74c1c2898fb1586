"""An MLE or MAP with parameters that are whole numbers, from either side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bothways.results.levels import DEFAULT_LEVEL, Array
from bothways.results.optimum import PointEstimate
from bothways.results.rounding import listed, percent

TIES_LISTED = 3
# In ln L: heights this close are equal but for rounding, as in the log factorials of large counts.
TIED = 1e-9
# In sd: optima that differ by less than this are the same.
TRACE = 1e-3
NO_CONTOUR = "with a discrete parameter the joint region is no single curve: profile each quantity"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DiscreteOptimum(PointEstimate):
    """A quantity that moves only in steps has no `sd`. Its `interval` spans its likelihood set.

    `gapped` names the parameters whose set may have gaps.
    """

    gapped: Sequence[str] = ()

    @property
    def has_contours(self) -> bool:
        return False

    def remarks(self) -> list[str]:
        gaps = [
            f"The {percent(DEFAULT_LEVEL)} likelihood set of {self.shown_names[i]} has gaps: it is "
            f"{listed(runs)}."
            for i, name in enumerate(self.names)
            if name in self.gapped and np.isfinite(self.value[i]) and self.sd[i] != 0
            if len(runs := _runs(self.steps(i), self.likelihood_set(i))) > 1
        ]
        return [*super().remarks(), *gaps]


def discrete_notes(
    unfixed: Sequence[str], bounded: Sequence[str], estimated: Sequence[str], ties: Any, mixes: bool
) -> Iterator[str]:
    """`ties` has a row of the `estimated` whole numbers for each optimum.

    If it `mixes`, the errors of the other parameters are from their intervals.
    """
    if unfixed:
        yield f"The data do not fix {listed(unfixed)}."
    if bounded:
        yield f"On a bound: {listed(bounded)}."
    if estimated:
        yield (
            f"Whole numbers have no curvature, so there is no sd for {listed(estimated)}. The "
            "interval spans the values that fit nearly as well, and large-sample theory does not "
            "vouch for its coverage: bw.repeat measures it."
        )
    if len(ties := np.unique(ties, axis=0)) > 1:
        yield f"These fit equally well, and the first is given: {stated(estimated, ties)}."
    if mixes:
        yield "Each sd is half the profile interval, so it allows for the discrete values too."


def stated(names: Sequence[str], rows: Any) -> str:
    """Such as "k = 3 and k = 7"."""
    each = [", ".join(f"{name} = {x}" for name, x in zip(names, row, strict=True)) for row in rows]
    return listed([f"({own})" if len(names) > 1 else own for own in each], TIES_LISTED)


def _runs(steps: Any, within: Array) -> list[str]:
    """Such as "36" and "39 to 42"."""
    cuts = np.flatnonzero(np.diff(np.searchsorted(steps, within)) > 1) + 1
    runs = np.split(within.astype(np.int64), cuts)
    return [f"{run[0]}" if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs]

"""The MLE of a model with group effects, from either side."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bothways.results.blocks import Block, Heading, Table
from bothways.results.estimate import TITLES, Estimate
from bothways.results.levels import DEFAULT_LEVEL, Array, normal_quantile
from bothways.results.long import Long
from bothways.results.optimum import PointEstimate
from bothways.results.rounding import percent, span, with_error
from bothways.results.selection import choose

RESTRICTED = "Restricted maximum likelihood, REML (frequentist)"
PREDICTED = "What is integrated out has a prediction for its value, and a Wald interval."
NO_SPREAD = (
    "The groups differ no more than they would by chance, so the best fit has no spread, and each "
    "has the pooled value. For its error, fit one value for them all."
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MarginalEstimate(Long, PointEstimate):
    """The parameters of `outer`, among predictions of what was integrated out by `method`.

    A prediction's interval is value ± z·sd. For one between 0 and its entry of `ceilings`, which
    is 1 or infinity, that is taken in the logit or the logarithm. With `reml`, the coefficients of
    the mean are among them.
    """

    outer: Estimate | None
    method: str
    ceilings: Array | float = np.nan
    reml: bool = False

    def __post_init__(self) -> None:
        every = list(range(len(self.names)))
        object.__setattr__(self, "ends", lambda level: self.intervals_at(every, level))
        object.__setattr__(self, "profiler", _Profiles(self))

    @property
    def supremum(self) -> float:
        return self.outer.supremum if isinstance(self.outer, PointEstimate) else self.log_density

    @cached_property
    def places(self) -> NDArray[np.intp]:
        """Of each name, its place in `outer`; −1 for a prediction."""
        own = {name: i for i, name in enumerate(self.outer.names if self.outer else ())}
        return np.array([own.get(name, -1) for name in self.names], dtype=np.intp)

    def intervals_at(self, keep: list[int], level: float) -> Array:
        value, places = self.value[keep, None], self.places[keep]
        ceiling = np.broadcast_to(self.ceilings, len(self.names))[keep, None]
        reach = normal_quantile(level) * np.outer(self.sd[keep], [-1, 1])
        with np.errstate(all="ignore"):  # each formula is used only where it applies
            from scipy.special import expit, logit  # here, so that `list` loads no SciPy

            chance = expit(logit(value) + reach / (value * (1 - value)))
            bounded = np.where(ceiling == 1, chance, value * np.exp(reach / value))
        ends = np.where((value > 0) & (value < ceiling), bounded, value + reach)
        if self.outer is not None and (places >= 0).any():
            ends[places >= 0] = self.outer._remembered(places[places >= 0].tolist(), level)
        return ends

    def remarks(self) -> list[str]:
        own = [] if self.outer is None else self.outer.remarks()
        return list(dict.fromkeys([*own, *self.notes]))

    def blocks(self, level: float = DEFAULT_LEVEL) -> list[Block]:
        is_given = np.isfinite(self.value) | ("not_converged" not in self.raised)
        predicted = np.flatnonzero((self.places < 0) & is_given).tolist()
        # Scalars, such as REML's coefficients, come before long vectors are cut short.
        shown = choose([self.names[i] for i in predicted])[0]
        keep = [self.index(name) for name in shown]
        columns = zip(
            keep, self.value[keep], self.sd[keep], self.intervals_at(keep, level), strict=True
        )
        names = self.shown_names
        rows = [
            (names[i], with_error(value, sd), span(low, high, sd))
            for i, value, sd, (low, high) in columns
        ]
        header = "integrated out", "prediction ± sd", f"{percent(level)} Wald interval"
        more = len(predicted) - len(keep)
        return [
            Heading(RESTRICTED if self.reml else TITLES[self.kind]),
            *(self.outer.blocks(level)[1:2] if self.outer else []),
            *[Table(header, rows)] * bool(rows),
            *[f"{more:,} more predictions are not shown: see as_frame()."] * bool(more),
            *(remark for remark in self.remarks() if remark != PREDICTED),
        ]


@dataclass(frozen=True, eq=False)
class _Profiles:
    """Those of the outer parameters. A prediction has the parabola of its error."""

    estimate: MarginalEstimate

    def deviance(self, element: int, values: Array, scale: float, /) -> Array:
        own, place = self.estimate, int(self.estimate.places[element])
        if place >= 0 and isinstance(own.outer, PointEstimate):
            return own.outer._profiled(place)[1].deviance(place, values, scale)
        return np.asarray(np.square((values - own.value[element]) / own.sd[element]))

    def contour(self, pair: tuple[int, int], factor: Array, radius: float, count: int, /) -> Array:
        own = self.estimate
        i, j = own.places[list(pair)].tolist()
        if min(i, j) >= 0 and isinstance(own.outer, PointEstimate):
            return own.outer._profiled(i)[1].contour((i, j), factor, radius, count)
        angles = np.linspace(0, 2 * np.pi, count + 1) % (2 * np.pi)
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        return np.asarray(own.value[list(pair)] + radius * circle @ factor.T)

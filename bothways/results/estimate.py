"""An estimate: values, errors, intervals, and flags that say when not to trust them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from bothways.errors import InputError
from bothways.results.display import Block, Heading, Shown, Table
from bothways.results.rounding import percent, span, with_error

type Array = NDArray[np.float64]
type Kind = Literal["mle", "map", "posterior", "least_squares"]

DEFAULT_LEVEL = 0.6827

TITLES = {
    "mle": "Maximum likelihood (frequentist)",
    "least_squares": "Least squares (frequentist)",
    "map": "Posterior mode (Bayesian)",
    "posterior": "Posterior mean (Bayesian)",
}
FLAG_MEANINGS = {
    "at_bound": "the optimum is on the edge of the parameter space, where curvature gives no "
    "error: read the interval",
    "not_identifiable": "the data do not fix every parameter: other values fit equally well",
    "not_converged": "no finite optimum was found",
    "open_interval": "the likelihood never falls far enough on one side, so that end is infinite",
    "local_optimum": "this is the best finite optimum, but elsewhere the density grows without "
    "limit, as when a width shrinks to zero",
    "improper": "the posterior has no finite integral, so it has no mean and no intervals: "
    "give a proper prior",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(Shown):
    """`value`, `sd` and `cov` follow the order of `names`.

    `ends` maps a level to the (k, 2) intervals, and `interval_kind` names their method; without
    it they are value ± z·sd. `factor` is a matrix F with cov = F·Fᵀ: it keeps correlations too
    close to ±1 for `cov` to hold. `raised` has the flags known without computing an interval.
    """

    kind: Kind
    names: list[str]
    value: Array
    cov: Array
    ends: Callable[[float], Array] | None = None
    interval_kind: str = "profile"
    factor: Array | None = None
    raised: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()
    _intervals: dict[float, Array] = field(default_factory=dict, init=False)

    @classmethod
    def missing(cls, kind: Kind, names: Sequence[str], flag: str, *notes: str) -> Self:
        """An estimate that does not exist: NaN throughout, with the flag that says why."""
        k = len(names)
        value, cov = np.full(k, np.nan), np.full((k, k), np.nan)
        raised = frozenset({flag})
        return cls(kind=kind, names=list(names), value=value, cov=cov, raised=raised, notes=notes)

    @staticmethod
    def from_factor(
        kind: Kind, names: Sequence[str], value: Array, factor: Array, **more: Any
    ) -> "Estimate":
        """An estimate of many quantities, whose `cov` is formed only if it is asked for."""
        return _Factored(
            kind=kind, names=list(names), value=value, cov=factor[:0], factor=factor, **more
        )

    @property
    def sd(self) -> Array:
        return np.sqrt(np.diag(self.cov))

    @property
    def absent(self) -> bool:
        """Whether there is no value and no interval at all."""
        return bool(np.isnan(self.value).all() and np.isnan(self.interval()).all())

    @property
    def correlation(self) -> Array:
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.asarray(self.cov / self.sd / self.sd[:, None])

    @cached_property
    def flags(self) -> frozenset[str]:
        is_open = self.kind in ("mle", "map") and np.isinf(self.interval()).any()
        return self.raised | {"open_interval"} if is_open else self.raised

    def interval(self, level: float = DEFAULT_LEVEL) -> Array:
        """Rows of (low, high), computed on first use."""
        if level not in self._intervals:
            normal_quantile(level)
            self._intervals[level] = (self.ends or self.wald_interval)(level)
        return self._intervals[level].copy()

    def wald_interval(self, level: float = DEFAULT_LEVEL) -> Array:
        """value ± z·sd."""
        return self.value[:, None] + normal_quantile(level) * np.outer(self.sd, [-1.0, 1.0])

    def index(self, name: str | int) -> int:
        if not isinstance(name, str):
            return range(len(self.names))[name]
        if name not in self.names:
            raise InputError(f"there is no parameter {name!r}; there are {', '.join(self.names)}")
        return self.names.index(name)

    def subset(self, names: Sequence[str]) -> "Estimate":
        """The same estimate, showing only `names`."""
        keep = [self.index(name) for name in names]
        return Estimate(
            kind=self.kind,
            names=list(names),
            value=self.value[keep],
            cov=self.cov[np.ix_(keep, keep)],
            ends=lambda level: self._some_intervals(keep, level),
            interval_kind=self.interval_kind,
            factor=None if self.factor is None else self.factor[keep],
            raised=self.raised,
            notes=self.notes,
        )

    def _some_intervals(self, keep: list[int], level: float) -> Array:
        return self.interval(level)[keep]

    def interval_label(self, level: float = DEFAULT_LEVEL) -> str:
        large_sample = self.kind == "mle" and self.interval_kind == "profile"
        return f"{percent(level)} {self.interval_kind} interval" + " (large-sample)" * large_sample

    def remarks(self) -> list[str]:
        """A sentence for each flag, then the notes."""
        return [*(f"{flag}: {FLAG_MEANINGS[flag]}." for flag in sorted(self.flags)), *self.notes]

    def as_json(self, level: float = DEFAULT_LEVEL) -> dict[str, Any]:
        return {
            "names": list(self.names),
            "value": json_numbers(self.value),
            "sd": json_numbers(self.sd),
            "cov": json_numbers(self.cov),
            "interval": json_numbers(self.interval(level)),
            "level": level,
            "flags": sorted(self.flags),
            "notes": self.remarks(),
        }

    def blocks(self) -> list[Block]:
        columns = zip(self.names, self.value, self.sd, self.interval(), strict=True)
        rows = [
            (name, with_error(value, sd), span(low, high, sd))
            for name, value, sd, (low, high) in columns
        ]
        table = Table(("parameter", "value ± sd", self.interval_label()), rows)
        return [Heading(TITLES[self.kind]), table, *self.remarks()]


class _Factored(Estimate):
    def __getattribute__(self, name: str) -> Any:
        if name not in ("cov", "sd"):
            return super().__getattribute__(name)
        factor = super().__getattribute__("factor")
        return factor @ factor.T if name == "cov" else np.sqrt(np.square(factor).sum(axis=1))


def normal_quantile(level: float) -> float:
    """The z for which ± z sd holds `level` of a Gaussian."""
    if not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, such as 0.95, but it is {level}")
    return -NormalDist().inv_cdf((1 - level) / 2)


def flat_names(name: str, shape: Sequence[int]) -> list[str]:
    """`mu`; `alpha[0]`, `alpha[1]`; `w[0, 0]`, `w[0, 1]`, … in row-major order."""
    if not shape:
        return [name]
    return [f"{name}[{', '.join(map(str, index))}]" for index in np.ndindex(*shape)]


def json_numbers(numbers: Any) -> Any:
    """A number or an array as JSON holds it, with None for what is not finite."""
    if np.ndim(numbers):
        return [json_numbers(item) for item in numbers]
    return float(numbers) if numbers is not None and math.isfinite(numbers) else None

"""An estimate: values, errors, intervals, and flags that say when not to trust them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal, Self

import numpy as np

from bothways.errors import InputError
from bothways.results.blocks import Block, Heading, Table
from bothways.results.display import Result
from bothways.results.levels import DEFAULT_LEVEL, Array, normal_quantile
from bothways.results.names import shape_of, variable_of
from bothways.results.quantity import Marginals, Quantity
from bothways.results.rounding import listed, percent, span, with_error

type Kind = Literal["mle", "map", "posterior", "least_squares", "classical"]

TITLES = {
    "mle": "Maximum likelihood (frequentist)",
    "least_squares": "Least squares (frequentist)",
    "classical": "Small-sample estimate (frequentist)",
    "map": "Posterior mode (Bayesian)",
    "posterior": "Posterior mean (Bayesian)",
}
FLAG_MEANINGS = {
    "at_bound": "The best fit is on the edge of the allowed range, where there is no ± error: "
    "read the interval.",
    "not_identifiable": "Other values fit the data equally well, so some have no estimate.",
    "not_converged": "No finite best fit was found.",
    "open_interval": "The likelihood never falls far enough on one side, so the interval has no "
    "end there.",
    "local_optimum": "This is the best finite fit, but elsewhere the density grows without "
    "limit, as when a width shrinks to zero.",
    "improper": "The posterior is improper: it has no finite integral, and so no mean and no "
    "intervals. Give a proper prior.",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(Result):
    """One estimator's answer: values, errors, intervals, and flags that say when not to trust them.

    `estimate["slope"]` gives one quantity's `value`, `sd` and `interval(level)`, by name, by
    coordinate or for a Deterministic. `interval(level)` gives every parameter's (low, high),
    `as_frame()` a pandas table, and `flags` a set such as `{"at_bound"}`. An MLE or MAP also has
    `profile(name)` and `contour(a, b, level)`. A posterior also has `pdf`, `cdf`, `quantile`,
    `draw`, `shortest_interval`, `upper_limit` and `lower_limit`.

    `value`, `sd` and `cov` follow the order of `names`. The other fields are for making one.
    `ends` maps a level to the (k, 2) intervals, and `interval_kind` names their method; without
    it they are value ± z·sd. `factor` is a matrix F with cov = F·Fᵀ: it keeps correlations too
    close to ±1 for `cov` to hold. `raised` has the flags known without computing an interval.
    `labels` maps an element's name to its name by coordinate. `derive` gives `derived`.

    >>> slope = exact.mle["slope"]
    >>> print(slope.value, slope.sd, slope.interval(0.95))
    >>> print(exact.posterior.as_frame())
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
    labels: Mapping[str, str] = field(default_factory=dict)
    derive: Callable[[], "Estimate | None"] | None = None
    _intervals: dict[float, Array] = field(default_factory=dict, init=False)
    _some_intervals: dict[tuple[float, int], Array] = field(default_factory=dict, init=False)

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
        return Factored(
            kind=kind, names=list(names), value=value, cov=factor[:0], factor=factor, **more
        )

    @property
    def sd(self) -> Array:
        return np.sqrt(np.diag(self.cov))

    @cached_property
    def derived(self) -> "Estimate | None":
        """The Deterministics, which are kept apart from the free variables of `names`."""
        return None if self.derive is None else self.derive()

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
        if self.kind not in ("mle", "map"):
            return self.raised
        ends = self.interval()
        is_open = np.isinf(ends).any() or (ends[:, 0] > ends[:, 1]).any()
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

    def without_moments(self, no_mean: Any, no_sd: Any, *notes: str) -> Self:
        """The same, with NaN for the values and the errors that these masks mark."""
        value, notes = np.where(no_mean, np.nan, self.value), (*self.notes, *notes)
        return replace(self, value=value, notes=notes, **self._spread_without(no_sd))

    def _spread_without(self, lost: Any) -> dict[str, Any]:
        return {"cov": np.where(lost | lost[:, None], np.nan, self.cov), "factor": None}

    @property
    def shown_names(self) -> list[str]:
        """`names`, by coordinate where there is one."""
        return [self.labels.get(name, name) for name in self.names]

    def __getitem__(self, name: str) -> Quantity:
        """One quantity: `"slope"`, `"b[1]"`, `"b[age]"`, a whole vector, or a Deterministic."""
        owner = self.owner_of(name)
        rows = owner.rows_of(name)
        is_whole = owner.names[rows[0]] != name and variable_of(name) == name
        shape = shape_of([owner.names[i] for i in rows]) if is_whole else ()
        value, sd = (array[rows].reshape(shape)[()] for array in (owner.value, owner.sd))
        return Quantity(name, value, sd, partial(owner._remembered, rows), rows, owner._posterior())

    def __contains__(self, name: str) -> bool:
        owner = self.owner_of(name)
        return name.replace(" ", "") in owner._places

    def owner_of(self, name: str | int) -> "Estimate":
        """`derived` if `name` is one of its quantities, and otherwise this estimate."""
        if not isinstance(name, str) or (key := name.replace(" ", "")) in self._places:
            return self
        owner = self if self.derived is None else self.derived.owner_of(name)
        return owner if key in owner._places else self

    def index(self, name: str | int) -> int:
        """The place in `names` of one element."""
        if not isinstance(name, str):
            return range(len(self.names))[name]
        first, *more = self.rows_of(name)
        if more:
            raise InputError(f"{name} has several elements: name one, such as {self.names[first]}")
        return first

    def rows_of(self, name: str) -> list[int]:
        """The places in `names` of one element, or of a whole variable."""
        rows = self._places.get(name.replace(" ", "")) if isinstance(name, str) else None
        if rows is None:
            raise InputError(
                f"there is no parameter {name!r}; there are {listed(self.shown_names)}"
            )
        # Two names may differ only in their spaces.
        return [i for i in rows if name in (self.names[i], self.labels.get(self.names[i]))] or rows

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for i, name in enumerate(self.names):
            spellings = name, variable_of(name), self.labels.get(name, name)
            for key in {spelling.replace(" ", "") for spelling in spellings}:
                places.setdefault(key, []).append(i)
        return places

    def _posterior(self) -> Marginals | None:
        return None

    def subset(self, names: Sequence[str]) -> "Estimate":
        """The same estimate, showing only `names`."""
        return Estimate(**self._fields_at([self.index(name) for name in names]))

    def _fields_at(self, keep: list[int]) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "names": [self.names[i] for i in keep],
            "value": self.value[keep],
            "ends": partial(self._remembered, keep),
            "interval_kind": self.interval_kind,
            "raised": self.raised,
            "notes": self.notes,
            "labels": self.labels,
            "derive": lambda: self.derived,
            **self._spread_at(keep),
        }

    def _spread_at(self, keep: list[int]) -> dict[str, Any]:
        factor = None if self.factor is None else self.factor[keep]
        return {"cov": self.cov[np.ix_(keep, keep)], "factor": factor}

    def _remembered(self, keep: list[int], level: float) -> Array:
        """`intervals_at`, computing no row twice."""
        if level in self._intervals:
            return self._intervals[level][keep]
        known = self._some_intervals
        if new := [i for i in keep if (level, i) not in known]:
            known |= zip([(level, i) for i in new], self.intervals_at(new, level), strict=True)
        return np.array([known[level, i] for i in keep]).reshape(-1, 2)

    def intervals_at(self, keep: list[int], level: float) -> Array:
        """The rows `keep` of `interval`. A subclass may spare itself the others."""
        return self.interval(level)[keep]

    def interval_label(self, level: float = DEFAULT_LEVEL) -> str:
        label = f"{percent(level)} {self.interval_kind} interval"
        return label + " (large-sample)" * self.is_large_sample

    @property
    def is_large_sample(self) -> bool:
        """Whether the intervals keep their promise only in the limit of many data."""
        return self.kind == "mle" and self.interval_kind == "profile"

    @property
    def frequentist(self) -> "Estimate":
        """Of an MLE, the answer to quote: Student's where that is exact, and otherwise itself."""
        if self.kind in ("map", "posterior"):
            raise AttributeError(f"the {self.kind} is Bayesian; ask bw.mle for the frequentist")
        return self

    def remarks(self) -> list[str]:
        """A sentence for each flag, then the notes."""
        return [*(FLAG_MEANINGS[flag] for flag in sorted(self.flags)), *self.notes]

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

    def as_frame(self, level: float = DEFAULT_LEVEL) -> Any:
        """A pandas table with a row for each name, and the columns value, sd, low and high."""
        import pandas as pd

        low, high = self.interval(level).T
        columns = {"value": self.value, "sd": self.sd, "low": low, "high": high}
        return pd.DataFrame(columns, index=pd.Index(self.shown_names, name="quantity"))

    def blocks(self, level: float = DEFAULT_LEVEL) -> list[Block]:
        columns = zip(self.shown_names, self.value, self.sd, self.interval(level), strict=True)
        rows = [
            (name, with_error(value, sd), span(low, high, sd))
            for name, value, sd, (low, high) in columns
        ]
        table = Table(("parameter", "value ± sd", self.interval_label(level)), rows)
        return [Heading(TITLES[self.kind]), table, *self.remarks()]


class Factored(Estimate):
    """An estimate of many quantities, whose `cov` is formed from `factor` on each use."""

    def __getattribute__(self, name: str) -> Any:
        if name not in ("cov", "sd"):
            return super().__getattribute__(name)
        factor = super().__getattribute__("factor")
        return factor @ factor.T if name == "cov" else np.sqrt(np.square(factor).sum(axis=1))

    def _spread_at(self, keep: list[int]) -> dict[str, Any]:
        assert self.factor is not None
        return {"cov": self.factor[keep] @ self.factor[keep].T, "factor": self.factor[keep]}

    def _spread_without(self, lost: Any) -> dict[str, Any]:
        assert self.factor is not None
        return {"cov": self.factor[:0], "factor": np.where(lost[:, None], np.nan, self.factor)}


def json_numbers(numbers: Any) -> Any:
    """A number or an array as JSON holds it, with None for what is not finite."""
    if np.ndim(numbers):
        return [json_numbers(item) for item in numbers]
    return float(numbers) if numbers is not None and math.isfinite(numbers) else None

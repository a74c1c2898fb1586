"""Evidence, and a test of a hypothesis both ways."""

import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bothways.errors import InputError
from bothways.results.blocks import Block, Fact, Heading, Table
from bothways.results.display import Result
from bothways.results.levels import Array
from bothways.results.rounding import listed, plain, with_error
from bothways.results.tail import Tail

LARGEST_LOG = math.log(sys.float_info.max)
WIDTHS = 10 ** (np.arange(-9, 7) / 3)
P_MEANS = (
    "how often the null would give data that count against it at least this much. It is not the "
    "chance that the null is true."
)
FACTOR_MEANS = (
    "the data are {} times as probable under the {} as under the {}. That is not the odds of the "
    "two, unless they were even before, and it changes with the width of the prior."
)


@dataclass(frozen=True, eq=False, repr=False)
class Evidence(Result):
    """ln p(data), with the standard `error` of that logarithm, which is 0 if it is exact."""

    log_evidence: float
    error: float
    method: str
    notes: tuple[str, ...] = ()

    def over(self, other: "Evidence") -> "Evidence":
        """The ratio of two independent ones."""
        method = self.method if self.error or not other.error else other.method
        error = math.hypot(self.error, other.error)
        notes = tuple(dict.fromkeys(self.notes + other.notes))
        return Evidence(self.log_evidence - other.log_evidence, error, method, notes)

    def blocks(self) -> list[Block]:
        return [
            Heading("Evidence (Bayesian)"),
            f"ln p(data) = {logarithm(self.log_evidence, self.error, 6)}",
            Fact("Method", f"{self.method}."),
            "It means something only beside that of another model of the same data.",
            *self.notes,
        ]


@dataclass(frozen=True, eq=False)
class PValue:
    """`tail` has the counts, if it was simulated."""

    value: float
    method: str
    tail: Tail | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class BayesFactor:
    """`log` is NaN if there is none. `error` is that of `log`, and `prior` words the null's."""

    log: float = math.nan
    error: float = math.nan
    method: str = "none"
    prior: str = ""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class WidthScan(Result):
    """The Bayes factor with the prior of `name` stretched about the null by each of `widths`.

    It is NaN where that prior would leave the parameter's range, or could not be integrated over.
    `as_written` is its logarithm at the width 1.
    """

    name: str
    widths: Array
    log_bayes_factors: Array
    errors: Array
    as_written: float

    def blocks(self) -> list[Block]:
        columns = zip(self.widths, self.log_bayes_factors, strict=True)
        rows = [(plain(width, 3), from_log(log, 3)) for width, log in columns]
        heading = Heading(f"Bayes factor against the width of the prior of {self.name}")
        return [heading, Table(("times as wide", "Bayes factor"), rows)]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HypothesisTest(Result):
    """`statistic` is −2 ln(likelihood ratio), for `dof` constraints."""

    null: Mapping[str, Any]
    statistic: float
    dof: int
    frequentist: PValue
    bayesian: BayesFactor
    widths: Callable[[BayesFactor, Array], WidthScan] | None

    @property
    def p_value(self) -> float:
        return self.frequentist.value

    @property
    def method(self) -> str:
        return self.frequentist.method

    @property
    def error(self) -> float:
        """The Monte Carlo error of the p-value; 0 unless it was simulated."""
        return 0.0 if self.frequentist.tail is None else self.frequentist.tail.error

    @property
    def log_bayes_factor(self) -> float | None:
        return None if math.isnan(self.bayesian.log) else self.bayesian.log

    @property
    def bayes_factor(self) -> float | None:
        """Of the full model over the null. Its relative error is `bayesian.error`."""
        if (log := self.log_bayes_factor) is None:
            return None
        return math.exp(log) if log < LARGEST_LOG else math.inf

    def against_width(self, widths: ArrayLike = WIDTHS) -> WidthScan:
        """The Bayes factor if the prior of what is tested were so many times as wide."""
        if self.widths is None:
            raise InputError(" ".join(["there is no Bayes factor.", *self.bayesian.notes]))
        given = np.ravel(widths)
        is_real = given.size and given.dtype.kind in "iuf"
        if not is_real or not (np.isfinite(given) & (given > 0)).all():
            raise InputError(f"widths must be positive numbers, but they are {widths!r}")
        return self.widths(self.bayesian, given.astype(float))

    def blocks(self) -> list[Block]:
        p, factor = self.frequentist, self.bayesian
        null = listed([f"{name} = {_shown(value)}" for name, value in self.null.items()])
        size = from_log(factor.log, 5 if factor.error == 0 else 3)
        size += f" ± {100 * factor.error:.2g}%" * (factor.error > 0)
        rows = [
            ("p-value (frequentist)", str(p.tail or plain(p.value, 5)), p.method),
            ("Bayes factor (Bayesian)", size, factor.method),
        ]
        blocks: list[Block] = [Heading(f"Test of {null}"), Table(("", "value", "method"), rows)]
        if not math.isnan(p.value):
            blocks.append(Fact("p-value", P_MEANS))
        blocks += p.notes
        if math.isnan(factor.log):
            return [*blocks, " ".join(["There is no Bayes factor.", *factor.notes])]
        models = ("full model", "null") if factor.log > 0 else ("null", "full model")
        return [
            *blocks,
            Fact("Bayes factor", FACTOR_MEANS.format(from_log(abs(factor.log), 3), *models)),
            Fact("Prior under the null", f"{factor.prior}."),
            *factor.notes,
        ]


def logarithm(value: float, error: float, decimals: int) -> str:
    if error > 0:
        return with_error(value, error, digits=2)
    return f"{value:.{decimals}f}" if math.isfinite(value) else plain(value)


def from_log(log: float, digits: int) -> str:
    """e^log, even if no float can hold it."""
    if not LARGEST_LOG < abs(log) < math.inf:
        return plain(math.exp(log), digits)
    power, rest = divmod(log / math.log(10), 1)
    return f"{plain(10**rest, digits)}e{power:+.0f}"


def _shown(value: Any) -> str:
    numbers = [plain(float(own)) for own in np.ravel(value)]
    return f"[{', '.join(numbers)}]" if np.ndim(value) else numbers[0]

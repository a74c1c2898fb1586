"""Repeated experiments, summarised with their Monte Carlo errors."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bothways.results.display import Block, Heading, Result, Table
from bothways.results.estimate import TITLES, Kind, json_numbers
from bothways.results.failures import judged
from bothways.results.levels import Array, holds
from bothways.results.marginal import RESTRICTED
from bothways.results.rounding import percent, plain, with_error
from bothways.results.solution import Theory
from bothways.results.verdict import Check, Row, combine

STATISTICS = ("mean", "spread", "bias", "mse", "coverage")
FALSE_ALARM_RATE = 1e-4
FEWEST_TO_JUDGE = 200
# Large-sample theory is off by terms of order 1/events, which enough experiments would resolve.
# So it is given this error, as a share of the spread, and its coverage may be off by this much.
LARGE_SAMPLE_ERROR, LARGE_SAMPLE_SLACK = 0.005, 0.02
# A study finds its intervals' ends to about 0.001 sd, and their errors to 1%.
INTERVAL_SLACK = 0.005


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Result):
    """A row for each experiment and a column for each of `names`.

    `errors` holds each experiment's own sd, and `intervals` its (low, high). An experiment that
    gave no estimate is a row of NaN: it is left out of the moments and counts as a miss. `data`
    holds each observed variable, with a row for each experiment. `as_written` is false if the data
    came from another model, or a parameter was fixed, so that theory's coverage does not apply.
    `labels` maps an element's name to its name by coordinate. A user's own estimator may give no
    intervals: then `interval_kind` is empty, and `coverage` is NaN.
    """

    names: list[str]
    estimator: Kind | Literal["own"]
    interval_kind: str
    level: float
    from_prior: bool
    truths: Array
    estimates: Array
    errors: Array
    intervals: Array
    bounded: NDArray[np.bool_]
    data: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    theory: Theory | None = None
    as_written: bool = True
    reml: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)

    @property
    def n(self) -> int:
        return len(self.estimates)

    @property
    def failed(self) -> int:
        return int(np.isnan(self.estimates).any(axis=1).sum())

    @property
    def at_bound(self) -> int:
        return int(self.bounded.sum())

    @property
    def covered(self) -> NDArray[np.bool_]:
        return holds(self.intervals, self.truths)

    @property
    def pulls(self) -> Array:
        """(estimate − truth) / the experiment's own sd."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return (self.estimates - self.truths) / self.errors

    @property
    def mean(self) -> Array:
        return average(self.estimates)[0]

    @property
    def mean_error(self) -> Array:
        return average(self.estimates)[1]

    @property
    def spread(self) -> Array:
        return _spread(self.estimates)[0]

    @property
    def spread_error(self) -> Array:
        return _spread(self.estimates)[1]

    @property
    def bias(self) -> Array:
        return average(self.estimates - self.truths)[0]

    @property
    def bias_error(self) -> Array:
        return average(self.estimates - self.truths)[1]

    @property
    def mse(self) -> Array:
        return average((self.estimates - self.truths) ** 2)[0]

    @property
    def mse_error(self) -> Array:
        return average((self.estimates - self.truths) ** 2)[1]

    @property
    def total_risk(self) -> float:
        """The mean of `losses`: with no failed experiment, the sum of `mse`."""
        return float(average(self.losses(self.names))[0])

    @property
    def total_risk_error(self) -> float:
        return float(average(self.losses(self.names))[1])

    def losses(self, names: Sequence[str]) -> Array:
        """Each experiment's squared distance from the truth, in the quantities named."""
        misses = (self.estimates - self.truths)[:, np.isin(self.names, names)]
        return np.asarray(np.square(misses).sum(axis=1))

    @property
    def coverage(self) -> Array:
        return np.where(bool(self.interval_kind), self.covered.mean(axis=0), np.nan)

    @property
    def coverage_error(self) -> Array:
        # Pulled towards one half, so that no hits, or no misses, does not claim certainty.
        rate = (self.covered.sum(axis=0) + 0.5) / (self.n + 1)
        return np.where(bool(self.interval_kind), np.sqrt(rate * (1 - rate) / self.n), np.nan)

    @property
    def check(self) -> Check | None:
        return None if self.theory is None else self._judge(self.theory)

    @property
    def verdict(self) -> str | None:
        return None if (check := self.check) is None else check.verdict

    def against(self, theory: Theory | None) -> "Study":
        """The same study with `theory` beside it, and so a `check` and a `verdict`."""
        return replace(self, theory=theory)

    def expected(self, statistic: str) -> Array:
        """Theory's `statistic` for each of `names`; NaN where it gives none."""
        if (theory := self.theory) is None:
            return np.full(len(self.names), np.nan)
        is_coverage = statistic == "coverage"
        values = self._promised_coverage(theory) if is_coverage else getattr(theory, statistic)
        known = dict(zip(theory.names, values, strict=True))
        return np.array([known.get(name, np.nan) for name in self.names])

    def _promised_coverage(self, theory: Theory) -> Array:
        method, unknown = self.interval_kind.lower(), np.full(len(theory.names), np.nan)
        if not self.as_written or self.estimator == "own":
            return unknown
        if method == "confidence" or (method == "credible" and self.from_prior):
            return np.full(len(theory.names), self.level)
        if theory.coverage is not None:
            return theory.coverage(method, self.level)
        if not theory.exact and method != "slice":
            return np.where(np.isfinite(theory.spread), self.level, np.nan)
        return unknown

    def _judge(self, theory: Theory) -> Check | None:
        rows = [*self._moment_rows(theory), *self._coverage_rows(theory)]
        if not rows:
            return None
        if self.n - self.failed < FEWEST_TO_JUDGE:
            reason = f"At least {FEWEST_TO_JUDGE} estimates are needed to judge against theory."
            return Check.doubtful(reason)
        limit = -NormalDist().inv_cdf(FALSE_ALARM_RATE / 2 / len(rows))
        check = judged((replace(row, limit=limit) for row in rows), ("the study", "theory"))
        if any(row.statistic == "coverage" for row in rows):
            return check
        skipped = Check.skipped("coverage", "theory gives none for these intervals")
        return combine([check, skipped])

    def _moment_rows(self, theory: Theory) -> Iterator[Row]:
        spread = self.expected("spread")
        units = {"mean": spread, "bias": spread, "spread": spread, "mse": 2 * self.expected("mse")}
        for statistic, unit in units.items():
            found, expected = getattr(self, statistic), self.expected(statistic)
            error = getattr(self, f"{statistic}_error")
            if not theory.exact:
                error = np.hypot(error, np.nan_to_num(LARGE_SAMPLE_ERROR * unit))
            with np.errstate(divide="ignore", invalid="ignore"):
                distance = np.where(found == expected, 0, (found - expected) / error)
                if statistic in ("spread", "mse"):
                    # Sums of squares are skewed; their logarithms are near Gaussian.
                    distance = np.where(distance == 0, 0, np.log(found / expected) * found / error)
            yield from self._rows(statistic, found, expected, distance)

    def _coverage_rows(self, theory: Theory) -> Iterator[Row]:
        """The count of hits is binomial, and its tail is given as a normal score."""
        from scipy import special  # slow to import, and results are loaded by every command

        expected, hits = self.expected("coverage"), self.covered.sum(axis=0)
        slack = INTERVAL_SLACK if theory.exact else LARGE_SAMPLE_SLACK
        least, most = np.clip([expected - slack, expected + slack], 0, 1)
        too_few = -special.ndtri(special.bdtr(hits, self.n, least))
        too_many = -special.ndtri(special.bdtr(self.n - hits, self.n, 1 - most))
        distance = np.maximum(too_many, 0) - np.maximum(too_few, 0)
        return self._rows("coverage", self.coverage, expected, distance)

    def _rows(
        self, statistic: str, found: Array, expected: Array, distance: Array
    ) -> Iterator[Row]:
        for i in np.flatnonzero(np.isfinite(expected)):
            yield Row(
                statistic=statistic,
                parameter=self.names[i],
                found=float(found[i]),
                expected=float(expected[i]),
                distance=float(distance[i]),
                limit=math.nan,
            )

    def as_json(self) -> dict[str, Any]:
        fields = [name + suffix for name in STATISTICS for suffix in ("", "_error")]
        theory = {
            name: json_numbers(self.expected(name))
            for name in ("mean", "spread", "bias", "mse", "bound", "coverage")
        }
        return {
            "n": self.n,
            "verdict": self.verdict,
            "estimator": self.estimator,
            "intervals": self.interval_kind,
            "level": self.level,
            "truth": "prior" if self.from_prior else json_numbers(self.truths[0]),
            "names": self.names,
            **{name: json_numbers(getattr(self, name)) for name in fields},
            "failed": self.failed,
            "at_bound": self.at_bound,
            "theory": None if self.theory is None else theory,
            "notes": list(self.notes),
        }

    def as_frame(self) -> Any:
        """A pandas DataFrame with a row for each experiment."""
        import pandas

        parts = {
            "truth": self.truths,
            "estimate": self.estimates,
            "sd": self.errors,
            "low": self.intervals[..., 0],
            "high": self.intervals[..., 1],
            "covered": self.covered,
        }
        if not self.interval_kind:
            parts = {part: parts[part] for part in ("truth", "estimate")}
        columns = {
            f"{part} {name}": values[:, i]
            for i, name in enumerate(self.names)
            for part, values in parts.items()
        }
        counted = {"experiment": np.arange(1, self.n + 1)}
        failed = np.isnan(self.estimates).any(axis=1)
        return pandas.DataFrame(counted | columns | {"at_bound": self.bounded, "failed": failed})

    def blocks(self) -> list[Block]:
        def shown(values: Array, errors: Array) -> list[str]:
            return [with_error(v, e, digits=2) for v, e in zip(values, errors, strict=True)]

        where = "truths drawn from the prior" if self.from_prior else "a fixed truth"
        moments = {
            "parameter": self.names,
            "truth": ["drawn" if self.from_prior else plain(value) for value in self.truths[0]],
            "mean": shown(self.mean, self.mean_error),
            "spread": shown(self.spread, self.spread_error),
            "bias": shown(self.bias, self.bias_error),
            "MSE": shown(self.mse, self.mse_error),
        }
        promise = f"{percent(self.level)} {self.interval_kind} interval covers (%)"
        honesty = {
            "parameter": self.names,
            promise: shown(100 * self.coverage, 100 * self.coverage_error),
            "mean pull": shown(*average(self.pulls)),
            "spread of pulls": shown(*_spread(self.pulls)),
        }
        title = RESTRICTED if self.reml else TITLES.get(self.estimator, "Your estimator")
        blocks: list[Block] = [
            Heading(f"{title} in {self.n:,} experiments, with {where}"),
            _columns(moments),
        ]
        counts = f"{self.failed:,} experiments gave no estimate"
        if self.interval_kind:
            blocks += [Heading("Are the errors honest?"), _columns(honesty)]
            counts += (
                f" and {self.at_bound:,} ended on a bound. One with no interval counts as a miss"
            )
        blocks += [f"{counts}. Each ± is a Monte Carlo error.", *self.notes]
        if self.theory is not None:
            bound = "Bayesian bound on MSE" if self.from_prior else "Cramér–Rao bound on variance"
            labels = {"mean": "mean", "spread": "spread", "bias": "bias", "mse": "MSE"}
            theory = {
                label: [plain(value) for value in self.expected(name)]
                for name, label in (labels | {"bound": bound, "coverage": "coverage"}).items()
            }
            title = "Theory" if self.theory.exact else "Theory, for large samples"
            blocks += [Heading(title), _columns({"parameter": self.names} | theory)]
        return blocks + ([] if (check := self.check) is None else check.blocks())


def _columns(columns: Mapping[str, list[str]]) -> Table:
    return Table(list(columns), list(zip(*columns.values(), strict=True)))


def average(values: Array) -> tuple[Array, Array]:
    """Each column's mean over its finite entries, and the standard error of that."""
    usable = np.isfinite(values)
    count = usable.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.sum(values, axis=0, where=usable) / count
        variance = np.sum((values - mean) ** 2, axis=0, where=usable) / (count - 1)
        return mean, np.sqrt(variance / count)


def _spread(values: Array) -> tuple[Array, Array]:
    count = np.isfinite(values).sum(axis=0)
    variance, error = average((values - average(values)[0]) ** 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = np.sqrt(variance * count / (count - 1))
        return spread, np.where(spread == 0, 0, error / (2 * spread))

"""One side's answers to a problem."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from bothways.errors import InputError
from bothways.results import facts
from bothways.results.blocks import Block, Fact
from bothways.results.classical import Classical
from bothways.results.differences import why_they_differ
from bothways.results.display import Result
from bothways.results.estimate import Estimate
from bothways.results.least_squares import LeastSquares
from bothways.results.levels import DEFAULT_LEVEL, Array
from bothways.results.pickling import Portable
from bothways.results.posterior import Posterior
from bothways.results.side_by_side import SideBySide, Source, side_by_side
from bothways.results.truth import Bounds, truth_vector

type Truth = Mapping[str, Any] | Literal["prior"]

ESTIMATORS = ("mle", "map", "posterior")


@dataclass(frozen=True, eq=False)
class Prediction:
    """A fitted curve at `x`. `sd_uncorrelated` is the mistake of ignoring the correlations."""

    x: Array
    value: Array
    sd: Array
    sd_uncorrelated: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Theory(Portable):
    """What repeated experiments should give, in the order of `names`; NaN where it is not known.

    `bound` is the Cramér–Rao bound on the variance or, with truths drawn from the prior, its
    Bayesian form on the mean squared error. `exact` is false for large-sample values.
    `coverage(method, level)` gives the chance that each quantity's interval holds its truth, for
    the methods of `bw.repeat`: "profile", "wald", "slice" and "credible". An experiment with no
    interval, such as a Wald one on a bound, counts as a miss.
    """

    names: list[str]
    mean: Array
    bias: Array
    spread: Array
    mse: Array
    bound: Array
    exact: bool = True
    coverage: Callable[[str, float], Array] | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Answers(Result):
    """The frequentist and Bayesian answers of one side. `posterior` is None if not sampled."""

    mle: Estimate
    map: Estimate
    posterior: Estimate | None

    def as_json(self, level: float = DEFAULT_LEVEL) -> dict[str, Any]:
        answers = {"mle": self.mle, "map": self.map, "posterior": self.posterior}
        return {kind: None if own is None else own.as_json(level) for kind, own in answers.items()}

    def blocks(self) -> list[Block]:
        answers = (self.mle, self.map, self.posterior)
        return [block for answer in answers if answer is not None for block in answer.blocks()]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Answers):
    """What a function of `bw.analytic` returns.

    `mle`, `map` and `posterior` are Estimates, and `frequentist` is the one to quote beside the
    posterior. `theory(truth, estimator)` says what repeated experiments should give.

    `n` counts the observations, `prior` names the prior in words, and `method` says how the
    posterior was found. `log_likelihood` maps points (m, k) to ln L up to a constant.
    `support` has the range of each parameter that is limited. `log_evidence` is ln p(data), with
    every constant, and None under an improper prior.

    A problem that gives more subclasses it, and overrides `extras`, or `_at_truth` and
    `_over_prior` if it knows what repeated experiments give.

    >>> print(exact.mle["slope"], exact.posterior["slope"].cdf(1))
    >>> print(exact.theory(truth).spread)
    """

    posterior: Posterior
    n: int
    prior: str
    method: str = "closed form"
    least_squares: LeastSquares | None = None
    classical: Classical | None = None
    log_likelihood: Callable[[Array], Array] | None = None
    support: Mapping[str, Bounds] = field(default_factory=dict)
    log_evidence: float | None = None

    @property
    def frequentist(self) -> Estimate:
        """The one to quote: the textbook's for a small sample, such as Student's, or the MLE."""
        if self.classical is not None:
            return self.classical
        fit = self.least_squares
        return fit if fit is not None and fit.noise_sd is not None else self.mle.frequentist

    @property
    def bayesian(self) -> Estimate | None:
        """The posterior, unless it is improper."""
        return self.posterior if self.posterior.proper else None

    def theory(self, truth: Truth, estimator: str = "mle") -> Theory | None:
        """What repeating this experiment should give, or None if that is not known.

        `truth` maps names to values, or is "prior" for a new truth each time. `estimator` is
        "mle", "map" or "posterior", for the posterior mean.
        """
        values = self._checked(truth, estimator)
        return self._over_prior(estimator) if values is None else self._at_truth(values, estimator)

    def _checked(self, truth: Truth, estimator: str) -> Array | None:
        """The values of `_stated`, or None for truths from the prior."""
        if not isinstance(estimator, str) or estimator not in ESTIMATORS:
            raise InputError(f"estimator must be mle, map or posterior, but it is {estimator!r}")
        if isinstance(truth, str) and truth == "prior":
            return None
        values = truth_vector(truth, self._stated, self.support)
        for name, value in zip(self._stated, values, strict=True):
            if name in self.posterior.discrete and not value.is_integer():
                raise InputError(f"truth[{name!r}] must be a whole number, but it is {value:.10g}")
        return values

    @property
    def _stated(self) -> list[str]:
        """The parameters that a truth must give."""
        return self.mle.names

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        return None

    def _over_prior(self, estimator: str) -> Theory | None:
        return None

    def table(self, level: float = DEFAULT_LEVEL) -> SideBySide:
        """The frequentist and Bayesian answers, with a row for each quantity."""
        quoted, posterior = self.frequentist, self.posterior
        source = Source("", facts.with_noise(quoted, self.mle.names), posterior, self.map)
        table = side_by_side([source], level)
        method = f"{facts.frequentist_method(quoted)}; posterior by {self.method}"
        return table.with_facts(
            Fact("Method", f"{method}; n = {self.n:,}."),
            Fact("Prior", f"{self.prior}."),
            *facts.evidence(self.log_evidence),
            *facts.goodness(self.least_squares),
            *facts.correlation(table.names, quoted, posterior),
            *why_they_differ(table.names, [quoted], [self.mle], [self.map], posterior),
            *self.own_facts(level),
            *facts.remarks(table.names, [quoted, self.least_squares, self.map, posterior]),
        )

    def own_facts(self, level: float) -> list[Fact]:
        """The lines that this problem adds beneath the table."""
        return []

    def extras(self) -> list[Block]:
        """What this problem adds to the details."""
        return []

    def blocks(self) -> list[Block]:
        return self.table().blocks()

    def detail_blocks(self, level: float = DEFAULT_LEVEL) -> list[Block]:
        every = self.least_squares, self.classical, self.mle, self.map, self.posterior
        own = [block for estimate in every if estimate for block in estimate.blocks(level)]
        return [*own, *self.extras()]

"""One side's answers to a problem."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bothways.errors import InputError
from bothways.results.display import Block, Result
from bothways.results.estimate import Estimate, Kind, json_numbers
from bothways.results.levels import DEFAULT_LEVEL, Array
from bothways.results.posterior import Posterior
from bothways.results.rounding import plain
from bothways.results.truth import Bounds, truth_vector

type Truth = Mapping[str, Any] | Literal["prior"]

ESTIMATORS = ("mle", "map", "posterior")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LeastSquares(Estimate):
    """What a lab report quotes.

    When the noise is estimated from the residuals, `noise_sd` holds that estimate, the interval is
    Student's on `dof` degrees of freedom, and `chi2` and `p_value` are None.
    If sparse counts were pooled for χ², `pools` numbers each row's group.
    """

    kind: Kind = "least_squares"
    interval_kind: str = "confidence"
    dof: int = 0
    chi2: float | None = None
    p_value: float | None = None
    noise_sd: float | None = None
    pools: NDArray[np.intp] | None = None

    def remarks(self) -> list[str]:
        if self.chi2 is None or self.p_value is None:
            return super().remarks()
        chi2, p_value = plain(self.chi2, 5), plain(self.p_value, 3)
        return [
            f"χ² = {chi2} for {self.dof} degrees of freedom, p = {p_value}.",
            *super().remarks(),
        ]

    def as_json(self, level: float = DEFAULT_LEVEL) -> dict[str, Any]:
        fit = {"chi2": json_numbers(self.chi2), "dof": self.dof}
        return super().as_json(level) | fit | {"p_value": json_numbers(self.p_value)}


@dataclass(frozen=True, eq=False)
class Prediction:
    """A fitted curve at `x`. `sd_uncorrelated` is the mistake of ignoring the correlations."""

    x: Array
    value: Array
    sd: Array
    sd_uncorrelated: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Theory:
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

    def as_json(self) -> dict[str, Any]:
        posterior = None if self.posterior is None else self.posterior.as_json()
        return {"mle": self.mle.as_json(), "map": self.map.as_json(), "posterior": posterior}

    def blocks(self) -> list[Block]:
        answers = (self.mle, self.map, self.posterior)
        return [block for answer in answers if answer is not None for block in answer.blocks()]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Answers):
    """The exact side's answers. A problem that gives more subclasses it and overrides `extras`.

    `n` counts the observations, `prior` names the prior in words, and `method` says how the
    posterior was found. `log_likelihood` maps points (m, k) to ln L up to a constant.
    `support` has the range of each parameter that is limited. A problem that knows what repeated
    experiments give overrides `_at_truth` and `_over_prior`.
    """

    posterior: Posterior
    n: int
    prior: str
    method: str = "closed form"
    least_squares: LeastSquares | None = None
    log_likelihood: Callable[[Array], Array] | None = None
    support: Mapping[str, Bounds] = field(default_factory=dict)

    @property
    def frequentist(self) -> Estimate:
        """The one to quote: Student's if the noise was estimated, and otherwise the MLE."""
        fit = self.least_squares
        return fit if fit is not None and fit.noise_sd is not None else self.mle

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
        return truth_vector(truth, self._stated, self.support)

    @property
    def _stated(self) -> list[str]:
        """The parameters that a truth must give."""
        return self.mle.names

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        return None

    def _over_prior(self, estimator: str) -> Theory | None:
        return None

    def description(self) -> str:
        count = f"{self.n:,} observation{'s' * (self.n != 1)}"
        return f"{count}. Prior: {self.prior}. Exact posterior: {self.method}."

    def extras(self) -> list[Block]:
        """What this problem gives besides the three estimates."""
        return []

    def blocks(self) -> list[Block]:
        least_squares = [] if self.least_squares is None else self.least_squares.blocks()
        return [self.description(), *least_squares, *super().blocks(), *self.extras()]

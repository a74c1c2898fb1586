"""Why the two schools differ, decided from their numbers.

The way from the MLE to the posterior mean has two steps. From the MLE to the MAP, only the prior
acts. From the MAP to the mean, only the shape of the posterior does. The longer step is the cause.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bothways.results.blocks import Fact
from bothways.results.estimate import Estimate
from bothways.results.least_squares import LeastSquares
from bothways.results.levels import DEFAULT_LEVEL
from bothways.results.marginal import MarginalEstimate
from bothways.results.posterior import Distribution
from bothways.results.rounding import listed
from bothways.results.side_by_side import Entry, entries_of

# In errors. Less than this changes no conclusion, and the noise of the draws can come near it.
A_LITTLE = 0.25
# Widths that differ by more than this fraction are seen to differ in two digits.
WIDER = 0.15
# In errors: a mean this far from the median shows a long tail, and not the noise of the draws.
SKEWED = 0.05
# The posterior's sd over the standard error, at 11 degrees of freedom and fewer.
STUDENT_RATIO = 1.1
NAMES_LISTED = 3

BOUND = "the best fit of {} is on a bound, and the posterior lies all to one side of it"
UNFIXED = "the likelihood alone does not fix {}, while the Bayesian answer also has the prior"
PRIOR_SHIFTS = "the prior pulls {} away from where the data alone fit best"
PRIOR_NARROWS = "the prior adds to what the data say of {}, so the credible interval is narrower"
PRIOR_WIDENS = "the prior moves the fit to where the data say less of {}"
TAIL = "the posterior of {{}} has a long tail to {} values, which draws its mean from the peak"
SHAPE = "the posterior of {} weighs every value of every parameter, and not only the best fit"
PRIOR_OR_SHAPE = "the posterior of {} has the prior in it, and weighs more than the best fit"
STUDENT = "with σ from few data the posterior has long tails, but the intervals agree"


@dataclass(frozen=True)
class _Numbers:
    """One quantity, by the estimate to quote, the MLE, the MAP and the posterior."""

    quoted: Entry
    best: Entry
    mode: Entry
    posterior: Entry
    median: float

    @property
    def error(self) -> float:
        return _half_width(self.posterior)

    @property
    def shift(self) -> float:
        """Of the mean or, if there is none, of the interval's middle, in errors."""
        if math.isfinite(self.posterior.value):
            return (self.posterior.value - self.quoted.value) / self.error
        return (_middle(self.posterior) - _middle(self.quoted)) / self.error

    @property
    def gap_at_ends(self) -> float:
        gaps = self.posterior.low - self.quoted.low, self.posterior.high - self.quoted.high
        return max(map(abs, gaps)) / self.error

    @property
    def gap(self) -> float:
        gaps = [own for own in (abs(self.shift), self.gap_at_ends) if not math.isnan(own)]
        return max(gaps, default=math.inf)


def why_they_differ(
    names: Sequence[str],
    frequentist: Sequence[Estimate | None],
    best: Sequence[Estimate],
    mode: Sequence[Estimate],
    posterior: Estimate | None,
) -> list[Fact]:
    """One sentence, on the quantity that differs most and those that differ for the same reason.

    `frequentist` starts with the estimate to quote, and `best` and `mode` are MLEs and MAPs. Each
    name is taken from the first that has it.
    """
    if not isinstance(posterior, Distribution) or not posterior.proper:
        return []
    given = [own for own in frequentist if own is not None]
    quoted, flags = given[0], frozenset().union(*(own.raised for own in given))
    ours, theirs = (entries_of(own, names, DEFAULT_LEVEL) for own in (given, [posterior]))
    if any(isinstance(own, MarginalEstimate) for own in best):
        # The MAP keeps the effects that the MLE integrates out, so more than the prior parts them.
        mode = []
    peaks = [entries_of(own, names, None) for own in (best, mode)]
    unknown = Entry(math.nan, math.nan)
    numbers = {}
    for name, own in theirs.items():
        if name in ours and 0 < _half_width(own) < math.inf:
            at_mle, at_map = (peak.get(name, unknown) for peak in peaks)
            median = float(posterior.quantile(name, 0.5))
            numbers[name] = _Numbers(ours[name], at_mle, at_map, own, median)
    if isinstance(quoted, LeastSquares) and _only_tails_differ(quoted, list(numbers.values())):
        return [_fact(STUDENT)]
    causes = {
        name: cause
        for name, own in numbers.items()
        if own.gap > A_LITTLE and (cause := _cause(own, flags))
    }
    if not causes:
        return []
    chief = causes[max(causes, key=lambda name: numbers[name].gap)]
    labels = {name: label for own in (*given, *best) for name, label in own.labels.items()}
    alike = [labels.get(name, name) for name, cause in causes.items() if cause == chief]
    return [_fact(chief.format(listed(alike, NAMES_LISTED)))]


def _fact(cause: str) -> Fact:
    return Fact("Why they differ", f"{cause}.")


def _only_tails_differ(fit: LeastSquares, numbers: list[_Numbers]) -> bool:
    """Student's interval is the credible one, though the posterior's sd exceeds the error."""
    if fit.noise_sd is None or any(own.gap > A_LITTLE for own in numbers):
        return False
    return any(not own.posterior.sd <= STUDENT_RATIO * own.quoted.sd for own in numbers)


def _cause(own: _Numbers, flags: frozenset[str]) -> str | None:
    if math.isnan(own.quoted.value):
        return UNFIXED if "not_identifiable" in flags else None
    pull = (own.mode.value - own.best.value) / own.error
    if "at_bound" in flags and math.isnan(own.quoted.sd) and not abs(pull) > A_LITTLE:
        one_sided = not own.posterior.low < own.quoted.value < own.posterior.high
        return (
            BOUND if one_sided and own.quoted.value in (own.quoted.low, own.quoted.high) else SHAPE
        )
    if math.isnan(pull):
        return PRIOR_OR_SHAPE
    if abs(own.shift) > A_LITTLE and pull / own.shift > 1 / 2:
        return PRIOR_SHIFTS
    if _half_width(own.quoted) > 0 and own.mode.sd > 0 and own.best.sd > 0:
        widening = math.log(own.error / _half_width(own.quoted) or math.ulp(0))
        by_prior = math.log(own.mode.sd / own.best.sd)
        open_ended = math.isinf(_half_width(own.quoted))
        if min(abs(widening), abs(by_prior)) > WIDER and (
            open_ended or by_prior / widening > 1 / 2
        ):
            return PRIOR_NARROWS if by_prior < 0 else PRIOR_WIDENS
    return _shape(own, pull)


def _shape(own: _Numbers, pull: float) -> str:
    """A long tail shows as a mean that lies beyond the median."""
    if abs(pull) > A_LITTLE and not abs(own.shift) > A_LITTLE:
        return PRIOR_OR_SHAPE
    lean = (own.posterior.value - own.median) / own.error
    if abs(lean) > SKEWED and lean * own.shift > 0:
        return TAIL.format("high" if lean > 0 else "low")
    return SHAPE


def _half_width(entry: Entry) -> float:
    return (entry.high - entry.low) / 2


def _middle(entry: Entry) -> float:
    return (entry.low + entry.high) / 2

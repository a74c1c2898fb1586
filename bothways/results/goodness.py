"""Whether a model fits: a simulated p-value beside the posterior predictive one."""

from dataclasses import dataclass

import numpy as np

from bothways.results.blocks import Fact
from bothways.results.display import Block, Heading, Result, Table
from bothways.results.levels import Array
from bothways.results.rounding import plain
from bothways.results.tail import Tail

# Customary limits. Only the wording of the conclusion depends on them.
POOR, TOO_GOOD = 0.05, 0.99
# Statistics tie if they differ by less than this share of the simulated ones' central range.
RELATIVE_TIE = 1e-5


@dataclass(frozen=True, eq=False)
class Replicates:
    """The statistic of each simulated data set, and of the observed one at the same parameters."""

    simulated: Array
    observed: Array

    @property
    def tail(self) -> Tail:
        return Tail.of(self.simulated, self.observed, self.tie)

    @property
    def tie(self) -> float:
        finite = self.simulated[np.isfinite(self.simulated)]
        spread = np.ptp(np.quantile(finite, [0.05, 0.95])) if len(finite) else 0.0
        return float(RELATIVE_TIE * spread)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GoodnessOfFit(Result):
    """A side that has no answer is None, and `notes` say why.

    A statistic lacks power if the fit leaves it no room to show a misfit.
    """

    statistic: str
    frequentist: Replicates | None
    bayesian: Replicates | None
    notes: tuple[str, ...] = ()
    has_power: bool = True

    @property
    def p_value(self) -> float | None:
        return self.frequentist.tail.p_value if self.frequentist else None

    @property
    def error(self) -> float | None:
        return self.frequentist.tail.error if self.frequentist else None

    @property
    def predictive_p_value(self) -> float | None:
        return self.bayesian.tail.p_value if self.bayesian else None

    @property
    def predictive_error(self) -> float | None:
        return self.bayesian.tail.error if self.bayesian else None

    def blocks(self) -> list[Block]:
        sides = self.frequentist, self.bayesian
        rows = [
            ("data are simulated from", "the best fit", "posterior draws"),
            (f"observed {self.statistic}", *map(_observed, sides)),
            ("p-value", *(str(side.tail) if side else "n/a" for side in sides)),
        ]
        header = "", "frequentist", "Bayesian (posterior predictive)"
        return [
            Heading("Does the model fit?"),
            Table(header, rows, schools=("frequentist", "bayesian")),
            *self._conclusion(),
            "Each p-value is the share of simulated data sets whose statistic is at least the "
            "observed one, ± its Monte Carlo error. Neither is the chance that the model is right. "
            "The posterior predictive one tends towards 0.5, so it raises fewer alarms.",
            *(remark for side in sides if side for remark in side.tail.remarks()),
            *self.notes,
        ]

    def _conclusion(self) -> list[Fact]:
        side = self.frequentist or self.bayesian
        if side is None or not (self.has_power or side.tail.p_value < POOR):
            return [Fact("No conclusion", "this statistic may be blind to a misfit.", alarm=True)]
        if side.tail.p_value < POOR:
            return [Fact("Poor fit", f"the model rarely gives so large a {self.statistic}.", True)]
        if np.mean(side.simulated > side.observed + side.tie) > TOO_GOOD:
            small = f"the model rarely gives so small a {self.statistic}."
            why = " Errors that are too large would do that." * (self.statistic == "deviance")
            return [Fact("Unusual fit", small + why, alarm=True)]
        return [Fact("No misfit found", f"the {self.statistic} is of a size that the model gives.")]


def _observed(side: Replicates | None) -> str:
    if side is None:
        return "n/a"
    varies = np.nanmin(side.observed) < np.nanmax(side.observed)
    return plain(float(np.nanmean(side.observed)), 4) + " on average" * bool(varies)

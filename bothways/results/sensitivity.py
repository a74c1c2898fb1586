"""How a posterior moves when its prior is raised to a power."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bothways.results.blocks import Fact
from bothways.results.display import Block, Heading, Result, Table
from bothways.results.levels import Array
from bothways.results.rounding import listed, plain, with_error

# The threshold of ArviZ's psense_summary.
SENSITIVE = 0.05
MOST_ROWS = 12


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PriorSensitivity(Result):
    """`mean`, `sd` and `intervals` have a row for each of `powers`, and a column for each name.

    They are NaN at a power that is not `trusted`. `prior` and `likelihood` are ArviZ's measures of
    how far each quantity's posterior moves with the power of each. `scaled` names the priors.
    """

    names: list[str]
    labels: Mapping[str, str]
    scaled: list[str]
    level: float
    powers: Array
    mean: Array
    sd: Array
    intervals: Array
    pareto_k: Array
    effective_draws: Array
    trusted: NDArray[np.bool_]
    prior: Array
    likelihood: Array
    notes: tuple[str, ...] = ()

    @property
    def sensitive(self) -> list[str]:
        """The quantities for which the prior matters."""
        return [name for name, own in zip(self.names, self.prior, strict=True) if own >= SENSITIVE]

    def as_frame(self) -> Any:
        """A pandas table with a row for each power and quantity."""
        import pandas as pd

        low, high = np.moveaxis(self.intervals, -1, 0)
        columns = {"mean": self.mean, "sd": self.sd, "low": low, "high": high}
        index = pd.MultiIndex.from_product([self.powers, self._shown], names=["power", "quantity"])
        return pd.DataFrame({name: own.ravel() for name, own in columns.items()}, index)

    @property
    def _shown(self) -> list[str]:
        return [self.labels.get(name, name) for name in self.names]

    def blocks(self) -> list[Block]:
        order = sorted(np.argsort(-self.prior, kind="stable")[:MOST_ROWS])
        usable = np.flatnonzero(self.trusted)
        shown = np.unique([usable[0], np.searchsorted(self.powers, 1), usable[-1]])
        rows = [
            (
                self._shown[i],
                *(with_error(self.mean[j, i], self.sd[j, i], 2) for j in shown),
                f"{self.prior[i]:.3f}",
                f"{self.likelihood[i]:.3f}",
            )
            for i in order
        ]
        powers = (f"prior^{plain(self.powers[j], 3)}" for j in shown)
        some = f"These are the {len(order)} most sensitive of {len(self.names):,}: see as_frame()."
        return [
            Heading(f"Does the prior of {listed(self.scaled)} matter?"),
            Table(("mean ± sd of", *powers, "to prior", "to likelihood"), rows),
            *[some] * (len(order) < len(self.names)),
            *self._conclusions(),
            "A power below 1 weakens the prior, and one above 1 strengthens it. The last columns "
            f"are sensitivities, which matter from {SENSITIVE}.",
            *self._distrust(),
            *self.notes,
        ]

    def _conclusions(self) -> list[Fact]:
        names, moved = np.array(self._shown), self.prior >= SENSITIVE
        if not moved.any():
            return [Fact("The prior hardly matters", "no posterior moves much with its power.")]
        both = self.likelihood >= SENSITIVE
        kinds = {
            "both it and the data pull on {}, and they may conflict.": moved & both,
            "it sets {}, of which the data say little.": moved & ~both,
        }
        return [
            Fact("The prior matters", text.format(listed(names[own].tolist())), alarm=True)
            for text, own in kinds.items()
            if own.any()
        ]

    def _distrust(self) -> list[Fact]:
        if self.trusted.all():
            return []
        doubted = ~self.trusted
        return [
            Fact(
                "No answer",
                f"at a power of {listed([plain(own, 3) for own in self.powers[doubted]])}, the "
                "posterior is too far from the draws for reweighting to be trusted (Pareto k up to "
                f"{self.pareto_k[doubted].max():.2f}, and as few as "
                f"{self.effective_draws[doubted].min():,.0f} effective draws). Change the prior in "
                "the model, and sample again.",
            )
        ]

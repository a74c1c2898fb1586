"""Several models of the same data, side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bothways.results.blocks import Block, Fact, Heading, Table
from bothways.results.display import Result
from bothways.results.levels import Array
from bothways.results.rounding import listed, plain
from bothways.results.testing import logarithm

COLUMNS = (
    *("parameters", "log_likelihood", "aic", "bic"),
    *("log_evidence", "evidence_error", "probability", "loo", "loo_error"),
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ranking(Result):
    """The arrays follow `names`, and are NaN where a model has no such number.

    `loo` is the expected log predictive density, with ArviZ's `loo_error`. `gap_error` is the
    error of its gap to the best model's, which is smaller, as the same data make both.
    """

    names: list[str]
    n: int
    parameters: Array
    log_likelihood: Array
    log_evidence: Array
    evidence_error: Array
    loo: Array
    loo_error: Array
    gap_error: Array
    notes: tuple[str, ...]

    @property
    def aic(self) -> Array:
        return 2 * self.parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> Array:
        return np.asarray(np.log(self.n) * self.parameters - 2 * self.log_likelihood)

    @property
    def probability(self) -> Array:
        """Given that one of the models is true, and that they were equally probable before."""
        from scipy.special import softmax  # here, so that `list` loads no SciPy

        return np.asarray(softmax(self.log_evidence))

    def as_frame(self) -> Any:
        import pandas as pd

        columns = {name: getattr(self, name) for name in COLUMNS}
        return pd.DataFrame(columns, index=pd.Index(self.names, name="model"))

    def blocks(self) -> list[Block]:
        gaps = self.loo - np.fmax.reduce(self.loo)
        rows = [
            (
                name,
                plain(self.parameters[i]),
                *(logarithm(own[i], 0, 2) for own in (self.log_likelihood, self.aic, self.bic)),
                logarithm(self.log_evidence[i], self.evidence_error[i], 3),
                plain(self.probability[i], 3),
                logarithm(self.loo[i], 0, 2),
                logarithm(gaps[i], self.gap_error[i], 1),
            )
            for i, name in enumerate(self.names)
        ]
        header = "model", "k", "max ln L", "AIC", "BIC", "ln evidence", "probability", "LOO", "gap"
        table = Table(header, rows, schools=["", *["frequentist"] * 3, *["bayesian"] * 4])  # type: ignore[list-item]
        return [
            Heading(f"{len(self.names)} models of the same data"),
            table,
            *self._favourites(),
            "Lower is better for AIC and BIC, and higher for the rest. k counts the parameters, "
            "and gap is that of LOO to the best. The probabilities suppose that one of these "
            "models is true, and that they were equally probable before.",
            *self.notes,
        ]

    def _favourites(self) -> list[Block]:
        scores = {
            "AIC": -self.aic,
            "BIC": -self.bic,
            "evidence": self.log_evidence,
            "LOO": self.loo,
        }
        votes: dict[str, list[str]] = {}
        for criterion, own in scores.items():
            if not np.isnan(own).any():
                votes.setdefault(self.names[int(own.argmax())], []).append(criterion)
        text = "; ".join(f"{name} by {listed(own)}" for name, own in votes.items())
        return [Fact("Best", f"{text}.")] if votes else []

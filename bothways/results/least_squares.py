"""A least-squares fit: an estimate that also says how well the curve fits."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bothways.results.estimate import Estimate, Kind, json_numbers
from bothways.results.levels import DEFAULT_LEVEL, Array
from bothways.results.rounding import counted, plain


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LeastSquares(Estimate):
    """What a lab report quotes.

    When the noise is estimated from the residuals, `noise_sd` holds that estimate, the interval is
    Student's on `dof` degrees of freedom, and `chi2` and `p_value` are None.
    If sparse counts were pooled for χ², `pools` numbers each row's group. `noise_dof` is what `dof`
    is worth for the noise itself, if that is less, as with Student errors.
    """

    kind: Kind = "least_squares"
    interval_kind: str = "confidence"
    dof: int = 0
    chi2: float | None = None
    p_value: float | None = None
    noise_sd: float | None = None
    pools: NDArray[np.intp] | None = None
    noise_dof: float | None = None

    def goodness(self) -> str:
        """A sentence on the residuals, or "" if there are none to speak of."""
        freedom = f"{counted(self.dof, 'degree')} of freedom"
        if self.chi2 is not None and self.p_value is not None:
            return f"χ² = {plain(self.chi2, 5)} for {freedom}, p = {plain(self.p_value, 3)}."
        if self.noise_sd is not None and self.noise_sd > 0:
            return (
                f"The noise is estimated from the residuals: s = {self.noise_sd:.5g}, on {freedom}."
            )
        return ""

    def noise(self, name: str) -> Estimate | None:
        """The estimated noise s, with its interval from dof·s²/σ² ~ χ²."""
        s, dof = self.noise_sd, self.noise_dof or self.dof
        if s is None or not s > 0:
            return None

        def ends(level: float) -> Array:
            from scipy.special import chdtri  # here, so that `--help` and `list` load no SciPy

            return np.array([s * np.sqrt(dof / chdtri(dof, [(1 - level) / 2, (1 + level) / 2]))])

        cov = np.array([[s / math.sqrt(2 * dof)]]) ** 2
        return Estimate(kind=self.kind, names=[name], value=np.array([s]), cov=cov, ends=ends)

    def remarks(self) -> list[str]:
        return [*filter(None, [self.goodness()]), *super().remarks()]

    def as_json(self, level: float = DEFAULT_LEVEL) -> dict[str, Any]:
        fit = {"chi2": json_numbers(self.chi2), "dof": self.dof}
        return super().as_json(level) | fit | {"p_value": json_numbers(self.p_value)}

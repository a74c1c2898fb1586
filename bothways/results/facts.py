"""The lines beneath the table."""

import math
from collections.abc import Sequence

import numpy as np

from bothways.results.blocks import Fact
from bothways.results.classical import Classical
from bothways.results.estimate import Estimate
from bothways.results.least_squares import LeastSquares
from bothways.results.marginal import MarginalEstimate
from bothways.results.rounding import counted, listed
from bothways.results.side_by_side import parts_of

# From here on, holding one parameter fixed would shrink the other's error by 40% or more.
STRONG = 0.8
MOST_DECIMALS = 12
OWN_PRIOR = "as written in the model"
KINDS = {
    "least_squares": "least squares",
    "classical": "the frequentist answer",
    "mle": "the MLE",
    "map": "the MAP",
    "posterior": "the posterior",
}


def with_noise(quoted: Estimate, parameters: Sequence[str]) -> list[Estimate]:
    """`quoted`, and the noise if least squares estimated it as the one other parameter."""
    others = sorted(set(parameters) - set(quoted.names))
    if not isinstance(quoted, LeastSquares) or len(others) != 1:
        return [quoted]
    noise = quoted.noise(others[0])
    return [quoted] if noise is None else [quoted, noise]


def is_student(quoted: Estimate) -> bool:
    return isinstance(quoted, LeastSquares) and quoted.noise_sd is not None


def own_rows(quoted: Estimate) -> str:
    """The label of the rows that `quoted` has beside the MLE's, or "" if it needs none."""
    return quoted.label if isinstance(quoted, Classical) else "Student" * is_student(quoted)


def frequentist_method(quoted: Estimate) -> str:
    if isinstance(quoted, Classical):
        return quoted.method
    if quoted.kind == "least_squares":
        return "least squares" + ", Student's t intervals" * is_student(quoted)
    is_exact = quoted.interval_kind == "profile" and not quoted.is_large_sample
    name = "REML" if isinstance(quoted, MarginalEstimate) and quoted.reml else "MLE"
    return f"{name}, {'exact' if is_exact else 'large-sample'} {quoted.interval_kind} intervals"


def evidence(log_evidence: float | None) -> list[Fact]:
    return [] if log_evidence is None else [Fact("Evidence", f"ln p(data) = {log_evidence:.3f}.")]


def goodness(fit: LeastSquares | None) -> list[Fact]:
    if fit is None or not fit.goodness():
        return []
    if fit.noise_sd is None:
        return [Fact("Goodness of fit", fit.goodness())]
    freedom = f"{counted(fit.dof, 'degree')} of freedom"
    return [Fact("Goodness of fit", f"no test, as σ is estimated from the residuals ({freedom}).")]


def correlation(names: Sequence[str], *estimates: Estimate | None) -> list[Fact]:
    """The strongest one among the parameters in `names`, by the first estimate that has any."""
    for estimate in estimates:
        if isinstance(estimate, MarginalEstimate):
            # A predicted effect follows the parameters, so its correlation with them says nothing.
            names = [name for name in names if estimate.outer and name in estimate.outer.names]
        if estimate is None or len(own := [name for name in estimate.names if name in names]) < 2:
            continue
        part = estimate.subset(own)
        pairs = np.transpose(np.triu_indices(len(own), 1))
        values = part.correlation[*pairs.T]
        if np.isnan(values).all():
            continue
        strongest, strong = np.nanargmax(np.abs(values)), int(np.sum(np.abs(values) >= STRONG))
        if not strong:
            return []
        first, second = (part.shown_names[i] for i in pairs[strongest])
        text = f"{_near_one(values[strongest])} between {first} and {second}"
        text += f", the strongest of {strong}" * (strong > 1)
        text += " in the posterior" * (part.kind == "posterior")
        return [Fact("Correlation", f"{text}, so their errors are not independent.")]
    return []


def remarks(
    names: Sequence[str], estimates: Sequence[Estimate | None], said: Sequence[str] = ()
) -> list[Fact]:
    """Each flag and note that is not `said` elsewhere, with the estimates that it is about."""
    about: dict[str, dict[str, None]] = {}
    for estimate in estimates:
        for part in parts_of(estimate, names):
            residuals = part.goodness() if isinstance(part, LeastSquares) else ""
            for sentence in part.remarks():
                if sentence != residuals and sentence not in said:
                    about.setdefault(sentence, {})[KINDS[part.kind]] = None
    together: dict[str, list[str]] = {}
    for sentence, kinds in about.items():
        together.setdefault(listed(list(kinds)), []).append(sentence)
    return [Fact(f"Note on {kinds}", " ".join(own)) for kinds, own in together.items()]


def _near_one(value: float) -> str:
    """With the decimals that tell it from ±1."""
    gap = max(1 - abs(value), 10.0**-MOST_DECIMALS)
    return f"{value:.{max(math.ceil(-math.log10(gap)), 2)}f}"

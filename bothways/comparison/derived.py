"""A model's Deterministics, held to the derived quantities of the exact side."""

from typing import Any, cast

import numpy as np

from bothways.checking.derived import check_derived
from bothways.checking.estimates import check_estimate
from bothways.checking.judge import check
from bothways.checking.summary import check_summary
from bothways.results import Check, Estimate, Posterior, Sampled, Solution
from bothways.results.selection import short_derived
from bothways.solvers.stated import Stated

NO_MOMENTS = "The draws' moments are left out where the posterior has none."


def without_lacking_moments(sampled: Estimate, exact: Estimate) -> Estimate | None:
    """The draws' Deterministics, with no mean or sd where the exact side knows there is none."""
    own, known = sampled.derived, exact.derived
    if own is None or own.factor is None or known is None:
        return own
    no_mean, no_sd = (
        np.isin(own.names, np.array(known.names)[~np.isfinite(moment)])
        for moment in (known.value, known.sd)
    )
    if not (no_sd & np.isfinite(own.sd)).any():
        return own
    return own.without_moments(no_mean, no_sd, NO_MOMENTS)


def check_derived_optimum(
    found: Estimate, expected: Estimate, level: float, rounding: float
) -> list[Check]:
    """Those that both sides give at an MLE or a MAP."""
    if (theirs := expected.derived) is None or (ours := found.derived) is None:
        return []
    shared = [name for name in short_derived(theirs.names) if name in ours]
    return [check_estimate(ours, theirs.subset(shared), level, rounding)] if shared else []


def check_deterministics(
    tree: Any, sampled: Estimate, exact: Solution | None, level: float
) -> list[Check]:
    """Those that are quoted: their summary, and their draws where the exact side has them too."""
    if sampled.derived is None or not (names := short_derived(sampled.derived.names)):
        return []
    finite = [name for name in names if np.isfinite(sampled.derived[name].interval()).all()]
    checks = [check_summary(sampled.derived.subset(finite), tree, level)] if finite else []
    reference = None if exact is None else exact.posterior.derived
    if isinstance(reference, Sampled) and isinstance(sampled, Sampled) and not sampled.problems:
        shared = [name for name in names if name in reference]
        if shared and isinstance(reference, Stated):
            checks.append(check(tree, cast(Posterior, reference.exact.subset(shared)), level))
        else:
            checks.append(check_derived(tree, reference, shared))
    return checks

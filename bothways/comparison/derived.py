"""The draws of a model's Deterministics, held to those of the exact side."""

from typing import Any

import numpy as np

from bothways.checking.derived import check_derived
from bothways.checking.summary import check_summary
from bothways.results import Check, Estimate, Sampled, Solution
from bothways.results.selection import short_derived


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
        checks.append(check_derived(tree, reference, [n for n in names if n in reference]))
    return checks

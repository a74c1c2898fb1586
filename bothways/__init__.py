"""Solve an estimation problem by closed form and by PyMC, and check one against the other."""

from importlib import import_module
from typing import Any

from bothways.caches import redirect_unwritable_caches

redirect_unwritable_caches()

# Importing PyMC takes seconds, so nothing is loaded before it is used.
_PACKAGES = ("analytic", "examples", "models", "plots")
_HOMES = {
    "Estimate": "results",
    "FitResult": "fitting.result",
    "FitResults": "fitting.many",
    "InputError": "errors",
    "SamplingWarning": "inference",
    "Solution": "results",
    "bench": "comparison.bench",
    "calibrate": "studies.calibration",
    "check": "checking",
    "compare": "comparison.compare",
    "confidence_interval": "assessment.confidence",
    "evidence": "assessment.evidence",
    "exact": "discovery",
    "fit": "fitting.run",
    "goodness_of_fit": "assessment.goodness",
    "hypothesis_test": "assessment.hypothesis",
    "likelihood_ratio": "inference",
    "map_estimate": "inference",
    "mle": "inference",
    "prior_sensitivity": "assessment.sensitivity",
    "rank_models": "assessment.ranking",
    "read_table": "datafiles",
    "repeat": "studies.repeat",
    "sample": "inference",
    "scan": "studies.scan",
    "summarise": "checking",
}

__all__ = [*_PACKAGES, *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in _PACKAGES:
        return import_module(f"bothways.{name}")
    if name in _HOMES:
        return getattr(import_module(f"bothways.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'bothways' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)

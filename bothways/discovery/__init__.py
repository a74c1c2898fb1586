"""Exact posteriors for a user's own model: its structure is proved, then integrated."""

from bothways.discovery.density import ModelDensity
from bothways.discovery.derived import with_deterministics
from bothways.discovery.identity import check_identity
from bothways.discovery.posterior import Found, find_posterior
from bothways.discovery.prior import PriorMass, prior_of
from bothways.discovery.solution import Discovered, count_observations, exact
from bothways.discovery.structure import NoStructureError

__all__ = [
    "Discovered",
    "Found",
    "ModelDensity",
    "NoStructureError",
    "PriorMass",
    "check_identity",
    "count_observations",
    "exact",
    "find_posterior",
    "prior_of",
    "with_deterministics",
]

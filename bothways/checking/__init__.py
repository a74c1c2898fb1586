"""Hold draws, point estimates and log densities to the exact answer, and give a verdict."""

from bothways.checking.estimates import check_density, check_estimate, rounding_allowance
from bothways.checking.judge import check, combine
from bothways.checking.summary import summarise
from bothways.diagnostics.chains import Diagnostics, diagnose

__all__ = [
    "Diagnostics",
    "check",
    "check_density",
    "check_estimate",
    "combine",
    "diagnose",
    "rounding_allowance",
    "summarise",
]

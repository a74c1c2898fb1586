"""Hold draws, point estimates and log densities to the exact answer, and give a verdict."""

from bothways.checking.densities import check_density, compare_densities
from bothways.checking.estimates import check_estimate, rounding_allowance
from bothways.checking.judge import check
from bothways.checking.least_squares import Residuals, check_least_squares
from bothways.checking.stated import check_stated
from bothways.checking.summary import check_summary, summarise
from bothways.diagnostics.chains import Diagnostics, diagnose
from bothways.results.verdict import combine

__all__ = [
    "Diagnostics",
    "Residuals",
    "check",
    "check_density",
    "check_estimate",
    "check_least_squares",
    "check_stated",
    "check_summary",
    "combine",
    "compare_densities",
    "diagnose",
    "rounding_allowance",
    "summarise",
]

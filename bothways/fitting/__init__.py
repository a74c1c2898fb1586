"""Fit a table of measurements both ways: all that `bothways fit` does."""

from bothways.fitting.result import FitResult
from bothways.fitting.run import fit

__all__ = ["FitResult", "fit"]

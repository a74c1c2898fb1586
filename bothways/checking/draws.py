"""`read_draws` lives in bothways.diagnostics."""

from bothways.diagnostics import read_draws

__all__ = ["read_draws"]

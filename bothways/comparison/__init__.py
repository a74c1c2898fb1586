"""Both sides' answers, held against each other. Importing this does not import PyMC."""

from bothways.comparison.result import Comparison, exact_json

__all__ = ["Comparison", "exact_json"]

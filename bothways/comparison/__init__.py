"""Both sides' answers, held against each other. Importing this does not import PyMC."""

from bothways.comparison.result import Comparison, exact_json
from bothways.comparison.trial import Trial

__all__ = ["Comparison", "Trial", "exact_json"]

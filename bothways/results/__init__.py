"""What both sides return, and how it is shown."""

from bothways.results.calibration import Calibration
from bothways.results.display import Block, Heading, Shown, Table
from bothways.results.estimate import DEFAULT_LEVEL, Array, Estimate, Kind, flat_names
from bothways.results.posterior import Marginal, Posterior
from bothways.results.profile import Profile
from bothways.results.scan import Scan
from bothways.results.solution import Answers, Joint, LeastSquares, Prediction, Solution, Theory
from bothways.results.study import Study
from bothways.results.verdict import Check, Row, Verdict

__all__ = [
    "DEFAULT_LEVEL",
    "Answers",
    "Array",
    "Block",
    "Calibration",
    "Check",
    "Estimate",
    "Heading",
    "Joint",
    "Kind",
    "LeastSquares",
    "Marginal",
    "Posterior",
    "Prediction",
    "Profile",
    "Row",
    "Scan",
    "Shown",
    "Solution",
    "Study",
    "Table",
    "Theory",
    "Verdict",
    "flat_names",
]

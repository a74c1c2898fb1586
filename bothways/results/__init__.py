"""What both sides return, and how it is shown."""

from bothways.results.calibration import Calibration
from bothways.results.display import Block, Heading, Result, Table
from bothways.results.estimate import Estimate, Kind
from bothways.results.fitted import FittedData
from bothways.results.levels import DEFAULT_LEVEL, Array
from bothways.results.names import flat_names
from bothways.results.optimum import PointEstimate, Profiler
from bothways.results.posterior import Marginal, Posterior
from bothways.results.profile import Profile
from bothways.results.quantity import Quantity
from bothways.results.scan import Scan
from bothways.results.solution import Answers, LeastSquares, Prediction, Solution, Theory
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
    "FittedData",
    "Heading",
    "Kind",
    "LeastSquares",
    "Marginal",
    "PointEstimate",
    "Posterior",
    "Prediction",
    "Profile",
    "Profiler",
    "Quantity",
    "Result",
    "Row",
    "Scan",
    "Solution",
    "Study",
    "Table",
    "Theory",
    "Verdict",
    "flat_names",
]

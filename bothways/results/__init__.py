"""What both sides return, and how it is shown."""

from bothways.results.blocks import Block, Code, Fact, Heading, Quotes, Table
from bothways.results.calibration import Calibration
from bothways.results.classical import Classical
from bothways.results.credible import Marginal
from bothways.results.display import Result
from bothways.results.estimate import Estimate, Kind
from bothways.results.fitted import FittedData
from bothways.results.least_squares import LeastSquares
from bothways.results.levels import DEFAULT_LEVEL, Array
from bothways.results.marginal import MarginalEstimate
from bothways.results.names import flat_names
from bothways.results.optimum import PointEstimate, Profiler
from bothways.results.posterior import Distribution, Posterior
from bothways.results.profile import Profile
from bothways.results.quantity import Quantity
from bothways.results.ranking import Ranking
from bothways.results.sampled import Sampled
from bothways.results.scan import Scan
from bothways.results.side_by_side import SideBySide
from bothways.results.solution import Answers, Prediction, Solution, Theory
from bothways.results.studies import Studies
from bothways.results.study import Study
from bothways.results.tail import Tail
from bothways.results.testing import BayesFactor, Evidence, HypothesisTest, PValue, WidthScan
from bothways.results.verdict import Check, Row, Verdict

__all__ = [
    "DEFAULT_LEVEL",
    "Answers",
    "Array",
    "BayesFactor",
    "Block",
    "Calibration",
    "Check",
    "Classical",
    "Code",
    "Distribution",
    "Estimate",
    "Evidence",
    "Fact",
    "FittedData",
    "Heading",
    "HypothesisTest",
    "Kind",
    "LeastSquares",
    "Marginal",
    "MarginalEstimate",
    "PValue",
    "PointEstimate",
    "Posterior",
    "Prediction",
    "Profile",
    "Profiler",
    "Quantity",
    "Quotes",
    "Ranking",
    "Result",
    "Row",
    "Sampled",
    "Scan",
    "SideBySide",
    "Solution",
    "Studies",
    "Study",
    "Table",
    "Tail",
    "Theory",
    "Verdict",
    "WidthScan",
    "flat_names",
]

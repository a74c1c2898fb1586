"""The posterior of one or two parameters, from its log density alone."""

from bothways.solvers.quadrature.errors import QuadratureError
from bothways.solvers.quadrature.posterior import Integrated, integrate

__all__ = ["Integrated", "QuadratureError", "integrate"]

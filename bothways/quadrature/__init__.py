"""The posterior of one or two parameters, from its log density alone."""

from bothways.quadrature.errors import QuadratureError
from bothways.quadrature.posterior import Integrated, integrate

__all__ = ["Integrated", "QuadratureError", "integrate"]

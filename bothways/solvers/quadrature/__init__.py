"""The posterior of one or two parameters, from its log density alone."""

from bothways.solvers.quadrature.posterior import Integrated, QuadratureError, integrate

__all__ = ["Integrated", "QuadratureError", "integrate"]

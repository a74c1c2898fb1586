"""The posterior of up to three continuous parameters, from its log density alone.

`outer` chooses between two rules, and each gives what `nodes.Outer` lists.

grid      fast, for a smooth density; built on `space`, `modes`, `rays` and `interpolation`
adaptive  precise, and able to follow an edge; built on the other modules
"""

from bothways.solvers.quadrature.space import QuadratureError

__all__ = ["QuadratureError"]

"""A variable as location + scale·z, where the density of z knows neither.

In z, a centred group effect keeps its digits when the scale is tiny, and has a limit at zero.
"""

from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.multivariate import ZeroSumNormalRV
from pymc.distributions.transforms import Transform, ZeroSumTransform
from pymc.logprob.transforms import LogTransform
from pytensor.tensor.random import basic

from bothways.inference.compile.structure import Variable, unpadded

STANDARD = {
    basic.NormalRV: lambda: pm.Normal.dist(0.0, 1.0),
    basic.LogNormalRV: lambda: pm.Normal.dist(0.0, 1.0),
    basic.LogisticRV: lambda: pm.Logistic.dist(0.0, 1.0),
    basic.CauchyRV: lambda: pm.Cauchy.dist(0.0, 1.0),
    basic.LaplaceRV: lambda: pm.Laplace.dist(0.0, 1.0),
    basic.StudentTRV: lambda nu: pm.StudentT.dist(nu, mu=0.0, sigma=1.0),
}


class Standardised(Transform):  # type: ignore[misc]
    """For a distribution of `STANDARD`, whose last two parameters are its location and scale."""

    name = "standardised"
    ndim_supp = 0

    def __init__(self, op: Any) -> None:
        self.kind = type(op)

    def forward(self, value: Variable, *inputs: Variable) -> Variable:
        location, scale = inputs[-2:]
        return ((pt.log(value) if self.kind is basic.LogNormalRV else value) - location) / scale

    def backward(self, z: Variable, *inputs: Variable) -> Variable:
        location, scale = inputs[-2:]
        value = location + scale * z
        return pt.exp(value) if self.kind is basic.LogNormalRV else value

    def log_jac_det(self, z: Variable, *inputs: Variable) -> Variable:
        logged = self.kind is basic.LogNormalRV
        return pt.log(inputs[-1]) + (pt.log(self.backward(z, *inputs)) if logged else 0 * z)

    def logp(self, z: Variable, *inputs: Variable) -> Variable:
        """Of z, which is the variable's own with the Jacobian."""
        return pm.logp(STANDARD[self.kind](*inputs[2:-2]), z)  # type: ignore[operator]

    def is_proper(self, *inputs: Variable) -> Variable:
        return pt.all(inputs[-1] >= 0)


class Whitened(Standardised):
    """For an MvNormal."""

    def forward(self, value: Variable, *inputs: Variable) -> Variable:
        mean, cov = inputs[-2:]
        return pt.linalg.solve_triangular(_root(cov), value - mean, lower=True, b_ndim=1)

    def backward(self, z: Variable, *inputs: Variable) -> Variable:
        mean, cov = inputs[-2:]
        return mean + (_root(cov) * z[..., None, :]).sum(axis=-1)

    def log_jac_det(self, z: Variable, *inputs: Variable) -> Variable:
        return pt.log(pt.abs(pt.diagonal(_root(inputs[-1]), axis1=-2, axis2=-1))) + 0 * z

    def logp(self, z: Variable, *inputs: Variable) -> Variable:
        return pm.logp(pm.Normal.dist(0.0, 1.0), z)

    def is_proper(self, *inputs: Variable) -> Variable:
        return ~pt.any(pt.isnan(_root(inputs[-1])))


class ZeroSum(Whitened):
    """For a ZeroSumNormal. PyMC's own transform keeps lengths, so it only needs scaling."""

    def __init__(self, inner: Any) -> None:
        self.inner = inner

    def forward(self, value: Variable, *inputs: Variable) -> Variable:
        return self.inner.forward(value) / inputs[2]

    def backward(self, z: Variable, *inputs: Variable) -> Variable:
        return self.inner.backward(z) * inputs[2]

    def log_jac_det(self, z: Variable, *inputs: Variable) -> Variable:
        return pt.log(inputs[2]) + 0 * z

    def is_proper(self, *inputs: Variable) -> Variable:
        return pt.all(inputs[2] >= 0)


def standardised(rv: Variable, transform: Any) -> Standardised | None:
    """None for other distributions, and if the `transform` narrows the range, as an order does."""
    op = rv.owner.op
    if type(op) is basic.LogNormalRV:
        return Standardised(op) if type(transform) is LogTransform else None
    if isinstance(op, ZeroSumNormalRV):
        return ZeroSum(transform) if type(transform) is ZeroSumTransform else None
    if transform is not None and transform.name != "noncentred":
        return None
    if type(op) is basic.MvNormalRV:
        return Whitened(op)
    return Standardised(op) if type(op) in STANDARD else None


def _root(cov: Variable) -> Variable:
    """The Cholesky factor that `cov` was made from, if any: that one may be singular."""
    made = unpadded(cov)
    if made.owner and len(made.owner.inputs) == 2:
        left, right = made.owner.inputs
        is_turned = right.owner and getattr(right.owner.op, "is_matrix_transpose", False)
        is_product = isinstance(getattr(made.owner.op, "core_op", made.owner.op), pt.math.Dot)
        is_tagged = getattr(left.tag, "lower_triangular", False)
        if is_product and is_tagged and is_turned and right.owner.inputs[0] is left:
            return left
    return pt.linalg.cholesky(cov)

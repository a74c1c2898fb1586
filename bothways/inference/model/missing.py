"""Observations given as NaN, which PyMC turns into free variables named `…_unobserved`.

A sampler integrates them out. An optimiser would fit them, and so count each as a perfect
measurement. For the MLE and the MAP their own log density is therefore left out, and a `stand_in`
is added, such that the maximum over them is the density of what was observed.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.distribution import PartialObservedRV
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.basic import MvNormalRV, NormalRV

from bothways.inference.compile.snapshot import Variable

SUFFIX = "_unobserved"


def imputed(model: Any) -> list[Variable]:
    observed = {rv.name.removesuffix("_observed") for rv in model.observed_RVs}
    return [
        rv
        for rv in model.free_RVs
        if rv.name.endswith(SUFFIX) and rv.name.removesuffix(SUFFIX) in observed
    ]


def stand_in(rv: Variable, terms: Sequence[Variable]) -> Variable | None:
    """None if the entries cannot be integrated out. `terms` are the model's RVs and Potentials."""
    others = [term for term in terms if term.owner is not rv.owner]
    if rv in ancestors(others):
        return None
    op = rv.owner.op
    if isinstance(op, PartialObservedRV):
        whole, mask = rv.owner.inputs
        if isinstance(whole.owner.op, MvNormalRV):
            return _gaussian_volume(whole.owner.op.dist_params(whole.owner)[1], mask)
        if op.ndim_supp > 0:
            return None
    # Under a Gaussian the entries keep a predicted value. The peak of each term is zero.
    if isinstance(op, NormalRV):
        mean, sd = op.dist_params(rv.owner)
        return -pt.sqr((rv - mean) / sd).sum() / 2
    return pt.constant(0.0, dtype="float64")


def _gaussian_volume(cov: Variable, mask: Variable) -> Variable:
    """ln ∫ exp(−½ uᵀPu) du, where P is the block of the precision that is missing in each row."""
    both = mask[..., :, None] & mask[..., None, :]
    block = pt.switch(both, pt.linalg.inv(cov), pt.eye(cov.shape[-1]))
    diagonal = pt.diagonal(pt.linalg.cholesky(block), axis1=-2, axis2=-1)
    return mask.sum() * np.log(2 * np.pi) / 2 - pt.log(diagonal).sum()

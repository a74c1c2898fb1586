"""Proof, from a model's Ops, that its density is linear in ln p and ln(1 − p), or in ln r and r.

Each step follows an array whose elements are either free of the block, or one of its elements in a
known form. Any Op that is not listed here ends the proof.
"""

from collections.abc import Collection
from typing import Any, Literal

import pytensor.scalar as ps
from pymc.logprob.transforms import LogOddsTransform, LogTransform
from pytensor.graph.traversal import toposort
from pytensor.tensor.basic import Alloc, Join, MakeVector
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.extra_ops import Repeat
from pytensor.tensor.random import basic
from pytensor.tensor.shape import Shape, Shape_i

from bothways.inference.compile.structure import Variable
from bothways.inference.model.graphs import Graphs
from bothways.inference.model.links import SELECTING
from bothways.inference.model.support import constant_of, op_of
from bothways.inference.model.transforms import NearerEnd, StickBreaking

# A chance is p or 1 − p, a rate is c·r, a scale is c/r, and shares are a Dirichlet's elements.
type Form = Literal["chance", "rate", "scale", "shares"]

INVERSE: dict[Form | None, Form] = {"rate": "scale", "scale": "rate"}
# The form that each distribution takes in its last parameter.
TAKES: dict[type, Form] = {
    basic.BernoulliRV: "chance",
    basic.BinomialRV: "chance",
    basic.GeometricRV: "chance",
    basic.NegBinomialRV: "chance",
    basic.PoissonRV: "rate",
    basic.ExponentialRV: "scale",
    basic.GammaRV: "scale",
    basic.CategoricalRV: "shares",
    basic.MultinomialRV: "shares",
}


def conjugate_forms(graphs: Graphs, block: Collection[Variable]) -> dict[Variable, Form] | None:
    """The form of each variable, if all of them are conjugate, and independent given the rest."""
    parts = graphs.parts
    own = {rv: form for rv in block if (form := _form_of(rv, graphs.transforms[rv]))}
    if len(own) < len(block):
        return None
    forms, variables = dict(own), set(parts.values)
    potentials = [*parts.priors, *parts.likelihoods]
    for node in toposort([*variables, *parts.observed.values(), *potentials]):
        given = [forms.get(variable) for variable in node.inputs]
        if not any(given) or isinstance(node.op, Shape | Shape_i):
            continue
        if not variables.isdisjoint(node.outputs):
            is_inside = not own.keys().isdisjoint(node.outputs)
            if is_inside or any(given[:-1]) or TAKES.get(type(node.op)) != given[-1]:
                return None
        elif form := _passed_on(node, given):
            forms[node.outputs[0]] = form
        else:
            return None
    return own if forms.keys().isdisjoint([*potentials, *parts.observed.values()]) else None


def _form_of(rv: Variable, transform: Any) -> Form | None:
    """The coordinates must be the logit, the logarithm, or the logits of a broken stick."""
    op, kind = rv.owner.op, type(transform)
    if isinstance(op, basic.BetaRV) and kind is LogOddsTransform:
        return "chance"
    if type(op) is basic.UniformRV and kind is NearerEnd:
        limits = *rv.owner.inputs[-2:], *transform.args_fn(*rv.owner.inputs)
        return "chance" if list(map(constant_of, limits)) == [0, 1, 0, 1] else None
    if type(op) in (basic.GammaRV, basic.ExponentialRV) and kind is LogTransform:
        return "rate"
    return "shares" if type(op) is basic.DirichletRV and kind is StickBreaking else None


def _passed_on(node: Any, given: list[Form | None]) -> Form | None:
    op, (form, *others) = op_of(node.outputs[0]), filter(None, given)
    if isinstance(node.op, (*SELECTING, Alloc, Repeat)) or isinstance(op, ps.Identity):
        return None if others else given[0]
    if isinstance(node.op, Join | MakeVector) or (isinstance(op, ps.Switch) and not given[0]):
        return form if all(other == form for other in others) else None
    if others or not isinstance(node.op, Elemwise):
        return None
    if isinstance(op, ps.Second):
        return given[1]
    if isinstance(op, ps.Sub) and given[1] == "chance" and constant_of(node.inputs[0]) == 1:
        return "chance"
    if isinstance(op, ps.Mul) or (isinstance(op, ps.TrueDiv) and given[0]):
        return form if form in INVERSE else None
    return INVERSE.get(form) if isinstance(op, ps.Reciprocal | ps.TrueDiv) else None

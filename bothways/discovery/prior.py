"""Whether a model's prior is proper, and what it integrates to. Evidence needs both."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
from pymc.distributions.custom import CustomDistRV, CustomSymbolicDistRV
from pymc.distributions.multivariate import LKJCorrRV, _LKJCholeskyCovRV
from pymc.distributions.transforms import _default_transform
from pytensor.graph.basic import equal_computations
from pytensor.graph.traversal import ancestors

from bothways.discovery import terms
from bothways.discovery.density import Layout
from bothways.discovery.posterior import find_posterior
from bothways.errors import InputError
from bothways.inference import Graphs, Variable, graphs_of, model_or_current, split
from bothways.results.rounding import listed

FLAT = pm.Flat, pm.HalfFlat, pm.ICAR
# Nothing makes the densities of these integrate to one.
UNVOUCHED = CustomDistRV, CustomSymbolicDistRV, LKJCorrRV, _LKJCholeskyCovRV
LIBRARIES = "pymc", "pytensor"
# The prior is tried at so many random coordinates, out to this far, for places where it is zero.
TRIALS, REACH = 64, 15.0


@dataclass(frozen=True)
class PriorMass:
    """`log_mass` is the logarithm of the prior's integral as it is written, and 0 as a rule.

    It is None for the `reason` given. `improper` names the variables with no finite integral.
    `unsolved` is a model of the part that could not be integrated, if it has no flat variable.
    """

    log_mass: float | None
    improper: tuple[str, ...] = ()
    reason: str = ""
    unsolved: Any = None


def prior_of(model: Any = None, potentials: Mapping[str, str] | None = None) -> PriorMass:
    """A prior that a Potential or a transform leaves unnormalised is integrated, if it can be."""
    model = model_or_current(model)
    graphs = graphs_of(model, potentials, discrete=True)
    parts = graphs.parts
    prefixed = [
        v.name for v in parts.likelihoods if v.name.rpartition("::")[2].startswith("likelihood_")
    ]
    if unknown := [
        v.name for v in parts.likelihoods if v.name not in (*prefixed, *(potentials or ()))
    ]:
        reason = (
            f"The Potential {unknown[0]} could be prior or likelihood: start its name with prior_ "
            "or likelihood_."
        )
        return PriorMass(None, reason=reason)
    flat = [rv for rv in parts.parameters if _has_op(rv, graphs, FLAT)]
    narrowed = [rv for rv in parts.free if _is_narrowed(graphs, rv)]
    reshaped = set(ancestors(parts.priors, blockers=parts.values)).union(narrowed)
    if improper := [rv for rv in flat if rv not in reshaped]:
        return _improper(improper)
    doubtful = [
        *parts.priors,
        *narrowed,
        *(rv for rv in parts.parameters if _is_unvouched(rv, graphs)),
    ]
    if not doubtful and _has_gaps(graphs):
        doubtful = list(parts.parameters)
    return _integrated(model, graphs, doubtful, flat) if doubtful else PriorMass(0.0)


def _integrated(
    model: Any, graphs: Graphs, doubtful: list[Variable], flat: list[Variable]
) -> PriorMass:
    """Over the `doubtful` terms and all that they depend on. The others integrate to one."""
    parts, needed = graphs.parts, set(ancestors(doubtful))
    if _has_gaps(graphs):
        needed |= set(ancestors(parts.parameters))
    cause = (
        f"The prior as written is not normalised, because of {listed([v.name for v in doubtful])}"
    )
    if not needed.isdisjoint(parts.observed):
        return PriorMass(None, reason=f"{cause}, and it depends on the observed values.")
    alone = copy.copy(model.__dict__)
    prior = object.__new__(type(model))
    vars(prior).update(alone, observed_RVs=[], deterministics=[], potentials=parts.priors)
    prior.free_RVs = [rv for rv in parts.parameters if rv in needed]
    try:
        roles = {term.name: "prior" for term in parts.priors}
        found = find_posterior(graphs_of(prior, roles, discrete=True))
    except InputError as error:
        why = getattr(error, "cause", error)
        reason = f"{cause}, and it cannot be integrated, since {why}."
        return PriorMass(None, reason=reason, unsolved=None if flat else prior)
    if math.isinf(found.log_integral):
        return _improper(flat or prior.free_RVs)
    return PriorMass(found.log_integral)


def _improper(variables: list[Variable]) -> PriorMass:
    names = tuple(rv.name for rv in variables)
    return PriorMass(None, names, f"The prior of {listed(names)} is improper.")


def _ops_of(rv: Variable, graphs: Graphs) -> list[Any]:
    """Its own, and those of the unnamed distributions that it is made from."""
    others = [own for own in graphs.parts.values if own is not rv]
    made = [own for own in ancestors([rv], blockers=others) if own.owner and own not in others]
    return [getattr(own.owner.op, "core_op", own.owner.op) for own in made]


def _has_op(rv: Variable, graphs: Graphs, kinds: tuple[type, ...]) -> bool:
    return any(isinstance(op, kinds) for op in _ops_of(rv, graphs))


def _is_unvouched(rv: Variable, graphs: Graphs) -> bool:
    is_foreign = type(rv.owner.op).__module__.partition(".")[0] not in LIBRARIES
    return is_foreign or _has_op(rv, graphs, UNVOUCHED)


def _is_narrowed(graphs: Graphs, rv: Variable) -> bool:
    """Whether its transform, such as an order, may allow less than its distribution does."""
    transform = graphs.parts.transforms[rv]
    if not terms.is_bounded(graphs, rv):
        return False
    if (core := getattr(rv.owner.op, "core_op", None)) is not None:
        default = _default_transform(core, rv)
        return default is None or default.name != transform.name
    if (default := _default_transform(rv.owner.op, rv)) is None:
        return True
    ours, usual = ([own.forward(rv, *rv.owner.inputs)] for own in (transform, default))
    return not equal_computations(ours, usual)


def _has_gaps(graphs: Graphs) -> bool:
    """Whether the prior is zero in places, as when a Normal variable is another's sd."""
    data = graphs.read()
    shapes = [np.shape(own) for own in graphs.initial(data)]
    size = sum(int(np.prod(shape)) for shape in shapes)
    points = np.random.default_rng(0).uniform(-REACH, REACH, (TRIALS, size))
    values = graphs.mapped(graphs.free).values(data, split(graphs.coordinates, shapes, points))
    batch = dict(zip(Layout(graphs, data).inputs, values, strict=False))
    return bool(np.any(terms.evaluator(graphs, (graphs.parts.terms.outside,))(data, batch)[0]))

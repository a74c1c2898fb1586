"""What inference needs of a model, as graphs of its unconstrained coordinates and its data."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_expression
from pymc.logprob.basic import transformed_conditional_logp
from pymc.logprob.utils import replace_rvs_by_values
from pytensor.compile import SharedVariable
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import graph_inputs
from pytensor.tensor.random.type import RandomType
from pytensor.tensor.sharedvar import TensorSharedVariable

from bothways.errors import InputError
from bothways.inference.evaluator import Evaluator
from bothways.inference.kernel import Kernel
from bothways.inference.mapping import Mapped, as_tensor, like, lowered
from bothways.inference.structure import COMPILING, Variable
from bothways.inference.transforms import axis_aligned

ROLES = ("prior", "likelihood")

_known: WeakKeyDictionary[Any, tuple[Any, dict[frozenset[str], "Graphs"]]] = WeakKeyDictionary()


class Graphs:
    """Holds the model's variables but not the model, which is never changed.

    The log density is likelihood + weights[0]·prior + weights[1]·(prior with the transforms'
    Jacobian), so that one compiled kernel serves the MLE, the MAP and the sampler.
    """

    def __init__(self, parts: "Parts", transforms: Mapping[str, Any] | None = None) -> None:
        self.parts = parts
        self.free = parts.free
        self.transforms = {
            rv: (transforms or {}).get(rv.name, axis_aligned(parts.transforms[rv]))
            for rv in self.free
        }
        self.coordinates = [self._coordinate(rv) for rv in self.free]
        # Observed values that are not a data container get an input, so that studies can swap them.
        self.observed = {
            rv: value if isinstance(value, TensorSharedVariable) else as_tensor(value).type()
            for rv, value in parts.observed.items()
        }
        self.weights = pt.tensor(dtype="float64", shape=(3,))
        self._values = {
            rv: like(value, rv)
            for rv, value in (
                *zip(self.free, self.coordinates, strict=True),
                *self.observed.items(),
            )
        }
        self._followed: dict[tuple[Variable, ...], Mapped] = {}

    def read(self) -> dict[Variable, Any]:
        """The model's data as they are now."""
        data = {
            variable: np.random.default_rng(0)
            if isinstance(variable.type, RandomType)
            else variable.get_value()
            for variable in self._containers
        }
        return data | dict(zip(self.observed.values(), self._observations(data), strict=True))

    @cached_property
    def kernel(self) -> Kernel:
        likelihood, prior = self._terms(jacobian=False)
        _, with_jacobian = self._terms(jacobian=True) if self.is_transformed else (None, prior)
        total = self.weights[2] * likelihood + self.weights[0] * prior
        total += self.weights[1] * with_jacobian
        return Kernel(self.coordinates, *lowered([total, pt.isinf(prior)]))

    @cached_property
    def is_transformed(self) -> bool:
        return any(transform is not None for transform in self.transforms.values())

    def mapped(self, variables: Sequence[Variable]) -> Mapped:
        """Variables of the model, or expressions in them, as functions of the coordinates."""
        key = tuple(variables)
        with COMPILING:
            if key not in self._followed:
                self._followed[key] = Mapped(self.coordinates, self._in_coordinates(variables))
            return self._followed[key]

    @cached_property
    def initial(self) -> Evaluator:
        starts = self.parts.starts
        given = {rv: start for rv, start in starts.items() if not isinstance(start, str)}
        point = make_initial_point_expression(
            free_rvs=self.free,
            rvs_to_transforms=self.transforms,
            initval_strategies=given,
            return_transformed=True,
        )
        return Evaluator([as_tensor(value) for value in point])

    @cached_property
    def to_coordinates(self) -> Mapped:
        """The inverse of the transforms."""
        values = [as_tensor(rv).type() for rv in self.free]
        forward = [
            rv if transform is None else transform.forward(rv, *rv.owner.inputs)
            for rv, transform in self.transforms.items()
        ]
        plain = {rv: like(value, rv) for rv, value in zip(self.free, values, strict=True)}
        # The copy keeps a bare variable from being both an output and a thing replaced.
        outputs = graph_replace([as_tensor(v).copy() for v in forward], plain, strict=False)
        return Mapped(values, outputs)

    def _coordinate(self, rv: Variable) -> Variable:
        transform = self.transforms[rv]
        value = rv if transform is None else transform.forward(rv, *rv.owner.inputs)
        return pt.tensor(dtype="float64", shape=value.type.shape)

    def _in_coordinates(self, variables: Sequence[Variable]) -> list[Variable]:
        replaced = replace_rvs_by_values(
            variables, rvs_to_values=self._values, rvs_to_transforms=self.transforms
        )
        return [as_tensor(variable) for variable in replaced]

    def _terms(self, jacobian: bool) -> tuple[Variable, Variable]:
        """The log likelihood and the log prior."""
        # PyMC wants a plain input for each value; ours are put in afterwards.
        values = {rv: value.type() for rv, value in self._values.items()}
        terms = transformed_conditional_logp(
            list(values), rvs_to_values=values, rvs_to_transforms=self.transforms, jacobian=jacobian
        )
        terms = graph_replace(terms, {values[rv]: self._values[rv] for rv in values}, strict=False)
        likelihood = [*terms[len(self.free) :], *self._in_coordinates(self.parts.likelihoods)]
        prior = [*terms[: len(self.free)], *self._in_coordinates(self.parts.priors)]
        return _total(likelihood), _total(prior)

    @cached_property
    def _observations(self) -> Evaluator:
        return Evaluator([as_tensor(value) for value in self.parts.observed.values()])

    @cached_property
    def _containers(self) -> list[Variable]:
        parts = self.parts
        graphs = [*parts.observed, *parts.observed.values(), *parts.named.values()]
        used = {*graph_inputs(graphs), *self.initial.inputs, *self.kernel.prepare.inputs}
        used.update(self.mapped(self.free).values.inputs)
        return [variable for variable in used if isinstance(variable, SharedVariable)]


class Parts:
    """The pieces of a model, with its Potentials sorted into prior and likelihood."""

    def __init__(self, model: Any, priors: frozenset[str]) -> None:
        self.free = list(model.free_RVs)
        self.transforms = dict(model.rvs_to_transforms)
        self.starts = dict(model.rvs_to_initial_values)
        self.observed = {rv: model.rvs_to_values[rv] for rv in model.observed_RVs}
        self.priors = [term for term in model.potentials if term.name in priors]
        self.likelihoods = [term for term in model.potentials if term.name not in priors]
        self.deterministics = list(model.deterministics)
        self.named = dict(model.named_vars)


def graphs_of(
    model: Any, potentials: Mapping[str, str] | None = None, *, declared: bool = False
) -> Graphs:
    """The model's graphs, kept until the model gains or loses a variable."""
    require_model(model)
    if discrete := discrete_names(model):
        raise InputError(
            f"{', '.join(discrete)} is discrete, and the optimisers need continuous parameters: "
            "sum it out of the model, or use bw.sample"
        )
    priors = _prior_potentials(model, potentials or {}, declared)
    pieces = (
        *model.named_vars.values(),
        *model.free_RVs,
        *model.rvs_to_values.values(),
        *model.rvs_to_transforms.values(),
        *model.rvs_to_initial_values.values(),
    )
    with COMPILING:
        known = _known.get(model)
        if known is None or list(map(id, known[0])) != list(map(id, pieces)):
            known = _known[model] = pieces, {}
        if priors not in known[1]:
            known[1][priors] = Graphs(Parts(model, priors))
        return known[1][priors]


def require_model(model: Any) -> None:
    if not isinstance(model, pm.model.core.BaseModel):
        raise InputError(f"model must be a pm.Model, but it is of type {type(model).__name__}")
    if not model.free_RVs:
        raise InputError("the model has no free parameters")


def discrete_names(model: Any) -> list[str]:
    return [rv.name for rv in model.free_RVs if not rv.dtype.startswith("float")]


def _prior_potentials(model: Any, roles: Mapping[str, str], declared: bool) -> frozenset[str]:
    names = [term.name for term in model.potentials]
    for name, role in roles.items():
        if name not in names:
            there = ", ".join(names) or "none"
            raise InputError(f"potentials names {name!r}, but the model's Potentials are: {there}")
        if role not in ROLES:
            raise InputError(f'potentials[{name!r}] must be "prior" or "likelihood", not {role!r}')
    by_name = {
        name: role for name in names for role in ROLES if f"::{role}_" in f"::{name}"
    } | dict(roles)
    if declared and (unknown := [name for name in names if name not in by_name]):
        raise InputError(
            f"the Potential {unknown[0]!r} could be prior or likelihood, and the MLE depends on "
            f'which: pass potentials={{"{unknown[0]}": "prior"}} or "likelihood", or start its '
            "name with prior_ or likelihood_"
        )
    return frozenset(name for name, role in by_name.items() if role == "prior")


def _total(terms: Sequence[Variable]) -> Variable:
    return sum((as_tensor(term).sum() for term in terms), start=pt.constant(0.0, dtype="float64"))

"""What inference needs of a model, as graphs of its unconstrained coordinates and its data."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.traversal import toposort

from bothways.errors import InputError
from bothways.inference.compile.evaluator import Evaluator
from bothways.inference.compile.kernel import Formula, Kernel
from bothways.inference.compile.mapping import Mapped, like, lowered
from bothways.inference.compile.precision import substituted
from bothways.inference.compile.structure import COMPILING, Recent, Variable
from bothways.inference.model.missing import SUFFIX
from bothways.inference.model.parts import Parts, total
from bothways.inference.model.transforms import Recentred, axis_aligned

ROLES = ("prior", "likelihood")
# Enough for a view of each variable of a large model.
VIEWS_KEPT = 256

_known: WeakKeyDictionary[Any, tuple[Any, dict[frozenset[str], "Graphs"]]] = WeakKeyDictionary()


class Graphs:
    """Holds the model's variables but not the model, which is never changed.

    The log density is weights[0]·prior + weights[1]·(prior with the transforms' Jacobian)
    + weights[2]·likelihood, so that one compiled kernel serves the MLE, the MAP and the sampler.
    """

    def __init__(self, parts: Parts, transforms: Mapping[str, Any] | None = None) -> None:
        self.parts = parts
        self.free = parts.free
        self.transforms = {
            rv: (transforms or {}).get(rv.name, axis_aligned(parts.transforms[rv]))
            for rv in self.free
        }
        self.coordinates = [self._coordinate(rv) for rv in self.free]
        self.observed = {rv: parts.values[rv] for rv in parts.observed}
        self.weights = pt.tensor(dtype="float64", shape=(3,))
        self._followed: Recent[Mapped] = Recent(VIEWS_KEPT)

    def read(self) -> dict[Variable, Any]:
        """The model's data as they are now."""
        return self.parts.read()

    @cached_property
    def kernel(self) -> Kernel:
        with COMPILING:
            *terms, jacobian = self._in_coordinates([*self.parts.terms, self._log_jacobian()])
            likelihood, prior, imputed, stand_in, outside = terms
            plain, integrated, observed = (self.weights[i] for i in range(3))
            always, optional = observed * likelihood, (plain + integrated) * prior
            if self.is_transformed:
                optional += integrated * jacobian
            if self.parts.missing:
                always += (1 - integrated) * stand_in
                optional += integrated * imputed
            # For the MLE the prior gives its support alone: an overflow in it is no bound.
            counts = plain + integrated > 0
            outside |= counts & pt.isinf(prior)
            formula = Formula(*lowered([always, optional, counts, outside]))
            held = [self.parts.values[rv] for rv in self.parts.discrete]
            return Kernel(self.coordinates, formula, held)

    @cached_property
    def is_transformed(self) -> bool:
        return any(transform is not None for transform in self.transforms.values())

    def mapped(self, variables: Sequence[Variable]) -> Mapped:
        """Variables of the model, or expressions in them, as functions of the coordinates."""

        def build() -> Mapped:
            return Mapped(self.coordinates, self._in_coordinates(self.parts.in_values(variables)))

        return self._followed.get(tuple(variables), build)

    @cached_property
    def initial(self) -> Evaluator:
        inverse = self.to_coordinates
        starts = dict(zip(inverse.inputs, self.parts.initial, strict=True))
        return Evaluator(substituted(inverse.outputs, starts))

    @cached_property
    def to_coordinates(self) -> Mapped:
        """The inverse of the transforms."""
        forward = [
            rv if transform is None else transform.forward(rv, *rv.owner.inputs)
            for rv, transform in self.transforms.items()
        ]
        return Mapped([self.parts.values[rv] for rv in self.free], self.parts.in_values(forward))

    def _coordinate(self, rv: Variable) -> Variable:
        transform = self.transforms[rv]
        value = rv if transform is None else transform.forward(rv, *rv.owner.inputs)
        return pt.tensor(dtype="float64", shape=value.type.shape)

    def _in_coordinates(self, functions_of_values: Sequence[Variable]) -> list[Variable]:
        return substituted(functions_of_values, self._backward)

    @cached_property
    def _backward(self) -> dict[Variable, Variable]:
        """Each parameter's value as a function of the coordinates."""
        backward: dict[Variable, Variable] = {}
        coordinates = dict(zip(self.free, self.coordinates, strict=True))
        # Bounds may depend on other parameters, so those come first.
        ordered = [v for node in toposort(self.free) for v in node.outputs if v in coordinates]
        for rv in sorted(ordered, key=lambda rv: isinstance(self.transforms[rv], Recentred)):
            value, transform, own = self.parts.values[rv], self.transforms[rv], coordinates[rv]
            if transform is not None:
                bounded = transform.backward(like(own, rv), *rv.owner.inputs)
                (own,) = substituted(self.parts.in_values([bounded]), backward)
            backward[value] = value.type.filter_variable(own, allow_convert=True)
        return backward

    def _log_jacobian(self) -> Variable:
        terms = [
            transform.log_jac_det(like(own, rv), *rv.owner.inputs)
            for (rv, transform), own in zip(self.transforms.items(), self.coordinates, strict=True)
            if transform is not None
        ]
        return total(self.parts.in_values(terms))


def graphs_of(
    model: Any,
    potentials: Mapping[str, str] | None = None,
    *,
    declared: bool = False,
    discrete: bool = False,
) -> Graphs:
    """The model's graphs, kept until the model, or an array or Op in it, is changed.

    They hold discrete parameters as data, so only a caller that goes through their values, and
    says so with `discrete`, is given those of a model that has any.
    """
    require_model(model)
    priors = prior_potentials(model, potentials or {}, declared)
    pieces = (
        *model.named_vars.values(),
        *model.free_RVs,
        *model.rvs_to_values.values(),
        *model.rvs_to_transforms.values(),
        *model.rvs_to_initial_values.values(),
        *model.coords.values(),
    )
    with COMPILING:
        known = _known.get(model)
        if known is None or list(map(id, known[0])) != list(map(id, pieces)):
            known = _known[model] = pieces, {}
        graphs = known[1].get(priors)
        if graphs is None or not graphs.parts.snapshot.is_current():
            graphs = known[1][priors] = Graphs(Parts(model, priors))
    if declared:
        _require_integrable(graphs.parts)
    if graphs.parts.discrete and not discrete:
        raise InputError(
            f"{graphs.parts.discrete[0].name} is discrete, and this method needs continuous "
            "parameters: sum it out of the model, or put its value in the model"
        )
    return graphs


def model_or_current(model: Any) -> Any:
    """Inside `with model:`, the model may be left out."""
    if model is None and (model := pm.Model.get_context(error_if_none=False)) is None:
        raise InputError("no model was given: pass one, or make the call inside `with model:`")
    return model


def model_and(model: Any, second: Any) -> tuple[Any, Any]:
    """The same for a call with a second argument, which then arrives in the model's place."""
    is_left_out = second is None and not isinstance(model, pm.model.core.BaseModel)
    if is_left_out and (current := pm.Model.get_context(error_if_none=False)) is not None:
        return current, model
    return model_or_current(model), second


def require_model(model: Any) -> None:
    if not isinstance(model, pm.model.core.BaseModel):
        raise InputError(f"model must be a pm.Model, but it is of type {type(model).__name__}")
    if not model.free_RVs:
        raise InputError("the model has no free parameters")


def prior_potentials(model: Any, roles: Mapping[str, str], declared: bool) -> frozenset[str]:
    names = [term.name for term in model.potentials]
    for name, role in roles.items():
        if name not in names:
            there = ", ".join(names) or "none"
            raise InputError(f"potentials names {name!r}, but the model's Potentials are: {there}")
        if role not in ROLES:
            raise InputError(f'potentials[{name!r}] must be "prior" or "likelihood", not {role!r}')
    by_name = {
        name: role
        for name in names
        for role in ROLES
        if name.rpartition("::")[2].startswith(f"{role}_")
    } | dict(roles)
    if declared and (unknown := [name for name in names if name not in by_name]):
        raise InputError(
            f"the Potential {unknown[0]!r} could be prior or likelihood, and the MLE depends on "
            f'which: pass potentials={{"{unknown[0]}": "prior"}} or "likelihood", or start its '
            "name with prior_ or likelihood_"
        )
    return frozenset(name for name, role in by_name.items() if role == "prior")


def _require_integrable(parts: Parts) -> None:
    for rv, stand_in in parts.missing.items():
        if stand_in is None:
            raise InputError(
                f"{rv.name.removesuffix(SUFFIX)} has missing entries that the likelihood cannot "
                "be integrated over, and fitting them would bias the MLE: leave those rows out, "
                "or use bw.sample"
            )

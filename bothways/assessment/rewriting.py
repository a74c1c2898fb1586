"""Models made from another by putting expressions in the place of its variables."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from pytensor.graph.traversal import ancestors

from bothways.inference import Variable, substituted

LISTS = "free_RVs", "observed_RVs", "potentials"
MAPS = "rvs_to_values", "rvs_to_transforms", "rvs_to_initial_values"


def rewritten(model: Any, rv: Variable, expression: Variable, term: Variable | None = None) -> Any:
    """With `expression` wherever `rv` was used, and with `term` as one more prior Potential.

    `rv` stays a parameter only if the expression is made from it.
    """
    others = {name: own for name, own in model.named_vars.items() if own is not rv}
    stand_in = rv.type.filter_variable(expression.astype(rv.dtype), allow_convert=True)
    twins = dict(zip(others.values(), substituted([*others.values()], {rv: stand_in}), strict=True))
    for old, new in twins.items():
        if new is not old:
            new.name = old.name
    if rv in set(ancestors([expression])):
        twins[rv] = rv
    new = _with(model, twins)
    if term is not None:
        term = term.copy(name=f"prior_of_the_null_{len(new.potentials)}")
        new.potentials.append(term)
        new.named_vars[term.name] = term
    return new


def only(model: Any, names: Collection[str]) -> Any:
    """The variables and Potentials of these names, which must need no others."""
    kept = [own for name, own in model.named_vars.items() if name in names]
    return _with(model, {own: own for own in (*kept, *model.data_vars)})


def parameters_in(model: Any, expressions: Iterable[Variable], direct: bool = False) -> set[str]:
    """Those that the expressions depend on. Unless `direct`, also through others' priors."""
    found = set(ancestors(list(expressions), blockers=model.basic_RVs if direct else None))
    return {rv.name for rv in model.free_RVs if rv in found}


def roles_in(model: Any, potentials: Mapping[str, str] | None) -> dict[str, str]:
    own = {term.name for term in model.potentials}
    return {name: role for name, role in (potentials or {}).items() if name in own}


def _with(model: Any, twins: Mapping[Variable, Variable]) -> Any:
    """A shallow copy, since PyMC's own refuses a model with an `initval`, and copies the data.

    Its Deterministics can be found by name, but are not worked out with its draws.
    """
    new = object.__new__(type(model))
    vars(new).update(vars(model), deterministics=[], _parent=None)
    vars(new).pop("_cache", None)
    for name in LISTS:
        setattr(new, name, [twins[own] for own in getattr(model, name) if own in twins])
    for name in MAPS:
        pairs = getattr(model, name).items()
        setattr(new, name, {twins[own]: value for own, value in pairs if own in twins})
    new.values_to_rvs = {value: rv for rv, value in new.rvs_to_values.items()}
    new.named_vars = {name: twins[own] for name, own in model.named_vars.items() if own in twins}
    return new

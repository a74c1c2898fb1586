"""Any sampler's output as one array."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.results import Array, flat_names
from bothways.results.names import labels_of


@dataclass(frozen=True, eq=False)
class Draws:
    """`values` has shape (parameter, chain, draw), and follows the flat `names`.

    `diverging` marks the divergent draws, if the sampler says which they are.
    The sampler could reach any value of the `enumerated` variables in one step.
    """

    names: list[str]
    values: Array
    diverging: Any = False
    enumerated: Sequence[str] = ()

    @property
    def divergences(self) -> int:
        return int(np.count_nonzero(self.diverging))

    @property
    def count(self) -> int:
        return int(self.values[0].size)

    @property
    def points(self) -> Array:
        """Shape (count, parameter), one chain after another."""
        return self.values.reshape(len(self.names), -1).T


def read_draws(draws: Any, names: Sequence[str] | None = None, *, strict: bool = False) -> Draws:
    """Take `names`, whole variables or elements of them; by default the free variables.

    With `strict`, a variable must have just the elements that are named.
    """
    posterior = _group(draws, "posterior")
    variables = variables_of(draws)
    attributes = getattr(draws if posterior is None else posterior, "attrs", {})
    if names is None:
        listed = attributes.get("free_variables")
        names = list(variables) if listed is None else json.loads(listed)
    names = [names] if isinstance(names, str) else list(names)
    if not names:
        raise InputError("draws has no posterior variables")

    wanted: dict[str, list[str]] = {}
    for name in names:
        wanted.setdefault(name if name in variables else name.rsplit("[", 1)[0], []).append(name)
    found: dict[str, dict[str, Array]] = {}
    for variable, own in wanted.items():
        array = _array(variables, variable)
        series = np.moveaxis(array.reshape(*array.shape[:2], -1), -1, 0)
        elements = dict(zip(flat_names(variable, array.shape[2:]), series, strict=True))
        whole = set() if strict else {variable}
        if set(own) - whole - set(elements) or (strict and len(own) != len(elements)):
            needed = own[0] if len(own) == 1 else f"{own[0]} to {own[-1]}"
            raise InputError(
                f"draws of {variable} have shape {array.shape}, which after (chain, draw) does "
                f"not match the parameters {needed}"
            )
        found |= {name: elements if name == variable else {name: elements[name]} for name in own}

    columns = {flat: series for name in names for flat, series in found[name].items()}
    shapes = {series.shape: name for name, series in columns.items()}
    if len(shapes) > 1:
        sizes = " and ".join(f"{name} has {shape}" for shape, name in shapes.items())
        raise InputError(f"draws must all have the same (chain, draw) shape, but {sizes}")
    statistics = _group(draws, "sample_stats") or {}
    diverging = _by_chain(statistics["diverging"]) if "diverging" in statistics else False
    enumerated = json.loads(attributes.get("enumerated", "[]"))
    return Draws(list(columns), np.stack(list(columns.values())), diverging, enumerated)


def names_in(draws: Any) -> dict[str, str]:
    """Every element of every variable, with its name by coordinate where it has one."""
    found: dict[str, str] = {}
    variables = variables_of(draws)
    for name, given in variables.items():
        if {"chain", "draw"} <= set(dims := getattr(given, "dims", ())):
            axes = [given[dim].values.tolist() for dim in dims if dim not in ("chain", "draw")]
        else:
            axes = [range(size) for size in _array(variables, name).shape[2:]]
        labels = labels_of(name, axes)
        found |= {own: labels.get(own, own) for own in flat_names(name, list(map(len, axes)))}
    return found


def variables_of(draws: Any) -> Mapping[Any, Any]:
    posterior = _group(draws, "posterior")
    variables = draws if posterior is None else posterior
    variables = getattr(variables, "data_vars", variables)
    if not isinstance(variables, Mapping):
        raise InputError(
            "draws must be a DataTree, or a mapping from variable name to an array of shape "
            f"(chain, draw, …), but it is of type {type(draws).__name__}"
        )
    return variables


def _group(draws: Any, name: str) -> Any:
    groups = getattr(draws, "children", draws)
    group = groups.get(name) if isinstance(groups, Mapping) else None
    return group if isinstance(group, Mapping) else None


def _by_chain(given: Any) -> Array:
    if {"chain", "draw"} <= set(getattr(given, "dims", ())):
        given = given.transpose("chain", "draw", ...)
    return np.asarray(given)


def _array(variables: Mapping[Any, Any], name: str) -> Array:
    if name not in variables:
        others = ", ".join(map(str, variables)) or "none"
        raise InputError(f"draws has no variable {name!r}; it has {others}")
    try:
        array = _by_chain(variables[name]).astype(float, casting="same_kind", copy=False)
    except (TypeError, ValueError):
        raise InputError(f"draws of {name} must be a rectangular array of real numbers") from None
    if array.ndim < 2 or array.size == 0:
        raise InputError(
            f"draws of {name} must have shape (chain, draw, …) and not be empty, but they have "
            f"shape {array.shape}; give one chain as shape (1, draws, …)"
        )
    return array

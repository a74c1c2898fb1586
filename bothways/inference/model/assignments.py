"""Values that the user gives by name: a start, fixed parameters, or a truth."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from bothways.errors import InputError
from bothways.inference.compile.structure import Variable
from bothways.inference.model.density import Density, Mask
from bothways.results import Array
from bothways.validate.arrays import numbers

# A coordinate this far out is on its bound to every digit, and its density is still finite.
ON_THE_BOUND = 300.0


class Elements(Protocol):
    """Variables, with the flat `names` of their elements."""

    @property
    def variables(self) -> Sequence[Variable]: ...
    @property
    def shapes(self) -> Sequence[tuple[int, ...]]: ...
    @property
    def names(self) -> list[str]: ...


def flatten(density: Density, argument: str, given: Mapping[str, Any]) -> Array:
    """One value for each parameter, NaN where none is given. Keys are `alpha` or `alpha[0]`."""
    return flatten_onto(density.parameters, argument, given)


def require_mapping(argument: str, given: Any) -> None:
    if not isinstance(given, Mapping):
        raise InputError(f"{argument} must map parameter names to values, but it is {given!r}")


def flatten_onto(view: Elements, argument: str, given: Mapping[str, Any]) -> Array:
    require_mapping(argument, given)
    values = np.full(len(view.names), np.nan)
    sizes = [int(np.prod(shape)) for shape in view.shapes]
    places = {
        rv.name: (slice(end - size, end), shape)
        for rv, shape, size, end in zip(
            view.variables, view.shapes, sizes, np.cumsum(sizes), strict=True
        )
    }
    elements = {name.replace(" ", ""): (slice(i, i + 1), ()) for i, name in enumerate(view.names)}
    for name, value in given.items():
        place = places.get(name) or elements.get(str(name).replace(" ", ""))
        if place is None:
            raise InputError(
                f"{argument} names {name!r}, but the free parameters are {', '.join(places)}"
            )
        array = numbers(f"{argument}[{name!r}]", value)
        if array.size != 1 and array.shape != place[1]:
            raise InputError(
                f"{argument}[{name!r}] must have shape {place[1]}, but it has {array.shape}"
            )
        values[place[0]] = array.ravel()
    return values


def assign(
    density: Density, start: Mapping[str, Any], fixed: Mapping[str, Any]
) -> tuple[Array, Mask, Mask]:
    """The starting point, the coordinates that the user chose, and those to hold."""
    graphs = density.graphs
    chosen = np.array(
        [not isinstance(graphs.parts.starts[rv], str | None) for rv in graphs.free], bool
    )
    if not start and not fixed:
        return density.start, chosen[density.owners], np.zeros(density.size, dtype=bool)
    started, held = flatten(density, "start", start), flatten(density, "fixed", fixed)
    given = np.where(np.isnan(held), started, held)
    values = np.where(np.isnan(given), density.parameters(density.start[None])[0], given)
    point = density.coordinates(values[None])[0]
    is_given, is_held = _coordinates_of(density, given), _coordinates_of(density, held)
    require_allowed(density, "fixed", values, is_held)
    require_allowed(density, "start", values, is_given)
    on_bound = np.where(is_held, np.sign(point) * ON_THE_BOUND, density.start)
    point = np.where(is_given, np.where(np.isinf(point), on_bound, point), density.start)
    return point, is_given | chosen[density.owners], is_held


def require_allowed(
    density: Density, argument: str, values: Array, among: Mask | bool = True
) -> None:
    """Refuse parameter values that are beyond a bound, or break a constraint such as a sum."""
    point = density.coordinates(values[None])[0]
    on_bound = np.where(np.isinf(point), np.sign(point) * ON_THE_BOUND, point)
    back = density.parameters(np.nan_to_num(on_bound)[None])[0]
    shapes = density.parameters.shapes
    cuts = np.cumsum([int(np.prod(shape)) for shape in shapes])[:-1]
    pieces = zip(range(len(shapes)), np.split(values, cuts), np.split(back, cuts), strict=False)
    for owner, given, again in pieces:
        own = (density.owners == owner) & among
        constrained = shapes[owner] != density.shapes[owner]
        broken = (
            not np.allclose(given, again, atol=1e-6) if constrained else np.isnan(point[own]).any()
        )
        if own.any() and broken:
            name = density.graphs.free[owner].name
            raise InputError(f"{argument} puts {name} outside the range that the model allows")


def _coordinates_of(density: Density, values: Array) -> Mask:
    """The coordinates that stand for the values that are not NaN."""
    shapes = density.parameters.shapes
    parts = np.split(~np.isnan(values), np.cumsum([int(np.prod(shape)) for shape in shapes])[:-1])
    return np.concatenate(
        [
            part if shape == own else np.full(int(np.prod(own)), part.any())
            for part, shape, own in zip(parts, shapes, density.shapes, strict=True)
        ]
    )

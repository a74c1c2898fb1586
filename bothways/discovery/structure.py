"""Which parameters must be integrated numerically, so that the rest have a closed form.

All of it is proved from the model's graph, and nothing is compiled.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from bothways.discovery import terms
from bothways.discovery.density import Layout
from bothways.errors import InputError
from bothways.inference import (
    Dependence,
    Graphs,
    Mask,
    Rows,
    Values,
    Variable,
    conjugate_forms,
    dependence_of,
    digest,
)
from bothways.results.names import variable_of
from bothways.results.rounding import listed

MOST_OUTER = 3
MOST_PARAMETERS = 20_000
# Each such part runs the whole model at every node, so the time goes as the square of this.
MOST_INTEGRALS = 200


class NoStructureError(InputError):
    """`cause` is what stood in the way."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"there is no exact answer for this model, since {self.cause}. Use bw.sample"


@dataclass(frozen=True, eq=False)
class Structure:
    """Given the `outer` parameters, the others are `gaussian`, or conjugate with these `forms`.

    Each of `parts` holds places in the `layout`, and is independent of the others.
    """

    layout: Layout
    dependence: Dependence
    outer: Mask
    gaussian: Mask
    forms: dict[Variable, str]
    parts: list[Rows]

    def named(self, mask: Mask) -> str:
        return _named(self.layout.names, mask)

    @cached_property
    def method(self) -> str:
        """In words that follow "posterior by"."""
        continuous = np.arange(len(self.outer)) < self.layout.continuous
        steps = {"quadrature over": continuous, "a sum over": ~continuous}
        outer = [
            f"{step} {self.named(own)}"
            for step, mask in steps.items()
            if (own := self.outer & mask).any()
        ]
        kinds = {
            "a Gaussian": self.gaussian,
            "Beta distributions": self.with_form("chance"),
            "Gamma distributions": self.with_form("rate"),
            "Dirichlet distributions": self.with_form("shares"),
        }
        inner = [f"{kind} for {self.named(own)}" for kind, own in kinds.items() if own.any()]
        if not outer:
            exactly = ", since the log density is exactly quadratic" * bool(self.gaussian.all())
            return f"closed form: {', '.join(inner)}{exactly}"
        several = f", in {len(self.parts)} independent parts" * (len(self.parts) > 1)
        return " and ".join(outer) + f", with {', '.join(inner)}" * bool(inner) + several

    def with_form(self, form: str) -> Mask:
        return np.asarray(self.layout.mask([rv for rv, own in self.forms.items() if own == form]))


_last: WeakKeyDictionary[Graphs, tuple[Structure, list[object]]] = WeakKeyDictionary()


def find_structure(graphs: Graphs, data: Values) -> Structure:
    """The last proof is used again if none of the data that it rests on have changed."""
    structure, grounds = _last.get(graphs, (None, None))
    if structure is None or grounds != _grounds(graphs, data, structure):
        structure = _proved(graphs, data)
        _last[graphs] = structure, _grounds(graphs, data, structure)
    return structure


def _grounds(graphs: Graphs, data: Values, structure: Structure) -> list[object]:
    unread = set(graphs.observed.values()) if structure.dependence.holds_for_any_observed else ()
    return [
        np.shape(value) if own in unread else digest(value)
        for own, value in data.items()
        if not isinstance(value, np.random.Generator)
    ]


def _proved(graphs: Graphs, data: Values) -> Structure:
    graphs.parts.require_data_fit(data)
    layout = Layout(graphs, data)
    if len(layout.names) > MOST_PARAMETERS:
        raise NoStructureError(
            f"it has {len(layout.names):,} parameters, and the limit is {MOST_PARAMETERS:,}"
        )
    dependence = dependence_of(graphs.parts, data, terms.density_terms(graphs), at=layout.start)
    forms = _conjugate(graphs, layout)
    conjugate, discrete = layout.mask(list(forms)), layout.mask(graphs.parts.discrete)
    bounded = layout.mask([rv for rv in graphs.free if terms.is_bounded(graphs, rv)])
    gaussian = ~(bounded | conjugate | discrete)
    # One term may settle it, before a long design's whole pattern is built.
    first = _first_fault(dependence, gaussian)
    if first.sum() > MOST_OUTER and _fewest_to_hold(dependence, first, MOST_OUTER) is None:
        faulty = dependence.touched(dependence.degrees(gaussian) > 2)
        raise _too_many(layout, faulty & ~(conjugate | discrete))
    gaussian = _without_lone_faults(dependence, gaussian)
    faulty = gaussian & dependence.touched(dependence.degrees(gaussian) > 2)

    labels = dependence.blocks(np.ones_like(gaussian))
    # The discrete parameters are tried in every combination, so they share one part.
    labels[np.isin(labels, labels[discrete])] = -1
    integrated = np.unique(labels[faulty | ~(gaussian | conjugate)])
    if len(integrated) > MOST_INTEGRALS:
        raise NoStructureError(
            f"it has {len(integrated):,} independent parts that each need an integral, and the "
            f"limit is {MOST_INTEGRALS}"
        )
    parts = [labels == label for label in integrated]
    for part in parts:
        held = part & ~(gaussian | conjugate | discrete)
        more = _fewest_to_hold(dependence, part & gaussian, MOST_OUTER - int(held.sum()))
        if more is None:
            raise _too_many(layout, held | (part & faulty))
        gaussian[more] = False
    outer = ~(gaussian | conjugate)
    _require_untied(graphs, data, layout, outer)
    parts.append(~np.isin(labels, integrated))
    places = [np.flatnonzero(part) for part in parts if part.any()]
    return Structure(layout, dependence, outer, gaussian, forms, places)


def _too_many(layout: Layout, faulty: Mask) -> NoStructureError:
    return NoStructureError(
        f"its density is neither Gaussian nor conjugate in {_named(layout.names, faulty)}, and "
        f"more than {MOST_OUTER} of those numbers would have to be integrated together"
    )


def _conjugate(graphs: Graphs, layout: Layout) -> dict[Variable, str]:
    """Of two variables that are each conjugate given the other, the larger is taken."""
    forms: dict[Variable, str] = {}
    bounded = [rv for rv in graphs.free if terms.is_bounded(graphs, rv)]
    for rv in sorted(bounded, key=lambda rv: -len(layout.places[rv])):
        forms.update(conjugate_forms(graphs, [*forms, rv]) or {})
    return forms


def _require_untied(graphs: Graphs, data: Values, layout: Layout, outer: Mask) -> None:
    """Quadrature needs parameters that can each move while the others stay."""
    for rv, coordinates in zip(graphs.free, graphs.initial(data), strict=True):
        own, name = layout.places[rv], terms.transform_name(graphs, rv)
        if outer[own].any() and (name in terms.STRAIGHT or np.size(coordinates) < len(own)):
            raise NoStructureError(
                f"the elements of {rv.name} are tied together by its transform, and the density "
                "is neither Gaussian nor conjugate in them"
            )


def _named(names: Sequence[str], mask: Mask) -> str:
    """A variable that is there whole goes by its own name."""
    partial = {variable_of(name) for name in np.compress(~mask, names)}
    chosen = map(str, np.compress(mask, names))
    shown = (name if variable_of(name) in partial else variable_of(name) for name in chosen)
    return listed(list(dict.fromkeys(shown)))


def _first_fault(dependence: Dependence, free: Mask) -> Mask:
    """Those of `free` in the first term that is not quadratic in them."""
    rows = dependence.degrees(free) > 2
    return free & dependence.touched(rows & (np.cumsum(rows) == 1))


def _without_lone_faults(dependence: Dependence, gaussian: Mask) -> Mask:
    """A parameter that alone keeps some term from being quadratic must be held in any case."""
    while True:
        alone = dependence.pattern @ gaussian.astype(float) == 1
        lost = gaussian & dependence.touched(alone & (dependence.degrees(gaussian) > 2))
        if not lost.any():
            return gaussian
        gaussian = gaussian & ~lost


def _fewest_to_hold(dependence: Dependence, free: Mask, most: int) -> list[int] | None:
    """So that the density is quadratic in the rest of `free`; None if that takes over `most`."""
    choices: list[frozenset[int]] = [frozenset()]
    for _ in range(most + 1):
        longer: dict[frozenset[int], None] = {}
        for held in choices:
            rest = free.copy()
            rest[list(held)] = False
            if not (culprits := _culprits(dependence, rest)):
                return sorted(held)
            longer |= dict.fromkeys(held | {one} for one in culprits)
        choices = list(longer)
    return None


def _culprits(dependence: Dependence, free: Mask) -> list[int]:
    """Up to three parameters that are not jointly quadratic, so that one of them must be held."""
    suspects: list[int] = np.flatnonzero(_first_fault(dependence, free)).tolist()
    found: list[int] = []

    def is_faulty_with(first: int) -> bool:
        mask = np.zeros_like(free)
        mask[found + suspects[:first]] = True
        return not dependence.is_quadratic(mask)

    while needed := bisect_left(range(len(suspects)), True, key=is_faulty_with):
        found.append(suspects[needed - 1])
        suspects = suspects[: needed - 1]
    return found

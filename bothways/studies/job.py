"""A study's whole description, from which any worker can run any chunk of it."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from pytensor.graph.replace import graph_replace

from bothways.errors import InputError
from bothways.inference import (
    Assignment,
    Density,
    Evaluator,
    ExactTheory,
    Grid,
    Marginal,
    Mask,
    Names,
    State,
    Survey,
    Target,
    Variable,
    View,
    as_tensor,
    assign,
    continuous_part,
    effects_of,
    fit_grid,
    for_optimising,
    graphs_of,
    grid_of,
    join,
    likelihood_from,
    locate,
    split,
    start_among,
)
from bothways.results import Array
from bothways.results.rounding import listed

type Follow = str | Sequence[str] | Mapping[str, Callable[[Any], Any]]


@dataclass
class Job:
    """A pilot gives the `survey` for fits in a box, or else a `template`, a typical optimum.

    With neither, each experiment needs a search of its own. A model with discrete parameters has
    neither, and `together` says whether its experiments may start at their truths. A study of
    `exact` intervals has their theory and level there, and profiles at the `level` that matches.
    """

    model: Any
    source_model: Any
    target: Target
    intervals: str
    level: float
    start: Assignment
    fixed: Assignment
    potentials: Mapping[str, str] | None
    followed: list[Variable]
    entropy: int
    integrate: Names = None
    reml: bool = False
    rank_among: int = 0
    takes_discrete: bool = False
    together: bool = False
    exact: tuple[ExactTheory, float] | None = None
    template: State | None = None
    survey: Survey | None = None
    gaussian: bool = False
    stop: threading.Event = field(default_factory=threading.Event)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__ if name != "stop"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, stop=threading.Event())

    @cached_property
    def fitted(self) -> Density:
        graphs = graphs_of(self.model, self.potentials, declared=True, discrete=self.takes_discrete)
        if self.target != "mle":
            return for_optimising(Density(graphs, self.target), self.fixed)
        likelihood = likelihood_from(graphs, self.integrate, self.reml, self.fixed)
        if isinstance(likelihood, Marginal):
            likelihood.require_outer(self.followed, "followed")
        return for_optimising(likelihood, self.fixed)

    @cached_property
    def source(self) -> Density:
        own = {term.name for term in getattr(self.source_model, "potentials", ())}
        roles = {name: role for name, role in (self.potentials or {}).items() if name in own}
        graphs = graphs_of(self.source_model, roles, declared=True, discrete=self.takes_discrete)
        return Density(graphs, "prior")

    @cached_property
    def effects(self) -> list[str]:
        """The source's variables that need no truth, since each experiment can draw its own."""
        parts = self.source.graphs.parts
        if parts.discrete:
            return []
        named = self.fitted.effects if isinstance(self.fitted, Marginal) else []
        return list(dict.fromkeys([*effects_of(parts), *named]))

    @property
    def is_discrete(self) -> bool:
        return bool(self.fitted.graphs.parts.discrete)

    @cached_property
    def grid(self) -> Grid:
        return grid_of(self.fitted, self.fixed)

    def generator(self, *purpose: int) -> np.random.Generator:
        """A stream that depends on the seed and the purpose alone, never on the worker."""
        return np.random.default_rng(np.random.SeedSequence(self.entropy, spawn_key=purpose))

    def on(self, observed: Mapping[str, Any]) -> Density:
        """The fitted model on a stack of data sets."""
        graphs = self.fitted.graphs
        stacks = {
            v: observed[rv.name].astype(v.dtype, copy=False) for rv, v in graphs.observed.items()
        }
        return self.fitted.on(stacks)

    def require_fittable(self) -> None:
        """Refuse the model if the search does, on the model's own data."""
        start = start_among(self.fitted, self.start)
        (fit_grid if self.is_discrete else locate)(self.fitted, start, self.fixed)

    def view(self, density: Density) -> View:
        return density.view([*density.graphs.parts.parameters, *self.followed])

    @cached_property
    def _source_width(self) -> int:
        return len(self.source.all_parameters.names)

    def source_part(self, truths: Array) -> Array:
        """A row of truths holds the source's parameters, then the fitted model's."""
        return truths[:, : self._source_width]

    def fitted_part(self, truths: Array) -> Array:
        return truths[:, self._source_width :]

    def starts(self, density: Density, truths: Array, inside: bool = True) -> tuple[Array, Mask]:
        """Each experiment's start, its truth unless the user chose one, and what to hold.

        A truth on a bound has an infinite coordinate, which is kept unless it must be `inside`.
        """
        start = continuous_part(self.fitted, "start", start_among(self.fitted, self.start))
        point, _, held = assign(
            self.fitted, start, continuous_part(self.fitted, "fixed", self.fixed)
        )
        rows = np.arange(density.count)
        at_truth = density.coordinates(np.broadcast_to(truths, (len(rows), truths.shape[1])), rows)
        usable = (
            (np.isfinite(at_truth) if inside else ~np.isnan(at_truth))
            & ~held
            & (self.start is None)
        )
        return np.where(usable, at_truth, point), held

    def true_values(self, truths: Array) -> Array:
        """The truths, with the followed quantities' beside them."""
        if not self.followed:
            return truths
        free, view = self.fitted.graphs.parts.parameters, self.fitted.view(self.followed)
        inputs = [rv.type() for rv in free]
        outputs = graph_replace(
            [v.copy() for v in self.followed], dict(zip(free, inputs, strict=True)), strict=False
        )
        columns = split(inputs, self.fitted.all_parameters.shapes, truths)
        given = {
            v: own if v.dtype.startswith("float") else own.astype(v.dtype)
            for v, own in columns.items()
        }
        values = Evaluator(outputs)(self.fitted.data, given)
        return np.hstack([truths, join(values, view.shapes, len(truths))])


def followed_by(model: Any, follow: Follow) -> list[Variable]:
    """The model's Deterministics of those names, or expressions made by the functions given."""
    if isinstance(follow, Mapping):
        return [
            as_tensor(make(model.named_vars)).copy(name=label) for label, make in follow.items()
        ]
    known = {variable.name: variable for variable in model.deterministics}
    names = [follow] if isinstance(follow, str) else list(follow)
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            f"follow names {listed(unknown)}, but the model's Deterministics are: "
            f"{', '.join(known) or 'none'}"
        )
    return [known[name] for name in names]

"""The MLE or MAP of a model with discrete parameters, as the user reads it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pymc as pm

from bothways.errors import InputError
from bothways.inference.discrete.quantities import Quantities
from bothways.inference.discrete.search import GridFits, fit_grid
from bothways.inference.model.density import Density, Mask
from bothways.inference.optimise.locate import Assignment
from bothways.results import Array, Estimate, Kind
from bothways.results.discrete import NO_CONTOUR, DiscreteOptimum, discrete_notes, stated
from bothways.results.levels import normal_quantile


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DiscreteFit(DiscreteOptimum):
    """It is read from a fit at every value of the discrete parameters."""

    quantities: Quantities

    def __post_init__(self) -> None:
        every = list(range(len(self.names)))
        object.__setattr__(self, "ends", lambda level: self.intervals_at(every, level))
        object.__setattr__(self, "profiler", _Refits(self.quantities))

    @cached_property
    def derived(self) -> Estimate | None:
        found = self.quantities.found
        variables = found.density.graphs.parts.deterministics
        if not variables or variables == self.quantities.variables:
            return None
        return _read(self.kind, Quantities(found, variables), self.raised & {"not_converged"})

    def intervals_at(self, keep: list[int], level: float) -> Array:
        ends = np.full((len(keep), 2), np.nan)
        if (known := np.isfinite(self.value[keep])).any():
            which = np.array(keep)[known]
            ends[known] = self.quantities.intervals(normal_quantile(level), which)[0]
        return ends

    def _steps(self, element: int) -> Array | None:
        quantities, possible = self.quantities, np.isfinite(self.quantities.found.rises)
        if quantities.continuous[element]:
            return None
        return np.asarray(np.unique(quantities.along_grid(element)[possible]))


@dataclass(frozen=True, eq=False)
class _Refits:
    quantities: Quantities

    def deviance(self, element: int, values: Array, scale: float) -> Array:
        quantities = self.quantities
        if quantities.continuous[element]:
            return np.asarray(
                quantities.deviances([element], values[:, None], scale)[0].min(axis=1)
            )
        steps, places = np.unique(quantities.along_grid(element), return_inverse=True)
        least = np.full(len(steps), np.inf)
        np.minimum.at(least, places, 2 * quantities.found.rises)
        nearest = np.searchsorted((steps[1:] + steps[:-1]) / 2, values)
        return np.where(np.isclose(values, steps[nearest], 1e-12, 0), least[nearest], np.inf)

    def contour(self, pair: tuple[int, int], factor: Array, radius: float, count: int) -> Array:
        raise InputError(NO_CONTOUR)


def discrete_fit(kind: Kind, density: Density, start: Assignment, fixed: Assignment) -> DiscreteFit:
    found = fit_grid(density, start, fixed)
    found.refine_best()
    quantities = Quantities(found, density.graphs.parts.parameters)
    if np.isnan(quantities.value).all():
        return _read(kind, quantities, frozenset({"not_converged"}))
    fixed_by_data = ~np.isin(
        found.grid.names, np.array(quantities.view.names)[quantities.unfixed[0]]
    )
    bounded = (at_an_end(found)[0] & fixed_by_data).any()
    flags = {"local_optimum": found.unbounded.any(), "at_bound": bounded}
    raised = frozenset(flag for flag, applies in flags.items() if applies)
    return _read(kind, quantities, raised, *_notes(quantities))


def at_an_end(found: GridFits) -> Mask:
    """(data sets, discrete elements): the best value is the least or greatest that is possible.

    Categories have no order, and of two values each is an end.
    """
    grid = found.grid
    possible = np.isfinite(found.costs)[..., None]
    values = np.broadcast_to(grid.values, (len(possible), *grid.values.shape))
    low = values.min(axis=1, where=possible, initial=grid.values.max())
    high = values.max(axis=1, where=possible, initial=grid.values.min())
    best = grid.values[found.best % len(grid.values)]
    sizes = [math.prod(shape) for shape in grid.shapes]
    ordered = np.repeat(
        [not isinstance(rv.owner.op, pm.Categorical) for rv in grid.variables], sizes
    )
    return np.asarray(
        ordered & (np.ptp(grid.values, axis=0) > 1) & ((best == low) | (best == high))
    )


def _read(kind: Kind, quantities: Quantities, raised: frozenset[str], *notes: str) -> DiscreteFit:
    with np.errstate(all="ignore"):
        (sd,), (factor,), (unfixed,) = quantities.sd, quantities.factor, quantities.unfixed
        # Correlations at the best discrete values say nothing of those across several.
        cov = np.full((len(sd), len(sd)), np.nan) if quantities.mixes[0] else factor @ factor.T
    cov[np.isnan(sd)], cov[:, np.isnan(sd)] = np.nan, np.nan
    cov[sd == 0], cov[:, sd == 0] = 0.0, 0.0
    np.fill_diagonal(cov, sd**2)
    if failed := "not_converged" in raised:
        unfixed = np.ones(len(sd), dtype=bool)
    flags = {"not_identifiable": unfixed.any() and not failed, "at_bound": quantities.bounded.any()}
    return DiscreteFit(
        kind=kind,
        names=quantities.view.names,
        value=np.where(unfixed, np.nan, quantities.value[0]),
        cov=cov,
        raised=raised | {flag for flag, applies in flags.items() if applies},
        notes=notes,
        log_density=math.nan if failed else -float(quantities.found.costs.min()),
        labels=quantities.view.labels,
        gapped=quantities.found.grid.names,
        quantities=quantities,
    )


def _notes(quantities: Quantities) -> Iterator[str]:
    found, names = quantities.found, np.array(quantities.view.names)
    grid, unfixed = found.grid, names[quantities.unfixed[0]]
    whole = np.array(grid.names)
    estimated = (np.ptp(grid.values, axis=0) > 0) & ~np.isin(whole, unfixed)
    yield from discrete_notes(
        unfixed.tolist(),
        [*whole[at_an_end(found)[0] & estimated], *names[quantities.bounded[0]]],
        whole[estimated].tolist(),
        grid.values[found.rises == 0][:, estimated],
        bool(quantities.mixes[0] and (quantities.sd > 0).any()),
    )
    if found.unbounded.any():
        shown = stated(grid.names, grid.values[found.unbounded])
        yield f"Left out, since the density has no maximum there: {shown}."
    if lost := np.count_nonzero(~found.state.converged & np.isfinite(found.state.cost)):
        yield f"At {lost:,} discrete values the search did not settle, and they may fit better."

"""From a model's structure to its posterior, one independent part at a time."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
from pytensor.graph.traversal import ancestors

from bothways.discovery import terms
from bothways.discovery.density import ModelDensity
from bothways.discovery.derived import with_deterministics
from bothways.discovery.inner import Given, Inner
from bothways.discovery.limits import require_affordable, require_summable
from bothways.discovery.search import other_peaks, plain_scales, ranges_of
from bothways.discovery.structure import NoStructureError, Structure, find_structure
from bothways.errors import InputError
from bothways.inference import Graphs, Rows, Values, joint_of
from bothways.results import Array, Posterior
from bothways.results.rounding import listed
from bothways.solvers.mixture import solve
from bothways.solvers.product import product
from bothways.solvers.quadrature import QuadratureError
from bothways.solvers.quadrature.modes import Peaks, find_modes, with_spikes
from bothways.solvers.quadrature.panels import zero_densities
from bothways.solvers.quadrature.space import Space
from bothways.solvers.scalar import in_chunks

# Rounding in ln p. Weights with more are not used: in the search, then in the integral, where
# the limit is never below so many times the rounding at the peak.
ROUGH, FINE, ROUNDING_MARGIN = 1e-2, 1e-4, 100.0
# The most that a Gaussian may have at the peak, as it is also the error of its sds.
MOST_ROUNDING = 1e-5
MOST_SEARCHES = 5
# In ln p: while one part is this far below its peak, its size takes the others' digits.
FAR_BELOW = 1e6
# Off the start, since that is often a special point such as 0.
NUDGE = 0.137
# The closed forms are tried so many sds out, and must hold to this share of the fall.
SPREADS, SAME_FALL = np.array([1.0, 3.0, 10.0, 30.0]), 1e-3


@dataclass(frozen=True, eq=False)
class Found:
    """`peaks` are points of high density, and `draws` the few at which it has been tested.

    `log_integral` is that of prior × likelihood.
    """

    posterior: Posterior
    structure: Structure
    log_integral: float
    density: ModelDensity
    peaks: Array
    draws: Array

    @property
    def method(self) -> str:
        return self.structure.method


def find_posterior(graphs: Graphs, hint: Array | None = None, depth: float | None = None) -> Found:
    """`hint` is one more place to look for mass, as a point in the model's own order.

    With a `depth`, only the peak is integrated: where ln p is within that of its value there.
    """
    data = graphs.read()
    structure = find_structure(graphs, data)
    require_affordable(structure)
    require_summable(graphs)
    standardised = _standardised(graphs, structure)
    try:
        return _found(graphs, standardised, structure, data, hint, depth)
    except QuadratureError:
        if standardised is graphs or not any(
            isinstance(rv.owner.op, pm.HalfFlat) for rv in graphs.free
        ):
            raise
        # Where a scale is huge, it is the centred form that keeps its digits and shows the tail.
        with suppress(InputError):
            centred = _found(graphs, graphs, structure, data, hint, depth)
            if not centred.posterior.proper:
                return centred
        raise


def _found(
    graphs: Graphs,
    computed: Graphs,
    structure: Structure,
    data: Values,
    hint: Array | None,
    depth: float | None,
) -> Found:
    """`computed` is the same model, in the coordinates in which its density is worked out."""
    density = ModelDensity(computed, "posterior", data)
    with zero_densities():
        whole = _Whole(Inner(density, structure), hint, depth)
        if not whole.settle():
            why = (
                f"It does not die away in some direction of {structure.named(structure.gaussian)}."
            )
            missing = Posterior.missing("posterior", density.names, "improper", why)
            nowhere = whole.anchor[None][:0]
            return Found(missing, structure, np.inf, density, nowhere, nowhere)
        posterior, log_integral = whole.solve()
        peaks = whole.peaks()
    draws = peaks[:0]
    if posterior.proper:
        draws = posterior.draw(len(SPREADS), 0)
        whole.require_closed_forms(density.layout.arranged(draws))
    labels = density.single.view(graphs.parts.parameters).labels
    posterior = replace(posterior, labels=labels, log_evidence=None)
    posterior = with_deterministics(posterior, graphs, data, ~structure.outer)
    return Found(posterior, structure, log_integral, density, peaks, draws)


def _standardised(graphs: Graphs, structure: Structure) -> Graphs:
    """A Gaussian variable whose scale is a parameter keeps its digits only in units of that."""
    parts, names = graphs.parts, []
    for rv in parts.free:
        if structure.gaussian[structure.layout.places[rv]].all() and rv not in parts.missing:
            scale = ancestors(rv.owner.inputs[-1:], blockers=parts.parameters)
            is_mapped = terms.transform_name(graphs, rv) in terms.STRAIGHT
            names += [rv.name] * (is_mapped or not set(parts.parameters).isdisjoint(scale))
    return joint_of(parts, names) if names else graphs


class _Whole:
    """Each part is integrated with the outer parameters of the others held at the `anchor`."""

    def __init__(self, inner: Inner, hint: Array | None, depth: float | None) -> None:
        self.inner, self.density = inner, inner.density
        start, layout = self.density.single.start[None], self.density.layout
        self.anchor = np.concatenate([np.ravel(own) for own in layout.start.values()], dtype=float)
        self.tolerance, self.floor = ROUGH, -np.inf
        nudged = self.anchor.copy()
        nudged[: layout.continuous] = self.density.single.parameters(start + NUDGE)[0]
        self.has_mode = inner.refit(nudged)
        self.guesses = self.anchor[None].copy()
        if hint is not None:
            self.guesses = np.vstack([layout.arranged(hint[None]), self.guesses])
        if depth is not None:
            self.anchor = self.guesses[0].copy()
            self.has_mode = inner.refit(self.anchor)
            self.floor = inner.given(self.guesses[:1]).height[0] - depth
        self.parts = [_Part(self, places) for places in inner.structure.parts]

    def log_weight(self, values: Array) -> Array:
        given = self.inner.given(values)
        known = np.where(given.rounding <= self.tolerance, given.log_weight, np.nan)
        return np.where(given.height < self.floor, -np.inf, known)

    def settle(self) -> bool:
        """Move the anchor to the peak, and make the readings accurate there. False if improper."""
        gaussian, is_whole = self.inner.gaussian, len(self.parts) == 1
        before = 0.0 if is_whole else self.log_weight(self.anchor[None])[0]
        for _ in range(MOST_SEARCHES):
            basis = gaussian and gaussian.basis
            try:
                for part in self.parts:
                    part.search()
            except QuadratureError:
                if self.has_mode:
                    raise
                return False
            self.has_mode = self.inner.refit(self.anchor)
            self.top = given = self.inner.given(self.anchor[None])
            rise, before = given.log_weight[0] - before, given.log_weight[0]
            if (is_whole or rise < FAR_BELOW) and (gaussian is None or gaussian.basis is basis):
                break
        if given.log_weight[0] == -np.inf:
            raise QuadratureError("the model's density is zero wherever it was tried")
        if not self.has_mode:
            return False
        if gaussian and given.gaussian and not gaussian.rounding(given.gaussian) < MOST_ROUNDING:
            structure = self.inner.structure
            raise NoStructureError(
                f"{structure.named(structure.gaussian)} are so strongly correlated that rounding "
                "hides the answer. Centre the predictors, and give each parameter a proper prior"
            )
        self._require_digits(given)
        self.tolerance = max(FINE, ROUNDING_MARGIN * given.rounding[0])
        return True

    def _require_digits(self, given: Given) -> None:
        """Where a formula has lost its digits, it may show a peak that the model does not have."""
        structure, density = self.inner.structure, self.density
        doubtful = structure.outer & ~density.layout.mask(plain_scales(density.graphs))
        doubtful[density.layout.continuous :] = False
        if not doubtful.any():
            return
        top = density.values(given.coordinates, given.rows)[0]
        if density.is_noise(top, self.guesses[-1]):
            pairs = zip(np.compress(doubtful, density.layout.names), top[doubtful], strict=True)
            place = listed([f"{name} = {value:.3g}" for name, value in pairs])
            raise NoStructureError(
                f"its density is highest at {place}, where it is lost in rounding"
            )

    def solve(self) -> tuple[Posterior, float]:
        """The posterior, and the logarithm of the integral."""
        solved = [part.solve() for part in self.parts]
        names = self.density.names
        if improper := [own for own in solved if not own.proper]:
            return Posterior.missing("posterior", names, "improper", *improper[0].notes), np.inf
        whole = product(solved, names, self.density.compiled)
        # Each part's integral has the others' weights at the anchor as a factor.
        shared = (len(solved) - 1) * self.top.log_weight[0]
        return whole, float(whole.log_evidence - shared)

    def peaks(self) -> Array:
        given = self.inner.given(np.vstack([part.at(part.starts) for part in self.parts]))
        values = self.density.values(given.coordinates, given.rows)[:, self.density.layout.order]
        return np.asarray(values[np.isfinite(values).all(axis=1)])

    def require_closed_forms(self, values: Array) -> None:
        """The proof is held to the compiled density, far into the tails."""
        given = self.inner.given(values)
        found, expected = self.inner.falls(given, SPREADS, np.random.default_rng(0))
        rounding = ROUNDING_MARGIN * (given.rounding + np.spacing(np.abs(given.height)))
        if not (np.abs(found - expected) <= (SAME_FALL + rounding) * (1 + expected)).all():
            structure = self.inner.structure
            raise NoStructureError(
                f"rounding hides the shape of its density in {structure.named(~structure.outer)}"
            )


class _Part:
    """Its points have its continuous outer parameters, and then the discrete ones."""

    def __init__(self, whole: _Whole, places: Rows) -> None:
        self.whole, self.places, self.density = whole, places, whole.density
        self.outer = places[whole.inner.structure.outer[places]]
        self.continuous = self.outer[self.outer < self.density.layout.continuous]
        self.is_discrete = len(self.continuous) < len(self.outer)
        self.bounds = ranges_of(self.density, self.continuous)
        self.space = Space(self.log_weight, self._names(self.continuous), self.bounds)
        self.starts = whole.anchor[None, self.outer]
        self.modes: Peaks | None = None

    def at(self, points: Array) -> Array:
        """The anchor, with the first of the outer parameters at each of `points`."""
        values = np.tile(self.whole.anchor, (len(points), 1))
        values[:, self.outer[: points.shape[1]]] = points
        return values

    def log_weight(self, points: Array) -> Array:
        whole = self.whole
        return in_chunks(lambda some: whole.log_weight(self.at(some)), points, whole.inner.width)

    def laws(self, points: Array) -> list[Any]:
        inner = self.whole.inner
        given = inner.given(self.at(points))
        return [inner.law(given, *member) for member in self.members]

    @cached_property
    def members(self) -> list[tuple[str, Rows, Rows]]:
        return self.whole.inner.members(self.places)

    def search(self) -> None:
        anchor, count = self.whole.anchor, len(self.continuous)
        if self.is_discrete:
            choices = self.density.choices
            tried = np.hstack([np.tile(anchor[self.continuous], (len(choices), 1)), choices])
            weights = self.log_weight(tried)
            if np.isfinite(weights).any():
                anchor[self.outer] = tried[np.nanargmax(weights)]
        self.starts = anchor[None, self.outer]
        if count:
            space = self.space
            guesses = np.vstack([anchor, self.whole.guesses])[:, self.continuous]
            found = find_modes(space, space.coordinates(np.unique(guesses, axis=0)))
            modes = space.values(found.place)
            anchor[self.continuous] = modes[0]
            more = other_peaks(self.density, self.continuous, space, found[0])
            self.starts = self.at(np.vstack([modes, more]))[:, self.outer]
            if len(more) and not self.is_discrete:
                places = space.coordinates(more)
                found = find_modes(space, np.vstack([found.place, places]))
                found = with_spikes(space, found, places)
            self.modes = None if self.is_discrete else found

    def solve(self) -> Posterior:
        inner = [name for _, places, _ in self.members for name in self._names(places)]
        if (modes := self.modes) is not None:
            # The other parts' anchors have moved since, and less rounding is allowed.
            heights = self.space(modes.place)
            modes = replace(modes, height=heights)[np.isfinite(heights)] or None
        return solve(
            self.log_weight,
            self.laws if inner else None,
            outer=self._names(self.outer),
            bounds=self.bounds,
            values=self.density.choices if self.is_discrete else None,
            inner=inner,
            starts=self.starts[:, : len(self.continuous)] if len(self.continuous) else None,
            modes=modes,
        )

    def _names(self, places: Rows) -> list[str]:
        return [self.density.layout.names[i] for i in places]

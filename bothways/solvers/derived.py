"""Functions of the parameters: by quadrature where that can be had, and otherwise from draws."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from bothways.results import Array, Kind, Marginal, Posterior, Sampled
from bothways.results.credible import Empirical
from bothways.results.estimate import Factored
from bothways.results.levels import normal_quantile
from bothways.results.rounding import listed
from bothways.results.sampled import central, derived_from
from bothways.solvers.conditional import Inner
from bothways.solvers.integral import NOTABLE, Integral
from bothways.solvers.laws import Normals
from bothways.solvers.mixture import Mixture, MixturePosterior
from bothways.solvers.moments import FarValues
from bothways.solvers.quadrature.panels import zero_densities
from bothways.solvers.rules import blocks_of, rule_over
from bothways.solvers.scalar import Indices, in_chunks

type Function = Callable[[Array], Array]
type Maker = Callable[[], tuple[Marginal, float]]  # a distribution, and its error in sd

# Ten times the usual sample, unless long quantities would make that too much to hold.
MOST_DRAWS, FEWEST_DRAWS, MOST_VALUES = 40_000, 2_000, 8_000_000
SEED = 0xDE21_7ED  # the same posterior always gives the same numbers
MOST_RULES = 100  # sets of parameters that are integrated over, each with a rule of its own
MOST_NODES, MOST_NUMBERS = 2_000_000, 200_000_000  # nodes of a rule; all nodes times columns
QUANTILE_ERROR = 2.7  # in sd, times √draws: of an end of a 95% interval
NODE_COST = 30  # in columns: what the distribution of one quantity takes at each node


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Derived(Factored, Sampled):
    """`marginals` makes the distribution of each quantity that does not rest on the draws."""

    kind: Kind = "posterior"
    interval_kind: str = "credible"
    marginals: dict[int, Maker]
    _made: dict[int, tuple[Marginal, float]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "ends", partial(self.intervals_at, range(len(self.names))))
        super().__post_init__()
        object.__setattr__(self, "marginal", self._of)

    def _of(self, i: int) -> Marginal:
        if i not in self._made:
            drawn = Empirical(self.points[:, i])
            if i not in self.marginals:
                return drawn
            found, error = self.marginals[i]()
            limit = QUANTILE_ERROR / math.sqrt(len(self.points))
            self._made[i] = (found, error) if error < limit else (drawn, limit)
        return self._made[i][0]

    def remarks(self) -> list[str]:
        """The error of an interval is known only once that has been found."""
        self.interval()
        errors = {i: error for i, (_, error) in self._made.items()}
        return [*super().remarks(), *_accuracy("interval", self.names, errors)]

    def intervals_at(self, keep: Sequence[int], level: float) -> Array:
        normal_quantile(level)
        ends = central(self.points[:, keep], level)
        for row, i in enumerate(keep):
            if i in self.marginals:
                ends[row] = self._of(i).ppf(np.array([(1 - level) / 2, (1 + level) / 2]))
        return ends


def derive(
    posterior: Posterior,
    function: Function,
    names: Sequence[str],
    needs: Sequence[Sequence[int]] | None = None,
    linear: Sequence[bool] | None = None,
    **more: Any,
) -> Sampled:
    """The posterior of `function`, which maps points (m, k) to the quantities `names` (m, q).

    `needs[i]` lists the parameters on which quantity i depends. `linear[i]` says that it is linear
    in a mixture's inner parameters when the outer ones are held. `more` are fields of the result.
    Correlations always come from draws.
    """
    k = len(posterior.names)
    count = int(np.clip(MOST_VALUES // max(len(names), k), FEWEST_DRAWS, MOST_DRAWS))
    parents = posterior.draw(count, SEED)
    needed = [np.arange(k)] * len(names) if needs is None else [np.unique(own) for own in needs]
    with zero_densities():
        work = _Work(posterior, function, [own.astype(int) for own in needed], parents)
        drawn = derived_from(names, work.drawn, parents)
        moments = np.array([drawn.value, drawn.sd**2])
        work.solve(moments, np.zeros(len(names), bool) if linear is None else np.array(linear))
        factor = rescaled(drawn.points, moments[1])
    notes = (*more.pop("notes", ()), *work.notes(list(names), moments))
    return Derived(
        names=list(names),
        value=moments[0],
        cov=factor[:0],
        factor=factor,
        points=drawn.points,
        parents=parents,
        marginals=work.marginals,
        notes=notes,
        **more,
    )


@zero_densities()
def rescaled(points: Array, variance: Array) -> Array:
    """A factor of the covariance that has the correlations of `points`, and this `variance`."""
    offsets = points - points.mean(axis=0)
    lengths = np.linalg.norm(offsets, axis=0)
    # Any direction serves a quantity that no draw moved.
    usable = (lengths > 0) & np.isfinite(variance)
    directions = np.where(usable, offsets / lengths, len(points) ** -0.5)
    return np.asarray(directions.T * np.sqrt(variance)[:, None])


@dataclass(frozen=True, eq=False)
class _Work:
    posterior: Posterior
    function: Function
    needs: list[Indices]
    parents: Array
    marginals: dict[int, Maker] = field(default_factory=dict)
    errors: dict[int, float] = field(default_factory=dict)

    @cached_property
    def blocks(self) -> list[tuple[Posterior, Indices]]:
        return blocks_of(self.posterior)

    @cached_property
    def mixtures(self) -> list[tuple[Mixture, Indices]]:
        """Each, with the places in the whole of its outer and then its inner parameters."""
        return [
            (part.mixture, places[np.argsort(part.mixture.order)])
            for part, places in self.blocks
            if isinstance(part, MixturePosterior)
        ]

    @cached_property
    def drawn(self) -> Array:
        return self.evaluate(self.parents)

    @cached_property
    def defined(self) -> Any:
        return ~np.isnan(self.drawn).any(axis=0)

    def evaluate(self, points: Array, columns: Any = slice(None), rows: Any = slice(None)) -> Array:
        """The quantities `rows`, with the parameters outside `columns` held at a draw."""

        def of(some: Array) -> Array:
            whole = np.tile(self.parents[0], (len(some), 1))
            whole[:, columns] = some
            return np.asarray(self.function(whole), dtype=float)[:, rows]

        # Long chunks, since each call of a model's function has a cost of its own.
        return in_chunks(of, points, (self.parents.shape[1] + len(self.needs)) // 8 + 1)

    def solve(self, moments: Array, linear: Any) -> None:
        """Improve the `moments` of the draws in place, and fill `marginals`."""
        for mixture, places in self.mixtures[:MOST_RULES]:
            if len(rows := self._gaussian_rows(mixture, places, linear & self.defined)):
                own = self._linear(mixture, places, rows)
                moments[:, rows] = own.moments
                self.marginals.update({i: partial(_exact, own, j) for j, i in enumerate(rows)})
        groups: dict[bytes, list[int]] = {}
        for i in np.flatnonzero(self.defined).tolist():
            if i not in self.marginals:
                groups.setdefault(self.needs[i].tobytes(), []).append(i)
        others = np.array([i for group in groups.values() for i in group], dtype=int)
        chosen = list(groups.values())[:MOST_RULES]
        width = len(chosen) * (self.parents.shape[1] + len(self.needs)) + NODE_COST * len(others)
        for group in chosen:
            rule = rule_over(self.blocks, self.needs[group[0]])
            if rule is None or rule.cost * len(chosen) > MOST_NUMBERS:
                continue
            function = partial(self.evaluate, columns=rule.columns, rows=group)
            integral = Integral(rule, function, min(MOST_NODES, MOST_NUMBERS // width))
            if integral.is_affordable:
                moments[:, group], errors = integral.moments(moments[:, group], len(self.parents))
                for j, i in enumerate(group):
                    self.marginals[i], self.errors[i] = partial(_member, integral, j), errors[j]
        for mixture, places in self.mixtures[:MOST_RULES] if len(others) else []:
            if rays := mixture.outer.rays:
                far = self._far(mixture, places, others)
                found = far.corrected(rays, np.zeros((2, len(others))))
                moments[:, others] = np.where(found == 0, moments[:, others], found)

    def notes(self, names: list[str], moments: Array) -> list[str]:
        notes, count = [], len(self.parents)
        if drawn := [
            name for i, name in enumerate(names) if i not in self.marginals and self.defined[i]
        ]:
            notes.append(
                f"On the exact side, {count:,} independent draws give {listed(drawn)}, with an "
                f"error in the mean of about {1 / math.sqrt(count):.1%} of an sd."
            )
        notes += _accuracy("mean and sd", names, self.errors)
        if undefined := [names[i] for i in np.flatnonzero(~self.defined)]:
            notes.append(f"At some values of the parameters, {listed(undefined)} is not defined.")
        if heavy := [names[i] for i in np.flatnonzero(~np.isfinite(moments[1]) & self.defined)]:
            notes.append(f"The tails of {listed(heavy)} are too long for an sd: read the interval.")
        return notes

    def _gaussian_rows(self, mixture: Mixture, places: Indices, linear: Any) -> Indices:
        """The quantities that are linear in this mixture's Gaussians, and need no other law."""
        is_gaussian, is_outer = np.zeros((2, self.parents.shape[1]), dtype=bool)
        is_outer[places[: mixture.outer_size]] = True
        margins = mixture.at_nodes.margins()
        kinds = [np.full(part.size, isinstance(part, Normals)) for part in margins]
        is_gaussian[places[mixture.outer_size :]] = np.concatenate([[], *kinds])
        usable = is_gaussian | is_outer
        rows = [
            i
            for i in np.flatnonzero(linear)
            if is_gaussian[self.needs[i]].any() and usable[self.needs[i]].all()
        ]
        return np.array(rows, dtype=int)

    def _linear(self, mixture: Mixture, places: Indices, rows: Indices) -> Mixture:
        """Such quantities are Gaussian too at each outer point, and differences give their sds."""
        d, layout = mixture.outer_size, mixture.at_nodes.layout
        colours = _colours([self.needs[i] for i in rows], self.parents.shape[1])[places]
        inner = np.flatnonzero(colours[d:] >= 0)
        columns = places[np.append(np.arange(d), d + inner)]

        def given(points: Array) -> list[Normals]:
            laws = [law.gaussians() for law in layout.laws(layout.given(points), inner)]
            means = [np.broadcast_to(law.mean, (len(points), law.size)) for law in laws]
            centre, first = np.hstack([points, *means]), d
            mean = self.evaluate(centre, columns, rows)
            variance = np.zeros(mean.shape)
            for law in laws:
                own = slice(first, first := first + law.size)
                moves = list(np.moveaxis(law.shared * law.scale[:, None], 2, 0))
                if law.own is not None:
                    colour = colours[d + inner[own.start - d : own.stop - d]]
                    moves += [law.own * (colour == each) for each in np.unique(colour)]
                for move in moves:
                    moved = centre.copy()
                    moved[:, own] += move
                    variance += (self.evaluate(moved, columns, rows) - mean) ** 2
            least = np.maximum(np.spacing(np.abs(mean)), 1e-150)
            return [Normals(mean, np.maximum(np.sqrt(variance), least))]

        return Mixture(mixture.outer, Inner(given), d + np.arange(len(rows)), mixture.space)

    def _far(self, mixture: Mixture, places: Indices, rows: Indices) -> FarValues:
        """Along the rays, with the inner parameters a spread to either side of their centres."""
        far = mixture.inner.far(np.vstack([ray.points for ray in mixture.outer.rays]))
        # Uneven, so that a difference of two like parameters still moves.
        reach = far.spread * np.random.default_rng(SEED).uniform(0.2, 0.6, far.spread.shape[1])
        up, down = (self.evaluate(far.centre + side * reach, places, rows) for side in (1, -1))
        positive = (np.minimum(up, down) >= 0).all(axis=0)
        spread = np.where(up == down, 0, np.abs(up - down))
        return FarValues(up / 2 + down / 2, spread, positive)


def _exact(mixture: Mixture, j: int) -> tuple[Marginal, float]:
    return mixture.marginal(j), 0.0


def _member(integral: Integral, j: int) -> tuple[Marginal, float]:
    return integral.marginals[j]


def _accuracy(what: str, names: list[str], errors: dict[int, float]) -> list[str]:
    if not (rough := [names[i] for i, error in errors.items() if error > NOTABLE]):
        return []
    worst = max(errors.values())
    return [f"On the exact side, the {what} of {listed(rough)} may be off by {worst:.1g} sd."]


def _colours(needs: list[Indices], size: int) -> Indices:
    """For each parameter, so that no quantity needs two of one colour; −1 if none needs it."""
    colours, users = np.full(size, -1), [[] for _ in range(size)]  # type: ignore[var-annotated]
    for row, own in enumerate(needs):
        for i in own:
            users[i].append(row)
    taken = [0] * len(needs)  # a bit for each colour
    for i, rows in enumerate(users):
        if rows:
            used = 0
            for row in rows:
                used |= taken[row]
            colours[i] = (free := ~used & (used + 1)).bit_length() - 1
            for row in rows:
                taken[row] |= free
    return colours

"""The builder for blocks that are solved in closed form given a few outer parameters.

The outer ones are integrated or summed, so the posterior is a mixture of the blocks' laws.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike

from bothways.errors import InputError
from bothways.results import Array, Marginal, Posterior
from bothways.results.rounding import listed
from bothways.results.truth import Bounds
from bothways.solvers.conditional import MOST_FACTORED, Conditionals, Given, Inner
from bothways.solvers.laws import Betas, Block, Gaussians, Independent
from bothways.solvers.long import LongPosterior
from bothways.solvers.marginals import Mixed, quantiles
from bothways.solvers.moments import mean_and_variance
from bothways.solvers.quadrature.adaptive import Adaptive
from bothways.solvers.quadrature.modes import Peaks
from bothways.solvers.quadrature.nodes import MOST_TIMES, Nodes, Outer, closer_along, closest_within
from bothways.solvers.quadrature.outer import integrate_outer
from bothways.solvers.quadrature.panels import zero_densities
from bothways.solvers.quadrature.space import LogDensity, QuadratureError, Space
from bothways.solvers.quadrature.tails import DivergenceError
from bothways.solvers.scalar import Indices

RIPPLE = 1e-5  # of a mixture's cdf, from parts that are narrower than the gaps between them
MOST_REFINED = 500_000  # nodes, at each of which the laws are made
NARROWEST = 0.7  # of a gap: if the nodes can be no closer, parts are widened to this
LIGHTEST = 1e-13  # of a part that is kept beside a lump, which has the tails
KNOTS, PROBES = 48, 9  # of a dense Gaussian that is interpolated for many draws
TERMS = 6, 10, 16, 24, 32, KNOTS  # of its series: the first that is good enough
DRAW_ERROR = 1e-4  # in its sds along any direction


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MixturePosterior(LongPosterior):
    mixture: "Mixture"


def solve(
    log_weight: LogDensity,
    given: Given | None = None,
    *,
    outer: Sequence[str],
    bounds: ArrayLike = (),
    values: ArrayLike | None = None,
    inner: Sequence[str] = (),
    starts: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    log_density: Callable[[Array], Array] | None = None,
    modes: Peaks | None = None,
    precise: bool = False,
    logarithms: Sequence[str] = (),
) -> Posterior:
    """The posterior, or one flagged `improper`. Raises `QuadratureError` rather than guess.

    Both functions take points whose columns are `outer`: up to three continuous parameters within
    `bounds`, and then discrete ones, whose combinations are the rows of `values`. `log_weight` is
    ln of prior times likelihood with `inner` integrated out, and NaN where it is lost in rounding.
    `given` returns the laws of `inner`. `starts` are continuous points near any narrow mode.
    `names` is the order of the result, which is good to 1e-4 sd. `modes` saves the search, if
    `find_modes` has been run on this `log_weight` and nothing is discrete. Parameters named in
    `logarithms` are those of a scale, and are searched in short steps.

    `precise` makes that 1e-8, for one or two continuous parameters with a start at every mode. It
    takes ten times as many points, so it is for cheap formulae.
    """
    every, limits = [*outer, *inner], np.asarray(bounds, dtype=float).reshape(-1, 2)
    if not np.all(limits[:, 0] < limits[:, 1]):
        raise InputError(f"each lower bound must be below its upper one: {limits.tolist()}")
    names, d = every if names is None else list(names), len(limits)
    laws = Inner(given or (lambda points: []))
    space = Space(log_weight, list(outer[:d]), limits, logarithms)
    starts = np.asarray([] if starts is None else starts, dtype=float).reshape(-1, d or 1)
    table = np.empty((1, 0)) if values is None else np.asarray(values, dtype=float)
    table = table.reshape(len(table), len(outer) - d)
    try:
        found = (
            Adaptive(space, starts)
            if precise
            else integrate_outer(space, table, starts, laws.sizes, modes)
        )
    except DivergenceError as error:
        improper = Posterior.missing("posterior", names, "improper", error.reason(outer))
        return replace(improper, log_density=log_density)
    place = {name: i for i, name in enumerate(every)}
    order = np.array([place[name] for name in names])
    mixture = Mixture(found, laws, order, space)
    return mixture.posterior(names, log_density=log_density, discrete=frozenset(outer[d:]))


def integrate(
    log_density: LogDensity,
    names: Sequence[str],
    bounds: ArrayLike,
    *,
    starts: ArrayLike | None = None,
) -> Posterior:
    """A precise `solve`, of one or two parameters and no inner ones."""
    return solve(
        log_density,
        outer=names,
        bounds=bounds,
        starts=starts,
        log_density=log_density,
        precise=True,
    )


def along(
    outer: str,
    bounds: Bounds,
    starts: ArrayLike,
    log_weight: Callable[[Array], Array],
    block: Callable[[Array], Block],
    names: list[str],
    log_density: Callable[[Array], Array],
) -> MixturePosterior:
    """A precise `solve`, of a proper posterior whose formulae take values of its one `outer`."""
    return proper(
        lambda points: log_weight(points[:, 0]),
        lambda points: [block(points[:, 0])],
        outer=[outer],
        bounds=[bounds],
        inner=[name for name in names if name != outer],
        starts=starts,
        names=names,
        log_density=log_density,
        precise=True,
    )


def proper(log_weight: LogDensity, given: Given, **more: Any) -> MixturePosterior:
    """`solve`, of a posterior that is known to be proper."""
    found = solve(log_weight, given, **more)
    if not isinstance(found, MixturePosterior):
        raise QuadratureError(f"quadrature did not converge. {found.notes[0]}")
    return found


@dataclass(frozen=True, eq=False)
class Mixture:
    """`order` has each parameter's place among the outer ones and then the inner.

    Parts that narrow without limit would need ever closer nodes. If they are Betas that add up to
    one Beta, `lumped` maps outer points to the share of their weight to be taken so in a marginal.
    """

    outer: Outer
    inner: Inner
    order: Indices
    space: Space
    lumped: Callable[[Array], Array] | None = None
    _refined: dict[tuple[int, int], Conditionals] = field(default_factory=dict, init=False)

    @property
    def outer_size(self) -> int:
        return int(self.outer.nodes.points.shape[1])

    @cached_property
    def at_nodes(self) -> Conditionals:
        return self.inner.at(self.outer.nodes)

    @cached_property
    def moments(self) -> Array:
        """Two rows: every mean, and every variance."""
        moments, rays = self.at_nodes.moments.copy(), self.outer.rays
        if rays:
            far = self.inner.far(np.vstack([ray.points for ray in rays]))
            moments = far.corrected(rays, moments)
        for j, own in self.outer.known_moments().items():
            moments[:, j] = own
        return moments[:, self.order]

    def posterior(self, names: list[str], **more: Any) -> MixturePosterior:
        mean, variance = self.moments
        factored = len(names) <= MOST_FACTORED and np.isfinite(variance).all()
        return MixturePosterior(
            names=names,
            value=mean,
            variance=variance,
            block=self.cov,
            rows=self._rows if factored else None,
            marginal=self.marginal,
            quantiles=self.quantiles,
            generate=self.draw,
            log_evidence=self.outer.log_evidence,
            notes=self.outer.notes + _heavy_notes(names, variance),
            mixture=self,
            **more,
        )

    @zero_densities()
    def cov(self, keep: Indices) -> Array:
        d, wanted, variance = self.outer_size, self.order[keep], self.moments[1, keep]
        inner = np.unique(wanted[wanted >= d])
        place = np.searchsorted(np.append(np.arange(d), inner), wanted)
        cov, finite = self.at_nodes.cov(inner - d)[np.ix_(place, place)], np.isfinite(variance)
        return np.where(
            keep == keep[:, None], variance, np.where(finite & finite[:, None], cov, np.nan)
        )

    def marginal(self, i: int) -> Marginal:
        if (j := self.order[i]) < self.outer_size:
            return self.outer.marginal(j)
        ((_, weights, parts),) = self._smooth(np.array([j - self.outer_size]))
        return Mixed(weights, parts)

    def quantiles(self, keep: Indices, q: Array) -> Array:
        d, (wanted, back) = self.outer_size, np.unique(self.order[keep], return_inverse=True)
        found = np.empty((len(wanted), len(q)))
        for row, j in enumerate(wanted[wanted < d]):
            found[row] = self.outer.marginal(j).ppf(q)
        for which, weights, parts in self._smooth(wanted[wanted >= d] - d):
            found[np.searchsorted(wanted, which + d)] = quantiles(weights, parts, q)
        return np.asarray(found[back])

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        layout, d = self.at_nodes.layout, self.outer_size
        draws, every = np.empty((n, d + layout.firsts[-1])), np.arange(layout.firsts[-1])
        draws[:, :d] = points = self.outer.draw(n, rng)
        given = self._interpolated(points) or self.inner.given
        for some in layout.chunks(n, len(every)) if d else [slice(0, n)]:
            blocks = given(points[some] if d else self.outer.nodes.points)
            for first, block in zip(d + layout.firsts, blocks, strict=False):
                law = block if isinstance(block, Gaussians) else block[every[: block.size]]
                draws[some, first : first + block.size] = law.draw(rng, len(points[some]))
        return draws.take(self.order, axis=1)

    def _rows(self, keep: Indices) -> Array:
        return np.asarray(self._factor[keep])

    @cached_property
    def _factor(self) -> Array:
        return self.at_nodes.factor(np.arange(len(self.order) - self.outer_size))[self.order]

    def _smooth(self, keep: Indices) -> list[tuple[Indices, Array, Independent]]:
        """Groups of the inner `keep`, each with nodes so close that its parts overlap."""
        nodes, groups = self.outer.nodes, []
        if not len(keep):
            return []
        most = closest_within(MOST_REFINED // len(nodes.weights), len(nodes.neighbours))
        if self.lumped is not None:
            nodes = replace(nodes, weights=nodes.weights * (1 - self.lumped(nodes.points)))
        plans = np.hstack([_refinement(nodes, part) for part in self.at_nodes.margins(keep)])
        for axis, times in np.unique(plans, axis=1).T:
            which = keep[(plans[0] == axis) & (plans[1] == times)]
            at = self._closer(int(axis), min(int(times), most))
            for part in at.margins(which):
                if times > most:
                    gaps = _gaps(at.nodes, part)[axis]
                    part = part.widened(np.fmax(NARROWEST * gaps, 1))
                groups.append((which[: part.size], *self._with_lump(at.nodes, part)))
                which = which[part.size :]
        return groups

    def _with_lump(self, nodes: Nodes, parts: Independent) -> tuple[Array, Independent]:
        if self.lumped is None or not (far := nodes.weights * self.lumped(nodes.points)).any():
            return nodes.weights, parts
        mean, variance = mean_and_variance(far / far.sum(), *parts.moments())
        lump = np.array([mean, 1 - mean]) * (mean * (1 - mean) / variance - 1)
        near = nodes.weights - far > LIGHTEST
        a, b = (np.vstack([own[near], more]) for own, more in zip(parts.numbers, lump, strict=True))
        return np.append((nodes.weights - far)[near], far.sum()), Betas(a, b)

    def _closer(self, axis: int, times: int) -> Conditionals:
        if times == 1:
            return self.at_nodes
        if (axis, times) not in self._refined:
            every = closer_along(axis, times, len(self.outer.nodes.neighbours))
            self._refined[axis, times] = self.inner.at(self.outer.refined(every))
        return self._refined[axis, times]

    @zero_densities()
    def _interpolated(self, points: Array) -> Given | None:
        """A dense Gaussian is costly to make at each draw, so it is made at a few knots instead.

        None unless that is as good as exact at some of the draws, including both extremes.
        """
        is_line = self.outer_size == len(self.space.names) == 1
        if not (is_line and self.at_nodes.layout.is_dense and len(points) > 4 * KNOTS):
            return None
        t = self.space.coordinate(0, points[:, 0])
        middle, half = (t.max() + t.min()) / 2, np.ptp(t) / 2
        if not 0 < half < np.inf:
            return None
        probes = points[np.argsort(t)[np.linspace(0, len(t) - 1, PROBES).astype(int)]]
        knots = chebyshev.chebpts1(KNOTS)
        places = np.vstack([probes, self.space.values((middle + half * knots)[:, None])])
        laws: Any = self.inner.given(places)
        inverse = chebyshev.chebvander(knots, KNOTS - 1).T * (2 / KNOTS)
        inverse[0] /= 2
        tables = [np.dstack([law.mean, law.factor]) for law in laws]
        series = [np.tensordot(inverse, table[PROBES:], 1) for table in tables]

        def near(terms: int, some: Array) -> list[Array]:
            place = (self.space.coordinate(0, some[:, 0]) - middle) / half
            basis = chebyshev.chebvander(place, terms - 1)
            return [np.tensordot(basis, own[:terms], 1) for own in series]

        def given(terms: int, some: Array) -> list[Gaussians]:
            return [Gaussians(own[..., 0], own[..., 1:]) for own in near(terms, some)]

        if not all(np.isfinite(table).all() for table in tables):
            return None
        whiten = [np.linalg.pinv(table[:PROBES, :, 1:]) for table in tables]
        for terms in TERMS:
            each = zip(whiten, near(terms, probes), tables, strict=True)
            if all(
                np.abs(by @ (own - table[:PROBES])).max() < DRAW_ERROR for by, own, table in each
            ):
                return partial(given, terms)
        return None


def _heavy_notes(names: list[str], variances: Array) -> tuple[str, ...]:
    heavy = listed([names[i] for i in np.flatnonzero(~np.isfinite(variances))])
    return (f"The posterior of {heavy} has no finite variance: read the interval.",) * bool(heavy)


@zero_densities()
def _gaps(nodes: Nodes, parts: Independent) -> Array:
    """Along each axis, how many of its own spreads each part is from the next one."""
    centre, spread = parts.extent()
    gaps = np.zeros((len(nodes.neighbours), *centre.shape))
    for own, (i, j) in zip(gaps, nodes.neighbours, strict=True):
        own[j] = own[i] = np.abs(centre[j] - centre[i]) + np.abs(spread[j] - spread[i])
    return np.nan_to_num(gaps / spread)


@zero_densities()
def _refinement(nodes: Nodes, parts: Independent) -> Indices:
    """Two rows: for each element, an axis and how many times closer its nodes must be."""
    if not nodes.neighbours:
        return np.array([[0], [1]]).repeat(parts.size, axis=1)
    gaps = _gaps(nodes, parts)
    widest, times = gaps.max(axis=0), np.ones(parts.size, dtype=np.intp)
    for _ in range(MOST_TIMES.bit_length()):
        # A row of Gaussians adds up to ripples of this height, by Poisson's summation formula.
        rough = nodes.weights @ np.exp(-2 * (np.pi * times / widest) ** 2) > RIPPLE
        if not rough.any():
            break
        times[rough] *= 2
    axis = (nodes.weights @ np.minimum(gaps, MOST_TIMES**2)).argmax(axis=0)
    return np.array([axis * (times > 1), times])

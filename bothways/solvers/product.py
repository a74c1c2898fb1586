"""The builder for independent blocks of parameters, each with a solution of its own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bothways.results import Array, Marginal, PointEstimate, Posterior, Theory
from bothways.results.long import Long
from bothways.solvers.conditional import MOST_FACTORED
from bothways.solvers.long import LongPosterior
from bothways.solvers.profiles import Refitting, factor_of, profiled_optimum
from bothways.solvers.scalar import Indices


@dataclass(frozen=True, eq=False)
class Factors:
    """Parameter i is number `local[i]` of `parts[owner[i]]`."""

    parts: Sequence[Posterior]
    owner: Indices
    local: Indices

    @classmethod
    def of(cls, parts: Sequence[Posterior], names: Sequence[str]) -> "Factors":
        place = {name: (b, i) for b, part in enumerate(parts) for i, name in enumerate(part.names)}
        return cls(parts, *np.array([place[name] for name in names]).T)

    def split(self, keep: Indices) -> Iterator[tuple[Posterior, Indices, Indices]]:
        """Each part that has some of `keep`, with their places in `keep` and in the part."""
        order = np.argsort(self.owner[keep], kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(self.owner[keep][order])) + 1):
            if len(rows):
                yield self.parts[self.owner[keep[rows[0]]]], rows, self.local[keep[rows]]

    def gather(self, of: Callable[[Posterior], Array]) -> Array:
        """Along the last axis of what each part gives."""
        firsts = np.cumsum([0, *(len(part.names) for part in self.parts)])
        every = np.concatenate([of(part) for part in self.parts], axis=-1)
        return np.asarray(every.take(firsts[self.owner] + self.local, axis=-1))

    def cov(self, keep: Indices) -> Array:
        cov = np.zeros((len(keep), len(keep)))
        for part, rows, local in self.split(keep):
            own = part.block(local) if isinstance(part, Long) else part.cov[np.ix_(local, local)]
            cov[np.ix_(rows, rows)] = own
        return cov

    def rows(self, keep: Indices) -> Array:
        from scipy.linalg import block_diag

        whole = block_diag(*(factor_of(part) for part in self.parts))
        firsts = np.cumsum([0, *(len(part.names) for part in self.parts)])
        return np.asarray(whole[(firsts[self.owner] + self.local)[keep]])

    def marginal(self, i: int) -> Marginal:
        part = self.parts[int(self.owner[i])]
        assert part.marginal is not None
        return part.marginal(int(self.local[i]))

    def quantiles(self, keep: Indices, q: Array) -> Array:
        found = np.empty((len(keep), len(q)))
        for part, rows, local in self.split(keep):
            if isinstance(part, LongPosterior):
                found[rows] = part.quantiles(local, q)
            else:
                found[rows] = [part.quantile(int(i), q) for i in local]
        return found

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        return self.gather(lambda part: part.draw(n, rng))

    def log_density(self, points: Array) -> Array:
        total = np.zeros(len(points))
        for part, rows, local in self.split(np.arange(len(self.owner))):
            assert part.log_density is not None
            total += part.log_density(points[:, rows[np.argsort(local)]])
        return total


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Product(LongPosterior):
    factors: Factors


def product(
    posteriors: Sequence[Posterior],
    names: Sequence[str] | None = None,
    log_density: Callable[[Array], Array] | None = None,
) -> Posterior:
    """The joint posterior, in the order of `names`. It is improper if any one of them is."""
    names = [name for own in posteriors for name in own.names] if names is None else list(names)
    parts = [
        part
        for own in posteriors
        for part in (own.factors.parts if isinstance(own, Product) else [own])
    ]
    factors, evidences = Factors.of(parts, names), [own.log_evidence for own in posteriors]
    if log_density is None and all(part.log_density for part in parts):
        log_density = factors.log_density
    notes = tuple(dict.fromkeys(note for own in posteriors for note in own.notes))
    if not all(part.proper for part in parts):
        improper = Posterior.missing("posterior", names, "improper", *notes)
        return replace(improper, log_density=log_density)
    variance = factors.gather(lambda part: part.sd**2)
    factored = len(names) <= MOST_FACTORED and np.isfinite(variance).all()
    return Product(
        names=names,
        value=factors.gather(lambda part: part.value),
        variance=variance,
        block=factors.cov,
        rows=factors.rows if factored else None,
        marginal=factors.marginal,
        quantiles=factors.quantiles,
        generate=factors.draw,
        log_density=log_density,
        log_evidence=None if None in evidences else sum(own or 0.0 for own in evidences),
        discrete=frozenset().union(*(part.discrete for part in parts)),
        notes=notes,
        factors=factors,
    )


def product_optimum(parts: Sequence[PointEstimate], names: list[str]) -> PointEstimate:
    """The joint MLE or MAP, in the order of `names`. There is none if any part has none."""
    from scipy.linalg import block_diag

    kind, notes = parts[0].kind, tuple(dict.fromkeys(note for own in parts for note in own.notes))
    if any("not_converged" in part.raised for part in parts):
        return PointEstimate.missing(kind, names, "not_converged", *notes)
    order = _order(parts, names)
    owner, local = np.array([(b, i) for b, p in enumerate(parts) for i in range(len(p.names))]).T

    def held(elements: list[int], values: Array) -> Array:
        total, chosen = np.zeros(len(values)), order[elements]
        for b in np.unique(owner[chosen]):
            profiler, own = parts[b].profiler, owner[chosen] == b
            assert isinstance(profiler, Refitting)
            total += profiler.held(local[chosen[own]].tolist(), values[:, own])
        return total

    return profiled_optimum(
        kind,
        names,
        np.concatenate([part.value for part in parts])[order],
        sum(part.log_density for part in parts),
        held,
        ends=lambda level: np.vstack([part.interval(level) for part in parts])[order],
        factor=block_diag(*map(factor_of, parts))[order],
        notes=notes,
    )


def product_theory(parts: Sequence[Theory], names: list[str]) -> Theory:
    """The rows `names` of several theories."""
    order = _order(parts, names)

    def coverage(method: str, level: float) -> Array:
        each = [p.coverage(method, level) if p.coverage else np.nan * p.mean for p in parts]
        return np.asarray(np.concatenate(each)[order])

    columns = {
        field: np.concatenate([getattr(part, field) for part in parts])[order]
        for field in ("mean", "bias", "spread", "mse", "bound")
    }
    return Theory(names=names, exact=all(p.exact for p in parts), coverage=coverage, **columns)


def numbered(names: Sequence[str], i: int) -> list[str]:
    """The names of a part that is number `i` of several alike."""
    return [f"{name}[{i}]" for name in names]


def _order(parts: Sequence[PointEstimate | Theory], names: list[str]) -> Indices:
    place = {name: i for i, name in enumerate(name for part in parts for name in part.names)}
    return np.array([place[name] for name in names])

"""The optimum and the posterior of shares that add up to one, for any number of cells."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from bothways.results import Array, Kind, PointEstimate, Posterior
from bothways.results.long import Long
from bothways.results.rounding import listed
from bothways.solvers.families import Beta, count_deviance, log_poisson
from bothways.solvers.laws import Dirichlets
from bothways.solvers.long import LongPosterior
from bothways.solvers.profiles import Refitting
from bothways.solvers.scalar import Indices

# Shares that miss a sum of one by more than this are not just rounded, even to single precision.
WHOLE = 1e-6


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Shares(Long, PointEstimate):
    """The peak of Π pᵢ^wᵢ, for these `powers` w. With W = Σw, it is at w/W."""

    powers: Array

    @classmethod
    def at_peak(cls, kind: Kind, names: list[str], powers: Array, height: float) -> PointEstimate:
        total = powers.sum()
        value, inside = powers / total, (powers > 0) & (powers < total)
        variance = np.where(inside, value * (total - powers) / total**2, np.nan)
        return cls(
            kind=kind,
            names=names,
            value=value,
            variance=variance,
            block=partial(_cov, value, variance, total),
            powers=powers,
            log_density=height,
            profiler=Refitting(value, partial(_held, powers)),
            raised=frozenset(() if inside.all() else {"at_bound"}),
        )

    def __post_init__(self) -> None:
        object.__setattr__(self, "ends", partial(self.intervals_at, list(range(len(self.names)))))

    def intervals_at(self, keep: list[int], level: float) -> Array:
        """Each cell against all the others is binomial."""
        total, (distinct, which) = self.powers.sum(), np.unique(self.powers[keep], False, True)
        return np.array([Beta(w + 1, total - w + 1).profile_interval(level) for w in distinct])[
            which
        ]


def dirichlet_mode(names: list[str], alpha: Array, log_evidence: float) -> PointEstimate:
    if len(sparse := np.flatnonzero(alpha < 1)):
        which = listed([names[i] for i in sparse])
        why = f"The posterior density grows without limit towards 0 in {which}: it has no mode."
        return PointEstimate.missing("map", names, "not_converged", why)
    height = log_evidence + log_dirichlet(alpha, (alpha - 1) / np.sum(alpha - 1))
    return Shares.at_peak("map", names, alpha - 1, height)


def dirichlet_posterior(names: list[str], alpha: Array) -> Posterior:
    law, total = Dirichlets(alpha[None]), alpha.sum()
    rest = law.margins().b[0]
    mean, variance = np.array(Beta(alpha, rest).moments())
    return LongPosterior(
        names=names,
        value=mean,
        variance=variance,
        block=partial(_cov, mean, variance, total + 1),
        marginal=lambda i: Beta(alpha[i], rest[i]),
        quantiles=lambda keep, q: Beta(alpha[keep, None], rest[keep, None]).ppf(q),
        generate=lambda n, rng: law.draw(rng, n),
        log_density=partial(log_product, alpha - 1),
    )


def log_dirichlet(alpha: Array, p: Array) -> float:
    """With its constant: that of Poisson counts, given their sum, keeps its digits at any size."""
    total = alpha.sum()
    whole = log_poisson(total - 1, total) - (len(p) - 1) * math.log(total)
    return float(log_poisson(alpha - 1, total * p).sum() - whole)


def log_product(powers: Array, points: Array) -> Array:
    """Σ wᵢ ln pᵢ at points (m, k), up to a constant."""
    allowed = (points >= 0).all(axis=1) & (np.abs(points.sum(axis=1) - 1) < WHOLE)
    p, peaked = np.maximum(points, 0), np.maximum(powers, 0)
    with np.errstate(divide="ignore", invalid="ignore"):  # on a bound
        logs = -count_deviance(peaked, peaked.sum() * p).sum(axis=1) / 2
        return np.where(allowed, logs + np.log(p[:, powers < 0]) @ powers[powers < 0], -np.inf)


def _held(powers: Array, elements: list[int], values: Array) -> Array:
    """The other cells share what is left in the proportions that fit best."""
    own, left = powers[elements], 1 - values.sum(axis=1)
    pooled = np.append(own, powers.sum() - own.sum())
    return -2 * log_product(pooled, np.column_stack([values, left * (len(own) < len(powers))]))


def _cov(mean: Array, variance: Array, size: float, keep: Indices) -> Array:
    known = np.where(np.isnan(variance), np.nan, mean)[keep]
    return np.where(keep == keep[:, None], variance[keep], -np.outer(known, known) / size)

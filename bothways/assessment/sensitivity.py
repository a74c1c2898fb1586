"""`bw.prior_sensitivity`: the posterior under prior^power, by ArviZ's reweighting of its draws."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from arviz_stats.base import array_stats
from numpy.typing import ArrayLike
from pytensor.graph.traversal import ancestors
from scipy.special import softmax

from bothways.assessment.pointwise import log_density_of
from bothways.assessment.posterior import posterior_of
from bothways.errors import InputError
from bothways.inference import Assignment, Density, Variable, graphs_of, model_and
from bothways.results import DEFAULT_LEVEL, Array, Sampled
from bothways.results.levels import checked_level
from bothways.results.rounding import listed
from bothways.results.selection import short_derived
from bothways.results.sensitivity import PriorSensitivity
from bothways.validate.arrays import random_generator, require, vector

POWERS = (0.5, 0.8, 1.25, 2.0)
DRAWS, FEWEST_DRAWS = 2500, 400
# ArviZ's powers for the sensitivity, which is a derivative.
NEAR_ONE = 0.99, 1.01
# Beyond this Pareto k the weights have no variance, and a spread is found too small.
MOST_K = 0.5
# With fewer effective draws than this, or this share of all, a mean is off by 0.1 sd or more.
FEWEST_EFFECTIVE, LEAST_SHARE = 200, 0.05
# Weights whose logarithms all lie this close together are safe, whatever shape their tail has.
NARROW = 1.0


def prior_sensitivity(
    model: Any = None,
    draws: Any = None,
    *,
    priors: str | Sequence[str] | None = None,
    powers: ArrayLike = POWERS,
    level: float = DEFAULT_LEVEL,
    seed: int | None = None,
    start: Assignment = None,
    potentials: Mapping[str, str] | None = None,
) -> PriorSensitivity:
    """How the posterior moves as the prior is weakened (a power below 1) or strengthened.

    `draws`, or else new ones, are reweighted, so nothing is sampled twice. `priors` names the
    variables and Potentials whose priors are scaled: by default, those that depend on no other
    parameter, so that the layers of a hierarchical model stay as they are.

    Returns a result with each quantity's `mean`, `sd` and `intervals` at each of `powers`, which
    are NaN where the weights cannot be `trusted`, and the names of those that are `sensitive`.

    >>> print(bw.prior_sensitivity(bw.examples.get("two-sensors").model(), seed=1))
    """
    model, draws = model_and(model, draws)
    level, grid = checked_level(level), vector("powers", np.atleast_1d(powers))
    require("powers", grid, grid > 0, "must be positive")
    grid = np.union1d(grid, [1.0])
    density = Density(graphs_of(model, potentials, declared=True, discrete=True), "prior")
    parts, scaled = density.graphs.parts, _chosen(density, priors)
    posterior = posterior_of(model, density, draws, DRAWS, random_generator(seed), start)
    if len(posterior.points) < FEWEST_DRAWS:
        raise InputError(f"draws must number at least {FEWEST_DRAWS}, to be reweighted")
    log_prior, log_likelihood = (
        log_density_of(density, terms)(posterior.points)[0]
        for terms in (scaled, [*parts.observed, *parts.likelihoods])
    )
    if not np.isfinite(log_prior + log_likelihood).all():
        raise InputError("draws must be of this model, but some are impossible under it")
    names, points, labels = posterior.names, posterior.points, posterior.labels
    if isinstance(derived := posterior.derived, Sampled):
        more = [derived.index(name) for name in short_derived(derived.names)]
        more = [i for i in more if np.isfinite(derived.sd[i])]
        names = [*names, *(derived.names[i] for i in more)]
        points, labels = np.hstack([points, derived.points[:, more]]), {**labels, **derived.labels}
    weights, pareto_k = map(np.array, zip(*(_weights(log_prior, own) for own in grid), strict=True))
    effective = 1 / np.square(weights).sum(axis=1)
    trusted = (pareto_k < MOST_K) & (effective >= max(FEWEST_EFFECTIVE, LEAST_SHARE * len(points)))
    mean, sd, intervals = _summaries(points, weights, level)
    mean[~trusted], sd[~trusted], intervals[~trusted] = np.nan, np.nan, np.nan
    return PriorSensitivity(
        names=names,
        labels=labels,
        scaled=[term.name for term in scaled],
        level=level,
        powers=grid,
        mean=mean,
        sd=sd,
        intervals=intervals,
        pareto_k=pareto_k,
        effective_draws=effective,
        trusted=trusted,
        prior=_sensitivity(points, log_prior),
        likelihood=_sensitivity(points, log_likelihood),
        notes=(*_notes(density, scaled, posterior.points), *posterior.notes),
    )


def _chosen(density: Density, priors: str | Sequence[str] | None) -> list[Variable]:
    parts = density.graphs.parts
    known = {term.name: term for term in (*parts.parameters, *parts.priors)}
    if priors is None:
        inputs = {rv: parts.values[rv] for rv in parts.parameters}
        top = [
            rv
            for rv, own in inputs.items()
            if not (set(inputs.values()) - {own}) & set(ancestors([parts.factors[rv]]))
        ]
        return [*top, *parts.priors]
    names = [priors] if isinstance(priors, str) else list(priors)
    if not names or any(name not in known for name in names):
        raise InputError(f"priors must name some of {listed(list(known))}, but it is {priors!r}")
    return [known[name] for name in dict.fromkeys(names)]


def _weights(log_density: Array, power: float) -> tuple[Array, float]:
    """With their Pareto k, which is −∞ for weights that are bounded."""
    raw = (power - 1) * log_density
    if np.ptp(raw) > NARROW and len(np.unique(raw)) > len(raw) / 10:
        pareto_k = array_stats.pareto_khat(raw[None], r_eff=1, tail="right", log_weights=True)
        return softmax(array_stats.power_scale_lw(log_density, alpha=power)), float(pareto_k)
    return softmax(raw), -np.inf


def _summaries(points: Array, weights: Array, level: float) -> tuple[Array, Array, Array]:
    offsets, tails = points - points.mean(axis=0), [(1 - level) / 2, (1 + level) / 2]
    shift = weights @ offsets
    sd = np.sqrt(np.maximum(weights @ np.square(offsets) - shift**2, 0))
    ends = [np.quantile(points, tails, 0, method="inverted_cdf", weights=own).T for own in weights]
    return points.mean(axis=0) + shift, sd, np.array(ends)


def _sensitivity(points: Array, log_density: Array) -> Array:
    found, varies = np.zeros(points.shape[1]), np.ptp(points, axis=0) > 0
    if np.ptp(log_density) > 0:
        weights = [_weights(log_density, power)[0] for power in NEAR_ONE]
        found[varies] = [
            array_stats.power_scale_sense(own[None], *(w[None] for w in weights), *NEAR_ONE)
            for own in points.T[varies]
        ]
    return found


def _notes(density: Density, scaled: list[Variable], points: Array) -> list[str]:
    parts, some = density.graphs.parts, points[:: len(points) // FEWEST_DRAWS]
    flat = [v.name for v in scaled if np.ptp(log_density_of(density, [v])(some)[0]) == 0]
    kept = [v.name for v in (*parts.parameters, *parts.priors) if v not in scaled]
    notes = {
        f"The prior of {listed(flat)} is flat, and no power changes that. So this says nothing of "
        "its bounds, or of a prior that is flat in another variable, such as the logarithm.": flat,
        f"The prior of {listed(kept)} was left as it is: see priors=.": kept,
    }
    return [sentence for sentence, applies in notes.items() if applies]

"""Functions of the parameters for which a problem has formulae of its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bothways.results import Array, Marginal, PointEstimate, Posterior
from bothways.solvers.derived import MOST_DRAWS, SEED, Derived, Function, rescaled
from bothways.solvers.profiles import Held, factor_of, profiled_optimum


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Stated(Derived):
    """`exact` is the same distribution as a sampler's reference, whose draws are always new."""

    exact: Posterior


def posterior_with(
    posterior: Posterior,
    function: Function,
    laws: Mapping[str, Marginal],
    mean: ArrayLike,
    variance: ArrayLike,
    notes: tuple[str, ...] = (),
) -> Posterior:
    """`posterior`, which now gives the quantities `laws` by name.

    `function` maps points (m, k) to those quantities (m, q). Only correlations come from its draws.
    """
    names, marginals = list(laws), list(laws.values())
    value, variance = np.atleast_1d(*np.array([mean, variance], dtype=float))

    def generate(n: int, rng: np.random.Generator) -> Array:
        return function(posterior.draw(n, rng))

    def stated() -> Stated:
        parents = posterior.draw(MOST_DRAWS, SEED)
        points = function(parents)
        factor = rescaled(points, variance)
        shared = {"names": names, "value": value, "notes": notes}
        with np.errstate(invalid="ignore"):  # beside an infinite variance
            cov = factor @ factor.T
        return Stated(
            **shared,
            cov=factor[:0],
            factor=factor,
            points=points,
            parents=parents,
            marginals={i: partial(_exact, law) for i, law in enumerate(marginals)},
            exact=Posterior(**shared, cov=cov, marginal=marginals.__getitem__, generate=generate),
        )

    return replace(posterior, derive=stated) if posterior.proper else posterior


def optimum_with(
    optimum: PointEstimate,
    values: Mapping[str, float],
    slopes: ArrayLike,
    held: Held,
    ends: Callable[[float], Array],
    **fields: Any,
) -> PointEstimate:
    """`optimum`, which now gives the quantities `values` by name.

    `slopes` (q, k) are their derivatives there. `held` and `ends` give their profiles. `fields`
    are any others of theirs, such as `notes`.
    """
    factor, slopes = factor_of(optimum), np.atleast_2d(np.asarray(slopes, dtype=float))
    # A parameter on a bound spoils only the errors of what depends on it.
    passed = np.where(slopes[:, :, None] == 0, 0, slopes[:, :, None] * factor).sum(axis=1)
    value = np.array([*values.values()], dtype=float)
    derived = profiled_optimum(
        optimum.kind, list(values), value, optimum.log_density, held, ends, factor=passed
    )
    known = factor if np.isfinite(factor).all() else optimum.factor
    return replace(optimum, derive=lambda: replace(derived, **fields), factor=known)


def _exact(law: Marginal) -> tuple[Marginal, float]:
    return law, 0.0

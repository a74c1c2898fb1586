"""Exact draws with a fault planted in them, to show what a check can see."""

import numpy as np

from bothways.diagnostics import diagnose
from bothways.errors import InputError
from bothways.results import Array, Posterior, Table
from bothways.results.posterior import by_variable
from bothways.results.rounding import with_error
from bothways.validate.arrays import random_generator, whole

FAULTS = ("none", "shifted", "narrow", "shuffled", "sticky")
SHIFT, NARROWING, CHANCE_TO_MOVE = 0.15, 0.15, 0.02
CHAINS = 4


def faulty_draws(
    posterior: Posterior, fault: str, draws: int = 1000, seed: int | None = None
) -> dict[str, Array]:
    """Four chains, as `bw.check` takes them.

    "shifted" moves them by 0.15 sd, "narrow" shrinks them by 15%, and "shuffled" loses the first
    parameter's correlations. "sticky" chains are right, but move only once in 50 steps.
    """
    if fault not in FAULTS:
        raise InputError(f"fault must be one of {', '.join(FAULTS)}, but it is {fault!r}")
    rng = random_generator(seed)
    points = posterior.draw(CHAINS * whole("draws", draws, least=1), rng)
    if fault == "shifted":
        # Along the first parameter's regression line, so that the draws stay on the ridge.
        points += SHIFT * posterior.cov[0] / posterior.sd[0]
    elif fault == "narrow":
        points -= NARROWING * (points - posterior.value)
    elif fault == "shuffled":
        points[:, 0] = rng.permutation(points[:, 0])
    elif fault == "sticky":
        step = np.arange(len(points))
        moves = (rng.random(len(points)) < CHANCE_TO_MOVE) | (step % draws == 0)
        points = points[np.maximum.accumulate(step * moves)]
    return by_variable(posterior.names, points.reshape(CHAINS, draws, -1))


def draws_against_exact(draws: dict[str, Array], exact: Posterior) -> Table:
    """The moments of two scalars' draws, with Monte Carlo errors for a Gaussian posterior."""
    health = diagnose(draws, exact.names)
    points = np.array([draws[name].ravel() for name in exact.names])
    means, sds, sizes = points.mean(axis=1), points.std(axis=1, ddof=1), health.ess_bulk
    rows = []
    for i, name in enumerate(exact.names):
        error = sds[i] / np.sqrt(sizes[i])
        rows += [
            (f"mean of {name}", with_error(means[i], error, 2), f"{exact.value[i]:.3f}"),
            (f"sd of {name}", with_error(sds[i], error / np.sqrt(2), 2), f"{exact.sd[i]:.3f}"),
        ]
    found = np.corrcoef(points)[0, 1]
    correlation = with_error(found, (1 - found**2) / np.sqrt(sizes.min()), 1)
    rows.append(("their correlation", correlation, f"{exact.correlation[0, 1]:.4f}"))
    return Table(("", "from the draws", "exact"), rows)

"""Choosing coordinates for NUTS from the model's own mode, and running it with due care."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bothways.inference.model.assignments import assign
from bothways.inference.model.density import Density
from bothways.inference.optimise.locate import Assignment, Optimum, locate
from bothways.inference.optimise.state import State, norm
from bothways.inference.sampling.nuts import Run, Whitening, run_nuts
from bothways.inference.sampling.propriety import ImproperPosteriorError, find_plateau
from bothways.results.rounding import listed

# Past this, a Hessian costs more than the sampling that it would save.
MOST_WHITENED = 500
GAUSSIAN_TUNING, FULL_TUNING = 100, 400
ACCEPTANCES = (0.85, 0.95, 0.99)
NEGLIGIBLE_MASS = 1e-4
FEW_DIVERGENCES = 1e-3
FEWEST_STEPS, MOST_STEPS = 5, 100
# Effective draws for each draw kept. Below it, R-hat passes 1.01 by chance too often.
WELL_MIXED = 0.3
MOST_THINNING = 6


@dataclass(frozen=True)
class Setup:
    density: Density
    whitening: Whitening
    gaussian: bool = False
    notes: tuple[str, ...] = ()


def set_up(density: Density, start: Assignment, rng: np.random.Generator) -> Setup:
    """Whiten at the mode if there is one. Otherwise start as `pm.sample` does."""
    if density.size > MOST_WHITENED:
        return _unwhitened(density, start)
    return set_up_at(locate(density, start), start, rng)


def set_up_at(optimum: Optimum, start: Assignment, rng: np.random.Generator) -> Setup:
    notes: tuple[str, ...] = ()
    if plateau := find_plateau(optimum):
        if plateau.reachable:
            raise ImproperPosteriorError(str(plateau), plateau.names)
        notes = (
            "These draws describe the peak alone. Far from it, at a negligible density, the "
            f"posterior of {listed(plateau.names)} levels off, so strictly it is improper.",
        )
    state = optimum.state
    if optimum.boundary.constrained[0] and not optimum.boundary.reached.any():
        whitening = Whitening(optimum.boundary.inside[0], optimum.boundary.scale[0])
        return Setup(optimum.density, whitening, notes=notes)
    if not state.converged[0] or not state.free.all():
        return replace(_unwhitened(optimum.density, start), notes=notes)
    whitening = Whitening(state.point[0], state.basis[0])
    if optimum.found.quadratic:
        return Setup(optimum.density, whitening, gaussian=True)
    if (others := _weighty_modes(optimum)) is not None:
        starts = (np.vstack([state.point, others.point]) - state.point) @ state.inverse[0].T
        several = (
            f"The posterior has at least {len(starts)} separate modes. Chains start in different "
            "ones, and unless they cross between them the draws do not weigh the modes rightly."
        )
        return Setup(optimum.density, replace(whitening, starts=starts), notes=(*notes, several))
    return Setup(optimum.density, _better_of(optimum.density, state, rng), notes=notes)


def run_chains(setup: Setup, rng: np.random.Generator, draws: int, chains: int) -> Run:
    """Sample; again with shorter steps if draws diverge, and for longer if they mix slowly."""
    run_with = partial(run_nuts, setup.density, setup.whitening, rng, chains=chains)
    if setup.gaussian:
        return run_with(draws=draws, tune=GAUSSIAN_TUNING)
    thin = 1
    for acceptance in ACCEPTANCES:
        run = run_with(draws=draws * thin, tune=FULL_TUNING, target_accept=acceptance).thinned(thin)
        # Both cures cost more steps, so a run that is already long is the last.
        if thin * run.statistics["n_steps"].mean() > MOST_STEPS:
            break
        needed = thin if thin > 1 or setup.whitening.starts is not None else _thinning(run)
        if needed == thin and run.statistics["diverging"].mean() <= FEW_DIVERGENCES:
            break
        thin = needed
    return run


def _thinning(run: Run) -> int:
    mixing = run.mixing
    worst = np.minimum(mixing.ess_bulk, mixing.ess_tail).min() / run.statistics["diverging"].size
    return int(min(np.ceil(1.5 * WELL_MIXED / worst), MOST_THINNING)) if worst < WELL_MIXED else 1


def _unwhitened(density: Density, start: Assignment) -> Setup:
    return Setup(density, Whitening(assign(density, start or {}, {})[0], np.ones(density.size)))


def _weighty_modes(optimum: Optimum) -> State | None:
    if (local_optima := optimum.found.local_optima) is None:
        return None
    own, others = (np.linalg.slogdet(s.basis)[1] - s.cost for s in (optimum.state, local_optima))
    weighty = local_optima.regular & (others - own > np.log(NEGLIGIBLE_MASS))
    # An angle's coordinate meets the same mode once in every turn.
    view, state = optimum.density.parameters, optimum.state
    sd = norm(view.factor(state.point, state.basis), axis=2)
    weighty &= (np.abs(view(local_optima.point) - view(state.point)) > 0.1 * sd).any(axis=1)
    return local_optima[weighty] if weighty.any() else None


def _better_of(density: Density, state: State, rng: np.random.Generator) -> Whitening:
    """Turn the axes to the mode's correlations, unless a short trial does better without.

    Where the density is far from Gaussian, as in a hierarchical model, the correlations at the
    mode need not hold in the bulk.
    """
    centre, basis, sd = state.point[0], state.basis[0], state.sd[0]
    turned, straight = Whitening(centre, basis), Whitening(centre, sd)
    z = rng.standard_normal((64, density.size))
    with np.errstate(all="ignore"):
        surprise = density(turned.points(z))[0] - np.square(z).sum(axis=1) / 2
        low, high = np.quantile(surprise, [0.16, 0.84])
        if high - low < 1:
            return turned

    def effort(whitening: Whitening) -> float:
        trial = run_nuts(density, whitening, rng, draws=50, chains=2, tune=100, maxdepth=7)
        steps, diverging = (trial.statistics[name].mean() for name in ("n_steps", "diverging"))
        # A trial that meets its limit on steps might have needed any number.
        cut_short = trial.statistics["maxdepth_reached"].mean()
        return float(steps * (1 + 20 * diverging) * (1 + 100 * cut_short))

    # A turned step also multiplies by the basis, which counts when there are many parameters.
    overhead = 1 + density.size**2 / (20 * density.observations + 5000)
    plain = effort(straight)
    return (
        turned
        if plain > FEWEST_STEPS * overhead and overhead * effort(turned) < plain
        else straight
    )

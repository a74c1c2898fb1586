"""Warming up and sampling, and doing so again with more care if the draws show the need."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from bothways.diagnostics import Diagnostics, diagnose
from bothways.diagnostics.chains import LEAST_EFFECTIVE_SIZE
from bothways.diagnostics.draws import Draws
from bothways.inference.compile import hamiltonian
from bothways.inference.model.density import Mask, Rows
from bothways.inference.sampling.coordinates import Compiled
from bothways.inference.sampling.jumps import jumping
from bothways.inference.sampling.setup import Setup
from bothways.inference.sampling.transitions import Chains, Stretch
from bothways.inference.sampling.warmup import Care, Tuned, for_gaussian, warm_up
from bothways.results import Array

ATTEMPTS = (
    Care(acceptance=0.88, windows=(2, 4), nuts=False),
    Care(acceptance=0.9, windows=(4, 6), nuts=True),
    Care(acceptance=0.98, windows=(4, 6), nuts=True),
)
FEW_DIVERGENCES = 1e-3
# Gradients for each draw kept, beyond which a run is the last.
MOST_STEPS = 100
# Effective draws for each draw kept. Below it, R-hat passes 1.01 by chance too often.
WELL_MIXED = 0.3
MOST_THINNING = 6
# The parameters that are diagnosed first, and the draws in each batch that picks them out.
SLOWEST, BATCH = 4, 100
# Under the names that ArviZ reads, and those of nutpie.
STATISTICS = {
    "depth": (hamiltonian.DEPTH, int),
    "diverging": (hamiltonian.DIVERGING, bool),
    "energy": (hamiltonian.ENERGY, float),
    "energy_error": (hamiltonian.ERROR, float),
    "logp": (hamiltonian.LOGP, float),
    "lp": (hamiltonian.LOGP, float),
    "maxdepth_reached": (hamiltonian.CUT_SHORT, bool),
    "mean_tree_accept": (hamiltonian.ACCEPTANCE, float),
    "n_steps": (hamiltonian.STEPS, int),
    "step_size": (hamiltonian.STEP, float),
}


@dataclass(frozen=True)
class Run:
    """`points` is (chain, draw, coordinate), and each statistic (chain, draw).

    `mixing` is of the model's own parameters, or of the slowest if those are sound. `tune` is the
    length of a chain's warm-up.
    """

    points: Array
    statistics: dict[str, Any]
    mixing: Diagnostics
    tune: int
    notes: tuple[str, ...]


def run_chains(setup: Setup, rng: np.random.Generator, draws: int, chains: int) -> Run:
    """Sample; for longer if the draws mix slowly, and again with shorter steps if they diverge."""
    with Chains(chains, rng) as running:
        for care in ATTEMPTS:
            run, is_final = _attempt(setup, running, care, draws)
            if is_final:
                break
    return run


def _attempt(setup: Setup, chains: Chains, care: Care, draws: int) -> tuple[Run, bool]:
    """The run, and whether it is the one to keep."""
    kernel = setup.kernel
    tuned = [
        for_gaussian(mode, chains) if setup.gaussian else warm_up(kernel, mode, chains, care)
        for mode in setup.modes
    ]
    more = (jumping if len(tuned) > 1 else _staying)(kernel, tuned, chains, draws)
    stretches, tune = [next(more)], sum(own.length for own in tuned)
    run = _thinned(setup, stretches, tune)
    is_nuts = not any(own.settings.steps for own in tuned)
    # Both cures cost more steps, so a run that is already long is the last.
    steps = run.statistics["n_steps"].mean()
    if setup.gaussian or (is_nuts and steps > MOST_STEPS):
        return run, True
    if _diverges(run) and care is not ATTEMPTS[-1]:
        return run, False
    if (thin := _thinning(run)) == 1:
        return run, True
    # The first draws are kept: they may have mixed slowly just because they visited a tail.
    run = _thinned(setup, [*stretches, *islice(more, thin - 1)], tune)
    is_sound = not _diverges(run) and (is_nuts or _thinning(run) == 1)
    return run, is_sound or (is_nuts and thin * steps > MOST_STEPS)


def _staying(
    kernel: Compiled, tuned: list[Tuned], chains: Chains, length: int
) -> Iterator[Stretch]:
    (own,) = tuned
    whitened, starts = own.whitening.of(kernel), own.starts
    while True:
        z, recorded = chains.run(whitened, starts, own.settings, length)
        yield Stretch(own.whitening.points(z), recorded)
        starts = z[:, -1]


def _diverges(run: Run) -> bool:
    return bool(run.statistics["diverging"].mean() > FEW_DIVERGENCES)


def _thinned(setup: Setup, stretches: list[Stretch], tune: int) -> Run:
    """As many draws as one of the stretches has, evenly spaced over all of them."""
    thin, (chains, draws, size) = len(stretches), stretches[0].points.shape
    kept = [slice(-i * draws % thin, None, thin) for i in range(thin)]
    pairs = list(zip(stretches, kept, strict=True))
    flat = np.hstack([own.points[:, which] for own, which in pairs]).reshape(-1, size)
    recorded = np.hstack([own.statistics[:, which] for own, which in pairs])
    if setup.funnel is not None:
        flat, log_jacobian = setup.funnel.points(flat)
        recorded[..., hamiltonian.LOGP] -= log_jacobian.reshape(chains, draws)
    statistics: dict[str, Any] = {
        name: recorded[..., i].astype(kind) for name, (i, kind) in STATISTICS.items()
    }
    view = setup.density.parameters
    mixing = _mixing(view.names, view(flat).reshape(chains, draws, -1), statistics["diverging"])
    notes = setup.notes + stretches[-1].notes
    return Run(flat.reshape(chains, draws, size), statistics, mixing, tune, notes)


def _mixing(names: list[str], values: Array, diverging: Mask) -> Diagnostics:
    """Diagnosing takes as long as sampling, so the rest is spared if the slowest few are sound."""

    def of(chosen: Rows) -> Diagnostics:
        series = np.ascontiguousarray(np.moveaxis(values[..., chosen], 2, 0))
        return diagnose(Draws([names[i] for i in chosen], series, diverging))

    if len(names) > SLOWEST and values.shape[1] >= 2 * BATCH and np.isfinite(values).all():
        few = of(np.sort(np.argsort(-_slowness(values))[:SLOWEST]))
        if not few.notes and np.min([few.ess_bulk, few.ess_tail]) > 2 * LEAST_EFFECTIVE_SIZE:
            return few
    return of(np.arange(len(names)))


def _slowness(values: Array) -> Array:
    """How much more batches of draws differ than independent ones would, in the bulk or a tail."""
    chains, length, size = values.shape
    batches = values[:, : length - length % BATCH].reshape(-1, BATCH, size)
    some = np.sort(values[:, :: chains * length // (4 * BATCH) or 1].reshape(-1, size), axis=0)
    limits = some[(np.array([0.05, 0.5, 0.95]) * len(some)).astype(int)]
    shares = (batches <= limits[:, None, None]).sum(axis=2, dtype=np.int16) / BATCH
    independent = shares.mean(axis=1) * (1 - shares.mean(axis=1))
    stuck = np.full((3, size), np.inf)
    ratios = np.divide(shares.var(axis=1), independent, stuck, where=independent > 0)
    return np.asarray(ratios.max(axis=0))


def _thinning(run: Run) -> int:
    sizes = np.fmin(run.mixing.ess_bulk, run.mixing.ess_tail) / run.statistics["diverging"].size
    worst = np.fmin.reduce(sizes)
    return int(min(np.ceil(1.5 * WELL_MIXED / worst), MOST_THINNING)) if worst < WELL_MIXED else 1

"""Samplers to put on the test bench: ours, and PyMC's own as their defaults leave them."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm

from bothways.inference.sampling.draws import quiet_pymc

ADVI_STEPS = 30_000


def run_pymc(name: str, model: Any, draws: int, chains: int, rng: np.random.Generator) -> Any:
    """Draws from one of `PYMC_SAMPLERS`: a DataTree, or arrays (chain, draw, …) by name."""
    with quiet_pymc(), warnings.catch_warnings(), np.errstate(all="ignore"), model:
        warnings.simplefilter("ignore")
        return PYMC_SAMPLERS[name](model, draws, chains, rng)


def _stepping(step: Callable[[], Any], longer: int = 1) -> Callable[..., Any]:
    def run(model: Any, draws: int, chains: int, rng: np.random.Generator) -> Any:
        return pm.sample(
            draws * longer,
            chains=chains,
            cores=1,
            step=step(),
            nuts_sampler="pymc",
            random_seed=rng,
            progressbar=False,
            compute_convergence_checks=False,
        )

    return run


def _smc(model: Any, draws: int, chains: int, rng: np.random.Generator) -> Any:
    tree = pm.sample_smc(
        draws,
        chains=chains,
        cores=1,
        random_seed=rng,
        progressbar=False,
        compute_convergence_checks=False,
    )
    # A population has no order, but resampling leaves copies side by side, which is how the
    # effective size comes to know of them.
    return {rv.name: tree["posterior"][rv.name].values for rv in model.free_RVs}


def _advi(model: Any, draws: int, chains: int, rng: np.random.Generator) -> Any:
    seeds = [int(seed) for seed in rng.integers(2**30, size=2)]
    fitted = pm.fit(ADVI_STEPS, method="advi", random_seed=seeds[0], progressbar=False)
    posterior = fitted.sample(chains * draws, random_seed=seeds[1])["posterior"]
    return {rv.name: posterior[rv.name].values for rv in model.free_RVs}


PYMC_SAMPLERS: dict[str, Callable[..., Any]] = {
    "nuts": _stepping(lambda: None),
    "metropolis": _stepping(pm.Metropolis, longer=5),
    "slice": _stepping(pm.Slice),
    "smc": _smc,
    "advi": _advi,
}

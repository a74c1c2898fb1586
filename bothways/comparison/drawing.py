"""Draws from whichever sampler was asked for."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.inference import PYMC_SAMPLERS, Assignment, SamplingWarning, run_pymc, sample
from bothways.validate.arrays import random_generator

type Sampler = str | Callable[[Any], Any]

SAMPLERS = ("bothways", *PYMC_SAMPLERS)
CONTINUOUS_ONLY = ("nuts", "slice", "advi")
CHAINS_OF_INDEPENDENT_DRAWS = 4


class SamplerError(InputError):
    """Another sampler could not run the model."""


def draw(
    sampler: Sampler, model: Any, draws: int, chains: int, seed: int | None, start: Assignment
) -> Any:
    require_sampler(sampler)
    if sampler == "bothways":
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SamplingWarning)  # the comparison reports them
            return sample(model, draws=draws, chains=chains, seed=seed, start=start)
    if sampler in CONTINUOUS_ONLY and model.discrete_value_vars:
        # pm.sample would quietly hand that parameter to Metropolis, which was not asked for.
        name = model.discrete_value_vars[0].name
        raise SamplerError(f"{name} is discrete, and {sampler} needs continuous parameters")
    rng = random_generator(seed)
    try:
        made = sampler(model) if callable(sampler) else run_pymc(sampler, model, draws, chains, rng)
    except Exception as error:
        cause = next(iter(str(error).strip().splitlines()), "")
        raise SamplerError(f"the sampler stopped with {type(error).__name__}: {cause}") from error
    return _in_chains(made, model)


def require_sampler(sampler: Sampler) -> None:
    if not callable(sampler) and sampler not in SAMPLERS:
        raise InputError(
            f"sampler must be a function of the model or one of {', '.join(SAMPLERS)}, "
            f"not {sampler!r}"
        )


def _in_chains(made: Any, model: Any) -> Any:
    """Independent draws, given with no chain axis or as one chain, are split into four."""
    posterior = getattr(made, "children", {}).get("posterior", made)
    if not isinstance(posterior, Mapping) or any(rv.name not in posterior for rv in model.free_RVs):
        return made
    split = {}
    for rv in model.free_RVs:
        array = np.asarray(posterior[rv.name])
        if array.ndim == rv.ndim + 2 and len(array) == 1 and "sample_stats" not in made:
            array = array[0]
        if array.ndim != rv.ndim + 1 or len(array) < CHAINS_OF_INDEPENDENT_DRAWS:
            return made
        whole = len(array) - len(array) % CHAINS_OF_INDEPENDENT_DRAWS
        split[rv.name] = np.stack(np.split(array[:whole], CHAINS_OF_INDEPENDENT_DRAWS))
    return split

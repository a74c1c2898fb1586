"""The draws that a check of the posterior works from."""

import warnings
from typing import Any

import numpy as np

from bothways.assessment.pointwise import observed_data
from bothways.checking import summarise
from bothways.errors import InputError
from bothways.inference import Density, SamplingWarning, sample
from bothways.results import Sampled

CHAINS = 4


def posterior_of(
    model: Any, density: Density, draws: Any, each: int, rng: np.random.Generator, start: Any
) -> Sampled:
    """The user's `draws`, or `each` new ones in a chain, in the order of the model's parameters."""
    if draws is None:
        # The summary's notes say the same, and stay with the result.
        with warnings.catch_warnings(action="ignore", category=SamplingWarning):
            seed = int(rng.integers(2**63))
            draws = sample(model, draws=each, chains=CHAINS, seed=seed, start=start)
    elif "observed_data" in getattr(draws, "children", ()):
        seen = draws["observed_data"]
        for name, values in observed_data(density).items():
            if name in seen and not np.array_equal(np.ravel(seen[name]), values.ravel()):
                raise InputError(f"draws were made with other values of {name} than the model has")
    parts = density.graphs.parts
    found = summarise(
        draws, [rv.name for rv in parts.parameters], derived=[v.name for v in parts.deterministics]
    )
    if len(found.names) != len(density.all_parameters.names):
        raise InputError("draws must be of this model, but their variables have other shapes")
    return found

"""A kernel as the compiled model that nutpie samples, which has no public constructor."""

from typing import Any

import numpy as np
from nutpie.compile_pymc import CompiledPyMCModel

from bothways.inference.compile.native import sampler_callbacks
from bothways.inference.compile.structure import COMPILING
from bothways.results import Array


def as_nutpie_model(context: Any, start: Array) -> Any:
    with COMPILING:
        log_density, keep = sampler_callbacks()
    size = len(start)
    return CompiledPyMCModel(
        dims={},
        compiled_logp_func=log_density,
        compiled_expand_func=keep,
        initial_point_func=lambda seed: start + np.random.default_rng(seed).uniform(-1, 1, size),
        shared_data={},
        shared_var_keys={},
        user_data=context,
        n_expanded=size,
        shape_info=(["z"], [slice(0, size)], [(size,)]),
        logp_func=None,
        expand_func=None,
        _n_dim=size,
        _shapes={"z": (size,)},
        _coords={},
    )

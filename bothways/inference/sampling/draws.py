"""`bw.sample`: posterior draws of any PyMC model, as the DataTree that ArviZ reads."""

import json
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from pymc.backends.arviz import coords_and_dims_for_inferencedata, find_constants

from bothways.diagnostics import diagnose
from bothways.inference.compile.kernel import NoGradientError
from bothways.inference.discrete.grid import TooManyValuesError, require_enumerable
from bothways.inference.discrete.search import fit_grid
from bothways.inference.model.audit import audit
from bothways.inference.model.density import Density, Rows
from bothways.inference.model.graphs import (
    graphs_of,
    model_or_current,
    require_model,
)
from bothways.inference.optimise.locate import Assignment
from bothways.inference.sampling.chains import run_chains
from bothways.inference.sampling.enumerated import NoProposalError, walk
from bothways.inference.sampling.setup import set_up
from bothways.results import Array
from bothways.results.rounding import listed
from bothways.validate.arrays import random_generator, whole

# A chain that ends this many times farther out than it began has left for good.
RUNAWAY = 1e6
# The last draws of so many chains are held to PyMC's own density.
DRAWS_AUDITED = 2


class SamplingWarning(UserWarning):
    """The draws may not represent the posterior.

    `bw.sample` warns with it. To stop at such draws, make it an error.

    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=bw.SamplingWarning):
    ...     draws = bw.sample(model, seed=1)
    """


def sample(
    model: Any = None,
    *,
    draws: int = 1000,
    chains: int = 4,
    seed: int | None = None,
    start: Assignment = None,
) -> xr.DataTree:
    """Sample by Hamiltonian Monte Carlo, in coordinates chosen to suit the model.

    A hierarchical model may be written centred or not, and chains jump between separate modes.

    Divergences, poor mixing and runaway chains raise a `SamplingWarning`, and are kept in
    `posterior.attrs["warnings"]`. A posterior found to be improper raises an InputError.

    Returns the draws as the DataTree that ArviZ reads, under the model's own names.

    >>> print(bw.sample(model, seed=1).posterior["slope"].mean())
    """
    model = model_or_current(model)
    require_model(model)
    draws, chains = whole("draws", draws, least=1), whole("chains", chains, least=1)
    rng = random_generator(seed)
    free = [rv.name for rv in model.free_RVs]
    try:
        method = _enumerating if graphs_of(model, discrete=True).parts.discrete else _with_gradients
        tree, notes = method(model, draws, chains, rng, start)
    except (NoGradientError, NoProposalError, TooManyValuesError):
        with quiet_pymc():
            tree = pm.sample(
                draws,
                chains=chains,
                model=model,
                initvals=start,
                random_seed=rng,
                progressbar=False,
                compute_convergence_checks=False,
            )
        notes = _diagnosed(tree, model)
    notes = [*_runaways(tree, free), *notes]
    tree["posterior"].attrs.update(free_variables=json.dumps(free), warnings=json.dumps(notes))
    if notes:
        warnings.warn(" ".join(notes), SamplingWarning, stacklevel=2)
    result: xr.DataTree = tree
    return result


@contextmanager
def quiet_pymc() -> Iterator[None]:
    logger = logging.getLogger("pymc")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def _diagnosed(tree: xr.DataTree, model: Any) -> list[str]:
    return list(diagnose(tree, [rv.name for rv in model.free_RVs]).notes)


def _with_gradients(
    model: Any, draws: int, chains: int, rng: np.random.Generator, start: Assignment
) -> tuple[xr.DataTree, list[str]]:
    setup = set_up(Density(graphs_of(model), "posterior"), start)
    run = run_chains(setup, rng, draws, chains)
    density = setup.density
    audit(density, run.points[:DRAWS_AUDITED, -1])
    tree = _tree(model, density, run.points, None, run.statistics, rng)
    tree["posterior"].attrs.update(inference_library="bothways", tuning_steps=run.tune)
    return tree, [*run.notes, *run.mixing.notes]


def _enumerating(
    model: Any, draws: int, chains: int, rng: np.random.Generator, start: Assignment
) -> tuple[xr.DataTree, list[str]]:
    graphs = graphs_of(model, discrete=True)
    require_enumerable(graphs)
    found = fit_grid(Density(graphs, "posterior"), start)
    drawn = walk(found, rng, draws, chains)
    tree = _tree(model, found.density, drawn.points, drawn.rows.ravel(), {"logp": drawn.logp}, rng)
    names = [rv.name for rv in graphs.parts.discrete]
    tree["posterior"].attrs.update(inference_library="bothways", enumerated=json.dumps(names))
    return tree, _diagnosed(tree, model)


def _tree(
    model: Any,
    density: Density,
    points: Array,
    rows: Rows | None,
    statistics: Mapping[str, Any],
    rng: np.random.Generator,
) -> xr.DataTree:
    graphs, (chains, draws, size) = density.graphs, points.shape
    view = density.view([*graphs.parts.parameters, *graphs.parts.deterministics])
    arrays = view.arrays(points.reshape(chains * draws, size), rows)
    posterior = {
        variable.name: np.array(np.broadcast_to(array, (chains * draws, *shape))).reshape(
            chains, draws, *shape
        )
        for variable, array, shape in zip(view.variables, arrays, view.shapes, strict=True)
    }
    observed = {rv.name: density.data[value] for rv, value in graphs.observed.items()}
    coords, dims = coords_and_dims_for_inferencedata(model)
    groups = {
        "posterior": _dataset(posterior, coords, dims, leading=("chain", "draw")),
        "sample_stats": _dataset(statistics, {}, {}, leading=("chain", "draw")),
        "observed_data": _dataset(observed, coords, dims),
        "constant_data": _dataset(find_constants(model), coords, dims),
    }
    if summed := [rv.name for rv in graphs.parts.summed]:
        with quiet_pymc():
            predicted = pm.sample_posterior_predictive(
                groups["posterior"], model, var_names=summed, random_seed=rng, progressbar=False
            )
        groups["posterior"].update(predicted["posterior_predictive"].to_dataset())
    if random := [v.name for v in model.deterministics if v.name not in posterior]:
        drawn = pm.compute_deterministics(
            groups["posterior"],
            var_names=random,
            model=model,
            progressbar=False,
            compile_kwargs={"random_seed": int(rng.integers(2**63))},
        )
        groups["posterior"].update(drawn)
    return xr.DataTree.from_dict(groups)


def _dataset(
    arrays: Mapping[str, Any],
    coords: Mapping[str, Any],
    dims: Mapping[str, Sequence[str | None]],
    leading: tuple[str, ...] = (),
) -> xr.Dataset:
    """As ArviZ would make it, and several times faster."""
    variables = {}
    sizes: dict[str, int] = {}
    for name, array in arrays.items():
        own = list(dims.get(name, ())) or [None] * (np.ndim(array) - len(leading))
        axes = (*leading, *(dim or f"{name}_dim_{i}" for i, dim in enumerate(own)))
        variables[name] = axes, array
        sizes.update(zip(axes, np.shape(array), strict=True))
    labels = {dim: coords.get(dim, np.arange(size)) for dim, size in sizes.items()}
    return xr.Dataset(variables, labels, {"sample_dims": list(leading)})


def _runaways(tree: xr.DataTree, names: Sequence[str]) -> list[str]:
    def ran_off(values: Array) -> bool:
        early, *_, late = np.array_split(np.abs(values - values[:, :1]), 8, axis=1)
        if early.shape[1] < 4:
            return False
        spreads = [np.median(part, axis=1) for part in (early, late)]
        grew = (spreads[1] > RUNAWAY * spreads[0]) & (spreads[0] > 0)
        return bool(grew.any() or not (np.abs(values) < 1e150).all())

    with np.errstate(all="ignore"):
        gone = [name for name in names if ran_off(np.asarray(tree["posterior"][name], float))]
    sentence = f"Chains ran off towards infinity in {listed(gone)}: the posterior may be improper."
    return [sentence] if gone else []

"""nutpie's NUTS on a compiled kernel, in the coordinates z of point = centre + basis·z."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import nutpie

from bothways.cores import usable_cores
from bothways.diagnostics import Diagnostics, diagnose
from bothways.errors import InputError
from bothways.inference.compile.sampler import as_nutpie_model
from bothways.inference.model.density import Density
from bothways.results import Array

STATISTICS = (
    "depth",
    "diverging",
    "energy",
    "energy_error",
    "logp",
    "maxdepth_reached",
    "mean_tree_accept",
    "n_steps",
    "step_size",
)


@dataclass(frozen=True)
class Whitening:
    """`basis` is a matrix, or the diagonal of one. Chains start near one of `starts`, in z."""

    centre: Array
    basis: Array
    starts: Array | None = None

    def points(self, z: Array) -> Array:
        return self.centre + (z @ self.basis.T if self.basis.ndim == 2 else z * self.basis)


@dataclass(frozen=True)
class Run:
    """`points` is (chain, draw, coordinate), and each statistic (chain, draw)."""

    points: Array
    statistics: dict[str, Any]
    tune: int

    @cached_property
    def mixing(self) -> Diagnostics:
        return diagnose({"point": self.points})

    def thinned(self, by: int) -> "Run":
        kept = {name: values[:, ::by] for name, values in self.statistics.items()}
        return Run(self.points[:, ::by], kept, self.tune)


def run_nuts(
    density: Density,
    whitening: Whitening,
    rng: np.random.Generator,
    *,
    draws: int,
    chains: int,
    tune: int,
    **settings: Any,
) -> Run:
    centre, basis = (
        np.ascontiguousarray(a, dtype=float) for a in (whitening.centre, whitening.basis)
    )
    table = density.tables[0]
    addresses = (array.ctypes.data for array in (table, centre, basis))
    context = np.array([density.graphs.kernel.address, *addresses, basis.ndim == 2], dtype=np.int64)

    def run(start: Array, chains: int) -> Any:
        model = as_nutpie_model(context, start)
        sampler = nutpie.sample(
            model,
            draws=draws,
            tune=tune,
            chains=chains,
            cores=min(chains, usable_cores()),
            seed=int(rng.integers(2**63)),
            progress_bar=False,
            return_raw_trace=True,
            blocking=False,
            **settings,
        )
        try:
            return zip(*sampler.wait().get_arrow_trace(), strict=True)
        except RuntimeError as error:
            raise InputError(f"the sampler could not start or go on: {error}") from None
        except KeyboardInterrupt:
            sampler.cancel()
            raise

    starts = np.zeros((1, density.size)) if whitening.starts is None else whitening.starts[:chains]
    shares = map(len, np.array_split(np.arange(chains), len(starts)))
    traces = [
        trace for start, share in zip(starts, shares, strict=True) for trace in run(start, share)
    ]
    z = np.array([_column(kept, "z").reshape(-1, density.size)[tune:] for kept, _ in traces])
    statistics = {
        name: np.array([_column(recorded, name)[tune:] for _, recorded in traces])
        for name in STATISTICS
    }
    return Run(whitening.points(z), statistics, tune)


def _column(batch: Any, name: str) -> Any:
    import pyarrow

    column = pyarrow.array(batch.column(name))
    return (column.flatten() if hasattr(column, "flatten") else column).to_numpy(False)

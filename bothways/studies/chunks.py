"""Cutting a study into chunks, and running them here or on any executor."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor, as_completed
from functools import cached_property, lru_cache
from typing import Any

import cloudpickle
import numpy as np

from bothways.cores import usable_cores
from bothways.inference import MIRRORED, Optimum, Rows, begin, fit_of, locate, minimise
from bothways.progress import progress
from bothways.results import Array
from bothways.studies.fits import fit_all, locate_alone
from bothways.studies.job import Job
from bothways.studies.outcomes import Outcomes
from bothways.studies.posteriors import sample_all
from bothways.studies.source import simulate

TRUTHS, PILOT, CHUNK = range(3)
MOST_IN_A_CHUNK, FEW = 250, 10
NUMBERS_IN_A_CHUNK = 5.1e5
PILOTS_FROM_THE_PRIOR, MOST_PILOTS = 3, 8
# A local optimum this far behind, in ln L, could win in about one experiment in 5,000.
SAFE_LEAD = 25.0


def take_pilot(job: Job, truths: Array) -> None:
    """Search a few extra experiments thoroughly, to see if the rest may start at their truths."""
    wanted = 1 if len(truths) == 1 else PILOTS_FROM_THE_PRIOR
    rng, found = job.generator(PILOT), []
    for attempt in range(MOST_PILOTS):
        truth = truths[[attempt % len(truths)]]
        density = job.on(simulate(job.source, job.source_part(truth), 1, rng))
        (start,), held = job.starts(density, job.fitted_part(truth))
        optimum = locate_alone(job, density, 0, start, held, pilot=True)
        if optimum is None and not attempt:
            job.require_fittable()
        if optimum is None or optimum.ridges.escapes or not optimum.state.converged[0]:
            continue
        template = optimum.state
        if optimum.density.graphs is not density.graphs:
            # The search changed coordinates, perhaps only for a wall that is far from the peak.
            template = minimise(
                density, begin(density, start[None], free=~held), density.logarithmic
            )
        if not (_is_typical(optimum) and template.regular[0]):
            return
        found.append((template, optimum.found.quadratic))
        if len(found) == wanted:
            job.template, job.gaussian = found[0][0], all(quadratic for _, quadratic in found)
            return


def why_no_estimate(job: Job, truths: Array) -> str:
    """What `bw.mle` says of one more experiment. If it refuses that, so does the study."""
    density = job.on(simulate(job.source, job.source_part(truths[:1]), 1, job.generator(PILOT)))
    return " ".join(fit_of("mle", locate(density.single(0), job.start, job.fixed)).notes)


def _is_typical(optimum: Optimum) -> bool:
    others = optimum.found.local_optima
    lead = np.inf if others is None else others.cost - optimum.state.cost
    contested = np.any((lead > MIRRORED) & (lead < SAFE_LEAD))
    return not (contested or optimum.ridges.pinned.any() or optimum.nonsmooth)


def run_chunks(job: Job, truths: Array, n: int, executor: Executor | None) -> Outcomes:
    """`truths` has one row, or `n`. The chunks depend on the job alone, never on the workers."""
    pool = executor or ThreadPoolExecutor(usable_cores())
    parcel = job if executor is None else cloudpickle.dumps(job)
    futures: dict[Future[Outcomes], int] = {}
    try:
        with progress("Repeating the experiment", n) as advance:
            for number, count, own in _chunks(job, truths, n):
                futures[pool.submit(run_chunk, parcel, number, count, own)] = count
            for future in as_completed(futures):
                future.result()
                advance(futures[future])
        return Outcomes.joined([future.result() for future in futures])
    finally:
        job.stop.set()
        for future in futures:
            future.cancel()
        if executor is None:
            pool.shutdown(wait=False)


def _chunks(job: Job, truths: Array, n: int) -> Iterator[tuple[int, int, Array]]:
    """Each chunk's number, its count of experiments, and their truths."""
    size = _chunk_size(job)
    for number, first in enumerate(range(0, n, size)):
        yield (
            number,
            min(size, n - first),
            truths if len(truths) == 1 else truths[first : first + size],
        )


class SimulatedData(Mapping[str, Any]):
    """A study's data sets. They are not kept, but drawn again from their streams if asked for."""

    def __init__(self, job: Job, truths: Array, n: int) -> None:
        self._study = job, truths, n

    @cached_property
    def _stacks(self) -> dict[str, Any]:
        job = self._study[0]
        parts = [
            simulate(job.source, job.source_part(own), count, job.generator(CHUNK, number))
            for number, count, own in _chunks(*self._study)
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def __getitem__(self, name: str) -> Any:
        return self._stacks[name]

    def __iter__(self) -> Iterator[str]:
        return (rv.name for rv in self._study[0].source.graphs.observed)

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, ()  # a pickled study leaves its data, and the model behind them, out


def run_chunk(parcel: Job | bytes, number: int, count: int, truths: Array) -> Outcomes:
    job = _unpack(parcel) if isinstance(parcel, bytes) else parcel
    rng = job.generator(CHUNK, number)
    observed = simulate(job.source, job.source_part(truths), count, rng)
    truths = job.fitted_part(truths)
    with np.errstate(all="ignore"):
        if job.target == "posterior":
            outcomes = sample_all(job, job.on(observed), truths, rng)
        else:
            first, copies = _distinct(observed)
            unique = observed if len(first) == count else {k: v[first] for k, v in observed.items()}
            own = truths if len(truths) == 1 else truths[first]
            outcomes = fit_all(job, job.on(unique), own).take(copies)
    return outcomes


def _distinct(observed: dict[str, Any]) -> tuple[Rows, Rows]:
    """Small counts repeat, and equal data sets need one fit. Gives the firsts and the copies."""
    stacks = [stack.reshape(len(stack), -1) for stack in observed.values()]
    if all(stack.dtype.kind in "iub" and stack.shape[1] <= 16 for stack in stacks):
        _, first, copies = np.unique(
            np.hstack(stacks), axis=0, return_index=True, return_inverse=True
        )
        if len(first) < len(copies):
            return first, copies
    every = np.arange(len(stacks[0]))
    return every, every


def _chunk_size(job: Job) -> int:
    if job.template is None or job.target == "posterior":
        return FEW
    each = job.fitted.observations + 8 * job.fitted.size**2
    return int(np.clip(NUMBERS_IN_A_CHUNK / each, 1, MOST_IN_A_CHUNK))


@lru_cache(maxsize=2)
def _unpack(parcel: bytes) -> Job:
    job: Job = cloudpickle.loads(parcel)
    return job

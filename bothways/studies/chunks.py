"""Cutting a study into chunks, and running them here or on any executor."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, as_completed
from functools import cached_property, lru_cache
from typing import Any, Protocol

import cloudpickle
import numpy as np

from bothways.cores import usable_cores
from bothways.errors import InputError
from bothways.inference import Rows
from bothways.progress import progress
from bothways.results import Array
from bothways.studies.discrete import estimate_all
from bothways.studies.fits import fit_all
from bothways.studies.job import Job
from bothways.studies.outcomes import Outcomes
from bothways.studies.posteriors import sample_all
from bothways.studies.source import simulate

TRUTHS, PILOT, CHUNK = range(3)
MOST_IN_A_CHUNK, FEW = 1000, 10
NUMBERS_IN_A_CHUNK = 1.02e6


class Stoppable(Protocol):
    @property
    def stop(self) -> threading.Event: ...


def run_chunks(job: Job, truths: Array, n: int, size: int, executor: Executor | None) -> Outcomes:
    """`truths` has one row, or `n`. The chunks' `size` must never depend on the workers."""
    pieces = list(chunks_of(size, n, truths))
    return Outcomes.joined(run_all("Repeating the experiment", job, run_chunk, pieces, executor))


def run_all[T](
    task: str,
    job: Stoppable,
    work: Callable[..., T],
    pieces: Sequence[tuple[Any, ...]],
    executor: Executor | None,
) -> list[T]:
    """`work(job, *piece)` for each piece, which begins with its number and count of experiments."""
    if not isinstance(executor, Executor | None):
        raise InputError(
            "executor must be a concurrent.futures.Executor, such as client.get_executor()"
        )
    pool = executor or ThreadPoolExecutor(usable_cores())
    parcel = job if executor is None else cloudpickle.dumps(job)
    futures: dict[Future[T], int] = {}
    try:
        with progress(task, sum(piece[1] for piece in pieces)) as advance:
            for piece in pieces:
                futures[pool.submit(_run_piece, work, parcel, *piece)] = piece[1]
            for future in as_completed(futures):
                future.result()
                advance(futures[future])
        return [future.result() for future in futures]
    finally:
        job.stop.set()
        for future in futures:
            future.cancel()
        if executor is None:
            pool.shutdown(wait=False)


def _run_piece[T](work: Callable[..., T], parcel: Any, *piece: Any) -> T:
    return work(_unpack(parcel) if isinstance(parcel, bytes) else parcel, *piece)


def chunks_of(size: int, n: int, *tables: Array) -> Iterator[tuple[Any, ...]]:
    """Each chunk's number, its count of experiments, and its part of each table of 1 or n rows."""
    for number, first in enumerate(range(0, n, size)):
        parts = (table if len(table) == 1 else table[first : first + size] for table in tables)
        yield number, min(size, n - first), *parts


class SimulatedData(Mapping[str, Any]):
    """A study's data sets. They are not kept, but drawn again from their streams if asked for."""

    def __init__(self, job: Job, truths: Array, n: int, size: int) -> None:
        self._job, self._chunks = job, (size, n, truths)

    @cached_property
    def _stacks(self) -> dict[str, Any]:
        job = self._job
        parts = [
            simulate(job.source, job.source_part(own), count, job.generator(CHUNK, number))
            for number, count, own in chunks_of(*self._chunks)
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def __getitem__(self, name: str) -> Any:
        return self._stacks[name]

    def __iter__(self) -> Iterator[str]:
        return (rv.name for rv in self._job.source.graphs.observed)

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, ()  # a pickled study leaves its data, and the model behind them, out


def run_chunk(job: Job, number: int, count: int, truths: Array) -> Outcomes:
    rng = job.generator(CHUNK, number)
    observed = simulate(job.source, job.source_part(truths), count, rng)
    truths = job.fitted_part(truths)
    with np.errstate(all="ignore"):
        if job.is_discrete:
            outcomes = estimate_all(job, observed, truths, rng)
        elif job.target == "posterior":
            outcomes = sample_all(job, job.on(observed), truths, rng)
        else:
            first, copies = distinct(observed.values())
            unique = observed if len(first) == count else {k: v[first] for k, v in observed.items()}
            own = truths if len(truths) == 1 else truths[first]
            outcomes = fit_all(job, job.on(unique), own).take(copies)
    return outcomes


def distinct(arrays: Iterable[Any]) -> tuple[Rows, Rows]:
    """Small counts repeat, and equal data sets need one fit. Gives the firsts and the copies."""
    stacks = [stack.reshape(len(stack), stack[0].size) for stack in arrays]
    if all(stack.dtype.kind in "iub" and stack.shape[1] <= 16 for stack in stacks):
        _, first, copies = np.unique(
            np.hstack(stacks), axis=0, return_index=True, return_inverse=True
        )
        if len(first) < len(copies):
            return first, copies
    every = np.arange(len(stacks[0]))
    return every, every


def chunk_size(job: Job) -> int:
    if not (job.template or job.survey or job.together) or job.target == "posterior":
        return FEW
    nodes = math.prod(map(len, job.survey.grid.values())) if job.survey else 1
    each = job.fitted.observations + (8 + nodes) * job.fitted.size**2
    each *= len(job.grid.values) if job.together else 1
    return int(np.clip(NUMBERS_IN_A_CHUNK / each, 1, MOST_IN_A_CHUNK))


@lru_cache(maxsize=2)
def _unpack(parcel: bytes) -> Any:
    return cloudpickle.loads(parcel)

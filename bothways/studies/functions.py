"""A user's own estimator: a function that is called on each experiment's data."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from threading import Event
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.inference import Mask
from bothways.progress import progress
from bothways.results import Array, Estimate
from bothways.results.rounding import listed
from bothways.studies.chunks import CHUNK, NUMBERS_IN_A_CHUNK, chunks_of, run_all
from bothways.studies.job import Job
from bothways.studies.outcomes import Outcomes
from bothways.studies.source import simulate

type Function = Callable[[dict[str, Any]], Mapping[str, Any] | Estimate]

# Few enough that a slow function shows progress, and keeps several workers busy.
MOST_CALLS_IN_A_CHUNK = 50


@dataclass
class OwnEstimator:
    job: Job
    function: Function
    label: str

    @property
    def stop(self) -> Event:
        return self.job.stop

    @property
    def chunk_size(self) -> int:
        fitting = NUMBERS_IN_A_CHUNK / self.job.fitted.observations
        return int(np.clip(fitting, 1, MOST_CALLS_IN_A_CHUNK))

    def run(
        self, truths: Array, n: int, size: int, executor: Executor | None
    ) -> tuple[Outcomes, Mask]:
        """The outcomes, and which of their columns the function gives."""
        task, pieces = f"Estimating by {self.label}", list(chunks_of(size, n, truths))
        if executor is not None:
            parts = run_all(task, self, OwnEstimator._run_chunk, pieces, executor)
        else:
            # Not on threads, since the function may share state between its calls.
            parts = []
            with progress(task, n) as advance:
                for piece in pieces:
                    parts.append(self._run_chunk(*piece))
                    advance(piece[1])
        outcomes, given = zip(*parts, strict=True)
        if not np.any(given):
            raise InputError(f"the estimator {self.label} returned no estimate of anything")
        return Outcomes.joined(outcomes), np.any(given, axis=0)

    @cached_property
    def _places(self) -> dict[str, Any]:
        """The columns of each variable, in its shape, and of each element."""
        view = self.job.view(self.job.fitted)
        places, columns = dict[str, Any](), np.arange(len(view.names))
        for variable, shape in zip(view.variables, view.shapes, strict=True):
            own, columns = np.split(columns, [int(np.prod(shape))])
            places[variable.name] = own.reshape(shape)
        for column, name in enumerate(view.names):
            for spelling in name, view.labels.get(name, name):
                places.setdefault(spelling, np.array(column))
        return places

    def _run_chunk(self, number: int, count: int, truths: Array) -> tuple[Outcomes, Mask]:
        job = self.job
        stacks = simulate(job.source, job.source_part(truths), count, job.generator(CHUNK, number))
        outcomes = Outcomes.empty(count, len(job.view(job.fitted).names))
        given = np.zeros(outcomes.estimates.shape[1], dtype=bool)
        for row in range(count):
            data = {name: stack[row] for name, stack in stacks.items()}
            found = call(f"the estimator {self.label}", self.function, data)
            if isinstance(found, Estimate):
                own = [self._columns(name, 0.0).item() for name in found.names]
                outcomes.errors[row, own] = found.sd
                outcomes.intervals[row, own] = found.interval(job.level)
                outcomes.bounded[row] = "at_bound" in found.raised
                found = dict(zip(found.names, found.value, strict=True))
            if not isinstance(found, Mapping):
                raise InputError(
                    f"the estimator {self.label} must return estimates by name, such as "
                    f"{{{next(iter(self._places))!r}: ...}}, but it returned a "
                    f"{type(found).__name__}"
                )
            for name, value in found.items():
                values = real_numbers(f"the estimator {self.label}", value)
                columns = self._columns(name, values).ravel()
                outcomes.estimates[row, columns], given[columns] = values.ravel(), True
        outcomes.estimates[np.isinf(outcomes.estimates)] = np.nan
        return outcomes, given

    def _columns(self, name: str, values: Any) -> Any:
        if (columns := self._places.get(name)) is None:
            known = listed([own.name for own in self.job.view(self.job.fitted).variables])
            raise InputError(
                f"the estimator {self.label} returned {name!r}, but the study is of {known}. "
                "A Deterministic must be named in follow="
            )
        if np.squeeze(values).shape != columns.squeeze().shape:
            raise InputError(
                f"the estimator {self.label} must give {name} the shape {columns.shape}, but it "
                f"gave {np.shape(values)}"
            )
        return columns


def call(who: str, function: Callable[..., Any], data: Mapping[str, Any], *more: Any) -> Any:
    """A user's function of one data set. It gets a copy, which it may change."""
    try:
        return function({name: values.copy() for name, values in data.items()}, *more)
    except Exception as error:
        given = listed([f"{name!r} of shape {np.shape(values)}" for name, values in data.items()])
        raise InputError(
            f"{who} raised {type(error).__name__}: {error}. It was given a dict with {given}. "
            "Where it has no answer, it may return NaN"
        ) from error


def real_numbers(who: str, returned: Any) -> Array:
    """What a user's function returned. NaN is allowed."""
    try:
        if (values := np.asarray(returned)).dtype.kind in "biuf":
            return values.astype(float)
    except ValueError:  # rows of unequal length
        pass
    raise InputError(f"{who} must give real numbers, but it gave {returned!r:.60}")

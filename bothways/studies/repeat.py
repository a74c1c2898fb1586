"""`bw.repeat`: simulate an experiment many times, and fit each."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from typing import Any, Literal

import numpy as np

from bothways.errors import InputError
from bothways.inference import Assignment, Target, flatten_onto, model_and, require_model
from bothways.results import DEFAULT_LEVEL, Array, Study
from bothways.results.levels import normal_quantile
from bothways.results.rounding import listed
from bothways.studies.chunks import (
    TRUTHS,
    SimulatedData,
    chunk_size,
    run_chunks,
    take_pilot,
    why_no_estimate,
)
from bothways.studies.consistency import ignores_seed, require_consistent
from bothways.studies.job import Follow, Job, followed_by
from bothways.studies.outcomes import Outcomes
from bothways.studies.source import fixed_truth, prior_truths, require_repeatable
from bothways.validate.arrays import random_generator, whole

type Truth = Mapping[str, Any] | Literal["prior"]

INTERVALS = {
    "mle": ("profile", "wald", "slice"),
    "map": ("profile", "wald", "slice"),
    "posterior": ("credible", "wald"),
}
MOST_EXPERIMENTS = 10_000_000


def repeat(
    model: Any = None,
    truth: Truth | None = None,
    *,
    n: int = 1000,
    seed: int | None = None,
    estimator: Literal["mle", "map", "posterior"] = "mle",
    intervals: str = "profile",
    level: float = DEFAULT_LEVEL,
    executor: Executor | None = None,
    start: Assignment = None,
    potentials: Mapping[str, str] | None = None,
    fixed: Assignment = None,
    source: Any = None,
    follow: Follow = (),
) -> Study:
    """Make `n` data sets at `truth`, or at truths drawn from the prior, and estimate from each.

    `source` is another model to make the truths and data. `follow` names Deterministics to study
    too, or maps labels to functions of the model's variables. The posterior's intervals are
    credible ones unless "wald" is asked for. "slice" holds the other parameters at their estimates.

    Returns a Study, with every experiment's `estimates` and `intervals`, and for each of `names`
    their `mean`, `spread`, `bias`, `mse` and `coverage`. `failed` counts the experiments that gave
    no estimate.

    >>> print(bw.repeat(model, truth, n=200, seed=1).against(exact.theory(truth)))
    """
    model, truth = model_and(model, truth)
    if truth is None:
        raise InputError('truth must map parameter names to values, or be "prior"')
    if estimator not in INTERVALS:
        raise InputError(f"estimator must be one of {', '.join(INTERVALS)}, not {estimator!r}")
    intervals = "credible" if (estimator, intervals) == ("posterior", "profile") else intervals
    if intervals not in INTERVALS[estimator]:
        known = ", ".join(INTERVALS[estimator])
        raise InputError(f"intervals for the {estimator} must be one of {known}, not {intervals!r}")
    if fixed and estimator == "posterior":
        raise InputError("fixed is for the mle and map; to sample, put the value in the model")
    normal_quantile(level)
    job = make_job(
        model,
        source,
        estimator,
        intervals,
        level,
        start,
        fixed,
        potentials,
        follow,
        seed,
        discrete=True,
    )
    if job.is_discrete and intervals == "slice":
        raise InputError('"slice" intervals need continuous parameters: use "profile"')
    truths, outcomes = run(job, truth, n, executor)
    return Study(
        names=job.view(job.fitted).names,
        labels=job.view(job.fitted).labels,
        estimator=estimator,
        interval_kind=intervals.replace("wald", "Wald"),
        level=level,
        from_prior=isinstance(truth, str),
        truths=np.broadcast_to(
            job.true_values(job.fitted_part(truths)), outcomes.estimates.shape
        ).copy(),
        estimates=outcomes.estimates,
        errors=outcomes.errors,
        intervals=outcomes.intervals,
        bounded=outcomes.bounded,
        data=SimulatedData(job, truths, len(outcomes.estimates), chunk_size(job)),
        notes=tuple(_notes(job, truths, outcomes)),
        as_written=source in (None, model) and not fixed,
    )


def make_job(
    model: Any,
    source: Any,
    target: Target,
    intervals: str,
    level: float,
    start: Assignment,
    fixed: Assignment,
    potentials: Mapping[str, str] | None,
    follow: Follow,
    seed: int | None,
    discrete: bool = False,
) -> Job:
    require_model(model)
    entropy = int(random_generator(seed).integers(2**63))
    source = model if source is None else source
    followed = followed_by(model, follow)
    job = Job(model, source, target, intervals, level, start, fixed, potentials, followed, entropy)
    job.takes_discrete = discrete
    require_repeatable(job.fitted, job.source)
    return job


def run(job: Job, truth: Truth, n: int, executor: Executor | None) -> tuple[Array, Outcomes]:
    """The truths, in one row or `n`, and what came of them."""
    if (n := whole("n", n, least=1)) > MOST_EXPERIMENTS:
        raise InputError(f"n must be at most {MOST_EXPERIMENTS:,}, but it is {n:,}")
    truths = _truths(job, truth, n)
    if job.source_model is job.model:
        # Drawn truths differ from study to study, so the check is made at the prior's centre.
        centre = job.source.all_parameters(job.source.start[None])
        require_consistent(job.source, (centre if truth == "prior" else job.source_part(truths))[0])
    take_pilot(job, truths)
    outcomes = run_chunks(job, truths, n, executor)
    if all(outcomes.refusals):
        raise InputError(f"no experiment could be sampled, since {outcomes.refusals[0]}")
    return truths, outcomes


def _notes(job: Job, truths: Array, outcomes: Outcomes) -> Iterator[str]:
    if ignores_seed(job.source, job.source_part(truths)[0]):
        yield (
            "A random function ignores the rng that it is given, so the seed does not repeat this "
            "study, and `data` are not the data sets that were fitted."
        )
    if doubtful := outcomes.doubtful.sum():
        yield f"In {doubtful:,} experiments the chains diverged or mixed badly."
    if refusals := list(filter(None, outcomes.refusals)):
        yield f"{len(refusals):,} experiments were not sampled. In the first, {refusals[0]}."
    elif job.target != "posterior" and np.isnan(outcomes.estimates).any(axis=1).all():
        yield f"No experiment gave a whole estimate. {why_no_estimate(job, truths)}"


def _truths(job: Job, truth: Truth, n: int) -> Array:
    """The source's parameters, then the fitted model's. Those of one name have one value."""
    made, fitted = job.source.all_parameters.names, job.fitted.all_parameters.names
    extra = np.full(len(fitted), np.nan)
    if isinstance(truth, str) and truth == "prior":
        values = prior_truths(job.source, n, job.generator(TRUTHS))
    elif isinstance(truth, Mapping):
        own = {rv.name for rv in job.fitted.graphs.parts.parameters} - {
            rv.name for rv in job.source.graphs.parts.parameters
        }
        others = {
            name: value for name, value in truth.items() if str(name).partition("[")[0] in own
        }
        extra = flatten_onto(job.fitted.all_parameters, "truth", others)
        values = fixed_truth(job.source, {k: v for k, v in truth.items() if k not in others})[None]
    else:
        raise InputError(f'truth must map names to values, or be "prior", but it is {truth!r}')
    place = {name: i for i, name in enumerate(made)}
    if unknown := [
        name for name, x in zip(fitted, extra, strict=True) if name not in place and np.isnan(x)
    ]:
        raise InputError(f"source has no {listed(unknown)}, so give a fixed truth that includes it")
    columns = [
        values[:, place[name]] if name in place else np.full(len(values), value)
        for name, value in zip(fitted, extra, strict=True)
    ]
    return np.column_stack([values, *columns])

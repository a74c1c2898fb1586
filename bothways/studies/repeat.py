"""`bw.repeat`: simulate an experiment many times, and fit each."""

import math
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from itertools import compress
from typing import Any, Literal, cast

import numpy as np

from bothways.errors import InputError
from bothways.inference import (
    Assignment,
    Marginal,
    Mask,
    Names,
    Target,
    flatten_onto,
    how_integrated,
    lengths_and_angles,
    model_and,
    require_model,
)
from bothways.results import DEFAULT_LEVEL, Array, Kind, Studies, Study
from bothways.results.levels import normal_quantile
from bothways.results.rounding import listed
from bothways.results.sampled import ruled_by_outliers
from bothways.results.study import average
from bothways.studies.chunks import (
    TRUTHS,
    SimulatedData,
    chunk_size,
    run_chunks,
)
from bothways.studies.consistency import ignores_seed, require_consistent
from bothways.studies.exact import aim_at_student, put_noise_intervals
from bothways.studies.functions import Function, OwnEstimator
from bothways.studies.job import Follow, Job, followed_by
from bothways.studies.outcomes import Outcomes
from bothways.studies.pilot import take_pilot, why_no_estimate
from bothways.studies.source import fixed_truth, prior_truths, require_repeatable, with_new_effects
from bothways.validate.arrays import random_generator, whole

type Truth = Mapping[str, Any] | Literal["prior"]
type Estimator = Literal["mle", "map", "posterior"] | Function

INTERVALS = {
    "mle": ("profile", "wald", "slice", "exact"),
    "map": ("profile", "wald", "slice"),
    "posterior": ("credible", "wald"),
}
# Among fewer experiments, one may hold most of the variance by chance.
FEWEST_FOR_TAILS = 100
MOST_EXPERIMENTS = 10_000_000


def repeat(
    model: Any = None,
    truth: Truth | None = None,
    *,
    n: int = 1000,
    seed: int | None = None,
    estimator: Estimator | Mapping[str, Estimator] = "mle",
    intervals: str = "profile",
    level: float = DEFAULT_LEVEL,
    executor: Executor | None = None,
    start: Assignment = None,
    potentials: Mapping[str, str] | None = None,
    fixed: Assignment = None,
    source: Any = None,
    follow: Follow = (),
    integrate: Names = None,
    reml: bool = False,
) -> Any:
    """Make `n` data sets at `truth`, or at truths drawn from the prior, and estimate from each.

    `estimator` is "mle", "map", "posterior", or a function that takes one experiment's data by
    variable name and returns estimates by parameter name. A mapping of labels to estimators gives
    a mapping of Studies on the same data, which prints their bias, spread and total risk.

    `source` is another model to make the truths and data. `follow` names Deterministics to study
    too, or maps labels to functions of the model's variables. The posterior's intervals are
    credible ones unless "wald" is asked for. "slice" holds the other parameters at their estimates.
    "exact" gives the MLE of a linear model the intervals of `.frequentist`: Student's, and χ².

    Group effects that `truth` leaves out are drawn anew for each experiment. The MLE takes
    `integrate` and `reml` as `bw.mle` does, and its study leaves out what is integrated out.

    Returns a Study, with every experiment's `estimates` and `intervals`, and for each of `names`
    their `mean`, `spread`, `bias`, `mse` and `coverage`. `failed` counts the experiments that gave
    no estimate.

    >>> print(bw.repeat(model, truth, n=200, seed=1).against(exact.theory(truth)))
    """
    model, truth = model_and(model, truth)
    if truth is None:
        raise InputError('truth must map parameter names to values, or be "prior"')
    normal_quantile(level)
    chosen = dict(estimator) if isinstance(estimator, Mapping) else {"": estimator}
    if not chosen:
        raise InputError("estimator must hold at least one estimator")
    kinds = {label: _kinds(own, intervals, fixed) for label, own in chosen.items()}
    # One seed for all, so that they see the same data.
    seed = int(random_generator(seed).integers(2**63)) if seed is None else seed
    if (reml or integrate) and all(target != "mle" for target, _ in kinds.values()):
        raise InputError("integrate and reml are for the mle")
    shared = level, start, fixed, potentials, follow, seed, True, integrate, reml
    jobs = {
        label: make_job(model, source, aim, kind, *shared) for label, (aim, kind) in kinds.items()
    }
    functions = {
        label: OwnEstimator(jobs[label], own, str(label) or getattr(own, "__name__", "function"))
        for label, own in chosen.items()
        if callable(own)
    }
    n = _experiments(n)
    truths = {label: _prepare(job, truth, n, label not in functions) for label, job in jobs.items()}
    # Each chunk has a random stream of its own, so the same data need the same chunks.
    sizes = [chunk_size(job) for label, job in jobs.items() if label not in functions]
    size = min(sizes or [own.chunk_size for own in functions.values()])
    studies = {}
    for label, job in jobs.items():
        own = truths[label]
        if label in functions:
            outcomes, given = functions[label].run(own, n, size, executor)
        else:
            outcomes, given = _run_chunks(job, own, n, size, executor), None
        studies[label] = _study(job, isinstance(truth, str), own, size, outcomes, given)
    return Studies(studies) if isinstance(estimator, Mapping) else studies[""]


def _kinds(estimator: Any, intervals: str, fixed: Assignment) -> tuple[Target, str]:
    """The density and the intervals of an estimator's job. A function uses neither."""
    if callable(estimator):
        return "map", "own"
    if not isinstance(estimator, str) or estimator not in INTERVALS:
        raise InputError(
            f"estimator must be one of {', '.join(INTERVALS)}, a function of the data, or a "
            f"mapping of labels to those, not {estimator!r}"
        )
    intervals = "credible" if (estimator, intervals) == ("posterior", "profile") else intervals
    if intervals not in INTERVALS[estimator]:
        known = ", ".join(INTERVALS[estimator])
        raise InputError(f"intervals for the {estimator} must be one of {known}, not {intervals!r}")
    if fixed and estimator == "posterior":
        raise InputError("fixed is for the mle and map; to sample, put the value in the model")
    return cast(Target, estimator), intervals


def _study(
    job: Job, from_prior: bool, truths: Array, size: int, outcomes: Outcomes, given: Mask | None
) -> Study:
    """`given` marks the quantities that a user's own estimator gives."""
    view, kind = job.view(job.fitted), job.intervals.replace("wald", "Wald")
    kind, level = (kind, job.level) if job.exact is None else ("confidence", job.exact[1])
    keep = slice(None) if given is None else given
    true_values = job.true_values(job.fitted_part(truths))
    if job.followed and job.target != "posterior":
        # An angle is taken within π of its truth.
        turns = np.round((true_values - outcomes.estimates) / math.tau)
        shift = math.tau * np.where(lengths_and_angles(view)[1], np.nan_to_num(turns), 0)
        outcomes.estimates += shift
        outcomes.intervals += shift[..., None]
    return Study(
        names=np.array(view.names)[keep].tolist(),
        labels=view.labels,
        estimator=cast(Kind, job.target) if given is None else "own",
        interval_kind="" if given is not None and np.isnan(outcomes.intervals).all() else kind,
        level=level,
        from_prior=from_prior,
        truths=np.broadcast_to(true_values, outcomes.estimates.shape)[:, keep].copy(),
        estimates=outcomes.estimates[:, keep],
        errors=outcomes.errors[:, keep],
        intervals=outcomes.intervals[:, keep],
        bounded=outcomes.bounded,
        data=SimulatedData(job, truths, len(outcomes.estimates), size),
        notes=tuple(_notes(job, truths, outcomes)),
        as_written=job.source_model is job.model and not job.fixed,
        reml=bool(job.reml) and job.target == "mle",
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
    integrate: Names = None,
    reml: bool = False,
) -> Job:
    require_model(model)
    entropy = int(random_generator(seed).integers(2**63))
    source = model if source is None else source
    followed = followed_by(model, follow)
    job = Job(model, source, target, intervals, level, start, fixed, potentials, followed, entropy)
    job.takes_discrete, job.integrate, job.reml = discrete, integrate, reml
    require_repeatable(job.fitted, job.source)
    return job


def run(job: Job, truth: Truth, n: int, executor: Executor | None) -> tuple[Array, Outcomes]:
    """The truths, in one row or `n`, and what came of them."""
    truths = _prepare(job, truth, n := _experiments(n))
    return truths, _run_chunks(job, truths, n, chunk_size(job), executor)


def _experiments(n: int) -> int:
    if (n := whole("n", n, least=1)) > MOST_EXPERIMENTS:
        raise InputError(f"n must be at most {MOST_EXPERIMENTS:,}, but it is {n:,}")
    return n


def _prepare(job: Job, truth: Truth, n: int, fits: bool = True) -> Array:
    if job.is_discrete and job.intervals == "slice":
        raise InputError('"slice" intervals need continuous parameters: use "profile"')
    truths = _truths(job, truth, n)
    if job.source_model is job.model:
        # Drawn truths differ from study to study, so the check is made at the prior's centre.
        centre = job.source.all_parameters(job.source.start[None])
        require_consistent(job.source, (centre if truth == "prior" else job.source_part(truths))[0])
    if job.intervals == "exact":
        aim_at_student(job, truths)
    if fits:
        take_pilot(job, truths)
    return truths


def _run_chunks(job: Job, truths: Array, n: int, size: int, executor: Executor | None) -> Outcomes:
    outcomes = run_chunks(job, truths, n, size, executor)
    put_noise_intervals(job, outcomes)
    if all(outcomes.refusals):
        raise InputError(f"no experiment could be sampled, since {outcomes.refusals[0]}")
    return outcomes


def _notes(job: Job, truths: Array, outcomes: Outcomes) -> Iterator[str]:
    if ignores_seed(job.source, job.source_part(truths)[0]):
        yield (
            "A random function ignores the rng that it is given, so the seed does not repeat this "
            "study, and `data` are not the data sets that were fitted."
        )
    if isinstance(job.fitted, Marginal):
        yield from how_integrated(job.fitted)
        if len(truths) == 1 < len(outcomes.estimates) and job.effects:
            yield (
                f"Every experiment has the same {listed(job.effects)}. Leave that out of truth to "
                "draw new effects each time, as the intervals assume."
            )
    if wild := _long_tailed(job, outcomes.estimates):
        yield (
            f"A few far estimates decide the mean, spread and MSE of {listed(wild)}. These may not "
            "exist, and another seed would give quite different ones."
        )
    if doubtful := outcomes.doubtful.sum():
        yield f"In {doubtful:,} experiments the chains diverged or mixed badly."
    if refusals := list(filter(None, outcomes.refusals)):
        yield f"{len(refusals):,} experiments were not sampled. In the first, {refusals[0]}."
    elif job.intervals == "own":
        return
    elif job.target != "posterior" and np.isnan(outcomes.estimates).any(axis=1).all():
        yield f"No experiment gave a whole estimate. {why_no_estimate(job, truths)}"


def _long_tailed(job: Job, estimates: Array) -> list[str]:
    if len(estimates) < FEWEST_FOR_TAILS:
        return []
    offsets = np.nan_to_num(estimates - average(estimates)[0], posinf=0, neginf=0)
    return list(compress(job.view(job.fitted).names, ruled_by_outliers(offsets.T)))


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
        given = {k: v for k, v in truth.items() if k not in others}
        values = fixed_truth(job.source, given, job.effects)[None]
        values = with_new_effects(job.source, values, n, job.generator(TRUTHS))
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

"""The sampled posterior of many data sets, through one compiled kernel."""

import numpy as np

from bothways.diagnostics.chains import MOST_DIVERGENT_SHARE
from bothways.errors import InputError
from bothways.inference import Density, Run, Setup, Whitening, run_chains, set_up_at
from bothways.results import Array
from bothways.results.levels import normal_quantile
from bothways.studies.fits import locate_alone, optimise_all
from bothways.studies.job import Job
from bothways.studies.outcomes import Outcomes

CHAINS, DRAWS = 2, 500
MOST_R_HAT = 1.05


def sample_all(job: Job, density: Density, truths: Array, rng: np.random.Generator) -> Outcomes:
    starts, held = job.starts(density, truths)
    outcomes = Outcomes.empty(density.count, len(job.view(density).names))
    modes = None if job.template is None else optimise_all(job.template, density, starts, held)
    true_values = np.broadcast_to(job.true_values(truths), outcomes.estimates.shape)
    for row in range(density.count):
        if job.stop.is_set():
            break
        try:
            if modes is not None and modes.regular[row]:
                whitening = Whitening(modes.point[row], modes.basis[row])
                setup = Setup(density.single(row), (whitening,), job.gaussian)
            elif optimum := locate_alone(job, density, row, starts[row], held):
                setup = set_up_at(optimum, job.start)
            else:
                continue
            run = run_chains(setup, rng, DRAWS, CHAINS)
        except InputError as error:
            outcomes.refusals[row] = str(error)  # an improper posterior, or no place to start
            continue
        _record(job, outcomes, row, setup.density, run, true_values[row])
    return outcomes


def record_draws(job: Job, outcomes: Outcomes, row: int, values: Array) -> None:
    mean = values[0] + (values - values[0]).mean(axis=0)
    outcomes.estimates[row], outcomes.errors[row] = mean, (values - mean).std(axis=0, ddof=1)
    if job.intervals == "wald":
        reach = normal_quantile(job.level) * outcomes.errors[row]
        outcomes.intervals[row] = np.column_stack([mean - reach, mean + reach])
    else:
        tails = [(1 - job.level) / 2, (1 + job.level) / 2]
        outcomes.intervals[row] = np.quantile(values, tails, axis=0, method="weibull").T


def _record(
    job: Job, outcomes: Outcomes, row: int, density: Density, run: Run, truth: Array
) -> None:
    points = run.points.reshape(CHAINS * DRAWS, -1)
    values = job.view(density)(points)
    record_draws(job, outcomes, row, values)
    mixed = run.mixing.r_hat.max() <= MOST_R_HAT
    outcomes.doubtful[row] = not mixed or run.statistics["diverging"].mean() > MOST_DIVERGENT_SHARE
    if job.rank_among:
        thinned = np.linspace(0, len(points) - 1, job.rank_among).astype(int)
        at_truth = density.coordinates(truth[None, : len(density.parameters.names)])
        cost = density.of("mle")(np.vstack([at_truth, points[thinned]]))[0]
        better = cost[1:] > np.nan_to_num(cost[0], nan=np.inf)
        outcomes.ranks[row] = np.append((values[thinned] < truth).sum(axis=0), better.sum())

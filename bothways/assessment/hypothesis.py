"""`bw.hypothesis_test`: a p-value beside a Bayes factor."""

import math
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np

from bothways.assessment.bayes_factor import Widths, bayes_factor
from bothways.assessment.evidence import Integrand
from bothways.assessment.simulated import simulated_statistics
from bothways.errors import InputError
from bothways.inference import Assignment, DiscreteFit, Fit, LikelihoodRatio, model_and, ratio_of
from bothways.results import HypothesisTest, PValue, Tail
from bothways.results.rounding import plain
from bothways.validate.arrays import random_generator, whole

SIMULATED = "simulated under the null"
# If the first data sets leave a small p-value rough, more are drawn: enough for it to be good to
# a tenth of itself, within a limit on their number and on all their observations together.
FIRST, WANTED_EXTREME, MOST, MOST_OBSERVATIONS = 4000, 100, 40_000, 4e6
# Each is then fitted at every discrete value.
WITH_DISCRETE = 1000
MOST_ASKED = 10_000_000


def hypothesis_test(
    model: Any = None,
    null: Mapping[str, Any] | None = None,
    *,
    seed: int | None = None,
    n: int | None = None,
    executor: Executor | None = None,
    start: Assignment = None,
    potentials: Mapping[str, str] | None = None,
) -> HypothesisTest:
    """Test, both ways, that the parameters or Deterministics in `null` have those values.

    The p-value is that of the likelihood ratio. It is exact in a linear Gaussian model, Wilks's
    where that is safe, and otherwise from `n` data sets simulated at the null's best fit.

    Returns the `p_value`, with its `method` and Monte Carlo `error`, and the `bayes_factor` of the
    full model over the null. That is None if the prior of what is tested is improper.

    >>> round(bw.hypothesis_test(model, {"slope": 0.5}).p_value, 2)
    0.13
    """
    model, null = model_and(model, null)
    if n is not None and (n := whole("n", n, least=1)) > MOST_ASKED:
        raise InputError(f"n must be at most {MOST_ASKED:,}, but it is {n:,}")
    first, second = random_generator(seed).spawn(2)
    ratio = ratio_of(model, null, start, potentials)
    full = Integrand(model, potentials, second, start)
    factor = bayes_factor(full, ratio.null)
    return HypothesisTest(
        null=dict(null),
        statistic=ratio.statistic,
        dof=ratio.dof,
        frequentist=p_value_of(model, ratio, first, n, potentials, executor),
        bayesian=factor,
        widths=None if math.isnan(factor.log) else Widths(full, ratio.null),
    )


def p_value_of(
    model: Any,
    ratio: LikelihoodRatio,
    rng: np.random.Generator,
    n: int | None = None,
    potentials: Mapping[str, str] | None = None,
    executor: Executor | None = None,
) -> PValue:
    if not ratio.doubt:
        return PValue(ratio.p_value, ratio.method, notes=ratio.notes)
    wilks = f" Wilks's χ² would give {plain(ratio.p_value, 2)}." * (not math.isnan(ratio.p_value))

    def tail_of(count: int) -> Tail:
        seed = int(rng.integers(2**63))
        found = simulated_statistics(model, ratio, count, seed, potentials, executor)
        return Tail.of(found, ratio.statistic)

    is_discrete = isinstance(ratio.full, DiscreteFit)
    try:
        tail = tail_of(n or (WITH_DISCRETE if is_discrete else FIRST))
    except InputError as error:
        why = f"The p-value needs simulation, since {ratio.doubt}. But {error}.{wilks}"
        return PValue(math.nan, "none", notes=(why,))
    if n is None and isinstance(fit := getattr(ratio.full, "outer", ratio.full), Fit):
        affordable = MOST_OBSERVATIONS / fit.optimum.density.observations
        more = int(min(WANTED_EXTREME / tail.p_value, MOST, affordable)) - tail.n
        if more > tail.n // 2:
            other = tail_of(more)
            tail = Tail(tail.n + more, tail.extreme + other.extreme, tail.failed + other.failed)
    why = f"The p-value is from {tail.n:,} simulated data sets, since {ratio.doubt}.{wilks}"
    return PValue(tail.p_value, SIMULATED, tail, (why, *tail.remarks()))

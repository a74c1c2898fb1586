"""`bw.calibrate`: simulation-based calibration (Talts et al. 2018) of a model and its sampler."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from bothways.inference import Assignment
from bothways.results import DEFAULT_LEVEL, Array, Calibration, Check, Row, Verdict
from bothways.results.failures import failure_reasons
from bothways.studies.repeat import make_job, run

RANK_AMONG = 99
GRID = np.arange(1, 20) / 20
FALSE_ALARM_RATE = 1e-3
FEWEST = 100
MOST_LOST_SHARE = 0.05
# Its rank shows up a posterior that ignores the data, which every parameter's rank would pass.
LIKELIHOOD = "ln L"


def calibrate(
    model: Any,
    *,
    n: int = 200,
    seed: int | None = None,
    source: Any = None,
    executor: Executor | None = None,
    start: Assignment = None,
    potentials: Mapping[str, str] | None = None,
) -> Calibration:
    """Draw `n` truths and data sets from `source` (by default the model), and sample each.

    Returns a Calibration: each truth's rank among its posterior's draws, in `ranks`, and a
    `verdict` on whether those are uniform. The prior must be proper.

    >>> print(bw.calibrate(bw.examples.get("two-sensors").model(), n=100, seed=1))
    """
    job = make_job(
        model, source, "posterior", "credible", DEFAULT_LEVEL, start, None, potentials, (), seed
    )
    job.rank_among = RANK_AMONG
    _, outcomes = run(job, "prior", n, executor)
    ranks = outcomes.ranks[np.isfinite(outcomes.ranks).all(axis=1)].astype(np.int64)
    lost = n - len(ranks) + int(outcomes.doubtful.sum())
    view = job.fitted.parameters
    return replace(judge_ranks([*view.names, LIKELIHOOD], ranks, lost), labels=view.labels)


def judge_ranks(names: list[str], ranks: Any, lost: int = 0) -> Calibration:
    """`lost` counts the experiments that failed, or whose chains mixed badly."""
    count = max(len(ranks), 1)
    # Half the false alarms go to the band, and half to the ranks' mean and spread.
    chance = FALSE_ALARM_RATE / 2 / len(names)
    below = (ranks[:, None, :] + 1 <= np.round(GRID * (RANK_AMONG + 1))[:, None]).sum(axis=0)
    law = stats.binom(count, GRID[:, None])
    band = np.hstack([law.ppf(chance / len(GRID) / 2), law.isf(chance / len(GRID) / 2)]) / count
    surprise = np.sign(below - law.mean()) * np.maximum(
        stats.norm.isf(np.minimum(law.cdf(below), law.sf(below - 1))), 0
    )
    rows = []
    for i, name in enumerate(names if len(ranks) else ()):
        worst = np.argmax(np.abs(surprise[:, i]))
        limit = float(stats.norm.isf(chance / len(GRID) / 2))
        found, expected = below[worst, i] / count, GRID[worst]
        rows.append(_row("rank ECDF", name, found, expected, surprise[worst, i], limit))
        rows += _moment_rows(name, ranks[:, i], float(stats.norm.isf(chance / 4)))
    reasons = failure_reasons(rows)
    verdict: Verdict = "disagree" if reasons else "agree"
    if lost:
        reasons.append(f"{lost:,} experiments failed, diverged or mixed badly.")
    if len(ranks) < FEWEST:
        reasons.append(f"At least {FEWEST} experiments are needed.")
    if lost > MOST_LOST_SHARE * count or len(ranks) < FEWEST:
        verdict = "inconclusive"
    return Calibration(
        names=names,
        ranks=ranks,
        draws=RANK_AMONG,
        grid=GRID,
        ecdf=below / count,
        band=band,
        check=Check(verdict=verdict, rows=tuple(rows), reasons=tuple(reasons)),
    )


def _moment_rows(name: str, ranks: Any, limit: float) -> list[Row]:
    """A shifted posterior moves the ranks' mean; one of the wrong width, their spread."""
    centred: Array = np.linspace(-1, 1, RANK_AMONG + 1)
    rows = []
    for statistic, score in (("rank mean", centred), ("rank spread", centred**2)):
        found, expected = score[ranks].mean(), score.mean()
        distance = (found - expected) / score.std() * np.sqrt(len(ranks))
        rows.append(_row(statistic, name, found, expected, distance, limit))
    return rows


def _row(
    statistic: str, name: str, found: float, expected: float, distance: float, limit: float
) -> Row:
    return Row(
        statistic=statistic,
        parameter=name,
        found=found,
        expected=expected,
        distance=distance,
        limit=limit,
    )

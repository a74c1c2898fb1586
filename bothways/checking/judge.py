"""From evidence to a verdict."""

from typing import Any

import numpy as np

from bothways.checking.dependence import dependence_rows
from bothways.checking.discrete import spread_draws, spread_posterior
from bothways.checking.evidence import Terms
from bothways.checking.marginals import marginal_rows, tail_times
from bothways.checking.reference import Reference, log_density_at, make_reference
from bothways.checking.stated import check_stated
from bothways.diagnostics.chains import diagnose
from bothways.diagnostics.draws import Draws, read_draws
from bothways.diagnostics.mixing import SHORTEST_CHAIN
from bothways.errors import InputError
from bothways.results import DEFAULT_LEVEL, Array, Check, Posterior, Row, Solution, Verdict
from bothways.results.failures import failure_reasons
from bothways.results.rounding import listed
from bothways.results.verdict import combine

MOST_PARAMETERS = 2000
COARSEST_STEP = 0.5
# Independent draws of any shape have tail times of 3 at most.
CRAWLING = 3.5


def check(draws: Any, exact: Solution | Posterior, level: float = DEFAULT_LEVEL) -> Check:
    """Are these draws from the exact posterior, and does that state its own numbers rightly?

    `draws` is a DataTree, or a mapping from variable name to an array (chain, draw, …). An
    impossible draw is `disagree`. Otherwise chains that mixed badly are `inconclusive` however
    wrong they look, because their standard errors cannot be trusted. `level` is that of the
    exact intervals that are checked.

    Returns a Check, with its `verdict`, the `reasons` for it, and `rows`, one for each statistic.

    >>> bw.check(comparison.draws, exact).verdict
    'agree'
    """
    posterior = exact.posterior if isinstance(exact, Solution) else exact
    if not isinstance(posterior, Posterior):
        raise InputError(
            "exact must be a solution from bothways.analytic, or its .posterior, but it is of "
            f"type {type(exact).__name__}"
        )
    if len(posterior.names) > MOST_PARAMETERS:
        raise InputError(
            f"exact has {len(posterior.names):,} parameters, and draws can be checked on at most "
            f"{MOST_PARAMETERS:,}"
        )
    read = read_draws(draws, posterior.names, strict=True)
    reference = make_reference(spread_posterior(posterior), read.count)
    stated = check_stated(posterior, level, None if posterior.discrete else reference.points)
    return combine([_check_draws(read, posterior, reference), stated])


def _check_draws(read: Draws, posterior: Posterior, reference: Reference) -> Check:
    diagnostics = diagnose(read)
    if broken := int(np.sum(~np.isfinite(read.points).all(axis=1))):
        row = _impossible("non-finite draws", broken)
        return Check(verdict="disagree", rows=(row,), reasons=diagnostics.notes)

    log_density = log_density_at(posterior, read.points)
    both = spread_draws(read, posterior), spread_posterior(posterior)
    rows = _statistical_rows(*both, reference, log_density, Terms())
    reasons, doubts = failure_reasons(rows), list(diagnostics.problems)
    if coarse := _too_coarse(read.names, reference.steps):
        doubts.append(f"Floating point is too coarse to test the posterior of {coarse}.")
    if reasons and not doubts and (times := tail_times(*both)).max() > CRAWLING:
        lenient = Terms(least_time=float(times.max()))
        if not failure_reasons(_statistical_rows(*both, reference, log_density, lenient)):
            doubts.append(
                f"The chains crawl in the tail of {read.names[times.argmax()]}, which could "
                "explain what failed. Take more draws, or reparameterise."
            )
    verdict: Verdict = "inconclusive" if doubts else "disagree" if reasons else "agree"
    if doubts and reasons:
        reasons.insert(0, "The draws also look wrong, though their standard errors are unsure.")
    if outside := _count_outside(read, posterior, reference, log_density):
        verdict = "disagree"
        rows.insert(0, _impossible("draws outside the support", outside))
        doubts.insert(0, f"{outside:,} of {read.count:,} draws lie where the posterior is zero.")
    remarks = [*diagnostics.remarks]
    if not doubts and (fixed := _too_coarse(read.names, reference.residual_steps)):
        remarks.append(f"The other parameters fix {fixed} to within rounding.")
    return Check(verdict=verdict, rows=tuple(rows), reasons=(*doubts, *reasons, *remarks))


def _statistical_rows(
    draws: Draws, exact: Posterior, reference: Reference, log_density: Array | None, terms: Terms
) -> list[Row]:
    if draws.values.shape[2] < SHORTEST_CHAIN:
        return []
    several = len(draws.names) > 1
    terms = terms.shared_by(1 + several)
    rows = marginal_rows(draws, exact, reference, terms)
    if several:
        rows += dependence_rows(draws, reference, log_density, terms)
    worst: dict[tuple[str, str], Row] = {}
    for row in rows:
        key = row.statistic, row.parameter
        worst[key] = max(worst.get(key, row), row, key=lambda row: row.strain)
    return list(worst.values())


def _count_outside(
    draws: Draws, exact: Posterior, reference: Reference, log_density: Array | None
) -> int:
    """Draws of zero density, unless rounding puts exact draws there too."""
    with np.errstate(all="ignore"):
        low, high = np.transpose([exact.quantile(i, [0, 1]) for i in range(len(draws.names))])
    beyond = ((draws.points < low) | (draws.points > high)).any(axis=1)
    if log_density is None or reference.log_density is None:
        return int(beyond.sum())
    zero = np.isneginf(log_density) & ~np.isneginf(reference.log_density).any()
    # A table of quantiles may end before the support does, so the density has the last word.
    return int(np.sum(zero | (beyond & ~np.isfinite(log_density))))


def _impossible(statistic: str, count: int) -> Row:
    return Row(
        statistic=statistic,
        parameter="all parameters",
        found=float(count),
        expected=0.0,
        distance=float(count),
        limit=0.5,
        unit="draws",
        detectable="a single draw",
    )


def _too_coarse(names: list[str], steps: Array) -> str:
    coarse = [name for name, step in zip(names, steps, strict=True) if step > COARSEST_STEP]
    return listed(coarse) if coarse else ""

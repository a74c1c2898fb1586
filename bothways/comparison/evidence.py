"""The evidence that the draws give, held to the exact one."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm

from bothways.diagnostics import diagnose, read_draws
from bothways.discovery import prior_of
from bothways.errors import InputError
from bothways.inference import Density, bridge, graphs_of
from bothways.results import Check, Row, Solution

# In standard errors, which are themselves estimates, and so leave heavier tails than a Gaussian's.
LIMIT = 7.0
# What quadrature and rounding may leave in an exact value: an amount, and a share of its size.
EXACT_TO, ROUNDING = 1e-3, 1e-10


def stated_evidence(
    model: Any, potentials: Mapping[str, str] | None, log_integral: float
) -> float | None:
    """None with a flat variable: a Potential seldom makes that proper, and finding out is slow."""
    if not model.observed_RVs or any(
        isinstance(rv.owner.op, pm.Flat | pm.HalfFlat) for rv in model.free_RVs
    ):
        return None
    log_mass = prior_of(model, potentials).log_mass
    return None if log_mass is None else log_integral - log_mass


def check_evidence(
    model: Any,
    potentials: Mapping[str, str] | None,
    tree: Any,
    solution: Solution | None,
    rng: np.random.Generator,
) -> list[Check]:
    """Nothing, unless there is an exact value and there are draws that mixed well."""
    if solution is None or (exact := solution.log_evidence) is None or tree is None:
        return []
    density = Density(graphs_of(model, potentials, discrete=True), "posterior")
    try:
        draws = read_draws(tree, density.all_parameters.names)
    except InputError:
        return [Check.skipped("evidence", "the draws lack some of the model's parameters")]
    if not diagnose(draws).reliable:
        return []
    if (log_mass := prior_of(model, potentials).log_mass) is None:
        return [Check.skipped("evidence", "the integral of the model's prior is not known")]
    found = bridge(density, np.moveaxis(draws.values, 0, -1), rng)
    if math.isinf(found.error):
        return [Check.skipped("evidence", "the posterior is too far from a Gaussian")]
    sampled = found.log_integral - log_mass
    error = math.hypot(found.error, (EXACT_TO + ROUNDING * abs(exact)) / LIMIT)
    row = Row(
        statistic="log evidence",
        parameter="the model",
        found=sampled,
        expected=exact,
        distance=(sampled - exact) / error,
        limit=LIMIT,
        detectable=f"an error of {LIMIT * error:.2g}",
    )
    if row.passed:
        return [Check(verdict="agree", rows=(row,))]
    reason = f"By bridge sampling ln p(data) is {sampled:.3f}, but its exact value is {exact:.3f}."
    return [Check(verdict="disagree", rows=(row,), reasons=(reason,))]

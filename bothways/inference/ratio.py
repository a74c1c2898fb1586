"""The likelihood-ratio test."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import chdtrc

from bothways.errors import InputError
from bothways.inference.discrete.fit import DiscreteFit
from bothways.inference.discrete.held import hold_derived
from bothways.inference.estimators import mle
from bothways.inference.fit import Fit
from bothways.inference.marginal.choice import Names
from bothways.inference.marginal.density import Marginal
from bothways.inference.model.assignments import ON_THE_BOUND
from bothways.inference.model.graphs import model_and
from bothways.inference.optimise.locate import Assignment
from bothways.inference.profile.curves import ASIDE, held_deviance
from bothways.results import Block, Estimate, Heading, MarginalEstimate, PointEstimate, Result
from bothways.results.names import variable_of
from bothways.results.rounding import listed, plain
from bothways.validate.arrays import numbers


@dataclass(frozen=True, eq=False, repr=False)
class LikelihoodRatio(Result):
    """`statistic` = 2·(ln L with all free − ln L with some fixed), referred to χ² (Wilks)."""

    statistic: float
    dof: int
    p_value: float
    full: PointEstimate
    restricted: Estimate
    notes: tuple[str, ...]

    def blocks(self) -> list[Block]:
        result = (
            f"−2 ln(likelihood ratio) = {plain(self.statistic, 5)} for {self.dof} degrees of "
            f"freedom, p = {plain(self.p_value, 3)} (large-sample)."
        )
        if math.isnan(self.p_value):
            result = f"−2 ln(likelihood ratio) = {plain(self.statistic, 5)}."
        return [Heading("Likelihood-ratio test (frequentist)"), result, *self.notes]


def likelihood_ratio(
    model: Any = None,
    fixed: Mapping[str, Any] | None = None,
    *,
    start: Assignment = None,
    potentials: Mapping[str, str] | None = None,
    integrate: Names = None,
) -> LikelihoodRatio:
    """Test the hypothesis that the parameters or Deterministics in `fixed` have those values.

    Group effects are integrated out, as by `bw.mle`.

    Returns the `statistic`, its `dof` and Wilks's large-sample `p_value`.

    >>> round(bw.likelihood_ratio(model, {"slope": 0.5}).p_value, 2)
    0.13
    """
    model, fixed = model_and(model, fixed)
    if not fixed:
        raise InputError("fixed must give the value of at least one parameter to test")
    fit = partial(mle, model, start=start, potentials=potentials, integrate=integrate)
    full = fit()
    derived = {name: value for name, value in fixed.items() if full.owner_of(name) is not full}
    own = {name: value for name, value in fixed.items() if name not in derived}
    held = fit(fixed=own) if own else full
    if "not_converged" in full.raised | held.raised:
        raise InputError("there is no likelihood ratio, since a fit found no finite optimum")
    statistic = max(2 * (full.log_density - held.log_density), 0.0)
    if isinstance(full, DiscreteFit) and isinstance(held, DiscreteFit):
        return _with_discrete(full, held, statistic, derived)
    before, after = _maximised(full), _maximised(held)
    optimum = after.optimum
    dof = int(before.optimum.movable.sum() - optimum.movable.sum())
    at_limit = optimum.density.logarithmic & (abs(optimum.state.point[0]) >= ON_THE_BOUND)
    on_bound = bool((optimum.fixed & at_limit).any())
    restricted: Estimate = held
    if derived:
        if isinstance(density := optimum.density, Marginal):
            tested = set(map(variable_of, derived))
            density.require_outer([v for v in model.deterministics if v.name in tested], "tested")
        restricted, rise, count, at_an_end = _hold_derived(after, derived)
        statistic, dof, on_bound = statistic + rise, dof + count, on_bound or at_an_end
    is_lost = optimum.ridges.pinned.sum() > before.optimum.ridges.pinned.sum()
    return _referred(statistic, dof, full, restricted, _unfixed(held) * bool(is_lost), on_bound)


def _maximised(estimate: PointEstimate) -> Fit:
    """Without the predictions of what was integrated out."""
    fit = estimate.outer if isinstance(estimate, MarginalEstimate) else estimate
    assert isinstance(fit, Fit)
    return fit


def _unfixed(fit: Estimate) -> str:
    lost = [name for name, value in zip(fit.names, fit.value, strict=True) if math.isnan(value)]
    return f"Under the hypothesis the data do not fix {listed(lost)}"


def _with_discrete(
    full: DiscreteFit, held: DiscreteFit, statistic: float, derived: Mapping[str, Any]
) -> LikelihoodRatio:
    before, after = full.quantities.found, held.quantities.found
    dof = int(after.held.sum() - before.held.sum())
    is_whole = len(after.grid.values) < len(before.grid.values)
    far = abs(after.state.point[after.best[0]]) >= ON_THE_BOUND
    on_bound = bool((after.held & after.density.logarithmic & far).any())
    restricted: Estimate = held
    if derived:
        assert isinstance(held.derived, DiscreteFit)
        elements, values = _elements(held.derived, derived)
        restricted, rise, count, at_an_end = hold_derived(held, elements, np.array(values))
        statistic, dof, on_bound = statistic + rise, dof + count, on_bound or at_an_end
        is_whole |= not held.derived.quantities.continuous[elements].all()
    obstacle = _unfixed(restricted) * bool(
        (np.isnan(restricted.value) > np.isnan(full.value)).any()
    )
    obstacle = "A quantity that is tested takes only separate values" if is_whole else obstacle
    return _referred(statistic, dof, full, restricted, obstacle, on_bound)


def _referred(
    statistic: float,
    dof: int,
    full: PointEstimate,
    restricted: Estimate,
    obstacle: str,
    on_bound: bool,
) -> LikelihoodRatio:
    """To χ², unless there is an `obstacle` to Wilks's theorem."""
    p_value, notes = float(chdtrc(dof, statistic)) if dof > 0 else math.nan, []
    if obstacle:
        p_value = math.nan
        notes.append(
            f"{obstacle}, so the statistic is not χ² and there is no p-value. Find its "
            "distribution by simulation."
        )
    elif on_bound and dof == 1:
        p_value = p_value / 2 if statistic > 1e-9 else 1.0
        notes.append("The value tested is on a bound, so p is half the χ² tail (Chernoff 1954).")
    elif on_bound:
        notes.append("A value tested is on a bound, so this p-value is too large.")
    return LikelihoodRatio(statistic, dof, p_value, full, restricted, tuple(notes))


def _elements(derived: Estimate, fixed: Mapping[str, Any]) -> tuple[list[int], list[float]]:
    elements: list[int] = []
    values: list[float] = []
    for name, value in fixed.items():
        rows, given = derived.rows_of(name), numbers(f"fixed[{name!r}]", value).ravel()
        if len(given) not in (1, len(rows)):
            raise InputError(f"fixed[{name!r}] must hold {len(rows)} values, not {len(given)}")
        elements += rows
        values += list(np.broadcast_to(given, len(rows)))
    return elements, values


def _hold_derived(fit: Fit, fixed: Mapping[str, Any]) -> tuple[Estimate, float, int, bool]:
    """The refit, its deviance, the number of constraints, and whether a value is on a bound."""
    derived = fit.derived
    assert isinstance(derived, Fit)
    elements, values = _elements(derived, fixed)
    state = fit.peak.state
    factor = derived.view.factor(state.point, state.basis)[0, elements]
    scale = np.linalg.norm(factor, axis=1)
    if not (np.isfinite(derived.value[elements]) & (scale > 0)).all():
        raise InputError(f"{listed(list(fixed))} cannot be tested: it is fixed, or has no estimate")
    aside = ASIDE * np.outer([0, -1, 1], scale) * (len(elements) == 1)
    deviance, refits = held_deviance(fit.peak, derived.view, elements, values + aside, scale)
    if np.isinf(deviance[0]):
        raise InputError(f"no values of the parameters give {listed(list(fixed))} that value")
    point, basis = refits.point[:1], refits.basis[:1]
    value = np.where(np.isnan(fit.value), np.nan, fit.view(point)[0])
    restricted = Estimate.from_factor(
        "mle", fit.names, value, fit.view.factor(point, basis)[0], interval_kind="Wald"
    )
    count = int(np.linalg.matrix_rank(factor / scale[:, None], tol=1e-8))
    return restricted, float(deviance[0]), count, bool(np.isinf(deviance).any())

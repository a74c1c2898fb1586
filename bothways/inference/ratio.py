"""The likelihood-ratio test, by exact theory or by Wilks's theorem."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import chdtrc

from bothways.errors import InputError
from bothways.inference.discrete.fit import DiscreteFit
from bothways.inference.discrete.held import hold_derived
from bothways.inference.estimators import mle
from bothways.inference.fit import Fit
from bothways.inference.linear.theory import NEAR_A_BOUND, ExactTheory
from bothways.inference.marginal.choice import Names
from bothways.inference.marginal.density import Marginal
from bothways.inference.model.assignments import ON_THE_BOUND, require_mapping
from bothways.inference.model.graphs import model_and
from bothways.inference.optimise.locate import Assignment, Optimum
from bothways.inference.profile.curves import ASIDE, held_deviance
from bothways.inference.wilks import doubt_about
from bothways.results import (
    Array,
    Block,
    Estimate,
    Heading,
    MarginalEstimate,
    PointEstimate,
    Result,
)
from bothways.results.names import variable_of
from bothways.results.rounding import counted, listed, plain
from bothways.validate.arrays import numbers

WILKS = "Wilks's large-sample χ²"
# A statistic this small says that the best fit is the null itself.
NO_GAIN = 1e-9
# In e-folds: within about 0.005 of the limit of ln L, but where refits still feel a slope.
NULL_DEPTH = 3.0


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LikelihoodRatio(Result):
    """`statistic` = 2·(ln L with all free − ln L with some fixed), and its `p_value` by `method`.

    `doubt` is a clause that says why that may be far off, or "". `null` has the values tested, by
    position, and `null_point` is the restricted fit, with any value where the data fix none.
    """

    statistic: float
    dof: int
    p_value: float = math.nan
    method: str = WILKS
    doubt: str = ""
    full: PointEstimate
    restricted: Estimate
    null: Mapping[str, Any]
    null_point: Array
    notes: tuple[str, ...] = ()

    @property
    def caution(self) -> str:
        effect = "there is no χ² p-value" if math.isnan(self.p_value) else "p may be far off"
        sentence = f"Here {self.doubt}, so {effect}: bw.hypothesis_test finds it by simulation."
        return sentence if self.doubt else ""

    def blocks(self) -> list[Block]:
        result = f"−2 ln(likelihood ratio) = {plain(self.statistic, 5)}"
        if not math.isnan(self.p_value):
            freedom = f"{counted(self.dof, 'degree')} of freedom"
            result += f" for {freedom}, p = {plain(self.p_value, 3)} ({self.method})"
        heading = Heading("Likelihood-ratio test (frequentist)")
        return [heading, f"{result}.", *self.notes, *filter(None, [self.caution])]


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

    Returns the `statistic`, its `dof`, and a `p_value` with its `method`: exact in a linear
    Gaussian model, and otherwise Wilks's. It warns where that may be far off, and there
    `bw.hypothesis_test` gives the right one.

    >>> round(bw.likelihood_ratio(model, {"slope": 0.5}).p_value, 2)
    0.13
    """
    ratio = ratio_of(*model_and(model, fixed), start, potentials, integrate)
    if ratio.doubt and not math.isnan(ratio.p_value):
        warnings.warn(ratio.caution, stacklevel=2)
    return ratio


def ratio_of(
    model: Any,
    null: Mapping[str, Any] | None,
    start: Assignment = None,
    potentials: Mapping[str, str] | None = None,
    integrate: Names = None,
) -> LikelihoodRatio:
    require_mapping("the hypothesis", {} if null is None else null)
    if not null:
        raise InputError("the hypothesis must give the value of at least one parameter to test")
    fit = partial(mle, model, start=start, potentials=potentials, integrate=integrate)
    full = fit()
    null = {_by_position(full, name): value for name, value in null.items()}
    derived = {name: value for name, value in null.items() if full.owner_of(name) is not full}
    own = {name: value for name, value in null.items() if name not in derived}
    elements_of(full, own)  # refuses what is no number, or has the wrong length
    try:
        held = fit(fixed=own) if own else full
    except InputError as error:
        raise InputError(f"under the hypothesis, {error}") from None
    escapes = "not_converged" in full.raised | held.raised
    if math.isnan(gain := full.supremum - held.supremum) or (escapes and derived):
        raise InputError("there is no likelihood ratio, since a fit found no finite optimum")
    ratio = LikelihoodRatio(
        statistic=max(2 * gain, 0.0),
        dof=0,
        full=full,
        restricted=held,
        null=null,
        null_point=held.value,
    )
    if isinstance(full, DiscreteFit) and isinstance(held, DiscreteFit):
        return _with_discrete(ratio, full, held, derived)
    if isinstance(density := _maximised(held).optimum.density, Marginal):
        tested = set(map(variable_of, derived))
        density.require_outer([v for v in model.deterministics if v.name in tested], "tested")
    return _with_continuous(ratio, _maximised(full), _maximised(held), derived)


def _by_position(fit: Estimate, name: Any) -> str:
    """`b[1]` for `b[age]`."""
    if not isinstance(name, str) or name not in fit:
        known = [*fit.names, *(fit.derived.names if fit.derived else ())]
        there = listed(list(dict.fromkeys(map(variable_of, known))))
        raise InputError(f"the hypothesis names {name!r}, but the model has {there}")
    owner = fit.owner_of(name)
    first = owner.names[owner.rows_of(name)[0]]
    return variable_of(first) if variable_of(name) == name != first else first


def _maximised(estimate: PointEstimate) -> Fit:
    """Without the predictions of what was integrated out."""
    fit = estimate.outer if isinstance(estimate, MarginalEstimate) else estimate
    assert isinstance(fit, Fit)
    return fit


def _with_continuous(
    ratio: LikelihoodRatio, full: Fit, held: Fit, derived: Mapping[str, Any]
) -> LikelihoodRatio:
    if "not_converged" in full.raised | held.raised:
        return _at_infinity(ratio, full.optimum, held.optimum)
    optimum, point = held.optimum, held.optimum.state.point
    dof = int(full.optimum.movable.sum() - optimum.movable.sum())
    at_limit = optimum.density.logarithmic & (abs(point[0]) >= ON_THE_BOUND)
    on_bound, value, tested = bool((optimum.fixed & at_limit).any()), held.value, None
    if derived:
        restricted, point, rise, count, at_an_end = _hold_derived(held, derived)
        ratio = replace(ratio, statistic=ratio.statistic + rise, restricted=restricted)
        dof, on_bound, value = dof + count, on_bound or at_an_end, restricted.value
        assert isinstance(full.derived, Fit)
        tested = full.derived.view, np.array(elements_of(full.derived, derived)[0])
    ratio = replace(
        ratio, dof=dof, null_point=np.where(np.isnan(value), held.view(point)[0], value)
    )
    if optimum.ridges.pinned.sum() > full.optimum.ridges.pinned.sum():
        return replace(ratio, doubt=_unfixed(held))
    if theory := _theory(ratio, full, held, on_bound):
        p_value = theory.p_value(ratio.statistic, dof)
        ratio = replace(ratio, p_value=p_value, method=theory.name_of_test(dof, on_bound))
        return _halved(ratio) if on_bound else ratio
    return _by_wilks(ratio, "" if on_bound else doubt_about(full, held, tested), on_bound)


def _at_infinity(ratio: LikelihoodRatio, full: Optimum, held: Optimum) -> LikelihoodRatio:
    return replace(
        ratio,
        dof=int(held.fixed.sum() - full.fixed.sum()),
        null_point=held.density.parameters(held.short_of_the_limit(NULL_DEPTH))[0],
        doubt="a best fit is at infinity",
    )


def _theory(ratio: LikelihoodRatio, full: Fit, held: Fit, on_bound: bool) -> ExactTheory | None:
    """If the null is linear in a linear model, and no bound is near but one that it lies on."""
    if (theory := full.theory) is None or ratio.dof < 1 or "at_bound" in held.raised:
        return None
    for name in ratio.null:
        owner = full.owner_of(name)
        assert isinstance(owner, Fit)
        if not theory.model.kinds(owner.view.variables)[0][owner.rows_of(name)].all():
            return None
    if on_bound and theory.obstacle == NEAR_A_BOUND and ratio.dof == 1:
        is_alone = held.optimum.fixed.all() or (held.theory and not held.theory.obstacle)
        is_inside = "at_bound" not in full.raised or ratio.statistic < NO_GAIN
        return theory if is_alone and is_inside else None
    return None if theory.obstacle or (on_bound and ratio.dof > 1) else theory


def _with_discrete(
    ratio: LikelihoodRatio, full: DiscreteFit, held: DiscreteFit, derived: Mapping[str, Any]
) -> LikelihoodRatio:
    before, after = full.quantities.found, held.quantities.found
    dof = int(after.held.sum() - before.held.sum())
    is_whole = len(after.grid.values) < len(before.grid.values)
    far = abs(after.state.point[after.best[0]]) >= ON_THE_BOUND
    on_bound = bool((after.held & after.density.logarithmic & far).any())
    if derived:
        assert isinstance(held.derived, DiscreteFit)
        elements, values = elements_of(held.derived, derived)
        restricted, rise, count, at_an_end = hold_derived(held, elements, np.array(values))
        ratio = replace(ratio, statistic=ratio.statistic + rise, restricted=restricted)
        dof, on_bound = dof + count, on_bound or at_an_end
        is_whole |= not held.derived.quantities.continuous[elements].all()
    value = ratio.restricted.value
    point = np.where(np.isnan(value), held.quantities.value[0], value)
    ratio = replace(ratio, dof=dof, null_point=point)
    if is_whole:
        return replace(ratio, doubt="a quantity that is tested takes only separate values")
    if (np.isnan(value) > np.isnan(full.value)).any():
        return replace(ratio, doubt=_unfixed(ratio.restricted))
    return _by_wilks(ratio, "the model has a discrete parameter", on_bound)


def _unfixed(fit: Estimate) -> str:
    lost = [name for name, value in zip(fit.names, fit.value, strict=True) if math.isnan(value)]
    return f"the data do not fix {listed(lost)} under the hypothesis"


def _by_wilks(ratio: LikelihoodRatio, doubt: str, on_bound: bool) -> LikelihoodRatio:
    if ratio.dof < 1:
        return replace(ratio, notes=("The data do not fix what is tested, so there is no test.",))
    doubt = "a value that is tested is on a bound" if on_bound else doubt
    ratio = replace(ratio, p_value=float(chdtrc(ratio.dof, ratio.statistic)), doubt=doubt)
    return _halved(ratio) if on_bound and ratio.dof == 1 else ratio


def _halved(ratio: LikelihoodRatio) -> LikelihoodRatio:
    note = "The value tested is on a bound, so p is half the two-sided one (Chernoff 1954)."
    p_value = ratio.p_value / 2 if ratio.statistic > NO_GAIN else 1.0
    return replace(ratio, p_value=p_value, notes=(note,))


def elements_of(estimate: Estimate, null: Mapping[str, Any]) -> tuple[list[int], list[float]]:
    """The places in its `names` that are tested, and their values."""
    elements: list[int] = []
    values: list[float] = []
    for name, value in null.items():
        rows, given = estimate.rows_of(name), numbers(f"the value of {name}", value).ravel()
        if len(given) not in (1, len(rows)):
            raise InputError(f"{name} must be given {len(rows)} values, not {len(given)}")
        elements += rows
        values += list(np.broadcast_to(given, len(rows)))
    return elements, values


def _hold_derived(fit: Fit, fixed: Mapping[str, Any]) -> tuple[Estimate, Array, float, int, bool]:
    """The refit, its point and deviance, the number of constraints, and if one is on a bound."""
    derived = fit.derived
    assert isinstance(derived, Fit)
    elements, values = elements_of(derived, fixed)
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
    return restricted, point, float(deviance[0]), count, bool(np.isinf(deviance).any())

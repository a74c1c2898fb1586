"""`bw.compare`: solve a model with PyMC, and hold each answer to the exact one."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bothways.checking import (
    check,
    check_estimate,
    check_stated,
    check_summary,
    combine,
    diagnose,
    summarise,
)
from bothways.comparison.derived import (
    NO_MOMENTS,
    check_derived_optimum,
    check_deterministics,
    without_lacking_moments,
)
from bothways.comparison.drawing import Sampler, draw, require_sampler
from bothways.comparison.evidence import check_evidence, stated_evidence
from bothways.comparison.identities import density_identity, likelihood_identity
from bothways.comparison.reference import ModelReference, find_reference, reference_from
from bothways.comparison.residuals import check_against_model
from bothways.comparison.result import Comparison
from bothways.discovery import Discovered, count_observations, with_deterministics
from bothways.errors import InputError
from bothways.inference import (
    Assignment,
    Fit,
    Graphs,
    ImproperPosteriorError,
    Names,
    NoLikelihoodError,
    TooManyValuesError,
    graphs_of,
    map_estimate,
    mle,
    model_and,
    require_model,
)
from bothways.results import (
    DEFAULT_LEVEL,
    Answers,
    Check,
    Estimate,
    Kind,
    LeastSquares,
    Posterior,
    Solution,
    flat_names,
)
from bothways.results.facts import OWN_PRIOR
from bothways.results.joined import has_derived
from bothways.results.levels import checked_level
from bothways.results.rounding import listed
from bothways.validate.arrays import random_generator

FAILURES_EXPLAINED = 3
# On a bound each end of each interval takes refits, whose cost grows as the cube of this number.
MOST_REFITTED = 40


def compare(
    model: Any = None,
    exact: Solution | None = None,
    *,
    level: float = DEFAULT_LEVEL,
    seed: int | None = None,
    start: Assignment = None,
    potentials: Mapping[str, str] | None = None,
    integrate: Names = None,
    reml: bool = False,
    draws: int = 1000,
    chains: int = 4,
    sampler: Sampler | None = "bothways",
    least_squares: LeastSquares | None = None,
    reference: bool = True,
) -> Comparison:
    """Both ways, side by side, with a verdict. The intervals are shown and checked at `level`.

    With no `exact` solution, it looks for a `reference` posterior as `bw.exact` does.
    `sampler` is a name or a function from the model to draws; None draws nothing.
    `least_squares` is a fit of the same curve with no closed form, to be checked as well.
    `integrate` and `reml` are those of `bw.mle`.

    Returns a Comparison. Its `verdict` is "agree", "disagree", "inconclusive", or None if nothing
    could be compared. `frequentist` and `bayesian` are the two Estimates to quote, and `as_frame()`
    has both. `analytic` and `pymc` each have `mle`, `map` and `posterior`, and `draws` holds the
    sampler's draws.

    >>> bw.compare(model, exact, seed=1).verdict
    'agree'
    """
    level = checked_level(level)
    model, exact = model_and(model, exact)
    require_model(model)
    if not isinstance(exact, Solution | None):
        raise InputError(
            f"exact must come from bothways.analytic or bw.exact, not be a {type(exact).__name__}"
        )
    if sampler is not None:
        require_sampler(sampler)
    independent = exact is not None and not isinstance(exact, Discovered)
    if independent and (reml or integrate is not None):
        raise InputError(
            "exact has an MLE of its own, which integrate and reml would not match: leave out "
            "either them or exact"
        )
    best, mode = _point_estimates(model, start, potentials, integrate, reml, independent)
    graphs = graphs_of(model, potentials, discrete=True)
    data = graphs.read()
    if exact is not None and independent:
        _require_names(exact.mle, mode)
        best, mode = _affordable(best), _affordable(mode)
    if least_squares is not None:
        _require_names(least_squares, mode)
    n = count_observations(graphs, data) if exact is None else exact.n
    rng = random_generator(seed)
    checks: list[Check] = []
    notes: list[str] = []

    tree, improper = None, None
    if sampler is not None and (exact is None or exact.posterior.proper):
        try:
            tree = draw(sampler, model, draws, chains, seed, start)
        except ImproperPosteriorError as error:
            improper, unbounded = str(error), error.names
    if exact is not None and improper:
        reason = f"The exact posterior is proper, but by PyMC's model {improper}."
        mismatch = Check.mismatch("posterior existence", "all parameters", reason)
        # Where the search itself got lost, its word on the tails is worth little.
        checks.append(Check.doubtful(reason) if "not_converged" in mode.raised else mismatch)
    own = partial(Solution, mle=best, map=mode, n=n, prior=OWN_PRIOR)
    if exact is not None and independent:
        checks = [*check_optima(best, mode, exact, rng, level), *checks]
        is_whole = set(exact.posterior.names) == set(mode.names)
        if is_whole and not has_derived(exact.posterior, mode):
            exact = replace(exact, posterior=with_deterministics(exact.posterior, graphs, data))
    elif exact is None and improper:
        why = f"It does not die away towards an end of the range of {listed(unbounded)}."
        exact = own(
            posterior=Posterior.missing("posterior", mode.names, "improper", why), method="none"
        )
    elif exact is not None or reference:
        found, notes = _own_reference(graphs, exact, mode, tree is not None)
        exact = None if found is None else own(posterior=found.posterior, method=found.method)
        if found is not None and found.posterior.proper:
            checks += found.checks(graphs, best, mode, rng)
            log_evidence = stated_evidence(model, potentials, found.log_integral)
            exact = own(posterior=found.posterior, method=found.method, log_evidence=log_evidence)
            checks += _check_curvature(mode, found.posterior, level)
    if least_squares is not None:
        checks.append(check_against_model(least_squares, best, level, closed=False))
    if exact is not None and not exact.posterior.proper:
        notes.append("The posterior is improper, so it was not sampled.")
        tree = None

    names = mode.names if exact is None else exact.posterior.names
    posterior = None if tree is None else _summary(tree, names, exact, model, mode)
    checks += check_posteriors(tree, posterior, exact, level)
    if posterior is not None:
        checks += check_deterministics(tree, posterior, exact, level)
    checks += check_evidence(model, potentials, tree, exact, rng)
    evidence = combine(_briefly(checks)) if checks else None
    if evidence is not None and evidence.verdict is None:
        notes, evidence = [*evidence.reasons, *notes], None
    best, mode = (fit if fit.names == names else fit.subset(names) for fit in (best, mode))
    return Comparison(
        n=n,
        analytic=exact,
        pymc=Answers(mle=best, map=mode, posterior=posterior),
        draws=tree,
        check=evidence,
        independent=independent,
        notes=tuple(notes),
        level=level,
    )


def check_optima(
    best: Estimate,
    mode: Estimate,
    exact: Solution,
    rng: np.random.Generator,
    level: float = DEFAULT_LEVEL,
) -> list[Check]:
    """All that needs no sampling: the densities, the MLE and MAP, and least squares."""
    density, density_rounding = density_identity(mode, exact, rng)
    likelihood, likelihood_rounding = likelihood_identity(best, exact, rng)
    rounding = max(density_rounding, likelihood_rounding)
    checks = [density, likelihood]
    for found, expected in (best, exact.mle), (mode, exact.map):
        checks.append(check_estimate(found, expected, level, rounding))
        checks += check_derived_optimum(found, expected, level, rounding)
    checks += _check_curvature(mode, exact.posterior, level, rounding)
    if exact.least_squares is not None:
        checks.append(check_against_model(exact.least_squares, best, level, closed=True))
    return checks


def check_posteriors(
    tree: Any, summary: Estimate | None, exact: Solution | None, level: float = DEFAULT_LEVEL
) -> list[Check]:
    """The draws in `tree` and their `summary`, and the exact posterior; any may be missing."""
    proper = exact is not None and exact.posterior.proper
    if summary is None:
        if exact is None or not proper:
            return []
        # The exact side agreeing with itself is no comparison, so it can only count against.
        stated = check_stated(exact.posterior, level)
        return [stated if stated.failures else replace(stated, verdict=None)]
    shown = check_summary(summary, tree, level)
    if exact is not None:
        return [check(tree, exact, level), shown]
    problems = diagnose(tree, summary.names).problems
    skipped = Check.skipped("draws", "there is no exact posterior to hold them to")
    return [Check.doubtful(*problems), shown, skipped] if problems else [shown, skipped]


def _briefly(checks: list[Check]) -> list[Check]:
    """One fault fails many comparisons, so only the first few are explained."""
    rest = [one for one in checks if one.verdict == "disagree"][FAILURES_EXPLAINED:]
    if not rest:
        return checks
    failed = dict.fromkeys(row.statistic for one in rest for row in one.failures)
    reason = f"Other comparisons fail as well: {listed(list(failed))}."
    return [replace(one, reasons=(reason,)) if one in rest else one for one in checks]


def _point_estimates(
    model: Any,
    start: Assignment,
    potentials: Mapping[str, str] | None,
    integrate: Names,
    reml: bool,
    required: bool,
) -> tuple[Estimate, Estimate]:
    """They are `required` if there are exact ones to hold them to."""
    try:
        mode = map_estimate(model, start=start)
    except TooManyValuesError as error:
        if required:
            raise
        shapes = model.eval_rv_shapes()
        names = [name for rv in model.free_RVs for name in flat_names(rv.name, shapes[rv.name])]
        why = f"No optimum was sought, since {error}."
        kinds: tuple[Kind, Kind] = "mle", "map"
        best, none = (Estimate.missing(kind, names, "not_converged", why) for kind in kinds)
        return best, none
    try:
        return mle(model, start=start, potentials=potentials, integrate=integrate, reml=reml), mode
    except NoLikelihoodError:
        why = "The model has no observed variable."
        return Estimate.missing("mle", mode.names, "not_identifiable", why), mode


def _affordable(fit: Estimate) -> Estimate:
    """Where the exact side has the profile intervals, those that take minutes are left to it."""
    if not (isinstance(fit, Fit) and "at_bound" in fit.raised and len(fit.names) > MOST_REFITTED):
        return fit
    note = (
        f"With over {MOST_REFITTED} parameters and a best fit on a bound, PyMC's profiles would be "
        "slow, so its rows have Wald's intervals: read the exact rows."
    )
    return replace(fit, interval_kind="Wald", notes=(*fit.notes, note))


def _require_names(exact: Estimate, mode: Estimate) -> None:
    if missing := [name for name in exact.names if name not in set(mode.names)]:
        raise InputError(
            f"exact has {listed(missing)}, but the model's free parameters are {listed(mode.names)}"
        )


def _is_gaussian(mode: Estimate) -> bool:
    """Whether PyMC's side found its posterior to be the Gaussian of its mode and curvature."""
    if not isinstance(mode, Fit) or mode.raised:
        return False
    return mode.optimum.found.quadratic and not mode.optimum.density.graphs.is_transformed


def _check_curvature(
    mode: Estimate, posterior: Posterior, level: float, rounding: float = 0.0
) -> list[Check]:
    if not (_is_gaussian(mode) and posterior.proper):
        return []
    gaussian = replace(mode.subset(mode.names), interval_kind="credible", ends=None)
    return [check_estimate(gaussian, posterior, level, rounding)]


def _own_reference(
    graphs: Graphs, given: Solution | None, mode: Estimate, sampled: bool
) -> tuple[ModelReference | None, list[str]]:
    """The posterior from the model's own density, and what to say of it."""
    if isinstance(given, Discovered):
        reference = reference_from(given, graphs)
    else:
        try:
            reference = find_reference(graphs, mode, sampled=sampled)
        except InputError as error:
            return None, [f"There is no exact reference, since {getattr(error, 'cause', error)}."]
    note = (
        f"The reference is by {reference.method}. It comes from the model itself, so it checks "
        "PyMC's computation and not the model."
    )
    return reference, [note] * reference.posterior.proper


def _summary(
    tree: Any, names: list[str], exact: Solution | None, model: Any, mode: Estimate
) -> Estimate:
    summary = summarise(tree, names, derived=[variable.name for variable in model.deterministics])
    attributes = getattr(getattr(tree, "children", {}).get("posterior"), "attrs", {})
    notes = [*summary.notes, *json.loads(attributes.get("warnings", "[]"))]
    if exact is not None and not (finite := np.isfinite(exact.posterior.sd)).all():
        # Draws always have a mean and a spread, even where the posterior has none.
        summary = summary.without_moments(~np.isfinite(exact.posterior.value), ~finite)
        notes.append(NO_MOMENTS)
    if exact is not None and summary.derive is not None:
        summary = replace(
            summary, derive=partial(without_lacking_moments, summary, exact.posterior)
        )
    return replace(
        summary, notes=tuple(dict.fromkeys(notes)), labels={**summary.labels, **mode.labels}
    )

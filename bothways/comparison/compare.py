"""`bw.compare`: solve a model with PyMC, and hold each answer to the exact one."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bothways.checking import (
    check,
    check_density,
    check_estimate,
    combine,
    rounding_allowance,
    summarise,
)
from bothways.comparison.drawing import Sampler, draw, require_sampler
from bothways.comparison.reference import find_reference
from bothways.comparison.result import Comparison
from bothways.errors import InputError
from bothways.inference.estimators import NoLikelihoodError, map_estimate, mle
from bothways.inference.fit import Fit
from bothways.inference.graphs import discrete_names, require_model
from bothways.inference.locate import Named
from bothways.inference.points import log_posterior
from bothways.inference.propriety import ImproperPosteriorError
from bothways.results import Answers, Check, Estimate, Joint, Kind, Solution, flat_names
from bothways.results.rounding import listed
from bothways.solvers.quadrature import QuadratureError
from bothways.validate.arrays import random_generator

IDENTITY_POINTS = 48
OWN_PRIOR = "as written in the model"


def compare(
    model: Any,
    exact: Solution | None = None,
    *,
    seed: int | None = None,
    start: Named = None,
    potentials: Mapping[str, str] | None = None,
    draws: int = 1000,
    chains: int = 4,
    sampler: Sampler | None = "bothways",
) -> Comparison:
    """Both ways, side by side, with a verdict.

    With no `exact` solution, it looks for a reference posterior in the model's own density.
    `sampler` is a name or a function from the model to draws; None stops at the point estimates.
    """
    require_model(model)
    if not isinstance(exact, Solution | None):
        raise InputError(f"exact must come from bothways.analytic, not be a {type(exact).__name__}")
    if sampler is not None:
        require_sampler(sampler)
    rng, independent = random_generator(seed), exact is not None
    best, mode = _point_estimates(model, start, potentials)
    n = _count_observations(model, mode) if exact is None else exact.n
    checks: list[Check] = []
    notes: list[str] = []
    if exact is not None:
        _require_names(exact, mode)
        checks += [check_estimate(best, exact.mle), check_estimate(mode, exact.map)]
        checks += _density_identity(mode, exact, rng)
    elif sampler is not None:
        exact = _own_reference(best, mode, n, notes)

    tree = posterior = None
    if exact is not None and not exact.posterior.proper:
        notes.append("The posterior is improper, so it was not sampled.")
    elif sampler is not None:
        try:
            tree = draw(sampler, model, draws, chains, seed, start)
        except ImproperPosteriorError as error:
            notes.append(f"Not sampled, since {error}.")
            if exact is not None:
                checks.append(Check(verdict="disagree" if independent else "inconclusive", rows=()))
    names = mode.names if exact is None else exact.posterior.names
    if tree is not None:
        posterior = _summary(tree, names, exact)
        if exact is not None:
            checks.append(check(tree, exact))

    evidence = combine(checks) if checks else None
    if evidence is not None and evidence.verdict == "agree" and not evidence.rows:
        notes, evidence = [*evidence.reasons, *notes], None
    best, mode = (own if own.names == names else own.subset(names) for own in (best, mode))
    return Comparison(
        n=n,
        analytic=exact,
        pymc=Answers(mle=best, map=mode, posterior=posterior),
        draws=tree,
        check=evidence,
        independent=independent,
        notes=tuple(notes),
    )


def _point_estimates(
    model: Any, start: Named, potentials: Mapping[str, str] | None
) -> tuple[Estimate, Estimate]:
    if discrete := discrete_names(model):
        shapes = model.eval_rv_shapes()
        names = [name for rv in model.free_RVs for name in flat_names(rv.name, shapes[rv.name])]
        why = f"The optimisers need continuous parameters, and {listed(discrete)} is discrete."
        kinds: tuple[Kind, Kind] = "mle", "map"
        best, mode = (Estimate.missing(kind, names, "not_converged", why) for kind in kinds)
        return best, mode
    mode = map_estimate(model, start=start)
    try:
        return mle(model, start=start, potentials=potentials), mode
    except NoLikelihoodError:
        why = "The model has no observed variable."
        return Estimate.missing("mle", mode.names, "not_identifiable", why), mode


def _count_observations(model: Any, mode: Estimate) -> int:
    if isinstance(mode, Fit):
        density = mode.optimum.density
        return sum(np.size(density.data[value]) for value in density.graphs.observed.values())
    return sum(model.rvs_to_values[rv].eval(mode="FAST_COMPILE").size for rv in model.observed_RVs)


def _require_names(exact: Solution, mode: Estimate) -> None:
    if missing := [name for name in exact.mle.names if name not in set(mode.names)]:
        raise InputError(
            f"exact has {listed(missing)}, but the model's free parameters are {listed(mode.names)}"
        )


def _density_identity(mode: Estimate, exact: Solution, rng: np.random.Generator) -> list[Check]:
    joint, posterior = exact.joint, exact.posterior
    if joint is None and posterior.log_density is not None and posterior.generate is not None:
        joint = Joint(posterior.names, posterior.log_density, posterior.generate)
    if joint is None or not isinstance(mode, Fit):
        return []
    if set(joint.names) != set(mode.names):
        extra = listed(sorted(set(joint.names) ^ set(mode.names)))
        reason = f"The densities cannot be compared, since only one side has {extra}."
        return [Check(verdict="agree", rows=(), reasons=(reason,))]
    points = joint.generate(IDENTITY_POINTS, rng)
    # Half are pushed outwards, to try the tails and the edges of the support.
    points[::2] += 2 * (points[::2] - points[1::2])
    place = {name: i for i, name in enumerate(joint.names)}
    found = log_posterior(mode.optimum.density, points[:, [place[name] for name in mode.names]])
    with np.errstate(all="ignore"):
        expected = joint.log_density(points)
    expected = np.where(np.isnan(expected), -np.inf, expected)
    return [check_density(found, expected, rounding_allowance(exact.map))]


def _own_reference(best: Estimate, mode: Estimate, n: int, notes: list[str]) -> Solution | None:
    try:
        reference = find_reference(mode) if isinstance(mode, Fit) else None
    except QuadratureError as error:
        notes.append(f"There is no exact reference, since {error}.")
        return None
    if reference is None:
        notes.append(
            "There is no exact reference: that needs a quadratic log density, or at most two "
            "continuous parameters."
        )
        return None
    posterior, method = reference
    notes.append(
        f"The reference is {method}. It comes from the model itself, so it checks the sampler "
        "and not the model."
    )
    return Solution(mle=best, map=mode, posterior=posterior, n=n, prior=OWN_PRIOR, method=method)


def _summary(tree: Any, names: list[str], exact: Solution | None) -> Estimate:
    summary = summarise(tree, names)
    attributes = getattr(getattr(tree, "children", {}).get("posterior"), "attrs", {})
    notes = [*summary.notes, *json.loads(attributes.get("warnings", "[]"))]
    if exact is not None and not (finite := np.isfinite(exact.posterior.sd)).all():
        # Draws always have a mean and a spread, even where the posterior has none.
        value = np.where(np.isfinite(exact.posterior.value), summary.value, np.nan)
        cov = np.where(np.outer(finite, finite), summary.cov, np.nan)
        summary = replace(summary, value=value, cov=cov, factor=None)
        notes.append("The draws' moments are left out where the posterior has none.")
    return replace(summary, notes=tuple(dict.fromkeys(notes)))

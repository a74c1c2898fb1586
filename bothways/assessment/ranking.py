"""`bw.rank_models`: models of the same data, by the criteria of both schools."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import xarray as xr

from bothways.assessment.evidence import Integrand
from bothways.assessment.pointwise import Pointwise
from bothways.assessment.rewriting import roles_in
from bothways.errors import InputError
from bothways.inference import NUMPY_MODE, Assignment, DiscreteFit, Fit, mle
from bothways.progress import progress
from bothways.results import Array, Ranking
from bothways.results.rounding import counted, listed
from bothways.validate.arrays import random_generator

# Draws times observations that LOO may hold at once, and the fewest draws in a chain for it.
MOST_NUMBERS, FEWEST_DRAWS = 2e7, 100
# Data are the same to this share, which allows for a copy in single precision.
SAME = 1e-6
# LOO weights whose logarithms span less than this have no tail to smooth.
EVEN = 0.5


def rank_models(
    models: Mapping[str, Any],
    *,
    seed: int | None = None,
    start: Mapping[str, Assignment] | None = None,
    potentials: Mapping[str, str] | None = None,
) -> Ranking:
    """Compare models, given by name, that observe the same data. `start` has one for each name.

    Returns a table. Its arrays follow `names`: `parameters`, `log_likelihood` at its maximum,
    `aic` and `bic`, then `log_evidence`, `probability` and ArviZ's `loo`. `as_frame()` has them
    all. A number that a model lacks, such as the evidence under a flat prior, is NaN.

    >>> print(bw.rank_models({"line": model, "parabola": bw.models.polynomial(x, y, 2, 0.3)}))
    """
    if not isinstance(models, Mapping) or len(models) < 2:
        raise InputError('models must map at least two names to models, as in {"line": model, …}')
    if not isinstance(start, Mapping | None) or not set(start or ()) <= set(models):
        raise InputError(f"start must map the models' names to their starts, but it is {start!r}")
    if not isinstance(potentials, Mapping | None):
        raise InputError(f"potentials must map Potentials' names to roles, not be {potentials!r}")
    each: dict[str, Integrand] = {}
    streams = random_generator(seed).spawn(len(models))
    for (name, model), rng in zip(models.items(), streams, strict=True):
        each[str(name)] = own = Integrand(model, None, rng, (start or {}).get(name))
        own.potentials = roles_in(model, potentials)
    data = {name: _data_of(name, own) for name, own in each.items()}
    is_aligned = _require_same(data)
    notes = list(_cautions(each))

    def attempt[T](what: str, name: str, find: Callable[[Integrand], T]) -> T | None:
        try:
            return find(each[name])
        except InputError as error:
            why = str(getattr(error, "reason", error)).rstrip(".")
            notes.append(f"{name} has no {what}. {why[0].upper()}{why[1:]}.")
            return None

    fits, evidences, loos = [], [], []
    with progress("Ranking the models", len(each)) as advance:
        for name in each:
            fits.append(attempt("maximum likelihood", name, _maximum) or (math.nan, math.nan))
            found = attempt("evidence", name, lambda own: own.evidence)
            evidences.append((found.log_evidence, found.error) if found else (math.nan, math.nan))
            loos.append(attempt("LOO", name, _leave_one_out))
            advance(1)
    loo, loo_error, gap_error = _loo_columns(list(each), loos, is_aligned, notes)
    return Ranking(
        names=list(each),
        n=sum(map(np.size, next(iter(data.values())).values())),
        parameters=np.array(fits)[:, 0],
        log_likelihood=np.array(fits)[:, 1],
        log_evidence=np.array(evidences)[:, 0],
        evidence_error=np.array(evidences)[:, 1],
        loo=loo,
        loo_error=loo_error,
        gap_error=gap_error,
        notes=tuple(notes),
    )


def _data_of(name: str, own: Integrand) -> dict[str, Array]:
    model = own.model
    if terms := [term.name for term in model.potentials if term not in own.priors]:
        raise InputError(
            f"the Potential {terms[0]} of {name} counts as data, which cannot be matched with the "
            "other models': write it as an observed variable, with pm.CustomDist or pm.Censored"
        )
    if not model.observed_RVs:
        raise InputError(f"{name} has no observed variable")
    values = {rv.name: model.rvs_to_values[rv].eval(mode=NUMPY_MODE) for rv in model.observed_RVs}
    return {variable: np.ravel(array).astype(float) for variable, array in values.items()}


def _require_same(data: Mapping[str, Mapping[str, Array]]) -> bool:
    """Whether they are also in one order. They need not be, if they are split up differently."""

    def same(first: Array, second: Array) -> bool:
        return first.shape == second.shape and np.allclose(
            first, second, rtol=0, atol=_slack(first)
        )

    (first, ours), *others = data.items()
    whole, is_aligned = np.concatenate(list(ours.values())), True
    for name, theirs in others:
        if same(whole, joined := np.concatenate(list(theirs.values()))):
            continue
        is_aligned = False
        if max(len(ours), len(theirs)) == 1 or not same(np.sort(whole), np.sort(joined)):
            how = "other values" if len(joined) == len(whole) else f"{len(joined):,} values"
            raise InputError(
                f"the models must observe the same data, but {first} has "
                f"{counted(len(whole), 'value')} and {name} has {how}. Likelihoods of different "
                "data, such as y and log y, cannot be compared"
            )
    return is_aligned


def _slack(values: Array) -> float:
    """By their spread, since data far from zero may differ only in their last digits."""
    return float(SAME * np.ptp(values)) if len(values) else 0.0


def _cautions(each: Mapping[str, Integrand]) -> Iterator[str]:
    whole = [
        name
        for name, own in each.items()
        if any(not rv.dtype.startswith("float") for rv in own.model.observed_RVs)
    ]
    if 0 < len(whole) < len(each):
        yield (
            f"The data have probabilities in {listed(whole)}, and densities in the others. These "
            "are comparable only if the densities change little from one whole number to the next."
        )


def _maximum(own: Integrand) -> tuple[float, float]:
    """The number of parameters that the data fix, and ln L. Group effects are integrated out."""
    if not own.model.free_RVs:
        return 0, own.evidence.log_evidence
    estimate = mle(own.model, start=own.start, potentials=own.potentials)
    if math.isnan(estimate.supremum):
        raise InputError("no finite best fit was found")
    fit = getattr(estimate, "outer", estimate)
    if isinstance(fit, DiscreteFit):
        found = fit.quantities.found
        density, fitted, whole = found.density, ~found.held, len(found.grid.names)
    elif isinstance(fit, Fit):
        density, fitted, whole = fit.optimum.density, ~fit.optimum.ridges.pinned, 0
    else:
        return 0, estimate.log_density
    is_missing = np.array([rv in density.graphs.parts.missing for rv in density.graphs.free], bool)
    return whole + int(np.sum(fitted & ~is_missing[density.owners])), estimate.supremum


def _leave_one_out(own: Integrand) -> tuple[Array, int]:
    """Each observation's log predictive density, and how many of those are unreliable."""
    if not (model := own.model).free_RVs:
        terms = model.logp(vars=model.observed_RVs, sum=False)
        return np.concatenate([np.ravel(term.eval(mode=NUMPY_MODE)) for term in terms]), 0
    draws, parts = own.draws, own.density.graphs.parts
    count = sum(np.size(own.density.data[parts.values[rv]]) for rv in parts.observed)
    if (length := int(MOST_NUMBERS / count / len(draws))) < FEWEST_DRAWS:
        raise InputError(f"{count:,} observations are too many for it")
    draws = draws[:, :: math.ceil(draws.shape[1] / length)]
    rows = draws.reshape(-1, draws.shape[2])
    terms = Pointwise(own.density, [parts.factors[rv] for rv in parts.observed])(rows)
    logs = np.concatenate([term.reshape(*draws.shape[:2], -1) for term in terms], axis=2)
    if logs.shape[2] == 1:
        raise InputError("its data count as one observation, and none would be left")
    top, varies = logs.max(axis=(0, 1)), np.ptp(logs, axis=(0, 1)) > EVEN
    points = top - np.log(np.exp(np.minimum(top - logs, EVEN)).mean(axis=(0, 1)))
    if not varies.any():
        return points, 0
    from arviz import loo  # here, since it takes a second to load

    groups = {"posterior": draws, "log_likelihood": logs[..., varies]}
    tree = xr.DataTree.from_dict(
        {k: xr.Dataset({"y": (("chain", "draw", f"{k}_dim"), v)}) for k, v in groups.items()}
    )
    with warnings.catch_warnings(action="ignore"):  # a note says the same
        try:
            found = loo(tree, pointwise=True)
        except ValueError as error:
            raise InputError(f"ArviZ gives none: {error}") from None
    points[varies] = found.elpd_i.values
    return points, int(np.sum(found.pareto_k.values > found.good_k))


def _loo_columns(
    names: list[str], loos: list[tuple[Array, int] | None], is_aligned: bool, notes: list[str]
) -> Array:
    """Rows of the totals, their errors, and the errors of their gaps to the best."""
    columns = np.full((3, len(loos)), np.nan)
    known = {i: own for i, own in enumerate(loos) if own is not None}
    if len({len(points) for points, _ in known.values()}) > 1:
        notes.append("There is no LOO, as the models divide the data into different observations.")
        return columns
    for i, (points, doubtful) in known.items():
        best = max((own for own, _ in known.values()), key=np.sum)
        spreads = np.std(points), np.std(points - best) if is_aligned else np.nan
        columns[:, i] = points.sum(), *np.multiply(math.sqrt(len(points)), spreads)
        if doubtful:
            notes.append(
                f"The LOO of {names[i]} is rough: for {counted(doubtful, 'observation')}, leaving "
                "it out changes the posterior too much (Pareto's k is high)."
            )
    return columns

"""Maximum likelihood, the posterior mode, and the likelihood-ratio test."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from scipy.special import chdtrc

from bothways.errors import InputError
from bothways.inference.density import Density
from bothways.inference.fit import Fit, fit_of
from bothways.inference.graphs import graphs_of
from bothways.inference.locate import Named, locate
from bothways.results import Block, Heading, Result
from bothways.results.rounding import listed, plain


class NoLikelihoodError(InputError):
    pass


def mle(
    model: Any,
    *,
    start: Named = None,
    potentials: Mapping[str, str] | None = None,
    fixed: Named = None,
) -> Fit:
    """Maximise the observed variables' density. Priors are dropped, but their supports stay.

    `start` and `fixed` map names (`alpha` or `alpha[0]`) to values. `potentials` maps each
    Potential's name to "prior" or "likelihood".
    """
    return fit_of("mle", locate(likelihood_of(model, potentials), start, fixed))


def map_estimate(model: Any, *, start: Named = None, fixed: Named = None) -> Fit:
    """The posterior's mode in the parameters as written, with no Jacobian of any transform."""
    return fit_of("map", locate(Density(graphs_of(model), "map"), start, fixed))


def likelihood_of(model: Any, potentials: Mapping[str, str] | None) -> Density:
    graphs = graphs_of(model, potentials, declared=True)
    if not graphs.observed and not graphs.parts.likelihoods:
        raise NoLikelihoodError("the model has no observed variable, so it has no likelihood")
    return Density(graphs, "mle")


@dataclass(frozen=True, eq=False, repr=False)
class LikelihoodRatio(Result):
    """`statistic` = 2·(ln L with all free − ln L with some fixed), referred to χ² (Wilks)."""

    statistic: float
    dof: int
    p_value: float
    full: Fit
    restricted: Fit
    notes: tuple[str, ...]

    def blocks(self) -> list[Block]:
        result = (
            f"−2 ln(likelihood ratio) = {plain(self.statistic, 5)} for {self.dof} degrees of "
            f"freedom, p = {plain(self.p_value, 3)} (large-sample)."
        )
        return [Heading("Likelihood-ratio test (frequentist)"), result, *self.notes]


def likelihood_ratio(
    model: Any,
    fixed: Mapping[str, Any],
    *,
    start: Named = None,
    potentials: Mapping[str, str] | None = None,
) -> LikelihoodRatio:
    """Test the hypothesis that the parameters in `fixed` have those values."""
    if not fixed:
        raise InputError("fixed must give the value of at least one parameter to test")
    full = mle(model, start=start, potentials=potentials)
    restricted = mle(model, start=start, potentials=potentials, fixed=fixed)
    if "not_converged" in full.raised | restricted.raised:
        raise InputError("there is no likelihood ratio, since a fit found no finite optimum")
    statistic = max(2 * (full.log_density - restricted.log_density), 0.0)
    dof = int(full.optimum.movable.sum() - restricted.optimum.movable.sum())
    p_value, notes = float(chdtrc(dof, statistic)) if dof > 0 else math.nan, []
    optimum = restricted.optimum
    on_bound = optimum.fixed & optimum.density.logarithmic & (abs(optimum.state.point[0]) > 200)
    if restricted.optimum.flats.pinned.sum() > full.optimum.flats.pinned.sum():
        p_value = math.nan
        lost = [n for n, v in zip(restricted.names, restricted.value, strict=True) if math.isnan(v)]
        notes.append(
            f"Under the hypothesis the data do not fix {listed(lost)}, so the statistic is not "
            "χ² and there is no p-value. Find its distribution by simulation."
        )
    elif on_bound.any() and dof == 1:
        p_value = p_value / 2 if statistic > 1e-9 else 1.0
        notes.append("The value tested is on a bound, so p is half the χ² tail (Chernoff 1954).")
    elif on_bound.any():
        notes.append("A value tested is on a bound, so this p-value is too large.")
    return LikelihoodRatio(statistic, dof, p_value, full, restricted, tuple(notes))

"""Maximum likelihood and the posterior mode."""

from collections.abc import Mapping
from typing import Any

from bothways.errors import InputError
from bothways.inference.discrete.fit import discrete_fit
from bothways.inference.discrete.grid import require_enumerable
from bothways.inference.fit import fit_of
from bothways.inference.marginal.choice import Names, likelihood_from, start_among
from bothways.inference.marginal.density import Marginal
from bothways.inference.marginal.prediction import with_predictions
from bothways.inference.marginal.start import rough_start
from bothways.inference.model.density import Density
from bothways.inference.model.graphs import graphs_of, model_or_current
from bothways.inference.optimise.locate import Assignment, locate
from bothways.results import Kind, PointEstimate


class NoLikelihoodError(InputError):
    pass


def mle(
    model: Any = None,
    *,
    start: Assignment = None,
    potentials: Mapping[str, str] | None = None,
    fixed: Assignment = None,
    integrate: Names = None,
    reml: bool = False,
) -> PointEstimate:
    """Maximise the observed variables' density. Priors are dropped, but their supports stay.

    `start` and `fixed` map names (`alpha` or `alpha[0]`) to values. `potentials` maps each
    Potential's name to "prior" or "likelihood".

    Group effects are integrated out, and keep their place in `names` with predicted values.
    `integrate` names the variables to treat so: None finds them, and `[]` keeps them all. With
    `reml`, the coefficients of a linear mean are integrated out too.

    Returns an Estimate, whose `sd` is from the curvature and whose `interval` is from the profile
    likelihood. Read its `flags` before its numbers.

    >>> print(bw.mle(model)["slope"].interval(0.95))
    """
    density = likelihood_of(model_or_current(model), potentials, fixed, integrate, reml)
    return estimate_of("mle", density, start, fixed)


def map_estimate(
    model: Any = None, *, start: Assignment = None, fixed: Assignment = None
) -> PointEstimate:
    """The posterior's mode in the parameters as written, with no Jacobian of any transform.

    Returns an Estimate, as `bw.mle` does, and takes the same `start` and `fixed`.

    >>> print(bw.map_estimate(model))
    """
    graphs = graphs_of(model_or_current(model), discrete=True)
    require_enumerable(graphs, fixed)
    return estimate_of("map", Density(graphs, "map"), start, fixed)


def estimate_of(
    kind: Kind, density: Density, start: Assignment, fixed: Assignment
) -> PointEstimate:
    if density.graphs.parts.discrete:
        return discrete_fit(kind, density, start, fixed)
    if isinstance(density, Marginal) and density.is_linear and not (start or fixed):
        density.start = rough_start(density)
    fit = fit_of(kind, locate(density, start_among(density, start), fixed))
    return with_predictions(fit) if density.is_marginal else fit


def likelihood_of(
    model: Any,
    potentials: Mapping[str, str] | None,
    fixed: Assignment,
    integrate: Names = None,
    reml: bool = False,
) -> Density:
    graphs = graphs_of(model, potentials, declared=True, discrete=True)
    if not graphs.observed and not graphs.parts.likelihoods:
        raise NoLikelihoodError("the model has no observed variable, so it has no likelihood")
    require_enumerable(graphs, fixed)
    return likelihood_from(graphs, integrate, reml, fixed)

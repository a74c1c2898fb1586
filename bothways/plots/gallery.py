"""A set of figures for any example, and for its study."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bothways.analytic.binomial import Proportion
from bothways.analytic.combine import Combination
from bothways.analytic.lighthouse import Lighthouse
from bothways.analytic.local_level import LocalLevel
from bothways.analytic.logistic import Logistic
from bothways.analytic.poisson import Rate
from bothways.analytic.quadratic_density import EventSolution
from bothways.analytic.random_effects import RandomEffects
from bothways.analytic.signal_over_background import Signal
from bothways.analytic.sinusoid import Sinusoid
from bothways.examples import EXAMPLES
from bothways.plots import experiments, problems
from bothways.plots.canvas import BAYESIAN, FREQUENTIST, legend, new_axes, panels, some_names, tiles
from bothways.plots.chains import corner, traces
from bothways.plots.curves import band
from bothways.plots.marginals import both_ways
from bothways.plots.promises import coverage
from bothways.plots.ranges import enclosing, gaussian
from bothways.plots.regions import contours
from bothways.results import Array, Solution, Study
from bothways.solvers.linear.curves import CurveSolution

MOST_PANELS = 6
MOST_LADDERS = 4
POINTS = 500
# A line is drawn this many times the data's range beyond each end, where its band fans out.
EXTRAPOLATION = 2


def example_figures(name: str, solution: Solution, draws: Any = None) -> dict[str, Figure]:
    """Figures by file-name stem. The first is the example's picture in the catalogue."""
    drawn = dict(_particular(name, solution))
    drawn["both-ways"] = both_ways(solution, draws, priors=_priors(solution))
    mle = solution.mle
    if len(mle.names) == 2 and solution.log_likelihood is not None and np.isfinite(mle.value).all():
        drawn["contours"] = _both_contours(solution, _data_truth(name, solution))
    if draws is not None:
        drawn |= {"corner": corner(draws, solution), "traces": traces(draws, exact=solution)}
    return {stem: axes.figure for stem, axes in drawn.items()}


def study_figures(name: str, study: Study) -> dict[str, Figure]:
    """Figures by file-name stem, for a study of the example `name` or of any other model."""
    shown, caption = some_names(study.names, None, MOST_PANELS)
    priors = {}
    if study.from_prior and name in EXAMPLES:
        priors = _priors(EXAMPLES[name].exact(**EXAMPLES[name].study.arguments))
    drawn: dict[str, Any] = {"estimates": tiles(None, len(shown))}
    for ax, own in zip(drawn["estimates"], shown, strict=True):
        experiments.estimates(study, own, prior=priors.get(own), ax=ax)
    legend(drawn["estimates"], caption)
    # A ladder needs the page's width, and keeps its own key, which gives its coverage.
    few, _ = some_names(study.names, None, MOST_LADDERS)
    drawn["intervals"] = panels(None, len(few), size=(7, 1.4 + 2.4 * len(few)))
    for ax, own in zip(drawn["intervals"], few, strict=True):
        experiments.ladder(study, own, ax=ax)
    if np.isfinite(study.pulls).any():
        drawn["pulls"] = tiles(None, len(shown))
        for ax, own in zip(drawn["pulls"], shown, strict=True):
            experiments.pulls(study, own, ax=ax)
        legend(drawn["pulls"], caption)
    drawn["runs"] = experiments.runs(study)
    if len(study.names) == 1 and experiments.paired_readings(study) is not None:
        drawn["readings"] = experiments.readings(study)
    return {stem: axes.figure for stem, axes in drawn.items()}


def _particular(name: str, solution: Solution) -> Iterator[tuple[str, Any]]:
    match solution:
        case CurveSolution() if solution.x.ndim == 1 and solution.given.k > 1:
            yield "fit", _curve(solution)
        case EventSolution():
            yield "events", problems.events(solution, truth=_data_truth(name, solution))
        case Proportion():
            methods = "wald", "clopper_pearson", "credible"
            yield (
                "coverage",
                coverage(solution, np.linspace(0, 1, POINTS)[1:-1], methods, level=0.95),
            )
        case Rate():
            rates = np.linspace(0, 10 / solution.exposure, POINTS)[1:]
            yield "coverage", coverage(solution, rates, ("wald", "garwood", "credible"), level=0.95)
        case Signal():
            limits = "feldman_cousins", "upper_limit"
            yield "coverage", coverage(solution, np.linspace(0, 12, POINTS), limits, level=0.9)
        case Lighthouse():
            yield "running-mean", problems.running_mean(solution)
        case Combination():
            yield "weights", problems.weights(solution)
        case LocalLevel():
            yield "smoother", problems.smoother(solution)
        case RandomEffects():
            yield "shrinkage", problems.shrinkage(solution)
        case Sinusoid():
            yield "periodogram", problems.periodogram(solution)
        case Logistic():
            yield "dose-response", problems.dose_response(solution)


def _curve(solution: CurveSolution) -> Any:
    is_line, flat_prior = solution.given.k == 2, solution.given.prior_cov is None
    x = np.linspace(*enclosing(solution.x, margin=EXTRAPOLATION if is_line else 0.05), POINTS)
    ax = band(
        solution.x,
        solution.y,
        solution.predict(x),
        sigma=solution.sigma,
        x_sigma=solution.x_sigma,
        uncorrelated=is_line,
        dof=solution.dof if solution.sigma is None and flat_prior else None,
        colour=FREQUENTIST if flat_prior else BAYESIAN,
    )
    ax.set_xlim(x[0], x[-1])
    return ax


def _both_contours(solution: Solution, truth: Mapping[str, float] | None) -> Any:
    if not solution.posterior.proper:
        return contours(solution, truth=truth)
    pair = new_axes(1, 2, size=(9, 5.2), sharex=True, sharey=True)
    contours(solution, truth=truth, ax=pair[0])
    contours(solution, of="posterior", truth=truth, ax=pair[1])
    legend(pair)
    pair[0].set_title("likelihood")
    pair[1].set(title="posterior", ylabel="")
    return pair


def _data_truth(name: str, solution: Solution) -> Mapping[str, float] | None:
    """Simulated examples make their data at their study's truth; measured ones have none."""
    if name in EXAMPLES and isinstance(solution, EventSolution | Lighthouse):
        truth, given = EXAMPLES[name].study.truth, EXAMPLES[name].arguments()
        if not isinstance(truth, str) and np.array_equal(solution.x, given.get("x", [])):
            return truth
    return None


def _priors(solution: Solution) -> dict[str, Callable[[Array], Array]]:
    """The marginal prior densities of a linear problem's coefficients."""
    if not isinstance(solution, CurveSolution):
        return {}
    means, cov = solution.given.prior_mean, solution.given.prior_cov
    if means is None or cov is None:
        return {}
    columns = zip(solution.least_squares.names, means, np.sqrt(np.diag(cov)), strict=True)
    return {name: partial(gaussian, mean=mean, sd=sd) for name, mean, sd in columns}

"""A set of figures for any example, and for its study."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bothways.examples import EXAMPLES
from bothways.figures import experiments
from bothways.figures.canvas import legend, new_axes, panels, tiles
from bothways.figures.chains import corner, traces
from bothways.figures.marginals import both_ways
from bothways.figures.ranges import gaussian
from bothways.figures.regions import contours
from bothways.figures.sides import Compared, level_of, solution_of
from bothways.results import Array, Solution, Study
from bothways.solvers.linear.curves import CurveSolution

MOST_PANELS = 6
MOST_LADDERS = 4


def example_figures(
    name: str, solution: Any, draws: Any = None, *, level: float | None = None
) -> dict[str, Figure]:
    """Every figure of the example `name`, from its exact solution or a comparison with that.

    Returns a dictionary of figures by file-name stem. The first is its picture in the catalogue.

    >>> bw.plots.example_figures("straight-line", comparison)["fit"].savefig("line.png")
    """
    exact = solution_of("example_figures", solution, Solution, "NAME")
    level, example = level_of(level, solution), EXAMPLES.get(name)
    draws = solution.draws if draws is None and isinstance(solution, Compared) else draws
    pictures = {} if example is None else example.pictures
    drawn = {stem: draw(exact, level) for stem, draw in pictures.items()}
    drawn["both-ways"] = both_ways(exact, draws, priors=_priors(exact), level=level)
    if len(exact.mle.names) == 2 and np.isfinite(exact.mle.value).all():
        truth = None if example is None else example.truth_behind(exact)
        drawn["contours"] = _both_contours(exact, truth, level)
    if draws is not None:
        drawn["corner"] = corner(draws, exact, level=level)
        drawn["traces"] = traces(draws, exact=exact, level=level)
    return {stem: axes.figure for stem, axes in drawn.items()}


def study_figures(name: str, study: Study) -> dict[str, Figure]:
    """Every figure of a study, of the example `name` or of any other model.

    Returns a dictionary of figures by file-name stem.

    >>> bw.plots.study_figures("my line", study)["pulls"].savefig("pulls.png")
    """
    names = experiments.names_of("study_figures", study)
    shown, caption = names.some(None, MOST_PANELS)
    priors = {}
    if study.from_prior and name in EXAMPLES:
        priors = _priors(EXAMPLES[name].exact())
    drawn: dict[str, Any] = {"estimates": tiles(None, len(shown))}
    for ax, own in zip(drawn["estimates"], shown, strict=True):
        experiments.estimates(study, own, prior=priors.get(own), ax=ax)
    legend(drawn["estimates"], caption)
    # A ladder needs the page's width, and keeps its own key, which gives its coverage.
    if study.interval_kind:
        few, _ = names.some(None, MOST_LADDERS)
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


def _both_contours(solution: Solution, truth: Mapping[str, float] | None, level: float) -> Any:
    if not solution.posterior.proper:
        return contours(solution, truth=truth, level=level)
    pair = new_axes(1, 2, size=(9, 5.2), sharex=True, sharey=True)
    contours(solution, truth=truth, level=level, ax=pair[0])
    contours(solution, of="posterior", truth=truth, level=level, ax=pair[1])
    legend(pair)
    pair[0].set_title("likelihood")
    pair[1].set(title="posterior", ylabel="")
    return pair


def _priors(solution: Solution) -> dict[str, Callable[[Array], Array]]:
    """The marginal prior densities of a linear problem's coefficients."""
    if not isinstance(solution, CurveSolution):
        return {}
    means, cov = solution.given.prior_mean, solution.given.prior_cov
    if means is None or cov is None:
        return {}
    columns = zip(solution.least_squares.names, means, np.sqrt(np.diag(cov)), strict=True)
    return {name: partial(gaussian, mean=mean, sd=sd) for name, mean, sd in columns}

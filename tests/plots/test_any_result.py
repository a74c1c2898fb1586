"""Every plot function on every kind of result: it draws, or says what it needs."""

import inspect
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from matplotlib.path import Path
from scipy import stats

import bothways as bw
from bothways import plots

pytestmark = pytest.mark.filterwarnings("error")

LINE = bw.examples.get("straight-line")
DESIGN = np.random.default_rng(4).normal(size=(12, 2))
READINGS = DESIGN @ [1.3, -0.6] + np.random.default_rng(5).normal(0, 0.4, 12)
COV = 0.4**2 * np.linalg.inv(DESIGN.T @ DESIGN)
BEST = np.linalg.lstsq(DESIGN, READINGS)[0]

LIKELIHOODS = {"comparison", "own comparison", "solution", "fit", "mle", "map"}
POSTERIORS = {"comparison", "own comparison", "solution", "fit", "posterior", "draws"}
POSTERIORS |= {"bayesian", "summary"}
LIKELIHOODS |= {"frequentist"}
CURVES = {"comparison", "solution", "fit"}
TAKES = {
    **dict.fromkeys(["marginal", "both_ways", "contours"], LIKELIHOODS | POSTERIORS),
    **dict.fromkeys(["band", "residuals", "fit"], CURVES),
    **dict.fromkeys(["estimates", "ladder", "pulls", "runs"], frozenset({"study"})),
    "sampler": {"comparison", "own comparison"},
    "profile": LIKELIHOODS,
    "profile_and_marginal": {"comparison", "own comparison", "solution", "fit"},
    "corner": POSTERIORS,
    "traces": {"comparison", "own comparison", "draws"},
}
# These take numbers or axes, or a name first.
OTHERS = {"new_axes", "quick_png", "sweep", "intervals", "example_figures", "study_figures"}
OTHERS |= {"inconsistency"}
FUNCTIONS = [name for name in plots.__all__ if inspect.isfunction(getattr(plots, name))]


@pytest.fixture(scope="module")
def results():
    with pm.Model(coords={"cause": ["age", "dose"]}) as model:
        b = pm.Flat("b", dims="cause")
        pm.Deterministic("total", b.sum())
        pm.Normal("y", DESIGN @ b, 0.4, observed=READINGS)
    own, exact, data = bw.compare(model, seed=1), LINE.exact(), LINE.arguments()
    return {
        "comparison": bw.compare(LINE.model(), exact, seed=1),
        "own comparison": own,
        "solution": exact,
        "posterior": exact.posterior,
        "fit": bw.fit("line", pd.DataFrame({"t": data["x"], "V": data["y"]}), exact_only=True),
        "mle": bw.mle(model),
        "map": bw.map_estimate(model),
        "draws": own.draws,
        "frequentist": own.frequentist,
        "bayesian": own.bayesian,
        "summary": own.pymc.posterior,
        "study": bw.repeat(model, {"b": [1.3, -0.6]}, n=50, seed=1, follow=["total"]),
        "quantity": exact.mle["slope"],
        "model": model,
        "numbers": READINGS,
        "nothing": None,
    }


def drawn(ax, words):
    return next(line for line in ax.lines if words in line.get_label()).get_xydata()


@pytest.mark.parametrize("function", sorted(set(FUNCTIONS) - OTHERS))
def test_it_draws_or_says_what_it_needs(results, function):
    for kind, result in results.items():
        if kind in TAKES.get(function, ()):
            assert any(ax.has_data() for ax in getattr(plots, function)(result).figure.axes), kind
        else:
            with pytest.raises(bw.InputError, match=f"{function} needs"):
                getattr(plots, function)(result)


@pytest.mark.parametrize("kind", ["own comparison", "mle", "draws"])
@pytest.mark.parametrize(("name", "weights"), [("b[dose]", [0, 1]), ("total", [1, 1])])
def test_coordinates_and_deterministics_get_their_own_curves(results, kind, name, weights):
    truth = stats.norm(BEST @ weights, np.sqrt(weights @ COV @ weights))
    ax = plots.marginal(results[kind], name, level=0.9)
    assert ax.get_xlabel() == name
    if kind != "draws":
        x, height = drawn(ax, "likelihood").T
        assert height / height.max() == pytest.approx(truth.pdf(x) / truth.pdf(truth.mean()))
        assert drawn(ax, "MLE, 90%")[:, 0] == pytest.approx(truth.interval(0.9))
    if kind != "mle":
        ends = drawn(ax, "90% credible")[:, 0]
        assert ends == pytest.approx(truth.interval(0.9), abs=0.2 * truth.std())


def test_a_study_is_read_by_coordinate(results):
    study = results["study"]
    assert drawn(plots.estimates(study, "b[dose]"), "truth")[0, 0] == -0.6
    assert [ax.get_ylabel() for ax in plots.runs(study)] == ["b[age]", "b[dose]", "total"]


def test_sampled_regions_hold_their_share_of_the_draws(results):
    outline = drawn(plots.contours(results["draws"], "b[age]", "b[dose]", level=0.8), "80%")
    fresh = np.random.default_rng(1).multivariate_normal(BEST, COV, 20_000)
    inside = Path(outline[np.isfinite(outline).all(axis=1)]).contains_points(fresh)
    assert inside.mean() == pytest.approx(0.8, abs=0.04)


def test_the_likelihood_of_two_among_three_parameters_has_contours():
    exact = bw.analytic.polynomial(np.arange(7.0), np.sin(np.arange(7)), 2, sigma=0.3)
    outline = drawn(plots.contours(exact, 0, 2, level=0.9), "90% joint")
    half = np.sqrt(stats.chi2(2).ppf(0.9)) * exact.mle.sd[[0, 2]]
    assert np.ptp(outline, axis=0) / 2 == pytest.approx(half, rel=0.002)


def test_a_second_peak_is_drawn_or_said_to_be_missing():
    exact = bw.analytic.lighthouse([-3, -2.9, 3, 3.1, 0.2], (-5, 5), (0, 0.5))
    position = drawn(plots.contours(exact), "68.27% joint")[:, 0]
    assert np.nanmin(position) < -3
    assert np.nanmax(position) > 3
    assert "missing" in plots.contours(exact.mle).get_title()
    assert not plots.contours(LINE.exact().mle).get_title()


@pytest.mark.parametrize(
    "function", ["marginal", "contours", "corner", "profile", "band", "traces"]
)
def test_a_figure_takes_the_level_of_its_result(results, function):
    figure = getattr(plots, function)(replace(results["comparison"], level=0.9)).figure
    key = " ".join(text.get_text() for text in figure.legends[0].get_texts())
    assert set(re.findall(r"[\d.]+%", key)) == {"90%"}


def test_a_figure_shows_the_intervals_of_the_results_table(results):
    x = np.linspace(0, 4, 7)
    table = pd.DataFrame({"x": x, "y": 3 * np.exp(-x / 1.7) + READINGS[:7] / 20})
    fit = bw.fit("curve", table, formula="A*exp(-x/tau)", sample=False, level=0.9)
    assert drawn(plots.marginal(fit, "tau"), "least squares, 90%")[:, 0] == pytest.approx(
        fit.frequentist["tau"].interval(0.9)
    )
    own = results["own comparison"]
    ends = drawn(plots.marginal(own, "total"), "credible")[:, 0]
    assert ends == pytest.approx(own.bayesian["total"].interval())


def test_badly_mixed_draws_are_marked():
    stuck = np.random.default_rng(1).normal(np.arange(4)[:, None], size=(4, 200))
    assert "badly mixed" in plots.marginal(bw.summarise({"a": stuck})).patches[0].get_label()


def test_a_limit_is_drawn_from_a_solution():
    ax = plots.limit(bw.analytic.signal_over_background(0, 3))
    assert ax.collections[0].get_paths()[0].vertices[:, 0].max() == pytest.approx(np.log(10))


@pytest.mark.parametrize("source", ["fit", "solution", "formula"])
def test_a_results_band_is_students_when_the_noise_was_estimated(results, source):
    x, y = (np.array(LINE.arguments()[name]) for name in "xy")
    formula = bw.analytic.curve("7 + a + b*t", {"t": x}, y)
    result = {"fit": results["fit"], "solution": bw.analytic.line(x, y), "formula": formula}[source]
    edge = plots.band(result, level=0.95).collections[-1].get_paths()[0].vertices
    (slope, intercept), cov = np.polyfit(x, y, 1, cov=True)
    expected = stats.t(9, intercept + 2 * slope, np.sqrt([2, 1] @ cov @ [2, 1])).interval(0.95)
    at_start = edge[edge[:, 0] == 2, 1]
    assert (at_start.min(), at_start.max()) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda r: plots.marginal(r["mle"], "b"), r"name one, such as b\[age\]"),
        (
            lambda r: plots.marginal(r["draws"], "b[sex]"),
            r"there are b\[age\], b\[dose\] and total",
        ),
        (lambda r: plots.marginal(r["solution"], r["draws"]), "must be text such as 'intercept'"),
        (lambda r: plots.marginal(r["solution"], 2), "no parameter at place 2"),
        (lambda r: plots.marginal(r["solution"], level=95), "between 0 and 1"),
        (lambda r: plots.both_ways(r["model"]), "solve it first"),
        (lambda r: plots.corner(r["study"]), "draw it with estimates"),
        (lambda r: plots.contours(r["draws"], of="likelihood"), "need an MLE of both"),
        (lambda r: plots.contours(r["mle"], truth={"a": 1}), "truth must give one value each"),
        (lambda r: plots.contours(bw.analytic.binomial(3, 9)), "two parameters"),
        (lambda r: plots.contours({"a": np.eye(9), "b": np.ones((9, 9))}), "finite and vary"),
        (lambda r: plots.pulls(r["study"], "ratio"), "follow="),
    ],
)
def test_a_wrong_argument_is_explained(results, call, words):
    with pytest.raises(bw.InputError, match=words):
        call(results)

from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import bothways as bw
from bothways import plots
from bothways.results import Estimate, Posterior, Prediction, Profile, Scan

pytestmark = pytest.mark.filterwarnings("error")

X, Y = np.arange(4.0), np.array([1.1, 2.9, 4.9, 7.1])
PREDICTION = Prediction(X, 1 + 2 * X, np.array([0.4, 0.3, 0.3, 0.4]), np.full(4, 0.9))


def drawn(ax, words):
    """The points of the line whose label has `words`."""
    return next(line for line in ax.lines if words in line.get_label()).get_xydata()


def key(axes):
    return [text.get_text() for text in axes.figure.legends[0].get_texts()]


def test_a_band_is_one_sd_and_names_its_level():
    ax = plots.band(X, Y, PREDICTION, uncorrelated=True)
    edge = ax.collections[-1].get_paths()[0].vertices
    assert np.ptp(edge[edge[:, 0] == 1, 1]) == pytest.approx(2 * 0.3, rel=1e-4)
    assert drawn(ax, "ignored")[1, 1] == pytest.approx(3 - 0.9, rel=1e-4)
    assert "68.27% band" in key(ax)


def test_a_band_with_estimated_noise_is_students():
    edge = plots.band(X, Y, PREDICTION, level=0.95, dof=2).collections[-1].get_paths()[0].vertices
    assert np.ptp(edge[edge[:, 0] == 1, 1]) == pytest.approx(2 * 0.3 * 4.30265, rel=1e-5)


def test_labels_stay_text_and_global_state_is_untouched():
    before = mpl.rcParams.copy()
    axes = plots.fit(X, Y, PREDICTION, 1 + 2 * X, x_label=r"$\bad{ to $", y_label="_y\x1b")
    assert axes._repr_png_().startswith(b"\x89PNG")
    assert (axes[1].get_xlabel(), axes[0].get_ylabel()) == (r"$\bad{ to $", r"_y\x1b")
    assert axes[1].lines[0].get_ydata().tolist() == pytest.approx([0.1, -0.1, -0.1, 0.1])
    assert mpl.rcParams.copy() == before


def test_a_fit_to_several_columns_is_drawn_against_the_fitted_values():
    axes = plots.fit(None, Y, None, 1 + 2 * X, y_label="load")
    assert axes[1].get_xlabel() == "fitted load"
    assert drawn(axes[0], "fit").tolist() == [[1, 1], [7, 7]]


def test_very_many_points_become_a_map_that_keeps_an_outlier():
    x = np.linspace(0, 3, 200_000)
    y = 1 + 2 * x + np.random.default_rng(0).normal(size=len(x))
    y[777] = 90
    top, bottom = plots.fit(x, y, PREDICTION, 1 + 2 * x, sigma=1)
    assert top.collections[0].get_array().sum() == len(x)
    assert top.get_ylim()[1] > 90
    assert max(len(line.get_xdata()) for line in (*top.lines, *bottom.lines)) < 100


def test_given_axes_are_used():
    axes = Figure().subplots(1, 2)
    assert plots.band(X, Y, PREDICTION, ax=axes[0]) is axes[0]
    assert axes[0].get_legend() is not None
    assert not axes[0].figure.legends
    with pytest.raises(ValueError, match="must hold 2 axes"):
        plots.fit(X, Y, PREDICTION, Y, axes=axes[:1])


def test_marimo_shows_axes_and_arrays_of_them():
    from marimo._output.formatting import try_format

    with mpl.rc_context():
        for result in plots.new_axes(), plots.new_axes(2), plots.new_axes(2).figure:
            assert "image/png" in "".join(map(str, vars(try_format(result)).values()))


def test_a_marginal_has_each_school_in_its_colour():
    exact = bw.analytic.lifetime([1, 2, 3, 6])
    ax = plots.marginal(exact, "tau", exact.posterior.chains(seed=1))
    x, height = drawn(ax, "likelihood").T
    assert x[height.argmax()] == pytest.approx(3, abs=0.05)
    assert drawn(ax, "profile interval")[:, 0] == pytest.approx([1.89086, 5.17577], abs=1e-3)
    colours = {line.get_label(): line.get_color() for line in ax.lines}
    assert colours["exact posterior"] == plots.BAYESIAN
    assert colours["likelihood, scaled"] == plots.FREQUENTIST


def test_the_likelihood_is_profiled_and_not_sliced():
    x, height = drawn(plots.marginal(bw.analytic.line(X + 10, Y, 0.5), "slope"), "likelihood").T
    assert height == pytest.approx(stats.norm(2, 0.22361).pdf(x), abs=0.01)


def test_missing_answers_are_said():
    exact = bw.analytic.lifetime([1, 2, 3, 6])
    none = replace(
        exact,
        mle=Estimate.missing("mle", ["tau"], "not_converged"),
        posterior=Posterior.missing("posterior", ["tau"], "improper"),
    )
    assert plots.marginal(none).texts[0].get_text() == "no MLE\nimproper posterior"
    with pytest.raises(ValueError, match="no parameter 'mu'; there are tau"):
        plots.marginal(exact, "mu")


@pytest.mark.parametrize("pair", [("intercept", "slope"), ("slope", "intercept")])
def test_contours_are_at_the_joint_level(pair):
    exact = bw.analytic.line(X + 10, Y, 0.5)
    half = np.sqrt(2.2957) * exact.mle.subset(pair).sd
    for of, words in ("likelihood", "68.27% joint"), ("posterior", "68.27% credible"):
        points = drawn(plots.contours(exact, *pair, of=of), words)
        assert (np.nanmax(points, 0) - np.nanmin(points, 0)) / 2 == pytest.approx(half, rel=0.04)


def test_a_corner_of_many_parameters_shows_some_and_their_true_regions():
    exact = bw.analytic.local_level(np.sin(np.arange(30)), 0.8, 0.4, 0, 2)
    draws = exact.posterior.chains(200, seed=2)
    axes = plots.corner(draws, exact, names=["level[3]", "level[4]"])
    top = np.nanmax(drawn(axes[1, 0], "68.27%")[:, 0]) - exact.posterior.value[3]
    assert top == pytest.approx(np.sqrt(2.2957) * exact.posterior.sd[3], rel=0.06)
    assert plots.traces(draws).figure.legends[0].get_title().get_text() == "5 of 30 parameters"


def test_heavy_tails_neither_stretch_a_corner_nor_inflate_its_histogram():
    rng = np.random.default_rng(3)
    ax = plots.corner({"a": rng.standard_cauchy((4, 1000, 2))})[0, 0]
    heights, edges, _ = ax.patches[0].get_data()
    assert max(np.abs(ax.get_xlim())) < 20
    assert heights @ np.diff(edges) == pytest.approx(np.ptp(stats.cauchy.cdf(edges)), abs=0.02)


def test_a_profile_and_traced_contours():
    x = np.linspace(1, 3, 21)
    estimate = Estimate(kind="mle", names=["a", "b"], value=np.array([2, 5]), cov=np.eye(2) / 9)
    ax = plots.profile(Profile("a", "mle", x, 9 * (x - 2) ** 2), estimate=estimate, level=0.95)
    assert drawn(ax, "95% level")[0, 1] == pytest.approx(3.8415, rel=1e-4)
    assert drawn(ax, "parabola")[0, 1] == pytest.approx(9)
    ax = plots.outlines({0.9: np.eye(3, 2)}, estimate, truth={"b": 4, "a": 1})
    assert drawn(ax, "90% joint").tolist() == [[1, 0], [0, 1], [0, 0], [1, 0]]
    assert drawn(ax, "truth").tolist() == [[1, 4]]


@pytest.mark.parametrize("truth", [2.3, "prior"])
def test_a_ladder_marks_every_miss(study, truth):
    made = study(truth=truth)
    made.estimates[4], made.intervals[4] = np.nan, np.nan
    ax = plots.ladder(made, "b", shown=50)
    marked = np.r_[drawn(ax, "misses")[:, 0], drawn(ax, "no interval")[:, 0]]
    assert sorted(marked - 1) == np.flatnonzero(~made.covered[:50, 1]).tolist()
    assert "(1 gave none)" in " ".join(key(plots.estimates(made)))


def test_estimates_from_counts_get_a_bar_each_and_no_gaussian(study):
    made = study(["p"], 0.1, estimates=np.repeat([0, 0.1, 0.2, 0.3], [140, 160, 80, 20])[:, None])
    ax = plots.estimates(made)
    heights, edges, _ = ax.patches[0].get_data()
    assert heights * np.diff(edges) == pytest.approx([0.35, 0.4, 0.2, 0.05])
    assert not any("Gaussian" in words for words in key(ax))


def test_a_study_with_no_estimates_still_draws(study):
    nothing = np.full((400, 2), np.nan)
    made = study(estimates=nothing, intervals=np.dstack([nothing] * 2), theory=None)
    assert list(plots.study_figures("mine", made)) == ["estimates", "intervals", "runs"]


def test_the_two_sensors_study_has_its_figures(study):
    made = study(["alpha[0]"], "prior", estimator="map", data={"y": np.eye(400, 2)})
    figures = plots.study_figures("two-sensors", made)
    assert list(figures) == ["estimates", "intervals", "pulls", "runs", "readings"]
    for words, sd in ("prior", 1), ("theory", np.hypot(1, 0.7)):
        x, height = drawn(figures["estimates"].axes[0], words).T
        assert height == pytest.approx(stats.norm(0, sd).pdf(x))
    assert all(figure._repr_png_() for figure in figures.values())


def test_scans_and_calibration(study, calibration):
    scan = Scan("a", np.array([1.0, 2.0]), (study(truth=1.0, sd=0.3), study(truth=2.0)))
    assert plots.scan(scan, "mse").lines[0].get_ydata().tolist() == scan.mse.tolist()
    assert "promised 68.27%" in key(plots.scan({"one": scan, "two": scan}))
    good, bad = plots.calibration(calibration)
    assert len(drawn(bad, "outside")) > 10
    assert not any("outside" in line.get_label() for line in good.lines)


def test_the_wald_intervals_exact_coverage():
    ax = plots.coverage(bw.analytic.binomial(3, 10), [0.1, 0.5], ["wald"], level=0.95)
    assert drawn(ax, "Wald")[0, 1] == pytest.approx(0.6497, abs=1e-4)


def test_the_founding_line_is_drawn_from_0_to_5():
    figures = plots.example_figures("straight-line", bw.examples.get("straight-line").exact())
    assert list(figures) == ["fit", "both-ways", "contours"]
    assert figures["fit"].axes[0].get_xlim() == (0, 5)


@pytest.mark.parametrize("name", bw.examples.EXAMPLES)
def test_every_example_has_a_picture_with_nothing_cut_off(name):
    exact = bw.examples.get(name).exact()
    draws = exact.posterior.chains(100, seed=1) if len(exact.posterior.names) == 3 else None
    picture = next(iter(plots.example_figures(name, exact, draws).values()))
    picture.draw_without_rendering()
    used = picture.get_tightbbox()
    assert picture.bbox_inches.padded(0.02).contains(*used.min)
    assert picture.bbox_inches.padded(0.02).contains(*used.max)
    assert all(ax.get_xlabel() and ax.get_ylabel() for ax in picture.axes)

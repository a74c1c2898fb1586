"""The figure to hand in."""

import io

import numpy as np
import pandas as pd
import pytest

import bothways as bw
from bothways.fitting.report.figures import caption_of

DECAY = b"t,U\ns,V\n0,4.02\n1,2.79\n2,2.15\n3,1.63\n4,99\n5,1.27\n6,1.5\n8,1.03\n"
USUAL = {"y": "U", "sigma": 0.05, "formula": "A*exp(-t/tau)+c", "exclude": [7, 9]}
EVENTS = pd.DataFrame({"t": np.random.default_rng(3).exponential(2, 600), "run": [1, 1, 2] * 200})
LIFETIME = {"x": "t", "formula": "exp(-t/tau)", "range": "0.1:9"}


def drawn(model, table, **options):
    result = bw.fit(model, table, exact_only=True, **options)
    axes = bw.plots.fit(result)
    axes.figure.savefig(io.BytesIO(), format="png", dpi=40)
    return result, *axes


def line(ax, words):
    return next(own.get_xydata().T for own in ax.lines if own.get_label() == words)


def key(ax):
    return {own.get_text() for own in ax.figure.legends[0].get_texts()}


def test_units_pulls_the_rival_and_the_result():
    result, top, bottom = drawn("curve", DECAY, versus="A*exp(-t/tau)", **USUAL)
    assert (bottom.get_xlabel(), top.get_ylabel(), bottom.get_ylabel()) == (
        "t (s)",
        "U (V)",
        "pull",
    )
    assert np.sum(bottom.lines[0].get_ydata() ** 2) == pytest.approx(result.least_squares.chi2)
    t, rival = line(top, "rival")
    amplitude, tau = result.rival.least_squares.value
    assert rival == pytest.approx(amplitude * np.exp(-t / tau))
    assert "left out (1 off the plot)" in key(top)
    assert top.get_ylim()[1] < 5
    assert "tau = 2.00 ± 0.10" in top.get_title("left")


def test_the_result_stays_above_the_axes_and_inside_the_figure():
    x = np.linspace(-1, 1, 40)
    table = pd.DataFrame({"x": x, "a long name " * 12: 1e-9 * np.sin(9 * x**2)})
    _, top, _ = drawn("polynomial", table, degree=14)
    top.figure.canvas.draw()
    written = top._left_title.get_window_extent()
    assert top.bbox.y1 < written.y0 < written.y1 <= top.figure.bbox.y1
    assert written.x1 <= top.figure.bbox.x1
    assert " more" in top.get_title("left")


def test_a_curve_is_smooth_on_a_log_axis():
    f = np.geomspace(1, 1e8, 17)
    table = pd.DataFrame({"x": f, "y": (1 + np.sin(f) / 50) / np.hypot(1, f / 30)})
    options = {"formula": "G/sqrt(1+(x/f0)^2)", "sigma": "2%", "log_x": True, "log_y": True}
    _, top, bottom = drawn("curve", table, **options)
    assert (top.get_yscale(), bottom.get_xscale(), bottom.get_yscale()) == ("log", "log", "linear")
    assert np.diff(np.log10(line(top, "fit")[0])).max() < 8 / 500


def test_a_log_axis_says_what_it_cannot_show():
    result, top, _ = drawn("curve", DECAY, log_x=True, **USUAL)
    assert "cannot show row 3, where t is not positive" in " ".join(result.notes)
    assert "1 of 6 points" in top.get_title("left")
    assert top.get_xlim()[0] > 0.5
    result, top, _ = drawn("line", DECAY, x="t", y="-U", log_y=True)
    assert top.get_yscale() == "linear"
    assert "nowhere positive" in " ".join(result.notes)


def test_names_and_labels_are_never_mathtext():
    table = pd.DataFrame({"$\\bad{$": [1, 2, 3] * 2, "y": [1, 2, 4, 2, 5, 6]})
    table["_"] = ["$\\no$"] * 3 + ["b"] * 3
    _, top, bottom = drawn("line", table, x="col1", y="y", by="_", share="slope", ylabel="$\\x{$")
    assert (top.get_ylabel(), bottom.get_xlabel()) == ("$\\x{$", "$\\bad{$")
    assert {" _ $\\no$", " _ b"} < key(top)


def test_outliers_are_ringed_in_both_panels():
    _, top, bottom = drawn("curve", DECAY, **USUAL | {"exclude": 7})
    assert line(top, "outlier").tolist() == [[6], [1.5]]
    assert line(bottom, "outlier")[0].tolist() == [6]


def test_several_columns_are_drawn_against_x():
    table = pd.DataFrame({"V": [1, 2, 4] * 2, "T": [250] * 3 + [400] * 3})
    table["p"] = 8.3 * table["T"] / table["V"] + np.sin(range(6))
    result, top, bottom = drawn("curve", table, x="V", y="p", formula="R*T/V")
    assert (bottom.get_xlabel(), {"T = 250", "T = 400"} < key(top)) == ("V", True)
    curve, gas = result.fitted_data.groups["T = 400"].prediction, result.least_squares.value[0]
    assert curve.value == pytest.approx(gas * 400 / curve.x)
    table["T"] += np.arange(6)
    result, top, _ = drawn("curve", table, x="V", y="p", formula="R*T/V")
    assert line(top, "fit at each row") == pytest.approx(np.array([table["V"], result.fitted]))
    assert drawn("linear", table, x=["V", "T"], y="p")[2].get_xlabel() == "fitted p"
    assert drawn("linear", table, x=["V", "T"], y="p", xlabel="mine")[2].get_xlabel() == "mine"


@pytest.mark.parametrize("more", [{}, {"share": "tau"}, {"log_x": True, "log_y": True}])
def test_each_groups_histogram_and_curve_hold_its_events(more):
    result, top, _ = drawn("density", EVENTS, by="run", **LIFETIME, **more)
    assert {"run 1", "run 2"} < key(top)
    for run, own in enumerate(result.fitted_data.groups.values(), 1):
        count = len(EVENTS.query(f"run == {run} and 0.1 < t < 9"))
        assert own.y @ np.diff(own.edges) == pytest.approx(count)
        assert np.trapezoid(own.prediction.value, own.prediction.x) == pytest.approx(count, 1e-4)


def test_one_event_in_a_thin_tail_has_no_huge_pull():
    table = pd.DataFrame({"t": [*EVENTS["t"], 20]})
    data = bw.fit("density", table, exact_only=True, **LIFETIME | {"range": "0:20"}).fitted_data
    assert data.fitted[-1] < 0.02
    assert 2 < data.pulls[-1] < 3.5


def test_the_caption_names_the_method():
    assert "least-squares fit" in caption_of(bw.fit("curve", DECAY, exact_only=True, **USUAL))
    page = bw.fit("density", EVENTS, exact_only=True, **LIFETIME).html()
    assert "A histogram of the events and the maximum-likelihood fit" in page
    assert "least squares" not in page.lower().replace("-", " ")


def test_separate_fits_get_one_figure_together(tmp_path):
    table = pd.DataFrame({"x": [1, 2, 3] * 2, "y": [1, 2, 4, 2, 5, 6], "run": [*"aaabbb"]})
    bw.fit("curve", table, formula="k*x", by="run", exact_only=True, plots=tmp_path)
    assert {own.name for own in tmp_path.iterdir()} == {"a", "b", "fit.pdf", "fit.png"}


@pytest.mark.parametrize("sigma", [None, 0.2])
def test_a_mean_is_drawn_at_the_mean(sigma):
    result, top, _ = drawn("gaussian", b"y\n1.1\n1.2\n1.4\n1.0\n", sigma=sigma)
    assert result.fitted == pytest.approx([1.175] * 4)
    assert line(top, "fit")[1] == pytest.approx(1.175)


def test_a_log_axis_reaches_a_prediction():
    options = USUAL | {"formula": "A*exp(-t/tau)", "at": 12, "log_y": True}
    result, top, _ = drawn("curve", DECAY, **options)
    assert top.get_ylim()[0] < result.predict([12]).value[0] < 0.3


def test_a_residual_s_error_includes_that_of_x():
    x = np.arange(8.0)
    y = 1 + 2 * x + np.random.default_rng(1).normal(0, 0.6, len(x))
    result = bw.fit("line", pd.DataFrame({"x": x, "y": y}), sigma=0.2, x_sigma=0.3, seed=1)
    assert "improper" not in str(result)
    wanted = np.hypot(0.2, 0.3 * result.least_squares["slope"].value)
    for own in result, result.analytic:
        bars = np.array(bw.plots.residuals(own).containers[0].lines[2][0].get_segments())
        assert np.ptp(bars[:, :, 1], axis=1) / 2 == pytest.approx(wanted)

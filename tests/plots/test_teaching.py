import io

import numpy as np
import pytest
from matplotlib.image import imread

import bothways as bw
from bothways import plots

LINE = bw.examples.get("straight-line").exact()


def test_a_sweep_marks_the_setting_on_each_curve():
    curves = {"rising": ([2, 4, 8], plots.BAYESIAN), "level": (3, plots.FREQUENTIST)}
    ax = plots.sweep([1, 2, 3], curves, at=2.5)
    assert [line.get_ydata()[0] for line in ax.lines if line.get_marker() == "o"] == [6, 3]


def test_intervals_keep_their_names_and_their_schools():
    ax = plots.intervals({"$exact$": [0.2, 0.7]}, {"credible": [0.3, 0.6]}, naive={"Wald": [0, 0]})
    assert [text.get_text() for text in ax.texts] == ["Wald", "$exact$", "credible"]
    assert [line.get_color() for line in ax.lines[1:3]] == [plots.FREQUENTIST, plots.BAYESIAN]
    assert list(ax.lines[1].get_xdata()) == [0.2, 0.7]


def test_a_limit_is_shaded_up_to_its_quantile():
    ax = plots.limit(bw.analytic.signal_over_background(0, 3).posterior, 8)
    assert ax.collections[0].get_paths()[0].vertices[:, 0].max() == pytest.approx(np.log(10))


def test_accept_reject_separates_the_points():
    trials = bw.analytic.quadratic_density.accept_reject(70, 0.4, 0.6, seed=1)
    kept, rejected = plots.accept_reject(trials).lines
    assert list(kept.get_xdata()) == list(trials.events)
    assert len(rejected.get_xdata()) == len(trials.x) - 70


def test_stuck_draws_leave_the_exact_posterior_in_view():
    draws = {name: 1e-9 * own for name, own in LINE.posterior.chains(300, seed=1).items()}
    traces, histogram, _ = plots.sampler(draws, LINE.posterior, "slope", against="intercept")
    assert np.ptp(traces.get_ylim()) < 1e-8
    assert histogram.lines[0].get_ydata().max() > histogram.get_ylim()[1] / 4
    assert histogram.patches[0].get_label() == "all draws, cut off at the top"


def test_a_quick_picture_keeps_everything_on_the_page():
    draws = LINE.posterior.chains(300, seed=1)
    axes = plots.sampler(draws, LINE.posterior, "slope", against="intercept")
    assert list(axes[0].lines[0].get_ydata()) == list(draws["slope"][0, :200])
    pixels = imread(io.BytesIO(plots.quick_png(axes, dpi=100)))
    assert pixels.shape[:2] == (400, 900)
    page, key = axes.figure.bbox, axes.figure.legends[0].get_window_extent()
    boxes = [ax.get_tightbbox() for ax in axes]
    assert all(page.contains(*box.p0) and page.contains(*box.p1) for box in [*boxes, key])
    assert not any(key.overlaps(box) for box in boxes)
    assert not boxes[0].overlaps(boxes[1])


def test_a_derived_quantity_with_a_formula_has_its_exact_posterior_drawn():
    exact = bw.analytic.ratio(10, 1, 4, 1)
    lines = {line.get_label(): line for line in bw.plots.marginal(exact, "ratio").lines}
    x, density = lines["exact posterior"].get_data()
    assert np.allclose(density, exact.posterior.pdf("ratio", x))
    assert np.trapezoid(density, x) > 0.95

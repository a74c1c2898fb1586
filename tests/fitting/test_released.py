"""What release 0.1.0 saved for `files/read/clean.csv` must always open and run."""

import runpy

import numpy as np
import pytest
import xarray as xr

import bothways as bw


@pytest.fixture(scope="module")
def exact(shared):
    columns = {"x": "t", "y": "U", "sigma": "dU"}
    return bw.fit("line", shared / "files/read/clean.csv", **columns, exact_only=True).analytic


def test_saved_draws_are_checked_summarised_and_drawn(shared, exact):
    with xr.open_datatree(shared / "released/draws-0.1.0.nc") as draws:
        assert bw.check(draws, exact).verdict == "agree"
        summary = bw.summarise(draws)
        drawn = bw.plots.corner(draws, exact), bw.plots.contours(exact, draws=draws)
    assert summary.names == ["intercept", "slope"]
    assert np.all(np.abs(summary.value - exact.posterior.value) < 0.1 * exact.posterior.sd)
    for axes in drawn:
        axes.figure.draw_without_rendering()
        assert "intercept" in [own.get_xlabel() for own in axes.figure.axes]


def test_a_reports_script_runs(shared, exact):
    made = runpy.run_path(str(shared / "released/report-script-0.1.0.py"))
    for estimate in made["mle"], made["mode"]:
        assert estimate.value == pytest.approx([-0.414891, 0.468339], abs=1e-6)
    assert bw.check(made["draws"], exact).verdict == "agree"
    assert made["posterior"].sd == pytest.approx(exact.posterior.sd, rel=0.1)

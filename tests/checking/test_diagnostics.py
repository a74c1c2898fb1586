import numpy as np
import pytest
from arviz_stats.base import array_stats

from bothways.checking import diagnose, summarise


@pytest.mark.parametrize("lag_one", [-0.3, 0, 0.6, 0.95])
@pytest.mark.parametrize("shape", [np.exp, np.round])
def test_the_diagnostics_are_arviz_own(normal_chains, lag_one, shape):
    draws = shape(normal_chains(lag_one, (4, 1001)))
    found = diagnose({"x": draws})
    assert found.r_hat[0] == pytest.approx(array_stats.rhat(draws), abs=1e-4)
    assert found.ess_bulk[0] == pytest.approx(array_stats.ess(draws, method="bulk"), rel=0.02)
    tail = array_stats.ess(draws, method="tail", prob=(0.05, 0.95))
    assert found.ess_tail[0] == pytest.approx(tail, rel=0.02)


def test_problems_name_only_the_parameters_that_have_them(normal_chains):
    wide = normal_chains() * np.array([[1], [1], [1], [3]])
    found = diagnose({"good": normal_chains(), "wide": wide})
    assert not found.reliable
    assert "R-hat is above 1.01 for wide," in found.problems[0]
    assert "good" not in " ".join(found.notes)
    assert "wide" in repr(found)
    assert diagnose({"good": normal_chains()}).notes == ()


def test_a_summary_has_the_moments_and_quantiles(line):
    draws = line.chains(seed=1)
    points, summary = draws["a"].reshape(-1, 2), summarise(draws)
    assert (summary.kind, summary.names) == ("posterior", line.names)
    assert summary.value == pytest.approx(points.mean(axis=0))
    assert summary.cov == pytest.approx(np.cov(points.T))
    assert summary.interval(0.9) == pytest.approx(np.quantile(points, [0.05, 0.95], axis=0).T)


def test_a_summary_keeps_the_narrow_direction(gaussian):
    exact = gaussian([-3.4e9, 2], [[3.8e8, 0], [-0.2236, 1.47e-10]])
    factor = summarise(exact.chains(seed=2)).factor
    assert abs(factor[1, 1]) == pytest.approx(1.47e-10, rel=0.06, abs=0)


@pytest.mark.filterwarnings("error")
def test_a_summary_of_broken_draws_says_so(normal_chains):
    broken = normal_chains()
    broken[0, 0] = np.inf
    summary = summarise({"bad": broken, "good": normal_chains(), "still": np.ones((4, 1000))})
    assert np.isnan([summary.value[0], summary.sd[0], *summary.interval()[0]]).all()
    assert summary.sd[1:] == pytest.approx([1, 0], abs=0.06)
    assert "bad are NaN or infinite" in summary.notes[0]
    assert "too short" in summarise({"x": [[2.5]]}).notes[0]

import numpy as np
import pytest
from scipy import stats

from bothways.results import Tail


def test_ties_failures_and_the_observed_data_count_as_extreme():
    tail = Tail.of([0.3, 2.7 - 1e-9, 2.69, np.nan, np.inf, 5.0, 1.0], 2.7)
    assert (tail.n, tail.extreme, tail.failed) == (7, 3, 1)
    assert tail.p_value == 5 / 8
    assert "1 gave no statistic" in tail.remarks()[0]
    assert "is 0.5." in tail.remarks()[0]


def test_a_p_value_is_never_zero():
    assert str(Tail.of(np.zeros(999), 8.0)) == "at most 0.001"


def test_the_error_is_the_spread_between_runs():
    runs = np.random.default_rng(3).chisquare(1, (2000, 400))
    tails = [Tail.of(run, 2.3) for run in runs]
    p_values = [tail.p_value for tail in tails]
    assert np.mean(p_values) == pytest.approx(stats.chi2.sf(2.3, 1), abs=0.005)
    assert np.mean([tail.error for tail in tails]) == pytest.approx(np.std(p_values), rel=0.08)

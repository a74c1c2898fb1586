from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import bothways as bw
from bothways.checking import check, check_stated

SHAPES = {
    "Student": stats.t(3, 1.7e9, 0.3),
    "inverse gamma": stats.invgamma(3.5, scale=12),
    "lognormal": stats.lognorm(1.5, scale=1e-19),
    "a spike at zero": stats.gamma(0.05),
    "a spike at each end": stats.beta(0.3, 0.2),
    "uniform": stats.uniform(-3, 0.7),
}


def stating(single, distribution, shift=0.0, stretch=1.0):
    mean, sd = distribution.mean(), distribution.std()
    value, cov = np.array([mean + shift * sd]), np.array([[(stretch * sd) ** 2]])
    return replace(single(distribution), value=value, cov=cov)


@pytest.mark.parametrize("shape", SHAPES)
def test_moments_are_held_to_the_cdf_whatever_its_shape(single, shape):
    def failed(**fault):
        result = check_stated(stating(single, SHAPES[shape], **fault))
        assert not result.not_run
        return {row.statistic for row in result.failures}

    assert not failed()
    assert failed(shift=0.02) == {"stated mean"}
    assert failed(stretch=1.05) == {"stated sd"}


def test_a_moment_that_rests_on_the_far_tail_is_said_not_to_be_checked(single):
    result = check_stated(stating(single, stats.t(2.01)))
    assert not result.failures
    assert result.not_run == ("stated sd of x",)


def test_right_draws_do_not_excuse_wrong_stated_moments(line):
    result = check(line.chains(seed=1), replace(line, value=line.value + 50, cov=100 * line.cov))
    assert result.verdict == "disagree"
    assert result.reasons[0].startswith(
        "For the stated mean of a[1], the exact side gives 50.8 but"
    )
    assert {"stated mean", "stated sd"} <= {row.statistic for row in result.failures}


@pytest.mark.parametrize("rows", [5, 6, 12])
def test_heavy_tailed_correlations_raise_no_false_alarm(rng, rows):
    exact = bw.analytic.line(3 + np.arange(rows), rng.normal(size=rows)).posterior
    for _ in range(30):
        assert check_stated(exact, points=exact.draw(4000, rng)).verdict == "agree"

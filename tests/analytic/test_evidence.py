"""The evidence at the extremes. Each example's is held to its model in `test_collection`."""

import mpmath
import numpy as np
import pytest
from scipy import stats

import bothways as bw

X, Y = np.arange(4.0), np.array([1.1, 2.9, 4.9, 7.1])


def test_a_line_under_gaussian_priors():
    line = bw.analytic.line(X, Y, 0.5, prior_mean=[0, 0], prior_cov=9 * np.eye(2))
    priors = dict.fromkeys("ab", "Normal(0, 3)")
    curve = bw.analytic.curve("a + b*x", {"x": X}, Y, 0.5, priors=priors)
    assert [line.log_evidence, curve.log_evidence] == pytest.approx([-6.354231] * 2, abs=1e-6)
    assert "ln p(data) = -6.354" in str(line)


@pytest.mark.parametrize("x", [X + 1.7e9, np.full(4, 2.5)], ids=["far", "all alike"])
def test_columns_that_are_nearly_alike(x):
    found = bw.analytic.line(x, Y, 0.5, prior_mean=[0, 0], prior_cov=1e24 * np.eye(2))
    with mpmath.workdps(100):
        design, y = mpmath.matrix([[1, own] for own in x]), mpmath.matrix(Y.tolist())
        cov = design * design.T * mpmath.mpf(1e24) + mpmath.eye(4) / 4
        twice = (y.T * cov**-1 * y)[0] + mpmath.log(mpmath.det(2 * mpmath.pi * cov))
    assert found.log_evidence == pytest.approx(-float(twice) / 2, abs=1e-8)


@pytest.mark.parametrize("prior", [(1, 1), (0.5, 0.5), (2.3, 40), (1e-3, 1e-3)])
@pytest.mark.parametrize(("k", "n"), [(0, 7), (7, 7), (3, 12), (4e11, 1e12), (1e14, 1e14)])
def test_a_proportion(k, n, prior):
    with mpmath.workdps(60):
        a, b = map(mpmath.mpf, prior)
        chance = mpmath.binomial(n, k) * mpmath.beta(k + a, n - k + b) / mpmath.beta(a, b)
    found = bw.analytic.binomial(k, n, prior).log_evidence
    assert found == pytest.approx(float(mpmath.log(chance)), abs=1e-7)


@pytest.mark.parametrize("count", [0, 9, 10**7])
def test_a_rate(count):
    expected = stats.nbinom.logpmf(count, 0.7, 1e-3 / (1e-3 + 2.5))
    found = bw.analytic.poisson([count], 2.5, (0.7, 1e-3)).log_evidence
    assert found == pytest.approx(expected, abs=1e-6)


def test_there_is_none_if_any_prior_is_improper():
    """Unknown noise has the prior 1/sigma, and each true x of York's line a flat one."""
    prior = {"prior_mean": [0, 0], "prior_cov": np.eye(2)}
    assert bw.analytic.line(X, Y, **prior).log_evidence is None
    assert bw.analytic.line(X, Y, 0.5, x_sigma=0.1, **prior).log_evidence is None
    assert bw.analytic.poisson([3], prior=(0, 2)).log_evidence is None

"""Problems with parameters that are profiled or integrated out."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import bothways as bw

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

PAIRS = np.array(bw.examples.get("pairs").arguments()["y"])


def unsampled(problem, *arguments):
    """The exact solution, once PyMC's densities and optima have been held to it."""
    exact = getattr(bw.analytic, problem)(*arguments)
    comparison = bw.compare(getattr(bw.models, problem)(*arguments), exact, sampler=None, seed=1)
    assert comparison.verdict == "agree", comparison
    return exact


def test_on_off_has_li_and_mas_significance_and_the_posterior():
    exact = bw.analytic.on_off(15, 40, 0.2)
    assert "1.97072 σ" in str(exact)
    signal = exact.posterior["signal"]
    assert_allclose([signal.value, signal.sd], [7.9637, 4.0580], atol=5e-5)
    assert_allclose(exact.significance**2, exact.mle.profile("signal", [0]).deviance)
    assert_allclose(exact.p_value, stats.binomtest(15, 55, 1 / 6, "greater").pvalue)
    assert_allclose(bw.analytic.on_off(40, 15, 5).significance, -exact.significance)
    known = bw.analytic.signal_over_background(15, 8).mle.interval(0.9)[0]
    assert_allclose(exact.known_background(0.9), known)


@pytest.mark.parametrize("counts", [(15, 40, 0.2), (3, 40, 0.7), (6, 0, 1.3), (0, 9, 0.4)])
def test_on_off_against_a_grid(counts):
    (on, off, ratio), exact = counts, bw.analytic.on_off(*counts)
    s, b = np.linspace(0, 60, 601), np.linspace(0, 100, 1001)
    joint = stats.poisson.pmf(on, s[:, None] + ratio * b) * stats.poisson.pmf(off, b)
    for i, (x, other) in enumerate([(s, b), (b, s)]):
        density = integrate.simpson(joint, x=other, axis=1 - i)
        density /= integrate.simpson(density, x=x)
        assert_allclose(exact.posterior.pdf(i, x), density, atol=1e-4 * density.max())
    assert_allclose(exact.posterior["signal"].cdf(exact.upper_limit(0.9)), 0.9)


@pytest.mark.parametrize(
    ("counts", "best"),
    [
        ((0, 0, 1.3), [0, 0]),
        ((0, 40, 0.25), [0, 32]),
        ((15, 0, 0.2), [15, 0]),
        ((29, 100, 0.29), [0, 100]),
        ((1e6, 1e9, 1), [0, 5.005e8]),
    ],
)
def test_on_off_on_a_bound(counts, best):
    exact = unsampled("on_off", *counts)
    assert exact.mle.flags == {"at_bound"}
    assert_allclose(exact.mle.value, best)


def test_on_off_with_huge_counts():
    summed, integrated = (bw.analytic.on_off(1e5 + more, 9e4, 1.1).posterior for more in (0, 1))
    assert_allclose(integrated.interval(0.9), summed.interval(0.9), atol=1.01)
    huge = bw.analytic.on_off(1e14, 3e14, 0.3).posterior["signal"]
    assert_allclose((huge.value - 1e13) / huge.sd, 0, atol=1e-4)
    assert_allclose(huge.sd**2, 1.27e14, rtol=1e-4)
    # Deep in a deficit the posterior is exponential, with the rate 1 − on/(ratio·background).
    deficit = bw.analytic.on_off(1e14, 3e14, 1).posterior["signal"]
    assert_allclose([deficit.value, deficit.sd], 2, rtol=1e-5)


def test_pairs_has_three_estimates_of_sigma():
    exact = bw.analytic.pairs(pd.DataFrame(PAIRS))
    assert "MLE 0.351188, REML 0.496655, posterior mean 0.571771" in str(exact)
    restricted = bw.mle(bw.models.pairs(PAIRS), reml=True)
    assert_allclose([restricted.value, restricted.sd], [exact.reml.value, exact.reml.sd], 1e-5)
    squares = np.sum(np.diff(PAIRS) ** 2) / 2
    assert_allclose(
        squares / exact.reml["sigma"].interval(0.9) ** 2, stats.chi2.isf([0.05, 0.95], 6)
    )
    dense = bw.analytic.linear_gaussian(np.repeat(np.eye(6), 2, axis=0), PAIRS.ravel())
    for kind in "mle", "map", "posterior":
        ours, theirs = getattr(exact, kind), getattr(dense, kind)
        assert_allclose(ours.cov, theirs.cov, atol=1e-14)
        assert_allclose(ours.interval(0.9), theirs.interval(0.9))


def test_the_mle_of_many_pairs_is_sure_of_the_wrong_value():
    rng = np.random.default_rng(1)
    exact = bw.analytic.pairs(rng.normal(rng.normal(1e6, 9, (20_000, 1)), 0.7, (20_000, 2)))
    assert_allclose(exact.mle["sigma"].interval(), 0.7 / 2**0.5, rtol=0.03)
    assert_allclose(exact.posterior["sigma"].interval(), 0.7, rtol=0.03)
    theory = exact.theory({"mu": 0, "sigma": 0.7})
    assert_allclose(theory.mean[-1], 0.7 / 2**0.5, rtol=1e-4)
    assert theory.coverage("profile", 0.99)[-1] < 1e-12


def test_pairs_that_are_few_or_alike():
    one, two = bw.analytic.pairs(PAIRS[:1]).posterior, bw.analytic.pairs(PAIRS[:2]).posterior
    assert_allclose(one.value, [np.nan, np.inf])
    assert_allclose(one["mu[0]"].interval(0.5), PAIRS[0])
    assert np.isfinite(two.value).all()
    assert np.isinf(two.sd).all()
    alike = bw.analytic.pairs([(1.3, 1.3), (2.7, 2.7)])
    assert (alike.reml.flags, alike.posterior.flags) == ({"not_converged"}, {"improper"})


@pytest.mark.parametrize("side", ["models", "analytic"])
@pytest.mark.parametrize(
    ("problem", "arguments", "cause"),
    [
        ("on_off", (1.5, 3, 1), "on must be whole"),
        ("on_off", (1, -3, 1), "off must not be negative"),
        ("on_off", ([1, 2], 3, 1), "on must be one number"),
        ("on_off", (1, 3, 0), "ratio must be positive"),
        ("on_off", (1, 3, 1e9), "ratio must be between"),
        ("pairs", ([1.2, 3.4],), "a row of two readings"),
        ("pairs", (PAIRS.T,), r"it has shape \(2, 6\)"),
        ("pairs", ([(1, np.nan)],), r"y\[0, 1\] is nan"),
    ],
)
def test_bad_input_is_refused(side, problem, arguments, cause):
    with pytest.raises(bw.InputError, match=cause):
        getattr(getattr(bw, side), problem)(*arguments)

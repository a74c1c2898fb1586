"""Problems with parameters that are profiled or integrated out."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import bothways as bw
from bothways.checking import check_estimate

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


def test_the_dyestuff_files_against_lme4(shared):
    data = pd.read_csv(shared / "reference/groups/dyestuff.csv", comment="#")
    exact = unsampled("variance_components", data.Yield, data.Batch)
    assert_allclose(exact.mle.value[:3], [1527.5, 37.26035, 49.51010], rtol=1e-6)
    assert_allclose([exact.mle.sd[0], exact.mle.log_density], [17.6946, -163.66353], rtol=3e-6)
    # lme4 reads these off a spline.
    assert_allclose(exact.mle.interval(0.95)[1:3], [[12.1985, 84.0630], [38.2300, 67.6577]], 2e-4)
    assert_allclose(exact.mle["effect[A]"].value, -16.6282, rtol=1e-5)
    assert_allclose([exact.reml.sd[0], *exact.reml.value[1:3]], [19.3834, 42.00059, 49.51010], 1e-6)

    data = pd.read_csv(shared / "reference/groups/dyestuff2.csv", comment="#")
    exact = unsampled("variance_components", data.Yield, data.Batch)
    assert exact.mle.flags == exact.reml.flags == {"at_bound"}
    assert_allclose(
        [exact.mle.value[1:3], exact.reml.value[1:3]], [[0, 3.653231], [0, 3.715684]], 1e-6
    )
    assert "tau² -1.32191" in str(exact)
    f_test = stats.f_oneway(*(own for _, own in data.Yield.groupby(data.Batch)))
    assert_allclose(exact.anova[2:], f_test)


def uneven(spread=1.7, groups=7):
    rng = np.random.default_rng(1)
    index = rng.permutation(np.repeat(np.arange(groups), [1, 2, 9, 14, 3, 1, 5][:groups]))
    y = rng.normal(20, spread, groups)[index] + rng.normal(0, 0.8, len(index))
    return y, np.array(list("qwertyu"))[index]


@pytest.mark.parametrize(
    ("spread", "offset", "unit"), [(1.7, 1e9, 1), (900, 0, 1), (1.7, 0, 1e-12)]
)
def test_uneven_groups_on_both_sides(spread, offset, unit):
    y, group = uneven(spread)
    exact = unsampled("variance_components", offset + unit * y, group)
    restricted = bw.mle(bw.models.variance_components(offset + unit * y, group), reml=True)
    assert check_estimate(restricted, exact.reml).verdict == "agree"
    assert exact.mle.shown_names[3:5] == ["effect[e]", "effect[q]"]


@pytest.mark.parametrize("unit", [1e-27, 1e27])
def test_groups_are_sampled_at_any_scale(unit):
    y, group = uneven()
    arguments = unit * y, group
    model, exact = (side.variance_components(*arguments) for side in (bw.models, bw.analytic))
    assert bw.compare(model, exact, seed=1).verdict == "agree"


@pytest.mark.parametrize("groups", [2, 3, 4, 5])
def test_few_groups_lack_moments(groups):
    posterior = bw.analytic.variance_components(*uneven(groups=groups)).posterior
    assert posterior.flags == ({"improper"} if groups == 2 else set())
    assert (np.isfinite(np.delete(posterior.value, 2)) == (groups > 3)).all()
    assert (np.isfinite(np.delete(posterior.sd, 2)) == (groups > 4)).all()


def test_groups_with_no_noise():
    exact = bw.analytic.variance_components([0.1] * 3 + [0.7] * 3 + [0.3] * 3, list("aaabbbccc"))
    assert exact.mle.flags == exact.reml.flags == {"not_converged"}
    assert exact.posterior.flags == {"improper"}


def test_the_rats(shared):
    data = pd.read_csv(shared / "reference/groups/rats.csv", comment="#")
    exact = unsampled("pooled_proportions", data.tumours, data.rats)
    a, b = exact.mle["a"].value, exact.mle["b"].value
    assert_allclose([a, b], [2.34162, 14.1148], rtol=1e-5)
    assert_allclose(exact.posterior.value[[0, -1]], [0.14430, 0.21086], atol=1e-5)
    assert_allclose(exact.posterior["log_size"].value, 2.756, atol=5e-4)
    assert exact.posterior["a"].value == exact.posterior["b"].value == np.inf
    assert_allclose(
        exact.empirical_bayes["p[70]"].interval(0.9), stats.beta(a + 4, b + 10).interval(0.9)
    )


def test_rates_that_scatter_no_more_than_by_chance():
    k = np.array([5, 5, 6, 4, 5])
    exact = unsampled("pooled_proportions", k, 20)
    assert exact.mle.flags == {"not_converged"}
    assert_allclose(exact.mle["p"].value, 0.25)
    mu, size = np.linspace(0, 1, 801)[1:-1, None], np.exp(np.arange(-6, 24, 0.5))
    a, b = mu * size, (1 - mu) * size
    weights = stats.betabinom.pmf(k[:, None, None], 20, a, b).prod(axis=0) / np.sqrt(size)
    # Wider than the grid's step, so that the sum is smooth.
    cap = np.minimum(1, 1e5 / size)
    for q in 0.03, 0.4, 0.9:
        below = stats.beta.cdf(exact.posterior.quantile("p[2]", q), cap * a + 6, cap * b + 14)
        assert np.average(below, weights=weights) == pytest.approx(q, abs=1e-4)


def test_rates_whose_size_has_no_upper_end():
    mle = unsampled("pooled_proportions", [3, 8, 5, 9, 4, 7], 20).mle
    assert mle["log_size"].interval()[1] == mle["a"].interval()[1] == np.inf


def test_large_groups_with_one_rate_have_a_proper_posterior():
    k = np.random.default_rng(0).binomial(10**5, 0.3, (4, 12))
    for own in k:
        mu = bw.analytic.pooled_proportions(own, 10**5).posterior["mu"]
        assert_allclose(mu.value, own.mean() / 1e5, atol=1e-5)


def test_rates_that_are_all_or_nothing():
    exact = bw.analytic.pooled_proportions([0, 7, 0, 7], 7)
    assert (exact.mle.flags, exact.posterior.flags) == ({"not_converged"}, {"improper"})


def test_a_study_of_reml_says_so():
    study = bw.repeat(bw.models.pairs(PAIRS), {"mu": 0, "sigma": 0.7}, n=20, seed=1, reml=True)
    assert str(study).startswith("Restricted maximum likelihood")


@pytest.mark.parametrize("side", ["models", "analytic"])
@pytest.mark.parametrize(
    ("problem", "arguments", "cause"),
    [
        ("on_off", (1.5, 3, 1), "on must be whole"),
        ("on_off", (1, -3, 1), "off must not be negative"),
        ("on_off", ([1, 2], 3, 1), "on must be one number"),
        ("on_off", (1, 3, 0), "ratio must be positive"),
        ("on_off", (1, 3, 1e9), "ratio must be between"),
        ("variance_components", ([1, 2, 4], "aab"), "one label for each reading"),
        ("variance_components", ([1, 2, 4], [7, 7]), "lengths differ"),
        ("variance_components", ([1, 2, 4], [7, 7, 7]), "only one label"),
        ("variance_components", ([1, 2, 4], [7, 8, 9]), "needs a second reading"),
        ("variance_components", ([1, 2, 4], [7, 7, np.nan]), "missing labels"),
        ("variance_components", ([1, 2, 4], pd.array(["a", "a", None])), "missing labels"),
        ("pooled_proportions", ([3], 9), "only one group"),
        ("pooled_proportions", ([0, 1, 1], 1), "n is 1 in every group"),
        ("pooled_proportions", ([0, 0], 9), "k is 0 in every group"),
        ("pooled_proportions", ([3, 10], 9), "k must not exceed n"),
        ("pairs", ([1.2, 3.4],), "a row of two readings"),
        ("pairs", (PAIRS.T,), r"it has shape \(2, 6\)"),
        ("pairs", ([(1, np.nan)],), r"y\[0, 1\] is nan"),
    ],
)
def test_bad_input_is_refused(side, problem, arguments, cause):
    with pytest.raises(bw.InputError, match=cause):
        getattr(getattr(bw, side), problem)(*arguments)

"""Two proportions, two means, the multinomial and the correlation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats

import bothways as bw
from bothways.solvers.difference import Difference
from bothways.solvers.distributions import Normal, Student
from bothways.solvers.families import Beta

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

A, B = np.array([5.1, 4.9, 5.6, 5.8, 6.0, 5.4]), np.array([6.9, 4.8, 7.7, 8.1, 6.1])
SHARES = np.array([1e-7, 1e-3, 0.025, 0.3, 0.5, 0.8, 0.999])


@pytest.mark.parametrize("scale", [1e-9, 1e-3, 0.04, 1.3, 700])
def test_a_difference_of_cauchys_is_a_cauchy_and_of_gaussians_a_gaussian(scale):
    for pair, law in (
        ((Student(2, scale, 1), Student(5, 1.3, 1)), stats.cauchy(3, scale + 1.3)),
        ((Normal(2, scale), Normal(5, 1.3)), stats.norm(3, np.hypot(scale, 1.3))),
    ):
        found, x = Difference(*pair), law.ppf(SHARES)
        assert_allclose(found.cdf(x), SHARES, rtol=0, atol=1e-10)
        assert_allclose(law.cdf(found.ppf(SHARES)), SHARES, rtol=1e-6)
        assert_allclose(found.pdf(x), law.pdf(x), atol=1e-8 * law.pdf(3))
    many = law.rvs(1000, random_state=1)
    assert_allclose(found.cdf(many), law.cdf(many), rtol=0, atol=1e-8)
    assert_allclose(found.cdf([-np.inf, np.nan, np.inf]), [0, np.nan, 1])
    assert_allclose(found.ppf([0, 1, 2]), [-np.inf, np.inf, np.nan])


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.5), (0.05, 0.3), (2.5, 0.1), (0.001, 0.001)])
def test_a_difference_of_unbounded_densities(a, b):
    """Beta(a, 1) has the cdf xᵃ, so that the integral is a hypergeometric function."""
    found, d = Difference(Beta(a, 1), Beta(b, 1)), np.array([1e-6, 0.03, 0.6])

    def below(d):
        return 1 - (1 - d) ** a * (1 - special.hyp2f1(-b, 1, a + 1, 1 - d))

    assert_allclose(found.cdf(0), a / (a + b), rtol=0, atol=1e-8)
    assert_allclose(found.cdf(d), below(d), rtol=0, atol=1e-8)
    assert_allclose(found.pdf(d), (below(d * 1.0001) - below(d * 0.9999)) / (2e-4 * d), rtol=1e-5)


def test_seven_and_fourteen_of_twenty():
    exact = bw.analytic.two_proportions(pd.Series([7, 14], index=["a", "b"]), [20])
    assert_allclose([exact.fisher_p, exact.probability_better], [0.056161, 0.985317], atol=5e-7)
    assert "0.056161" in str(exact)
    assert "0.985317" in str(exact)


@pytest.mark.parametrize(
    ("k", "n"),
    [
        ([0, 5], [10, 12]),
        ([0, 0], [10, 3]),
        ([0, 9], [4, 9]),
        ([1, 1], [1, 1]),
        ([30, 17], [30, 21]),
        ([1, 0], [7, 400]),
        ([4000, 4300], [10000, 10007]),
    ],
)
def test_two_proportions_against_scipy_and_statsmodels(k, n):
    from statsmodels.stats.proportion import confint_proportions_2indep

    exact, k, n = bw.analytic.two_proportions(k, n), np.array(k), np.array(n)
    assert_allclose(exact.fisher_p, stats.fisher_exact([k, n - k]).pvalue, rtol=1e-9)
    for ours, theirs in (exact.wald, "wald"), (exact.newcombe, "newcomb"):
        expected = confint_proportions_2indep(k[1], n[1], k[0], n[0], theirs, alpha=0.1)
        assert_allclose(ours(0.9), np.clip(expected, -1, 1), atol=1e-12)
    # With whole shapes, a Beta's cdf is a binomial tail, and its average a beta-binomial one.
    better = stats.betabinom.cdf(k[1], n[1] + 1, k[0] + 1, n[0] - k[0] + 1)
    assert_allclose(exact.probability_better, better, rtol=0, atol=1e-9)
    for end in exact.mle["difference"].interval(0.9):
        first = np.linspace(max(0, -end), min(1, 1 - end), 20001)[:, None]
        heights = stats.binom.logpmf(k, n, np.clip(np.add(first, [0, end]), 0, 1)).sum(axis=1)
        deviance = 2 * (stats.binom.logpmf(k, n, k / n).sum() - heights.max())
        assert abs(end) == 1 or deviance == pytest.approx(stats.chi2.ppf(0.9, 1), abs=1e-4)
    assert ("at_bound" in exact.mle.flags) == any((k == 0) | (k == n))


@pytest.mark.parametrize("n", [10**9, 10**12, 10**15])
def test_two_proportions_of_huge_counts(n):
    exact = bw.analytic.two_proportions([0.3 * n, 0.3 * n + round(n**0.5)], n)
    law = stats.norm(round(n**0.5) / n, np.sqrt(0.42 / n))
    assert_allclose([exact.fisher_p / 2, 1 - exact.probability_better], law.cdf(0), rtol=3e-4)
    for own in exact.mle, exact.posterior:
        assert_allclose(own["difference"].interval(0.95), law.interval(0.95), rtol=3e-4)


def test_a_beta_of_huge_shapes_keeps_its_skew():
    law = Beta(2e9, 3e10)
    assert_allclose(special.betainc(2e9, 3e10, law.ppf(SHARES)), SHARES, rtol=2e-7)
    assert_allclose(law.cdf(law.ppf(SHARES)), SHARES, rtol=2e-7)
    assert_allclose(law.ppf(np.array([0, 1])), [0, 1])


def test_success_and_failure_change_places_under_a_prior_that_piles_up_at_the_bounds():
    none, every = (bw.analytic.two_proportions(k, [20, 5], (0.01, 0.01)) for k in ([0, 0], [20, 5]))
    assert 0.5 < none.probability_better == pytest.approx(1 - every.probability_better, abs=1e-9)
    assert none.map.flags == {"not_converged"}


def test_the_difference_of_two_like_bounds_has_an_interval():
    exact = bw.analytic.two_proportions([6, 6], 6)
    found = bw.mle(bw.models.two_proportions([6, 6], 6))["difference"]
    assert np.isnan(found.sd)
    assert_allclose(found.interval(), exact.mle["difference"].interval(), rtol=1e-4)


def test_welch_against_behrens_and_fisher():
    exact = bw.analytic.two_means(list(A), pd.Series(B))
    assert_allclose(exact.frequentist["difference"].interval(0.95), [-0.36022, 2.86688], atol=5e-6)
    assert_allclose(exact.posterior["difference"].interval(0.95), [-0.43738, 2.94405], atol=5e-6)
    assert_allclose(exact.frequentist.interval(0.9), exact.posterior.interval(0.9))


@pytest.mark.parametrize(("a", "b"), [(A, B), (A[:2], B[:2]), (A[:3], 1e4 * B), (A, A)])
def test_two_means_against_scipy(a, b):
    exact, welch = bw.analytic.two_means(a, b), stats.ttest_ind(b, a, equal_var=False)
    assert_allclose([exact.welch_p, exact.welch_dof], [welch.pvalue, welch.df])
    assert_allclose(exact.welch(0.9), welch.confidence_interval(0.9))
    assert_allclose(exact.pooled(0.9), stats.ttest_ind(b, a).confidence_interval(0.9))
    first, second = (stats.t(len(own) - 1, own.mean(), stats.sem(own)) for own in (a, b))
    end = exact.behrens_fisher(0.9)[0]
    below, _ = integrate.quad(lambda x: first.pdf(x) * second.cdf(x + end), -np.inf, np.inf)
    assert below == pytest.approx(0.05, abs=1e-8)
    assert np.isfinite(exact.posterior["difference"].value) == (len(a) > 2)
    assert np.isfinite(exact.posterior["difference"].sd) == (len(a) > 3)


def test_the_profile_of_a_difference_takes_the_better_of_two_ways_to_close_the_gap():
    mle, first = bw.analytic.two_means(A, B + 30).mle, np.linspace(0, 40, 400001)[:, None]
    misfit = sum(len(y) * np.log(np.mean((y - first) ** 2, 1) / y.var()) for y in (A, B + 30))
    assert_allclose(mle.profile("difference", [0]).deviance, misfit.min(), rtol=1e-8)


@pytest.mark.parametrize(("unit", "origin"), [(1e-120, 0), (1e120, 0), (1, 1e8)])
def test_two_means_in_any_unit(unit, origin):
    plain, moved = (
        bw.analytic.two_means(s * A + o, s * B + o) for s, o in ((1, 0), (unit, origin))
    )
    for kind in "frequentist", "mle", "map", "posterior":
        found, expected = (getattr(own, kind)["difference"].interval() for own in (moved, plain))
        assert_allclose(found / unit, expected, rtol=1e-6)


@pytest.mark.parametrize("prior", [1, 0.5, [2.5, 0.3, 1, 7, 1.5]])
def test_the_multinomial_against_scipy(prior):
    counts = np.array([9, 4, 2, 1, 0])
    exact, alpha = bw.analytic.multinomial(pd.Series(counts), prior), np.full(5, prior)
    law, posterior = stats.dirichlet(counts + alpha), exact.posterior
    assert_allclose([posterior.value, exact.succession], [law.mean()] * 2)
    assert_allclose(posterior.cov, law.cov())
    assert_allclose(exact.unseen, alpha[4] / (16 + alpha.sum()))
    margins = stats.beta(law.alpha, law.alpha.sum() - law.alpha)
    assert_allclose(posterior.interval(0.9).T, margins.interval(0.9))
    assert_allclose(exact.log_evidence, stats.dirichlet_multinomial.logpmf(counts, alpha, 16))
    points = law.rvs(4, random_state=1)
    assert_allclose(np.diff(posterior.log_density(points)), np.diff(law.logpdf(points.T)))
    assert posterior.log_density(1.01 * points).max() == -np.inf
    assert exact.map.flags == (
        {"not_converged"} if prior == 0.5 else {"at_bound"} if prior == 1 else set()
    )


def test_an_empty_cell_is_on_a_bound_and_the_others_keep_their_errors():
    mle = bw.analytic.multinomial([9, 0, 7]).mle
    assert mle.flags == {"at_bound"}
    assert_allclose(mle.cov[::2, ::2], stats.multinomial.cov(16, [9 / 16, 7 / 16]) / 16**2)
    assert np.isnan(mle.cov[1]).all()
    reach = np.exp(-stats.chi2.ppf(0.9, 1) / 32)
    assert_allclose(mle["p[1]"].interval(0.9), [0, 1 - reach])
    assert_allclose(bw.analytic.multinomial([16, 0]).mle["p[0]"].interval(0.9), [reach, 1])


def test_many_cells_and_huge_counts():
    counts = np.random.default_rng(1).poisson(2, 20_000)
    exact = bw.analytic.multinomial(counts)
    assert f"{np.sum(counts == 0):,} empty cells" in " ".join(str(exact).split())
    alone = bw.analytic.binomial(counts[7], counts.sum(), (1, len(counts) - 1))
    for kind in "mle", "posterior":
        assert_allclose(getattr(exact, kind).interval()[7], getattr(alone, kind).interval()[0])
    # Under a uniform prior, every way of sharing out the trials is as likely as any other.
    n = 4e14 + 3
    huge = bw.analytic.multinomial([1e14, 3e14, 3])
    assert_allclose(huge.log_evidence, -np.log((n + 1) * (n + 2) / 2), rtol=1e-9)


@pytest.mark.parametrize("estimator", ["mle", "map", "posterior"])
def test_the_theory_of_a_multinomial_is_the_sum_over_its_outcomes(estimator):
    truth, prior = np.array([0.5, 0.15, 0.35]), [1.5, 2, 4]
    outcomes = [(a, b, 4 - a - b) for a in range(5) for b in range(5 - a)]
    chances, runs = (
        stats.multinomial.pmf(outcomes, 4, truth),
        [bw.analytic.multinomial(own, prior) for own in outcomes],
    )
    theory, found = (
        runs[0].theory({"p": truth}, estimator),
        [getattr(run, estimator) for run in runs],
    )
    assert_allclose(theory.mse, chances @ np.square([own.value - truth for own in found]))
    low, high = np.moveaxis([own.interval(0.7) for own in found], 2, 0)
    assert_allclose(
        theory.coverage(found[0].interval_kind, 0.7), chances @ ((low <= truth) & (truth <= high))
    )
    with pytest.raises(bw.InputError, match="must add up to 1"):
        runs[0].theory({"p": 0.3})


def test_in_a_study_only_an_empty_cell_is_on_a_bound():
    example = bw.examples.get("multinomial")
    study = bw.repeat(example.model(), example.study.truth, n=200, seed=1, intervals="wald")
    p = study.estimates
    assert_allclose(study.errors, np.where(p > 0, np.sqrt(p * (1 - p) / 16), np.nan), rtol=0.02)


def correlated(r, n):
    """Pairs whose correlation is exactly r."""
    noise = np.random.default_rng(n).normal(size=(n, 2))
    u, v = np.linalg.qr(noise - noise.mean(axis=0))[0].T
    return 3 + 2 * u, -1 + 5 * (r * u + np.sqrt(1 - r * r) * v)


def chance_below(r, rho, n):
    """r/√(1 − r²) is (Z + χ₁·ρ/√(1 − ρ²))/χ₂, on n − 1 and n − 2 degrees of freedom."""
    z, weights = special.roots_hermitenorm(120)
    first, second = (
        np.where(z < 0, stats.chi.ppf(special.ndtr(z), dof), stats.chi.isf(special.ndtr(-z), dof))
        for dof in (n - 1, n - 2)
    )
    gaps = np.sinh(np.arctanh(r)) * second - np.sinh(np.arctanh(rho)) * first[:, None]
    return weights @ special.ndtr(gaps) @ weights / weights.sum() ** 2


def test_fishers_z():
    exact = bw.examples.get("correlation").exact()
    assert_allclose(exact.frequentist["rho"].interval(0.95), [0.12583, 0.92288], atol=5e-6)


@pytest.mark.parametrize(
    ("r", "n"), [(0.7, 10), (0, 5), (-0.3, 4), (0.85, 40), (-0.8, 41), (0.4, 30_000)]
)
def test_the_correlation_against_scipy_and_the_distribution_of_r(r, n):
    x, y = correlated(r, n)
    exact, pearson = bw.analytic.correlation(pd.Series(x), list(y)), stats.pearsonr(x, y)
    assert_allclose([exact.r, exact.p_value], [r, pearson.pvalue], atol=1e-12)
    assert_allclose(exact.fisher_z(0.9), pearson.confidence_interval(0.9))
    confidence = [chance_below(r, end, n) for end in exact.exact_interval(0.9)]
    credible = [chance_below(end, r, n) for end in exact.posterior["rho"].interval(0.9)]
    assert_allclose([confidence[::-1], credible], [[0.05, 0.95]] * 2, atol=1e-7)
    assert np.isfinite(exact.posterior.sd).tolist() == [n > 4] * 4 + [True]


def test_the_posterior_of_pairs_is_inverse_wishart():
    x, y = correlated(-0.6, 14)
    posterior, count = bw.analytic.correlation(x, y).posterior, 100_000
    cov = stats.invwishart(13, 13 * np.cov(x, y)).rvs(count, random_state=1)
    sigma, noise = np.sqrt(cov[:, [0, 1], [0, 1]]), np.random.default_rng(1).normal(size=(count, 2))
    mu = np.matvec(np.linalg.cholesky(cov / 14), noise) + np.array([x.mean(), y.mean()])
    for draws in np.c_[mu, sigma, cov[:, 0, 1] / sigma.prod(axis=1)], posterior.draw(count, 1):
        scaled = (draws - posterior.value) / posterior.sd
        assert_allclose(scaled.mean(axis=0), 0, atol=5 / count**0.5)
        assert_allclose(scaled.T @ scaled / count, posterior.correlation, atol=12 / count**0.5)


@pytest.mark.parametrize(("r", "n"), [(0, 4), (0.5, 4), (-0.9, 7), (1 - 1e-10, 6), (0.3, 100_000)])
def test_the_profiles_of_pairs_have_their_closed_forms(r, n):
    x, y = correlated(r, n)
    exact = bw.analytic.correlation(x, y)
    for level in 0.68, 0.997:
        found, alone = exact.mle.interval(level), bw.analytic.gaussian(y).mle.interval(level)
        assert_allclose(found[[1, 3]], alone, rtol=1e-6)
        deviance = 2 * n * np.log(np.cosh(np.arctanh(found[4]) - exact.z))
        assert_allclose(deviance, stats.chi2.ppf(level, 1), rtol=1e-3 if r > 0.99 else 1e-7)
    if abs(r) < 0.99:
        best = optimize.minimize_scalar(
            lambda rho: (n + 1) * np.log1p(-rho * r) - (n - 1) / 2 * np.log1p(-rho * rho),
            bounds=(-1, 1),
        )
        assert exact.map["rho"].value == pytest.approx(best.x, abs=1e-5)


@pytest.mark.parametrize(
    ("problem", "arguments", "cause"),
    [
        ("two_proportions", ([1, 2, 3], 9), "k must be two counts"),
        ("two_proportions", ([1, 2], [9, 9, 9]), "n must be one number, or one for each"),
        ("two_proportions", ([1, 12], 9), r"k must not exceed n, but k\[1\] is 12"),
        ("two_proportions", ([0, 2], [0, 9]), "n must be positive"),
        ("two_proportions", ([1.5, 2], 9), "k must be whole"),
        ("two_proportions", ([1, 2], 9, (0, 1)), "prior must be positive"),
        ("two_means", ([1.2], B), "a has too few values"),
        ("two_means", (A, [0.3, 0.1 + 0.2, 0.3]), "b must vary"),
        ("two_means", (A, [1, np.nan]), "b must be finite"),
        ("multinomial", ([4],), "counts has too few values"),
        ("multinomial", ([0, 0],), "counts must add up to between 1"),
        ("multinomial", ([4, -1],), "counts must not be negative"),
        ("multinomial", ([0.6, 0.4],), "counts must be whole"),
        ("multinomial", ([4, 1, 2], [1, 1]), "prior must be one number or one per cell"),
        ("multinomial", ([4, 1], 0), "prior must be positive"),
        ("correlation", (A[:3], B[:3]), "x has too few values: 3, where 4"),
        ("correlation", (A, B), "lengths differ"),
        ("correlation", (A, [2.2] * 6), "y must vary"),
        ("correlation", (A, 0.1 - 3 * A), "straight line, so r is -1"),
        ("correlation", (A + 1e12, 3 * A), "straight line, so r is 1"),
    ],
)
@pytest.mark.parametrize("side", [bw.analytic, bw.models])
def test_bad_input_is_refused_on_both_sides(side, problem, arguments, cause):
    with pytest.raises(bw.InputError, match=cause):
        getattr(side, problem)(*arguments)

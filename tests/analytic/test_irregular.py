"""Problems whose likelihood has a cliff, a pole or steps."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import bothways as bw


def test_jayness_intervals():
    exact = bw.analytic.guarantee(pd.Series([14, 12, 16], index=[7, 3, 5]))
    assert_allclose(exact.shortest_credible(0.9), [11.2325, 12], atol=5e-5)
    assert_allclose(exact.from_minimum(0.9), exact.posterior.shortest_interval(0.9)[0])
    assert exact.from_mean(0.9)[0] > 12
    assert "wholly above the least x, 12," in " ".join(str(exact.details()).split())
    assert (exact.mle.value, exact.mle.flags) == ([12], {"at_bound"})


@pytest.mark.parametrize(("n", "offset", "scale"), [(2, -40, 0.7), (7, 1e9, 30), (10**5, 0, 1e-9)])
def test_the_interval_from_the_mean_is_the_shortest_of_its_level(n, offset, scale):
    x = offset + np.random.default_rng(1).exponential(scale, n)
    exact, mean_wait = bw.analytic.guarantee(x, scale), stats.gamma(n, scale=scale / n)
    waits = x.mean() - exact.from_mean(0.8)
    assert_allclose(-np.diff(mean_wait.cdf(waits)), 0.8, rtol=1e-7)
    assert_allclose(*mean_wait.pdf(waits), rtol=1e-4)
    gap = stats.expon(scale=scale / n)
    assert_allclose(x.min() - exact.posterior.interval(0.8)[0], gap.interval(0.8)[::-1], rtol=1e-6)
    assert_allclose([x.min() - exact.unbiased, *exact.posterior.sd], gap.mean(), rtol=1e-6)
    assert stats.kstest(x.min() - exact.posterior.draw(2000, 1)[:, 0], gap.cdf).pvalue > 1e-4


def test_both_confidence_intervals_cover_and_one_is_sometimes_impossible():
    runs = [bw.analytic.guarantee(x, 2) for x in np.random.default_rng(1).exponential(2, (1000, 3))]
    for method in "from_mean", "from_minimum":
        low, high = np.transpose([getattr(run, method)(0.6) for run in runs])
        assert np.mean((low <= 0) & (high >= 0)) == pytest.approx(0.6, abs=0.05)
    impossible = np.mean([run.from_mean(0.6)[0] > run.x.min() for run in runs])
    assert impossible == pytest.approx(runs[0].chance_impossible(0.6), abs=0.04)


def test_one_failure_is_its_own_mean_and_minimum():
    exact = bw.analytic.guarantee(3.5, 2)
    assert_allclose(exact.from_mean(0.9), exact.from_minimum(0.9))
    assert exact.chance_impossible(0.9) == 0


@pytest.mark.parametrize(
    ("data", "expected", "flags", "shown"),
    [
        ((10, 1, 4, 1), [1.58267, 4.99706], set(), "[1.58, 5.00]"),
        ((10, 1, 1.5, 1), [2.7918, -21.6424], set(), "all but (-21.6, 2.8)"),
        ((20, 2, -0.15, 0.1), [432.849, -55.836], set(), "all but (-56, 433)"),
        ((0.3, 1, 0.5, 1), [-np.inf, np.inf], {"open_interval"}, "[-∞, ∞]"),
        ((10, 1, 0, 1), [5.00317, -5.00317], {"open_interval", "not_converged"}, "all but"),
        ((0, 1, 0, 1), [-np.inf, np.inf], {"open_interval", "not_identifiable"}, "[-∞, ∞]"),
    ],
)
def test_fiellers_three_forms_on_both_sides(data, expected, flags, shown):
    exact = bw.analytic.ratio(*data)
    for mle in exact.mle, bw.mle(bw.models.ratio(*data)):
        assert_allclose(mle["ratio"].interval(0.95), expected, rtol=2e-5)
        assert mle.derived.flags == flags
        assert np.isnan(mle["ratio"].value) == (data[2] == 0)
    assert shown in str(exact.details())


@pytest.mark.parametrize(
    "data", [(10, 1, 1.5, 1), (-3, 2, -0.2, 0.7), (2, 3, 0, 5), (0, 3, 0, 5), (4e9, 1, -2e-3, 1e-4)]
)
def test_the_posterior_of_a_ratio_against_quadrature(data):
    x, x_sigma, y, y_sigma = data
    posterior, shares = bw.analytic.ratio(*data).posterior, [0.01, 0.3, 0.6, 0.999]
    for share, r in zip(shares, posterior.quantile("ratio", shares), strict=True):

        def below(u, r=r):
            mu_y = y + y_sigma * u
            return stats.norm.pdf(u) * stats.norm.cdf(np.sign(mu_y) * (r * mu_y - x) / x_sigma)

        breaks = np.clip([-y / y_sigma, (x / r - y) / y_sigma], -9, 9)
        breaks = np.r_[breaks, breaks[1] + 8 * x_sigma / y_sigma / r * np.array([-1, 1])]
        found = integrate.quad(below, -9, 9, points=np.clip(breaks, -9, 9))[0]
        assert found == pytest.approx(share, abs=1e-7)
        step = 1e-6 * abs(r) * np.array([-1, 1])
        slope = np.diff(posterior.cdf("ratio", r + step)) / np.diff(step)
        assert_allclose(posterior.pdf("ratio", r), slope, rtol=1e-5)
    assert posterior.quantile("ratio", [0, 1]).tolist() == [-np.inf, np.inf]


def test_no_mean_of_a_ratio_is_shown_even_if_the_draws_seem_to_have_one():
    result = bw.compare(bw.models.ratio(10, 1, 9, 1), bw.analytic.ratio(10, 1, 9, 1), seed=1)
    assert result.verdict == "agree"
    for posterior in result.bayesian, result.pymc.posterior:
        assert np.isnan([posterior["ratio"].value, posterior["ratio"].sd]).all()


def test_a_study_gives_each_experiment_its_own_set_of_any_form():
    truth = {"mu_x": 1.2, "mu_y": 0.9}
    study = bw.repeat(bw.models.ratio(1, 1, 1, 1), truth, n=40, seed=1, follow="ratio")
    runs = [bw.analytic.ratio(x, 1, y, 1) for x, y, _ in study.estimates]
    expected = np.array([run.fieller() for run in runs])
    assert np.isinf(expected).any()
    assert (np.diff(expected) < 0).any()
    assert_allclose(np.arctan(study.intervals[:, 2]), np.arctan(expected), atol=2e-3)
    assert study.covered[:, 2].tolist() == [run.deviance(1.2 / 0.9) < 1 for run in runs]


def test_the_four_tanks():
    exact = bw.analytic.tank([19, 40, 42, 60], 1000)
    assert (exact.mle.value, exact.unbiased) == ([60], 74)
    assert exact.posterior.value == pytest.approx([88.2238], abs=5e-5)
    assert "[62, 94]" in str(exact)


@pytest.mark.parametrize(
    ("k", "m", "most"),
    [
        (1, 7, 10**6),
        (1, 10**5, 10**6),
        (2, 60, 10**6),
        (3, 3, 9),
        (40, 9000, 10**5),
        (4, 10**15 - 7, 10**15),
    ],
)
def test_the_posterior_of_a_size_against_its_terms(k, m, most):
    exact, above = bw.analytic.tank(m - np.arange(k), most), np.arange(most - m + 1)
    mass = np.cumprod(np.append(1, 1 - k / (m + above[1:])))
    mass /= mass.sum()
    sd = np.sqrt(mass @ (above - mass @ above) ** 2)
    assert_allclose([exact.posterior.value, exact.posterior.sd], [[m + mass @ above], [sd]], 1e-8)
    some = above[[0, 1, len(above) // 3, -1]]
    assert_allclose(exact.posterior.pdf(0, m + some), mass[some], 1e-7)
    assert_allclose(exact.posterior.cdf(0, m + some), mass.cumsum()[some], 1e-8)
    expected = m + np.searchsorted(mass.cumsum(), [0.05, 0.95])
    assert exact.posterior.interval(0.9)[0].tolist() == expected.tolist()


def test_a_huge_range_of_sizes_is_solved_on_one_side_and_refused_on_the_other():
    exact = bw.analytic.tank([19, 40, 42, 60], 1e9)
    # The limit as most grows: (m − 1)(k − 1)/(k − 2).
    assert exact.posterior.value == pytest.approx([88.5], rel=1e-8)
    assert exact.mle.likelihood_set("size").tolist() == list(range(60, 68))
    with pytest.raises(bw.InputError, match="more than 100,000"):
        bw.models.tank([19, 40, 42, 60], 1e9)


def test_a_series_that_is_too_long_for_pymc_is_refused_and_no_disagreement():
    model, exact = (side.change_point(np.arange(20_000) % 3) for side in (bw.models, bw.analytic))
    with pytest.raises(bw.InputError, match="too slow to fit"):
        bw.compare(model, exact)


@pytest.mark.parametrize(("k", "size"), [(1, 23), (3, 14), (5, 5)])
def test_the_tanks_estimates_and_intervals_over_every_possible_sample(k, size):
    largest, ways = np.unique(
        [max(s) for s in combinations(range(1, size + 1), k)], return_counts=True
    )
    runs, chances = [bw.analytic.tank(m - np.arange(k), 99) for m in largest], ways / ways.sum()

    def coverage(interval):
        low, high = np.transpose([interval(run) for run in runs])
        return chances @ ((low <= size) & (size <= high))

    theory, unbiased = runs[0].theory({"size": size}), np.array([run.unbiased for run in runs])
    assert_allclose(
        [chances @ largest, chances @ (largest - size) ** 2], [*theory.mean, *theory.mse]
    )
    assert chances @ unbiased == pytest.approx(size)
    assert theory.coverage("profile", 0.8) == pytest.approx(
        coverage(lambda r: r.mle.interval(0.8)[0])
    )
    lowest = np.append(chances.cumsum()[chances.cumsum() <= 0.2], 0).max()
    assert coverage(lambda run: run.exact_interval(0.8)) == pytest.approx(1 - lowest)
    central = (chances.cumsum() > 0.15) & (chances[::-1].cumsum()[::-1] > 0.15)
    assert coverage(lambda run: run.frequentist.interval(0.7)[0]) == pytest.approx(
        chances @ central
    )


def test_the_coal_mining_disasters_on_both_sides(shared):
    counts = pd.read_csv(shared / "reference" / "coal.csv")["disasters"]
    result = bw.compare(bw.models.change_point(counts), bw.analytic.change_point(counts), seed=1)
    assert result.verdict == "agree"
    for side in result.analytic, result.pymc:
        assert_allclose(side.mle.value, [41, 3.097561, 0.901408], atol=1e-6)
    assert_allclose(result.analytic.posterior.value, [40.07101, 3.064235, 0.922368], rtol=1e-6)
    assert "0.245020" in str(result.analytic.details())


@pytest.mark.parametrize(
    ("counts", "change", "flags"),
    [
        ([0] * 6, np.nan, {"not_identifiable", "at_bound"}),
        ([3] * 6, np.nan, {"not_identifiable"}),
        ([3, 5], 1, set()),
        ([0, 0, 0, 9, 7, 8], 3, {"at_bound"}),
        ([6, 1, 1, 1, 1, 6], 1, {"at_bound"}),
    ],
)
def test_a_change_that_is_certain_tied_or_not_there(counts, change, flags):
    result = bw.compare(bw.models.change_point(counts), bw.analytic.change_point(counts), seed=1)
    assert result.verdict == "agree"
    for side in result.analytic, result.pymc:
        np.testing.assert_equal((side.mle["change"].value, side.mle.flags), (change, flags))


@pytest.mark.parametrize(("n", "rate"), [(100_000, 3), (12, 1e6)])
def test_the_posterior_of_a_change_in_many_or_large_counts(n, rate):
    means = rate + 8 * np.sqrt(rate / n) * (np.arange(n) >= n // 3)
    counts, b = np.random.default_rng(1).poisson(means), 2 / rate
    exact, early = bw.analytic.change_point(counts, (2, b)), np.arange(1, n)
    shapes = 2 + np.array([counts.cumsum()[:-1], counts.sum() - counts.cumsum()[:-1]])
    rates = b + np.array([early, n - early])
    mass = special.softmax((special.gammaln(shapes) - shapes * np.log(rates)).sum(axis=0))
    assert_allclose(exact.posterior.value, [mass @ early, *(shapes / rates) @ mass], rtol=1e-6)
    ends = exact.posterior["late"].interval(0.9)
    assert_allclose(
        mass @ special.gammainc(shapes[1, :, None], np.outer(rates[1], ends)), [0.05, 0.95], 1e-5
    )


def test_the_errors_beside_a_discrete_parameter_have_all_their_digits():
    mode = bw.map_estimate(bw.models.change_point([1, 3], (0.5, 0.5)))
    assert_allclose(mode.sd, np.sqrt([0, 0.5, 2.5]) / 1.5, rtol=1e-7)
    assert mode.likelihood_set("change").tolist() == [1]


def test_an_end_that_is_a_hair_from_a_bound_is_found():
    model, exact = (side.change_point([0, 135], (1.2, 0.01)) for side in (bw.models, bw.analytic))
    low, _ = expected = exact.map["early"].interval(0.95)
    assert 2 * (1.01 * low - 0.2 - 0.2 * np.log(1.01 * low / 0.2)) == pytest.approx(3.841459)
    assert_allclose(bw.map_estimate(model)["early"].interval(0.95), expected, rtol=1e-5)


def test_draws_of_a_whole_number_that_are_a_little_wrong_are_caught():
    exact = bw.analytic.change_point([5, 6, 4, 0, 1, 0]).posterior
    draws, rng = exact.chains(seed=1), np.random.default_rng(1)
    assert bw.check(draws, exact).verdict == "agree"
    moved = np.where(rng.random((4, 1000)) < 0.1, 4, draws["change"])
    assert bw.check(draws | {"change": moved}, exact).verdict == "disagree"
    assert bw.check(draws | {"change": draws["change"] + 0.1}, exact).verdict == "disagree"


@pytest.mark.parametrize("sampler", ["nuts", "slice", "advi"])
def test_a_sampler_of_continuous_parameters_cannot_run_a_discrete_example(sampler):
    assert bw.bench(sampler, "tank").verdicts == {"tank": "cannot run"}


@pytest.mark.parametrize("side", [bw.models, bw.analytic])
@pytest.mark.parametrize(
    ("problem", "arguments", "cause"),
    [
        ("guarantee", ([],), "x has too few values"),
        ("guarantee", ([1, np.nan],), "x must be finite"),
        ("guarantee", ([1, 2], 0), "scale must be positive"),
        ("guarantee", ([1, 2], [1, 2]), "scale must be one number"),
        ("ratio", (10, 0, 4, 1), "x_sigma must be positive"),
        ("ratio", (10, 1, np.inf, 1), "y must be finite"),
        ("ratio", ([10, 11], 1, 4, 1), "x must be one number"),
        ("tank", ([3, 8, 3], 50), r"must not repeat.* serials\[2\] is 3"),
        ("tank", ([3, 8.5], 50), "serials must be whole numbers"),
        ("tank", ([0, 8], 50), "serials must start from 1"),
        ("tank", ([3, 80], 50), "serials must not exceed most"),
        ("tank", ([3, 8], 50.5), "most must be a whole number"),
        ("tank", ([3, 8], 1e18), "most must be at most"),
        ("change_point", ([3],), "counts has too few values"),
        ("change_point", ([3, -1],), "counts must not be negative"),
        ("change_point", ([3, 0.5],), "counts must be whole numbers"),
        ("change_point", ([3, 1], (1, 0)), "prior must be positive"),
    ],
)
def test_bad_input_is_refused(side, problem, arguments, cause):
    with pytest.raises(bw.InputError, match=cause):
        getattr(side, problem)(*arguments)

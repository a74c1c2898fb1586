import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from scipy import special, stats

import bothways as bw
from bothways.checking import check, combine, summarise
from bothways.results import Check

pytestmark = pytest.mark.filterwarnings("error")

UNIX_TIME = [-3.4e9, 2], [[3.8e8, 0], [-0.2236, 1.47e-10]]


def failed(result):
    return {row.statistic for row in result.failures}


@pytest.mark.parametrize("lag_one", [0, -0.7, 0.5])
@pytest.mark.parametrize(
    "distribution", [stats.norm(2.3, 0.4), stats.cauchy(), stats.expon(), stats.uniform(3, 2)]
)
def test_correct_chains_agree(single, normal_chains, distribution, lag_one):
    exact = single(distribution)
    for _ in range(5):
        draws = distribution.ppf(special.ndtr(normal_chains(lag_one, (4, 1500))))
        assert check({"x": draws}, exact).verdict == "agree"


@pytest.mark.parametrize("lag_one", [0, 0.6])
def test_distances_are_in_true_standard_errors(single, normal_chains, lag_one):
    exact = single(stats.norm())
    checks = [check({"x": normal_chains(lag_one)}, exact) for _ in range(150)]
    for statistic in "location", "spread":
        distances = [row.distance for c in checks for row in c.rows if row.statistic == statistic]
        assert np.std(distances) == pytest.approx(0.97, abs=0.25)


@pytest.mark.parametrize("scale", [1e-19, 0.3, 1e19])
def test_a_line_agrees_at_any_scale_and_offset(scale):
    x, y = 1.7e9 + np.arange(4), np.array([1.1, 2.9, 4.9, 7.1])
    for sigma in 0.5 * scale, None:
        exact = bw.analytic.line(x, scale * y, sigma)
        assert check(exact.posterior.chains(seed=3), exact).verdict == "agree"


def test_a_shift_is_named_with_its_size(line):
    draws = line.chains(seed=1)["a"] + 0.15 * line.sd * [1, -1]
    result = check({"a": draws}, line)
    assert result.verdict == "disagree"
    row = next(r for r in result.rows if (r.statistic, r.parameter) == ("location", "a[0]"))
    assert row.distance == pytest.approx(0.15 * np.sqrt(4000), abs=4)
    assert float(row.detectable.split()[-2]) == pytest.approx(row.limit / np.sqrt(4000), rel=0.2)
    assert "location of a[" in result.reasons[0]
    assert "standard errors" in result.reasons[0]


@pytest.mark.parametrize(("factor", "length"), [(0.85, 1000), (0.95, 25_000), (1.15, 1000)])
def test_a_wrong_spread_disagrees(line, factor, length):
    draws = line.value + factor * (line.chains(length, seed=2)["a"] - line.value)
    result = check({"a": draws}, line)
    assert result.verdict == "disagree"
    assert "spread" in failed(result)
    assert "location" not in failed(result)


def test_a_lost_correlation_disagrees(line, rng):
    draws = line.chains(seed=3)["a"]
    draws[..., 1] = rng.permuted(draws[..., 1], axis=1)
    result = check({"a": draws}, line)
    assert result.verdict == "disagree"
    assert "dependence" in failed(result)
    assert not failed(result) & {"location", "spread", "tails", "shape"}


def test_lost_dependence_is_seen_where_there_is_no_correlation(rng):
    exact = replace(bw.analytic.gaussian([4.1, 5.3, 4.8, 6.2, 5.0]).posterior, log_density=None)
    draws = exact.chains(seed=4)
    draws["sigma"] = rng.permuted(draws["sigma"], axis=1)
    assert "nonlinear dependence" in failed(check(draws, exact))


def test_the_narrow_direction_of_a_near_perfect_correlation_is_seen(gaussian):
    mean, factor = UNIX_TIME
    exact = gaussian(mean, factor)
    assert check(exact.chains(seed=5), exact).verdict == "agree"
    narrow = gaussian(mean, np.array(factor) * [1, 0.8])
    assert "conditional spread" in failed(check(narrow.chains(seed=5), exact))


def test_one_false_correlation_among_many_parameters_is_found(gaussian):
    exact, factor = gaussian(np.zeros(60), np.eye(60)), np.eye(60)
    assert check(exact.chains(seed=6), exact).verdict == "agree"
    factor[41, [17, 41]] = 0.28, 0.96
    result = check(gaussian(np.zeros(60), factor).chains(seed=6), exact)
    assert result.verdict == "disagree"
    assert "a[17] and a[41]" in result.reasons[0]


@pytest.mark.parametrize("shape", [stats.uniform(), stats.laplace(), stats.t(5), stats.gamma(6)])
def test_the_right_moments_with_the_wrong_shape_disagree(single, rng, shape):
    draws = (shape.rvs((4, 1000), rng) - shape.mean()) / shape.std()
    result = check({"x": draws}, single(stats.norm()))
    assert result.verdict == "disagree"
    assert failed(result) & {"shape", "tails"}


def test_one_wild_draw_disagrees(single, normal_chains):
    draws = normal_chains()
    draws[2, 500] = 1e300
    result = check({"x": draws}, single(stats.norm()))
    assert (result.verdict, failed(result)) == ("disagree", {"farthest draw"})


@pytest.mark.parametrize(("shift", "scale"), [(50, 1), (0, 1e-12), (1e300, 1e299)])
def test_grossly_wrong_independent_draws_disagree(line, normal_chains, shift, scale):
    draws = line.value + shift + scale * normal_chains(shape=(4, 1000, 2))
    assert check({"a": draws}, line).verdict == "disagree"


@pytest.mark.parametrize("shape", [(4, 25), (1, 100), (4, 3), (1, 1), (1000, 4)])
def test_few_draws_are_inconclusive(line, shape):
    assert check(line.chains(shape[1], shape[0], seed=7), line).verdict == "inconclusive"


def test_bad_mixing_wins_over_looking_wrong(single, normal_chains):
    exact = single(stats.norm())
    assert check({"x": normal_chains(0.99)}, exact).verdict == "inconclusive"
    result = check({"x": normal_chains(0.99) + 5}, exact)
    assert result.verdict == "inconclusive"
    assert "also look wrong" in " ".join(result.reasons)


@pytest.mark.parametrize("chains", [slice(1), slice(None)])
def test_stuck_chains_are_inconclusive(line, chains):
    draws = line.chains(seed=8)["a"]
    draws[chains] = line.value
    result = check({"a": draws}, line)
    assert result.verdict == "inconclusive"
    assert "stuck" in result.reasons[0]


def test_a_random_walk_that_misses_a_heavy_tail_is_not_called_wrong(single, rng):
    point, path = rng.standard_cauchy(80), []
    for _ in range(4000):
        proposal = point + 4.4 * rng.standard_normal(80)
        point = np.where(rng.random(80) * (1 + proposal**2) < 1 + point**2, proposal, point)
        path.append(point)
    exact = single(stats.cauchy())
    checks = [check({"x": run}, exact) for run in np.transpose(path).reshape(20, 4, -1)]
    assert all(one.verdict != "disagree" for one in checks)
    assert any("crawl" in one.reasons[0] for one in checks if one.reasons)


def test_one_long_chain_can_agree(line):
    result = check(line.chains(4000, 1, seed=9), line)
    assert result.verdict == "agree"
    assert "only one chain" in result.reasons[0]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_non_finite_draw_disagrees(line, bad):
    draws = line.chains(seed=10)
    draws["a"][1, 7, 1] = bad
    result = check(draws, line)
    assert result.verdict == "disagree"
    assert "a[1]" in result.reasons[0]


def test_a_draw_outside_the_support_disagrees_even_among_few(single):
    for exact in single(stats.expon()), bw.analytic.poisson([3]).posterior:
        draws = exact.chains(25, seed=11)
        draws[exact.names[0]][0, 3] = -1e-3
        result = check(draws, exact)
        assert result.verdict == "disagree"
        assert "1 of 100 draws" in result.reasons[0]


@pytest.mark.parametrize(("count", "verdict"), [(20, "agree"), (21, "inconclusive")])
def test_divergences_are_read_from_the_tree(line, count, verdict):
    groups = {
        "posterior": xr.Dataset({"a": (("chain", "draw", "i"), line.chains(seed=12)["a"])}),
        "sample_stats": xr.Dataset(
            {"diverging": (("chain", "draw"), np.arange(4000).reshape(4, -1) < count)}
        ),
    }
    result = check(xr.DataTree.from_dict(groups), line)
    assert result.verdict == verdict
    assert f"{count} of 4,000 draws diverged" in result.reasons[0]


@pytest.mark.parametrize(
    ("sd", "verdict"), [(0.1, "agree"), (8e-6, "agree"), (1e-6, "inconclusive")]
)
def test_draws_quantised_by_rounding(gaussian, sd, verdict):
    exact = gaussian([9192631770.3, 0.7], [[sd, 0], [0.2, 0.1]])
    draws = exact.chains(10_000, seed=13)["a"]
    draws[..., 0] += np.spacing(9192631770.3)
    assert check({"a": draws}, exact).verdict == verdict
    draws[..., 0] += 1.5 * sd
    assert check({"a": draws}, exact).verdict != "agree"


def test_mass_that_rounds_onto_a_bound_agrees(single):
    exact = single(stats.beta(3, 0.1))
    draws = exact.chains(seed=14)
    assert np.mean(draws["x"] == 1) > 0.01
    assert check(draws, exact).verdict == "agree"


def test_the_same_draws_give_the_same_rows(line):
    draws = line.chains(seed=15)
    assert check(draws, line).rows == check(draws, replace(line)).rows


def test_an_exact_side_with_no_distribution_is_refused(line):
    improper = line.missing("posterior", line.names, "improper", "Flat prior.")
    with pytest.raises(ValueError, match="no posterior distribution"):
        check(line.chains(), improper)
    with pytest.raises(ValueError, match="exact must be"):
        check(line.chains(), summarise(line.chains()))
    with pytest.raises(ValueError, match="at most 2,000"):
        check(line.chains(), replace(line, names=[f"a[{i}]" for i in range(2001)]))


def test_combine_puts_the_gravest_first():
    agree, unsure, wrong = (
        Check(verdict=verdict, rows=(), reasons=(verdict,))
        for verdict in ("agree", "inconclusive", "disagree")
    )
    assert combine([agree, agree]).reasons == ("agree",)
    assert combine([agree, unsure]).verdict == "inconclusive"
    assert combine([agree, unsure, wrong]).reasons == ("disagree", "inconclusive", "agree")
    with pytest.raises(ValueError, match="empty"):
        combine([])


def test_checking_and_plotting_import_neither_pymc_nor_pyplot():
    code = (
        "import sys, bothways.checking, bothways.plots as plots; plots.new_axes()._repr_png_();"
        "sys.exit(bool({'pymc', 'pytensor', 'matplotlib.pyplot'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_narrow_draws_in_the_wrong_place_are_called_narrow(line):
    draws = line.value + 7 * line.sd + 1e-3 * (line.chains(seed=16)["a"] - line.value)
    result = check({"a": draws}, line)
    assert all(row.distance < 0 for row in result.failures if row.statistic.endswith("spread"))
    assert "the draws are shifted up. The same test fails for a[" in result.reasons[0]
    assert "the draws are too narrow" in result.reasons[1]

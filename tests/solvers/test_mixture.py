import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bothways as bw
from bothways.solvers.derived import derive
from bothways.solvers.laws import Betas, Dirichlets, Gammas, Gaussians, log_rising
from bothways.solvers.mixture import solve
from bothways.solvers.product import product
from bothways.solvers.quadrature import QuadratureError

LINE, POSITIVE = (-np.inf, np.inf), (0, np.inf)
LEVELS = np.array([1e-3, 0.025, 0.16, 0.43, 0.84, 0.975])

pytestmark = pytest.mark.filterwarnings("error")


def outer_only(log_density, bounds, **more):
    return solve(lambda p: log_density(*p.T), outer="abc"[: len(bounds)], bounds=bounds, **more)


def assert_marginal(found, name, known, atol=1e-4):
    """In units of its central width, which for a Gaussian is its sd."""
    x, unit = known.ppf(LEVELS), np.ptp(known.ppf([0.16, 0.84])) / 2
    assert_allclose(found.cdf(name, x), LEVELS, rtol=0, atol=atol / 3)
    assert_allclose(found.quantile(name, LEVELS)[1:], x[1:], rtol=0, atol=3 * atol * unit)
    assert_allclose(found.pdf(name, x), known.pdf(x), rtol=1e-3, atol=atol / unit)
    if np.isfinite(sd := known.std()):
        assert_allclose([found[name].value, found[name].sd], [known.mean(), sd], 0, atol * sd)


def assert_draws_fit(found):
    assert bw.check(found.chains(1000, 4, seed=3), found).verdict == "agree"


def regression(x, y):
    """Flat on a line's coefficients, and 1/sigma."""
    design = np.column_stack([np.ones(len(x)), x])
    best, (rss,), *_ = np.linalg.lstsq(design, y, rcond=0)
    factor, dof = np.linalg.inv(np.linalg.qr(design, mode="r")), len(x) - 2
    found = solve(
        lambda p: -(dof + 1) * np.log(p[:, 0]) - rss / (2 * p[:, 0] ** 2),
        lambda p: [Gaussians(np.tile(best, (len(p), 1)), factor * p[..., None])],
        outer=["sigma"],
        bounds=[POSITIVE],
        inner=["intercept", "slope"],
        names=["intercept", "slope", "sigma"],
    )
    return found, stats.t(dof, best[1], np.sqrt(rss / dof) * np.linalg.norm(factor[1]))


@pytest.mark.parametrize(
    "known",
    [
        stats.norm(3.2, 1.7),
        stats.norm(3e-19, 2e-20),
        stats.norm(3e19, 2e13),
        stats.t(2.2, 4.1),
        stats.t(3.5, -2e4, 0.03),
        stats.beta(0.5, 0.5),
        stats.beta(1.3, 0.1),
        stats.beta(4e5, 9e6),
        stats.gamma(0.05),
        stats.halfcauchy(scale=5),
        stats.lognorm(2),
        stats.uniform(2.1, 3.4),
        stats.expon(scale=1e-7),
        stats.gumbel_r(-40),
        stats.laplace(0.37),
        stats.weibull_max(1.7, 12),
    ],
    ids=lambda known: f"{known.dist.name}{known.args}",
)
def test_one_parameter_of_any_shape(known):
    found = outer_only(known.logpdf, [known.support()])
    assert abs(found.log_evidence) < 2e-5
    x = known.ppf(LEVELS[:-2])
    assert_allclose(found.cdf("a", x), LEVELS[:-2], atol=3e-5)
    assert_allclose(known.cdf(found.quantile("a", LEVELS[:-2])), LEVELS[:-2], atol=3e-5)
    assert_allclose(found.pdf("a", x), known.pdf(x), rtol=1e-3)
    assert_allclose(found.sd, known.std() if np.isfinite(known.mean()) else np.nan, rtol=1e-4)
    assert_allclose(found.quantile("a", [0, 1]), known.support())


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("dof", [1, 3, 40])
def test_correlated_heavy_tails(d, dof):
    shape = np.array([[4, 1.9, -30], [1.9, 1, -10], [-30, -10, 900]])[:d, :d]
    centre = np.array([7.1, -300, 0.4])[:d]
    found = solve(
        stats.multivariate_t(centre, shape, dof).logpdf, outer="abc"[:d], bounds=[LINE] * d
    )
    assert abs(found.log_evidence) < 1e-5
    for j in range(d):
        assert_marginal(found, "abc"[j], stats.t(dof, centre[j], np.sqrt(shape[j, j])))
    assert_allclose(found.cov, shape * dof / (dof - 2) if dof > 2 else np.nan, rtol=2e-4)


def test_a_funnel_of_three_parameters():
    x, y = np.array([0.2, 1.1, 2.3, 2.9, 4.4, 5.1, 6.6]), np.array([1, 3, 4.7, 7.9, 9, 12.2, 14])

    def log_density(a, b, c):
        return -8 * np.log(c) - np.sum((y - a[:, None] - b[:, None] * x) ** 2, 1) / (2 * c * c)

    found, (other, slope) = outer_only(log_density, [LINE, LINE, POSITIVE]), regression(x, y)
    assert_marginal(found, "b", slope)
    assert_allclose(found.interval(0.95), other.interval(0.95), atol=1e-4)
    assert_allclose(found.cov, other.cov, atol=1e-5)
    assert_draws_fit(found)


def test_a_thin_curved_ridge():
    found = outer_only(lambda a, b: -(a * a + 25 * (b - a * a) ** 2) / 2, [LINE, LINE])
    assert_allclose(found.cov, [[1, 0], [0, 2.04]], atol=2e-4)
    z, weights = np.linspace(-8, 8, 4001), stats.norm.pdf(np.linspace(-8, 8, 4001)) * 0.004
    for b in (-0.1, 0.3, 2.2):
        assert_allclose(found.cdf("b", b), weights @ special.ndtr(5 * (b - z * z)), atol=4e-5)
    a, b = found.draw(5000, seed=2).T
    assert stats.kstest(5 * (b - a * a), "norm").pvalue > 1e-4


def test_corners():
    first, second = stats.laplace(0.31, 1.3), stats.gamma(2.5)
    found = outer_only(lambda a, b: first.logpdf(a) + second.logpdf(b), [LINE, POSITIVE])
    assert_marginal(found, "a", first)
    assert_marginal(found, "b", second)


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize(("share", "place", "width"), [(0.3, 40, 2), (1e-5, -900, 30), (0.5, 4, 1)])
def test_a_second_mode_is_found_with_no_start(d, share, place, width):
    def log_density(points):
        near = stats.norm.logpdf(points, 0.7).sum(axis=1) + np.log1p(-share)
        return np.logaddexp(near, stats.norm.logpdf(points, place, width).sum(1) + np.log(share))

    found = solve(log_density, outer="abc"[:d], bounds=[LINE] * d)
    variance = 1 - share + share * width**2 + share * (1 - share) * (place - 0.7) ** 2
    assert_allclose(found.value, 0.7 + share * (place - 0.7), atol=1e-4 * np.sqrt(variance))
    assert_allclose(found.sd**2, variance, rtol=2e-4)
    x = found.quantile(d - 1, LEVELS)
    cdf = (1 - share) * stats.norm.cdf(x, 0.7) + share * stats.norm.cdf(x, place, width)
    assert_allclose(cdf, LEVELS, atol=3e-5)
    beyond = np.mean(found.draw(4000, seed=1)[:, 0] > 20)
    assert abs(beyond - share * (place > 20)) < 0.03


def with_others(log_density, bounds, d):
    """Beside a Gaussian and then a Gamma, which leave its marginal and its integral alone."""

    def joint(points):
        others = zip([stats.norm(3, 2), stats.gamma(2)], points.T[1:], strict=False)
        return log_density(points[:, 0]) + sum(own.logpdf(x) for own, x in others)

    return solve(joint, outer="abc"[:d], bounds=[bounds, LINE, POSITIVE][:d])


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize(
    ("known", "bounds"),
    [
        (stats.halfnorm(scale=1e-3), POSITIVE),
        (stats.invgamma(2.3), POSITIVE),
        (stats.truncnorm(-4, np.inf), LINE),
        (stats.truncnorm(30, np.inf, -30), POSITIVE),
        (stats.gamma(5e5, scale=1e3), POSITIVE),
        (stats.norm(1.7e9, 1e-3), LINE),
    ],
    ids=["at a bound", "heavy", "a distant wall", "off a bound", "narrow", "few digits"],
)
def test_a_hard_marginal(known, bounds, d):
    found = with_others(known.logpdf, bounds, d)
    assert abs(found.log_evidence) < 1e-4
    assert_allclose(
        [found.value[0], found.sd[0]], [known.mean(), known.std()], 0, 1e-4 * known.std()
    )
    x = known.ppf(LEVELS)
    assert_allclose(found.cdf("a", x), known.cdf(x), atol=4e-5)


@pytest.mark.parametrize(("share", "place", "width"), [(1e-4, 300, 1), (1e-3, 12, 0.3)])
def test_a_faint_mode_in_one_parameter_of_three(share, place, width):
    def log_density(a):
        return np.logaddexp(
            stats.norm.logpdf(a), stats.norm.logpdf(a, place, width) + np.log(share)
        )

    found = with_others(log_density, LINE, 3)
    assert_allclose(found.value[0], place * share / (1 + share), rtol=1e-4)


@pytest.mark.parametrize("d", [1, 2, 3])
def test_a_plateau_far_below_the_peak_is_still_improper(d):
    """As the prior 1/tau leaves at tau = 0, however many groups there are."""
    found = with_others(
        lambda a: -np.log(a) - 200 * np.log1p(a * a) - 5e3 / (1 + a * a), POSITIVE, d
    )
    assert found.flags == {"improper"}
    assert found.notes == ("The density does not fall fast enough as a goes to 0.",)


def test_a_million_rows_far_from_the_origin():
    n = 1e6

    def log_density(a, b, c):
        return -(n + 1) * np.log(c) - n * (4 + (a + 2000 * b - 1e5) ** 2 + (b - 3) ** 2) / (
            2 * c * c
        )

    found = outer_only(log_density, [LINE, LINE, POSITIVE])
    assert_marginal(found, "b", stats.t(n - 2, 3, 2 / np.sqrt(n - 2)))


def test_a_gaussian_process_whose_amplitude_may_vanish():
    rng = np.random.default_rng(1)
    x = np.sort(rng.uniform(0, 10, 15))
    y = np.sin(1.3 * x) + 0.2 * rng.normal(size=15)

    def log_density(length, amplitude, noise):
        lengths, which = np.unique(length, return_inverse=True)
        sizes, axes = np.linalg.eigh(
            np.exp(-(((x - x[:, None]) / lengths[:, None, None]) ** 2) / 2)
        )
        variance = np.maximum(sizes[which], 0) * amplitude[:, None] ** 2 + noise[:, None] ** 2
        misfit = np.sum(np.log(variance) + (y @ axes)[which] ** 2 / variance, axis=1)
        return np.log(length) - length - (misfit + amplitude**2 / 4 + noise**2) / 2

    found = outer_only(log_density, [POSITIVE] * 3)
    grid = np.array(np.meshgrid(*[np.exp(np.linspace(-12, 2.5, 100))] * 3)).reshape(3, -1)
    weights = special.softmax(log_density(*grid) + np.log(grid).sum(axis=0))
    assert_allclose((found.value - grid @ weights) / found.sd, 0, atol=1e-4)


def test_a_needle_is_kept_if_a_start_points_to_it():
    def log_density(a, b):
        needle = stats.norm.logpdf([a - 5, b + 3], scale=1e-4).sum(axis=0)
        return np.logaddexp(stats.norm.logpdf([a, b]).sum(axis=0), needle - np.log(9))

    found = outer_only(log_density, [LINE, LINE], starts=[[5.0001, -3]])
    assert_allclose(found.value, [0.5, -0.3], atol=1e-4)


def test_the_highest_of_many_narrow_peaks_is_found():
    t = np.linspace(0, 100, 40) ** 1.3

    def log_density(w):
        return -np.sum((np.sin(np.outer(w, t)) - np.sin(2.5123 * t)) ** 2, axis=1) * 2

    assert_allclose(outer_only(log_density, [(0.1, 4)]).value, 2.5123, atol=1e-4)


@pytest.mark.parametrize(
    ("log_density", "bounds"),
    [
        (lambda k: -((np.exp(-k) - 0.1) ** 2 + np.exp(-4 * k)) / 0.08, [LINE]),
        (lambda x: -np.log(x) - (x - 20) ** 2, [POSITIVE]),
        (lambda x: -np.log1p(x), [POSITIVE]),
        (lambda x: 0 * x, [LINE]),
        (lambda a, b: -50 * (a + b - 2) ** 2, [LINE, LINE]),
        (lambda a, b: -a * a + 0 * b, [LINE, POSITIVE]),
        (lambda m, s: -2 * np.log(s) - (m - 5) ** 2 / s**2, [LINE, POSITIVE]),
        (lambda a, b, s: -3 * np.log(s) - (a * a + b * b + 1) / s**2, [LINE, LINE, POSITIVE]),
        (lambda a, b, c: -((a + b) ** 2) - (b - c) ** 2, [LINE] * 3),
    ],
)
def test_divergence_is_reported(log_density, bounds):
    found = outer_only(log_density, bounds)
    assert found.flags == {"improper"}
    assert found.log_evidence is None


@pytest.mark.parametrize(
    ("log_density", "bounds", "cause"),
    [
        (lambda x: np.full(len(x), -np.inf), [LINE], "give a start"),
        (lambda x: np.where(x < 0.01, np.nan, -x), [POSITIVE], "lost in rounding"),
        (lambda a, b, c: np.where(a < b + c, -a * a - b * b - c * c, -np.inf), [LINE] * 3, "edge"),
    ],
)
def test_it_refuses_rather_than_guess(log_density, bounds, cause):
    with pytest.raises(QuadratureError, match=cause):
        outer_only(log_density, bounds)


@pytest.mark.parametrize(
    ("n", "mean", "sd"), [(3, np.nan, np.nan), (4, 1, np.inf), (5, 1, 1), (30, 1, 1)]
)
def test_a_regression_has_students_marginals_and_only_the_moments_that_exist(n, mean, sd):
    x = np.linspace(3, 9, n)
    found, slope = regression(x, 2 * x + np.sin(7 * x))
    assert_marginal(found, "slope", slope)
    expected = [mean * slope.median(), slope.std() if sd == 1 else sd]
    assert_allclose([found["slope"].value, found["slope"].sd], expected, rtol=1e-4)
    assert np.isinf(found["sigma"].value) == (n == 3)
    assert_draws_fit(found)


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("own", [0.2, 1e-2, 1e-7])
def test_parts_narrower_than_the_nodes_add_up_smoothly(d, own):
    lean = np.array([1.3, -0.8, 2.0])[:d]
    found = solve(
        lambda p: -np.sum(p * p, axis=1) / 2,
        lambda p: [Gaussians(p @ lean[:, None] + 4, np.full((1, 1, 1), own))],
        outer="abc"[:d],
        bounds=[LINE] * d,
        inner=["y"],
    )
    assert_marginal(found, "y", stats.norm(4, np.sqrt(lean @ lean + own**2)))


def rats(shared):
    table = pd.read_csv(shared / "reference/groups/rats.csv", comment="#")
    k, n = np.sort(table.to_numpy()[:, -2:].astype(float), axis=1).T

    def log_weight(p):
        a, b = p[:, :1], p[:, 1:]
        terms = log_rising(a, k) + log_rising(b, n - k) - log_rising(a + b, n)
        return terms.sum(axis=1) - 2.5 * np.log(p.sum(axis=1))

    return solve(
        log_weight,
        lambda p: [Betas(p[:, :1] + k, p[:, 1:] + n - k)],
        outer=["a", "b"],
        bounds=[POSITIVE] * 2,
        inner=[f"p[{i}]" for i in range(len(k))],
    )


def test_the_rats_have_rates_but_no_mean_for_a_or_b(shared):
    found = rats(shared)
    assert_allclose(found.value[[0, 1, -1]], [np.inf, np.inf, 0.21086], atol=1e-5)
    assert_allclose(found.cdf("p[70]", found.interval(0.9)[-1]), [0.05, 0.95], atol=1e-7)
    assert_draws_fit(found.subset(["a", "b", "p[0]", "p[1]"]))


def test_functions_of_the_rats_hyperparameters(shared):
    def function(p):
        total = p[:, 0] + p[:, 1]
        return np.column_stack([p[:, 0] / total, np.log(total), total])

    found = derive(rats(shared), function, list("mlt"), needs=[[0, 1]] * 3)
    assert_allclose(found.value[0], 0.14430, atol=5e-6)
    assert_allclose(found.value[1:], [2.756, np.inf], atol=5e-4)
    assert_allclose(np.log(found.interval()[2]), found.interval()[1], atol=3e-5)


def change_point(counts):
    early, total = np.cumsum(counts), np.sum(counts)

    def law(p):
        first = early[p[:, 0].astype(int) - 1]
        return Gammas(1 + np.c_[first, total - first], 1 + np.c_[p[:, 0], len(counts) - p[:, 0]])

    def log_weight(p):
        return np.sum(special.gammaln(law(p).shape) - law(p).shape * np.log(law(p).rate), axis=1)

    values = np.arange(1, len(counts))
    return solve(log_weight, lambda p: [law(p)], outer=["change"], values=values, inner="ab")


def test_a_change_point(shared):
    found = change_point(pd.read_csv(shared / "reference/coal.csv", comment="#").iloc[:, -1].values)
    assert_allclose(found.value, [40.07101, 3.064235, 0.922368], rtol=1e-6)
    assert_allclose(found.pdf("change", [41, 41.5]), [0.245020, 0], atol=1e-6)
    assert_allclose(np.diff(found.cdf("change", [40, 40.9, 41])), [0, 0.245020], atol=1e-6)
    assert found.discrete == {"change"}
    assert_draws_fit(found)


def test_a_million_discrete_values():
    sizes = np.arange(60, 1_000_060)
    found = solve(lambda p: -4 * np.log(p[:, 0]), outer=["size"], values=sizes)
    assert_allclose(found.value, np.sum(sizes**-3.0) / np.sum(sizes**-4.0))
    assert_allclose(found.log_evidence, np.log(np.sum(sizes**-4.0)))


def test_discrete_and_continuous_parameters_together():
    count = stats.binom(12, 0.3)
    found = solve(
        lambda p: count.logpmf(p[:, 1]) + stats.norm.logpdf(p[:, 0], p[:, 1], 0.8),
        lambda p: [Gaussians(p[:, :1] - p[:, 1:], np.full((1, 1, 1), 0.05))],
        outer=["x", "k"],
        bounds=[LINE],
        values=np.arange(13),
        inner=["y"],
    )
    assert abs(found.log_evidence) < 1e-6
    assert_allclose(found.pdf("k", np.arange(13)), count.pmf(np.arange(13)), atol=1e-6)
    assert_allclose(found.cov[:2, :2], count.var() + np.diag([0.64, 0]), rtol=1e-5)
    assert_marginal(found, "y", stats.norm(0, np.hypot(0.8, 0.05)))
    assert_draws_fit(found)


def test_several_blocks_at_once():
    """A Gamma whose rate is a Gamma is a beta prime."""
    alpha = np.array([0.4, 3.1, 7.0])

    def given(p):
        shares = Dirichlets(np.tile(alpha, (len(p), 1)))
        return [Gammas(np.array([[2.3]]), p), shares, Gammas(np.array([[4.5]]), 1 / p)]

    rate, inner = stats.gamma(6.2), ["g", "w[0]", "w[1]", "w[2]", "v"]
    found = solve(lambda p: rate.logpdf(p[:, 0]), given, outer="r", bounds=[POSITIVE], inner=inner)
    assert_marginal(found, "g", stats.betaprime(2.3, 6.2))
    assert_marginal(found, "w[1]", stats.beta(3.1, 7.4))
    assert_allclose(found.cov[2:5, 2:5], stats.dirichlet(alpha).cov(), rtol=1e-9)
    assert_allclose(found.cov[0, -1], 6.2 * 4.5, rtol=1e-5)
    assert_allclose(found.factor @ found.factor.T, found.cov, atol=1e-6)
    assert_draws_fit(found.subset(["r", "g", "w[0]", "w[1]", "v"]))
    copy = pickle.loads(pickle.dumps(found))
    assert_allclose(copy.draw(5, seed=1), found.draw(5, seed=1))


def test_thousands_of_group_effects():
    y = np.random.default_rng(1).normal(2, 1.5, 3000)
    exact = bw.analytic.random_effects(y, sigma=np.full(3000, 0.9))
    found = solve(
        lambda p: exact.groups.log_marginal(p[:, 0]),
        lambda p: [exact.groups.given(p[:, 0])[np.arange(3001)]],
        outer=["tau"],
        bounds=[POSITIVE],
        inner=["mu", *exact.posterior.names[2:]],
        names=exact.posterior.names,
    )
    assert_allclose((found.value - exact.posterior.value) / found.sd, 0, atol=1e-5)
    some = ["theta[7]", "mu", "tau"]
    assert_allclose(found.subset(some).cov, exact.posterior.subset(some).cov, rtol=1e-4)
    assert_allclose(found.interval()[9], exact.posterior["theta[7]"].interval(), atol=1e-5)


def test_log_rising_keeps_its_digits():
    import mpmath

    for a in (0.3, 9999.0, 10001.0, 1e13, 1e30):
        with mpmath.workdps(80):
            expected = float(mpmath.loggamma(mpmath.mpf(a) + 17) - mpmath.loggamma(a))
        assert_allclose(log_rising(a, 17), expected, rtol=1e-12)


def test_a_product_keeps_its_blocks_apart_and_adds_their_evidence():
    x = np.linspace(3, 9, 12)
    line, slope = regression(x, 2 * x + np.sin(7 * x))
    change = change_point([4, 5, 3, 1, 0, 2, 0])
    names = ["a", "slope", "change", "sigma", "b", "intercept"]
    found = product([line, change], names)
    assert_allclose(found.log_evidence, line.log_evidence + change.log_evidence)
    assert_marginal(found, "slope", slope)
    assert_allclose(found.subset(line.names).cov, line.cov)
    assert_allclose(found.factor @ found.factor.T, found.cov, atol=1e-9)
    assert found.cov[0, 1] == 0
    assert_draws_fit(found)
    assert not product([line, outer_only(lambda a: 0 * a, [LINE])]).proper


def test_a_block_is_right_at_any_count():
    """SciPy's own Gamma and Beta lose their tails here, where both are all but Gaussian."""
    counts, scores = np.array([[3e13, 2.5]]), np.array([[-6.0], [0.7]])
    for law in Gammas(counts, np.array([[0.4]])), Betas(counts, np.array([[5e13]])):
        mean, sd = (own[0, 0] for own in law.extent())
        assert law.cdf(mean + sd * scores)[:, :1] == pytest.approx(stats.norm.cdf(scores), 1e-4)
        assert sd * law.pdf(mean + sd * scores)[:, :1] == pytest.approx(
            stats.norm.pdf(scores), 1e-4
        )
        assert law.cdf(law.ppf(stats.norm.cdf(scores))) / stats.norm.cdf(scores) == pytest.approx(1)

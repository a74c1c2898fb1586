import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import bothways as bw
from bothways.solvers.derived import derive
from bothways.solvers.laws import Betas, Dirichlets, Gaussians
from bothways.solvers.mixture import solve
from bothways.solvers.product import product

LINE, POSITIVE = (-np.inf, np.inf), (0, np.inf)
LEVELS = np.array([0.025, 0.16, 0.43, 0.84, 0.975])

pytestmark = pytest.mark.filterwarnings("error")


def closed(law, names):
    return solve(lambda p: np.zeros(len(p)), lambda p: [law], outer=[], inner=names)


def tabulated(known, name):
    return solve(lambda p: known.logpdf(p[:, 0]), outer=[name], bounds=[known.support()])


def normals(mean, sd):
    law = Gaussians(np.array([mean], dtype=float), np.diag(sd)[None])
    return closed(law, list("abcde"[: len(mean)]))


def one(posterior, function, **more):
    return derive(posterior, lambda p: function(*p.T)[:, None], ["g"], **more)


def assert_is(found, known, atol=1e-4):
    assert_allclose(
        [found.value[0], found.sd[0]], [known.mean(), known.std()], 0, atol * known.std()
    )
    assert_allclose(found.cdf("g", known.ppf(LEVELS)), LEVELS, atol=atol / 2)
    assert_allclose(found.interval(0.95)[0], known.interval(0.95), 0, 3 * atol * known.std())
    assert_allclose(found.pdf("g", known.ppf(LEVELS[1:])), known.pdf(known.ppf(LEVELS[1:])), 0.01)
    assert not found.notes


@pytest.mark.parametrize("apart", [False, True])
def test_the_chance_that_one_proportion_beats_another(apart):
    arms = closed(Betas(np.array([[8.0, 15]]), np.array([[14.0, 7]])), ["p[0]", "p[1]"])
    if apart:
        arms = product([bw.analytic.binomial(7, 20).posterior, tabulated(stats.beta(15, 7), "q")])
    found = one(arms, lambda p, q: q - p)
    assert_allclose(1 - found["g"].cdf(0), 0.985317, atol=5e-6)
    assert_allclose([found.value[0], found.sd[0]], [7 / 22, np.hypot(*arms.sd)], rtol=1e-5)
    assert_allclose(one(arms, lambda p, q: 1.0 * (q > p)).value, 0.985317, atol=3e-5)
    assert_allclose(pickle.loads(pickle.dumps(found)).interval(), found.interval())


def test_bayes_billiards():
    found = one(bw.analytic.binomial(5, 8).posterior, lambda p: (1 - p) ** 3)
    assert_allclose(found.value, 1 / 11, rtol=1e-7)
    assert_allclose(found.quantile("g", LEVELS), stats.beta(4, 6).ppf(LEVELS) ** 3, atol=1e-5)


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("outer", [False, True])
def test_a_function_that_is_not_monotone(d, outer):
    centre = np.array([0.9, -0.4, 1.3])[:d]
    posterior = normals(centre, np.ones(d))
    if outer:
        log_density = stats.multivariate_normal(centre).logpdf
        posterior = solve(log_density, outer="abc"[:d], bounds=[LINE] * d)
    found = one(posterior, lambda *x: np.sum(np.square(x), axis=0))
    assert_is(found, stats.ncx2(d, centre @ centre))


def test_a_corner_and_a_step():
    found = one(normals([0.37], [1.0]), np.abs)
    assert_is(found, stats.foldnorm(0.37))
    clipped = one(normals([0.37], [1.0]), lambda x: np.maximum(x, 0))
    assert_allclose(clipped.cdf("g", [-1e-9, 0, 1]), [0, *special.ndtr([-0.37, 0.63])], atol=2e-4)


def test_two_shares_of_a_whole():
    shares = closed(Dirichlets(np.array([[2.5, 4.0, 7.0]])), ["a", "b", "c"])
    assert_is(one(shares, lambda a, b, c: a / (a + c), needs=[[0, 2]]), stats.beta(2.5, 7))


def test_behrens_and_fisher():
    samples = [5.1, 4.9, 5.6, 5.8, 6.0, 5.4], [6.9, 4.8, 7.7, 8.1, 6.1]
    means = [stats.t(len(y) - 1, np.mean(y), stats.sem(y)) for y in samples]
    found = one(product([*map(tabulated, means, "ab")]), lambda a, b: b - a)
    assert_allclose(found.interval(0.95)[0], [-0.43738, 2.94405], atol=1e-4)
    assert_allclose(found.sd, np.hypot(*(own.std() for own in means)), rtol=1e-4)


@pytest.mark.parametrize(
    ("known", "function", "mean"),
    [
        (stats.t(30, 0, 0.2), np.exp, np.inf),
        (stats.halfnorm(), np.reciprocal, np.inf),
        (stats.gamma(40, scale=0.01), lambda s: np.exp(s * s / 2), np.inf),
        (stats.norm(4), lambda x: x**-2, np.nan),
        (stats.norm(0, 0.5), np.exp, np.exp(1 / 8)),
        (stats.norm(300, 0.5), np.exp, np.exp(300 + 1 / 8)),
        (stats.halfnorm(scale=0.4), lambda s: np.exp(s * s / 2), 0.84**-0.5),
        (stats.norm(6.5), np.sqrt, stats.norm(6.5).expect(np.sqrt, lb=0)),
    ],
)
def test_a_mean_is_given_only_if_it_exists(known, function, mean):
    assert_allclose(one(tabulated(known, "x"), function).value, mean, rtol=1e-5)


def test_a_window_that_falls_between_the_nodes():
    found = one(normals([0.37], [1.0]), lambda x: 1.0 * (np.abs(x - 0.1) < 0.01))
    chance = np.ptp(stats.norm(0.37).cdf([0.09, 0.11]))
    assert_allclose([found.value[0], found.pdf("g", 1)], chance, atol=5e-5)


def test_the_gap_between_two_modes():
    def log_density(p):
        near, far = stats.norm.logpdf(p[:, 0]), stats.norm.logpdf(p[:, 0], 40, 2)
        return np.logaddexp(near + np.log(0.7), far + np.log(0.3)) + stats.norm.logpdf(p[:, 1])

    found = one(solve(log_density, outer="ab", bounds=[LINE] * 2), np.add)
    assert_allclose(found.cdf("g", [0, 12, 25, 40]), [0.35, 0.7, 0.7, 0.85], atol=2e-5)


def test_an_interval_that_is_not_accurate_says_so():
    found = one(normals([0.1, 0.2], [1.0, 1.0]), lambda a, b: (a - 0.1) / (b - 0.2))
    assert_allclose(found.cdf("g", stats.cauchy.ppf(LEVELS)), LEVELS, atol=0.01)
    assert "the interval of g may be off by" in found.remarks()[-1]


def test_a_ratio_has_quantiles_and_no_mean():
    found = one(normals([10, 5.5], [1.0, 1.0]), lambda a, b: a / b)
    assert np.isnan([found.value, found.sd]).all()
    assert_allclose(found.cdf("g", 2.4), special.ndtr((2.4 * 5.5 - 10) / 2.6), atol=3e-5)
    assert "read the interval" in found.notes[0]


def test_linear_functions_of_a_gaussian_block():
    """With 1/σ² a Gamma, every combination is Student's."""
    rng = np.random.default_rng(0)
    mean, shared, own = rng.normal(size=40), rng.normal(size=(40, 2)), rng.uniform(0.5, 2, 40)
    weights = np.vstack([rng.normal(size=40), np.eye(40)[3] - np.eye(40)[8]])
    posterior = solve(
        lambda p: -7 * np.log(p[:, 0]) - 3 / p[:, 0] ** 2,
        lambda p: [Gaussians(np.tile(mean, (len(p), 1)), shared[None], p, own * p)],
        outer=["sigma"],
        bounds=[POSITIVE],
        inner=[f"b[{i}]" for i in range(40)],
    )
    for row in weights:
        needs = [1 + np.flatnonzero(row)]
        found = derive(posterior, lambda p, w=row: p[:, 1:] @ w[:, None], ["g"], needs, [True])
        scale = np.hypot(np.linalg.norm(row @ shared), np.linalg.norm(row * own))
        assert_is(found, stats.t(6, row @ mean, scale))
    pull = one(posterior, lambda s, b, *_: (b - mean[0]) / s, needs=[[0, 1]])
    assert_is(pull, stats.norm(0, np.hypot(np.linalg.norm(shared[0]), own[0])))


def test_a_function_of_many_parameters_comes_from_draws_and_says_so():
    found = one(normals(np.zeros(5), np.ones(5)), lambda *x: np.max(x, axis=0))
    mean = integrate.quad(lambda x: 5 * x * stats.norm.pdf(x) * special.ndtr(x) ** 4, -9, 9)[0]
    assert_allclose(found.value, mean, atol=4 * 0.005 * found.sd[0])
    assert "40,000 independent draws" in found.notes[0]


def test_a_function_of_a_discrete_parameter():
    count = stats.poisson(3.3)
    posterior = solve(lambda p: count.logpmf(p[:, 0]), outer=["k"], values=np.arange(40))
    found = one(posterior, lambda k: 1850 + k)
    assert_allclose(found.cdf("g", [1852, 1852.9]), count.cdf(2))
    assert_allclose([found.value[0], found.sd[0]], [1853.3, count.std()])

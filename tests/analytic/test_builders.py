"""What every problem gets from its builder: profiles, heights, theory, and a pickle."""

import copy
import pickle
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import bothways as bw
from bothways.results import PointEstimate
from bothways.solvers.scalar import minima

pytestmark = pytest.mark.filterwarnings("error")

X = np.array([0.2, 1.1, 1.8, 3.3, 3.9, 5.2, 5.8, 7.1])
Y = np.array([1.3, 2.6, 4.9, 7.3, 9.4, 10.8, 13.1, 14.9])
DX, DY = np.linspace(0.5, 0.1, 8), np.linspace(0.2, 0.6, 8)
COUNTS = [4, 7, 5, 2, 5, 1, 2, 2]
COV = np.diag(DY**2) + 0.07
MEAN, SPREAD = [0.4, 1.7], [[0.7, -0.1], [-0.1, 0.05]]
PRIOR = {"prior_mean": MEAN, "prior_cov": SPREAD}
WAVE = 1.3 * np.cos(2 * np.pi * 0.21 * X + 0.4) + DY[::-1] * [1, -1, -1, 1, 1, -1, 1, -1]
TURNS = np.exp(0.7j * X)
ECHO = np.array([0.3, 0.4, 1.9, 3.1, 2.4, 0.9, -0.2, 0.3])
EVENTS = bw.analytic.quadratic_density.generate(300, 0.4, 0.7, seed=1)
BATCHES, BATCH = Y + 3 * DX, [0, 0, 1, 1, 1, 2, 3, 3]
HITS = [1, 9, 4, 2, 12, 6, 14, 3, 7, 5]
norm, gaussians = stats.norm.logpdf, stats.multivariate_normal.logpdf


def flat(*parameters):
    return 0.0


def wave(f, cosine, sine):
    phase = 2 * np.pi * f * (X - 3.65)
    return cosine * np.cos(phase) + sine * np.sin(phase)


def circular(z, variance):
    return -(abs(z) ** 2) / variance - np.log(np.pi * variance)


def york(a, b):
    return norm((Y - a - b * X) / np.hypot(DY, b * DX))


def pairs_of(a, b, s, t, rho):
    if abs(rho) >= 1:
        return -1e3
    return gaussians(np.c_[X, WAVE], [a, b], [[s * s, rho * s * t], [rho * s * t, t * t]])


def walk(*level):
    return norm(level[0], 1.5, 2.5) + norm(np.diff(level), 0, 0.9).sum()


# Each problem's arguments, and its log likelihood and log prior as SciPy states them.
CASES = {
    "binomial": (
        ([3, 1], [12, 7], (2.5, 1.5)),
        lambda p: stats.binom.logpmf([3, 1], [12, 7], p),
        stats.beta(2.5, 1.5).logpdf,
    ),
    "two_proportions": (
        ([3, 5], [12, 7], (2.5, 1.5)),
        lambda *p: stats.binom.logpmf([3, 5], [12, 7], p),
        lambda *p: stats.beta(2.5, 1.5).logpdf(p).sum(),
    ),
    "two_means": (
        (X[:5], Y),
        lambda a, b, *sd: np.r_[norm(X[:5], a, sd[0]), norm(Y, b, sd[1])],
        lambda a, b, *sd: -np.log(sd).sum(),
    ),
    "multinomial": (
        ([7, 3, 4, 12], [2.5, 1.5, 0.7, 1.1]),
        lambda *p: stats.multinomial.logpmf([7, 3, 4, 12], 26, p),
        lambda *p: stats.dirichlet.logpdf(p, [2.5, 1.5, 0.7, 1.1]),
    ),
    "correlation": (
        (X, WAVE),
        pairs_of,
        lambda a, b, s, t, rho: -np.log(s * t) - 1.5 * np.log(abs(1 - rho**2)),
    ),
    "poisson": (
        ([4, 0], [1.5, 0.4], (2.5, 0.7)),
        lambda rate: stats.poisson.logpmf([4, 0], [1.5 * rate, 0.4 * rate]),
        stats.gamma(2.5, scale=1 / 0.7).logpdf,
    ),
    "signal_over_background": ((9, 3.2), lambda s: stats.poisson.logpmf(9, s + 3.2), flat),
    "on_off": ((15, 40, 0.2), lambda s, b: stats.poisson.logpmf([15, 40], [s + 0.2 * b, b]), flat),
    "pairs": (
        (Y.reshape(4, 2),),
        lambda *point: norm(Y, np.repeat(point[:4], 2), point[4]),
        lambda *point: -np.log(point[4]),
    ),
    "bounded_mean": ((Y[:2], [0.9, 1.4]), lambda mu: norm(Y[:2], mu, [0.9, 1.4]), flat),
    "lifetime": ((Y,), lambda tau: stats.expon.logpdf(Y, 0, tau), lambda tau: -np.log(tau)),
    "uniform_max": ((Y,), lambda top: stats.uniform.logpdf(Y, 0, top), lambda top: -np.log(top)),
    "guarantee": ((Y - 3, 1.7), lambda theta: stats.expon.logpdf(Y - 3, theta, 1.7), flat),
    "ratio": ((9.3, 0.7, 4.1, 1.3), lambda *means: norm([9.3, 4.1], means, [0.7, 1.3]), flat),
    "tank": (
        ([19, 60, 42], 200),
        lambda size: -np.log(special.perm(size, 3)) if size >= 60 else -np.inf,
        lambda size: -np.log(198),
    ),
    "change_point": (
        (COUNTS, (2.5, 0.7)),
        lambda k, *rates: stats.poisson.logpmf(COUNTS, np.where(np.arange(8) < k, *rates)),
        lambda k, *rates: stats.gamma.logpdf(rates, 2.5, scale=1 / 0.7).sum() - np.log(7),
    ),
    "gaussian": ((Y,), lambda mu, sd: norm(Y, mu, sd), lambda mu, sd: -np.log(sd)),
    "combine": ((Y, COV), lambda mu: gaussians(Y - mu, cov=COV), flat),
    "line": ((X, Y), lambda a, b, sd: norm(Y, a + b * X, sd), lambda a, b, sd: -np.log(sd)),
    "line, with a prior": (
        (X, Y, PRIOR),
        lambda a, b, sd: norm(Y, a + b * X, sd),
        lambda a, b, sd: gaussians([a, b], MEAN, SPREAD) - np.log(sd),
    ),
    "line, York's": (
        (X, Y, DY, {"x_sigma": DX} | PRIOR),
        york,
        lambda a, b: gaussians([a, b], MEAN, SPREAD),
    ),
    "polynomial": ((X, Y, 2, DY), lambda *c: norm(Y, np.polyval(c[::-1], X), DY), flat),
    "linear_gaussian": (
        (np.column_stack([X**0, X]), Y, {"noise_cov": COV} | PRIOR),
        lambda a, b: gaussians(Y, a + b * X, COV),
        lambda a, b: gaussians([a, b], MEAN, SPREAD),
    ),
    "complex_gaussian": (
        (TURNS, Y * TURNS + 1j * X, 9 * DY, {"prior_mean": 3 - 1j, "prior_cov": 1.7}),
        lambda a, b: circular(Y * TURNS + 1j * X - (a + 1j * b) * TURNS, 81 * DY**2),
        lambda a, b: circular(a + 1j * b - (3 - 1j), 1.7),
    ),
    "curve": (("a*x + b*sin(x)", X, Y, DY), lambda a, b: norm(Y, a * X + b * np.sin(X), DY), flat),
    "quadratic_density": (
        (EVENTS,),
        lambda a1, a2: np.log((1 + a1 * EVENTS + a2 * EVENTS**2) / (2 + 2 * a2 / 3)),
        lambda a1, a2: -np.log(4 + 8 / 3 * (10**1.5 - 1)),
    ),
    "lighthouse": (
        (Y, (-20, 30), (0, 40)),
        lambda position, distance: stats.cauchy.logpdf(Y, position, distance),
        lambda position, distance: -np.log(50 * 40),
    ),
    "logistic": (
        (X[:4], [1, 2, 4, 6], 7),
        lambda a, b: stats.binom.logpmf([1, 2, 4, 6], 7, stats.logistic.cdf(a + b * X[:4])),
        flat,
    ),
    "sinusoid": (
        (X, WAVE, DY, (0.1, 0.4)),
        lambda *point: norm(WAVE, wave(*point), DY),
        lambda *point: -np.log(0.3),
    ),
    "time_delay": (
        (X, ECHO, DY, 1.3, {"amplitude_sd": 1.9}),
        lambda delay, height: norm(ECHO, height * np.exp(-(((X - delay) / 1.3) ** 2) / 2), DY),
        lambda delay, height: norm(height, 0, 1.9) - np.log(6.9),
    ),
    "autoregression": (
        (ECHO,),
        lambda rho, sd: norm(ECHO[1:], rho * ECHO[:-1], sd),
        lambda rho, sd: -np.log(sd),
    ),
    "local_level": (
        (Y[:3], DY[:3], 0.9, 1.5, 2.5),
        lambda *level: norm(Y[:3], level, DY[:3]),
        walk,
    ),
    "random_effects": ((Y, 3 * DY), lambda mu, tau, *theta: norm(Y, theta, 3 * DY), None),
    "variance_components": ((BATCHES, BATCH), None, None),
    "pooled_proportions": ((HITS, 20), None, None),
}
# The likelihoods of the problems with group effects, with those integrated out.
MARGINAL = {
    "random_effects": lambda mu, tau: norm(Y, mu, np.hypot(3 * DY, tau)),
    "variance_components": lambda mu, tau, sigma: gaussians(
        BATCHES - mu, cov=sigma**2 * np.eye(8) + tau**2 * np.equal.outer(BATCH, BATCH)
    ),
    "pooled_proportions": lambda mu, t: stats.betabinom.logpmf(
        HITS, 20, mu * np.exp(t), (1 - mu) * np.exp(t)
    ),
}
OPTIMA = [(case, kind) for case in CASES for kind in ("mle", "map") if case not in MARGINAL]


@cache
def solved(case):
    *arguments, last = CASES[case][0]
    problem = getattr(bw.analytic, case.partition(",")[0])
    return problem(*arguments, **last) if isinstance(last, dict) else problem(*arguments, last)


def optimum(case, kind):
    """The estimate, and the log density that it maximises."""
    if kind == "marginal_mle":
        return solved(case).mle.outer, lambda point: np.sum(MARGINAL[case](*point))
    _, likelihood, prior = CASES[case]
    prior = flat if kind == "mle" else prior
    return getattr(solved(case), kind), lambda point: np.sum(likelihood(*point)) + prior(*point)


def refitted(estimate, log_density, held):
    """The deviance with some parameters `held`, by a general optimiser."""
    free = [i for i in range(len(estimate.names)) if i not in held]
    # If the sum of the parameters has no error, the largest takes up what the others leave.
    is_whole = len(free) > 1 and abs(estimate.cov.sum()) < 1e-12 * estimate.cov.trace()
    rest = [free.pop(np.argmax(estimate.value[free]))] if is_whole else []
    for i in free:
        if (steps := estimate.steps(i)) is not None:
            return min(refitted(estimate, log_density, held | {i: step}) for step in steps)

    def deviance(steps):
        point = estimate.value.copy()
        point[free] += steps * estimate.sd[free]
        point[list(held)] = list(held.values())
        point[rest] += estimate.value.sum() - point.sum()
        return 2 * (estimate.log_density - log_density(point))

    start = np.zeros(len(free))
    return optimize.minimize(deviance, start, tol=1e-4).fun if free else deviance(start)


def test_every_problem_has_a_case_or_an_example():
    examples = {example.problem for example in bw.examples.EXAMPLES.values()}
    assert {case.partition(",")[0] for case in CASES} | examples == set(dir(bw.analytic))


@pytest.mark.parametrize(
    ("case", "kind"), [*OPTIMA, *((case, "marginal_mle") for case in MARGINAL)]
)
def test_heights_profiles_and_contours_against_a_general_optimiser(case, kind):
    estimate, log_density = optimum(case, kind)
    assert_allclose(estimate.log_density, log_density(estimate.value), rtol=1e-11)
    last = len(estimate.names) - 1
    for i in {0, last}:
        ends = estimate.interval(0.8)[i]
        if (steps := estimate.steps(i)) is not None:
            expected = np.array([refitted(estimate, log_density, {i: step}) for step in steps])
            assert_allclose(estimate.profile(i).deviance, expected, atol=1e-6)
            assert_allclose(ends, steps[expected <= stats.chi2.ppf(0.8, 1)][[0, -1]])
            continue
        ends = ends[ends != estimate.value[i]]
        expected = [refitted(estimate, log_density, {i: end}) for end in ends]
        assert_allclose(expected, stats.chi2.ppf(0.8, 1), rtol=1e-6)
        assert_allclose(estimate.profile(i, ends).deviance, expected, rtol=1e-6)
    for i, j in {(0, 1), (last, last - 1)} if last and estimate.has_contours else ():
        ring = estimate.contour(i, j, 0.6, points=5)
        assert np.array_equal(ring[0], ring[5])
        found = [refitted(estimate, log_density, {i: a, j: b}) for a, b in ring[:5:2]]
        assert_allclose(found, stats.chi2.ppf(0.6, 2), rtol=1e-6)


def test_profiles_and_contours_stop_at_a_bound():
    mle = bw.analytic.lighthouse(Y, (9, 30), (0, 40)).mle
    assert np.isinf(mle.profile("position", [8.9]).deviance).all()
    assert 9 <= mle.contour("position", "distance")[:, 0].min() < 9 + 1e-6
    marginal = bw.analytic.random_effects(Y, 9).marginal_mle
    assert_allclose(marginal.profile("tau", [-1, 0]).deviance, [np.inf, 0])
    assert 0 <= marginal.contour("mu", "tau")[:, 1].min() < 1e-6
    assert_allclose(solved("binomial").mle.profile("p", [-0.1, 0, 1, 1.1]).deviance, np.inf)


def test_a_minimum_beside_the_end_of_a_grid_is_not_lost_to_rounding():
    def noisy(t):
        return -t - 0.1 * np.sqrt(1 - t) - 1e-14 * np.arange(len(t))[:, None]

    assert_allclose(minima(noisy, np.linspace(0, 1, 6)), -1.0025, rtol=1e-10)


def test_a_profile_is_as_good_against_unix_time():
    late = bw.analytic.line(X + 1.7e9, Y, DY, x_sigma=DX).mle
    assert_allclose(late.profile("intercept", late.interval(0.9545)[0]).deviance, 4, rtol=1e-4)


def test_a_long_estimate_has_contours_without_its_matrix():
    mode = bw.analytic.local_level(np.sin(np.arange(6000)), 0.7, 0.4, 0, 2).map
    pair = mode.subset(["level[70]", "level[71]"])
    away = mode.contour("level[70]", "level[71]", 0.9) - pair.value
    assert_allclose(np.vecdot(away @ np.linalg.inv(pair.cov), away), stats.chi2.ppf(0.9, 2))


@pytest.mark.parametrize("case", CASES)
def test_a_solution_survives_a_pickle_with_its_methods(case):
    def answers(exact):
        assert isinstance(exact.mle, PointEstimate)
        assert isinstance(exact.map, PointEstimate)
        draws, mle = exact.posterior.draw(3, seed=1), exact.mle
        mean, is_whole = exact.posterior.value, np.isin(mle.names, list(exact.posterior.discrete))
        theory = exact.theory(
            dict(zip(mle.names, np.where(is_whole, mean.round(), mean), strict=True))
        )
        return [
            repr(exact),
            mle.profile(-1, mle.interval(0.5)[-1]).deviance,
            exact.posterior.interval(0.5),
            exact.posterior.log_density(draws),
            exact.log_likelihood(draws),
            theory and theory.coverage and theory.coverage("profile", 0.9),
        ]

    fresh = solved.__wrapped__(case)
    restored = pickle.loads(pickle.dumps(fresh))
    expected = answers(fresh)
    np.testing.assert_equal(answers(restored), expected)
    np.testing.assert_equal(answers(copy.deepcopy(fresh)), expected)


@pytest.mark.parametrize("case", CASES)
def test_theory_refuses_an_unknown_estimator_and_a_truth_that_is_none(case):
    for truth in "prior", dict.fromkeys(solved(case).mle.names, 0.3):
        with pytest.raises(bw.InputError, match="estimator must be mle, map or posterior"):
            solved(case).theory(truth, "median")
    with pytest.raises(bw.InputError, match="truth must map names"):
        solved(case).theory("posterior")
    with pytest.raises(bw.InputError, match="truth has no value for"):
        solved(case).theory({"typo": 0.3})


@pytest.mark.parametrize(
    ("case", "impossible", "cause"),
    [
        ("binomial", {"p": 2}, "at least 0 and at most 1, but it is 2"),
        ("poisson", {"rate": -1}, "must not be negative"),
        ("signal_over_background", {"signal": -0.5}, "must not be negative"),
        ("bounded_mean", {"mu": -0.5}, "must not be negative"),
        ("lifetime", {"tau": 0}, "must be positive"),
        ("uniform_max", {"theta": -3}, "must be positive"),
        ("tank", {"size": 70.5}, "must be a whole number"),
        ("gaussian", {"sigma": 0}, "must be positive"),
        ("line, with a prior", {"sigma": -1}, "must be positive"),
        ("quadratic_density", {"a2": 11}, "at most 10"),
        ("quadratic_density", {"a1": 3}, "the density is negative"),
        ("lighthouse", {"distance": 0}, "above 0 and at most 40"),
        ("sinusoid", {"frequency": 0.5}, "at most 0.4"),
        ("random_effects", {"tau": -1}, "must not be negative"),
        ("logistic", {"slope": np.nan}, "must be finite"),
    ],
)
@pytest.mark.parametrize("estimator", ["mle", "posterior"])
def test_theory_refuses_an_impossible_truth(case, impossible, cause, estimator):
    with pytest.raises(bw.InputError, match=cause):
        solved(case).theory(dict.fromkeys(solved(case).mle.names, 0.3) | impossible, estimator)


@pytest.mark.parametrize(
    ("truth", "experiment"),
    [
        ({"p": 0.13}, lambda rng: bw.analytic.binomial(rng.binomial(9, 0.13), 9, (2.5, 1.5))),
        ({"rate": 0.8}, lambda rng: bw.analytic.poisson(rng.poisson(1.2), 1.5, (2.5, 0.7))),
        ({"signal": 1.1}, lambda rng: bw.analytic.signal_over_background(rng.poisson(4.3), 3.2)),
        ({"mu": 0.5}, lambda rng: bw.analytic.bounded_mean(rng.normal(0.5, 0.9), 0.9)),
        ({"tau": 2.7}, lambda rng: bw.analytic.lifetime(rng.exponential(2.7, 2))),
        ({"theta": 2.7}, lambda rng: bw.analytic.uniform_max(rng.uniform(0, 2.7, 3))),
        ({"mu": 5, "sigma": 0.7}, lambda rng: bw.analytic.gaussian(rng.normal(5, 0.7, 3))),
        (
            {"intercept": 1.2, "slope": 1.3},
            lambda rng: bw.analytic.line(X[:3], rng.normal(1.2 + 1.3 * X[:3], 0.6), 0.6, **PRIOR),
        ),
    ],
)
def test_theory_gives_the_coverage_that_experiments_show(truth, experiment):
    rng, values, n = np.random.default_rng(1), np.array(list(truth.values())), 800
    runs = [experiment(rng) for _ in range(n)]
    for estimator, method in [
        ("mle", "profile"),
        ("mle", "wald"),
        ("map", "profile"),
        ("posterior", "credible"),
    ]:
        if theory := runs[0].theory(truth, estimator):
            estimates = (getattr(run, estimator) for run in runs)
            ends = np.array(
                [e.wald_interval() if method == "wald" else e.interval() for e in estimates]
            )
            covers = np.mean((ends[..., 0] <= values) & (values <= ends[..., 1]), axis=0)
            expected = theory.coverage(method, 0.6827)[: len(values)]
            assert np.all(abs(covers - expected) <= 4.5 * np.sqrt(expected * (1 - expected) / n))


def test_the_frequentist_answer_is_students_when_the_noise_is_estimated():
    assert solved("polynomial").frequentist is solved("polynomial").mle
    for exact in solved("line"), solved("gaussian"), bw.analytic.curve("a*x", X, Y):
        quoted = exact.frequentist
        expected = stats.t(quoted.dof, quoted.value, quoted.sd).interval(0.95)
        assert_allclose(quoted.interval(0.95), np.transpose(expected))
    assert_allclose(solved("gaussian").frequentist.noise_sd, Y.std(ddof=1))

"""Exact small-sample intervals for a model that its graph shows to be linear and Gaussian."""

import pickle

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bothways as bw
from bothways.inference import Density, graphs_of, linear_model_of

pytestmark = pytest.mark.slow

X = np.array([0.3, 1.1, 2.4, 2.9, 4.2, 5.5, 6.1])
Y = np.array([2.1, 4.4, 6.2, 8.3, 10.1, 13.9, 14.2])
WEIGHTS = np.array([0.7, 1.3, 0.9, 2.1, 1.1, 0.6, 1.7])
CORRELATED = np.outer(WEIGHTS, WEIGHTS) * 0.4 ** abs(np.subtract.outer(range(7), range(7)))


def line(observe, slope=lambda: pm.Normal("b", 0, 10)):
    with pm.Model() as model:
        a, b = pm.Normal("a", 0, 10), slope()
        pm.Deterministic("at 7", a + 7 * b)
        pm.Deterministic("root", -a / b)
        observe(a + b * X)
    return model


def plain(mean):
    pm.Normal("y", mean, pm.HalfNormal("noise", 5), observed=Y)


def least_squares(design, y, cov):
    """The coefficients, their covariance, s, and the degrees of freedom."""
    whiten = np.linalg.inv(np.linalg.cholesky(cov))
    design, y, dof = whiten @ design, whiten @ y, len(y) - design.shape[1]
    best, (squares,), *_ = np.linalg.lstsq(design, y)
    return best, squares / dof * np.linalg.inv(design.T @ design), np.sqrt(squares / dof), dof


def student(value, variance, dof):
    return np.transpose(stats.t.interval(0.95, dof, value, np.sqrt(variance)))


def in_two_parts(mean):
    sigma = pm.Uniform("noise", 0, 50)
    pm.Normal("first", mean[:3], sigma * WEIGHTS[:3], observed=Y[:3])
    pm.Normal("rest", mean[3:], tau=(sigma * WEIGHTS[3:]) ** -2, observed=Y[3:])


WAYS = {
    "sigma": (plain, np.eye(7), lambda s: s),
    "precision": (
        lambda mean: pm.Normal("y", mean, tau=pm.Gamma("noise", 2, 1) / WEIGHTS**2, observed=Y),
        np.diag(WEIGHTS**2),
        lambda s: s**-2.0,
    ),
    "logarithm": (
        lambda mean: pm.Normal("y", mean, pt.exp(pm.Flat("noise") + np.log(WEIGHTS)), observed=Y),
        np.diag(WEIGHTS**2),
        np.log,
    ),
    "covariance": (
        lambda mean: pm.MvNormal("y", mean, pm.HalfFlat("noise") * CORRELATED, observed=Y),
        CORRELATED,
        np.square,
    ),
    "two variables": (in_two_parts, np.diag(WEIGHTS**2), lambda s: s),
}


@pytest.mark.parametrize("way", WAYS)
def test_the_intervals_are_students_however_the_noise_is_written(way):
    observe, cov, written = WAYS[way]
    quoted = bw.mle(line(observe)).frequentist
    best, variance, s, dof = least_squares(np.vander(X, 2, increasing=True), Y, cov)
    assert quoted.dof == dof
    assert_allclose(quoted.value, [*best, written(s)], rtol=1e-6)
    assert_allclose(quoted.cov[:2, :2], variance, rtol=1e-5)
    assert_allclose(quoted.interval(0.95)[:2], student(best, np.diag(variance), dof), rtol=1e-5)
    ends = written(s * np.sqrt(dof / np.array(stats.chi2.interval(0.95, dof))))
    assert_allclose(quoted["noise"].interval(0.95), np.sort(ends), rtol=1e-6)
    row = np.array([1, 7])
    ends = student(row @ best, row @ variance @ row, dof)
    assert_allclose(quoted["at 7"].interval(0.95), ends, rtol=1e-5)


def test_a_ratio_gets_fiellers_interval():
    quoted = bw.mle(line(plain)).frequentist
    best, variance, _, dof = least_squares(np.vander(X, 2, increasing=True), Y, np.eye(7))
    for root in quoted["root"].interval(0.95):
        row = np.array([1, root])
        t = abs(row @ best) / np.sqrt(row @ variance @ row)
        assert t == pytest.approx(stats.t.ppf(0.975, dof), rel=1e-5)


def test_a_comparison_quotes_them_in_its_table_and_json():
    result = bw.compare(line(plain), sampler=None)
    expected = bw.analytic.line(X, Y).least_squares.interval()
    assert result.frequentist.names == ["a", "b", "noise", "at 7", "root"]
    assert_allclose(result.as_json()["frequentist"]["interval"][:2], expected, rtol=1e-5)
    rows = {own.name: own.frequentist for own in result.table().lines if own.source == "Student"}
    assert_allclose([rows["b"].low, rows["b"].high], expected[1], rtol=1e-5)
    assert_allclose([rows["at 7"].low, rows["at 7"].high], result.frequentist["at 7"].interval())
    twin = pickle.loads(pickle.dumps(result))
    assert_allclose(twin.frequentist.interval(0.9), result.frequentist.interval(0.9))


def test_a_design_of_low_rank_loses_only_its_rank():
    groups = np.array([0, 0, 1, 1, 1, 2, 2])
    with pm.Model() as model:
        mean, effect = pm.Flat("mean"), pm.Flat("effect", shape=3)
        pm.Deterministic("contrast", effect[2] - effect[0])
        plain(mean + effect[groups])
    quoted = bw.mle(model).frequentist
    best, variance, _, dof = least_squares(np.eye(3)[groups], Y, np.eye(7))
    ends = student(best[2] - best[0], variance[0, 0] + variance[2, 2], dof)
    assert_allclose(quoted["contrast"].interval(0.95), ends, rtol=1e-5)
    assert np.isnan(quoted["mean"].value)


def test_fixed_parameters_count_as_known():
    model = line(plain)
    assert bw.mle(model, fixed={"a": 1.5}).frequentist.dof == 6
    known = bw.mle(model, fixed={"noise": 0.5})
    assert known.frequentist is known
    assert "large-sample" not in repr(known)
    assert "large-sample" in repr(known.derived)
    assert "large-sample" in repr(bw.mle(model))


def test_the_theory_gives_the_t_tests_p_value():
    model = line(plain)
    statistic = bw.likelihood_ratio(model, {"a": 0}).statistic
    found = stats.linregress(X, Y)
    expected = 2 * stats.t.sf(found.intercept / found.intercept_stderr, 5)
    assert bw.mle(model).theory.p_value(statistic, 1) == pytest.approx(expected, rel=1e-6)


def test_a_bound_matters_only_when_it_is_near():
    far, near = (
        bw.mle(line(plain, lambda: pm.Uniform("b", low, 10)))  # noqa: B023
        for low in (0.5, 1.9)
    )
    assert_allclose(far.frequentist.sd[:2], bw.analytic.line(X, Y).least_squares.sd, rtol=1e-5)
    assert near.frequentist is near
    assert "near a bound" in repr(near)


def test_a_series_regressed_on_its_own_past_gets_none():
    series = np.array([0.3, 1.7, 0.9, 2.2, 1.1, 0.2, 1.4, 2.6])
    with pm.Model() as model:
        mean = pm.Normal("a", 0, 10) + pm.Normal("b", 0, 10) * series[:-1]
        pm.Normal("y", mean, pm.HalfNormal("noise", 5), observed=series[1:])
    fit = bw.mle(model)
    assert fit.frequentist is fit
    assert "repeats the observed values" in " ".join(fit.remarks())


NEAR_MISSES = {
    "slightly bent": lambda mean, s: (mean + 1e-9 * mean**2, s),
    "errors in quadrature": lambda mean, s: (mean, pt.sqrt(s**2 + 1e-8 * WEIGHTS)),
    "a distant ceiling on some": lambda mean, s: (mean, pt.minimum(s * WEIGHTS, 1e9)),
    "errors that follow the mean": lambda mean, s: (mean, s * (1 + 1e-9 * mean**2)),
    "noise in the mean": lambda mean, s: (mean + s, s),
    "two noises": lambda mean, s: (mean, pt.where(X < 3, s, pm.HalfNormal("other", 5))),
}


@pytest.mark.parametrize("miss", NEAR_MISSES)
def test_near_misses_are_not_linear_models(miss):
    def observe(mean):
        pm.Normal("y", *NEAR_MISSES[miss](mean, pm.HalfNormal("noise", 5)), observed=Y)

    density = Density(graphs_of(line(observe)), "mle")
    assert linear_model_of(density, np.zeros(density.size, dtype=bool)) is None


def test_a_small_regressions_intervals_cover_as_they_promise():
    model, truth = line(plain), {"a": 1.5, "b": 2.1, "noise": 0.6}
    options = {"n": 2000, "seed": 1, "level": 0.95, "follow": "at 7"}
    exact = bw.repeat(model, truth, intervals="exact", **options)
    assert_allclose(exact.coverage, 0.95, atol=4 * np.sqrt(0.95 * 0.05 / 2000))
    assert (bw.repeat(model, truth, **options).coverage < 0.92).all()
    own = bw.analytic.line(X, exact.data["y"][0]).least_squares
    expected = [*own.interval(0.95), *own.noise("noise").interval(0.95)]
    assert_allclose(exact.intervals[0, :3], expected, rtol=2e-3)


def test_a_study_of_exact_intervals_needs_a_linear_model():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 2, 1), observed=[3, 8])
    with pytest.raises(bw.InputError, match="needs Gaussian observations"):
        bw.repeat(model, {"rate": 4}, intervals="exact")

"""Deterministics have intervals, curves and tests like any parameter."""

import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bothways as bw


def ratio(readings=(10.0, 4.0)):
    with pm.Model() as model:
        means = pm.Flat("means", shape=2)
        pm.Deterministic("ratio", means[0] / means[1])
        pm.Deterministic("twice", 2 * means)
        pm.Normal("y", means, 1, observed=pm.Data("readings", readings))
    return model


def test_the_profile_interval_of_a_ratio_is_fiellers():
    fit = bw.mle(ratio())
    assert_allclose(fit["ratio"].interval(0.95), [1.58267, 4.99706], atol=1e-5)
    assert_allclose(fit["twice"].interval(), [[18, 22], [6, 10]], atol=1e-3)
    values = np.array([1.5, 2.5, 4])
    assert_allclose(
        fit.profile("ratio", values).deviance, (10 - 4 * values) ** 2 / (1 + values**2), atol=1e-6
    )


def test_an_interval_goes_on_beyond_a_pole():
    fit = bw.mle(ratio((10.0, 0.5)))
    low, high = ends = fit["ratio"].interval()
    assert low > 0 > high
    assert_allclose((10 - 0.5 * ends) ** 2 / (1 + ends**2), 1, rtol=1e-4)
    assert fit.derived.flags == {"open_interval"}
    assert_allclose(fit.profile("ratio", [-30, -1]).deviance, [625 / 901, 110.25 / 2])
    assert bw.likelihood_ratio(ratio((10.0, 0.5)), {"ratio": -30}).statistic == pytest.approx(
        625 / 901
    )


def test_poles_are_found_through_arithmetic_and_indexing():
    with ratio((10.0, 0.5)) as model:
        a, b = model["means"][0], model["means"][1]
        pm.Deterministic("shifted", 3 - 2 * (a / b))
        pm.Deterministic("shared", (a - 1) / b + 1 / b)
        pm.Deterministic("picked", pm.math.stack([b, (model["means"] / b)[0]])[[1, 0]])
        pm.Deterministic("inverse", b**-1)
        pm.Deterministic("square", 1 / b**2)
    fit, z = bw.mle(model), stats.norm.ppf(0.95)
    fieller = bw.analytic.ratio(10, 1, 0.5, 1).fieller(0.9)
    assert_allclose(fit["shifted"].interval(0.9), 3 - 2 * fieller[::-1])
    assert_allclose(fit["shared"].interval(0.9), fieller)
    assert_allclose(fit["picked"].interval(0.9), [fieller, [0.5 - z, 0.5 + z]], rtol=1e-6)
    assert_allclose(fit["inverse"].interval(0.9), [1 / (0.5 + z), 1 / (0.5 - z)])
    low, high = fit["square"].interval(0.9)
    assert low == pytest.approx((0.5 + z) ** -2)
    assert not high < low, "a denominator that only touches zero leads to no other branch"


def test_where_a_level_line_crosses_zero_is_fiellers_set_at_students_threshold():
    x, y = np.arange(5.0), np.array([3.1, 2.2, 3.4, 2.9, 3.3])
    with bw.models.line(x, y) as model:
        pm.Deterministic("root", -model["intercept"] / model["slope"])
    low, high = ends = bw.mle(model).frequentist["root"].interval(0.9)
    line = stats.linregress(x, y)
    errors = line.stderr * np.sqrt(2 + (ends - 2) ** 2)
    assert low > high
    assert_allclose(abs(line.intercept + line.slope * ends) / errors, stats.t.ppf(0.95, 3), 1e-6)


def test_a_deterministic_is_tested_like_a_parameter():
    test = bw.likelihood_ratio(ratio(), {"ratio": 2})
    assert (test.dof, test.statistic) == (1, pytest.approx(0.8))
    assert_allclose(test.restricted.value, [9.6, 4.8], rtol=1e-6)
    both = bw.likelihood_ratio(ratio(), {"ratio": 2, "means[1]": 4.5})
    assert (both.dof, both.statistic) == (2, pytest.approx(1.25))
    same_twice = bw.likelihood_ratio(ratio(), {"ratio": 2, "twice": [18, 9]})
    assert (same_twice.dof, same_twice.statistic) == (2, pytest.approx(1.25))


def test_a_deterministic_on_a_bound():
    with pm.Model() as model:
        mu = pm.HalfFlat("mu")
        pm.Deterministic("percent", 100 * mu)
        pm.Normal("y", mu, 0.5, observed=pm.Data("reading", -0.5))
    percent = bw.mle(model)["percent"]
    assert (percent.value, np.isnan(percent.sd)) == (0, True)
    assert_allclose(percent.interval(0.682689492), [0, 20.711], atol=1e-3)
    pm.set_data({"reading": 1.0}, model=model)
    assert bw.likelihood_ratio(model, {"percent": 0}).p_value == pytest.approx(
        stats.norm.sf(2), rel=1e-4
    )
    with pytest.raises(bw.InputError, match="no values of the parameters give percent"):
        bw.likelihood_ratio(model, {"percent": -30})


def test_the_difference_of_two_rates_has_its_profile_interval():
    with pm.Model() as model:
        rates = pm.Uniform("rates", 0, 1, shape=2)
        pm.Deterministic("difference", rates[1] - rates[0])
        pm.Binomial("cured", 20, rates, observed=[7, 14])
    ends = bw.mle(model)["difference"].interval(0.95)
    np.testing.assert_allclose(ends, [0.04480, 0.61188], atol=1e-5)


def test_the_chance_of_losing_at_bayess_billiards_is_taken_at_the_mle():
    with pm.Model() as model:
        p = pm.Uniform("p", 0, 1)
        pm.Deterministic("loses", (1 - p) ** 3)
        pm.Binomial("points", 8, p, observed=5)
    assert bw.mle(model)["loses"].value == pytest.approx(0.052734, abs=1e-6)

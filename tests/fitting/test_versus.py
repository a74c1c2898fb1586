"""A fit against a rival formula."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bothways as bw

D = pd.DataFrame({"t": [0, 1, 2, 3, 5, 8], "U": [4.02, 2.79, 2.15, 1.63, 1.27, 1.03]})
LINE = pd.DataFrame({"t": range(6), "U": [1.1, 2.3, 2.2, 3.9, 3.6, 5.2]})
T = np.linspace(0, 10, 40)
FLAT = pd.DataFrame({"t": T, "U": 2.3 + np.random.default_rng(4).normal(0, 0.05, 40)})
DECAY = "A*exp(-t/tau)+c"


def versus(table, formula, rival, **options):
    given = {"formula": formula, "versus": rival, "y": "U", "sigma": 0.05} | options
    return bw.fit("curve", table, exact_only=True, **given).versus


def test_an_offset_is_tested_both_ways_and_the_script_repeats_it():
    result = bw.fit("curve", D, formula=DECAY, versus="A*exp(-t/tau)", y="U", sigma=0.05, seed=1)
    result = pickle.loads(pickle.dumps(result))
    stated = json.loads(json.dumps(result.as_json(), allow_nan=False))["versus"]
    assert stated["delta_chi2"] == pytest.approx(162.704, abs=5e-4)
    assert stated["p_value"] == pytest.approx(stats.chi2.sf(162.704, 1), rel=1e-3, abs=0)
    assert (stated["held"], stated["bayes_factor"]) == ({"c": 0}, None)
    assert "above 0 with probability over 99.9%" in " ".join(stated["notes"])
    assert "162.704" in result.html()
    assert "rival" in [line.get_label() for line in result.figures["fit"].axes[0].lines]
    again = {}
    exec(result.script(), again)
    assert again["gain"] == pytest.approx(162.704, abs=5e-4)


def test_linear_curves_get_the_exact_test():
    line = bw.fit("line", LINE, x="t", y="U", versus="a", exact_only=True).versus
    assert (line.method, line.held) == ("F", {"slope": 0})
    assert line.p_value == pytest.approx(0.0033842, abs=1e-7)
    mean = bw.fit("gaussian", LINE, y="U", versus="2.2", exact_only=True).versus
    assert mean.p_value == pytest.approx(stats.ttest_1samp(LINE["U"], 2.2).pvalue)


def test_nesting_does_not_depend_on_names_or_on_which_is_the_rival():
    found = versus(D, "B*exp(-k*t)", DECAY, start="c=1")
    assert (found.relation, found.null, found.held) == ("nested", 0, {"c": 0})
    assert found.gain == pytest.approx(-162.704, abs=5e-4)
    assert versus(D, DECAY, "a*exp(-k*t)+b").relation == "same"


@pytest.mark.parametrize("sign", [1, -1])
def test_an_amplitude_on_its_bound_has_half_of_wilkss_p_value(sign):
    found = versus(FLAT.assign(U=sign * FLAT["U"]), "c+A*exp(-(t-7)^2)", "c", prior="A=HalfFlat")
    expected = stats.chi2.sf(found.gain, 1) / 2 if found.gain > 1e-6 else 1
    assert found.p_value == pytest.approx(expected, abs=4 * found.tests[1].error)


def test_a_peak_that_could_be_anywhere_pays_for_it():
    table = FLAT.assign(U=FLAT["U"] + 0.08 * np.exp(-((T - 3) ** 2) / 0.3))
    found = versus(table, "c+A*exp(-(t-m)^2/0.3)", "c")
    shapes = np.exp(-((T - np.linspace(-1, 11, 1200)[:, None]) ** 2) / 0.3)
    shapes -= shapes.mean(axis=1, keepdims=True)
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
    noise = np.random.default_rng(1).standard_normal((40, 5000))
    expected = np.mean(np.max((shapes @ noise) ** 2, axis=0) > found.gain)
    assert (found.method, found.held) == ("simulation", {"A": 0})
    assert expected > 2 * stats.chi2.sf(found.gain, 2)
    assert found.p_value == pytest.approx(expected, abs=4 * found.tests[1].error)


def test_rivals_that_are_not_nested_are_each_tested():
    found = versus(FLAT, "2.29+a*t", "2.31+b*t^2")
    assert found.relation == "not nested"
    rng, bases = np.random.default_rng(1), [(2.29, T), (2.31, T**2)]

    def misses(y):
        return [y - c - np.outer((y - c) @ x / (x @ x), x) for c, x in bases]

    for null, miss in enumerate(misses(FLAT["U"].to_numpy()[None])):
        y = FLAT["U"].to_numpy() - miss + rng.normal(0, 0.05, (20_000, 40))
        fit, rival = (np.sum(own**2, axis=1) / 0.05**2 for own in misses(y))
        expected = np.mean(rival - fit > found.gain if null else rival - fit < found.gain)
        own = found.tests[null]
        assert own.p_value == pytest.approx(expected, abs=4 * own.error)


def test_a_rival_with_terms_to_spare_is_still_tested():
    found = versus(D, DECAY, DECAY + "+B*exp(-t/slow)")
    assert (found.null, found.method) == (0, "simulation")
    assert found.p_value > 0.3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"versus": "log(U) = a+b*t"}, "same y"),
        ({"versus": "a+"}, "--versus cannot be read"),
        ({"versus": "a*U"}, "the y column itself"),
        ({"versus": "a*t", "fix": "z=1"}, "'z', which is no parameter"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(bw.InputError, match=cause):
        versus(D, DECAY, None, **options)


def test_a_bayes_factor_needs_a_prior_on_what_is_tested_and_no_other():
    options = {"x": "t", "y": "U", "sigma": 0.9, "versus": "a", "seed": 1}
    result = bw.fit("line", LINE, prior="slope=Normal(0,2)", **options)
    slope = result.least_squares["slope"]
    expected = stats.norm.pdf(slope.value, 0, np.hypot(2, slope.sd)) / stats.norm.pdf(
        slope.value, 0, slope.sd
    )
    assert result.versus.bayes_factor == pytest.approx(expected, rel=1e-4)


def test_rivals_that_are_not_nested_get_a_bayes_factor_only_with_priors():
    options = {"formula": "a*t", "versus": "b*sqrt(t)", "y": "U", "sigma": 0.9, "seed": 1}
    flat = bw.fit("curve", LINE, **options).versus
    proper = bw.fit("curve", LINE, prior="a=Normal(0,2),b=Normal(0,3)", **options).versus
    t, y = LINE["t"].to_numpy(), LINE["U"].to_numpy()
    shapes = (2, t), (3, np.sqrt(t))
    fit, rival = (
        stats.multivariate_normal.logpdf(y, cov=0.81 * np.eye(6) + sd**2 * np.outer(x, x))
        for sd, x in shapes
    )
    assert proper.bayes_factor == pytest.approx(np.exp(fit - rival), rel=1e-4)
    loo = []
    for _, x in shapes:
        rest = x @ x - x * x
        mean = x * (x @ y - x * y) / rest
        loo.append(stats.norm.logpdf(y, mean, 0.9 * np.sqrt(1 + x * x / rest)).sum())
    assert flat.bayes_factor is None
    assert flat.loo == pytest.approx(loo[0] - loo[1], abs=0.15)


def densities(t, formula, rival, **options):
    given = {"formula": formula, "versus": rival, "x": "t", "range": "0:10"} | options
    return bw.fit("density", pd.DataFrame({"t": t}), exact_only=True, **given)


def test_a_density_is_tested_against_a_flat_one():
    t = np.random.default_rng(0).triangular(-10, 0, 25, 300)
    t = t[(t > 0) & (t < 10)]
    result = densities(t, "exp(-k*t)", "1")
    k = result.frequentist["k"].value
    gain = 2 * np.sum(np.log(10 * k / -np.expm1(-10 * k)) - k * t)
    assert (result.versus.held, result.versus.method) == ({"k": 0}, "Wilks")
    assert result.versus.gain == pytest.approx(gain)
    assert result.versus.p_value == pytest.approx(stats.chi2.sf(gain, 1))
    lines = {line.get_label(): line for line in result.figures["fit"].axes[0].lines}
    assert np.ptp(lines["rival"].get_ydata()) == 0


def test_a_peak_among_events_could_have_been_anywhere():
    """Against Davies's bound, with the rate at which a Gaussian field of that width crosses it."""
    rng = np.random.default_rng(1)
    t = np.r_[rng.uniform(0, 10, 1000), rng.normal(4, 0.2, 25)]
    peak = "S*exp(-(t-mu)^2/(2*sigma^2))+B"
    found = densities(t, peak, "B", extended=True, fix="sigma=0.2").versus
    local = stats.chi2.sf(found.gain, 1) / 2
    anywhere = local + 10 / (0.2 * np.sqrt(2)) / (2 * np.pi) * np.exp(-found.gain / 2)
    assert (found.held, found.method) == ({"S": 0}, "simulation")
    assert found.p_value == pytest.approx(-np.expm1(-anywhere), abs=3 * found.tests[1].error)

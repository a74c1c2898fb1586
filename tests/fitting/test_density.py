"""A formula as the density of events, against SciPy's distributions."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import bothways as bw

NINE = [0.4, 0.7, 1.1, 1.3, 1.9, 2.2, 2.8, 3.5, 4.6]
ONE_SD = stats.chi2.cdf(1, 1)
DECAY = {"formula": "exp(-t/tau)", "range": "0.3:5"}
PEAK = {"formula": "S*exp(-(t-mu)^2/(2*s^2)) + B", "range": "0:3000", "extended": True}


def fitted(events, **options):
    table = events if isinstance(events, pd.DataFrame) else pd.DataFrame({"t": events})
    return bw.fit("density", table, **{"exact_only": True} | options)


def spectrum(signal, background):
    rng = np.random.default_rng(7)
    return np.r_[rng.normal(661.7, 0.6, signal), rng.uniform(0, 3000, background)]


def minimum(cost, near):
    """From an estimate, in units of its errors."""
    start, wide = 0.3 + 0 * near.sd, {"eps": 1e-4}  # a sum over many events is rounded
    return optimize.minimize(lambda z: cost(*(near.value + z * near.sd)), start, options=wide).x


def test_nine_decays_both_ways_and_by_the_script():
    result = fitted(NINE, **DECAY, exact_only=False, prior="tau=LogNormal(log(3),1)", seed=1)
    again = {}
    exec(result.script(), again)
    for estimate in result.frequentist, result.pymc.mle, again["mle"]:
        assert estimate["tau"].value == pytest.approx(2.97513, abs=1e-5)
        assert estimate["tau"].interval(ONE_SD) == pytest.approx([1.64898, 12.2688], rel=1e-5)
    assert result.verdict == "agree"
    assert "density of t" in result.html()
    copy = pickle.loads(pickle.dumps(result))
    assert copy.frequentist.interval(0.5) == pytest.approx(result.frequentist.interval(0.5))
    assert json.loads(json.dumps(result.as_json()))["n"] == 9


def test_events_outside_the_range_are_counted_and_a_factor_is_their_number():
    result = fitted([0.1, *NINE, 7], formula="N*exp(-t/tau)", range=(0.3, 5), extended=True)
    assert result.frequentist.value == pytest.approx([9, 2.97513], abs=1e-5)
    assert result.frequentist["N"].sd == pytest.approx(3)
    assert "rows 1 and 11, outside the range" in " ".join(result.about)
    assert fitted(NINE, **DECAY, extended=True).frequentist["N"].value == pytest.approx(9)
    assert fitted(NINE, **DECAY | {"formula": "A*exp(-t/tau)"}).frequentist.names == ["tau"]


@pytest.mark.parametrize(
    ("formula", "span", "law", "truth"),
    [
        ("t^(k-1)*exp(-t/w)", "0:inf", lambda k, w: stats.gamma(k, scale=w), (0.6, 2.3e-6)),
        ("t^(-g)", "1:inf", lambda g: stats.pareto(g - 1), (2.4,)),
        ("1/((t-M)^2+G^2)", "-inf:inf", stats.cauchy, (91.2, 1.3)),
        ("t^(a-1)*(1-t)^(b-1)", "0:1", stats.beta, (0.7, 3.1)),
    ],
)
def test_poles_and_long_tails_are_normalised(formula, span, law, truth):
    x = law(*truth).rvs(400, random_state=5)
    fit = fitted(x, formula=formula, range=span).frequentist
    assert minimum(lambda *own: -law(*own).logpdf(x).sum(), fit) == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("count", [400, 30_000])
def test_a_narrow_peak_on_a_wide_range_gives_its_yields(count):
    x = spectrum(count, 4 * count)
    fit = fitted(x, **PEAK).frequentist

    def cost(signal, mu, s, flat):
        return signal + flat - np.log(signal * stats.norm.pdf(x, mu, s) + flat / 3000).sum()

    assert minimum(cost, fit) == pytest.approx(0, abs=2e-3)
    assert fit["S"].value + fit["B"].value == pytest.approx(len(x))


def test_each_bin_is_integrated_on_both_sides():
    x = np.random.default_rng(2).exponential(0.8, 500)
    result = fitted(x, formula="exp(-t/tau)", range="0:8", bins=4, exact_only=False, sample=False)
    counts, edges = np.histogram(x, 4, (0, 8))

    def cost(tau):
        shares = np.diff(stats.expon.cdf(edges, scale=tau))
        return -counts @ np.log(shares / shares.sum())

    for fit in result.frequentist, result.pymc.mle:
        assert minimum(cost, fit) == pytest.approx(0, abs=1e-3)


def test_a_yield_of_zero_has_an_upper_limit():
    x = np.random.default_rng(4).uniform(0, 1, 40)
    options = {"formula": "B*step(1-t) + S*step(t-1)", "range": "0:2", "extended": True}
    fit = fitted(x, **options).frequentist
    assert "at_bound" in fit.flags
    assert fit["S"].interval(0.9) == pytest.approx([0, stats.chi2.ppf(0.9, 1) / 2], abs=1e-4)


def test_a_density_is_kept_from_being_negative():
    fit = fitted([0.1, 0.5, 0.9, 0.7, 0.8, -0.1, 0.95, 0.6], formula="1+a*t", range="-1:1")
    assert fit.frequentist.value == pytest.approx([1])
    assert "at_bound" in fit.frequentist.flags


@pytest.mark.parametrize("seed", range(6))
def test_even_events_have_a_lifetime_of_either_sign(seed):
    t = np.random.default_rng(seed).uniform(0, 3, 12)
    tau = fitted(t, formula="exp(-t/tau)", range="0:3").least_squares["tau"].value
    assert tau - 3 / np.expm1(3 / tau) == pytest.approx(t.mean())


def test_parameters_that_do_one_job_have_no_estimate():
    fit = fitted(NINE, **DECAY | {"formula": "exp(-t*a*b)"}).frequentist
    assert "not_identifiable" in fit.flags
    assert np.isnan(fit.value).all()


def test_groups_share_a_lifetime_and_keep_their_own_yields():
    t = np.random.default_rng(3).exponential(2, 90)
    runs = pd.DataFrame({"t": t, "run": ["a"] * 60 + ["b"] * 30})
    options = {"formula": "N*exp(-t/tau)", "range": "0:inf", "extended": True}
    fit = fitted(runs, **options, by="run", share="tau", derive="rate=1/tau").frequentist
    assert fit.names == ["N[a]", "N[b]", "tau", "rate"]
    assert fit.value == pytest.approx([60, 30, t.mean(), 1 / t.mean()])
    assert fit["rate"].interval() == pytest.approx(1 / fit["tau"].interval()[::-1], rel=1e-5)


def test_chi2_of_the_histogram_follows_its_law_and_sees_a_wrong_shape():
    rng = np.random.default_rng(11)
    options = {"formula": "exp(-t/tau)", "range": "0:6"}
    chances = [fitted(rng.exponential(2, 150), **options).least_squares.p_value for _ in range(40)]
    assert stats.kstest(chances, "uniform").pvalue > 1e-3
    assert fitted(rng.gamma(3, 0.7, 300), **options).least_squares.p_value < 1e-6


def test_the_figure_is_the_histogram_under_the_curve():
    data = fitted(spectrum(400, 1600), **PEAK).fitted_data
    assert data.y.sum() == 2000
    assert data.fitted.sum() == pytest.approx(2000)
    area = np.trapezoid(data.components["S"], data.prediction.x) / np.diff(data.edges)[0]
    assert area == pytest.approx(400, rel=0.1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"range": None}, "density needs --range"),
        ({"range": "5:1"}, "LOW below HIGH"),
        ({"range": "5"}, "must be LOW:HIGH"),
        ({"range": "6:9"}, "every event is outside the range"),
        ({"range": "0:inf", "bins": 5}, "two finite ends"),
        ({"bins": 10**7}, "at most 10,000"),
        ({"sigma": 0.1}, "--sigma does not apply to density"),
        ({"formula": "a*exp(-t/tau)+b"}, "add --extended"),
        ({"formula": "S*exp(-t/tau)+a+b*t", "extended": True}, "as one term"),
        ({"formula": "step(c-t)"}, "would move a step"),
        ({"formula": "(t-2)*exp(-t/tau)"}, "must be positive"),
        ({"formula": "exp(-T/tau)"}, "uses neither x nor"),
        ({"formula": "1+a/t", "range": "0.3:inf"}, "cannot be normalised|must be positive"),
    ],
)
def test_refusals_name_the_cause(options, cause):
    with pytest.raises(bw.InputError, match=cause):
        fitted(NINE, **DECAY | options)

"""What a fit says to do next must be right, and what it left out must be said."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bothways as bw
from bothways.fitting import problem
from bothways.fitting.offers import offer_priors
from bothways.fitting.second_opinion import better_start, unlike_errors
from bothways.formula import search

pytestmark = pytest.mark.slow

T = np.linspace(0, 10, 60)
NOISE = np.random.default_rng(1).normal(0, 0.05, len(T))
DECAY = pd.DataFrame({"t": T, "U": 3 * np.exp(-T / 2.1) + 1 + NOISE})
WAVE = pd.DataFrame({"t": T, "U": 2 * np.sin(3 * T + 0.4) + NOISE})
SWINGS = pd.DataFrame(
    {"n": np.arange(5, 45, 5), "t": [10.03, 20.08, 30.08, 40.08, 50.13, 60.13, 70.22, 80.31]}
)


def curve(table, formula, **options):
    return bw.fit("curve", table, formula=formula, **{"sigma": 0.05, "seed": 1} | options)


def test_a_users_prior_shapes_the_peak_that_is_sampled():
    result = curve(SWINGS, "n*2*pi*sqrt(L/g)", prior={"L": "Normal(1,0.01)"})
    g = result.bayesian["g"]
    assert (g.value, g.sd) == pytest.approx((9.8099, 0.0983), abs=0.01)


def test_the_peak_admits_no_alias():
    result = curve(WAVE, "A*sin(w*t+p)")
    fit, posterior = result.least_squares, result.pymc.posterior
    assert np.all(np.abs(posterior.value - fit.value) < 0.1 * fit.sd)
    assert posterior.sd == pytest.approx(fit.sd, rel=0.1)


def test_a_rough_lifetime_is_offered_a_prior_that_does_not_pull_it():
    def offered(sigma):
        result = curve(DECAY, "A*exp(-t/tau)+c", sigma=sigma, exact_only=True)
        return offer_priors(result.problem.curve, result.least_squares).priors["tau"]

    assert offered(0.05) == "LogNormal(log(2.1),1)"
    assert offered(0.5).startswith("Uniform(0.2,")


def test_no_prior_is_made_up_for_what_the_data_do_not_fix():
    result = curve(SWINGS, "n*a/b", exact_only=True)
    assert all(0.01 < value < 100 for value in result.solved.start.values())
    offer = offer_priors(result.problem.curve, result.least_squares)
    assert (offer.needed, offer.priors) == (["b"], {})
    assert "--fix" in offer.sentences()[0]


@pytest.mark.parametrize(
    ("table", "formula", "unfixed"),
    [(SWINGS, "n*a/b", "a and b"), (WAVE, "A*sin(sqrt(g/(l+r))*t+0.4)", "g, l and r")],
)
def test_both_sides_name_what_the_data_do_not_fix(table, formula, unfixed):
    result = curve(table, formula)
    for estimate in result.least_squares, result.pymc.mle:
        assert estimate.flags == {"not_identifiable"}
        assert f"The data do not fix {unfixed}." in estimate.notes
    assert (result.priors_to_paste, result.succeeded) == ({}, False)


def test_a_very_bad_fit_of_a_nonlinear_curve_suggests_a_start():
    assert "--start" in str(curve(WAVE, "A*exp(-t/tau)", fix="A=1", exact_only=True))
    assert "--start" not in str(curve(WAVE, "a + b*t", exact_only=True))


def test_a_prior_that_was_not_used_is_named_as_it_was_typed():
    result = curve(DECAY, "A*exp(-t/tau)+c", prior="tau=LogNormal(log(2.1),1)", exact_only=True)
    assert "tau ~ LogNormal(log(2.1),1) was not used" in result.notes[0]
    assert "cut it short" not in str(result.least_squares.notes)
    assert "0.7419" not in result.prior + result.script()


@pytest.mark.parametrize(
    ("table", "formula", "prior", "better"),
    [
        (DECAY, "A*exp(-t/tau)+c", "tau=Uniform(3,4)", "tau = 2."),
        (WAVE, "A*sin(w*t+p)", "w=Uniform(5,8)", "w = 3"),
    ],
)
def test_a_prior_whose_range_stops_least_squares_is_named(table, formula, prior, better):
    remark = curve(table, formula, prior=prior, exact_only=True).least_squares.notes[0]
    assert f"{prior.partition('=')[0]} ~ Uniform" in remark
    assert better in remark.replace("2.99", "3").partition("near")[2]


def test_pymc_finds_the_optimum_that_the_search_for_least_squares_missed(monkeypatch):
    wrong = search.Start({"A": 0.4, "w": 3.9, "p": 0.0})
    monkeypatch.setattr(problem, "first_guess", lambda *_, **__: wrong)
    result = curve(WAVE, "A*sin(w*t+p)", sample=False)
    assert result.least_squares["w"].value > 3.5
    assert result.pymc.mle["w"].value == pytest.approx(3, abs=0.01)
    assert (result.verdict, result.succeeded) == ("disagree", False)
    assert "--start" in str(result.as_json()["notes"])


def test_pymc_does_not_begin_at_the_answer():
    result = curve(WAVE, "A*sin(w*t+p)", exact_only=True)
    model, fit = bw.models.curve("A*sin(w*t+p)", WAVE, WAVE["U"], 0.05), result.least_squares
    initial = np.array([model.rvs_to_initial_values[model[name]] for name in fit.names])
    assert np.all((abs(initial - fit.value) > 0.02 * fit.sd) & (abs(initial - fit.value) < fit.sd))


def test_a_second_opinion_that_differs_is_pointed_out():
    result = curve(DECAY.assign(t=T + 30), "A*exp(-t/tau)+c", exact_only=True)
    posed, fit = result.problem.curve, result.least_squares
    shifted = replace(fit, value=fit.value + np.array([0, 0, 0.5]) * fit.sd)
    assert not better_start(posed, fit, shifted)
    assert "tau=" in better_start(posed, shifted, fit)[0]
    assert not unlike_errors(posed, fit, replace(fit, cov=1.2 * fit.cov))
    assert "(t - 30)" in " ".join(unlike_errors(posed, fit, replace(fit, cov=fit.cov / 100)))


@pytest.mark.parametrize(
    ("table", "formula", "changed"),
    [
        (DECAY, "A*exp(-t/tau)+c", "A"),
        (WAVE, "A*cos(2*pi*t/T + phi)", "phi"),
        (WAVE, "a*cos(w*t) + b*sin(w*t)", "a and b"),
    ],
)
def test_unix_time_gives_the_fit_of_the_shifted_time(table, formula, changed):
    near = curve(table, formula, exact_only=True)
    far = curve(table.assign(t=T + 1.7e9), formula, sample=False, at=1.7e9 + 4)
    for estimate in far.least_squares, far.pymc.mle:
        assert estimate.value == pytest.approx(near.least_squares.value, rel=1e-5)
        assert estimate.sd == pytest.approx(near.least_squares.sd, rel=0.02)
        assert not estimate.flags
    assert "(t - 1700000000)" in far.title
    assert f"{changed} refer to t = 1700000000" in " ".join(far.about)
    assert far.predictions.least_squares.value == pytest.approx(near.predict([4]).value)


@pytest.mark.parametrize(
    ("table", "formula", "shift"),
    [(DECAY, "A*exp(-t/tau)+c", 30), (WAVE, "A*sin(w*t+p)", 120), (WAVE, "A*sin(w*t)", 2000)],
)
def test_a_formula_stays_as_written_where_its_origin_matters(table, formula, shift):
    assert curve(table.assign(t=T + shift), formula, exact_only=True).title == f"U = {formula}"


def test_an_amplitude_that_would_overflow_is_taken_at_the_data_however_precise_they_are():
    table = pd.DataFrame({"t": T + 5000, "U": 3 * np.exp(-T / 2.1) + 1e-5 * NOISE})
    fit = curve(table, "A*exp(-t/tau)", sigma=5e-7, exact_only=True).least_squares
    assert fit.value == pytest.approx([3, 2.1], rel=1e-5)


def test_a_waves_time_of_origin_is_near_the_data():
    fit = curve(WAVE.assign(t=T + 1.7e9), "A*sin(w*(t-t0))", exact_only=True).least_squares
    assert fit["t0"].value - 1.7e9 == pytest.approx(-0.4 / 3, abs=0.01)
    assert fit["t0"].sd < 0.01


@pytest.mark.parametrize(
    "formula", ["V/(1+(K/x)^n)", "V/(1+(K/x)^2)", "V*exp(-K/x)", "V/(1+exp(-n*log(x/K)))"]
)
def test_a_formula_with_an_infinite_part_in_one_row_is_fitted_both_ways(formula):
    table = pd.DataFrame({"x": T, "y": 3 * T**2 / (4 + T**2) + NOISE})
    result = curve(table, formula, sample=False)
    fit, again = result.least_squares, {}
    exec(result.script(), again)
    for mle in result.pymc.mle, again["mle"]:
        assert np.all(np.abs(mle.value - fit.value) < 1e-4 * fit.sd)
        assert mle.sd == pytest.approx(fit.sd, rel=0.1)

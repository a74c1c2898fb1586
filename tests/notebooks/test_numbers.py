"""The numbers that each lesson shows, with PyMC's beside them, and those that its prose quotes."""

import marimo as mo
import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy import integrate, optimize, stats

from bothways.teaching import page as pages


@pytest.fixture(autouse=True)
def _no_pixels(monkeypatch):
    """Rendering is half of a lesson's time, and other tests cover it."""
    blank = mo.Html('<div class="lesson-figure"></div>')
    monkeypatch.setattr(pages, "picture", lambda axes, description: blank)


def quotes(page, *numbers):
    prose = page.text.partition("What each school claims")[2]
    return all(number in prose for number in numbers)


def test_line(lesson):
    page = lesson("line", press=True)
    assert page.row("intercept")[0] == "1.452 ± 0.721"
    assert page.row("prediction at x = 0.5")[0] == "1.852 ± 0.579"
    assert page.numbers("prediction at x = 0.5")[3] == approx(0.579, rel=0.07)
    assert page.numbers("its sd if the correlation is ignored") == [0.735]
    assert page.verdicts == ["agree"]
    assert page.numbers("slope", -1)[2:4] == approx([0.799, 0.286], abs=0.03)


def test_line_exercises(lesson):
    middle = lesson("line", experiment={"at": 2.5})
    assert middle.row("prediction at x = 2.5")[0] == "3.4500 ± 0.0905"
    assert middle.numbers("its sd if the correlation is ignored") == [1.015]
    centred = lesson("line", experiment={"centre": 0, "width": 2, "at": 5})
    assert centred.row("slope")[0] == "0.799 ± 0.143"
    assert centred.numbers("correlation of intercept and slope") == [0]
    sd = centred.numbers("prediction at x = 5")[1]
    assert centred.numbers("its sd if the correlation is ignored") == [sd]
    assert quotes(middle, "0.090", "1.015", "0.143")


def test_likelihood(lesson):
    page = lesson("likelihood", press=True, repeats={"size": 4})
    y = page.names["data"]["y"]
    assert page.numbers("mu")[1:3] == approx([y.mean(), y.std() / 10**0.5], abs=1e-3)
    assert page.numbers("sigma")[1:3] == approx([y.std(), y.std() / 20**0.5], abs=1e-3)
    student = stats.t.interval(0.6827, 9, y.mean(), stats.sem(y))
    assert page.numbers("confidence, from Student's t") == approx(student, abs=1e-3)
    assert page.row("credible, from the posterior") == page.row("confidence, from Student's t")
    mean, error, expected = page.numbers("average MLE of the variance")
    assert expected == 0.75
    assert abs(mean - expected) < 4.5 * error
    assert page.numbers("true μ within one curvature sd of the MLE")[0] == approx(55, abs=3.5)
    assert quotes(page, f"{2 * stats.t.cdf(0.75**0.5, 3) - 1:.0%}", "1.38")
    assert page.verdicts == ["agree"]


def test_distribution(lesson):
    page = lesson("distribution", press=True)
    assert page.row("a1")[0] == "0.4805 ± 0.0496"
    assert page.row("a1")[2:] == ["0.0506", "0.0455"]
    assert page.row("a2")[2:] == ["0.1029", "0.0924"]
    for name, sd in ("a1", 0.0506), ("a2", 0.1029):
        spread, _, _, profile, sliced = page.numbers(name, 1)
        assert spread == approx(sd, rel=0.1)
        assert profile == approx(68.3, abs=6.5)
        assert 2 < profile - sliced < 9
    assert page.verdicts == ["agree"]


def test_the_fit_that_loses_a_logarithm(lesson):
    def score(a):
        def mean(power):
            def term(x):
                return x**power / (1 + a[0] * x + a[1] * x * x) * (1 + x / 2 + x * x / 2) * 3 / 7

            return integrate.quad(term, -1, 1)[0]

        return [mean(1), mean(2) - 2 / 3]

    a1, a2 = optimize.fsolve(score, [0.2, -0.6])
    assert quotes(lesson("distribution"), f"({a1:.3f}, {a2:.3f})")


def test_prior(lesson):
    page = lesson("prior", press=True)
    assert page.row("MLE") == ["1.050 ± 0.866", "0.571"]
    assert page.row("MAP")[0] == "0.600 ± 0.655"
    assert page.verdicts == ["agree"]


@pytest.mark.parametrize(
    ("settings", "row", "column", "number"),
    [
        ({"rho": 0, "width": 0.7}, "MLE", 2, 0.495),
        ({"rho": -0.9}, "MLE", 1, 0.224),
        ({"rho": 0.9}, "MLE", 1, 0.975),
        ({"mean": -3, "width": 0.3}, "MAP", 0, -2.566),
    ],
)
def test_prior_exercises(lesson, settings, row, column, number):
    page = lesson("prior", experiment=settings)
    assert page.numbers(row)[column] == number
    assert quotes(page, str(number))


def test_unknowns(lesson):
    page = lesson("unknowns", press=True)
    assert page.row("α₁")[1:] == ["0.900 ± 0.837", "-0.1", "0.5", "0.6"]
    assert page.row("α₃")[1:] == ["0.200 ± 0.894", "0.2", "0", "-0.2"]
    assert page.numbers("α₃", 1) == approx([0, 0, 0.447, 0.447, 0.8, 0.8, 0.8], abs=0.05)
    assert page.verdicts == ["agree"]
    assert "not_identifiable" in page.text
    fixed = lesson("unknowns", repeats={"truth": {"alpha": [2, -1, 1]}})
    assert fixed.numbers("α₁", 1)[1::2] == approx([-1.2, 0.17**0.5, 1.61], abs=1e-3)


@pytest.mark.parametrize(
    ("settings", "covers", "mse"),
    [
        ({}, 34.0, 0.980),
        ({"scatter": 1, "centre": 0}, 68.3, 0.429),
        ({"scatter": 1, "centre": 0, "width": 0.3}, 24.8, 0.806),
        ({"scatter": 1, "centre": 0, "width": 3}, 70.0, 0.645),
    ],
)
def test_coverage(lesson, settings, covers, mse):
    page = lesson("coverage", press=True, experiment=settings)
    assert page.row("confidence interval")[1:] == ["68.3%", "0.866", "0.000", "0.750"]
    simulated, exact, _, _, found = page.numbers("credible interval")
    assert (exact, found) == (covers, mse)
    assert simulated == approx(covers, abs=2.2)
    assert page.numbers("the credible interval covers")[0] == approx(covers, abs=5)
    assert page.verdicts == ["agree"]


@pytest.mark.parametrize(
    ("planted", "verdict"),
    [
        ({"fault": "shifted"}, "disagree"),
        ({"fault": "narrow"}, "disagree"),
        ({"fault": "shuffled"}, "disagree"),
        ({"fault": "sticky"}, "inconclusive"),
        ({"draws": 25}, "inconclusive"),
    ],
)
def test_planted_faults(lesson, planted, verdict):
    assert lesson("sampler", planted=planted).verdicts == [verdict]


@pytest.mark.parametrize(
    ("trial", "verdict"),
    [({"shift": 1.7e9}, "agree"), ({"sigma": 0.25}, "disagree"), ({"draws": 50}, "inconclusive")],
)
def test_real_samplers(lesson, trial, verdict):
    page = lesson("sampler", press=True, trial=trial)
    assert page.verdicts[0] == "agree"
    assert page.verdicts[1] == verdict
    assert page.row("slope", -1)[0] == "0.799 ± 0.286"


def test_counts(lesson):
    page = lesson("counts", press=True)
    assert page.numbers("Clopper–Pearson") == [0.055, 0.572]
    assert page.numbers("Wilson") == [0.089, 0.532]
    assert page.numbers("Garwood") == [0.619, 8.767]
    assert page.numbers("credible, flat prior") == [1.090, 8.767]
    assert page.numbers("Feldman–Cousins") == approx([2.63, 13.50], abs=0.005)
    assert page.numbers("Bayesian upper limit") == [0, 12.407]
    assert page.numbers("ignoring the bound") == [-3.645, -0.355]
    assert page.verdicts == ["agree"]


@pytest.mark.parametrize(("background", "limit"), [(0, "2.44"), (3, "1.08")])
def test_nothing_counted(lesson, background, limit):
    search, trials = {"n": 0, "background": background}, {"successes": 0, "failures": 20}
    page = lesson("counts", search=search, trials=trials)
    assert page.numbers("Wald") == [0, 0]
    assert page.numbers("Clopper–Pearson") == [0, 0.168]
    assert page.numbers("Bayesian upper limit") == [0, 2.303]
    assert page.numbers("Feldman–Cousins") == approx([0, float(limit)], abs=0.005)
    assert quotes(page, limit, "0.168")


def test_shrinkage(lesson):
    page = lesson("shrinkage", press=True)
    sigma = np.array([15, 10, 16, 11, 9, 11, 10, 18])
    assert page.numbers("shrunk by") == approx(100 * sigma**2 / (sigma**2 + 100), abs=0.5)
    assert page.row("marginal MLE")[:2] == ["7.69 ± 4.07", "0"]
    assert page.row("posterior mean") == ["4.40 ± 3.32", "3.60 ± 3.22", "6.21 ± 5.59"]
    # With τ right and the mean at its prior's sd, the MSE is the posterior variance.
    prior = 100 * np.eye(8) + 25
    variance = np.diag(np.linalg.inv(np.linalg.inv(prior) + np.diag(sigma**-2.0)))
    assert page.numbers("MSE if your τ is right") == approx([166, variance.mean()], abs=0.5)
    assert page.numbers("tau")[0] == approx(3.6, abs=0.35)
    assert page.verdicts == ["agree"]

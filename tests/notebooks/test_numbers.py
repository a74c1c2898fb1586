"""The numbers that each lesson shows, with PyMC's beside them, and those that its prose quotes."""

import marimo as mo
import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy import integrate, optimize, special, stats

from bothways.teaching import fading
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
    assert page.row("intercept")[:4] == ["1.452 ± 0.721", "[0.731, 2.173]"] * 2
    for row, expected in ("prediction at x = 0.5", 1.852), ("its sd", 0.579):
        formula, simulated, error = page.numbers(row)
        assert formula == expected
        assert abs(simulated - formula) < 4.5 * error < 0.07
    assert page.numbers("its sd if the correlation is ignored") == [0.735]
    assert page.verdicts == ["agree"]
    assert page.row("slope", -1)[0] == "PyMC"
    assert page.numbers("slope", -1)[4:6] == approx([0.799, 0.286], abs=0.03)


def test_line_exercises(lesson):
    middle = lesson("line", experiment={"at": 2.5})
    assert middle.row("its sd")[0] == "0.090"
    assert middle.numbers("its sd if the correlation is ignored") == [1.015]
    centred = lesson("line", experiment={"centre": 0, "width": 2, "at": 5})
    assert centred.row("slope")[0] == "0.799 ± 0.143"
    assert centred.numbers("its sd if the correlation is ignored") == centred.numbers("its sd")[:1]
    assert quotes(middle, "0.090", "1.015", "0.143")


def test_likelihood(lesson):
    page = lesson("likelihood", press=True)
    y = page.names["data"]["y"]
    assert page.numbers("mu", 1)[:2] == approx([y.mean(), y.std() / 10**0.5], abs=1e-3)
    assert page.numbers("sigma", 1)[:2] == approx([y.std(), y.std() / 20**0.5], abs=1e-3)
    student = stats.t.interval(0.6827, 9, y.mean(), stats.sem(y))
    assert page.numbers("mu")[2:4] == page.numbers("mu")[6:8] == approx(student, abs=1e-3)
    mean, error, expected, curvature, its_error, by_t, t_error = page.numbers("n = 4")
    assert expected == 0.75
    assert abs(mean - expected) < 4.5 * error
    covers = 2 * stats.t.cdf(0.75**0.5, 3) - 1
    assert abs(curvature - 100 * covers) < 4.5 * its_error < 4
    assert abs(by_t - 68.27) < 4.5 * t_error < 4
    assert quotes(page, f"{covers:.0%}", f"{stats.t.ppf(0.84135, 3) * (4 / 3) ** 0.5:.2f}")
    assert page.verdicts == ["agree"]


def test_distribution(lesson):
    page = lesson("distribution", press=True)
    kept, error, area = page.numbers("under the curve")
    assert area == approx(100 * (7 / 3) / 4, abs=0.05)
    assert abs(kept - area) < 4.5 * error
    assert page.row("a1")[0] == "0.4805 ± 0.0496"
    assert page.row("from the profile") == ["0.0506", "0.1029"]
    assert page.row("from a slice (wrong)") == ["0.0455", "0.0924"]
    assert page.numbers("spread of the fits")[::2] == approx([0.0506, 0.1029], rel=0.1)
    profile, sliced = (page.numbers(f"the {kind} covers")[::2] for kind in ("profile", "slice"))
    assert profile == approx([68.3, 68.3], abs=6.5)
    assert np.subtract(profile, sliced) == approx([5.5, 5.5], abs=3.5)
    assert quotes(page, f"cover {2 * stats.norm.cdf(0.0455 / 0.0506) - 1:.0%}")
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
    assert page.row("alpha[0]")[:3:2] == ["1.050 ± 0.866", "0.600 ± 0.655"]
    assert page.row("weight in the MAP") == ["0.429", "0.571"]
    assert page.verdicts == ["agree"]


@pytest.mark.parametrize(
    ("settings", "row", "column", "number"),
    [
        ({"rho": 0, "width": 0.7}, "weight in the MAP", 1, 0.495),
        ({"rho": -0.9}, "alpha[0]", 1, 0.224),
        ({"rho": 0.9}, "alpha[0]", 1, 0.975),
        ({"mean": -3, "width": 0.3}, "alpha[0]", 4, -2.566),
    ],
)
def test_prior_exercises(lesson, settings, row, column, number):
    page = lesson("prior", experiment=settings)
    assert page.numbers(row)[column] == number
    assert quotes(page, str(number))


def test_unknowns(lesson):
    page = lesson("unknowns", press=True)
    assert page.row("alpha[0]")[:3] == ["n/a", "n/a", "0.900 ± 0.837"]
    assert page.row("alpha[0]", 1) == ["-0.1", "0.5", "0.6"]
    assert page.row("alpha[2]", 1) == ["0.2", "0", "-0.2"]
    for statistic, expected in ("bias", 0), ("spread", 0.447), ("MSE", 0.8):
        simulated, error, theory = page.numbers(f"{statistic} of α₃")
        assert theory == expected
        assert abs(simulated - theory) < 4.5 * error < 0.06
    assert "MSEs is 0.7, 0.7, 0.8." in page.text
    assert page.verdicts == ["agree"]
    fixed = lesson("unknowns", repeats={"truth": {"alpha": [2, -1, 1]}})
    theory = [fixed.numbers(f"{statistic} of α₁")[2] for statistic in ("bias", "spread", "MSE")]
    assert theory == approx([-1.2, 0.17**0.5, 1.61], abs=1e-3)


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
    assert page.numbers("covers exactly") == [68.3, covers]
    assert page.numbers("MSE") == [0.75, mse]
    simulated, error = page.numbers("covers in 10,000 experiments")[2:]
    assert abs(simulated - covers) < 4.5 * error < 2.5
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
    page = lesson("sampler", planted=planted)
    assert page.verdicts == [verdict]
    said = page.text.partition("Verdict:")[2].partition("from the draws")[0]
    named = [name for name in ("intercept", "slope") if name in said]
    assert named
    assert all(page.row(name) and page.row(f"mean of {name}") for name in named)


@pytest.mark.parametrize(
    ("fault", "row"),
    [
        ("shifted", "mean of intercept"),
        ("narrow", "sd of slope"),
        ("shuffled", "their correlation"),
    ],
)
def test_a_planted_fault_shows_in_the_table(lesson, fault, row):
    def errors_off(page):
        found, error, exact = page.numbers(row)
        return abs(found - exact) / error

    assert errors_off(lesson("sampler")) < 4.5
    assert errors_off(lesson("sampler", planted={"fault": fault})) > 4.5


@pytest.mark.parametrize(
    ("trial", "verdict"),
    [({"shift": 1.7e9}, "agree"), ({"sigma": 0.25}, "disagree")],
)
def test_real_samplers(lesson, trial, verdict):
    page = lesson("sampler", press=True, trial=trial)
    assert page.verdicts[0] == "agree"
    assert page.verdicts[1] == verdict
    assert page.row("slope", -2)[1] == "0.799 ± 0.286"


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
    pulls = [page.numbers(str(school))[2] for school in range(8)]
    assert pulls == approx(100 * sigma**2 / (sigma**2 + 100), abs=0.5)
    assert page.row("mu")[::2] == ["7.69 ± 4.07", "4.40 ± 3.32"]
    assert page.row("tau")[::2] == ["0.00", "3.60 ± 3.22"]
    assert page.row("theta[0]")[2] == "6.21 ± 5.59"
    # With τ right and the mean at its prior's sd, the MSE is the posterior variance.
    prior = 100 * np.eye(8) + 25
    variance = np.diag(np.linalg.inv(np.linalg.inv(prior) + np.diag(sigma**-2.0)))
    assert page.numbers("τ = 10") == approx([166, variance.mean()], abs=0.5)
    assert page.numbers("tau", -1)[0] == approx(3.6, abs=0.35)
    assert page.verdicts == ["agree"]


def test_james_and_stein(lesson):
    page = lesson("shrinkage", means={"k": 10, "distance": 0.75, "shared": False})
    truths = np.r_[0.75 * 10**0.5, np.zeros(9)]
    y = np.random.default_rng(5).normal(truths, 1, (200_000, 10))
    for rule, kept in ("James–Stein", 1 - 8 / np.sum(y**2, axis=1)), ("prior of sd 1", [0.5]):
        mse = np.mean((np.c_[kept] * y - truths) ** 2, axis=0)
        assert page.numbers(rule) == approx([mse.mean(), mse[0]], rel=0.015)
    assert page.numbers("James–Stein")[0] < 1 < page.numbers("James–Stein")[1]
    z = np.array([28 / 15, 8 / 10, 3 / 16, 7 / 11, 1 / 9, 1 / 11, 18 / 10, 12 / 18])
    assert f"from 28 points to {28 * (1 - 6 / (z @ z)):.1f}." in page.text


def test_effect(lesson):
    page = lesson("effect", press=True)
    factor = stats.norm.pdf(0.25, 0, 1.01**0.5) / stats.norm.pdf(0.25, 0, 0.1)
    assert page.row("p-value") * 2 == page.row("the p-value") == ["0.0124"] * 2
    assert page.row("Bayes factor for an effect") == [f"{factor:.2f}"]
    assert page.row("the Bayes factor") == [f"{factor:.2f}"] * 2
    assert page.numbers("probability of the null, from even odds") == [round(100 / (1 + factor), 1)]
    assert page.numbers("largest Bayes factor at any s") == [round(np.exp(2.625) / 2.5, 2)]
    # 299/4096, 67/2048 and 378/8192.
    assert page.row("stop at toss 12") == ["0.0730", "0.0461"]
    assert "give 0.0730 or 0.0327" in page.text
    assert page.row("stop at head 3") == ["0.0327", "0.0461"]
    assert page.verdicts == ["agree", "agree"]
    assert quotes(page, "turn 5% into 19%", "only 2.11", "least 32%", "2.20 to 0.023", "10^{19}")


@pytest.mark.parametrize("effect", [0, 0.3])
def test_peeking(lesson, effect):
    page = lesson("effect", peeking={"effect": effect})
    n = np.arange(10, 101, 10)
    z = np.random.default_rng(7).normal(10 * effect, 10**0.5, (400_000, 10)).cumsum(1) / n**0.5
    factors = stats.norm.pdf(z, 0, np.sqrt(1 + 0.09 * n)) / stats.norm.pdf(z)
    claims = {"naive": abs(z) > 1.96, "Pocock's": abs(z) > 2.555, "Bayes factor": factors > 20}
    for rule, claimed in claims.items():
        _, simulated, error, exact = page.numbers(rule)
        assert exact == approx(100 * claimed.any(axis=1).mean(), abs=0.35)
        assert abs(simulated - exact) < 4.5 * error < 2.5
    if effect:
        taken = 10 + 10 * (claims["Pocock's"].cumsum(axis=1)[:, :-1] == 0).sum(axis=1).mean()
        power = stats.norm.cdf(3 - 1.96), claims["Pocock's"].any(axis=1).mean()
        assert quotes(page, "from {:.0%} to {:.0%}".format(*power), f"take {taken:.0f} readings")
    else:
        assert [page.numbers(rule)[3] for rule in ("naive", "Pocock's")] == [19.3, 5]


def test_nuisance(lesson):
    page = lesson("nuisance", press=True, telescope={"longer": 5}, balance={"n": 6})
    s, b = np.linspace(0, 40, 4001), np.linspace(0.01, 25, 1200)
    hill = stats.poisson.pmf(15, s[:, None] + b) * stats.poisson.pmf(40, 5 * b)
    for method, curve in ("fixed", stats.poisson.pmf(15, s + 8)), ("profiled", hill.max(axis=1)):
        within = s[2 * np.log(curve.max() / curve) < stats.chi2.ppf(0.9, 1)]
        assert page.numbers(method) == approx(within[[0, -1]], abs=0.015)
    area = integrate.cumulative_trapezoid(hill.sum(axis=1), s, initial=0)
    assert page.numbers("integrated") == approx(
        np.interp([0.05, 0.95], area / area[-1], s), abs=2e-3
    )
    assert page.row("with b fixed: excess over √b") == ["2.47"]
    assert page.row("with b profiled: Li and Ma's formula") == ["1.97"]

    squares = 6 * np.var(page.names["WEIGHINGS"][:6], axis=1, ddof=1).mean()
    ends = np.sqrt(squares / stats.chi2.ppf([0.95, 0.05], 6))
    assert page.numbers("REML") == approx([(squares / 6) ** 0.5, *ends, 90], abs=0.005)
    assert page.row("posterior mean")[1:] == page.row("REML")[1:]
    ratio = np.random.default_rng(3).chisquare(6, 400_000) / 12
    covers = np.mean(12 * (ratio - 1 - np.log(ratio)) < stats.chi2.ppf(0.9, 1))
    assert page.numbers("MLE")[0] == approx((squares / 12) ** 0.5, abs=5e-4)
    assert page.numbers("MLE")[3] == approx(100 * covers, abs=0.4)
    assert page.verdicts == ["agree", "agree"]
    assert page.row("sigma", -1)[0] == "PyMC"
    assert not any(row[0].startswith("mu[") for row in page.rows)
    even = (2 * (15 * np.log(30 / 23) + 8 * np.log(16 / 23))) ** 0.5
    assert quotes(page, f"{even:.2f} errors", f"from {23**0.5:.2f} to {15.16**0.5:.2f}", "71%")


def test_intervals(lesson):
    page = lesson("intervals", press=True, signal={"k": 10})
    assert page.numbers("confidence, from the mean") == [12.174, 13.853, 0]
    assert page.numbers("shortest credible") == [11.232, 12, 90]
    z = stats.norm.ppf(0.95)
    assert page.numbers("Fieller's") == approx(
        sorted(np.roots([16 - z**2, -80, 100 - z**2])), abs=5e-4
    )
    assert page.numbers("exact confidence") == [60, 105, 74]
    assert (
        special.comb(60, 4) / special.comb(105, 4)
        > 0.1
        > special.comb(60, 4) / special.comb(106, 4)
    )
    assert page.numbers("shortest credible", 1)[2] == 88.2
    assert page.verdicts == ["agree"] * 3

    rng = np.random.default_rng(4)
    lengths = np.linalg.norm(rng.normal(3.5**0.5, 1, (200_000, 10)), axis=1)
    assert page.numbers("prior flat in each μᵢ")[:2] == approx(
        np.quantile(lengths, [0.05, 0.95]), abs=0.02
    )
    squares = rng.noncentral_chisquare(10, 25, 40_000)
    covers = np.mean(abs(special.chndtr(25, 10, squares) - 0.5) < 0.45)
    assert page.numbers("prior flat in each μᵢ")[2] == approx(100 * covers, abs=1.1)
    grid = np.linspace(0.01, 14, 200)
    weights = stats.ncx2.pdf(np.r_[35, squares[:2000]][:, None], 10, grid**2)
    areas = integrate.cumulative_trapezoid(weights, initial=0) / np.trapezoid(weights)[:, None]
    covers = np.mean([0.05 < np.interp(5, grid, area) < 0.95 for area in areas[1:]])
    *ends, share = page.numbers("prior flat in R")
    assert ends == approx(np.interp([0.05, 0.95], areas[0], grid), abs=0.01)
    assert share == approx(100 * covers, abs=3)
    *ends, share = page.numbers("confidence interval")
    assert [*stats.ncx2.cdf(35, 10, np.square(ends)), share] == approx([0.95, 0.05, 90], abs=1e-3)

    top = 60 + np.searchsorted(
        np.cumsum(1 / np.arange(60, 1001)), 0.9 * np.sum(1 / np.arange(60, 1001))
    )
    low, high = sorted(np.roots([1.5**2 - z**2, -30, 100 - z**2]))
    impossible = stats.gamma.sf(3 * (14 - 12.174), 2)
    assert quotes(page, f"from {top} to", f"{low:.0f}", f"{high:.1f}", f"{impossible:.1%}")


def test_coverage_among_experiments_like_yours(lesson):
    page = lesson("intervals", failures={"gap": 1.5})
    low, high, covers = page.numbers("confidence, from the mean")
    x = np.random.default_rng(6).exponential(1, (1_000_000, 3))
    means = x.mean(axis=1)[abs(x.mean(axis=1) - x.min(axis=1) - 1.5) < 0.02]
    held = (means + low - 13.5 < 0) & (means + high - 13.5 > 0)
    assert covers == approx(100 * held.mean(), abs=3)


def test_signals(lesson):
    page = lesson("signals", press=True, carrier={"amplitude": 1})
    cloud = 1 + np.random.default_rng(8).standard_normal((400_000, 2)) @ [1, 1j]
    for name, errors in ("amplitude", abs(cloud) - 1), ("phase", np.angle(cloud)):
        expected = errors.mean(), np.mean(errors**2) ** 0.5, 1
        assert page.numbers(name) == approx(expected, abs=0.008)
    for which, bound in enumerate([3**0.5 / (np.pi * 32 * 8), 2**0.5 * 3 / 8]):
        assert page.numbers("Cramér–Rao bound", which) == approx([bound], rel=0.03)
        assert page.numbers("MLE's rms error", which)[0] == approx(bound, rel=0.08)
        for interval in "curvature's interval", "likelihood set", "credible interval":
            assert page.numbers(f"the {interval} covers", which)[0] == approx(90, abs=2.5)
    assert page.verdicts == ["agree"] * 3
    assert quotes(page, f"It gives {stats.rice.mean(0.25):.2f}")


@pytest.mark.parametrize("search", [fading.Search(32, 0.17), fading.Search(64, 24, 1.5)], ids=str)
def test_a_fading_signals_study_is_that_of_the_full_fit(search):
    study, exact = fading.study(search), search.solved(3)
    noise = np.random.default_rng(0).standard_normal((fading.EXPERIMENTS, search.samples), "f4")
    errors = exact.mle_of(search.signal(3) + noise[:500])[:, 0] - search.place
    assert np.mean(abs(errors - study[3].errors[:500]) < study[3].bound / 4) > 0.99
    assert study[3].rms > 10 * study[3].bound
    assert study[3].covers["curvature"] < study[3].covers["likelihood"] < 0.85
    assert (
        min(own.covers[way] for own in study.values() for way in ("calibrated", "credible")) > 0.88
    )

"""The functions of a formula that have corners, limits or no elementary form."""

import numpy as np
import pandas as pd
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import integrate, optimize, special

import bothways as bw
from bothways.formula.numeric import linearise, value_of
from bothways.formula.parse import parse
from bothways.formula.posing import pose
from bothways.formula.tree import evaluate
from bothways.models.curve import OPERATIONS

X = np.linspace(-5, 5, 41)
NOISE = np.random.default_rng(0).normal(0, 0.05, len(X))
CURVES = {
    "a*voigt(x-b,c,d)": (
        lambda x, a, b, c, d: a * special.voigt_profile(x - b, c, d),
        9,
        1,
        0.5,
        0.3,
    ),
    "a*sinc(b*x)^2": (lambda x, a, b: a * np.sinc(b * x / np.pi) ** 2, 5, 2),
    "max(0,a*(x-b))": (lambda x, a, b: np.maximum(0, a * (x - b)), 2, 1.1),
    "min(a*x,b)": (lambda x, a, b: np.minimum(a * x, b), 2, 3.2),
    "a*step(x-b)*sqrt(x-b)": (lambda x, a, b: a * np.sqrt(np.maximum(x - b, 0)), 2, 1.1),
}


@pytest.mark.parametrize("formula", CURVES)
def test_least_squares_finds_scipys_fit_with_no_start(formula):
    function, *truth = CURVES[formula]
    y = function(X, *truth) + NOISE
    value, cov = optimize.curve_fit(function, X, y, truth, 0.05 + 0 * X, absolute_sigma=True)
    table = pd.DataFrame({"x": X, "y": y})
    fit = bw.fit("curve", table, formula=formula, sigma=0.05, exact_only=True).least_squares
    assert fit.value == pytest.approx(value, rel=1e-5)
    assert fit.sd == pytest.approx(np.sqrt(np.diag(cov)), rel=1e-4)


@pytest.mark.parametrize(
    "formula", ["voigt(x,a,b)", "sinc(a*x)*b", "max(a*x,b)+min(x,a)", "step(x-b)*sqrt(x-b)*a"]
)
def test_both_sides_have_the_same_values_and_slopes(formula):
    """With a = 0 or nearly, the Voigt profile is a Lorentzian."""
    grid = np.meshgrid([-30, -9.9, 0, 0.3, 2, 10.1, 28], [1, -0.5, 1e-6, 0], [1e-3, 0.2, -3])
    values = {name: own.ravel() + 0.0 for name, own in zip("xab", grid, strict=True)}
    if "min" in formula:
        values["x"] += 0.01  # off the corner
    tree, inputs = parse(formula), {name: pt.dvector() for name in values}
    height = evaluate(tree, inputs, OPERATIONS)
    outputs = [height, *pt.grad(height.sum(), list(inputs.values()))]
    found = pytensor.function(list(inputs.values()), outputs, mode="FAST_COMPILE")(*values.values())
    expected = np.column_stack(linearise(tree, values, list(values), values["x"].shape))
    np.testing.assert_allclose(np.transpose(found), expected, rtol=1e-7, atol=1e-10)


def test_a_step_switches_off_what_has_no_value():
    x = {"x": np.array([-1e3, 4.0])}
    for formula, on in {
        "exp(-x)*step(x)": np.exp(-4),
        "-step(x)/sqrt(x)*step(x)*x^1.5": -4,
    }.items():
        assert value_of(parse(formula), x) == pytest.approx([0, on])


def test_a_jump_lies_anywhere_between_two_rows():
    table = pd.DataFrame({"x": X, "y": 1 + 2 * (X > 1.1) + NOISE})
    result = bw.fit("curve", table, formula="a+b*step(x-c)", sigma=0.05, seed=1)
    assert result.verdict == "agree"
    assert result.bayesian["c"].interval(0.5) == pytest.approx([1.0625, 1.1875], abs=0.01)
    assert "between two rows" in " ".join(result.least_squares.notes)


def voigt_line(sigma, gamma, noise=NOISE):
    return pd.DataFrame({"x": X, "y": 9 * special.voigt_profile(X - 1, sigma, gamma) + noise})


@pytest.mark.parametrize("noise", [NOISE, 0])
@pytest.mark.parametrize(("zero", "simpler"), [(2, "a/((x-b)^2/d+d)/pi"), (3, "a*voigt(x-b,c,0)")])
def test_a_width_may_be_best_at_zero(zero, simpler, noise):
    """Of a noise and its negative, one asks for less than none of that width."""
    options, found = {"sigma": 0.05, "exact_only": True}, []
    for side in 1, -1:
        table = voigt_line(0.8 * (zero != 2), 0.8 * (zero != 3), side * noise)
        fit = bw.fit("curve", table, formula="a*voigt(x-b,c,d)", **options).least_squares
        assert np.isfinite(fit.value).all()
        if fit.raised:
            found.append(fit.value[zero])
            other = bw.fit("curve", table, formula=simpler, **options).least_squares
            assert fit.raised == {"at_bound"}
            assert np.delete(fit.value, zero) == pytest.approx(other.value, rel=1e-8)
            assert np.delete(fit.sd, zero) == pytest.approx(other.sd, rel=1e-6)
    assert set(found) == {0}


def test_a_density_s_width_may_be_best_at_zero():
    x = np.random.default_rng(1).standard_cauchy(400)
    options = {"formula": "voigt(x,s,g)", "range": "-10:10", "exact_only": True}
    fit = bw.fit("density", pd.DataFrame({"x": x}), **options).least_squares
    low, high = fit["s"].interval()
    assert fit["s"].value == low == 0

    def deviance(s):
        def cost(g):
            area = integrate.quad(special.voigt_profile, -10, 10, (s, g))[0]
            return -2 * np.log(special.voigt_profile(x[abs(x) < 10], s, g) / area).sum()

        return optimize.minimize_scalar(cost, bounds=(0.3, 2)).fun

    assert deviance(high) - deviance(0) == pytest.approx(1, abs=1e-4)


def test_a_weak_width_stops_at_zero():
    """A lower end of −high would be the mirror image's."""
    table = pd.DataFrame({"x": X, "y": np.sqrt(X**2 + 4 + 0.15**2) + NOISE - NOISE.mean()})
    formula = "sqrt(x^2+4+s^2)"
    result = bw.fit("curve", table, formula=formula, sigma=0.05, derive="w=2*s", level=0.95, seed=1)
    assert result.verdict == "agree"
    grid = np.linspace(0, 1, 20001)
    chi2 = np.sum((table.y.to_numpy() - np.sqrt(X**2 + 4 + grid[:, None] ** 2)) ** 2, 1) / 0.05**2
    high = grid[chi2 < chi2.min() + 1.959964**2].max()
    assert result.pymc.mle["s"].interval(0.95) == pytest.approx([0, high], abs=1e-4)
    assert result.frequentist["w"].interval(0.95) == pytest.approx([0, 2 * high], abs=2e-4)
    assert result.frequentist["s"].interval(0.95)[0] == 0
    mean = np.average(grid, weights=np.exp(-chi2 / 2))
    assert result.bayesian["s"].value == pytest.approx(mean, rel=1e-3)


@pytest.mark.parametrize("formula", ["A*exp(-x^2/(2*s^2))", "A/s*exp(-x^2/(2*s^2))"])
def test_a_weak_peak_s_profile_leaps_neither_to_zero_nor_across_it(formula):
    x, widths = np.linspace(-5, 5, 200), np.geomspace(0.02, 50, 4000)
    y = 0.5 * np.exp(-(x**2) / (2 * 0.3**2)) + np.random.default_rng(0).normal(0, 0.5, len(x))
    shapes = np.exp(-((x / widths[:, None]) ** 2) / 2)
    gain = (shapes @ y / 0.5) ** 2 / np.sum(shapes**2, axis=1)
    ends = widths[gain > gain.max() - 1.959964**2][[0, -1]]
    options = {"formula": formula, "sigma": 0.5, "derive": "w=2*s", "exact_only": True}
    found = bw.fit("curve", pd.DataFrame({"x": x, "y": y}), **options).frequentist
    assert found["w"].interval(0.95) == pytest.approx(2 * ends, rel=3e-3)


@pytest.mark.parametrize(
    ("formula", "options", "unsigned"),
    [
        ("A*exp(-((x-m)/s)^2)+c", {}, ["s"]),
        ("A*cos(w*x)+B*abs(k)*x", {}, ["k"]),
        ("A*g/(x*x+g*g)+B/s*exp(-(x/s)^2)", {}, ["g", "s"]),
        ("A*g/(x*x+g*g)", {"priors": {"A": "HalfFlat"}}, []),
        ("A*sin(k*x)+cos(w*x+p)+s^3+a*b*x", {}, []),
        ("A*voigt(x,s,g)", {"start": {"s": -1}, "priors": {"g": "Flat"}}, []),
        ("A*voigt(x,s,g)", {"measured": {"s": "1+-1"}}, ["g"]),
    ],
)
def test_which_signs_make_no_difference(formula, options, unsigned):
    curve = pose(formula, {"x": X}, NOISE, 1.0, **options)
    assert list(np.array(curve.names)[curve.unsigned]) == unsigned


def test_a_width_s_bound_does_not_draw_pymc_from_the_start():
    y = 3 * np.exp(-((X + 2) ** 2) / 0.5) + 2 * np.exp(-((X - 2) ** 2) / 0.18) + NOISE
    options = {"formula": "A*exp(-(x-m)^2/(2*s^2))", "start": "m=2,s=0.3", "search": False}
    result = bw.fit("curve", pd.DataFrame({"x": X, "y": y}), sigma=0.3, sample=False, **options)
    assert result.verdict == "agree"
    assert result.pymc.mle["m"].value == pytest.approx(2, abs=0.05)

"""The functions of a formula that have corners, limits or no elementary form."""

import numpy as np
import pandas as pd
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import optimize, special

import bothways as bw
from bothways.formula.numeric import linearise, value_of
from bothways.formula.parse import parse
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

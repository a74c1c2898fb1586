import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bothways.formula.numeric import folded, linearise, value_of
from bothways.formula.parse import parse
from bothways.formula.priors import parse_prior
from bothways.formula.tree import FUNCTIONS, Call, as_python, linear_among, names_in

VALUES = {"a": 0.7, "b": 1.9, "x": 0.3, "lambda": 2.3, "τ": 1.3, "t (s)": 4.1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a - b - x", 0.7 - 1.9 - 0.3),
        ("a / b / x", 0.7 / 1.9 / 0.3),
        ("a + b*x^2", 0.7 + 1.9 * 0.3**2),
        ("-x**2", -(0.3**2)),
        ("a^b^x", 0.7**1.9**0.3),
        ("b^-x*a", 1.9**-0.3 * 0.7),
        ("exp(x)^2", math.exp(0.6)),
        ("2*pi*.5e−1", math.pi / 10),
        ("−lambda·τ × ln(b)", -2.3 * 1.3 * math.log(1.9)),
        ("`t (s)` + +erf(x)", 4.1 + math.erf(0.3)),
    ],
)
def test_arithmetic_is_read_as_written(text, expected):
    assert value_of(parse(text), VALUES) == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ", "empty"),
        ("a*9**9**9**9", "too large"),
        ("1e999*a", "too large"),
        ("a/(1-1)", "divides by zero"),
        ("a*sqrt(-1)", "not a real number"),
        ("2x", "operator"),
        ("a*(x", "never closed"),
        ("a*x)", "closes nothing"),
        ("a*", "ends where"),
        ("np.exp(x)", "no prefix"),
        ("exp[x]", "is a function"),
        ("a*x²", r"write \^2"),
        ("0,5*x", "decimals take a point"),
        ("__import__('os')", "not a function"),
        ("a if x else b", "out of place"),
        ("(" * 1500 + "x" + ")" * 1500, "limit of 100"),
        ("-" * 3000 + "x", "limit of 100"),
        ("+".join("x" * 1500), "limit of 100"),
        ("x" * 4001, "limit is 4,000"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse(text)


PIECES = [*"ab19.e+-*/^(),`[= −²", "**", "pi", "exp", "log(", "1e308", "\0"]


@settings(max_examples=300)
@given(st.text(max_size=30) | st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_a_tree_or_one_clear_line(text):
    try:
        tree = parse(text)
    except ValueError as error:
        message = str(error)
    else:
        assert value_of(tree, dict.fromkeys(names_in(tree), 0.7)).shape == ()
        return
    assert message.startswith("formula")
    assert "\n" not in message


TREES = st.recursive(
    st.sampled_from(["a", "b", "x", 1.5, -2.0]),
    lambda inner: (
        st.builds(Call, st.sampled_from(["neg", "sin"]), st.tuples(inner))
        | st.builds(Call, st.sampled_from(["+", "-", "*", "/", "**"]), st.tuples(inner, inner))
    ),
    max_leaves=8,
)


@settings(max_examples=200)
@given(TREES)
def test_python_source_means_the_same_tree(tree):
    tree = folded(tree)
    source = as_python(tree, {name: name for name in "abx"}, "np")
    if not any(part in source for part in ("nan", "inf", "/ 0")):
        assert parse(source.replace("np.", "")) == tree


@pytest.mark.parametrize("function", FUNCTIONS)
def test_derivatives_match_differences(function):
    tree = parse(f"{function}(a*x)^b / (a - b) + -b")
    values = {"a": 0.7, "b": 2.0 if function.startswith("log") else 1.9, "x": np.array([0.3, 1.1])}
    names = ["a"] if function.startswith("log") else ["a", "b"]
    _, jacobian = linearise(tree, values, names, (2,))
    for slope, name in zip(jacobian.T, names, strict=True):
        up, down = (value_of(tree, values | {name: values[name] + h}) for h in (1e-6, -1e-6))
        assert slope == pytest.approx((up - down) / 2e-6, rel=1e-7)


def test_a_power_of_zero_is_flat():
    values = {"a": 0.7, "b": 0.4, "x": np.zeros(1)}
    assert not linearise(parse("(x/a)^b"), values, ["a", "b"], (1,))[1].any()


@pytest.mark.parametrize(
    ("text", "linear"),
    [("a*exp(-x/b) - c", "ac"), ("(a + b)*x/3 + c", "abc"), ("a*(1 + b*x)/c", "a"), ("x/a", "bc")],
)
def test_linear_parameters(text, linear):
    assert linear_among(parse(text), "abc") == list(linear)


def test_priors():
    prior = parse_prior("tau", " lognormal(sigma=0.5, mu=log(3)) ")
    assert (prior.family, prior.arguments) == ("LogNormal", {"mu": math.log(3), "sigma": 0.5})
    assert parse_prior("phi", "Uniform(-pi, pi)").support == (-math.pi, math.pi)
    assert not parse_prior("c", "HalfFlat").proper


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Gauss(0,1)", "must be one of"),
        ("Normal(0)", "must have the form"),
        ("Normal(0,1,2)", "must have the form"),
        ("Normal(0,mu=1)", "must have the form"),
        ("Normal(0,-1)", "must be positive"),
        ("Normal(a,1)", "must be a number"),
        ("Uniform(2,1)", "lower below upper"),
        ("LogNormal(5000,1)", "logarithm"),
    ],
)
def test_bad_priors(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_prior("tau", text)

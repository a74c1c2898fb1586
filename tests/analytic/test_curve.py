import numpy as np
import pytest

import bothways as bw

X = np.array([0.4, 1.1, 2.3, 2.9, 4.2, 5.5])
Y = np.array([1.3, 2.2, 4.9, 5.1, 8.4, 9.9])


def test_a_linear_formula_is_the_linear_model_of_its_terms():
    exact = bw.analytic.curve("a*sin(x) + sqrt(x)*b*k + x^2/9", X, Y, 0.3, fixed={"k": 2})
    design = np.column_stack([np.sin(X), 2 * np.sqrt(X)])
    same = bw.analytic.linear_gaussian(design, Y - X**2 / 9, sigma=0.3)
    assert exact.mle.names == ["a", "b"]
    assert exact.posterior.value == pytest.approx(same.posterior.value, rel=1e-12)
    assert exact.posterior.cov == pytest.approx(same.posterior.cov, rel=1e-12)
    assert exact.predict(X).value == pytest.approx(design @ same.mle.value + X**2 / 9)


def test_a_normal_prior_is_given_by_its_sd():
    posterior = bw.analytic.curve("mu", None, [5], 3, priors={"mu": "Normal(0, 2)"}).posterior
    assert [*posterior.value, *posterior.sd] == pytest.approx([1.53846, 1.66410], abs=1e-5)


def test_the_noise_gives_way_to_a_parameter_called_sigma():
    assert bw.analytic.curve("sigma*x", X, Y).map.names == ["sigma", "noise_sigma"]


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("a*exp(b*x)", {}, "not linear"),
        ("a*x", {"priors": {"a": "HalfNormal(1)"}}, "neither all flat nor all Normal"),
        ("x + 1", {}, "no parameter to fit"),
        ("a*x", {"fixed": {"a": 1}}, "a is fixed"),
        ("a*x", {"start": {"b": 1}}, "no parameter"),
        ("a*x", {"start": {"a": 3}, "priors": {"a": "Uniform(0,1)"}}, "outside its prior"),
        ("a*x", {"priors": {"sigma": "Normal(0,1)"}}, "positive values"),
        ("a*x", {"poisson": True}, "whole numbers"),
        ("a*log(x - 1)", {}, "point 1, where x is 0.4"),
        ("a*e^x", {}, "write exp"),
        ("a*`t (s)`", {}, "no such column"),
        ("a+b+c+d+f+g*x", {}, "too few points"),
        ("+".join(f"a{i}" for i in range(51)), {}, "limit is 50"),
    ],
)
def test_refusals(formula, options, cause):
    with pytest.raises(ValueError, match=cause):
        bw.analytic.curve(formula, X, Y, **options)

import numpy as np
import pytest
from scipy import stats

import bothways as bw
from bothways.formula.numeric import value_of
from bothways.formula.parse import parse
from bothways.formula.priors import ARGUMENTS
from bothways.formula.tree import FUNCTIONS

X = np.array([0.0, 0.2, 0.3, 0.55, 0.8])
Y = np.array([1.0, 3.0, 2.0, 5.0, 4.0])
COV = 0.3 * np.eye(5) + 0.2


def log_density(model, point):
    return model.compile_logp(jacobian=False, mode="FAST_COMPILE")(point)


def test_every_function_means_the_same_on_both_sides():
    formula = " + ".join(f"{i + 2}*{name}(a*(x + 0.1))" for i, name in enumerate(FUNCTIONS))
    model = bw.models.curve(formula + " - 2^a", X, Y, 40, start={"a": 0.7}, search=False)
    mean = value_of(parse(formula + " - 2^a"), {"a": 0.7, "x": X})
    expected = stats.norm.logpdf(Y, mean, 40).sum()
    assert log_density(model, {"a": 0.7}) == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize(
    ("options", "point", "expected"),
    [
        ({"noise_cov": COV}, {}, stats.multivariate_normal.logpdf(Y, 1.3 + X, COV)),
        ({"poisson": True}, {}, stats.poisson.logpmf(Y, 1.3 + X).sum()),
        ({}, {"sigma_log__": 0.4}, stats.norm.logpdf(Y, 1.3 + X, np.exp(0.4)).sum() - 0.4),
    ],
)
def test_error_models(options, point, expected):
    model = bw.models.curve("y + x", X, Y, **options)  # a parameter may be called y
    assert log_density(model, {"y": 1.3} | point) == pytest.approx(expected)


def test_the_gradient_is_finite_where_a_power_has_a_zero_base():
    model = bw.models.curve("(x/a)^b + sqrt(a*x)", X, Y, 0.3)
    assert np.isfinite(model.compile_dlogp(mode="FAST_COMPILE")({"a": 0.7, "b": 0.4})).all()


@pytest.mark.parametrize("family", ARGUMENTS)
def test_every_prior_is_pymcs_and_the_start_is_inside_it(family):
    numbers = ",".join(["1.5", "2.5", "3.5"][: len(ARGUMENTS[family])])
    model = bw.models.curve("-a*x", X, Y, 0.3, priors={"a": f"{family}({numbers})"})
    (variable,) = model.free_RVs
    spelt = type(variable.owner.op).__name__.lower().replace("invgamma", "inversegamma")
    assert spelt.startswith(family.lower())
    start, transform = model.rvs_to_initial_values[variable], model.rvs_to_transforms[variable]
    assert start < 0 if transform is None else start > (1.5 if family == "Uniform" else 0)

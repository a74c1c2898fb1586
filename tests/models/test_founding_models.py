"""The founding models against their exact sides, with no fitting and nothing compiled."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bothways as bw
from bothways.results.posterior import by_variable

X, Y = np.array([0.3, 1.1, 2.4, 3.2, 4.7]), np.array([1.1, 2.9, 4.9, 7.1, 9.6])
DESIGN = np.column_stack([np.cos(X), X])
COV = 0.3 * 0.6 ** np.abs(X[:, None] - X)
PRIOR = {"prior_mean": [0.4, 1.3], "prior_cov": [[0.7, -0.1], [-0.1, 0.2]]}
LINEAR = {
    "linear_gaussian": {"design": DESIGN, "y": Y},
    "line": {"x": X, "y": Y},
    "polynomial": {"x": X, "y": Y, "degree": 1},
}
VARIANTS = [
    *(
        (name, {**arguments, **noise, **prior})
        for name, arguments in LINEAR.items()
        for noise, prior in [({"sigma": 0.3}, {}), ({"noise_cov": COV}, PRIOR), ({}, PRIOR)]
    ),
    ("polynomial", {"x": X, "y": Y, "degree": 2, "sigma": X / 3}),
    ("line", {"x": X, "y": Y, "sigma": X / 3, "x_sigma": 0.2, **PRIOR}),
    ("gaussian", {"y": Y}),
    ("quadratic_density", {"x": X / 3 - 0.7}),
]


@pytest.mark.parametrize(("name", "arguments"), VARIANTS)
def test_density_identity(name, arguments):
    model, exact = getattr(bw.models, name)(**arguments), getattr(bw.analytic, name)(**arguments)
    points = exact.posterior.draw(6, seed=1)
    variables = by_variable(exact.posterior.names, points)
    assert list(variables) == [rv.name for rv in model.free_RVs]
    model.rvs_to_transforms.update(dict.fromkeys(model.free_RVs))
    logp = pytensor.function(model.value_vars, model.logp(), mode="FAST_COMPILE")
    found = [logp(*point) for point in zip(*variables.values(), strict=True)]
    assert np.ptp(found - exact.posterior.log_density(points)) < 1e-9


@pytest.mark.parametrize(("a1", "a2"), [(0.5, 0.5), (0.05, -0.9), (-5.9, 9.0)])
def test_the_angular_model_simulates_its_density(a1, a2):
    model = bw.models.quadratic_density(np.zeros(5000))
    given = {
        model["a1"]: pm.math.constant(a1, dtype=float),
        model["a2"]: pm.math.constant(a2, dtype=float),
    }
    events = pytensor.graph.graph_replace(model["observed"], given)
    x = pm.draw(events, random_seed=1, mode="FAST_COMPILE")
    assert x.shape == (5000,)
    assert stats.kstest(bw.analytic.quadratic_density.cdf(x, a1, a2), "uniform").pvalue > 1e-5


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("line", {"noise_cov": COV + np.eye(5, k=1)}, "noise_cov must be symmetric"),
        ("line", {"noise_cov": np.ones((5, 5))}, "noise_cov must be positive definite"),
        ("line", {"prior_cov": [[1, 2], [2, 1]]}, "prior_cov must be positive definite"),
        ("line", {"prior_mean": [1, 2]}, "prior_mean needs prior_cov"),
        ("line", {**PRIOR, "prior_mean": [1, 2, 3]}, "prior_mean must have 2 values"),
        ("line", {"sigma": 0.3, "noise_cov": COV}, "not both"),
        ("line", {"y": [1, 2, np.nan, 4, 5]}, r"y\[2\] is nan"),
        ("line", {"x": [1, np.inf, 3, 4, 5]}, r"x\[1\] is inf"),
        ("line", {"sigma": [1, 1, 0, 1, 1]}, "sigma must be positive"),
        ("line", {"y": Y[:4]}, "lengths differ"),
        ("line", {"x": X[:2], "y": Y[:2]}, "too few points"),
        ("line", {"x_sigma": 0.1}, "x_sigma needs sigma"),
        ("line", {"sigma": 1, "x_sigma": -0.1}, "x_sigma must be positive"),
        ("polynomial", {"degree": 5, "sigma": 1}, "too few points"),
        ("polynomial", {"degree": 1.5}, "degree must be a whole number"),
        ("polynomial", {"degree": 10**9}, "degree must be at most"),
        ("polynomial", {"x": X * 1e99, "degree": 2}, "change the unit"),
        ("linear_gaussian", {"design": np.ones((5, 6)), "sigma": 1}, "too few points"),
        ("linear_gaussian", {"design": np.ones((5, 2, 2))}, "design must have a row"),
        ("gaussian", {"y": [4.2]}, "too few values"),
        ("quadratic_density", {"x": [0.2, 1.01]}, r"x\[1\] is 1.01"),
    ],
)
def test_both_sides_refuse_in_the_same_words(name, change, cause):
    messages = set()
    for side in (bw.models, bw.analytic):
        with pytest.raises(ValueError, match=cause) as refusal:
            getattr(side, name)(**LINEAR.get(name, {}) | change)
        messages.add(str(refusal.value))
    assert len(messages) == 1


def test_columns_series_and_integers_are_plain_vectors():
    x, y = pd.Series([0, 1, 2, 3], index=[9, 7, 5, 3]), [[1.1], [2.9], [4.9], [7.1]]
    assert_allclose(bw.analytic.line(x, y, 0.5).mle.value, [1, 2])
    model = bw.models.line(x, y, 0.5)
    assert model["y"].get_value().shape == (4,)
    assert model["x"].dtype == "float64"

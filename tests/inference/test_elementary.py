"""The kernels' own exp, log and their kin, against the C library's."""

import itertools
import math

import numba
import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

from bothways.inference import Density, graphs_of
from bothways.inference.compile import elementary

EDGES = [0, 5e-324, 1e-310, 1e-300, 1e-17, 0.5, 1, 2, 2.5, 3, 709.7, 709.8, 745, 746, 1e308, np.inf]
EDGES = np.array([*EDGES, *np.negative(EDGES), np.nan])
REFERENCES = {
    "exp": np.exp,
    "log": np.log,
    "log1p": np.log1p,
    "sigmoid": lambda x: np.exp(np.minimum(x, 0)) * special.expit(np.abs(x)),
    "softplus": lambda x: np.logaddexp(0, x),
}


def in_a_loop(function):
    """With the liberties that PyTensor gives the compiler, which must not reach the function."""

    @numba.njit(fastmath={"arcp", "contract", "afn", "reassoc", "nsz"})
    def run(x, y):
        out = np.empty(len(x))
        for i in range(len(x)):
            out[i] = function(x[i], y[i]) if takes_two else function(x[i])
        return out

    takes_two = function is elementary.power
    return run


def assert_within(found, expected, last_places):
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(found[~finite], expected[~finite])
    misses = np.abs(found - expected) / np.spacing(np.abs(expected)) / last_places
    assert misses[finite].max() <= 1


@pytest.mark.parametrize("name", REFERENCES)
@np.errstate(all="ignore")
def test_a_function_is_right_to_its_last_places_everywhere(name):
    rng = np.random.default_rng(0)
    any_double = np.frombuffer(rng.bytes(800_000))
    usual = rng.normal(size=(5, 50_000)) * np.array([[1e-9], [1e-3], [1], [20], [400]])
    x = np.concatenate([EDGES, any_double, *usual, *(usual + 1), *(usual - 1)])
    found = in_a_loop(getattr(elementary, name))(x, x)
    # A sigmoid or softplus is several steps, on either side.
    assert_within(found, REFERENCES[name](x), 4 if name.startswith("s") else 2)


@pytest.mark.parametrize("name", ["gammaln", "psi"])
@np.errstate(all="ignore")
def test_the_gamma_functions_are_right_everywhere(name):
    rng = np.random.default_rng(0)
    x = np.concatenate([EDGES, np.exp(rng.uniform(-700, 700, 50_000)), rng.uniform(0, 20, 50_000)])
    x = np.concatenate([x, -np.arange(0.03, 30, 0.1)])
    x = x[~(np.abs(x) < 1e-305) & ~np.isneginf(x)]  # where SciPy's own overflow
    found, expected = in_a_loop(getattr(elementary, name))(x, x), getattr(special, name)(x)
    np.testing.assert_allclose(found, expected, rtol=3e-15, atol=2e-14)


@np.errstate(all="ignore")
def test_a_power_is_as_good_as_its_base():
    rng, run = np.random.default_rng(0), in_a_loop(elementary.power)
    x, y = np.array(list(itertools.product(EDGES, EDGES))).T
    x = np.concatenate([x, np.exp(rng.normal(0, 1, 50_000) * rng.choice([0.01, 1, 100], 50_000))])
    y = np.concatenate([y, rng.normal(0, 5, 50_000)])
    assert_within(run(x, y), np.array(list(map(pow_of_c, x, y))), 2 + np.fmin(np.abs(y), 1e3))


def pow_of_c(x, y):
    try:
        return math.pow(x, y)
    except (ValueError, OverflowError):
        return np.power(x, y)


def test_a_kernel_that_uses_them_has_the_right_density():
    times = np.random.default_rng(0).weibull(1.5, 203)
    with pm.Model() as model:
        pm.Weibull("times", pm.HalfNormal("shape", 10), pm.HalfNormal("scale", 10), observed=times)
    cost, _ = Density(graphs_of(model), "mle")(np.log([[1.7, 0.8]]))
    assert cost[0] == pytest.approx(-stats.weibull_min(1.7, scale=0.8).logpdf(times).sum(), 1e-13)

import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from bothways.studies.refits import observed_fits, simulated_fits

N = 12


@pytest.fixture(scope="module")
def counting():
    with pm.Model() as model:
        signal, background = pm.HalfNormal("signal", 10), pm.HalfFlat("background")
        pm.Deterministic("total", signal + background)
        pm.Poisson("on", signal + background, observed=14)
        pm.Poisson("off", 3 * background, observed=27)
    return model


def cost_of(data, signal, background):
    on, off = stats.poisson(signal + background), stats.poisson(3 * background)
    return -on.logpmf(data["on"]) - off.logpmf(data["off"])


def background_given(data, signal):
    b = data["on"] + data["off"] - 4 * signal
    return (b + np.sqrt(b * b + 16 * data["off"] * signal)) / 8


def test_free_and_held_fits_of_on_and_off_counts(counting):
    signal = np.repeat([0, 2.5], N // 2)
    truths = np.column_stack([signal, np.full(N, 9.3)])
    holds = [{}, {"signal": signal}, {"total": 15.2}]
    free, held, total = simulated_fits(counting, truths, holds, n=N, seed=1, follow="total")
    data = free.data
    best = np.maximum(data["on"] - data["off"] / 3, 0)
    assert 0 < (best == 0).sum() < N
    assert_array_equal(free.estimates[:, 0] == 0, best == 0)
    assert_allclose(free.estimates[:, 0], best, atol=5e-3)
    assert_allclose(free.cost, cost_of(data, best, background_given(data, best)), atol=1e-4)
    assert_allclose(held.cost, cost_of(data, signal, background_given(data, signal)), atol=1e-4)
    background = np.minimum(data["off"] / 3, 15.2)
    assert_allclose(total.cost, cost_of(data, 15.2 - background, background), atol=1e-4)
    assert_allclose(total.estimates[:, 2], 15.2, atol=1e-3)


def test_the_models_own_data_are_fitted_at_each_value(counting):
    signal = np.array([-1, 0, 3.3, 11])
    fits = observed_fits(counting, [5, 9], {"signal": signal}, n=4)
    assert fits.cost[0] == np.inf
    assert not fits.failed.any()
    expected = background_given({"on": 14, "off": 27}, signal[1:])
    assert_allclose(fits.estimates[1:, 1], expected, atol=3e-3)

"""Confidence intervals from the PyMC model alone, against published and exact ones."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bothways as bw
from bothways.assessment import target
from bothways.assessment.acceptance import Trial
from bothways.assessment.neyman import MOST_ROUNDS, search
from bothways.results import Tail
from bothways.solvers.feldman_cousins import poisson_interval

X, Y = np.arange(6.0), np.array([1.1, 2.3, 2.2, 3.9, 3.6, 5.2])
NEYMAN = {"method": "neyman", "level": 0.9, "seed": 1}


def bounded_mean(reading):
    with pm.Model() as model:
        mu = pm.HalfNormal("mu", 10)
        pm.Deterministic("shifted", 3 - 2 * mu)
        pm.Normal("x", mu, 1, observed=reading)
    return model


def over_background(count):
    with pm.Model() as model:
        pm.Poisson("count", pm.HalfNormal("signal", 10) + 3, observed=count)
    return model


def close_to(ends, share=0.02):
    return pytest.approx(tuple(ends), abs=share * np.ptp(ends))


def test_feldman_and_cousinss_gaussian_interval():
    found = bw.confidence_interval(bounded_mean(0.7), "mu", **NEYMAN)
    assert found == close_to([0, 2.34])
    assert found[0] == 0
    # At zero, half of the readings fit perfectly, and the critical ratio is a one-sided one.
    assert found.belt.critical[0] == pytest.approx(stats.norm.ppf(0.9) ** 2, abs=0.6)
    left, _ = bw.plots.belt(found)
    assert (left.get_xlabel(), left.get_ylabel()) == ("estimate of mu", "true mu")
    for twin in pickle.loads(pickle.dumps(found)), copy.deepcopy(found):
        assert (twin, str(twin), twin.belt.values.shape) == (
            found,
            str(found),
            found.belt.values.shape,
        )


def test_a_reading_below_the_bound_and_a_deterministic():
    model = bounded_mean(-1.0)
    assert bw.confidence_interval(model, "shifted", **NEYMAN) == close_to([3 - 2 * 0.81, 3])
    with model:
        assert bw.confidence_interval("mu", level=0.9) == close_to([0, 0.925], 0.001)
    with pytest.raises(bw.InputError, match="on a bound"):
        bw.confidence_interval(model, "mu", method="wald")
    assert "on a bound" in str(bw.confidence_interval(model, "mu", method="bootstrap", seed=1))


def test_feldman_and_cousinss_interval_for_counts():
    found = bw.confidence_interval(over_background(10), "signal", **NEYMAN)
    assert found == pytest.approx((2.63, 13.50), abs=0.01)


@pytest.mark.parametrize(("count", "level"), [(0, 0.9), (2, 0.6827), (6, 0.9), (7, 0.95)])
def test_counts_that_tie_below_the_background(count, level):
    found = bw.confidence_interval(over_background(count), "signal", **NEYMAN | {"level": level})
    assert found == close_to(poisson_interval(count, 3.0, level, published=False), 0.001)


@pytest.mark.parametrize("method", ["neyman", "bootstrap"])
def test_with_the_noise_profiled_it_is_students_interval(method):
    exact = bw.analytic.line(X, Y).least_squares["slope"].interval(0.9)
    found = bw.confidence_interval(bw.models.line(X, Y), "slope", **NEYMAN | {"method": method})
    assert found == close_to(exact)


def test_the_percentiles_of_a_slope_are_walds_interval_whatever_the_workers():
    model, options = bw.models.line(X, Y), {"method": "percentile", "seed": 4}
    found = bw.confidence_interval(model, "slope", **options)
    assert found == close_to(bw.confidence_interval(model, "slope", method="wald"), 0.03)
    with ThreadPoolExecutor(2) as pool:
        assert bw.confidence_interval(model, "slope", executor=pool, **options) == found


@pytest.mark.parametrize("method", ["neyman", "bootstrap"])
def test_failed_fits_widen_the_interval_and_are_reported(method, monkeypatch):
    simulated = target.Target.simulated

    def failing(*arguments):
        ratios = simulated(*arguments)
        ratios.deviance[::20] = np.nan
        return ratios

    monkeypatch.setattr(target.Target, "simulated", failing)
    with pytest.warns(RuntimeWarning, match="gave no fit"):
        found = bw.confidence_interval(bounded_mean(9.0), "mu", **NEYMAN | {"method": method})
    assert found.failed == pytest.approx(found.n / 20, abs=MOST_ROUNDS)
    assert found == close_to(stats.norm.interval(0.9 / 0.95, 9))


@pytest.mark.filterwarnings("ignore:.*gave no fit")
def test_a_ratio_whose_denominator_may_be_zero_has_no_end():
    with pm.Model() as model:
        top, bottom = pm.Flat("top"), pm.Flat("bottom")
        pm.Deterministic("ratio", top / bottom)
        pm.Normal("x", top, 1, observed=3.0)
        pm.Normal("y", bottom, 1, observed=0.4)
    found = bw.confidence_interval(model, "ratio", method="neyman", seed=1)
    assert found == (-np.inf, np.inf)
    assert "are rejected" in found.notes[0]


def searched(p_value, rng):
    def test(values, n, task):
        tails = [Tail(n, extreme) for extreme in rng.binomial(n, p_value(values))]
        return [Trial(v, 1, t.p_value, t.error, n) for v, t in zip(values, tails, strict=True)]

    return search(test, 0.9, 0.0, test(np.linspace(-3, 3, 20), 500, ""), 3.3)


def test_the_search_meets_its_precision_and_its_errors_are_honest():
    rng, exact = np.random.default_rng(1), stats.t.interval(0.9, 4)
    runs = [searched(lambda v: 2 * stats.t.sf(np.abs(v), 4), rng) for _ in range(40)]
    misses = np.array([ends for ends, _ in runs]) - exact
    pulls = misses / [fields["error"] for _, fields in runs]
    assert np.sqrt(np.mean(misses**2)) < 0.006 * np.ptp(exact)
    assert 0.7 < np.sqrt(np.mean(pulls**2)) < 1.5


def test_the_search_spans_an_island_and_follows_an_open_side():
    def p_value(v):
        return np.where(v > 0, 0.2, np.maximum(np.exp(-9 * v**2), np.exp(-9 * (v + 2) ** 2)))

    (low, high), fields = searched(p_value, np.random.default_rng(1))
    assert (low, high) == (pytest.approx(-2 - np.sqrt(np.log(10) / 9), abs=0.05), np.inf)
    assert "are rejected" in fields["notes"][0]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("nu", {}, "no parameter 'nu'"),
        (None, {}, "name must be"),
        ("mu", {"method": "fc"}, "method must be one of"),
        ("mu", {"level": 90}, "level must be between"),
        ("mu", {"level": 0.9999, "method": "neyman"}, "too many simulated"),
        ("mu", {"method": "neyman", "executor": 4}, "executor must be"),
    ],
)
def test_refusals(name, options, message):
    with pytest.raises(bw.InputError, match=message):
        bw.confidence_interval(bounded_mean(0.7), name, **options)

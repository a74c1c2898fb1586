"""Studies of a user's own estimators, and of several on the same data."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pymc as pm
import pytest

import bothways as bw

X, TRUTH = np.array([0.3, 1.1, 2.4, 2.9, 4.2]), {"intercept": 0.8, "slope": -1.7}


@pytest.fixture(scope="module")
def means():
    with pm.Model() as model:
        theta = pm.Normal("theta", 0, 3, shape=10)
        pm.Deterministic("total", theta.sum())
        pm.Normal("y", theta, 1, observed=np.zeros(10))
    return model


@pytest.fixture(scope="module")
def line():
    return bw.models.line(X, np.zeros(5), sigma=0.3)


def james_stein(data):
    return {"theta": (1 - 8 / np.sum(data["y"] ** 2)) * data["y"]}


@pytest.mark.parametrize(("each", "risk"), [(0, 2), (1, 6.209)])
def test_james_and_steins_estimator_has_less_total_risk_than_the_mle(means, each, risk):
    estimators = {"MLE": "mle", "JS": james_stein}
    studies = bw.repeat(means, {"theta": each}, n=4000, seed=1, estimator=estimators)
    for study, expected in zip(studies.values(), (10, risk), strict=True):
        assert study.total_risk_error < 0.08
        assert study.total_risk == pytest.approx(expected, abs=4 * study.total_risk_error)
        assert study.total_risk == pytest.approx(study.mse.sum())
    assert np.isnan(studies["JS"].coverage).all()
    assert "total risk" in str(studies)
    assert studies.as_frame().loc[("JS", "theta[3]"), "bias"] == studies["JS"].bias[3]


@pytest.mark.parametrize("truth", [{"theta": 0.4}, "prior"])
def test_all_see_the_same_data_with_no_seed_and_whatever_one_does_to_them(means, truth):
    def spoiler(data):
        data["y"] *= 0
        return {"theta[2]": 0}

    estimators = {"a": spoiler, "b": "map", "c": lambda data: {"theta": data["y"]}}
    estimators["d"] = "posterior"
    studies = bw.repeat(means, truth, n=13, estimator=estimators)
    y = studies["a"].data["y"]
    assert studies["a"].names == studies.names == ["theta[2]"]
    assert np.array_equal(studies["c"].estimates, y)
    assert studies["b"].estimates == pytest.approx(0.9 * y, abs=1e-3)
    assert studies["d"].estimates == pytest.approx(0.9 * y, abs=0.25)
    assert np.array_equal(studies["c"].truths, studies["d"].truths)
    for twin in pickle.loads(pickle.dumps(studies)), copy.deepcopy(studies):
        assert str(twin) == str(studies)
    assert "<table" in studies._repr_html_()


def test_an_estimate_brings_its_intervals(line):
    estimators = {"own": lambda data: bw.analytic.line(X, data["observed"], 0.3).mle, "mle": "mle"}
    own, mle = bw.repeat(line, TRUTH, n=40, seed=2, level=0.9, estimator=estimators).values()
    assert own.intervals == pytest.approx(mle.intervals, abs=1e-3)
    assert own.coverage == pytest.approx(mle.coverage)


def test_followed_quantities_failures_workers_and_figures(means):
    def total(data):
        return {"total": data["y"].sum() if data["y"][0] > 0 else np.nan}

    options = {"n": 120, "seed": 3, "estimator": total, "follow": "total"}
    study = bw.repeat(means, {"theta": 0.3}, **options)
    with ThreadPoolExecutor(2) as pool:
        again = bw.repeat(means, {"theta": 0.3}, executor=pool, **options)
    assert np.array_equal(study.estimates, again.estimates, equal_nan=True)
    assert study.truths == pytest.approx(3)
    assert study.failed == np.sum(study.data["y"][:, 0] <= 0) > 0
    assert "honest" not in str(study)
    assert bw.plots.estimates(study, "total").get_xlabel() == "total"
    with pytest.raises(bw.InputError, match="gave none"):
        bw.plots.ladder(study)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (lambda data: data["z"], r"raised KeyError: 'z'.*'y' of shape \(10,\)"),
        (lambda data: {"mu": 1}, "returned 'mu', but the study is of theta"),
        (lambda data: {"total": 1}, "follow="),
        (lambda data: data["y"], "estimates by name, such as {'theta'"),
        (lambda data: {"theta": data["y"][:3]}, r"shape \(10,\), but it gave \(3,\)"),
        (lambda data: {"theta": None}, "real numbers"),
        (lambda data: {}, "no estimate"),
        ({"mine": lambda: 0}, "estimator mine raised TypeError"),
        ({"a": "median"}, "must be one of"),
        (["mle"], "must be one of"),
        ({}, "at least one"),
    ],
)
def test_a_faulty_estimator_is_told_why(means, estimator, message):
    with pytest.raises(bw.InputError, match=message):
        bw.repeat(means, {"theta": 0}, n=3, estimator=estimator)

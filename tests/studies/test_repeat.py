import numpy as np
import pymc as pm
import pytest
from iminuit import Minuit
from numpy.testing import assert_allclose, assert_array_equal

import bothways as bw

ANGULAR, SENSORS = bw.examples.get("angular-distribution"), bw.examples.get("two-sensors")
LINE = bw.examples.get("straight-line")
ANGULAR_TRUTH, LINE_TRUTH = {"a1": 0.5, "a2": 0.5}, {"intercept": 1.5, "slope": 0.8}


def observed(study):
    (stack,) = study.data.values()
    return stack


def assert_covers(study, expected):
    error = np.sqrt(expected * (1 - expected) / study.n)
    assert_allclose(study.coverage, expected, atol=4.5 * error)


def test_fits_and_intervals_match_minuit_on_the_same_data():
    study = bw.repeat(ANGULAR.model(), ANGULAR_TRUTH, n=20, seed=1)
    for i, x in enumerate(observed(study)):

        def cost(a, x=x):
            a1, a2 = a
            return len(x) * np.log(2 + 2 * a2 / 3) - np.log(1 + a1 * x + a2 * x * x).sum()

        minuit = Minuit(cost, [0.5, 0.5])
        minuit.errordef, minuit.tol = Minuit.LIKELIHOOD, 1e-4
        minuit.migrad().hesse().minos()
        ends = [[e.min + e.lower, e.min + e.upper] for e in minuit.merrors.values()]
        assert_allclose((study.estimates[i] - minuit.values) / study.errors[i], 0, atol=0.01)
        assert_allclose(study.errors[i], minuit.errors, rtol=0.01)
        assert_allclose((study.intervals[i] - ends) / study.errors[i][:, None], 0, atol=0.01)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("correlated-observations", {}),
        ("two-sensors", {}),
        ("straight-line", {}),
        ("gaussian-sample", {}),
        ("bounded-mean", {}),
        ("angular-distribution", {"x": np.linspace(-0.9, 0.9, 8)}),
    ],
)
def test_each_experiment_gets_the_exact_answer(name, changes):
    example = bw.examples.get(name)
    plan, argument = example.study, "x" if changes else "y"
    study = bw.repeat(example.model(**changes), plan.truth, n=20, seed=2, estimator=plan.estimator)
    assert study.failed == 0
    for i, data in enumerate(observed(study)):
        exact = getattr(example.exact(**{argument: data}), plan.estimator)
        width = np.ptp(exact.interval(), axis=1) / 2
        assert_allclose((study.estimates[i] - exact.value) / width, 0, atol=0.01)
        assert_allclose((study.intervals[i] - exact.interval()) / width[:, None], 0, atol=0.01)


@pytest.mark.parametrize(("intervals", "expected"), [("profile", 0.6827), ("slice", 0.631)])
def test_profiles_keep_their_promise_and_slices_do_not(intervals, expected):
    study = bw.repeat(ANGULAR.model(), ANGULAR_TRUTH, n=8000, seed=1, intervals=intervals)
    assert_covers(study, expected)


def test_each_interval_keeps_its_own_promise():
    model, far = SENSORS.model(), {"alpha": [3]}
    assert_covers(bw.repeat(model, "prior", n=10_000, seed=1, estimator="map"), 0.6827)
    assert_covers(bw.repeat(model, far, n=10_000, seed=1, estimator="map"), 0.101)
    assert_covers(bw.repeat(model, far, n=10_000, seed=1), 0.6827)
    sampled = bw.repeat(model, far, n=150, seed=1, estimator="posterior", intervals="credible")
    assert_covers(sampled, 0.101)
    assert_allclose(sampled.errors.mean(), 0.65465, rtol=0.02)


def test_experiments_with_no_interval_count_as_misses():
    with pm.Model() as model:
        pm.Binomial("k", 10, pm.Uniform("p"), observed=1)
    study = bw.repeat(model, {"p": 0.1}, n=20_000, seed=1, intervals="wald", level=0.95)
    assert_covers(study, 0.6497)
    assert (study.failed, study.at_bound) == (0, np.sum(study.data["k"] == 0))
    assert_allclose(study.estimates[:, 0], study.data["k"] / 10, atol=1e-4)


def test_experiments_with_no_estimate_are_counted():
    model = bw.models.logistic([-1.0, 0.2, 1.0], [0, 1, 2], [2, 2, 2])
    study = bw.repeat(model, {"intercept": 0, "slope": 1.5}, n=100, seed=1, intervals="wald")
    exact = [bw.analytic.logistic([-1.0, 0.2, 1.0], k, [2, 2, 2]).mle for k in observed(study)[:15]]
    assert_array_equal(np.isnan(study.estimates[:15, 0]), [fit.absent for fit in exact])
    assert 0 < study.failed < 100
    assert not study.covered[np.isnan(study.estimates)].any()
    assert f"{study.failed} experiments gave no estimate" in repr(study)


def test_a_deterministic_is_followed():
    model = LINE.model()
    with model:
        pm.Deterministic("early", model["intercept"] + 0.5 * model["slope"])
    study = bw.repeat(model, LINE_TRUTH, n=50, seed=1, follow="early")
    assert study.names == ["intercept", "slope", "early"]
    assert_allclose(study.truths[:, 2], 1.9)
    assert_allclose(study.errors[:, 2], 0.5791843795, rtol=1e-6)
    assert_allclose(np.ptp(study.intervals[:, 2], axis=1) / 2, 0.5791843795, rtol=1e-4)


def test_an_ignored_correlation_makes_the_errors_too_small():
    careless = SENSORS.model(noise_cov=np.eye(2))
    study = bw.repeat(careless, {"alpha": [0.7]}, n=4000, seed=1, source=SENSORS.model())
    assert study.pulls.std() == pytest.approx(1.5**0.5, rel=0.05)
    assert study.against(SENSORS.exact().theory({"alpha": [0.7]})).verdict == "agree"
    assert (
        study.against(SENSORS.exact(noise_cov=np.eye(2)).theory({"alpha": [0.7]})).verdict
        == "disagree"
    )


def test_a_weak_signal_is_searched_for_and_not_found_from_the_truth():
    example = bw.examples.get("sinusoid")
    truth = {"frequency": 0.62, "cosine": 0.05, "sine": 0.05}
    study = bw.repeat(example.model(), truth, n=4, seed=1, intervals="wald")
    exact = [example.exact(y=y).mle.value[0] for y in observed(study)]
    assert_allclose(study.estimates[:, 0], exact, rtol=1e-5)


def test_truths_obey_the_priors_potential():
    study = bw.repeat(ANGULAR.model(), "prior", n=300, seed=1, intervals="wald")
    # Uniform on the region, whose width grows with a2. Without the Potential the mean is 4.5.
    area, moment = 2 + 4 / 3 * (10**1.5 - 1), 2 / 3 + 4 / 5 * (10**2.5 - 1)
    assert study.truths[:, 1].mean() == pytest.approx(moment / area, abs=4.5 * 2.7 / 300**0.5)


def test_a_scan_follows_the_bias_of_the_map():
    scan = bw.scan(SENSORS.model(), "alpha", [-2, 0, 3], n=2000, seed=1, estimator="map")
    assert_allclose(scan.bias, -3 / 7 * scan.values, atol=4.5 * 0.5 / 2000**0.5)
    assert scan.coverage[1] > 0.75 > 0.15 > scan.coverage[2]
    assert "true alpha[0]" in repr(scan)


def test_the_model_is_left_as_it_was():
    model = LINE.model()
    before = model["y"].get_value(), model["observed"].owner.inputs[0].get_value().random()
    bw.repeat(model, LINE_TRUTH, n=10, seed=1)
    assert_array_equal(model["y"].get_value(), before[0])
    assert model["observed"].owner.inputs[0].get_value().random() == before[1]


@pytest.mark.parametrize(
    ("truth", "options", "message"),
    [
        ("prior", {}, "intercept and slope is improper"),
        ("posterior", {}, "truth must map names"),
        ({"slope": 1}, {}, "lacks intercept"),
        (LINE_TRUTH | {"offset": 1}, {}, "truth names 'offset'"),
        (LINE_TRUTH, {"n": 0}, "n must be a whole number"),
        (LINE_TRUTH, {"level": 95}, "level must be between 0 and 1"),
        (LINE_TRUTH, {"estimator": "median"}, "estimator must be one of"),
        (LINE_TRUTH, {"intervals": "credible"}, "intervals for the mle"),
        (LINE_TRUTH, {"follow": "late"}, "follow names late"),
        (LINE_TRUTH, {"executor": 4}, "executor must be"),
    ],
)
def test_bad_requests_are_refused(truth, options, message):
    with pytest.raises(ValueError, match=message):
        bw.repeat(LINE.model(), truth, **options)


def test_models_that_cannot_make_new_data_are_refused():
    with pytest.raises(ValueError, match="truth puts a1 outside"):
        bw.repeat(ANGULAR.model(), {"a1": 1.9, "a2": 0.5})
    with pytest.raises(ValueError, match="source must observe"):
        bw.repeat(LINE.model(), LINE_TRUTH, source=LINE.model(x=[1, 2, 3], y=[1, 2, 4]))
    model = LINE.model()
    with model:
        pm.Potential("likelihood_extra", -(model["slope"] ** 2))
    with pytest.raises(ValueError, match="likelihood_extra counts as data"):
        bw.repeat(model, LINE_TRUTH)
    with pm.Model() as model:
        y = pm.Data("y", [4.0, 9, 6])
        pm.Normal("counts", pm.Flat("rate"), y**0.5, observed=y)
    with pytest.raises(ValueError, match="computed from the observed values"):
        bw.repeat(model, {"rate": 6})


@pytest.mark.parametrize("truth", [1.2 + 0.9j, -8 + 0.3j])
def test_a_length_and_an_angle_have_their_intervals_at_the_origin_and_across_the_cut(truth):
    with pm.Model() as model:
        point = pm.Flat("point", shape=2)
        pm.Deterministic("length", pm.math.sqrt(point[0] ** 2 + point[1] ** 2))
        pm.Deterministic("angle", pm.math.arctan2(point[1], point[0]))
        pm.Normal("y", point, 1, observed=[1.0, 2.0])
    parts = {"point": [truth.real, truth.imag]}
    study = bw.repeat(model, parts, n=200, seed=1, follow=["length", "angle"])
    seen, sides = study.data["y"] @ [1, 1j], np.array([-1, 1])
    length, angle = np.abs(seen)[:, None], np.angle(truth) + np.angle(seen / truth)[:, None]
    half = np.where(length < 1, np.pi, np.arcsin(1 / np.maximum(length, 1)))
    np.testing.assert_allclose(study.intervals[:, 2], np.maximum(length + sides, 0), atol=0.005)
    np.testing.assert_allclose(study.intervals[:, 3], angle + sides * half, atol=0.005)


def test_moments_that_a_few_far_estimates_decide_are_said_to_be_unsure():
    (note,) = bw.examples.get("ratio").repeat(seed=1).notes
    assert "mean, spread and MSE of ratio." in note

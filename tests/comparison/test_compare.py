from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bothways as bw

LINE, SENSORS = bw.examples.get("straight-line"), bw.examples.get("two-sensors")


@pytest.mark.parametrize(
    ("example", "fault"),
    [
        (LINE, {"sigma": 0.301}),
        (SENSORS, {"prior_cov": [[1.01]]}),
        (SENSORS, {"prior_mean": [0.01]}),
        (SENSORS, {"noise_cov": np.eye(2)}),
    ],
)
def test_a_wrong_model_disagrees(example, fault):
    comparison = bw.compare(example.model(**fault), example.exact(), seed=1)
    assert comparison.verdict == "disagree"
    assert "density identity" in {row.statistic for row in comparison.check.failures}
    assert "Verdict: disagree" in repr(comparison)
    assert "FAILED" in repr(comparison.details())
    assert comparison.check.reasons[0].endswith("do not state the same likelihood and prior.")
    assert len(comparison.check.reasons) < 10


def test_the_table_labels_both_schools_and_rounds_to_the_errors():
    comparison = bw.compare(LINE.model(), LINE.exact(), seed=1)
    for shown in (repr(comparison), comparison._repr_html_()):
        for text in ("frequentist", "Bayesian", "0.799 ± 0.286", "68.27%", "flat", "agree"):
            assert text in shown


def test_a_quadratic_model_is_its_own_reference():
    comparison = bw.compare(LINE.model(), seed=1)
    assert (comparison.verdict, comparison.n) == ("agree", 11)
    assert "exactly quadratic" in repr(comparison)
    assert "checks PyMC's computation and not the model" in " ".join(comparison.notes)
    assert_allclose(comparison.analytic.posterior.cov, LINE.exact().posterior.cov, rtol=1e-9)


def test_two_parameters_get_quadrature():
    example = bw.examples.get("gaussian-sample")
    comparison = bw.compare(example.model(), seed=1)
    assert comparison.verdict == "agree"
    assert "quadrature" in comparison.analytic.method
    assert_allclose(comparison.analytic.posterior.value, [5, 0.828546430], rtol=1e-6)


def test_a_model_with_no_data_has_no_mle_and_is_still_checked():
    with pm.Model() as model:
        pm.Gamma("x", 3, 2)
    comparison = bw.compare(model, seed=1)
    assert (comparison.verdict, comparison.pymc.mle.flags) == ("agree", {"not_identifiable"})
    assert comparison.analytic.posterior.value == pytest.approx([1.5])


def test_a_line_with_unknown_noise_gets_a_verdict():
    comparison = bw.compare(LINE.model(sigma=None), seed=1)
    assert comparison.verdict == "agree"
    expected = LINE.exact(sigma=None).posterior
    assert_allclose(comparison.analytic.posterior.interval(), expected.interval(), rtol=1e-5)


def nearly_quadratic():
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 2, shape=4)
        pm.Normal("y", mu + 1e-3 * pt.sin(mu.sum()), 1, observed=[0.3, -1.2, 2.2, 0.7])
    return model


def test_a_nearly_quadratic_model_gets_answers_and_no_verdict():
    comparison = bw.compare(nearly_quadratic(), seed=1)
    assert (comparison.verdict, comparison.analytic) == (None, None)
    assert len(comparison.pymc.posterior.names) == 4
    assert "no exact answer to compare with" in repr(comparison)


def test_a_moment_that_does_not_exist_is_never_a_samples_value():
    y = [4.1, 5.3, 4.8]
    posterior = bw.compare(bw.models.gaussian(y), bw.analytic.gaussian(y), seed=1).pymc.posterior
    assert np.isnan(posterior.sd).all()
    assert np.isfinite(posterior.interval()).all()


def test_a_solution_of_another_problem_is_refused():
    with pytest.raises(ValueError, match="exact has alpha"):
        bw.compare(LINE.model(), SENSORS.exact())


def test_the_bench_takes_any_function_and_splits_independent_draws():
    def by_hand(model):
        return {"alpha": stats.norm(0.6, (3 / 7) ** 0.5).rvs((4000, 1), random_state=1)}

    def too_sure(model):
        return {"alpha": 0.6 + 0.8 * (by_hand(model)["alpha"] - 0.6)}

    result = bw.bench(by_hand, "two-sensors", seed=1)
    assert result.passed
    assert result.trials[0].draws["alpha"].shape == (4, 1000, 1)
    assert bw.bench(too_sure, "two-sensors", seed=1).verdicts == {"two-sensors": "disagree"}


def test_a_sampler_that_cannot_run_is_shown_as_such():
    result = bw.bench("smc", ["straight-line"], seed=1)
    assert result.verdicts == {"straight-line": "cannot run"}
    assert not result.passed
    assert "Cannot run" in repr(result)


@pytest.mark.slow
def test_mean_field_advi_disagrees_on_the_line():
    assert bw.bench("advi", "straight-line", seed=1).verdicts == {"straight-line": "disagree"}


def test_a_check_that_could_not_run_is_named_and_counts_for_nothing():
    exact = LINE.exact()
    silent = replace(exact, posterior=replace(exact.posterior, log_density=None))
    comparison = bw.compare(LINE.model(), silent, sampler=None)
    assert comparison.as_json()["not_run"] == ["density identity"]
    assert "density identity" not in {row.statistic for row in comparison.check.rows}
    assert "Not checked: the density identity" in " ".join(repr(comparison).split())
    assert "The density identity could not be checked" in repr(comparison.details())


def test_bad_chains_are_inconclusive_even_with_no_reference():
    assert bw.compare(nearly_quadratic(), draws=30, seed=1).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("problem", "arguments"),
    [
        ("poisson", {"counts": 0, "prior": (0.001, 0.001)}),
        ("binomial", {"k": 10, "n": 10, "prior": (0.05, 0.05)}),
        ("signal_over_background", {"n": 10**9, "background": 3}),
        ("bounded_mean", {"y": 1e11, "sigma": 1}),
        ("bounded_mean", {"y": 3e13, "sigma": 1}),
        (
            "lighthouse",
            {
                "x": 1.2 + 1.7 * np.tan(np.linspace(-1.5, 1.4, 30)),
                "position_range": (-1e10, 1e10),
                "distance_range": (0, 1e10),
            },
        ),
    ],
)
@pytest.mark.slow
def test_rounding_is_never_a_disagreement(problem, arguments):
    model, exact = (getattr(side, problem)(**arguments) for side in (bw.models, bw.analytic))
    comparison = bw.compare(model, exact, seed=1)
    assert comparison.verdict in ("agree", "inconclusive"), comparison
    assert comparison.verdict == "agree" or comparison.check.reasons

"""A problem's own formulae for a function of its parameters are shown and checked."""

import pickle
from dataclasses import replace

import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose

import bothways as bw
from bothways.results import Classical
from bothways.solvers.distributions import Normal
from bothways.solvers.stated import optimum_with, posterior_with

X, Y, AT = [0, 1, 2, 3], [1.1, 2.9, 4.9, 7.1], np.array([1, 2.5])


def line(slip_in_mle=0.0, slip_in_posterior=0.0):
    """With the line's height at 2.5."""
    exact = bw.analytic.line(X, Y, sigma=0.5)
    height, sd = AT @ exact.mle.value, np.sqrt(AT @ exact.mle.cov @ AT)
    best, law = Normal(height + slip_in_mle * sd, sd), Normal(height + slip_in_posterior * sd, sd)
    mle, mode = (
        optimum_with(
            own,
            {"height": best.mean},
            AT,
            held=lambda _, values: ((values[:, 0] - best.mean) / sd) ** 2,
            ends=lambda level: best.central(level)[None],
        )
        for own in (exact.mle, exact.map)
    )
    posterior = posterior_with(
        exact.posterior, lambda points: points @ AT[:, None], {"height": law}, law.mean, sd**2
    )
    return replace(exact, mle=mle, map=mode, posterior=posterior)


def model():
    with bw.models.line(X, Y, sigma=0.5) as built:
        pm.Deterministic("height", built["intercept"] + 2.5 * built["slope"])
    return built


def test_both_sides_show_and_check_it():
    exact = pickle.loads(pickle.dumps(line()))
    comparison = bw.compare(model(), exact, seed=1)
    assert comparison.verdict == "agree"
    checked = {row.statistic for row in comparison.check.rows if row.parameter == "height"}
    assert {"MLE value", "MAP error", "location", "tails", "stated sd"} <= checked
    for quoted in comparison.frequentist, comparison.bayesian:
        assert quoted.names == ["intercept", "slope", "height"]
        assert_allclose(quoted["height"].interval(), 6 + np.sqrt(0.1125) * np.array([-1, 1]), 1e-5)
    assert_allclose(comparison.frequentist.cov[2, :2], AT @ exact.mle.cov)
    assert exact.posterior["height"].cdf(6) == pytest.approx(0.5)


@pytest.mark.parametrize("slips", [(0.01, 0), (0, 0.3)])
def test_a_wrong_formula_is_caught(slips):
    failures = bw.compare(model(), line(*slips), seed=1).check.failures
    assert {row.parameter for row in failures} == {"height"}


def test_a_classical_answer_is_the_one_quoted():
    exact = bw.analytic.line(X, Y, sigma=0.5)
    fields = {"names": exact.mle.names, "value": exact.mle.value, "cov": 4 * exact.mle.cov}
    exact = replace(exact, classical=Classical(**fields, label="wary", method="doubled errors"))
    comparison = bw.compare(model(), exact, sampler=None)
    assert_allclose(comparison.frequentist["slope"].sd, 2 * exact.mle["slope"].sd)
    assert "quote the wary rows, from doubled errors" in " ".join(str(comparison).split())
    assert "2.000 ± 0.447" in str(exact)

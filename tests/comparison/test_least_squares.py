from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bothways as bw

T = np.linspace(0.2, 6, 30)
NOISE = np.random.default_rng(3).normal(size=30)
DECAY = 7.3 * np.exp(-T / 1.9)
CURVES = {
    "given errors": (DECAY + 0.2 * NOISE, {"sigma": 0.2}),
    "estimated noise": (DECAY + 0.2 * NOISE, {}),
    "counts": (np.random.default_rng(4).poisson(30 * DECAY), {"poisson": True}),
    "sparse counts": (np.random.default_rng(4).poisson(DECAY), {"poisson": True}),
}


def both_sides(formula, y, options):
    table = pd.DataFrame({"x": T, "y": y})
    fit = bw.fit("curve", table, formula=formula, exact_only=True, **options).least_squares
    return bw.models.curve(formula, T, y, **options), fit


@pytest.mark.parametrize("kind", CURVES)
def test_a_curves_least_squares_is_held_to_the_models_residuals(kind):
    model, fit = both_sides("A*exp(-x/tau)", *CURVES[kind])

    def verdict(**fault):
        return bw.compare(
            model, sampler=None, reference=False, least_squares=replace(fit, **fault)
        ).verdict

    assert verdict() == "agree"
    assert verdict(value=fit.value + 0.01 * fit.sd) == "disagree"
    assert verdict(cov=1.02 * fit.cov) == "disagree"
    assert verdict(ends=lambda level: fit.interval(level) + 0.01 * fit.sd[:, None]) == "disagree"
    assert verdict(dof=fit.dof + 1) == "disagree"
    assert verdict(chi2=1.01 * (fit.chi2 or 28)) == "disagree"
    assert verdict(p_value=0.9 * (fit.p_value or 0.5)) == "disagree"


def test_a_mirror_image_of_the_optimum_is_no_disagreement():
    model, fit = both_sides("A*exp(-x/tau^2)", *CURVES["given errors"])
    flip = np.array([1, -1])
    value, cov = flip * fit.value, np.outer(flip, flip) * fit.cov
    mirrored = replace(fit, value=value, cov=cov, ends=None)
    comparisons = [
        bw.compare(model, sampler=None, reference=False, least_squares=own)
        for own in (fit, mirrored)
    ]
    assert [comparison.verdict for comparison in comparisons] == ["agree", "agree"]
    assert (
        sum("fits equally well" in " ".join(repr(comparison).split()) for comparison in comparisons)
        == 1
    )


@pytest.mark.parametrize(
    ("x", "options"),
    [
        (T, {}),
        (1.7e9 + T, {"sigma": 0.2}),
        (T, {"sigma": 0.2, "x_sigma": 0.1}),
        (T, {"noise_cov": 0.04 * np.eye(30) + 0.3}),
        (np.full(30, 2.0), {"sigma": 0.2}),
    ],
    ids=["estimated noise", "Unix time", "errors on x", "covariance", "a ridge"],
)
def test_a_lines_least_squares_is_checked_for_every_kind_of_noise(x, options):
    y = 1.3 + 0.7 * T + 0.2 * NOISE
    model, exact = (side.line(x, y, **options) for side in (bw.models, bw.analytic))
    assert bw.compare(model, exact, sampler=None, seed=1).verdict == "agree"
    faulty = replace(exact, least_squares=replace(exact.least_squares, chi2=1e9))
    (failure,) = bw.compare(model, faulty, sampler=None, seed=1).check.failures
    assert failure.statistic == "χ²"

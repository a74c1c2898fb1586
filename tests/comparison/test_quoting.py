"""The two estimates to quote, with Deterministics, at a level."""

import json

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bothways as bw

X, Y = np.array([0.0, 1, 2, 3, 4]), np.array([1.1, 2.9, 4.9, 7.1, 8.7])
LINE = bw.analytic.line(X, Y, sigma=0.5)
AT_SEVEN = LINE.predict([7.0])


@pytest.fixture(scope="module")
def model():
    with pm.Model(coords={"term": ["one", "age"]}) as made:
        b = pm.Flat("b", dims="term")
        pm.Deterministic("fine", b[0] + b[1] * np.linspace(0, 4, 150))
        pm.Deterministic("ahead", b[0] + 7 * b[1])
        pm.Normal("y", b[0] + b[1] * X, 0.5, observed=Y)
    return made


@pytest.fixture(scope="module")
def compared(model):
    return bw.compare(model, level=0.9, seed=1)


@pytest.mark.parametrize(("school", "within"), [("frequentist", 1e-4), ("bayesian", 0.05)])
def test_deterministics_follow_the_parameters(compared, school, within):
    estimate, (value,), (sd,) = getattr(compared, school), AT_SEVEN.value, AT_SEVEN.sd
    ends = stats.norm(value, sd).interval(0.9)
    assert estimate.names == ["b[0]", "b[1]", "ahead"]
    assert estimate["ahead"].interval(0.9) == pytest.approx(ends, abs=within * sd)
    assert estimate.cov[2, :2] == pytest.approx([1, 7] @ LINE.mle.cov, rel=within)
    assert estimate["fine"].value.shape == (150,)
    stated = json.loads(json.dumps(compared.as_json(), allow_nan=False))[school]
    assert (stated["level"], stated["interval"]) == (0.9, estimate.interval(0.9).tolist())
    assert compared.as_frame().loc["b[age]", f"{school}_high"] == stated["interval"][1][1]


def test_the_quoted_estimates_keep_their_methods(compared):
    (value,), (sd,) = AT_SEVEN.value, AT_SEVEN.sd
    assert compared.frequentist.profile("ahead", [value + 2 * sd]).deviance == pytest.approx([4])
    assert compared.bayesian["ahead"].cdf(value + sd) == pytest.approx(0.841, abs=0.01)
    points = compared.bayesian.draw(5, seed=1)
    assert points[:, 2] == pytest.approx(points[:, :2] @ [1, 7])
    slope = compared.pymc.mle.subset(["b[age]"])
    assert slope.profile(0, slope.value + slope.sd).deviance == pytest.approx([1])


def test_the_table_has_both_sides_of_each_quantity(compared):
    lines = [(line.label, line.source) for line in compared.table().lines]
    names = "b[one]", "b[age]", "ahead"
    assert lines == [(name, source) for name in names for source in ("exact", "PyMC")]
    text = " ".join(repr(compared).split())
    for part in "90% credible", "150 of fine", "Verdict: agree":
        assert part in text
    assert compared.bayesian["ahead"].sd == pytest.approx(AT_SEVEN.sd[0], rel=1e-6)


def test_wrong_draws_of_a_deterministic_disagree(model, compared):
    draws = {name: own.values for name, own in compared.draws["posterior"].data_vars.items()}
    draws["ahead"] = draws["ahead"] + 0.3 * AT_SEVEN.sd
    wrong = bw.compare(model, sampler=lambda _: draws, seed=1)
    assert wrong.verdict == "disagree"
    assert {row.parameter for row in wrong.check.failures} == {"ahead"}


def test_without_a_sampler_the_exact_posterior_stays(model):
    result = bw.compare(model, sampler=None)
    assert result.draws is None
    assert result.bayesian["b"].sd == pytest.approx(LINE.posterior.sd)
    assert "nothing was sampled" in " ".join(repr(result).split())


def test_bad_chains_are_marked_before_their_numbers(model, compared):
    drifting = compared.draws["posterior"]["b"].values + np.arange(4)[:, None, None]
    text = repr(bw.compare(model, sampler=lambda _: {"b": drifting}, reference=False))
    assert text.lstrip().startswith("Warning")
    assert all("(?)" in line for line in text.splitlines() if line.startswith("  b["))
    assert "Why they differ" not in text


def test_having_no_reference_does_not_read_as_a_failure(model):
    text = repr(bw.compare(model, reference=False, seed=1))
    assert "the chains mixed well" in text
    assert "erdict" not in text


@pytest.mark.parametrize("level", [95, 0, float("nan"), "high"])
def test_an_impossible_level_is_refused(model, level):
    with pytest.raises(bw.InputError, match="level must be between 0 and 1"):
        bw.compare(model, level=level)

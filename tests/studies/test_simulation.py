"""A study simulates the model that was written, or refuses."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytest

import bothways as bw
from bothways.inference import feedback_in
from bothways.inference.model.density import Density
from bothways.inference.model.graphs import graphs_of
from bothways.inference.sampling import chains
from bothways.studies.source import simulate

SERIES = np.random.default_rng(5).normal(size=21).cumsum() + 30
LINE = bw.examples.get("straight-line")


def source_of(model):
    return Density(graphs_of(model), "prior")


@pytest.mark.slow
def test_draws_made_in_a_scan_are_independent():
    with pm.Model() as model:
        rho = pm.Uniform("rho", 0, 1)
        for name in "ab":
            pm.AR(name, [rho], init_dist=pm.Normal.dist(), observed=SERIES[:6])
            counts = pm.Poisson.dist(9 * rho)
            pm.Truncated(f"counts {name}", counts, lower=1, observed=[3, 5, 4, 2, 6, 3])
    rng, source = np.random.default_rng(1), source_of(model)
    first, second = (simulate(source, np.array([[0.4]]), 300, rng) for _ in range(2))
    columns = [stack[:, -1] for stack in (*first.values(), *second.values())]
    assert np.abs(np.corrcoef(columns) - np.eye(8)).max() < 5 / 300**0.5


def lagged_container(rho):
    d = pm.Data("d", SERIES)
    return rho * d[:-1], d[1:]


def columns_of_one_table(rho):
    table = pm.Data("table", np.column_stack([np.sin(np.arange(21)), SERIES]))
    return rho * table[:, 0], table[:, 1]


def shape_alone(rho):
    y = pm.Data("d", SERIES)
    return rho * pm.math.ones_like(y) / y.shape[0], y


FEEDBACK = {
    "container": lagged_container,
    "array": lambda rho: (rho * SERIES[:-1], SERIES[1:]),
    "two containers": lambda rho: (rho * pm.Data("x", SERIES[:-2]), pm.Data("z", SERIES[2:])),
    "logarithm": lambda rho: (rho * np.log(SERIES[:-1]), SERIES[1:]),
    "steps": lambda rho: (rho * SERIES[:-1], np.diff(SERIES)),
    "growth": lambda rho: (rho * np.cumsum(SERIES)[:-1], np.cumsum(SERIES)[1:]),
    "design": lambda rho: (
        rho * np.column_stack([np.ones(20), SERIES[:-1]]) @ np.ones(2),
        SERIES[1:],
    ),
}
FIXED_DESIGNS = {
    "table": columns_of_one_table,
    "shape": shape_alone,
    "placeholder": lambda rho: (rho * SERIES, SERIES),
    "counting": lambda rho: (rho * np.arange(20.0), np.arange(1, 21.0)),
    "rising": lambda rho: (rho * np.geomspace(1, 90, 21), np.cumsum(SERIES)),
    "repeats": lambda rho: (rho * np.tile([1.0, 2, 5], 7), np.tile([2.0, 4, 10], 7)),
}


def regression(make):
    with pm.Model() as model:
        mean, observed = make(pm.Flat("rho"))
        pm.Normal("y", mean, 1, observed=observed)
    return model


@pytest.mark.parametrize("form", FEEDBACK)
def test_a_predictor_that_holds_the_observations_is_refused(form):
    with pytest.raises(bw.InputError, match=r"pm\.AR"):
        bw.repeat(regression(FEEDBACK[form]), {"rho": 0.8}, n=10)


@pytest.mark.parametrize("form", FIXED_DESIGNS)
def test_a_fixed_design_is_not_taken_for_feedback(form):
    assert feedback_in(source_of(regression(FIXED_DESIGNS[form]))) == ""


def test_an_autoregression_shows_its_bias():
    with pm.Model() as model:
        start = pm.Normal.dist(0, 1 / 0.6)
        pm.AR("d", [pm.Flat("rho")], init_dist=start, observed=SERIES)
    study = bw.repeat(model, {"rho": 0.8}, n=1000, seed=1, intervals="wald")
    assert study.bias[0] == pytest.approx(-0.066, abs=4.5 * study.bias_error[0])


def custom(random):
    with pm.Model() as model:
        logp = lambda x, mu: -((x - mu) ** 2) / 8  # noqa: E731
        pm.CustomDist("x", pm.Flat("mu"), logp=logp, random=random, observed=np.zeros(25))
    return model


@pytest.mark.parametrize(
    ("random", "message"),
    [
        (lambda mu, rng, size: rng.normal(mu, 2), "`size`"),
        (lambda mu, rng, size: np.full(size, rng.normal(mu, 2)), "not from its logp"),
        (lambda mu, rng, size: rng.normal(mu, 2**0.5, size), "not from its logp"),
        (lambda mu, rng, size: rng.normal(mu + 0.2, 2, size), "not from its logp"),
    ],
    ids=["one value", "one value repeated", "variance for sd", "shifted"],
)
def test_a_random_that_is_not_the_logps_is_refused(random, message):
    with pytest.raises(bw.InputError, match=message):
        bw.repeat(custom(random), {"mu": 1.3}, n=10)


def test_a_random_that_is_the_logps_is_studied():
    study = bw.repeat(custom(lambda mu, rng, size: rng.normal(mu, 2, size)), {"mu": 1.3}, seed=1)
    assert study.spread[0] == pytest.approx(0.4, rel=0.1)


def test_a_random_with_its_own_generator_is_pointed_out():
    own = np.random.default_rng(1)
    study = bw.repeat(custom(lambda mu, rng, size: own.normal(mu, 2, size)), {"mu": 1.3}, n=10)
    assert "the seed does not repeat this study" in study.notes[0]


def test_the_refusal_of_a_fit_reaches_the_user():
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("mu", shape=2001), 1, observed=np.zeros(2001))
    with pytest.raises(bw.InputError, match="at most 2,000"):
        bw.repeat(model, {"mu": np.zeros(2001)}, n=5)


def test_a_study_with_no_estimate_says_why():
    model, truth = bw.models.line([2, 2, 2], [1, 2, 3], 0.3), {"intercept": 1.5, "slope": 0.8}
    assert "The data do not fix intercept and slope" in bw.repeat(model, truth, n=3).notes[0]
    with pytest.raises(bw.InputError, match="improper"):
        bw.repeat(model, truth, n=3, estimator="posterior")


def test_each_run_of_a_posterior_study_is_diagnosed_once(monkeypatch):
    seen, diagnose = [], chains.diagnose
    monkeypatch.setattr(chains, "diagnose", lambda draws: seen.append(draws) or diagnose(draws))
    example = bw.examples.get("gaussian-sample")
    bw.repeat(example.model(), example.study.truth, n=4, seed=1, estimator="posterior")
    assert len({draws.values.tobytes() for draws in seen}) == len(seen) >= 4


def test_coverage_is_held_to_theory():
    study = LINE.repeat(seed=1)
    assert study.verdict == "agree"
    assert study.expected("coverage") == pytest.approx(0.6827)
    centre = study.estimates[..., None]
    for factor in (0, 0.8, 1.25):
        faulty = replace(study, intervals=centre + factor * (study.intervals - centre))
        assert {row.statistic for row in faulty.check.failures} == {"coverage"}
        assert "but theory gives 0.68" in faulty.check.reasons[0]

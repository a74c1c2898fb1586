"""A model with no exact side is checked against its own density, and nothing is taken on trust."""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose

import bothways as bw
from bothways.comparison import reference
from bothways.discovery import ModelDensity
from bothways.inference import graphs_of

comparing = import_module("bothways.comparison.compare")
LINE, SAMPLE = bw.examples.get("straight-line"), bw.examples.get("gaussian-sample")


def exact_draws(example):
    return lambda model: example.exact().posterior.chains(seed=1)


def test_the_reference_finds_a_wall_and_the_mass_against_it_by_itself():
    with pm.Model() as model:
        theta = pm.Flat("theta")
        pm.CustomDist(
            "x",
            theta,
            logp=lambda x, theta: pt.switch(x >= theta, theta - x, -np.inf),
            observed=[12.0, 14, 16],
        )
    misled = replace(bw.map_estimate(model), value=np.zeros(1))
    found = reference.find_reference(graphs_of(model), misled)
    assert_allclose([found.posterior.value, found.posterior.sd], [[35 / 3], [1 / 3]], rtol=1e-5)
    comparison = bw.compare(model, seed=1)
    assert (comparison.verdict, comparison.pymc.mle.value) == ("agree", pytest.approx([12]))


@pytest.mark.parametrize(("centre", "width"), [(0.3, 0.1), (1.7e9, 0.01), (-4e-19, 1e-21)])
def test_the_search_for_mass_works_at_any_scale(centre, width):
    with pm.Model() as model:
        pm.Logistic("x", pm.Flat("mu"), np.float64(width), observed=np.float64(centre))
    found = bw.exact(model).posterior
    assert abs(found.value[0] - centre) < 1e-4 * width
    assert found.sd == pytest.approx([width * np.pi / 3**0.5], rel=1e-4)


@pytest.mark.parametrize("example", [LINE, SAMPLE], ids=lambda example: example.name)
@pytest.mark.parametrize("estimator", ["mle", "map_estimate"])
def test_an_optimiser_that_stops_short_cannot_agree(monkeypatch, example, estimator):
    honest = getattr(comparing, estimator)

    def short(model, **options):
        fit = honest(model, **options)
        return replace(fit, value=fit.value + 0.1 * fit.factor[:, -1])

    assert bw.compare(example.model(), sampler=exact_draws(example), seed=1).verdict == "agree"
    monkeypatch.setattr(comparing, estimator, short)
    comparison = bw.compare(example.model(), sampler=exact_draws(example), seed=1)
    assert comparison.verdict == "disagree"
    assert "The optimiser missed the" in " ".join(comparison.check.reasons)


def test_a_wrong_curvature_cannot_agree(monkeypatch):
    mode = bw.map_estimate(LINE.model())
    narrow = replace(mode, factor=0.99 * mode.factor, cov=0.99**2 * mode.cov)
    monkeypatch.setattr(comparing, "map_estimate", lambda model, **options: narrow)
    comparison = bw.compare(LINE.model(), seed=1)
    assert comparison.verdict == "disagree"
    assert "posterior error" in {row.statistic for row in comparison.check.failures}


@pytest.mark.parametrize(
    "sabotage",
    [lambda height, mu: 0.99 * height, lambda height, mu: np.where(mu < 5.1, height, -np.inf)],
    ids=["tempered", "cut off"],
)
def test_a_compiled_density_that_is_not_the_models_cannot_agree(monkeypatch, sabotage):
    honest, model = ModelDensity.compiled, SAMPLE.model()
    monkeypatch.setattr(
        ModelDensity, "compiled", lambda density, x: sabotage(honest(density, x), x[:, 0])
    )
    failures = bw.compare(model, sampler=None, seed=1).check.failures
    assert "reference identity" in {row.statistic for row in failures}
    with pytest.raises(bw.InputError, match="no exact answer can be vouched for"):
        bw.exact(model)

import json
import subprocess
import sys

import arviz as az
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bothways as bw
from bothways.inference.model.density import Density
from bothways.inference.model.graphs import graphs_of
from bothways.inference.sampling.draws import SamplingWarning

X, Y = np.arange(4.0), np.array([1.1, 2.9, 4.9, 7.1])
SCHOOLS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
SCHOOL_ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


def eight_schools(centred):
    with pm.Model(coords={"school": list("ABCDEFGH")}) as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        if centred:
            theta = pm.Normal("theta", mu, tau, dims="school")
        else:
            theta = pm.Deterministic(
                "theta", mu + tau * pm.Normal("z", dims="school"), dims="school"
            )
        pm.Normal("y", theta, pm.Data("error", SCHOOL_ERRORS), observed=SCHOOLS, dims="school")
    return model


@pytest.mark.parametrize(("shift", "scale"), [(1.7e9, 1), (0, 1e-19), (1.7e9, 1e19)])
def test_a_line_at_any_scale(shift, scale):
    data = X + shift, Y * scale, 0.5 * scale
    comparison = bw.compare(bw.models.line(*data), bw.analytic.line(*data), seed=1)
    assert comparison.verdict == "agree"
    assert comparison.pymc.posterior.sd[1] == pytest.approx(0.22361 * scale, rel=0.08)


def test_longley_written_naively(shared):
    table = np.loadtxt(shared / "reference/nist-linear/Longley.dat", skiprows=60)
    y, design = table[:, 0], np.column_stack([np.ones(16), table[:, 1:]])
    with pm.Model() as model:
        mean = design @ pm.Flat("alpha", shape=7)
        sigma = pm.HalfFlat("sigma")
        pm.Potential("prior_scale", -pt.log(sigma))
        pm.Normal("y", mean, sigma, observed=y)
    assert bw.compare(model, bw.analytic.linear_gaussian(design, y), seed=1).verdict == "agree"


@pytest.mark.filterwarnings("ignore::bothways.inference.sampling.draws.SamplingWarning")
def test_the_tree_serves_arviz_and_pymc():
    model = eight_schools(centred=False)
    tree = bw.sample(model, seed=1)
    assert set(tree.posterior.data_vars) == {"mu", "tau", "z", "theta"}
    assert list(tree.posterior["school"].values) == list("ABCDEFGH")
    assert_array_equal(tree.observed_data["y"], SCHOOLS)
    assert_array_equal(tree.constant_data["error"], SCHOOL_ERRORS)
    assert tree.sample_stats["diverging"].shape == (4, 1000)
    assert az.ess(tree)["tau"] > 400
    assert_allclose(
        az.summary(tree, ["mu", "tau"])["mean"].astype(float), [4.3968, 3.5977], atol=0.5
    )
    predicted = pm.sample_posterior_predictive(
        tree, model, progressbar=False, compile_kwargs={"mode": "FAST_COMPILE"}
    )
    assert predicted.posterior_predictive["y"].shape == (4, 1000, 8)


def test_the_compiled_density_is_pymcs():
    model = eight_schools(centred=True)
    point = np.random.default_rng(0).normal(size=10)
    named = {"mu": point[0], "tau_log__": point[1], "theta": point[2:]}
    for target, jacobian in (("posterior", True), ("map", False)):
        cost, _ = Density(graphs_of(model), target)(point[None])
        assert -cost[0] == pytest.approx(
            model.compile_logp(jacobian=jacobian, mode="FAST_COMPILE")(named)
        )


def test_a_funnel_is_sampled_and_its_trouble_reported():
    model = eight_schools(centred=True)
    assert bw.map_estimate(model).flags == {"not_converged"}
    with pytest.warns(SamplingWarning, match="diverged|effective|mixed"):
        tree = bw.sample(model, seed=1)
    assert json.loads(tree.posterior.attrs["warnings"])
    assert float(tree.posterior["mu"].mean()) == pytest.approx(4.4, abs=2)


def test_separate_modes_are_not_hidden():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("root", 0.5, 3) ** 2, 0.1, observed=4.0)
    with pytest.warns(SamplingWarning, match="separate modes"):
        roots = bw.sample(model, seed=1).posterior["root"]
    assert (roots.min(), roots.max()) == pytest.approx((-2, 2), abs=0.2)


def test_one_seed_gives_the_same_draws_even_in_another_process():
    script = (
        "import bothways as bw; model = bw.examples.get('gaussian-sample').model();"
        "print(bw.sample(model, seed=5).posterior['sigma'].values.sum().hex())"
    )
    elsewhere = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    model = bw.examples.get("gaussian-sample").model()
    totals = [bw.sample(model, seed=seed).posterior["sigma"].values.sum().hex() for seed in (5, 6)]
    assert totals[0] == elsewhere.stdout.strip() != totals[1]


@pytest.mark.parametrize("options", [{"draws": 0}, {"chains": 1.5}, {"seed": -1}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be a whole number"):
        bw.sample(bw.models.line(X, Y, 0.5), **options)

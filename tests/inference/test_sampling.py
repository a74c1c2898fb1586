import json
import signal
import subprocess
import sys
import threading
import time

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit

import bothways as bw
from bothways.diagnostics import diagnose
from bothways.inference.model.density import Density
from bothways.inference.model.graphs import graphs_of
from bothways.inference.sampling import transitions
from bothways.inference.sampling.coordinates import Written
from bothways.inference.sampling.draws import SamplingWarning
from bothways.inference.sampling.setup import set_up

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


@pytest.mark.filterwarnings("ignore::bothways.inference.sampling.draws.SamplingWarning")
@pytest.mark.parametrize("centred", [True, False])
@pytest.mark.parametrize("precision", [1, 30], ids=["weak data", "strong data"])
def test_a_funnel_needs_no_rewriting(centred, precision):
    model = eight_schools(centred)
    model.set_data("error", SCHOOL_ERRORS / precision)
    exact = bw.analytic.random_effects(SCHOOLS, SCHOOL_ERRORS / precision).posterior
    trees = [bw.sample(model, seed=seed) for seed in range(20)]
    assert min(float(az.ess(tree, var_names="tau")["tau"]) for tree in trees) > 1000
    assert max(tree.sample_stats["diverging"].mean() for tree in trees) <= 0.001
    levels = np.array([0.005, 0.1, 0.5, 0.9, 0.995])
    drawn = np.concatenate([tree.posterior["tau"].values for tree in trees])
    shares = (drawn[..., None] < exact.quantile("tau", levels)).mean(axis=1)
    assert (np.abs(shares.mean(axis=0) - levels) < 4.5 * stats.sem(shares)).all()


@pytest.mark.parametrize("centred", [True, False])
def test_a_funnels_coordinates_count_their_jacobian(centred):
    density = Density(graphs_of(eight_schools(centred)), "posterior")
    funnel = set_up(density, None).funnel
    u, steps = np.random.default_rng(0).normal(size=10), 1e-5 * np.eye(10)
    (point,), (log_jacobian,) = funnel.points(u[None])
    jacobian = (funnel.points(u + steps)[0] - funnel.points(u - steps)[0]) / 2e-5
    assert log_jacobian == pytest.approx(np.linalg.slogdet(jacobian)[1], abs=1e-7)
    assert_allclose(funnel.coordinates(point), u)
    (cost,), (slope,) = funnel.kernel(u[None])
    assert cost == pytest.approx(density(point[None])[0][0] - log_jacobian)
    differences = (funnel.kernel(u + steps)[0] - funnel.kernel(u - steps)[0]) / 2e-5
    assert_allclose(slope, differences, atol=1e-6)


@pytest.mark.parametrize("error", [0.1, 1e-4], ids=["near", "40,000 sd apart"])
def test_separate_modes_get_their_weights(error):
    with pm.Model() as model:
        root = pm.Normal("root", 2.7, 3)
        pm.Normal("y", root**2, pm.Data("error", error), observed=4.0)
    with pytest.warns(SamplingWarning, match="2 separate modes.* hold 7.% and 2.%"):
        tree = bw.sample(model, seed=1)
    assert len(json.loads(tree.posterior.attrs["warnings"])) == 1
    assert float((tree.posterior["root"] > 0).mean()) == pytest.approx(expit(1.2), abs=0.03)


def test_modes_that_are_corners_get_their_weights():
    with pm.Model() as model:
        pm.Mixture("x", [0.77, 0.23], pm.Laplace.dist(np.array([-10.0, 10]), np.array([0.3, 0.5])))
    with pytest.warns(SamplingWarning, match="2 separate modes"):
        x = bw.sample(model, seed=1).posterior["x"]
    assert float((x < 0).mean()) == pytest.approx(0.77, abs=0.03)


@pytest.mark.slow
def test_correlated_effects_written_as_z_times_a_cholesky_factor(shared):
    data = pd.read_csv(shared / "reference" / "groups" / "sleepstudy.csv")
    with pm.Model():
        root, *_ = pm.LKJCholeskyCov("L", n=2, eta=2, sd_dist=pm.HalfNormal.dist(50))
        b = pm.Normal("b", [250, 0], [100, 50])
        u = (pm.Normal("z", shape=(18, 2)) @ root.T)[pd.factorize(data.Subject)[0]]
        mean = b[0] + u[:, 0] + (b[1] + u[:, 1]) * data.Days.values
        pm.Normal("y", mean, pm.HalfNormal("s", 50), observed=data.Reaction)
        summary = bw.summarise(bw.sample(seed=1), ["L_stds"])
    # lme4's REML estimates are within an sd of the posterior means.
    assert (np.abs(summary.value - [24.74, 5.92]) < summary.sd).all()
    assert not summary.problems


def test_a_gaussian_peak_does_not_hide_a_distant_one():
    with pm.Model() as model:
        pm.Normal("y", abs(pm.Normal("root", 2.7, 3)), 1e-3, observed=2.0)
    with pytest.warns(SamplingWarning, match="2 separate modes"):
        roots = bw.sample(model, seed=1).posterior["root"]
    assert float((roots > 0).mean()) == pytest.approx(expit(1.2), abs=0.03)


@pytest.mark.parametrize(
    ("where", "place"),
    [
        (lambda tau: tau < -2.9, "gather at low values of tau"),
        (lambda tau: tau > 2, "gather at high values of tau"),
        (lambda tau: abs(tau) > 2.5, "gather at both ends of tau"),
        (lambda tau: np.arange(4000).reshape(4, -1) % 200 == 0, "No one place is sure"),
    ],
)
def test_divergences_are_placed_and_never_excused(where, place):
    mu, tau = np.random.default_rng(0).normal(size=(2, 4, 1000))
    tree = az.from_dict(
        {"posterior": {"mu": mu, "tau": tau}, "sample_stats": {"diverging": where(tau)}}
    )
    (note,) = diagnose(tree).notes
    assert place in note
    assert "may have missed part of the posterior" in note


def test_the_draws_do_not_depend_on_the_number_of_threads(monkeypatch):
    def drawn(threads):
        monkeypatch.setattr(transitions, "usable_cores", lambda: threads)
        return bw.sample(eight_schools(centred=True), seed=3).posterior["theta"]

    assert_array_equal(drawn(1), drawn(4))


def test_ctrl_c_stops_the_chains(request):
    # A job that a shell runs in the background begins with Ctrl-C ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    kernel = Written(Density(graphs_of(eight_schools(centred=True)), "posterior"))
    hours = transitions.Settings(1e-3, steps=10_000), 100_000
    with transitions.Chains(2, np.random.default_rng(0)) as chains:
        chains.run(kernel, np.zeros((2, 10)), hours[0], 1)
    threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    began = time.monotonic()
    with (
        pytest.raises(KeyboardInterrupt),
        transitions.Chains(2, np.random.default_rng(0)) as chains,
    ):
        chains.run(kernel, np.zeros((2, 10)), *hours)
    assert time.monotonic() - began < 20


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


def test_a_whole_number_rate_is_inverted_as_a_float_in_every_model():
    for rate in 10, 7, 4:
        with pm.Model() as model:
            pm.Exponential("wait", rate)
        assert float(bw.sample(model, seed=1).posterior["wait"].mean()) == pytest.approx(
            1 / rate, rel=0.12
        )


@pytest.mark.parametrize("options", [{"draws": 0}, {"chains": 1.5}, {"seed": -1}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be a whole number"):
        bw.sample(bw.models.line(X, Y, 0.5), **options)

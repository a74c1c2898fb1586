"""The kernel is held to PyMC's own log density."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import numba_funcify, numba_njit
from scipy import stats

import bothways as bw
from bothways.inference.model.audit import AuditError, audit, model_logp
from bothways.inference.model.density import Density
from bothways.inference.model.graphs import graphs_of

Y = np.array([2.3, 3.1, 1.7, 2.9])


@pytest.fixture(scope="module")
def model():
    with pm.Model() as model:
        top = pm.Gamma("top", 3.5, 0.7)
        pm.Normal("y", pm.Uniform("mu", 0, top), 0.6, observed=pm.Data("data", Y))
    return model


def test_model_logp_is_in_the_parameters_as_written(model):
    values = np.array([[4.2, 2.6], [4.2, 4.3]])
    likelihood = stats.norm.logpdf(Y, 2.6, 0.6).sum()
    prior = stats.gamma.logpdf(4.2, 3.5, scale=1 / 0.7) - np.log(4.2)
    whole = likelihood + prior
    for target, logp in {"mle": likelihood, "map": whole, "posterior": whole}.items():
        density = Density(graphs_of(model), target)
        assert_allclose(model_logp(density, values), [logp, -np.inf])


def test_the_samplers_density_has_pymcs_jacobian(model):
    logp = model.compile_logp(mode="FAST_COMPILE")({"top_log__": 1.3, "mu_interval__": -0.4})
    cost, _ = Density(graphs_of(model), "posterior")(np.array([[1.3, -0.4]]))
    assert_allclose(-cost, logp)


@pytest.mark.parametrize("target", ["mle", "map", "posterior"])
def test_a_sound_kernel_passes_however_far_out(model, target):
    points = np.random.default_rng(0).normal(size=(12, 2)) * np.geomspace(1, 1000, 12)[:, None]
    density = Density(graphs_of(model), target)
    audit(density, points)
    assert np.isfinite(density(points)[0][:4]).all()


def test_a_kernel_that_reads_other_data_is_caught(model):
    density = Density(graphs_of(model), "mle")
    audit(density, density.start[None])
    density.data[model["data"]] = Y + 1e-2
    with pytest.raises(AuditError, match=r"top = 5, mu = 2\.5"):
        audit(density, density.start[None])


def test_cancellation_is_not_taken_for_a_fault():
    with pm.Model() as model:
        pm.Poisson("n", pm.HalfFlat("rate"), observed=10**15)
    density = Density(graphs_of(model), "mle")
    points = np.log(1e15) + np.linspace(-1e-7, 1e-7, 9)[:, None]
    audit(density, points)
    assert np.abs(density(points)[0] + model_logp(density, np.exp(points))).max() > 0.1


def test_rounding_in_a_transform_is_not_taken_for_a_fault():
    with pm.Model() as model:
        pm.Normal("y", pm.Uniform("mu", -1e10, 1e10), 0.06, observed=Y)
    density = Density(graphs_of(model), "map")
    values = np.linspace(1, 4, 40)[:, None]
    audit(density, density.coordinates(values))
    assert np.abs(density.parameters(density.coordinates(values)) - values).max() > 1e-7


class TwoFaced(Op):
    def make_node(self, x):
        return Apply(self, [x], [x.type()])

    def perform(self, node, inputs, outputs):
        outputs[0][0] = inputs[0].copy()

    def pullback(self, inputs, outputs, cotangents):
        return cotangents


@numba_funcify.register(TwoFaced)
def compile_two_faced(op, **kwargs):
    return numba_njit(lambda x: x + 0.5)


def test_draws_are_not_given_from_a_density_that_compiles_to_another():
    with pm.Model() as model:
        pm.Normal("y", TwoFaced()(pm.Flat("mu") * pt.ones(4)), 0.6, observed=Y)
    with pytest.raises(bw.InputError, match="but compiled it is"):
        bw.sample(model, seed=1)

"""Power scaling of the prior, against conjugate posteriors and ArviZ's own summary."""

import pickle

import arviz_stats
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import stats

import bothways as bw

Y, SIGMA = np.array([2.9, 3.8, 3.1]), 1.3


def gaussian(prior_sd, sigma=SIGMA):
    with pm.Model() as model:
        mu = pm.Normal("mu", 0.4, prior_sd)
        pm.Deterministic("twice", 2 * mu)
        pm.Normal("y", mu, sigma, observed=Y)
    return model


def conjugate(prior_sd, power, sigma=SIGMA):
    prior, data = power / prior_sd**2, len(Y) / sigma**2
    return stats.norm((0.4 * prior + Y.mean() * data) / (prior + data), (prior + data) ** -0.5)


def test_the_reweighted_posterior_is_the_conjugate_one():
    found = bw.prior_sensitivity(gaussian(1.7), seed=1, level=0.9)
    exact = conjugate(1.7, found.powers)
    assert found.trusted.all()
    assert found.mean[:, 0] == pytest.approx(exact.mean(), abs=0.06)
    assert found.sd[:, 0] == pytest.approx(exact.std(), rel=0.06)
    assert pytest.approx(np.array(exact.interval(0.9)), abs=0.12) == found.intervals[:, 0].T
    assert found.sensitive == ["mu", "twice"]
    assert "may conflict" in str(pickle.loads(pickle.dumps(found)))
    assert found.as_frame().loc[(2.0, "twice"), "mean"] == pytest.approx(2 * found.mean[-1, 0])
    assert [ax.get_ylabel() for ax in bw.plots.prior_sensitivity(found)] == ["mu", "twice"]


def test_the_sensitivities_are_arvizs():
    mu = conjugate(1.7, 1).rvs((4, 500), random_state=2)
    groups = {
        "posterior": {"mu": mu},
        "log_prior": {"mu": stats.norm.logpdf(mu, 0.4, 1.7)},
        "log_likelihood": {"y": stats.norm.logpdf(Y, mu[..., None], SIGMA).sum(axis=-1)},
    }
    tree = xr.DataTree.from_dict(
        {
            group: xr.Dataset({name: (("chain", "draw"), own) for name, own in arrays.items()})
            for group, arrays in groups.items()
        }
    )
    found = bw.prior_sensitivity(gaussian(1.7), tree)
    for group in "prior", "likelihood":
        expected = arviz_stats.psense(tree, group=group)["mu"].item()
        assert getattr(found, group)[0] == pytest.approx(expected, rel=0.01)


def test_a_wide_prior_does_not_matter_and_one_that_the_data_cannot_move_does():
    assert bw.prior_sensitivity(gaussian(40.0), seed=1).sensitive == []
    assert "data say little" in str(bw.prior_sensitivity(gaussian(1.7, sigma=50.0), seed=1))


def test_a_posterior_beyond_the_draws_gets_no_number():
    found = bw.prior_sensitivity(gaussian(0.2, sigma=0.3), seed=1)
    assert conjugate(0.2, 2, 0.3).mean() < conjugate(0.2, 1, 0.3).ppf(0.001)
    assert list(found.trusted[[0, 2, 4]]) == [False, True, False]
    assert np.isnan(found.mean[[0, 4]]).all()
    assert "No answer" in str(found)
    bw.plots.prior_sensitivity(found).figure.canvas.draw()


def test_only_the_top_of_a_hierarchy_is_scaled_and_a_flat_prior_is_named():
    with pm.Model():
        theta = pm.Normal("theta", pm.Flat("mu"), pm.HalfNormal("tau", 2), shape=3)
        pm.Normal("y", theta, 1, observed=Y)
        rng = np.random.default_rng(1)
        draws = {"mu": rng.normal(size=(2, 300)), "tau": rng.gamma(3, size=(2, 300))}
        draws["theta"] = rng.normal(size=(2, 300, 3))
        found = bw.prior_sensitivity(draws)
        assert bw.prior_sensitivity(draws, priors="theta").scaled == ["theta"]
    assert found.scaled == ["mu", "tau"]
    assert "prior of mu is flat" in found.notes[0]


def test_refusals():
    model, other = gaussian(1.7), bw.models.gaussian([1.0, 2.5, 2.9, 4.0, 3.3])
    with pytest.raises(bw.InputError, match="powers must be positive"):
        bw.prior_sensitivity(model, powers=[0, 2])
    with pytest.raises(bw.InputError, match="priors must name some of mu"):
        bw.prior_sensitivity(model, priors=["y"])
    with pytest.raises(bw.InputError, match="sigma"):
        bw.prior_sensitivity(other, {"mu": np.ones((2, 500))})
    stale = bw.sample(model, seed=1)
    stale["observed_data"]["y"] += 1
    with pytest.raises(bw.InputError, match="other values of y"):
        bw.prior_sensitivity(model, stale)

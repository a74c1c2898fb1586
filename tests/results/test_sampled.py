"""A sampled posterior has the methods of an exact one."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import bothways as bw
from bothways.checking.derived import check_derived
from bothways.checking.summary import check_summary

LAW = stats.gamma(1.0, scale=1.7)
RNG = np.random.default_rng(4)
RATE, B = LAW.rvs((4, 10_000), random_state=RNG), RNG.normal([0.3, 5], 1.1, (4, 10_000, 2))


@pytest.fixture(scope="module")
def summary():
    axes = "chain", "draw"
    variables = {"rate": RATE, "twice": 2 * RATE, "inverse": 1 / B[..., 0], "rare": RATE > 13}
    own = {name: (axes, values) for name, values in variables.items()} | {"b": ((*axes, "k"), B)}
    return bw.summarise(xr.Dataset(own, coords={"k": ["one", "age"]}), ["rate", "b"])


def test_its_distribution_is_that_of_the_draws(summary):
    x = np.array([[-1, 0.05], [1.1, 3.0]])
    assert summary.cdf("rate", x) == pytest.approx(LAW.cdf(x), abs=0.01)
    assert summary.pdf("rate", x) == pytest.approx(LAW.pdf(x), rel=0.1)
    assert summary.quantile("rate", [0.3, 0.8]) == pytest.approx(LAW.ppf([0.3, 0.8]), rel=0.04)
    assert summary["b[age]"].cdf(5) == pytest.approx(0.5, abs=0.01)
    assert summary["b"].cdf([0.3, 5, 9]).shape == (2, 3)
    assert summary.draw(9000, seed=1).mean(axis=0) == pytest.approx([1.7, 0.3, 5], abs=0.1)
    assert summary.subset(["b[age]"]).cdf(0, 5) == summary.cdf("b[1]", 5)


def test_the_other_variables_are_derived(summary):
    assert summary.shown_names == ["rate", "b[one]", "b[age]"]
    assert summary["twice"].interval(0.9) == pytest.approx(2 * summary["rate"].interval(0.9))
    assert summary["twice"].sd == pytest.approx(2 * summary["rate"].sd)
    assert summary["rare"].value == pytest.approx((RATE > 13).mean())


def test_a_derived_quantity_with_no_mean_is_given_none(summary):
    inverse = summary["inverse"]
    assert np.isnan([inverse.value, inverse.sd]).all()
    assert np.isfinite(inverse.interval()).all()


def test_it_is_no_exact_reference(summary):
    with pytest.raises(bw.InputError, match="exact must be"):
        bw.check(summary.chains(seed=1), summary)


@pytest.mark.parametrize(("factor", "verdict"), [(2, "agree"), (2.4, "disagree")])
def test_a_deterministic_is_held_to_exact_draws(summary, factor, verdict):
    draws = {"twice": factor * LAW.rvs((4, 1000), random_state=5)}
    assert check_derived(draws, summary.derived, ["twice"]).verdict == verdict


def test_a_deterministic_that_only_rounding_moves_is_constant():
    one = np.sin(RATE) ** 2 + np.cos(RATE) ** 2
    draws = xr.Dataset({"rate": (("chain", "draw"), RATE), "one": (("chain", "draw"), one)})
    derived = bw.summarise(draws, ["rate"]).derived
    assert np.ptp(one) > 0
    assert (derived["one"].value, derived["one"].sd) == (1, 0)
    assert not check_summary(derived, draws).failures

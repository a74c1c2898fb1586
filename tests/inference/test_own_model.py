"""The model that is fitted is the one that the user wrote, or it is refused."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from scipy import optimize, stats

import bothways as bw
from bothways.inference.compile.structure import Recent
from bothways.inference.model.audit import model_logp
from bothways.inference.model.density import Density
from bothways.inference.model.graphs import graphs_of

X = np.linspace(0.5, 6, 12)
Y = 1.7 * X + np.random.default_rng(0).normal(0, 0.4, 12)
GROUPS = np.arange(12) % 3


def grouped(groups):
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("mu", shape=3)[groups], 0.4, observed=Y)
    return model


def means_by(groups):
    return [Y[groups == group].mean() for group in range(3)]


def proportional(x, sigma=0.4, y=Y):
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("slope") * x, sigma, observed=y)
    return model


def kernel_of(model):
    return graphs_of(model).kernel.address


def test_each_shuffle_of_an_index_has_its_own_answer_and_no_compile():
    groups, rng, kernels = GROUPS.copy(), np.random.default_rng(1), set()
    for _ in range(3):
        rng.shuffle(groups)
        model = grouped(groups)
        assert_allclose(bw.mle(model).value, means_by(groups))
        kernels.add(kernel_of(model))
    assert len(kernels) == 1


def test_each_shuffle_of_a_mask_has_its_own_answer():
    treated, rng = GROUPS == 0, np.random.default_rng(1)
    for _ in range(3):
        rng.shuffle(treated)
        assert_allclose(bw.mle(proportional(treated)).value, Y[treated].mean())


def test_an_array_changed_later_moves_the_next_fit_and_not_the_last():
    x = X.copy()
    with pm.Model() as model:
        slope = pm.HalfFlat("slope")
        pm.Deterministic("total", (slope * x).sum())
        pm.Normal("y", slope * x, pm.HalfFlat("sigma"), observed=Y)
    read_at_once, read_later = bw.mle(model), bw.mle(model)
    interval = read_at_once.interval()
    x *= 1.05
    assert_array_equal(read_later.interval(), interval)
    assert_allclose(read_later.derived.value, read_later.value[0] * X.sum())
    assert_allclose(bw.mle(model).value[0], read_later.value[0] / 1.05)


def test_a_custom_density_is_read_again_when_what_it_reads_has_changed():
    shift = 2.5
    with pm.Model() as model:
        pm.CustomDist("y", pm.Flat("mu"), logp=lambda y, mu: -((y - shift - mu) ** 2), observed=Y)
    assert_allclose(bw.mle(model).value, Y.mean() - 2.5)
    shift = 3.7
    assert_allclose(bw.mle(model).value, Y.mean() - 3.7)


class Residuals(Op):
    __props__ = ()

    def __init__(self, data):
        self.data = data

    def make_node(self, mu):
        return Apply(self, [mu], [pt.dvector()])

    def perform(self, node, inputs, outputs):
        outputs[0][0] = self.data - inputs[0]

    def pullback(self, inputs, outputs, cotangents):
        return [-cotangents[0].sum()]


def through(*ops):
    with pm.Model() as model:
        mu = pm.Flat("mu")
        pm.Potential("likelihood_all", -sum((op(mu) ** 2).sum() for op in ops) / 2)
    return model


def test_an_op_that_carries_data_is_fitted_to_its_own():
    assert_allclose(bw.mle(through(Residuals(X))).value, X.mean())
    op = Residuals(Y)
    model = through(op)
    first = bw.mle(model)
    op.data = X
    assert_allclose(bw.mle(model).value, X.mean())
    assert_allclose(first.value, Y.mean())
    assert_allclose(first.profile("mu", [Y.mean() + 1]).deviance, len(Y))


def test_two_ops_that_pytensor_would_take_for_one_are_refused():
    with pytest.raises(bw.InputError, match="remove __props__"):
        bw.mle(through(Residuals(X), Residuals(Y)))


def test_an_array_inside_a_scan_is_part_of_what_is_compiled():
    weights = np.array([0.3, 0.9])

    def fitted():
        with pm.Model() as model:
            slope = pm.Flat("slope")
            mean = pytensor.scan(
                lambda x, b: (b * x * weights).sum(), [X], None, [slope], return_updates=False
            )
            pm.Normal("y", mean, 0.4, observed=Y)
        return bw.mle(model).value

    first = fitted()
    weights *= 2
    assert_allclose([first * 1.2, fitted() * 2.4], X @ Y / (X @ X))


def test_models_that_differ_in_a_number_share_one_compile():
    kernels = set()
    for sigma in (0.4, 2, 3.5, 300, 70_000):
        model = proportional(X, sigma)
        assert_allclose(bw.mle(model).sd, sigma / np.linalg.norm(X))
        kernels.add(kernel_of(model))
    assert len(kernels) == 1


def test_a_cache_drops_what_was_used_longest_ago():
    cache = Recent(2)
    for key in "abac":
        cache.get(key, object)
    assert list(cache.kept) == ["a", "c"]


@pytest.mark.parametrize("call", [bw.mle, bw.map_estimate, bw.sample])
def test_an_index_past_the_end_is_refused(call):
    with pytest.raises(bw.InputError, match=r"out of range.*count groups from 0"):
        call(grouped(GROUPS + 1))


def test_an_index_is_checked_before_a_model_goes_to_pymcs_sampler():
    with pm.Model() as model:
        mean = pm.Normal("mu", shape=3)[GROUPS + 1] + pm.Bernoulli("shifted", 0.3)
        pm.Normal("y", mean, 0.4, observed=Y)
    with pytest.raises(bw.InputError, match="out of range"):
        bw.sample(model)


def test_an_index_set_later_is_checked_too():
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("mu", shape=3)[pm.Data("g", GROUPS)], 0.4, observed=Y)
    assert_allclose(bw.mle(model).value, means_by(GROUPS))
    pm.set_data({"g": GROUPS + 10**8}, model=model)
    with pytest.raises(bw.InputError, match="out of range"):
        bw.mle(model)
    pm.set_data({"g": GROUPS[:5]}, model=model)
    with pytest.raises(bw.InputError, match="lengths"):
        bw.mle(model)


def test_an_index_that_follows_a_parameter_reads_nothing_past_the_end():
    with pm.Model() as model:
        at = pm.Flat("at")
        pm.Normal("y", at + pt.as_tensor(X)[pt.floor(at).astype("int64")], 0.4, observed=Y)
    cost, _ = Density(graphs_of(model), "mle")(np.array([[11.5], [12.5], [-1e9]]))
    assert_allclose(cost, [-stats.norm.logpdf(Y, 11.5 + X[11], 0.4).sum(), np.nan, np.nan])


@pytest.mark.parametrize("call", [bw.mle, bw.sample])
def test_a_minibatch_is_refused(call):
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("mu"), 1, observed=pm.Minibatch(Y, batch_size=4), total_size=12)
    with pytest.raises(bw.InputError, match="whole data"):
        call(model)


imputes = pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")


@imputes
@pytest.mark.slow
def test_missing_entries_of_a_multivariate_normal_are_integrated_out():
    correlation = np.array([[1, 0.6, 0.2], [0.6, 1, -0.3], [0.2, -0.3, 1]])
    y = np.random.default_rng(2).multivariate_normal([3, 3, 3], 4 * correlation, 8)
    y[[0, 1, 1, 4, 6, 7], [0, 1, 2, 2, 0, 1]] = np.nan
    with pm.Model() as model:
        mu, sigma = pm.Flat("mu"), pm.HalfFlat("sigma")
        pm.MvNormal("y", mu * np.ones(3), sigma**2 * correlation, observed=y)

    def cost(point):
        seen = [(row[k], correlation[np.ix_(k, k)]) for row, k in zip(y, y == y, strict=True)]
        normal = stats.multivariate_normal
        return -sum(normal.logpdf(row - point[0], cov=point[1] ** 2 * c) for row, c in seen)

    best = optimize.minimize(cost, [3, 2])
    for fit in (bw.mle(model), bw.map_estimate(model)):
        assert_allclose(fit.value[:2], best.x, rtol=1e-5)
        assert_allclose(fit.log_density, -best.fun)


@imputes
def test_missing_readings_do_not_count_as_perfect_ones():
    y = np.where(GROUPS == 0, np.nan, Y)
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("mu"), pm.HalfFlat("sigma"), observed=y)
    for fit in (bw.mle(model), bw.map_estimate(model)):
        assert_allclose(fit.value[:3], [np.nanmean(y), np.nanstd(y), np.nanmean(y)])
        assert_allclose(fit.sd[0], np.nanstd(y) / np.sqrt(8), rtol=1e-6)
        assert fit.flags == set()


@imputes
def test_missing_entries_that_other_variables_depend_on_have_no_mle():
    with pm.Model() as model:
        x = pm.Normal("x", 3, 2, observed=np.where(GROUPS == 0, np.nan, X))
        pm.Normal("y", pm.Flat("slope") * x, pm.HalfFlat("sigma"), observed=Y)
    with pytest.raises(bw.InputError, match="x has missing entries"):
        bw.mle(model)


def test_only_the_last_part_of_a_potentials_name_declares_it():
    with pm.Model(name="likelihood_fit") as model:
        slope = pm.Flat("slope")
        pm.Normal("y", slope * X, 0.4, observed=Y)
        pm.Potential("prior_pull", -1000 * slope**2)
    assert_allclose(bw.mle(model).value, X @ Y / (X @ X))
    with model:
        pm.Potential("other", -slope)
    with pytest.raises(bw.InputError, match="could be prior or likelihood"):
        bw.mle(model)


def test_deterministics_need_not_vectorise_or_have_a_second_derivative():
    model = grouped(GROUPS)
    with model:
        mu = model["mu"]
        pm.Deterministic("median", pt.median(mu))
        pm.Deterministic("larger", pytensor.ifelse(mu[0] > mu[1], mu[0], mu[1]))
        pm.Deterministic("above", mu[mu > 5.5].sum())
        pm.Deterministic("product", pt.prod(mu))
    posterior = bw.sample(model, seed=1)["posterior"]
    mu = posterior["mu"].values
    assert_allclose(posterior["median"], np.median(mu, axis=-1))
    assert_allclose(posterior["larger"], mu[..., :2].max(axis=-1))
    assert_allclose(posterior["above"], (mu * (mu > 5.5)).sum(axis=-1))
    fit = bw.mle(model)
    product = fit.value.prod() * np.linalg.norm(fit.sd / fit.value)
    assert_allclose(fit.derived.sd[[0, 1, 3]], [0.2, 0.2, product], rtol=1e-6)


def test_a_deterministic_with_noise_of_its_own_is_drawn_afresh_and_has_no_mle():
    model = proportional(X)
    with model:
        pm.Deterministic("next", model["slope"] + pm.Normal.dist(0, 5))
    first, again = (bw.sample(model, seed=1)["posterior"]["next"] for _ in range(2))
    assert_allclose(first.std(), 5, rtol=0.1)
    assert_array_equal(first, again)
    assert bw.mle(model).derived is None


def test_a_term_of_data_alone_is_as_stable_as_in_pymc():
    model = proportional(X)
    plain = bw.mle(model).log_density
    with model:
        pm.Bernoulli("hit", logit_p=pm.Data("logit", [0.0, 45.0]), observed=[0, 0])
    expected = plain - np.log(2) - 45
    fit = bw.mle(model)
    assert_allclose(fit.log_density, expected)
    assert_allclose(model_logp(Density(graphs_of(model), "mle"), fit.value[None]), expected)


def test_single_precision_models_are_fitted_in_double():
    with pytensor.config.change_flags(floatX="float32"):
        with pm.Model() as model:
            slope, sigma = pm.Normal("slope", 0, 10), pm.Uniform("sigma", 0, 5)
            pm.Deterministic("ratio", slope / sigma)
            pm.Normal("y", slope * pm.Data("x", X), sigma, observed=Y)
        fit, draws = bw.mle(model), bw.sample(model, seed=1)
        ratio = fit.derived
    slope = X @ Y / (X @ X)
    sigma = np.sqrt(np.mean((Y - slope * X) ** 2))
    assert_allclose(fit.value, [slope, sigma], rtol=1e-6)
    assert_allclose(fit.sd, [sigma / np.linalg.norm(X), sigma / np.sqrt(24)], rtol=1e-5)
    assert_allclose(ratio.sd, np.linalg.norm(fit.sd / fit.value) * slope / sigma, rtol=1e-5)
    assert abs(draws["posterior"]["slope"].mean() - slope) < fit.sd[0] / 4


def test_complex_numbers_are_refused():
    with pm.Model() as model:
        pm.Normal("y", pt.real(1 / (1 + 1j * pm.Flat("tau") * X)), 0.4, observed=Y)
    with pytest.raises(bw.InputError, match="real and imaginary parts"):
        bw.mle(model)


def test_a_prior_that_overflows_still_leaves_the_likelihood_its_gradient():
    with pm.Model() as model:
        pm.Normal("y", pm.Gumbel("mu", 0, 1), 1, observed=-800.0)
    density, point = Density(graphs_of(model), "mle"), np.array([[-803.0]])
    cost, slope = density(point)
    assert_allclose([-cost[0], model_logp(density, point)[0]], stats.norm.logpdf(3))
    assert_allclose(slope, -3)


def test_a_row_that_passes_through_infinity_does_not_spoil_the_gradient():
    x = np.arange(8.0)
    y = 2.3 * x**1.6 / (x**1.6 + 2.7**1.6)
    with pm.Model() as model:
        top, half, power = (pm.HalfFlat(name) for name in "VKn")
        pm.Normal("y", top / (1 + (half / x) ** power), 0.05, observed=y)
    assert_allclose(bw.mle(model).value, [2.3, 2.7, 1.6], rtol=1e-6)

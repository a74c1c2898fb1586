"""Sparse factors, and blocks that are Gaussian or conjugate given the rest."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats

from bothways.inference import Block, Cholesky, Density, conjugate_block, graphs_of, joint_of
from bothways.inference.marginal.conjugacy import conjugate_forms
from bothways.inference.marginal.sparsity import Sparsity

pytestmark = pytest.mark.slow

Y = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
SD = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
COUNTS = np.array([3, 0, 7, 12])


def dummies(groups):
    return np.eye(groups.max() + 1)[groups]


ROWS = np.arange(60)
DESIGNS = {
    "diagonal": (dummies(ROWS // 3), 1),
    "nested": (np.hstack([dummies(ROWS // 6), dummies(ROWS // 2)]), 2),
    "arrow": (np.hstack([np.ones((60, 2)), dummies(ROWS // 3)]), 3),
    "banded": (np.eye(60) + np.eye(60, k=1), 3),
    "crossed": (np.hstack([dummies(ROWS % 4), dummies(ROWS // 4)]), 5),
    "scattered": (np.random.default_rng(1).random((60, 30)) < 0.06, 30),
}


@pytest.mark.parametrize("shape", DESIGNS)
def test_a_sparse_matrix_is_read_from_few_probes_and_factorised(shape):
    rng = np.random.default_rng(2)
    pattern, most_colours = DESIGNS[shape]
    design = pattern * rng.normal(size=pattern.shape)
    size = design.shape[1]
    matrix = design.T @ design + 0.3 * np.eye(size)
    sparsity = Sparsity(sparse.csr_array(matrix != 0))
    assert sparsity.colours <= most_colours
    probes = dummies(sparsity.colour).T @ matrix
    entries = probes[sparsity.colour[sparsity.second], sparsity.first]
    factor, cov = Cholesky(sparsity, np.array([2 * entries, entries])), np.linalg.inv(matrix)
    second = np.ones(size, dtype=np.intp)
    assert_allclose(factor.log_det[1], np.linalg.slogdet(matrix)[1])
    assert_allclose(factor.variances, [np.diag(cov) / 2, np.diag(cov)])
    assert_allclose(factor.covariances[1], cov[sparsity.first, sparsity.second], atol=1e-12)
    assert_allclose(factor.solve(np.eye(size), second), cov, atol=1e-12)
    root = factor.draw(np.eye(size), second)
    assert_allclose(root.T @ root, cov, atol=1e-12)
    sums = rng.normal(size=(9, size)) * (rng.random((9, size)) < 0.1)
    assert_allclose(factor.variances_of(sparse.csr_array(sums), 1), np.diag(sums @ cov @ sums.T))


@pytest.mark.parametrize("origin", [0.0, 1e7])
def test_centred_effects_keep_their_digits_at_a_tiny_scale(origin):
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", origin + 0.5, 5.5), pm.HalfFlat("tau")
        pm.Normal("y", pm.Normal("theta", mu, tau, shape=8), SD, observed=Y + origin)
    joint = joint_of(graphs_of(model).parts, ["theta"])
    density = Density(joint, "posterior")
    mask, dependence = density.owners != 1, joint.dependence(density)
    assert dependence.is_quadratic(mask)
    block, scales = Block(mask, dependence.coupling(mask)), np.array([1e-60, 1e-9, 3.7, 400])
    points = np.zeros((4, 10))
    points[:, 1] = np.log(scales)
    covs = [np.diag(SD**2 + scale**2) + 5.5**2 for scale in scales]
    expected = [stats.multivariate_normal.logpdf(Y - 0.5, cov=cov) for cov in covs] + points[:, 1]
    step = 1e-4 * np.eye(10)[1]
    for solve in (block.gaussian, block.laplace):
        at = solve(density, points)
        assert_allclose(at.log_marginal, expected, atol=1e-5 if solve == block.laplace else 1e-9)
        ahead, behind = (block.gaussian(density, points + s).log_marginal for s in (step, -step))
        slope = block.marginal_slope(density, at, None, solve == block.gaussian)[:, 1]
        assert_allclose(slope, (behind - ahead) / 2e-4, atol=1e-3 if origin else 1e-6)


def test_conjugate_blocks_give_their_shapes_and_the_marginal():
    exposure, table = np.array([1.5, 0.2, 3.0, 4.0]), np.array([[3, 0, 5], [1, 9, 2]])
    with pm.Model() as model:
        c = pm.HalfFlat("c")
        pm.Binomial("k", 12, pm.Beta("p", c, 2.5, shape=4), observed=COUNTS)
        pm.Poisson("n", exposure * pm.Gamma("r", c, 0.7, shape=4), observed=COUNTS)
        shares = pm.Dirichlet("w", c * np.ones(3), shape=(2, 3))
        pm.Multinomial("m", table.sum(axis=1), shares, observed=table)
    density = Density(graphs_of(model), "posterior")
    block, values = conjugate_block(density, ["p", "r", "w"]), np.array([0.3, 40.0])
    points = np.outer(np.log(values), np.eye(density.size)[0])
    at = block.given(density, points)
    assert_allclose(at.a, values[:, None] + np.r_[COUNTS, COUNTS, 3, 0, 1, 9])
    assert_allclose(at.b[0, :8], np.r_[14.5 - COUNTS, 0.7 + exposure])
    expected = [
        stats.betabinom.logpmf(COUNTS, 12, c, 2.5).sum()
        + stats.nbinom.logpmf(COUNTS, c, 0.7 / (0.7 + exposure)).sum()
        + stats.dirichlet_multinomial.logpmf(table, np.full(3, c), table.sum(axis=1)).sum()
        for c in values
    ]
    assert_allclose(at.log_marginal, expected + points[:, 0])
    step = 1e-5 * np.eye(density.size)[0]
    ahead, behind = (block.given(density, points + s).log_marginal for s in (step, -step))
    assert_allclose(block.marginal_slope(density, at, None)[:, 0], (behind - ahead) / 2e-5, 1e-5)


def binomial(p):
    return pm.Binomial("y", 12, p, observed=COUNTS)


def poisson(rate):
    return pm.Poisson("y", rate, observed=COUNTS)


CONJUGATE = {
    "indexed": lambda p, r: binomial(p[[0, 0, 1, 3]]),
    "complement": lambda p, r: pm.Bernoulli("y", 1 - p, observed=[0, 1, 1, 0]),
    "stacked": lambda p, r: binomial(pt.stack([p[0], pm.Uniform("u")])[[0, 0, 1, 1]]),
    "switched": lambda p, r: poisson(pt.switch(COUNTS > 4, r[0], r[1] / 3)),
    "lifetimes": lambda p, r: pm.Exponential("y", 2 * r, observed=COUNTS + 0.5),
    "gamma rate": lambda p, r: pm.Gamma("y", 3, r, observed=COUNTS + 0.5),
}
NOT_CONJUGATE = {
    "efficiency": lambda p, r: binomial(0.999 * p),
    "background": lambda p, r: poisson(r + 1e-9),
    "product": lambda p, r: poisson(r * r[::-1]),
    "mixed product": lambda p, r: poisson(r * p),
    "sum": lambda p, r: poisson(r.sum()),
    "mean lifetime": lambda p, r: pm.Exponential("y", 1 / r, observed=COUNTS + 0.5),
    "gamma shape": lambda p, r: pm.Gamma("y", r, 3, observed=COUNTS + 0.5),
    "threshold": lambda p, r: poisson(pt.switch(r > 900, 900, r)),
    "potential": lambda p, r: pm.Potential("prior_tilt", r),
    "truncated": lambda p, r: pm.Truncated("y", pm.Poisson.dist(r), upper=99, observed=COUNTS),
    "narrow uniform": lambda p, r: binomial(pm.Uniform("u", 0, 0.99)),
    "nested": lambda p, r: poisson(pm.Gamma("u", 2, r)),
}


@pytest.mark.parametrize("case", [*CONJUGATE, *NOT_CONJUGATE])
def test_only_what_is_conjugate_is_proved_so(case):
    with pm.Model() as model:
        (CONJUGATE | NOT_CONJUGATE)[case](pm.Beta("p", 2, 3, shape=4), pm.Gamma("r", 2, 3, shape=4))
    graphs = graphs_of(model)
    assert (conjugate_forms(graphs, graphs.free) is not None) == (case in CONJUGATE)

"""Structure is proved from the graph: never claimed falsely, and found however it is written."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest

from bothways.inference import Evaluator, dependence_of, graphs_of, split

X = np.array([0.3, -1.2, 2.5, 0.7, 1.9, -0.4])
GROUP = np.array([0, 0, 1, 1, 2, 2])
DUMMIES = np.eye(3)[GROUP]
Y = np.array([1.1, 0.0, 2.9, 1.4, 2.2, 0.6])

# The mean of a Gaussian, whether the density is quadratic in b, and the blocks that b falls into.
MEANS = {
    "indexed": (lambda b, s: b[GROUP], True, 3),
    "dummy columns": (lambda b, s: pt.dot(DUMMIES, b), True, 3),
    "matmul": (lambda b, s: DUMMIES @ b, True, 3),
    "from the left": (lambda b, s: b @ DUMMIES.T, True, 3),
    "times and sum": (lambda b, s: (DUMMIES * b).sum(axis=1), True, 3),
    "einsum": (lambda b, s: pt.einsum("ij,j->i", DUMMIES, b), True, 3),
    "scaled": (lambda b, s: pt.exp(s) * b[GROUP] / s + s, True, 3),
    "switched": (lambda b, s: pt.switch(GROUP == 0, b[0], b[1] + b[2] * X), True, 2),
    "stacked": (lambda b, s: pt.stack([b[2], b[0], b[1]])[GROUP], True, 3),
    "joined": (lambda b, s: pt.concatenate([b, b[::-1]]), True, 3),
    "set": (lambda b, s: pt.zeros(6)[1:4].set(b), True, 3),
    "counted up": (lambda b, s: pt.zeros(6)[np.array([0, 0, 1])].inc(b), True, 1),
    "summed up": (lambda b, s: pt.cumsum(b)[GROUP], True, 1),
    "solved": (lambda b, s: pt.linalg.solve(s * np.eye(3) + 1, b)[GROUP], True, 1),
    "a product": (lambda b, s: b[0] + b[1] * b[2] * X, False, 1),
    "slightly bent": (lambda b, s: b[GROUP] + 1e-12 * b[GROUP] ** 3, False, 3),
    "clipped far away": (lambda b, s: pt.clip(b[GROUP], -1e9, 1e9), False, 3),
    "switched by itself": (lambda b, s: pt.switch(b > 1e9, 0, b)[GROUP], False, 3),
    "rounded": (lambda b, s: b.astype("int64")[GROUP], False, 3),
    "sorted": (lambda b, s: pt.sort(b)[GROUP], False, 1),
    "counted": (lambda b, s: X * b[b > -50].shape[0], False, 1),
    "a divisor": (lambda b, s: X / (5 + b[GROUP]), False, 3),
}


def regression(mean):
    with pm.Model() as model:
        b = pm.Normal("b", 0.4, 3, shape=3)
        s = pm.HalfNormal("s", 2)
        pm.Normal("y", mean(b, s), s, observed=Y)
    return model


def read(model):
    graphs = graphs_of(model)
    return dependence_of(graphs.parts, graphs.read(), list(graphs.parts.factors.values()))


@pytest.mark.parametrize("name", MEANS)
def test_degree_and_blocks_of_a_regression(name):
    mean, is_quadratic, blocks = MEANS[name]
    found = read(regression(mean))
    b = found.owners == 0
    assert found.is_quadratic(b) == is_quadratic
    assert len(set(found.blocks(b))) == blocks
    assert not found.is_quadratic(~b)


@pytest.mark.parametrize("name", [name for name in MEANS if name != "counted"])
def test_no_element_changes_with_a_parameter_outside_the_pattern(name):
    graphs = graphs_of(model := regression(MEANS[name][0]))
    parts, data = graphs.parts, graphs.read()
    (mean,) = parts.in_values([MEANS[name][0](model["b"], model["s"])])
    found = dependence_of(parts, data, [mean], summands=False)
    pattern = found.pattern.toarray()
    assert np.array_equal([found.touched(row) for row in np.eye(len(pattern), dtype=bool)], pattern)
    inputs, at = [parts.values[rv] for rv in parts.free], np.array([0.7, -1.3, 2.1, 0.9])
    evaluate = Evaluator([mean])
    values = [evaluate(data | split(inputs, [(3,), ()], p))[0] for p in at + np.eye(5, 4) * 3]
    changed = np.transpose(values[:4] != values[4])
    assert changed.any()
    assert not (changed & ~pattern).any()


def test_one_element_of_a_vector_can_be_the_nonlinear_one():
    found = read(regression(lambda b, s: b[0] + b[1] * pt.exp(b[2] * X)))
    assert found.is_quadratic(np.array([True, True, False, False]))
    assert not found.is_quadratic(np.array([True, False, True, False]))


def test_a_product_in_a_potential_is_no_sum():
    model = regression(MEANS["indexed"][0])
    with model:
        pm.Potential("prior_product", model["b"].prod())
    found = read(model)
    assert not found.is_quadratic(found.owners == 0)
    assert len(set(found.blocks(found.owners == 0))) == 1


def test_a_distant_truncation_is_not_gaussian():
    with pm.Model() as model:
        mu = pm.TruncatedNormal("mu", 0, 1, upper=40)
        pm.Normal("y", mu, 1, observed=Y)
    assert not read(model).is_quadratic(np.array([True]))


def test_the_check_that_all_scales_are_positive_joins_no_groups():
    with pm.Model() as model:
        mu, sigma = pm.Flat("mu", shape=3), pm.HalfNormal("sigma", 1, shape=3)
        pm.Normal("y", mu[GROUP], sigma[GROUP], observed=Y)
    assert list(read(model).blocks(np.ones(6, dtype=bool))) == [0, 1, 2, 0, 1, 2]


def test_a_random_walk_couples_neighbours_and_correlated_effects_their_group():
    with pm.Model() as model:
        s = pm.HalfNormal("s")
        walk = pm.GaussianRandomWalk("walk", 0, s, init_dist=pm.Normal.dist(), shape=6)
        pair = pm.MvNormal("pair", np.zeros(2), s * np.eye(2) + 0.3, shape=(3, 2))
        pm.Normal("y", walk, 1, observed=Y)
        pm.Normal("z", pair[GROUP, 0] + pair[GROUP, 1] * X, 1, observed=Y)
    found = read(model)
    assert found.is_quadratic(found.owners > 0)
    neighbours = np.abs(np.subtract.outer(range(6), range(6))) <= 1
    assert (found.coupling(found.owners == 1).toarray() == neighbours).all()
    assert list(found.blocks(found.owners == 2)) == [0, 0, 1, 1, 2, 2]

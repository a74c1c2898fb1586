"""The linear closed forms against 60-digit arithmetic and NIST's certified values."""

import re

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import bothways as bw

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True, scope="module")
def _many_digits():
    with mp.workdps(150):
        yield


def floats(matrix):
    return np.array(matrix.tolist(), dtype=float)


def random_cov(rng, scales):
    root = rng.normal(size=(len(scales), len(scales) + 2)) * scales[:, None]
    cov = root @ root.T
    return (cov + cov.T) / 2


def exact_polynomial(x, y, degree):
    design = mp.matrix([[mp.mpf(float(v)) ** p for p in range(degree + 1)] for v in x])
    inverse, y = (design.T * design) ** -1, mp.matrix(y.tolist())
    value = inverse * design.T * y
    variance = mp.norm(y - design * value) ** 2 / (len(x) - degree - 1)
    return floats(value)[:, 0], np.sqrt(np.diag(floats(inverse * variance)))


@given(
    seed=st.integers(0, 2**32),
    n=st.integers(1, 7),
    k=st.integers(1, 4),
    decades=st.sampled_from([0, 3, 19]),
    correlated=st.booleans(),
    prior=st.booleans(),
)
def test_random_designs_covariances_and_priors(seed, n, k, decades, correlated, prior):
    rng = np.random.default_rng(seed)
    n = n if prior else max(n, k)
    units, sigma = (10.0 ** rng.uniform(-decades, decades, size) for size in (k, n))
    design = rng.normal(size=(n, k)) * sigma[:, None] / units * 10 ** rng.uniform(-2, 2, (n, 1))
    y, mean = rng.normal(size=n) * sigma * 7, rng.normal(size=k) * units
    noise = random_cov(rng, sigma) if correlated else np.diag(sigma**2)
    spread = random_cov(rng, units)
    arguments = {"noise_cov": noise} if correlated else {"sigma": sigma}
    arguments |= {"prior_mean": mean, "prior_cov": spread} if prior else {}
    found = bw.analytic.linear_gaussian(design, y, **arguments)

    h, weight = mp.matrix(design.tolist()), mp.matrix(noise.tolist()) ** -1
    precision = mp.matrix(spread.tolist()) ** -1 * int(prior)
    cov = (h.T * weight * h + precision) ** -1
    gain, offset = cov * h.T * weight, cov * precision * mp.matrix(mean.tolist())
    value, sd = floats(gain * mp.matrix(y.tolist()) + offset)[:, 0], np.diag(floats(cov)) ** 0.5
    for estimate in (found.map, found.posterior):
        assert_allclose(estimate.value / sd, value / sd, rtol=1e-11, atol=1e-11)
        assert_allclose(estimate.cov / sd / sd[:, None], floats(cov) / sd / sd[:, None], atol=1e-10)
    pulls = sigma / sd[:, None]
    assert_allclose(found.gain * pulls, floats(gain) * pulls, atol=1e-10)
    assert_allclose(found.offset / sd, floats(offset)[:, 0] / sd, atol=1e-10)
    assert ("not_identifiable" in found.mle.flags) == (n < k)


@pytest.mark.parametrize("name", ["Norris", "Pontius", "NoInt1", "Filip", "Longley", "Wampler1"])
def test_nist(shared, name):
    lines = (shared / "reference" / "nist-linear" / f"{name}.dat").read_text().splitlines()
    certified = [line.split()[1:] for line in lines[:60] if re.match(r"\s+B\d+\s", line)]
    value, sd = np.array(certified, dtype=float).T
    y, *columns = np.loadtxt(lines[60:]).T
    if name in ("NoInt1", "Longley"):
        design = np.column_stack([np.ones(len(y))] * (name == "Longley") + columns)
        found = bw.analytic.linear_gaussian(design, y).least_squares
    else:
        found = bw.analytic.polynomial(columns[0], y, len(value) - 1).least_squares
    assert_allclose(found.value, value, rtol=1e-13)
    assert_allclose(found.sd, sd, rtol=1e-11)


def test_wamplers_design_with_huge_residuals():
    x = np.arange(21.0)
    # Sixth differences are orthogonal to every quintic, so the coefficients stay exactly 1.
    weights = np.random.default_rng(1).integers(-(10**6), 10**6, 15)
    residuals = np.convolve(weights, [1, -6, 15, -20, 15, -6, 1])
    y = np.polyval(np.ones(6), x) + residuals
    assert residuals.std() > 1e7
    for found in (
        bw.analytic.polynomial(x, y, 5).least_squares,
        bw.analytic.linear_gaussian(np.vander(x, 6, increasing=True), y).least_squares,
    ):
        assert_allclose(found.value, 1, rtol=1e-14)
        assert_allclose(found.sd, exact_polynomial(x, y, 5)[1], rtol=1e-11)
    assert_allclose(bw.analytic.polynomial(x, y, 5, sigma=0.3).mle.value, 1, rtol=1e-14)


@pytest.mark.parametrize(
    ("start", "span", "degree"), [(1.7e9, 3, 2), (1.7e9, 86400, 4), (1990, 30, 7), (-9, 6, 12)]
)
def test_polynomials_far_from_the_origin(start, span, degree):
    rng = np.random.default_rng(degree)
    x, y = start + span * rng.random(30), rng.normal(size=30)
    found = bw.analytic.polynomial(x, y, degree)
    value, sd = exact_polynomial(x, y, degree)
    assert_allclose(found.least_squares.value / sd, value / sd, atol=1e-7)
    assert_allclose(found.least_squares.sd, sd, rtol=1e-7)
    near = bw.analytic.polynomial(x - start, y, degree).predict(x - start)
    assert_allclose(found.predict(x).value, near.value, atol=1e-7)
    assert_allclose(found.predict(x).sd, near.sd, rtol=1e-7)


def test_a_design_beyond_floating_point_is_refused():
    x = 1.7e9 + np.arange(20)
    with pytest.raises(ValueError, match="subtract an offset"):
        bw.analytic.polynomial(x, np.sin(x), 6)


def test_more_rows_than_one_block():
    x = 1.7e9 + np.arange(20_002.0)
    y = 3 * (x - x[0]) + np.convolve(np.arange(20_000) % 7, [1, -2, 1])
    assert_allclose(bw.analytic.line(x, y).least_squares.value, [-3 * x[0], 3], rtol=1e-15)

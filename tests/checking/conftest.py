import numpy as np
import pytest
from scipy import signal, stats
from scipy.linalg import solve_triangular

from bothways.results import Posterior


def gaussian_posterior(mean, factor):
    mean, factor = np.array(mean, dtype=float), np.array(factor, dtype=float)
    sd = np.linalg.norm(factor, axis=1)

    def log_density(points):
        return -0.5 * np.sum(solve_triangular(factor, (points - mean).T, lower=True) ** 2, axis=0)

    return Posterior(
        names=[f"a[{i}]" for i in range(len(mean))],
        value=mean,
        cov=factor @ factor.T,
        factor=factor,
        marginal=lambda i: stats.norm(mean[i], sd[i]),
        generate=lambda n, rng: mean + rng.standard_normal((n, len(mean))) @ factor.T,
        log_density=log_density,
    )


def single_posterior(distribution):
    return Posterior(
        names=["x"],
        value=np.full(1, np.nan),
        cov=np.full((1, 1), np.nan),
        marginal=lambda i: distribution,
        generate=lambda n, rng: distribution.rvs((n, 1), rng),
    )


@pytest.fixture(scope="session")
def gaussian():
    return gaussian_posterior


@pytest.fixture(scope="session")
def single():
    return single_posterior


@pytest.fixture(scope="session")
def line():
    return gaussian_posterior([1.45, 0.8], [[0.72, 0], [-0.284, 0.036]])


@pytest.fixture
def rng():
    return np.random.default_rng(11)


@pytest.fixture
def normal_chains(rng):
    """Stationary standard normal chains with the given lag-one correlation."""

    def make(lag_one=0.0, shape=(4, 1000)):
        noise = rng.standard_normal(shape)
        noise[:, 1:] *= np.sqrt(1 - lag_one**2)
        return signal.lfilter([1], [1, -lag_one], noise, axis=1)

    return make

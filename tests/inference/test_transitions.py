"""The sampler's moves leave the target as it is, however badly they are tuned."""

import math

import numba
import numpy as np
import pytest
from scipy import stats

from bothways.inference.compile import hamiltonian
from bothways.inference.compile.native import KERNEL
from bothways.inference.sampling.coordinates import Compiled, Whitening
from bothways.inference.sampling.jumps import jumping
from bothways.inference.sampling.transitions import Chains, Settings
from bothways.inference.sampling.warmup import Tuned

NECK = 1.7
WEIGHT, APART, NARROW = 0.77, 3.1, 0.23
# Of some hundred scores, one passes this by chance once in 10,000 runs.
MOST_SCORE = 5.0


@numba.cfunc(KERNEL, error_model="numpy")
def funnel_with_a_wall(x, gradient, out, table):
    """x₀ ~ N(0, NECK²), x₁ ~ N(0, exp(x₀)²), and x₂ − x₀ is exponential."""
    precision = math.exp(-2 * x[0])
    out[0] = -((x[0] / NECK) ** 2) / 2 - precision * x[1] ** 2 / 2 - x[2]
    gradient[0] = -x[0] / NECK**2 + precision * x[1] ** 2
    gradient[1], gradient[2] = -precision * x[1], -1.0
    if x[2] < x[0]:
        out[0] = -math.inf
    return 0


@numba.cfunc(KERNEL, error_model="numpy")
def two_skewed_modes(x, gradient, out, table):
    """A mixture of two Gumbel distributions."""
    a, b = x[0], (x[0] - APART) / NARROW
    wide = WEIGHT * math.exp(-a - math.exp(-a))
    narrow = (1 - WEIGHT) / NARROW * math.exp(-b - math.exp(-min(max(b, -30), 700)))
    slopes = wide * math.expm1(-a) + narrow * math.expm1(-max(b, -30)) / NARROW
    out[0], gradient[0] = math.log(wide + narrow), slopes / (wide + narrow)
    return 0


def features(x):
    """Whether each of three independent uniforms, and each pair, is below some levels."""
    u = [stats.norm.cdf(x[:, 0] / NECK), stats.norm.cdf(x[:, 1] / np.exp(x[:, 0]))]
    u = np.array([*u, stats.expon.cdf(x[:, 2] - x[:, 0])])
    u[1] = np.abs(2 * u[1] - 1)
    u = np.vstack([u, np.minimum(u, np.roll(u, 1, axis=0))])
    return (u <= np.array([0.003, 0.03, 0.2, 0.5, 0.8, 0.97])[:, None, None]).reshape(-1, len(x))


def drift(settings, count=40_000, moves=4):
    """Chains from exact draws: the largest net flow across a level in its sd, and statistics."""
    rng = np.random.default_rng(1)
    neck = rng.normal(0, NECK, count)
    starts = np.column_stack([neck, rng.normal(0, np.exp(neck)), neck + rng.exponential(1, count)])
    ends, recorded = np.empty((count, moves, 3)), np.zeros((count, moves, hamiltonian.COLUMNS))
    kernel = Compiled(funnel_with_a_wall.address)
    with Chains(1, rng) as chains:
        for start, end, own in zip(starts, ends, recorded, strict=True):
            chains.advance(0, kernel, start, settings, end, own)
    flow = features(ends[:, -1]).astype(int) - features(starts)
    assert (ends[:, -1] != starts).any(axis=1).mean() > 0.5
    return np.abs(flow.sum(axis=1) / np.sqrt(1 + np.abs(flow).sum(axis=1))).max(), recorded


@pytest.mark.parametrize("settings", [Settings(0.6, steps=2), Settings(0.4, deepest=4)])
def test_exact_draws_stay_exact_through_split_steps_and_walls(settings):
    score, recorded = drift(settings)
    assert score < MOST_SCORE
    diverging = recorded[..., hamiltonian.DIVERGING] > 0
    assert diverging.mean() > 0.1
    unsplit = settings.steps or 2**settings.deepest
    assert (recorded[..., hamiltonian.STEPS][~diverging] > unsplit).mean() > 0.02


def test_a_step_that_is_still_being_tuned_would_be_caught():
    assert drift(Settings(0.6, steps=2, wanted=0.6, rate=2.0))[0] > MOST_SCORE


@pytest.mark.parametrize("steps", [0, 2])
def test_jumps_keep_the_weights_though_the_modes_overlap_and_are_misjudged(steps):
    count, levels = 40, np.array([-1.5, 0, 2.5, 3.0, 3.5, 6])
    tuned = [
        Tuned(Whitening(np.array([centre]), np.array([[sd]])), np.zeros((count, 1)), settings, 0)
        for centre, sd, settings in [
            (0.6, 0.7, Settings(0.9, steps)),
            (2.9, 0.5, Settings(0.5, steps)),
        ]
    ]
    with Chains(count, np.random.default_rng(1)) as chains:
        points = next(jumping(Compiled(two_skewed_modes.address), tuned, chains, 2000)).points
    shares = (points <= levels).mean(axis=1)
    exact = WEIGHT * stats.gumbel_r.cdf(levels)
    exact += (1 - WEIGHT) * stats.gumbel_r.cdf(levels, APART, NARROW)
    assert (np.abs(shares.mean(axis=0) - exact) < MOST_SCORE * stats.sem(shares)).all()
    assert stats.sem(shares).max() < 0.005  # or it could not see a wrong weight

"""Learning the scales and correlations, the step, and whether a fixed trajectory will do."""

from dataclasses import dataclass

import numpy as np

from bothways.errors import InputError
from bothways.inference.compile.hamiltonian import ACCEPTANCE, LONGEST_STEP, STEP
from bothways.inference.sampling.coordinates import Compiled, Whitening
from bothways.inference.sampling.transitions import Chains, Settings
from bothways.results import Array

# Draws of all chains together: in the first window, which then doubles, and to tune the last step.
FIRST_WINDOW, LAST_WINDOW = 80, 120
SHORTEST_WINDOW = 12
# No window follows one that changed every scale by less than this, in its logarithm.
SETTLED = 0.3
# Trajectories are kept short while the scales may still be far off.
FIRST_DEPTH, DEEPEST_IN_WARMUP = 5, 9
FIRST_STEP = 0.7
# A quarter turn takes a standard normal to an independent draw. A little more allows for refusals,
# and other shapes need more still to cross their tails. Past LONGEST_TURN, squares mix slowly.
QUARTER_TURN, LONGEST_TURN = 1.1 * np.pi / 2, 2.3
# A fixed trajectory serves if no coordinate is this much wider than its slopes imply.
WIDEST, MOST_FIXED_STEPS = 1.35, 12
START_TRIES = 60


@dataclass(frozen=True)
class Care:
    """The acceptance to aim at, the least and most windows, and whether NUTS must be used."""

    acceptance: float
    windows: tuple[int, int]
    nuts: bool


@dataclass(frozen=True)
class Tuned:
    """`starts` are the chains' positions, in z, after `length` draws each."""

    whitening: Whitening
    starts: Array
    settings: Settings
    length: int


def for_gaussian(whitening: Whitening, chains: Chains) -> Tuned:
    """There is nothing to learn: one step of a quarter turn is exact."""
    starts = chains.rng.standard_normal((chains.count, len(whitening.centre)))
    return Tuned(whitening, starts, Settings(np.pi / 2, steps=1), 0)


def warm_up(kernel: Compiled, whitening: Whitening, chains: Chains, care: Care) -> Tuned:
    whitened = whitening.of(kernel)
    starts = _scattered(whitened, chains, len(whitening.centre))
    step, total = FIRST_STEP, 0
    for window in range(care.windows[1]):
        length = max(FIRST_WINDOW // chains.count, SHORTEST_WINDOW) << window
        deepest = min(FIRST_DEPTH + window, DEEPEST_IN_WARMUP)
        settings = Settings(step, 0, deepest, care.acceptance, rate=0.8)
        z, statistics = chains.run(whitened, starts, settings, length)
        better, width = _matched(whitened, z[:, length // 4 :], whitening.dense)
        whitening, starts = whitening.refined(better), better.coordinates(z[:, -1])
        whitened, total = whitening.of(kernel), total + length
        stretches = np.r_[np.linalg.svd(better.basis, compute_uv=False), better.scale]
        change = np.abs(np.log(stretches)).max()
        step = FIRST_STEP if change > 1 else _typical_step(statistics)
        moving = statistics[:, length // 2 :, ACCEPTANCE].mean() > care.acceptance - 0.2
        if change < SETTLED and moving and window + 1 >= care.windows[0]:
            break
    length = max(LAST_WINDOW // chains.count, SHORTEST_WINDOW, total // 4)
    settings = Settings(step, 0, deepest, care.acceptance, rate=0.4)
    z, statistics = chains.run(whitened, starts, settings, length)
    step, duration = _typical_step(statistics), min(QUARTER_TURN * width**2, LONGEST_TURN)
    steps = int(np.fmin(np.ceil(duration / step - 0.1), MOST_FIXED_STEPS + 1))
    if care.nuts or width > WIDEST or steps > MOST_FIXED_STEPS:
        return Tuned(whitening, z[:, -1], Settings(step), total + length)
    fixed = Settings(min(duration / steps, LONGEST_STEP), steps)
    return Tuned(whitening, z[:, -1], fixed, total + length)


def _scattered(whitened: Compiled, chains: Chains, size: int) -> Array:
    """Starts about one sd from the centre, and nearer where the density there is far too low."""
    z = chains.rng.standard_normal((chains.count, size))
    ceiling = np.nan_to_num(whitened(np.zeros((1, size)))[0], nan=np.inf) + 10 * (size + 2)
    for _ in range(START_TRIES):
        cost, slope = whitened(z)
        usable = np.isfinite(cost) & np.isfinite(slope).all(axis=1)
        if (good := usable & (cost < ceiling)).all():
            break
        # About a centre that is itself impossible, coming nearer would not help.
        spread = np.abs(z[~good]).mean() / 2 if np.isfinite(ceiling).all() else 1.5
        z[~good] = spread * chains.rng.standard_normal(z[~good].shape)
    if not usable.all():
        raise InputError(
            "the sampler could not start: the model's density or its gradient is zero or undefined "
            "at every point tried. Check that the data are possible under it, or pass start="
        )
    return z


def _typical_step(statistics: Array) -> float:
    steps = statistics[:, statistics.shape[1] // 3 :, STEP]
    return float(np.exp(np.log(steps).mean()))


def _matched(whitened: Compiled, z: Array, dense: int) -> tuple[Whitening, float]:
    """The whitening in which the draws and their gradients have the same covariance.

    For a Gaussian it is exact from a few draws. Also the sd of the widest coordinate after it,
    which is 1 for a Gaussian and more for any other shape.
    """
    size = z.shape[2]
    slopes = whitened(z.reshape(-1, size))[1].reshape(z.shape)
    # About each chain's own mean, since the chains may not have met yet.
    x, g = ((a - a.mean(axis=1, keepdims=True)).reshape(-1, size) for a in (z, slopes))
    with np.errstate(all="ignore"):
        x_sd, g_sd = (np.sqrt(np.einsum("nk,nk->k", a, a) / len(a)) for a in (x, g))
        scale = np.sqrt(x_sd / g_sd)
        # Where the gradient is constant, as on a flat or exponential stretch, the draws decide.
        scale = np.where(np.isfinite(scale), np.minimum(scale, 1e3 * x_sd), x_sd)
        known = np.isfinite(scale) & np.isfinite(g_sd) & (scale > 0)
        scale = np.where(known, scale, 1.0)
        x, g = np.where(known, x / scale, 0.0), np.where(known, g * scale, 0.0)
    turn = _geometric_mean_root(x[:, :dense], g[:, :dense])
    x[:, :dense], g[:, :dense] = np.linalg.solve(turn, x[:, :dense].T).T, g[:, :dense] @ turn
    xx, gg, xg = (np.einsum("nk,nk->k", a, b) for a, b in ((x, x), (g, g), (x, g)))
    # The sd is then 1/√correlation, which is far less noisy than the draws' own.
    widths = (xx * gg / np.maximum(xg**2, 1e-300)) ** 0.25
    better = Whitening(z.mean(axis=(0, 1)), scale[:dense, None] * turn, scale[dense:])
    return better, float(max(widths.max(), 1.0))


def _geometric_mean_root(x: Array, g: Array) -> Array:
    """The symmetric root of the S with S·cov(g)·S = cov(x), both shrunk towards the identity."""
    count, size = x.shape

    def power(matrix: Array, exponent: float) -> Array:
        values, vectors = np.linalg.eigh(matrix)
        values = np.maximum(values, 1e-12 * values.max(initial=0))
        return np.asarray(vectors * values**exponent @ vectors.T)

    of_x, of_g = ((a.T @ a + size * np.eye(size)) / (count + size) for a in (x, g))
    root, inverse = power(of_g, 0.5), power(of_g, -0.5)
    return power(inverse @ power(root @ of_x @ root, 0.5) @ inverse, 0.5)

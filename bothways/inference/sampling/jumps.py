"""Chains that jump between separate modes, and so spend the right share of their time in each.

A chain's state is a point x and a mode a, with the density π(x)·w(a | x), where the shares w add
up to 1 at every x. So x alone follows the posterior, whatever w is. Each draw makes three moves
that keep this density: a is drawn given x; a trajectory runs in the coordinates z of mode a; and
the same z in another mode is proposed, and put to Metropolis's test.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bothways.inference.compile.hamiltonian import COLUMNS, ENERGY, LOGP
from bothways.inference.model.density import Rows
from bothways.inference.sampling.coordinates import Compiled
from bothways.inference.sampling.transitions import Chains, Stretch
from bothways.inference.sampling.warmup import Tuned
from bothways.results import Array
from bothways.results.rounding import listed

# The shares are those of Student densities, so that no mode's tail is left to a narrow neighbour.
DEGREES_OF_FREEDOM = 7
# This share of the proposals ignores the modes' rough masses, which may be far off.
EVEN_SHARE = 0.1
# Draws that are dropped, since the chains start dealt out evenly.
SETTLING = 100
SHARES_LISTED = 4
SEPARATE = 2.0  # in sd: two like Gaussians that are nearer have one peak


class Modes:
    """The whitenings of all modes, stacked. They are dense in the same coordinates."""

    def __init__(self, kernel: Compiled, tuned: Sequence[Tuned]) -> None:
        whitenings = [own.whitening for own in tuned]
        self.kernels = [whitening.of(kernel) for whitening in whitenings]
        self.dense = whitenings[0].dense
        self.centres = np.array([whitening.centre for whitening in whitenings])
        self.bases = np.array([whitening.basis for whitening in whitenings])
        self.scales = np.array([whitening.scale for whitening in whitenings])
        size = np.abs(self.bases).max(axis=2, initial=0)
        self.inverses = np.linalg.inv(self.bases / size[:, :, None]) / size[:, None, :]
        self.log_volumes = np.array([whitening.log_volume for whitening in whitenings])
        costs = [own(mode.starts)[0].mean() for own, mode in zip(self.kernels, tuned, strict=True)]
        masses = np.exp((log_masses := self.log_volumes - costs) - log_masses.max())
        self.log_proposal = np.log(
            (1 - EVEN_SHARE) * masses / masses.sum() + EVEN_SHARE / len(costs)
        )

    def points(self, modes: Rows, z: Array) -> Array:
        turned = np.einsum("cij,cj->ci", self.bases[modes], z[:, : self.dense])
        shifts = np.hstack([turned, self.scales[modes] * z[:, self.dense :]])
        return np.asarray(self.centres[modes] + shifts)

    def seen_from_each(self, points: Array) -> tuple[Array, Array]:
        """The coordinates (point, mode, z), and the logarithms of the shares (point, mode)."""
        z = points[:, None] - self.centres
        z[..., : self.dense] = np.einsum("aij,caj->cai", self.inverses, z[..., : self.dense])
        z[..., self.dense :] /= self.scales
        falls = np.log1p(np.einsum("cai,cai->ca", z, z) / DEGREES_OF_FREEDOM)
        logs = self.log_proposal - self.log_volumes - (DEGREES_OF_FREEDOM + z.shape[2]) / 2 * falls
        return z, logs - np.logaddexp.reduce(logs, axis=1, keepdims=True)


def jumping(
    kernel: Compiled, tuned: Sequence[Tuned], chains: Chains, length: int
) -> Iterator[Stretch]:
    """One stretch of `length` draws after another."""
    modes, rng, each = Modes(kernel, tuned), chains.rng, np.arange(chains.count)
    proposal = np.exp(modes.log_proposal)
    # Chains start in different modes, so that R-hat would show it if they could not cross.
    first = np.argsort(-proposal)[each % len(tuned)]
    point = modes.points(first, np.array([tuned[a].starts[c] for c, a in enumerate(first)]))
    cost = kernel(point)[0]
    z, shares = modes.seen_from_each(point)
    moved = np.empty((chains.count, 1, point.shape[1]))

    def consider(trial: Array, mode: Rows, own: Rows, trial_cost: Array, log_ratio: Any) -> None:
        """Metropolis's test of a move from `mode` to `own`, with the shares added to the ratio."""
        trial_z, trial_shares = modes.seen_from_each(trial)
        log_ratio = log_ratio + trial_shares[each, own] - shares[each, mode]
        taken = np.flatnonzero(log_ratio > -rng.standard_exponential(chains.count))
        point[taken], cost[taken] = trial[taken], trial_cost[taken]
        z[taken], shares[taken] = trial_z[taken], trial_shares[taken]

    def run(length: int) -> tuple[Array, Array, Array]:
        points = np.empty((chains.count, length, point.shape[1]))
        statistics, visits = np.zeros((chains.count, length, COLUMNS)), np.zeros(len(tuned))
        for draw, other in enumerate(rng.choice(len(tuned), (length, chains.count), p=proposal)):
            mode = np.argmax(shares + rng.gumbel(size=shares.shape), axis=1)
            for i, a in enumerate(mode):
                recorded = statistics[i, draw : draw + 1]
                chains.advance(i, modes.kernels[a], z[i, a], tuned[a].settings, moved[i], recorded)
            record = statistics[:, draw]
            # A trajectory is reversible under π, so that only the shares are left to test.
            consider(modes.points(mode, moved[:, 0]), mode, mode, -record[:, LOGP], 0.0)
            trial = modes.points(other, z[each, mode])
            trial_cost, odds = kernel(trial)[0], modes.log_volumes - modes.log_proposal
            consider(trial, mode, other, trial_cost, cost - trial_cost + odds[other] - odds[mode])
            record[:, ENERGY] += record[:, LOGP] + cost
            points[:, draw], record[:, LOGP] = point, -cost
            visits += np.exp(shares).sum(axis=0)
        return points, statistics, visits

    run(SETTLING)
    # Chains may leave a slight mode as they warm up, and its whitening is then its neighbour's.
    apart = np.linalg.norm(modes.seen_from_each(modes.centres)[0], axis=2)
    _, same = np.unique(np.argmax(np.maximum(apart, apart.T) < SEPARATE, 1), return_inverse=True)
    total = np.zeros(same.max() + 1)
    while True:
        points, statistics, visits = run(length)
        total += np.bincount(same, visits)
        yield Stretch(points, statistics, (_several_modes(total / total.sum()),) * (len(total) > 1))


def _several_modes(shares: Array) -> str:
    largest = [f"{share:.0%}" if share > 0.01 else "under 1%" for share in -np.sort(-shares)]
    which = "They" if len(shares) <= SHARES_LISTED else "The largest"
    return (
        f"The posterior has at least {len(shares)} separate modes, and the chains jump between "
        f"them. {which} hold {listed(largest[:SHARES_LISTED])} of the draws. A mean and sd over "
        "several modes describe none of them."
    )

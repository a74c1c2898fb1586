"""Draws of a model with discrete parameters, by Metropolis and Hastings's independence sampler.

A proposal is a row of the grid, by Laplace's approximation to its mass, and then a point from a
Student distribution round that row's mode. So one step can reach any discrete value, however far,
with continuous parameters to suit it. The proposals are evaluated together.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bothways.errors import InputError
from bothways.inference.discrete.search import GridFits
from bothways.inference.model.density import Rows
from bothways.inference.optimise.state import along
from bothways.results import Array

# Tails this heavy keep the ratio of posterior to proposal bounded for all but the wildest models.
FREEDOM = 3.0
# This share of the proposals is spread more widely, in case Laplace's weights are wrong.
DEFENSIVE = 0.1
# A peak this far below the best, in log density, has no mass that a chain would see.
NEGLIGIBLE = 25.0
PILOT = 4000
# If no weight exceeds M times their mean, a chain forgets its past within M steps (Mengersen and
# Tweedie 1996). A draw is kept after this many times M, up to a limit.
STEPS_PER_BOUND, MOST_STEPS = 5.0, 200
# Steps beyond those that seem needed, so that a run need seldom be made twice.
MARGIN = 1.3
# Numbers held by one batch of proposals.
BATCH = 2e6


class NoProposalError(InputError):
    def __init__(self) -> None:
        super().__init__("given the discrete values, the posterior has no single plain peak")


class Walk(NamedTuple):
    """Rows of the grid and coordinates, with the log of their density and of their weight.

    The weight is the ratio of the posterior's density to the proposal's.
    """

    rows: Rows
    points: Array
    logp: Array
    log_weights: Array


class _Proposal:
    def __init__(self, found: GridFits, rows: Rows, rng: np.random.Generator) -> None:
        self.density, self.modes, self.rng = found.density, found.state[rows], rng
        self.volumes = np.linalg.slogdet(self.modes.basis)[1]
        mass = self.volumes - self.modes.cost
        self.shares = (1 - DEFENSIVE) * softmax(mass) + DEFENSIVE * softmax(mass / 3)
        self.batch = max(int(BATCH / (1 + self.density.size**2)), 1)

    def __call__(self, count: int) -> Walk:
        rng, modes, size = self.rng, self.modes, self.density.size
        picks = rng.choice(len(modes), count, p=self.shares)
        z = rng.standard_normal((count, size)) / np.sqrt(rng.chisquare(FREEDOM, (count, 1)))
        points = modes.point[picks] + along(modes.basis[picks], np.sqrt(FREEDOM) * z)
        student = -(FREEDOM + size) / 2 * np.log1p(np.square(z).sum(axis=1)) - self.volumes[picks]
        cost = self.density(points, modes.rows[picks])[0]
        logp = np.where(np.isnan(cost), -np.inf, -cost)
        return Walk(modes.rows[picks], points, logp, logp - student - np.log(self.shares[picks]))


def walk(found: GridFits, rng: np.random.Generator, draws: int, chains: int) -> Walk:
    """Arrays (chain, draw, …). `found` has the posterior's modes, which must describe it well."""
    state = found.state
    smooth = found.plain & state.free.all(axis=1) & ~found.boundary.near_boundary.any(axis=1)
    missed = np.where(smooth, found.runners_up, state.cost)
    if found.unbounded.any() or missed.min() < state.cost.min() + NEGLIGIBLE:
        raise NoProposalError
    propose = _Proposal(found, np.flatnonzero(smooth), rng)
    needed = _steps_needed(propose(min(PILOT, propose.batch)).log_weights)
    while needed <= MOST_STEPS:
        steps = int(MARGIN * needed)
        walks, weights = zip(*(_chain(propose, draws, steps) for _ in range(chains)), strict=True)
        # A longer run may meet a greater weight than the pilot did, and is then made again.
        if (needed := _steps_needed(np.concatenate(weights))) <= steps:
            return Walk(*map(np.stack, zip(*walks, strict=True)))
    raise NoProposalError


def _chain(propose: _Proposal, draws: int, steps: int) -> tuple[Walk, Array]:
    """One draw in every `steps`, and the log weights of all that was proposed."""
    parts, weights = [propose(1)], []
    each = max(propose.batch // steps, 1)
    for done in range(0, draws, each):
        new = propose(min(each, draws - done) * steps)
        last = Walk._make(own[-1:] for own in parts[-1])
        batch = _joined([last, new])
        kept = _visited(batch.log_weights, propose.rng)[steps::steps]
        parts.append(Walk._make(own[kept] for own in batch))
        weights.append(new.log_weights)
    return _joined(parts[1:]), np.concatenate(weights)


def _joined(parts: list[Walk]) -> Walk:
    return Walk(*map(np.concatenate, zip(*parts, strict=True)))


def _steps_needed(log_weights: Array) -> float:
    if not np.isfinite(log_weights.max()):
        return np.inf
    return float(np.ceil(STEPS_PER_BOUND * len(log_weights) * softmax(log_weights).max()))


def _visited(log_weights: Array, rng: np.random.Generator) -> Rows:
    """Which proposal the chain is at after each step. It starts at the first."""
    weights = log_weights.tolist()
    reaches = (log_weights + rng.standard_exponential(len(weights))).tolist()
    at, visited = 0, []
    for step, reach in enumerate(reaches):
        if reach > weights[at]:
            at = step
        visited.append(at)
    return np.array(visited, dtype=np.intp)

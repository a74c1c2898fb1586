"""What every way of integrating over the outer parameters gives: nodes, marginals and draws."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bothways.results import Array, Marginal
from bothways.solvers.marginals import Atoms
from bothways.solvers.quadrature.rays import Ray
from bothways.solvers.scalar import Indices

LEAST_WEIGHT = 1e-20  # of a node that is kept
MOST_TIMES = 4096  # closer along one axis
ACROSS = 16  # times closer along one axis, for each time along the other


@dataclass(frozen=True, eq=False)
class Nodes:
    """`weights` add up to 1. `neighbours` has, for each continuous axis, two rows of indices."""

    points: Array
    weights: Array
    neighbours: tuple[Indices, ...] = ()

    def kept(self, mask: Any) -> "Nodes":
        index = np.cumsum(mask) - 1
        pairs = tuple(index[pair[:, mask[pair].all(axis=0)]] for pair in self.neighbours)
        return Nodes(self.points[mask], self.weights[mask] / self.weights[mask].sum(), pairs)

    @staticmethod
    def together(parts: Sequence["Nodes"], shares: Any) -> "Nodes":
        firsts = np.cumsum([0, *(len(part.weights) for part in parts)])
        pairs = [[pair + firsts[i] for pair in part.neighbours] for i, part in enumerate(parts)]
        return Nodes(
            np.vstack([part.points for part in parts]),
            np.concatenate([s * part.weights for s, part in zip(shares, parts, strict=True)]),
            tuple(np.hstack(own) for own in zip(*pairs, strict=True)),
        )

    def steepest(self, values: Array) -> int:
        """The axis along which `values` change most from node to node."""
        steps = [self.weights[i] @ np.abs(values[j] - values[i]) for i, j in self.neighbours]
        return int(np.argmax(np.nan_to_num(steps)))


def closer_along(axis: int, times: int, axes: int) -> Indices:
    """`times` for each axis. Of two, the other follows at a distance."""
    across = max(times // ACROSS, 1) if axes == 2 else 1
    return np.where(np.arange(axes) == axis, times, across)


def closest_within(growth: int, axes: int, least: int = 1) -> int:
    """The most `times` for `closer_along` that multiply the nodes by no more than `growth`."""
    times = MOST_TIMES
    while times > 1 and np.maximum(closer_along(0, times, axes), least).prod() > growth:
        times //= 2
    return times


def neighbours_in(mask: Any) -> tuple[Indices, ...]:
    """Among the chosen nodes of a grid, counted in order."""
    index, pairs = np.where(mask, np.cumsum(mask).reshape(mask.shape) - 1, -1), []
    for axis in range(mask.ndim):
        lines = np.moveaxis(index, axis, -1)
        both = (lines[..., :-1] >= 0) & (lines[..., 1:] >= 0)
        pairs.append(np.array([lines[..., :-1][both], lines[..., 1:][both]]))
    return tuple(pairs)


class Outer(ABC):
    """The posterior of the outer parameters alone."""

    log_evidence: float
    nodes: Nodes
    rays: Sequence[Ray] = ()
    notes: tuple[str, ...] = ()

    @abstractmethod
    def marginal(self, j: int) -> Marginal: ...

    @abstractmethod
    def draw(self, n: int, rng: np.random.Generator) -> Array: ...

    @abstractmethod
    def refined(self, times: Indices) -> Nodes:
        """Nodes that are so many `times` closer together along each continuous axis."""

    def known_moments(self) -> dict[int, tuple[float, float]]:
        """The mean and variance of any parameter for which they are better than the nodes'."""
        return {}


class Held(Outer):
    """Parameters that are held at one node, or none at all."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes, self.log_evidence = nodes, np.nan

    def marginal(self, j: int) -> Marginal:
        return Atoms.of(self.nodes.points[:, j], self.nodes.weights)

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        return self.nodes.points.repeat(n, axis=0)

    def refined(self, times: Indices) -> Nodes:
        return self.nodes

"""Modes that are corners, as a Laplace density's is, and so have no curvature to be known by."""

import numpy as np

from bothways.inference.sampling.coordinates import Compiled, Whitening
from bothways.results import Array

# In log density: how far below the best a mode may lie, and how deep a valley must part it.
LOWEST, VALLEY = 20.0, 3.0
CROSSING = np.linspace(0, 1, 33)[:, None]
# The widths that are tried, as shares of a coordinate's size.
WIDTHS = 2.0 ** np.arange(-40, 20)


def with_corners(
    kernel: Compiled, modes: tuple[Whitening, ...], starts: Array
) -> tuple[Whitening, ...]:
    """The `modes`, and any high place that a start leads to across a valley from all of them."""
    ends, heights, _ = kernel.climb(starts)
    best = max(heights.max(), -kernel(modes[0].centre[None])[0][0])
    for i in np.argsort(-heights):
        if heights[i] > best - LOWEST and all(_parted(kernel, ends[i], m.centre) for m in modes):
            modes = (*modes, Whitening.along_axes(ends[i], _widths(kernel, ends[i], heights[i])))
    return modes


def _parted(kernel: Compiled, first: Array, second: Array) -> bool:
    cost = kernel(first + CROSSING * (second - first))[0]
    return bool(cost.max() > max(cost[0], cost[-1]) + VALLEY)


def _widths(kernel: Compiled, point: Array, height: float) -> Array:
    """How far along each axis the log density has fallen by 1, on its slower side."""
    lengths = np.outer(WIDTHS, 1 + np.abs(point))
    shifts = (lengths[..., None] * np.eye(len(point))).reshape(-1, len(point))
    cost = np.fmin(kernel(point + shifts)[0], kernel(point - shifts)[0]).reshape(lengths.shape)
    return np.asarray(lengths[np.argmax(~(cost < 1 - height), axis=0), np.arange(len(point))])

"""The quadratic density's log likelihood at the many points (a₁, a₂) that quadrature needs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from bothways.analytic._profiles import in_chunks
from bothways.results import Array
from bothways.validate.angular import A2_RANGE

type Surface = Callable[[Array], Array]

GROUP = 16  # events whose densities are multiplied before one logarithm is taken
BLOCK = 4096  # events at a time
BINS, ORDER = 256, 7


def allowed(points: Array) -> Any:
    a1, a2 = points.T
    limit = np.where(a2 <= 1, 1 + a2, 2 * np.sqrt(np.abs(a2)))
    return (np.abs(a1) <= limit) & (a2 <= A2_RANGE[1])


def log_likelihood(x: Array) -> Surface:
    # Padding with events at 0, where q = 1, fills the last group.
    powers = np.vander(np.pad(x, (0, -len(x) % GROUP)), 3, increasing=True)

    def sum_of_logs(terms: Array) -> Array:
        total, q = np.zeros(len(terms)), np.empty((min(len(powers), BLOCK), len(terms)))
        for first in range(0, len(powers), BLOCK):
            some = np.matmul(block := powers[first : first + BLOCK], terms.T, out=q[: len(block)])
            total += np.log(np.abs(some.reshape(GROUP, -1, len(terms)).prod(axis=0))).sum(axis=0)
        return total

    return partial(_normalised, sum_of_logs, len(x), min(len(x), BLOCK))


def for_quadrature(x: Array, best: Array) -> Surface:
    """The same wherever the posterior has mass, but at a cost that stops growing with n.

    Within a narrow bin ln q is a polynomial to rounding error, unless q nearly vanishes there, so
    a few weighted nodes stand for all of the bin's events.
    """
    exact = log_likelihood(x)
    if len(x) <= BLOCK:
        return exact
    place = (x + 1) / 2 * BINS
    which, local = np.minimum(place.astype(int), BINS - 1), chebyshev.chebpts1(ORDER)
    series = chebyshev.chebvander(2 * (place - which) - 1, ORDER - 1)
    moments = [np.bincount(which, column, BINS) for column in series.T]
    weights = np.linalg.solve(chebyshev.chebvander(local, ORDER - 1).T, moments).ravel()
    nodes = (2 * np.arange(BINS) + 1 + local[:, None]).ravel() / BINS - 1
    powers = np.vander(nodes, 3, increasing=True).T
    negligible = exact(best)[0] - 1000 - 0.05 * len(x)

    def sum_of_logs(terms: Array) -> Array:
        q = np.abs(terms @ powers)
        total, norm = np.log(q) @ weights, len(x) * np.log(2 + 2 * terms[:, 2] / 3)
        unsafe = (q.min(axis=1) < 0.03 * np.abs(terms).sum(axis=1)) & ~(total - norm < negligible)
        total[unsafe] = exact(terms[unsafe, 1:]) + norm[unsafe]
        return np.asarray(total)

    return partial(_normalised, sum_of_logs, len(x), len(nodes))


def _normalised(sum_of_logs: Surface, n: int, width: int, points: Array) -> Array:
    """`sum_of_logs` maps rows (1, a₁, a₂) to Σ ln q."""
    points = np.atleast_2d(points)
    result = np.full(len(points), -np.inf)
    if (inside := allowed(points)).any():
        terms = np.column_stack([np.ones(inside.sum()), points[inside]])
        with np.errstate(divide="ignore"):
            result[inside] = in_chunks(sum_of_logs, terms, width) - n * np.log(
                2 + 2 * terms[:, 2] / 3
            )
    return result

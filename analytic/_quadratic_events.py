"""The density (1 + a₁x + a₂x²) / (2 + 2a₂/3) on [−1, 1]: pdf, cdf, generator, information."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bothways.results import Array
from bothways.validate.angular import coefficients, largest_a1
from bothways.validate.arrays import positive, random_generator, whole


@dataclass(frozen=True, eq=False)
class Trials:
    """Points thrown uniformly into a box as high as the density's peak, `ceiling`."""

    x: Array
    height: Array
    accepted: NDArray[np.bool_]
    ceiling: float

    @property
    def events(self) -> Array:
        return self.x[self.accepted]


def pdf(x: ArrayLike, a1: float, a2: float) -> Array:
    a1, a2 = coefficients(a1, a2)
    x = np.asarray(x, dtype=float)
    inside = np.clip(x, -1, 1)
    density = np.maximum(1 + inside * (a1 + a2 * inside), 0) / (2 + 2 * a2 / 3)
    return np.where(np.abs(x) > 1, 0.0, density)


def cdf(x: ArrayLike, a1: float, a2: float) -> Array:
    a1, a2 = coefficients(a1, a2)
    x = np.clip(np.asarray(x, dtype=float), -1, 1)
    area = (x + 1) * (1 + a1 * (x - 1) / 2 + a2 * (x * x - x + 1) / 3)
    return np.asarray(np.clip(area / (2 + 2 * a2 / 3), 0, 1))


def accept_reject(
    n: int, a1: float, a2: float, seed: int | np.random.Generator | None = None
) -> Trials:
    """Every trial up to the one that gives the nth event. A point under the density is kept."""
    n, (a1, a2) = whole("n", n, least=1), coefficients(a1, a2)
    rng = seed if isinstance(seed, np.random.Generator) else random_generator(seed)
    vertex = -a1 / (2 * a2) if a2 else 0.0
    ceiling = float(pdf([-1, 1, vertex], a1, a2).max())
    points = np.empty((0, 2))
    while len(hits := np.flatnonzero(points[:, 1] < pdf(points[:, 0], a1, a2))) < n:
        count = int(2.2 * ceiling * (n - len(hits))) + 20
        points = np.vstack([points, rng.uniform([-1, 0], [1, ceiling], (count, 2))])
    x, height = points[: hits[n - 1] + 1].T
    return Trials(x, height, height < pdf(x, a1, a2), ceiling)


def generate(n: int, a1: float, a2: float, seed: int | np.random.Generator | None = None) -> Array:
    """n events, by accept-reject."""
    return accept_reject(n, a1, a2, seed).events


def fisher_information(a1: float, a2: float, n: float = 1) -> Array:
    """n·[[J₂, J₃], [J₃, J₄ − 4/(9N)]] / N, with N = 2 + 2a₂/3 and Jₖ = ∫ xᵏ / (1 + a₁x + a₂x²).

    It is infinite on the edge of the region, where the density touches zero.
    """
    n, (a1, a2) = positive("n", n), coefficients(a1, a2)
    if abs(a1) >= largest_a1(a2):
        return np.full((2, 2), np.inf)
    norm, (j2, j3, j4) = 2 + 2 * a2 / 3, _integrals(a1, a2)
    return np.asarray(np.array([[j2, j3], [j3, j4 - 4 / (9 * norm)]]) * (n / norm))


def _integrals(a1: float, a2: float) -> list[float]:
    """J₂, J₃ and J₄. Write 1 + a₁x + a₂x² = (1 − px)(1 − qx), with |q| ≤ |p|."""
    root = np.sqrt(complex(a1 * a1 - 4 * a2))
    p = -(a1 + math.copysign(1, a1) * root) / 2
    moments = [2 / (k + 1) * (k % 2 == 0) for k in range(130)]
    if p == 0 or abs(q := a2 / p) < 0.5:
        # The recurrence below divides by a₂ = pq, so for small q sum a series in it instead.
        simple = np.array(moments, dtype=complex)  # becomes ∫ xᵏ / (1 − px)
        if abs(p) < 0.7:
            for k in reversed(range(129)):
                simple[k] += p * simple[k + 1]
        else:
            from scipy.special import hyp2f1

            even = 2 * ((np.arange(130) + 1) // 2)
            simple = 2 / (even + 1) * hyp2f1(1, (even + 1) / 2, (even + 3) / 2, p.real**2)
            simple[1::2] *= p.real
        return [float(np.polyval(simple[k : k + 60][::-1], q if p else 0).real) for k in (2, 3, 4)]
    if root.imag:
        j0 = 2 * math.atan2(root.imag, 1 - a2) / root.imag
    else:
        j0 = 2 * math.atanh(root.real / (1 - a2)) / root.real if root else 2 / (1 - a2)
    j = [j0, (math.log((1 + a1 + a2) / (1 - a1 + a2)) - a1 * j0) / (2 * a2)]
    for k in range(3):
        j.append((moments[k] - j[k] - a1 * j[k + 1]) / a2)
    return j[2:]

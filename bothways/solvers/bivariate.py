"""The optima and the posterior of Gaussian pairs, in (μ₀, μ₁, σ₀, σ₁, ρ)."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy import special

from bothways.results import Array, Kind, Marginal, PointEstimate, Posterior
from bothways.results.truth import EVERYWHERE, POSITIVE
from bothways.solvers.correlations import Correlations, hypergeometric, log_cosh
from bothways.solvers.distributions import NoiseScale, Student
from bothways.solvers.linear.closed_forms import mean_inverse_chi
from bothways.solvers.profiles import each_interval, profiled_optimum
from bothways.solvers.quadrature.panels import zero_densities
from bothways.solvers.scalar import peak

NAMES = ["mu[0]", "mu[1]", "sigma[0]", "sigma[1]", "rho"]
BOX = [EVERYWHERE, EVERYWHERE, POSITIVE, POSITIVE, (-1.0, 1.0)]
# What the prior adds to the powers of 1/(σ₀σ₁) and of 1/√(1 − ρ²).
POWERS = {"mle": (0, 0), "map": (1, 3)}
STEP = 1e-4  # in errors, of a refit's numerical slope


@dataclass(frozen=True, eq=False)
class Scatter:
    """All that n pairs say: their `means`, the `roots` of their sums of squares, and artanh r.

    The formulae take coordinates: (μ − mean)/root, ln(σ/root) and artanh ρ.
    """

    n: int
    means: Array
    roots: Array
    z: float

    @classmethod
    def of(cls, x: Array, y: Array) -> Self:
        offsets = np.array([x - x[0], y - y[0]])
        shifts = offsets.mean(axis=1)
        roots = np.linalg.norm(offsets - shifts[:, None], axis=1)
        u, v = (offsets - shifts[:, None]) / roots[:, None]
        # These lengths are √(2 ± 2r), with all their digits however near r is to ±1.
        z = math.log(np.linalg.norm(u + v) / np.linalg.norm(u - v))
        return cls(len(x), shifts + np.array([x[0], y[0]]), roots, z)

    @zero_densities()
    def log_density(self, kind: Kind, points: Array) -> Array:
        """Of the likelihood ("mle") or of likelihood × prior ("map"), at points (m, 5)."""
        constant = (
            self.n * math.log(2 * math.pi) + (self.n + POWERS[kind][0]) * np.log(self.roots).sum()
        )
        return np.asarray(np.fmax(-self._cost(kind, self._coordinates(points)) - constant, -np.inf))

    def optimum(self, kind: Kind) -> PointEstimate:
        """With the σ at their best, the cost is m ln cosh(z − ẑ) − extra · ln cosh z."""
        m, extra = self.n + POWERS[kind][0], POWERS[kind][1] - POWERS[kind][0]
        z = peak(lambda z: extra * math.tanh(z) - m * math.tanh(z - self.z), self.z, 1 / m)
        rho, off, narrow = math.tanh(z), z - self.z, 1 / math.cosh(z)
        share = math.sqrt(math.cosh(off) / narrow / math.cosh(self.z) / m)
        z_sd = (m / math.cosh(off) ** 2 - extra * narrow**2) ** -0.5
        factor = np.zeros((5, 5))
        factor[:2, :2] = np.array([[1, 0], [rho, narrow]]) * share / math.sqrt(self.n)
        factor[2:4, 2:4] = np.array([[1, -1], [1, 1]]) * [m**-0.5, narrow * share] / 2
        factor[2:, 4] = z_sd * np.array([(rho + math.tanh(off)) / 2] * 2 + [1])
        value = np.r_[self.means, share * self.roots, rho]
        best = np.r_[0, 0, np.log([share, share]), z]
        held = partial(self._held, kind, best, factor)
        errors = factor * np.r_[self.roots, value[2:4], narrow**2][:, None]
        ends = partial(each_interval, held, value, np.linalg.norm(errors, axis=1), BOX)
        height = self.log_density(kind, value[None])[0]
        return profiled_optimum(kind, NAMES, value, height, held, ends, factor=errors)

    def posterior(self) -> Posterior:
        """The covariance matrix is inverse Wishart on n − 1 degrees of freedom."""
        n, dof, rho = self.n, self.n - 2, Correlations(self.z, self.n)
        laws: list[Marginal] = [
            *map(Student, self.means, self.roots / math.sqrt(n * dof), [dof] * 2),
            *(NoiseScale(root**2, dof) for root in self.roots),
            rho,
        ]
        z, weights = rho.rule()
        mean_rho, unit = weights @ np.tanh(z), np.r_[self.roots, self.roots, 1]
        cov, offsets = np.full((5, 5), np.nan), np.tanh(z) - mean_rho
        cov[np.diag_indices(5)] = [np.inf] * 4 + [weights @ offsets**2]
        heavy = "With so few pairs only rho has a finite posterior variance: read the intervals."
        if dof > 2:
            sigma, both = self._given_rho(z)
            mean, r = weights @ sigma, math.tanh(self.z)
            across, variance = weights @ both - mean**2, 1 / (dof - 2) - mean_inverse_chi(dof) ** 2
            cov[:2], cov[:, :2] = 0, 0
            cov[:2, :2] = np.array([[1, r], [r, 1]]) / (n * (dof - 2))
            cov[2:4, 2:4] = [[variance, min(across, variance)], [min(across, variance), variance]]
            cov[2:4, 4] = cov[4, 2:4] = weights @ ((sigma - mean) * offsets)
        return Posterior(
            names=NAMES,
            value=np.r_[self.means, self.roots * mean_inverse_chi(dof), mean_rho],
            cov=cov * np.outer(unit, unit),
            marginal=laws.__getitem__,
            generate=self._draw,
            log_density=partial(self.log_density, "map"),
            notes=(heavy,) * (dof <= 2),
        )

    def _given_rho(self, z: Array) -> tuple[Array, Array]:
        """The posterior means of σ/root and of the product of the two, at each ρ = tanh z."""
        n, scale = self.n, np.cosh(z - self.z) * np.cosh(z) / math.cosh(self.z)
        now, before = (
            hypergeometric(0.5, 0.5, c, np.tanh(z) * math.tanh(self.z)) for c in (n - 0.5, n - 1.5)
        )
        sigma = special.poch(n - 1, 0.5) / (n - 2) * np.sqrt(scale) / now
        return sigma, scale * (n - 1.5) / (n - 2) ** 2 * before / now

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        """σ₀, then the regression of y on x: the scatter about it, and its slope."""
        sigma = rng.chisquare(self.n - 2, count) ** -0.5
        scatter = rng.chisquare(self.n - 1, count) ** -0.5 / math.cosh(self.z)
        noise = rng.standard_normal((3, count))
        along = sigma * (math.tanh(self.z) + scatter * noise[2])
        means = np.column_stack([sigma * noise[0], along * noise[0] + scatter * noise[1]])
        sigmas = np.column_stack([sigma, np.hypot(along, scatter)])
        mu = self.means + self.roots * means / math.sqrt(self.n)
        return np.column_stack([mu, self.roots * sigmas, along / sigmas[:, 1]])

    def _coordinates(self, points: Array) -> Array:
        mu, sigma = (points[:, :2] - self.means) / self.roots, points[:, 2:4] / self.roots
        return np.column_stack([mu, np.log(sigma), np.arctanh(points[:, 4])])

    def _cost(self, kind: Kind, coordinates: Array) -> Array:
        """Minus the log density, in terms that do not cancel."""
        (a, b, s, t, z), (of_sigma, of_rho) = coordinates.T, POWERS[kind]
        first, second, wide = a * np.exp(-s), b * np.exp(-t), np.cosh(z)
        shape = np.cosh(z - self.z) / math.cosh(self.z) + 2 * np.sinh((s - t) / 2) ** 2 * wide
        means = self.n / 2 * (first**2 + (second * wide - first * np.sinh(z)) ** 2)
        volume = (self.n + of_sigma) * (s + t) - (self.n + of_rho) * log_cosh(z)
        return np.asarray(volume + np.exp(-s - t) * wide * shape + means)

    @zero_densities()
    def _held(
        self, kind: Kind, best: Array, factor: Array, held: list[int], values: Array
    ) -> Array:
        """By refits along the directions, one error long, that move none of the `held`."""
        from scipy.optimize import minimize

        points = np.zeros((len(values), 5))
        points[:, held] = values
        axes = np.linalg.qr(factor[held].T, mode="complete")[0][:, len(held) :]
        free, least = (factor @ axes).T, self._cost(kind, best[None])[0]
        free[:, held] = 0
        around = STEP * np.vstack([0 * best, free, -free])

        def cost(steps: Array, start: Array) -> tuple[float, Array]:
            costs = np.fmin(self._cost(kind, start + steps @ free + around) - least, np.inf)
            return costs[0], np.subtract(*np.split(costs[1:], 2)) / (2 * STEP)

        def refitted(target: Array) -> float:
            if not np.isfinite(target).all():
                return math.inf
            start = best + factor @ np.linalg.lstsq(factor[held], target - best[held])[0]
            # At r = 0 the best ρ may lie to either side of a saddle, so the start is a little off.
            off = 0.1 * math.copysign(1, self.z) * np.sign(free[:, 4])
            return 2 * float(minimize(cost, off, (start,), jac=True, tol=STEP / 10).fun)

        return np.array([refitted(target) for target in self._coordinates(points)[:, held]])

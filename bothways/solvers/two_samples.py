"""The builder for two independent samples, and the difference of their first parameters."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from bothways.results import Array, Estimate, Fact, Marginal, PointEstimate, Solution, Theory
from bothways.results.truth import EVERYWHERE, Bounds
from bothways.solvers.named import Named
from bothways.solvers.product import numbered, product, product_optimum, product_theory
from bothways.solvers.profiles import each_interval
from bothways.solvers.scalar import minima
from bothways.solvers.stated import optimum_with, posterior_with

# Of a change in the difference, the part that the first sample takes up.
SHARES = np.linspace(0, 1, 17)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TwoSamples(Named, ABC):
    """A parameter `p` of the two `parts` is `p[0]` and `p[1]`. `difference` is second − first."""

    subject = "difference"

    mle: PointEstimate
    parts: tuple[Solution, Solution]

    @staticmethod
    @abstractmethod
    def _deviance(part: Any, kind: str, values: Array) -> Array:
        """The profile of one sample's first parameter, about its "mle" or its "map"."""

    @classmethod
    def solve(cls, parts: tuple[Solution, Solution], difference: Marginal, **fields: Any) -> Self:
        """`difference` is the posterior of that quantity."""
        own = [numbered(part.mle.names, i) for i, part in enumerate(parts)]
        names = [name for pair in zip(*own, strict=True) for name in pair]
        slopes = np.r_[-1.0, 1.0, np.zeros(len(names) - 2)]

        def optimum(kind: str) -> PointEstimate:
            each = [replace(getattr(part, kind), names=own[i]) for i, part in enumerate(parts)]
            both = product_optimum(each, names)
            if "not_converged" in both.raised:
                return both
            low, high = bounds = parts[0].support.get(parts[0].mle.names[0], EVERYWHERE)
            deviances = [partial(cls._deviance, part, kind) for part in parts]
            held = partial(_held, deviances, both.value[:2], bounds)
            best = np.diff(both.value[:2])
            step = np.ptp(both.interval()[:2], axis=1).max(keepdims=True)
            ends = partial(each_interval, held, best, step, [(low - high, high - low)])
            return optimum_with(both, {cls.subject: best[0]}, slopes, held, ends)

        def log_likelihood(points: Array) -> Array:
            return np.asarray(
                sum(f(points[:, i::2]) for i, p in enumerate(parts) if (f := p.log_likelihood))
            )

        joint = product([replace(p.posterior, names=own[i]) for i, p in enumerate(parts)], names)
        mean, variance = joint.value[1] - joint.value[0], np.sum(joint.sd[:2] ** 2)
        evidences = [part.log_evidence for part in parts if part.log_evidence is not None]
        return cls(
            mle=optimum("mle"),
            map=optimum("map"),
            posterior=posterior_with(
                joint,
                lambda points: np.diff(points[:, :2]),
                {cls.subject: difference},
                mean,
                variance,
            ),
            n=sum(part.n for part in parts),
            method="closed form, and quadrature for the difference",
            log_likelihood=log_likelihood,
            support={f"{name}[{i}]": on for i in (0, 1) for name, on in parts[i].support.items()},
            log_evidence=sum(evidences) if len(evidences) == 2 else None,
            parts=parts,
            **fields,
        )

    def _second_is_larger(self) -> Fact:
        chance, (first, second) = 1 - self.posterior.cdf(self.subject, 0), self.mle.names[:2]
        near = {0.0: "below 0.000001", 1.0: "above 0.999999"}.get(round(float(chance), 6))
        return Fact("Posterior probability", f"{near or f'{chance:.6f}'} that {second} > {first}.")

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        truths = [dict(zip(self.parts[i].mle.names, values[i::2], strict=True)) for i in (0, 1)]
        return self._theory([self.parts[i].theory(truths[i], estimator) for i in (0, 1)])

    def _over_prior(self, estimator: str) -> Theory | None:
        return self._theory([part.theory("prior", estimator) for part in self.parts])

    def _theory(self, each: list[Theory | None]) -> Theory | None:
        first, second = each
        if first is None or second is None:
            return None
        difference = Theory(
            names=[self.subject],
            mean=second.mean[:1] - first.mean[:1],
            bias=second.bias[:1] - first.bias[:1],
            spread=np.hypot(first.spread[:1], second.spread[:1]),
            mse=first.mse[:1] + second.mse[:1] - 2 * first.bias[:1] * second.bias[:1],
            bound=first.bound[:1] + second.bound[:1],
        )
        both = [replace(own, names=numbered(own.names, i)) for i, own in enumerate((first, second))]
        return product_theory([*both, difference], [*self.mle.names, self.subject])


def textbook(samples: Sequence[Solution]) -> Estimate:
    """Of Gaussian samples: each `mu` with Student's interval, and then each `sigma` with χ²'s."""
    fits = [fit for own in samples if (fit := own.least_squares)]
    rows = [*fits, *(noise for fit in fits if (noise := fit.noise("sigma")))]
    return Estimate(
        kind="classical",
        names=[f"{name}[{i}]" for name in ("mu", "sigma") for i in range(len(samples))],
        value=np.concatenate([row.value for row in rows]),
        cov=np.diag([row.cov[0, 0] for row in rows]),
        ends=lambda level: np.vstack([row.interval(level) for row in rows]),
    )


def _held(deviances: list[Any], best: Array, bounds: Bounds, _: list[int], values: Array) -> Array:
    """The first parameter lies between its own best value and that which suits the second."""
    (low, high), gaps = bounds, values[:, 0]
    ends = np.clip(
        [np.full(len(gaps), best[0]), best[1] - gaps],
        np.maximum(low, low - gaps),
        np.minimum(high, high - gaps),
    )

    def total(shares: Array) -> Array:
        first = ends[0] + shares * (ends[1] - ends[0])
        pair = np.clip([first, first + gaps], low, high)
        return np.asarray(deviances[0](pair[0]) + deviances[1](pair[1]))

    return np.where(np.abs(gaps) <= high - low, minima(total, SHARES), np.inf)

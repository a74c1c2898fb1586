"""Whole numbers, spread evenly over the unit around each, so that they are tested as any others.

Through the cdf that this gives, correct draws are uniform even if one value has all the mass.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from bothways.checking.reference import SEED
from bothways.diagnostics.draws import Draws
from bothways.results import Array, Marginal, Posterior


@dataclass(frozen=True, eq=False)
class _Spread:
    law: Marginal

    def pdf(self, x: Any) -> Any:
        return self.law.pdf(np.rint(x))

    def cdf(self, x: Any) -> Any:
        return self.law.cdf(np.rint(x)) - (np.rint(x) + 0.5 - x) * self.pdf(x)

    def ppf(self, q: Any) -> Any:
        whole = self.law.ppf(q)
        return whole + 0.5 - (self.law.cdf(whole) - q) / self.law.pdf(whole)


def spread_draws(draws: Draws, exact: Posterior) -> Draws:
    """`draws` have the posterior's names, in its order."""
    if not (is_whole := exact.is_whole).any():
        return draws
    # A stream of its own, since the reference's draws are made from `SEED`.
    noise = np.random.default_rng([SEED, 1]).uniform(-0.5, 0.5, draws.values.shape)
    return replace(draws, values=draws.values + is_whole[:, None, None] * noise)


@lru_cache(maxsize=1)
def spread_posterior(exact: Posterior) -> Posterior:
    marginal, log_density = exact.marginal, exact.log_density
    if marginal is None or not (is_whole := exact.is_whole).any():
        return exact

    def generate(n: int, rng: np.random.Generator) -> Array:
        return exact.draw(n, rng) + is_whole * rng.uniform(-0.5, 0.5, (n, len(is_whole)))

    return Posterior(
        names=exact.names,
        value=exact.value,
        cov=exact.cov + np.diag(is_whole / 12),
        marginal=lambda i: _Spread(marginal(i)) if is_whole[i] else marginal(i),
        generate=generate,
        log_density=log_density and (lambda p: log_density(exact.rounded(p))),
    )

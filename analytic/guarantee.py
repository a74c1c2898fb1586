"""The time before which nothing can fail, from the times at which things did."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bothways.results import DEFAULT_LEVEL, Array, Block, Classical, Theory
from bothways.results.credible import shortest
from bothways.results.levels import checked_level
from bothways.results.rounding import percent, plain
from bothways.results.truth import EVERYWHERE, Bounds
from bothways.solvers.families import Family, Gamma
from bothways.solvers.single import Pivotal
from bothways.validate.irregular import guarantee_input

NO_PEAK = "The likelihood rises up to the least x and is zero above it: a cliff, not a peak."
JAYNES_LEVEL = 0.9


def guarantee(x: ArrayLike, scale: float = 1) -> "Guarantee":
    """xᵢ = θ + an exponential wait of mean `scale`, with a flat prior on θ.

    The MLE and the MAP are m = min x, on the edge. For both schools, m − θ is exponential with the
    mean scale/n.

    Returns a Solution for `theta`. It also has the `unbiased` estimate, the shortest intervals
    `from_mean`, `from_minimum` and `shortest_credible`, and `chance_impossible`.

    >>> print(bw.analytic.guarantee([12, 14, 16]).from_mean(0.9))
    """
    x, scale = guarantee_input(x, scale)
    n, least = len(x), float(x.min())
    shape, excess = _Cliff(least, scale / n), float(np.mean(x - least))
    return Guarantee.solve(
        "theta",
        likelihood=shape,
        posterior=shape,
        log_likelihood=lambda theta: -n * ((least - theta + excess) / scale + math.log(scale)),
        support=EVERYWHERE,
        notes=(NO_PEAK,),
        prior="flat",
        classical=Classical(
            names=["theta"],
            value=np.array([least - scale / n]),
            cov=np.array([[(scale / n) ** 2]]),
            ends=lambda level: shape.central(level)[None],
            label="unbiased",
            method="the least x less its bias, with exact central intervals",
        ),
        n=n,
        x=x,
        scale=scale,
    )


@dataclass(frozen=True)
class _Cliff(Family):
    """exp((x − top)/width), up to x = `top`"""

    top: float
    width: float

    @property
    def support(self) -> Bounds:
        return -math.inf, self.top

    @property
    def mode(self) -> float:
        return self.top

    @property
    def error(self) -> float:
        return self.width

    def deviance(self, x: Any) -> Any:
        return 2 * (self.top - x) / self.width

    def moments(self) -> tuple[float, float]:
        return self.top - self.width, self.width**2

    def pdf(self, x: Any) -> Any:
        return np.where(np.greater(x, self.top), 0, self.cdf(x) / self.width)

    def cdf(self, x: Any) -> Any:
        return np.exp(-self.deviance(np.minimum(x, self.top)) / 2)

    def ppf(self, q: Any) -> Any:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(np.greater(q, 1), np.nan, self.top + self.width * np.log(q))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Guarantee(Pivotal):
    title = "Shortest intervals for theta"
    named = (
        ("confidence, from the mean", "from_mean"),
        ("confidence, from the minimum", "from_minimum"),
        ("shortest credible", "shortest_credible"),
    )

    x: Array
    scale: float

    @property
    def unbiased(self) -> float:
        """m − scale/n, the unbiased estimate of least variance. It is the posterior mean too."""
        return float(self.frequentist.value[0])

    def from_mean(self, level: float = DEFAULT_LEVEL) -> Array:
        """(low, high), from (mean − θ)/scale ~ Gamma(n, rate n). It covers exactly `level`."""
        return np.asarray(self.x.mean() - self.scale * self._waits(level)[::-1])

    def from_minimum(self, level: float = DEFAULT_LEVEL) -> Array:
        """(low, high), from n·(m − θ)/scale ~ Exponential(1). It covers exactly `level` too."""
        reach = self.scale / self.n * math.log1p(-checked_level(level))
        return np.asarray(self.x.min() + np.array([reach, 0]))

    def shortest_credible(self, level: float = DEFAULT_LEVEL) -> Array:
        """(low, high). The posterior rises all the way to m, so this is `from_minimum`."""
        return self.posterior.quantile(0, [1 - checked_level(level), 1])

    def chance_impossible(self, level: float = DEFAULT_LEVEL) -> float:
        """The share of experiments in which `from_mean` lies wholly above m, where θ cannot be."""
        longest = self._waits(level)[1]
        return float(Gamma(self.n - 1, self.n).sf(longest)) if self.n > 1 else 0.0

    def extras(self) -> list[Block]:
        ends, least = self.from_mean(JAYNES_LEVEL), self.x.min()
        held = float(np.diff(self.posterior.cdf(0, ends))[0])
        here = f"it holds {100 * held:.3g}% of the posterior"
        if ends[0] > least:
            here = f"it lies wholly above the least x, {plain(least, 12)}, where theta cannot be"
        return [
            *super().extras(),
            f"The {percent(JAYNES_LEVEL)} interval from the mean holds the truth in "
            f"{percent(JAYNES_LEVEL)} of all experiments. In this one {here}. The minimum has all "
            "that the data say of theta, and its interval is the shortest credible one.",
        ]

    def _waits(self, level: float) -> Array:
        """The shortest range that holds `level` of the mean waits, in units of `scale`."""
        return shortest(Gamma(self.n, self.n), checked_level(level))

    def _at_truth(self, values: Array, estimator: str) -> Theory:
        gap = self.scale / self.n
        bias = 0 if estimator == "posterior" else gap
        return self._affine(estimator, values[0], 1, bias, gap**2, math.nan)

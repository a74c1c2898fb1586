"""One test for every statistic: an average over the draws against its exact expectation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from bothways.diagnostics.mixing import autocorrelation_time, batches, halves
from bothways.results import Array, Row

# A tenth of the promised rate: the rest is room for chains that are worse than they look.
FALSE_ALARM_RATE = 1e-4
# The average of a slow chain is more skewed than that of as many independent effective draws.
AUTOCORRELATED_SKEW = 1.5


@dataclass(frozen=True)
class Statistic:
    """`detectable` words an error in it, after multiplying by `scale`."""

    name: str
    detectable: str
    scale: float = 1.0


@dataclass(frozen=True)
class Terms:
    """The odds of failing by luck, and the shortest autocorrelation time to believe.

    Times below 1, which NUTS often gives, are measured too poorly to take credit for.
    """

    chance: float = FALSE_ALARM_RATE
    least_time: float = 1.0

    def shared_by(self, comparisons: int) -> "Terms":
        return Terms(self.chance / comparisons, self.least_time)


@dataclass(frozen=True, eq=False)
class Expectation:
    """Moments of some statistics under the exact posterior, from `count` exact draws."""

    mean: Array
    sd: Array
    skew: Array
    count: float

    @classmethod
    def of(cls, values: Array) -> "Expectation":
        mean = values.mean(axis=1, dtype=float)
        offsets = values - mean[:, None].astype(values.dtype)
        squares = offsets * offsets
        sd = np.sqrt(squares.mean(axis=1, dtype=float))
        skew = (squares * offsets).mean(axis=1, dtype=float) / np.where(sd > 0, sd, 1) ** 3
        return cls(mean, sd, skew, values.shape[1])


def weigh(
    labels: Sequence[tuple[Statistic, str]],
    series: Array,
    exact: Expectation,
    rounding: Array | float,
    terms: Terms,
) -> list[Row]:
    """A row for each of `series` (statistic, chain, draw), each judged on `terms`.

    `rounding` is how far, in the statistic's own sd, floating point alone could move its mean.
    """
    count = series[0].size
    found = series.mean(axis=(1, 2), dtype=float)
    timed = [autocorrelation_time(halves(series[batch])) for batch in batches(series)]
    time, lags = np.concatenate(timed, axis=1)
    effective = count / np.maximum(time, terms.least_time)
    sd = np.maximum(exact.sd, series.std(axis=(1, 2), dtype=float))
    error = np.sqrt(sd**2 / effective + exact.sd**2 * (1 / exact.count + rounding**2))
    distance = (found - exact.mean) / np.maximum(error, np.finfo(np.float32).eps)
    # Student's t allows for the noise in `time`, and a Cornish–Fisher term for skewed averages.
    limit = -stdtrit(np.maximum(count / (2 * lags + 1), 3), terms.chance / 2)
    skew = AUTOCORRELATED_SKEW * np.abs(exact.skew) / np.sqrt(np.minimum(effective, exact.count))
    limit += skew * (limit**2 - 1) / 6
    return [
        Row(
            statistic=statistic.name,
            parameter=parameter,
            found=float(found[i]),
            expected=float(exact.mean[i]),
            distance=float(distance[i]),
            limit=float(limit[i]),
            detectable=statistic.detectable.format(statistic.scale * limit[i] * error[i]),
        )
        for i, (statistic, parameter) in enumerate(labels)
    ]

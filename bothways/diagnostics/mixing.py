"""R-hat and autocorrelation times of many series at once, each of shape (chain, draw).

The estimators are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
"""

from collections.abc import Iterator

import numpy as np
from scipy import fft

from bothways.results import Array

# Each half of a chain needs two pairs of lags.
SHORTEST_CHAIN = 8
VALUES_PER_BATCH = 250_000


def batches(series: Array) -> Iterator[slice]:
    """Slices of the first axis, small enough to keep temporary arrays in the cache."""
    step = max(VALUES_PER_BATCH // series[0].size, 1)
    return (slice(start, start + step) for start in range(0, len(series), step))


def halves(series: Array) -> Array:
    """Each chain as two, so that drift shows as disagreement between chains."""
    half = series.shape[-1] // 2
    return np.concatenate([series[..., :half], series[..., -half:]], axis=-2)


def r_hat(series: Array) -> Array:
    """NaN for a constant series."""
    within, pooled = _variances(series)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.sqrt(pooled / within)


def autocorrelation_time(series: Array) -> tuple[Array, Array]:
    """Draws per effective draw, by Geyer's initial monotone sequence, and the lags it summed."""
    chains, length = series.shape[-2:]
    within, pooled = _variances(series)
    padded = fft.next_fast_len(2 * length, real=True)
    spectrum = fft.rfft(series - series.mean(axis=-1, keepdims=True), padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=-2)
    autocovariance = fft.irfft(power, padded)[..., : length - length % 2] / length
    varies = (pooled > 0)[..., None]
    lost = (within[..., None] - autocovariance) / np.where(varies, pooled[..., None], 1)
    correlation = np.where(varies, 1 - lost, 0)
    correlation[..., 0] = 1
    even = correlation[..., ::2]
    pairs = np.maximum(np.minimum.accumulate(even + correlation[..., 1::2], axis=-1), 0)
    kept = np.count_nonzero(pairs, axis=-1)
    following = np.take_along_axis(even, np.minimum(kept, even.shape[-1] - 1)[..., None], -1)
    time = 2 * pairs.sum(axis=-1) - 1 + np.maximum(following[..., 0], 0)
    return np.maximum(time, 1 / np.log10(chains * length)), 2.0 * kept


def _variances(series: Array) -> tuple[Array, Array]:
    length = series.shape[-1]
    within = series.var(axis=-1, ddof=1).mean(axis=-1)
    return within, within * (length - 1) / length + series.mean(axis=-1).var(axis=-1, ddof=1)

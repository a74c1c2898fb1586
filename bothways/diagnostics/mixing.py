"""R-hat and autocorrelation times of many series at once, each of shape (chain, draw).

The estimators are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
"""

from collections.abc import Iterator

import numpy as np
from scipy import fft

from bothways.results import Array

# Each half of a chain needs two pairs of lags.
SHORTEST_CHAIN = 8
VALUES_PER_BATCH = 50_000
# Most sums end within so many lags, which take less time one by one than all lags do by FFT.
FIRST_LAGS = 14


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
    length, means = series.shape[-1], series.mean(axis=-1)
    centred = series - means[..., None]
    variance = np.vecdot(centred, centred).mean(axis=-1) / length
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.sqrt((1 + means.var(axis=-1, ddof=1) / variance) * (1 - 1 / length)))


def autocorrelation_time(series: Array) -> tuple[Array, Array]:
    """Draws per effective draw, by Geyer's initial monotone sequence, and the lags it summed."""
    *shape, chains, length = series.shape
    series = series.reshape(-1, chains, length)
    means, most = series.mean(axis=-1), length - length % 2
    between, first = means.var(axis=-1, ddof=1), min(FIRST_LAGS, most)
    # With zeros between them, the chains are multiplied as one.
    centred = np.zeros((len(series), chains, length + first))
    np.subtract(series, means[..., None], out=centred[..., :length])
    joined = centred.reshape(len(series), -1)
    sums = [np.vecdot(joined[:, lag : lag - first], joined[:, :-first]) for lag in range(first)]
    time, lags = _geyer(np.column_stack(sums) / (chains * length), between, length)
    if len(slow := np.flatnonzero(lags == first)):
        padded = fft.next_fast_len(2 * length, real=True)
        spectrum = fft.rfft(centred[slow, :, :length], padded)
        power = (spectrum.real**2 + spectrum.imag**2).mean(axis=-2)
        autocovariance = fft.irfft(power, padded)[:, :most] / length
        time[slow], lags[slow] = _geyer(autocovariance, between[slow], length)
    return np.maximum(time, 1 / np.log10(chains * length)).reshape(shape), lags.reshape(shape)


def _geyer(autocovariance: Array, between: Array, length: int) -> tuple[Array, Array]:
    """`between` is the variance of the chains' means."""
    variance = autocovariance[:, :1]
    within, pooled = variance * length / (length - 1), variance + between[:, None]
    lost = (within - autocovariance) / np.where(pooled > 0, pooled, 1)
    correlation = np.where(pooled > 0, 1 - lost, 0)
    correlation[:, 0] = 1
    even = correlation[:, ::2]
    pairs = np.maximum(np.minimum.accumulate(even + correlation[:, 1::2], axis=1), 0)
    kept = np.count_nonzero(pairs, axis=1)
    following = even[np.arange(len(even)), np.minimum(kept, even.shape[1] - 1)]
    return 2 * pairs.sum(axis=1) - 1 + np.maximum(following, 0), 2.0 * kept

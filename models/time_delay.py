"""When a pulse of known shape arrived, and how strong it was."""

import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.signals import pulse_input


def time_delay(
    t: ArrayLike,
    y: ArrayLike,
    sigma: ArrayLike,
    width: float,
    *,
    amplitude_sd: float | None = None,
) -> pm.Model:
    """yᵢ ~ N(amplitude·exp(−(tᵢ − delay)² / 2·width²), σᵢ²).

    The delay is uniform over the record. The amplitude is N(0, amplitude_sd²), by default with
    1,000 times the median σ.

    Returns a `pm.Model` of `delay` and `amplitude`.

    >>> t = np.linspace(0, 20, 81)
    >>> bw.models.time_delay(t, np.exp(-((t - 7) ** 2) / 2), sigma=0.3, width=1)
    """
    t, y, sigma, width, amplitude_sd = pulse_input(t, y, sigma, width, amplitude_sd)
    with pm.Model() as model:
        times = pm.Data("t", t)
        delay = pm.Uniform("delay", lower=times.min(), upper=times.max())
        amplitude = pm.Normal("amplitude", mu=0, sigma=pm.Data("amplitude_sd", amplitude_sd))
        pulse = amplitude * pm.math.exp(-(((times - delay) / pm.Data("width", width)) ** 2) / 2)
        pm.Normal("readings", mu=pulse, sigma=pm.Data("sigma", sigma), observed=pm.Data("y", y))
    return model

"""The frequency and amplitudes of a sinusoid in noise."""

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.readings import sinusoid_input


def sinusoid(t: ArrayLike, y: ArrayLike, sigma: ArrayLike, band: ArrayLike) -> pm.Model:
    """yᵢ ~ N(cosine·cos φᵢ + sine·sin φᵢ, σᵢ²), where φᵢ = 2π·frequency·(tᵢ − mid-range of t).

    The prior is uniform on `band` for the frequency, and flat on the amplitudes.

    Returns a `pm.Model` of `frequency`, `cosine` and `sine`.

    >>> t = np.linspace(0, 10, 40)
    >>> bw.models.sinusoid(t, np.cos(4 * t), sigma=0.3, band=(0.2, 1.2))
    """
    t, y, sigma, band = sinusoid_input(t, y, sigma, band)
    with pm.Model() as model:
        ends, times = pm.Data("band", band), pm.Data("t", t)
        frequency = pm.Uniform("frequency", lower=ends[0], upper=ends[1])
        cosine, sine = pm.Flat("cosine"), pm.Flat("sine")
        phase = 2 * np.pi * frequency * (times - (times.min() + times.max()) / 2)
        wave = cosine * pm.math.cos(phase) + sine * pm.math.sin(phase)
        pm.Normal("readings", mu=wave, sigma=pm.Data("sigma", sigma), observed=pm.Data("y", y))
    return model

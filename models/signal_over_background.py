"""A signal on top of a known background, from one count."""

import pymc as pm

from bothways.validate.counting import signal_input


def signal_over_background(n: float, background: float) -> pm.Model:
    """n ~ Poisson(signal + background), with a flat prior on signal ≥ 0.

    Returns a `pm.Model` of `signal`.

    >>> bw.models.signal_over_background(10, background=3)
    """
    n, background = signal_input(n, background)
    with pm.Model() as model:
        signal = pm.HalfFlat("signal")
        mean = signal + pm.Data("background", background)
        pm.Poisson("events", mu=mean, observed=pm.Data("n", n))
    return model

"""A signal on top of a background that a second count measures."""

import pymc as pm

from bothways.validate.counting import on_off_input


def on_off(on: float, off: float, ratio: float) -> pm.Model:
    """on ~ Poisson(signal + ratio·background), off ~ Poisson(background), with flat priors.

    `ratio` is the exposure on the source over that off it. So `background` is the expected count
    off the source, and ratio·background of the `on` counts are expected to be background.

    Returns a `pm.Model` of `signal` and `background`.

    >>> bw.models.on_off(15, 40, ratio=0.2)
    """
    on, off, ratio = on_off_input(on, off, ratio)
    with pm.Model() as model:
        signal, background = pm.HalfFlat("signal"), pm.HalfFlat("background")
        mean = signal + pm.Data("ratio", ratio) * background
        pm.Poisson("on_counts", mu=mean, observed=pm.Data("on", on))
        pm.Poisson("off_counts", mu=background, observed=pm.Data("off", off))
    return model

"""The linear Gaussian model in complex numbers, written in its real and imaginary parts."""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.signals import ComplexRegression, complex_arguments, real_form


def complex_gaussian(
    design: ArrayLike,
    y: ArrayLike,
    sigma: ArrayLike | None = None,
    *,
    noise_cov: ArrayLike | None = None,
    prior_mean: ArrayLike | None = None,
    prior_cov: ArrayLike | None = None,
) -> pm.Model:
    """y = design·(real + j·imag) + circular Gaussian noise, whose total variance is sigma².

    Returns a `pm.Model` of `real` and `imag`, with their `amplitude` and `phase`. The phase lies
    within π of the Data `phase_centre`, which points roughly at the fit: set it with any new y.

    >>> bw.models.complex_gaussian([1, 1j], [1.2 + 0.4j, -0.3 + 1.1j], sigma=0.7, prior_cov=2)
    """
    given = complex_arguments(design, y, sigma, noise_cov, prior_mean, prior_cov)
    with pm.Model() as model:
        real, imag = _coefficients(given)
        h, g = pm.Data("design_real", given.design.real), pm.Data("design_imag", given.design.imag)
        mean = pm.math.concatenate([h @ real - g @ imag, g @ real + h @ imag])
        parts = pm.Data("y", np.append(given.y.real, given.y.imag))
        if given.sigma is not None:  # each part has half the variance
            sd = pm.Data("part_sd", np.tile(given.sigma, 2) / np.sqrt(2))
            pm.Normal("observed", mean, sd, observed=parts)
        else:
            cov = pm.Data("part_cov", real_form(given.noise_cov) / 2)
            pm.MvNormal("observed", mean, cov, observed=parts)
        pm.Deterministic("amplitude", pm.math.sqrt(real**2 + imag**2))
        centre = pm.Data("phase_centre", given.phase_centre)
        cos, sin = pm.math.cos(centre), pm.math.sin(centre)
        turn = pm.math.arctan2(imag * cos - real * sin, real * cos + imag * sin)
        pm.Deterministic("phase", centre + turn)
    return model


def _coefficients(given: ComplexRegression) -> tuple[Any, Any]:
    """Flat or Gaussian. An imaginary part in `prior_cov` ties `imag` to `real`."""
    mean, cov, k = given.prior_mean, given.prior_cov, given.design.shape[1]
    if mean is None or cov is None:
        return pm.Flat("real", shape=k), pm.Flat("imag", shape=k)
    a, b = pm.Data("prior_real", mean.real), pm.Data("prior_imag", mean.imag)
    tie = np.linalg.solve(cov.real, cov.imag.T).T
    real = pm.MvNormal("real", a, pm.Data("real_cov", cov.real / 2), shape=k)
    rest = pm.Data("imag_cov", (cov.real + tie @ cov.imag) / 2)
    return real, pm.MvNormal("imag", b + pm.Data("tie", tie) @ (real - a), rest, shape=k)

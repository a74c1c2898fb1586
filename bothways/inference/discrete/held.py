"""A refit with Deterministics held at given values, over all the discrete values."""

import numpy as np

from bothways.errors import InputError
from bothways.inference.discrete.fit import DiscreteFit
from bothways.inference.discrete.quantities import Quantities
from bothways.inference.optimise.state import norm
from bothways.inference.profile.curves import ASIDE, held_deviance
from bothways.results import Array, Estimate
from bothways.results.discrete import TRACE
from bothways.results.rounding import listed

# Deviances that differ by less than this are equal, as far as refits can tell.
EQUAL = TRACE / 10


def hold_derived(
    fit: DiscreteFit, elements: list[int], values: Array
) -> tuple[Estimate, float, int, bool]:
    """The refit, its deviance, the number of constraints, and whether a value is on a bound."""
    derived = fit.derived
    assert isinstance(derived, DiscreteFit)
    quantities, found = derived.quantities, fit.quantities.found
    names = listed([derived.names[i] for i in elements])
    moves, factor = quantities.continuous[elements], quantities.factor[0, elements]
    count, on_bound = 0, False
    if not moves.any():
        steps = np.column_stack([quantities.along_grid(i) for i in elements])
        deviance = np.where(
            np.isclose(steps, values, 1e-12, 0).all(axis=1), 2 * found.rises, np.inf
        )
        point = found.state.point[[deviance.argmin()]]
    elif ((scale := norm(factor, axis=1)) > 0).all():
        aside = ASIDE * np.outer([0, -1, 1], scale) * (len(elements) == 1)
        deviances, points = quantities.deviances(elements, values + aside, scale)
        deviance, point = deviances[0], points[:1]
        on_bound = bool(np.isinf(deviances).all(axis=1).any())
        count = int(np.linalg.matrix_rank(factor / scale[:, None], tol=1e-8))
    else:
        raise InputError(f"{names} cannot be tested: it is fixed, or has no estimate")
    if np.isinf(deviance).all():
        raise InputError(f"no values of the parameters give {names} that value")
    ties = np.flatnonzero(deviance <= deviance.min() + EQUAL)
    every = fit.quantities.view(np.repeat(point, len(ties), axis=0), ties)
    value = fit.quantities.view(point, deviance.argmin()[None])[0]
    value[np.isnan(fit.value) | (np.ptp(every, axis=0) > 0) & moves.any()] = np.nan
    cov = np.full((len(value), len(value)), np.nan)
    refit = Estimate(kind="mle", names=fit.names, value=value, cov=cov, interval_kind="Wald")
    return refit, float(deviance.min()), count, on_bound


def least_deviances(quantities: Quantities, elements: list[int], values: list[float]) -> Array:
    """For each of a stack of data sets, twice the rise of the best cost with `elements` held."""
    found = quantities.found
    rows, deviances = np.flatnonzero(np.isfinite(found.rises)), np.full(len(found.state), np.inf)
    if quantities.continuous[elements].any():
        scale = np.nanmedian(norm(quantities.factor[:, elements], axis=2), axis=0)
        targets, each = np.tile(values, (len(rows), 1)), np.arange(len(rows))
        peak = quantities.peak(rows)
        deviances[rows] = held_deviance(peak, quantities.view, elements, targets, scale, each)[0]
    else:
        steps = quantities.view(found.state.point[rows], rows)[:, elements]
        rows = rows[np.isclose(steps, values, 1e-12, 0).all(axis=1)]
        deviances[rows] = 2 * found.rises[rows]
    return np.asarray(deviances.reshape(found.costs.shape).min(axis=1))

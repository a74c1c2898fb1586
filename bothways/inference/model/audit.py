"""Holding the compiled density to PyMC's own, so that the model fitted is the user's."""

from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.inference.compile.mapping import split
from bothways.inference.compile.structure import Variable
from bothways.inference.model.density import WEIGHTS, Density, Target
from bothways.inference.model.reference import Interpreter
from bothways.results import Array
from bothways.validate.arrays import EPSILON

# Differences this small, in the log density and as a share of it, need no explanation.
ABSOLUTE, RELATIVE = 1e-6, 1e-8
# A larger one must be within so many times the spread that rounding gives in so many trials.
ROUNDING_MARGIN, ROUNDING_TRIALS = 30, 10
# Past this size, or its inverse, powers overflow, and equal formulae no longer agree.
EXTREME = 1e100
JITTERS = 3  # enough that they are unlikely all to agree by chance
# A false peak is moved by more than this in ln p, and so many times more than an ordinary point.
MOST_JITTER, FAR_MORE = 0.1, 100.0


class AuditError(InputError):
    """The compiled log density is not the model's."""


def model_logp(density: Density, values: Array) -> Array:
    """PyMC's own log density of `density.target`, at values (m, p) of the user's parameters.

    There is no Jacobian. It is −inf outside the support, the prior's too, and NaN if undefined.
    """
    reference = density.graphs.parts.reference
    logp = np.empty(len(values))
    for i, point in enumerate(values):
        given = _given(density, point)
        logp[i] = _combined(density.target, reference(given))
        if not np.isfinite(logp[i]):
            logp[i] = _combined(density.target, reference(given, stabilised=True))
    return logp


def audit(density: Density, points: Array) -> None:
    """Refuse the model if, at any of these coordinates (m, k), the kernel is not PyMC's density.

    Of a stack of data sets, pass `density.single(row)`.
    """
    if density.is_marginal:
        return  # its joint density was audited when it was made
    points = density.in_sight(points)
    if density.target not in ("mle", "map"):
        # The same kernel, weighted so as to leave out the transforms' Jacobian.
        density = density.of("map")
    reference = density.graphs.parts.reference
    compiled = -density(points)[0]
    for point, values, logp in zip(points, density.parameters(points), compiled, strict=True):
        given = _given(density, values)
        if _close(logp, _combined(density.target, reference(given))):
            continue
        if _is_extreme(density, values) or _within_rounding(density, point, logp, reference.plain):
            continue
        if not _within_rounding(density, point, logp, reference.stabilised):
            own = _combined(density.target, reference(given, stabilised=True))
            raise AuditError(_mismatch(density, values, logp, own))


def is_lost_in_rounding(density: Density, values: Array, ordinary: Array) -> bool:
    """Whether rounding moves PyMC's ln p much at these values, and far less at `ordinary` ones.

    A test for equality, as in a censored density, is upset by rounding wherever it is tried.
    """

    def jitter(point: Array) -> float:
        run, rng = density.graphs.parts.reference.plain, np.random.default_rng(0)
        logs = [run(_given(density, point), rng)[:-1].sum() for _ in range(JITTERS)]
        # A step across a wall is no loss of digits.
        return float(np.ptp(logs)) if np.isfinite(logs).all() else 0.0

    return (own := jitter(values)) > MOST_JITTER and own > FAR_MORE * jitter(ordinary)


def _given(density: Density, values: Array) -> dict[Variable, Any]:
    parameters = density.graphs.parts.reference.parameters
    own = split(parameters, density.parameters.shapes, np.asarray(values, dtype=float))
    return {**density.data, **own}


def _combined(target: Target, terms: Array) -> float:
    likelihood, prior, imputed, stand_in, outside = map(float, terms)
    if outside == 1:
        return -np.inf
    with_prior, is_integrated, with_likelihood = WEIGHTS[target]
    logp = prior if with_prior or is_integrated else 0.0
    logp += imputed if is_integrated else stand_in
    return logp + likelihood if with_likelihood else logp


def _is_number(logp: Any) -> Any:
    return np.abs(logp) < EXTREME


def _close(compiled: float, own: float) -> bool:
    if _is_number(compiled) and _is_number(own):
        return abs(compiled - own) <= ABSOLUTE + RELATIVE * abs(own)
    return not _is_number(compiled) and not _is_number(own)


def _is_extreme(density: Density, values: Array) -> bool:
    """Then the values no longer say where the point is: many coordinates round to one bound."""
    sizes = np.abs(values[values != 0])
    if not ((sizes > 1 / EXTREME) & (sizes < EXTREME)).all():
        return True
    return not np.isfinite(density.coordinates(values[None])).all()


def _within_rounding(density: Density, point: Array, compiled: float, run: Interpreter) -> bool:
    rng = np.random.default_rng(0)
    # A transform rounds too: between bounds of ±1e10, a value near 1 moves in steps of 2e-6.
    step = 4 * EPSILON * np.maximum(np.abs(point), density.logarithmic)
    nearby = point + step * rng.uniform(-1, 1, (ROUNDING_TRIALS, len(point)))
    exact, *rounded = (_given(density, v) for v in density.parameters(np.vstack([point, nearby])))
    try:
        trials = [run(exact), *(run(given, rng) for given in rounded)]
    except InputError:
        return not _is_number(compiled)
    logps = np.array([_combined(density.target, terms) for terms in trials])
    numbers = _is_number(logps)
    if _close(compiled, logps[0]) or numbers.any() != numbers.all():
        return True  # in the second case the point is within rounding of a bound
    return bool(numbers.all() and abs(compiled - logps[0]) <= ROUNDING_MARGIN * np.ptp(logps))


def _mismatch(density: Density, values: Array, compiled: float, own: float) -> str:
    pairs = zip(density.parameters.names[:8], values, strict=False)
    where = ", ".join(f"{name} = {value:.6g}" for name, value in pairs)
    return (
        f"at {where} the model's log density is {own:.10g}, but compiled it is {compiled:.10g}, so "
        "no result can be trusted. A custom Op may give different answers from call to call, or "
        "in Numba than in Python. If the model has none, please report it, and use pm.sample"
    )

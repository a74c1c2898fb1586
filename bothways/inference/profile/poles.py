"""The profile interval of a quotient whose denominator may be zero, which runs through infinity.

Holding N/D at r is holding N − r·D at zero, as Fieller did. That is smooth on both sides of the
pole, so the deviance can be followed round the whole line, as an angle.
"""

from typing import Any

import numpy as np

from bothways.inference.model.density import Mask, Rows, View
from bothways.inference.optimise.state import norm
from bothways.inference.profile.curves import deviance_of_quotient
from bothways.inference.profile.intervals import Peak, normals, spans_pole
from bothways.results import Array
from bothways.results.optimum import ZERO

ANGLES = np.linspace(-np.pi / 2, np.pi / 2, 13)
# In radians: the highest deviance is found to the square of the first, and the ends to the second.
TOP_TOLERANCE, END_TOLERANCE = 1e-3, 1e-12


def past_poles(peak: Peak, view: View, ends: Array, z: float, which: Rows) -> Array:
    """`ends` (problems, len(which), 2), with any branch beyond a pole: then low > high."""
    unbounded = ~np.isfinite(ends).all(axis=2)
    if not unbounded.any() or (pair := view.fractions) is None:
        return ends
    ends, tried = ends.copy(), np.flatnonzero(unbounded.any(axis=0))
    with np.errstate(all="ignore"):
        problems, column = np.nonzero(unbounded[:, tried] & spans_pole(peak, view, z, which[tried]))
        if len(problems):
            ends[problems, tried[column]] = _all_but(peak, pair, problems, which[tried[column]], z)
    return ends


def zeros_of(peak: Peak, view: View, which: Rows) -> Mask:
    """Two rows: which of these elements have a numerator of zero, and which a denominator."""
    if (pair := view.fractions) is None:
        return np.zeros((2, len(which)), dtype=bool)
    values, errors = _both(peak, pair, np.zeros(len(which), dtype=np.intp), which)
    return np.asarray(np.abs(values) <= ZERO * norm(errors, axis=2))


def _both(peak: Peak, pair: View, problems: Rows, elements: Rows) -> tuple[Array, Array]:
    """The numerators and the denominators at the optimum, and their `normals`."""
    places = np.array([elements, len(pair.names) // 2 + elements])
    values = pair(peak.state.point, peak.state.rows)[problems, places]
    alone = np.arange(len(pair.names)) == places[..., None]
    return values, np.array([normals(peak, pair, problems, 1.0 * own) for own in alone])


def _all_but(peak: Peak, pair: View, problems: Rows, elements: Rows, z: float) -> Array:
    """Rows of (low, high), round the gap that has the highest deviance; or the whole line."""
    from scipy.optimize.elementwise import find_minimum, find_root

    (above, below), (of_above, of_below) = _both(peak, pair, problems, elements)
    # About this centre and on this scale, a Gaussian's deviance is no sharper than a sine's square.
    centre = np.vecdot(of_above, of_below) / np.vecdot(of_below, of_below)
    rest = norm(of_above - centre[:, None] * of_below, axis=1)
    scale = np.hypot(rest, above - centre * below) / norm(of_below, axis=1)

    def room(angle: Array, rows: Any) -> Array:
        """Positive inside the interval."""
        own, shape = np.broadcast_to(rows, angle.shape).astype(int).ravel(), angle.shape
        values = centre[own] + scale[own] * np.tan(angle.ravel())
        deviance = deviance_of_quotient(peak, pair, problems[own], elements[own], values)[0]
        return np.asarray(np.arctan(z - np.sqrt(deviance)).reshape(shape))

    every = np.arange(len(problems))
    rooms = room(np.tile(ANGLES, (len(every), 1)), every[:, None])
    top, least = ANGLES[rooms.argmin(axis=1)], rooms.min(axis=1)
    if len(shallow := np.flatnonzero(least >= 0)):
        bracket = top[shallow] + np.diff(ANGLES)[0] * np.array([[-1], [0], [1]])
        found = find_minimum(room, bracket, args=(shallow,), tolerances={"xatol": TOP_TOLERANCE})
        top[shallow], least[shallow] = np.arctan(np.tan(found.x)), found.f_x
    ends = np.tile([-np.inf, np.inf], (len(every), 1))
    if len(gap := np.flatnonzero(least < 0)):
        inside = np.where(rooms[gap] > 0, ANGLES - top[gap, None], np.nan)
        after = np.fmin.reduce(np.where(inside > 0, inside, np.nan), axis=1)
        before = np.fmax.reduce(np.where(inside < 0, inside, np.nan), axis=1)
        bracket = top[gap] + np.array([[0 * after, before], [after, 0 * before]])
        angles = find_root(room, bracket, args=(gap,), tolerances={"xatol": END_TOLERANCE}).x
        ends[gap] = (centre[gap] + scale[gap] * np.tan(angles)).T
    return ends

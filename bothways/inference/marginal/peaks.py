"""Where a marginal likelihood may have a second peak. Each value is dear, and so is a search.

If the joint cost is convex in the coefficients, so is its integral (Prékopa 1973), and then only
the scales can lead to another peak. A frequency or a decay rate bends the joint cost the other way.
"""

import numpy as np

from bothways.inference.model.density import Density, Mask
from bothways.results import Array

# Where convexity is tried: in sd along a coefficient, and in the logarithm of a scale.
IN_SD = np.r_[-np.exp2(np.arange(12.0, -1, -1)), np.exp2(np.arange(13.0))]
IN_LOGARITHM = np.sinh(np.linspace(-2.5, 2.5, len(IN_SD)))
SLANTING_LINES = 6
# As a share of the cost, which is far above its rounding and far below a dent that matters.
DENT = 1e-9
# Where a second peak is looked for, in the logarithm of each scale, and the largest error in that
# at which the look is trusted.
BELOW, ABOVE, WELL_FIXED = (-8.0, -4.0, -2.0, -1.0), (1.5, 3.5), 0.3


def is_convex(marginal: Density, joint: Density, mode: Array, outer: Mask, sd: Array) -> bool:
    """Along each outer axis through the `mode`, and slanting ones among the coefficients.

    A scale may be so in its logarithm, as noise is, or in itself, as the spread of effects is.
    """
    scales, size = marginal.logarithmic, marginal.size
    if len(marginal.parameters.names) != size:
        return False
    plain = np.where(scales, 0, sd)
    slanting = np.random.default_rng(0).standard_normal((SLANTING_LINES, size)) * plain
    lines = np.vstack(
        [np.diag(np.where(scales, sd > 0, sd)), slanting[: SLANTING_LINES * plain.any()]]
    )
    is_scale = np.append(scales, np.zeros(len(lines) - size, dtype=bool))
    shifts = np.where(is_scale[:, None], IN_LOGARITHM, IN_SD)
    points = mode[outer] + shifts[..., None] * lines[:, None]
    cost, whole = np.empty(shifts.shape), np.tile(mode, (len(IN_SD), 1))
    for i, line in enumerate(points):
        whole[:, outer] = line
        cost[i] = joint(whole)[0]
    if (dented := np.flatnonzero(_has_dent(shifts, cost))).size and is_scale[dented].all():
        values = marginal.parameters(np.vstack(points[dented])).reshape(points[dented].shape)
        return not _has_dent(values[np.arange(len(dented)), :, dented], cost[dented]).any()
    return not dented.size


def _has_dent(x: Array, cost: Array) -> Mask:
    """For each row, whether a point lies above the chord between its neighbours."""
    share = (x[:, 1:-1] - x[:, :-2]) / (x[:, 2:] - x[:, :-2])
    chord = (1 - share) * cost[:, :-2] + share * cost[:, 2:]
    middle = np.where(np.isfinite(cost[:, 1:-1]), cost[:, 1:-1], np.nan)
    return np.asarray((middle - chord > DENT * (1 + np.abs(chord))).any(axis=1))


def only_worsens(marginal: Density, point: Array, sd: Array, linear: Mask) -> bool:
    """Whether the scales are well fixed, and the fit only worsens along each.

    The cost is a parabola in the `linear` coordinates, so one step takes them to their best.
    """
    scales, size = marginal.logarithmic, marginal.size
    if (sd[scales] > WELL_FIXED).any():
        return False
    shifts = np.multiply.outer([*BELOW, 0, *ABOVE], np.eye(size)[scales & (sd > 0)])
    probes = np.vstack([0 * sd, np.diag(sd)[linear & (sd > 0)]])
    points = point + shifts[:, :, None] + probes
    cost, slope = marginal(points.reshape(-1, size))
    along = slope.reshape(points.shape) @ probes[1:].T
    first = along[:, :, 0]
    steps = np.linalg.pinv(np.nan_to_num(along[:, :, 1:] - along[:, :, :1])) @ first[..., None]
    best = cost.reshape(points.shape[:3])[..., 0] - np.vecdot(steps[..., 0], first) / 2
    rises = np.diff(best, axis=0)
    return bool((rises[: len(BELOW)] < 0).all() and (rises[len(BELOW) :] > 0).all())

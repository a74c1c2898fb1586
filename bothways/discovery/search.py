"""The ranges of the outer parameters, and places to look for their mass that the model suggests."""

import itertools

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.traversal import toposort
from pytensor.tensor.subtensor import AdvancedSubtensor

from bothways.discovery import terms
from bothways.discovery.density import ModelDensity
from bothways.inference import Graphs, Rows, Variable, constant_of, once
from bothways.results import Array
from bothways.solvers.quadrature.modes import Peaks
from bothways.solvers.quadrature.space import Space

# A coordinate at which every transform has reached its bound.
ENDLESS = 1e300
# A scan of one parameter has so many points, out to 1e20, and as near as 1e-20 to a bound.
SCAN_POINTS, REACH = 2001, 46.0
MOST_LANDMARKS, MOST_COMBINED, PEAKS_KEPT = 500, 4096, 8
# In ln p: a scan's only peak is the mode if it is no higher than this above it.
SAME_HEIGHT = 0.5
# As the scale of one of these, a parameter cannot make a narrow second mode.
GAUSSIANS = pm.Normal, pm.LogNormal
SMOOTH_PRIORS = (
    *(pm.HalfNormal, pm.HalfCauchy, pm.HalfStudentT, pm.HalfFlat, pm.Exponential),
    *(pm.Gamma, pm.InverseGamma, pm.LogNormal, pm.Uniform),
)


def ranges_of(density: ModelDensity, outer: Rows) -> Array:
    """Rows of (low, high) that hold every value of the continuous parameters at these places."""
    graphs, layout = density.graphs, density.layout
    ranges = np.tile([-np.inf, np.inf], (len(layout.names), 1))
    for rv in graphs.free:
        inside = np.isin(layout.places[rv], outer)
        name, own = terms.transform_name(graphs, rv), layout.places[rv][inside]
        if name is None or not len(own) or terms.has_moving_range(graphs, rv):
            continue
        if name == "log":
            ranges[own, 0] = 0
            continue
        corners = np.tile(density.single.start, (2 ** len(own), 1))
        corners[:, density.axes[rv][inside]] = list(
            itertools.product(*[[-ENDLESS, ENDLESS]] * len(own))
        )
        with np.errstate(all="ignore"):
            values = density.single.parameters(corners)[:, own]
        values = np.where(np.abs(values) >= ENDLESS, np.copysign(np.inf, values), values)
        ranges[own] = np.column_stack([np.nanmin(values, axis=0), np.nanmax(values, axis=0)])
        if name == "circular":
            ranges[own] = -np.pi, np.pi
    return ranges[outer]


def other_peaks(density: ModelDensity, outer: Rows, space: Space, mode: Peaks) -> Array:
    """The peaks of a fine scan along each parameter from `mode`, but for that one, as values.

    The scan takes in the model's own numbers, since a narrow mode is as a rule at one of them.
    """
    plain = density.layout.of(plain_scales(density.graphs))
    found, axes = [np.empty((0, len(outer)))], np.flatnonzero(~np.isin(outer, plain)).tolist()
    numbers = _landmarks(density) if axes else np.empty(0)

    def marks(j: int, most: int) -> Array:
        own = numbers[space.holds(j, numbers)][:most]
        return np.append(space.coordinate(j, own), mode.place[j])

    t = np.sinh(np.linspace(-1, 1, SCAN_POINTS) * np.arcsinh(REACH))
    for j in axes:
        line = np.append(t if space.is_logarithmic[j] else np.sinh(t), marks(j, MOST_LANDMARKS))
        found.append(_peaks(space, mode, {j: line}))
    if len(axes) > 1:
        # A mode may need several of the numbers at once, and lie on none of those lines.
        most = round(MOST_COMBINED ** (1 / len(axes)))
        found.append(_peaks(space, mode, {j: marks(j, most) for j in axes}))
    return space.values(np.vstack(found))


def _peaks(space: Space, mode: Peaks, lines: dict[int, Array]) -> Array:
    """Of the grid of `lines` through the mode, in coordinates. A level stretch counts once."""
    grid = np.stack(np.meshgrid(*map(np.unique, lines.values()), indexing="ij"), axis=-1)
    places = np.tile(mode.place, (*grid.shape[:-1], 1))
    places[..., list(lines)] = grid
    heights = np.fmax(space(places), -np.inf)
    is_peak = np.isfinite(heights)
    for axis in range(heights.ndim):
        steps = np.diff(heights, axis=axis, prepend=-np.inf, append=-np.inf)
        is_peak &= (np.delete(steps, -1, axis) > 0) & (np.delete(steps, 0, axis) <= 0)
    if is_peak.sum() == 1 and heights.max() < mode.height + SAME_HEIGHT:
        is_peak[...] = False
    return np.asarray(places[is_peak][np.argsort(-heights[is_peak])[:PEAKS_KEPT]])


def _landmarks(density: ModelDensity) -> Array:
    """The model's numbers, each once, those of the shortest arrays first."""
    arrays = sorted(density.single.data_arrays, key=np.size)
    numbers = np.concatenate([[0], *(array.ravel()[:MOST_LANDMARKS] for array in arrays)])
    numbers = numbers[np.sort(np.unique(numbers, return_index=True)[1])]
    return np.asarray(numbers[np.isfinite(numbers)][:MOST_LANDMARKS])


@once
def plain_scales(graphs: Graphs) -> list[Variable]:
    """Variables with a smooth prior, that are used as the sd of Gaussians and as nothing else.

    One that multiplies a Gaussian of mean zero is such an sd too, in the non-centred form.
    """
    parts = graphs.parts
    plain = {rv for rv in parts.free if isinstance(rv.owner.op, SMOOTH_PRIORS)}
    owners = {rv: rv for rv in plain}
    noises = {
        rv
        for rv in parts.free
        if isinstance(rv.owner.op, pm.Normal) and constant_of(rv.owner.inputs[-2]) == 0
    }
    for node in toposort([*parts.values, *parts.priors, *parts.likelihoods]):
        used = [owners.get(variable) for variable in node.inputs]
        if getattr(node.op, "is_left_expand_dims", False) and used[0] is not None:
            owners[node.outputs[0]] = used[0]
        elif isinstance(node.op, AdvancedSubtensor) and node.inputs[0] in noises:
            noises.add(node.outputs[0])
        elif isinstance(node.op, GAUSSIANS):
            plain -= set(used[:-1])
        elif not (node.op == pt.mul and len(used) == 2 and not noises.isdisjoint(node.inputs)):
            plain -= set(used)
    return [rv for rv in parts.free if rv in plain]

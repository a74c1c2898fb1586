"""A curve's misfit with each phase taken in the middle of the data.

There a change of frequency leaves the phase alone, even when x is Unix time.
"""

import numpy as np

from bothways.formula.curve import Curve
from bothways.formula.numeric import linearise, value_of
from bothways.formula.roles import Phase, phases
from bothways.formula.surface import ProjectedSurface
from bothways.formula.tree import Call, linear_among, names_in, substitute

type ByName = dict[str, float]


def centred_surface(curve: Curve) -> tuple[ProjectedSurface, dict[str, Phase]]:
    """The surface, and the parameters whose meaning differs on it. It ignores correlations."""
    unbounded = [name for name in curve.names if curve.priors[name].support[0] == -np.inf]
    moved, tree = phases(curve.tree, curve.columns, unbounded), curve.tree
    for name, phase in moved.items():
        turned = substitute(Call("-", (phase.angle, phase.middle)), {name: 0.0})
        tree = substitute(tree, {phase.angle: Call("+", (turned, name))})
    sd = curve.rough_sd
    surface = ProjectedSurface(
        tree=tree,
        columns=curve.columns,
        y=curve.y,
        weight=1 / sd / (np.abs(curve.y / sd).max() or 1.0),
        names=curve.names,
        linear=np.isin(curve.names, linear_among(tree, curve.names)),
        bounds=curve.bounds,
    )
    return surface, moved


def at_the_middle(values: ByName, moved: dict[str, Phase]) -> ByName:
    """`values` on the centred surface. A phase is dropped if its frequency is not among them."""
    centred = {name: value for name, value in values.items() if name not in moved}
    for name, phase in moved.items():
        if all(needed in values for needed in names_in(phase.middle)):
            centred[name] = float(value_of(phase.middle, values))
    return centred


def as_written(values: ByName, moved: dict[str, Phase], near: ByName) -> ByName:
    """Undo `at_the_middle`, choosing for each phase the turn nearest to `near`, or else to zero."""
    written = dict(values)
    for name, phase in moved.items():
        anchor = near.get(name, 0.0)
        angle, slope = linearise(phase.middle, values | {name: np.float64(anchor)}, [name], ())
        turn = (values[name] - angle + np.pi) % (2 * np.pi) - np.pi
        written[name] = float(anchor + turn / slope[0])
    return written

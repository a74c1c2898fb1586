"""A curve's misfit with each phase taken in the middle of the data.

There a change of frequency leaves the phase alone, even when x is Unix time.
"""

from dataclasses import dataclass

import numpy as np

from bothways.formula.curve import Curve
from bothways.formula.numeric import linearise, value_of
from bothways.formula.roles import Phase, locations, phases
from bothways.formula.surface import ProjectedSurface
from bothways.formula.tree import Call, Tree, linear_among, names_in, substitute
from bothways.results import Array

type ByName = dict[str, float]


@dataclass(frozen=True, eq=False, kw_only=True)
class CentredSurface(ProjectedSurface):
    """`phases` are the parameters that mean something else here than in the `written` tree."""

    phases: dict[str, Phase]
    written: Tree

    @classmethod
    def of(cls, curve: Curve) -> "CentredSurface":
        """It ignores correlations."""
        unbounded = [name for name in curve.names if curve.priors[name].support[0] == -np.inf]
        moved, tree = phases(curve.tree, curve.columns, unbounded), curve.tree
        for name, phase in moved.items():
            turned = substitute(Call("-", (phase.angle, phase.middle)), {name: 0.0})
            tree = substitute(tree, {phase.angle: Call("+", (turned, name))})
        sd = curve.rough_sd
        return cls(
            tree=tree,
            columns=curve.columns,
            y=curve.y,
            weight=1 / sd / (np.abs(curve.y / sd).max() or 1.0),
            names=curve.names,
            linear=np.isin(curve.names, linear_among(tree, curve.names)),
            bounds=curve.bounds,
            phases=moved,
            written=curve.tree,
        )

    @property
    def zero_angles(self) -> ByName:
        """For each phase that is an angle, and not a time such as the t0 of sin(w*(t - t0))."""
        times = locations(self.written, self.columns) if self.phases else {}
        return dict.fromkeys(self.phases.keys() - times.keys(), 0.0)

    def point_of(self, values: ByName) -> Array:
        """NaN for what is not among `values`, and for a phase whose frequency is not."""
        centred = {name: value for name, value in values.items() if name not in self.phases}
        for name, phase in self.phases.items():
            if all(needed in values for needed in names_in(phase.middle)):
                centred[name] = float(value_of(phase.middle, values))
        return np.array([centred.get(name, np.nan) for name in self.names])

    def as_written(self, point: Array, near: ByName) -> ByName:
        """Undo `point_of`, choosing for each phase the turn nearest to `near`, or else to zero."""
        values = dict(zip(self.names, map(float, point), strict=True))
        written = dict(values)
        for name, phase in self.phases.items():
            anchor = near.get(name, 0.0)
            angle, slope = linearise(phase.middle, values | {name: np.float64(anchor)}, [name], ())
            turn = (values[name] - angle + np.pi) % (2 * np.pi) - np.pi
            written[name] = float(anchor + turn / slope[0])
        return written

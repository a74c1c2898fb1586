"""What a marginal likelihood needs of a model and its data, worked out once."""

from collections.abc import Collection, Hashable
from copy import copy
from dataclasses import replace

import numpy as np
from pytensor.graph.traversal import ancestors

from bothways.errors import InputError
from bothways.inference.compile.mapping import split
from bothways.inference.compile.snapshot import digest
from bothways.inference.compile.structure import Variable
from bothways.inference.marginal.integrals import (
    Laplace,
    integral_over,
    require_few_that_sum_to_zero,
)
from bothways.inference.marginal.joint import Joint
from bothways.inference.model.audit import AuditError
from bothways.inference.model.density import NUDGES, Density
from bothways.inference.model.graphs import Graphs
from bothways.inference.model.parts import Parts
from bothways.inference.model.reference import Interpreter

# In the log density, and as a share of it. A wrong transform would be out by far more.
AUDIT_TOLERANCE = 1e-5


def structure_of(density: Density, names: Collection[str]) -> tuple[Graphs, Laplace]:
    """The graphs of the outer parameters, and the integral over the variables `names`."""
    joint = density.graphs
    assert isinstance(joint, Joint)

    def build() -> Laplace:
        require_few_that_sum_to_zero(joint, density.shapes)
        _audit(joint, density)
        mask = np.array([rv.name in names for rv in joint.free])[density.owners]
        return integral_over(density, mask, joint.dependence(density))

    design = design_of(density, joint.kernel.data)
    graphs = joint.known.get(frozenset(names), lambda: _outer_graphs(joint, names))
    integral: Laplace = joint.known.get((frozenset(names), design), build)
    return graphs, replace(integral, joint=density)


def design_of(density: Density, roots: Collection[Variable]) -> Hashable:
    """What a pattern of dependence rests on: the data among `roots`, but for the readings."""
    observed = set(density.graphs.observed.values())
    arrays = {v: np.asarray(density.data[v]) for v in roots if v in density.data}
    own = [array.shape if v in observed else digest(array) for v, array in arrays.items()]
    return *density.shapes, *own


def depends_on(expression: Variable, variables: Collection[Variable], parts: Parts) -> bool:
    return not set(variables).isdisjoint(ancestors([expression], parts.values))


def _outer_graphs(joint: Joint, names: Collection[str]) -> Graphs:
    """Of a model that has only the other parameters, for their coordinates and views."""
    whole, parts = joint.parts, copy(joint.parts)
    inner = [rv for rv in whole.free if rv.name in names]
    values = {whole.values[rv] for rv in inner}
    parts.free = parts.parameters = [rv for rv in whole.free if rv not in inner]
    if not parts.free:
        raise InputError(
            "every parameter would be integrated out, and none left to estimate: leave one out "
            "of integrate, or leave out reml if the model has no variance to estimate"
        )
    parts.deterministics = [v for v in whole.deterministics if not depends_on(v, inner, whole)]
    parts.margins = {
        m: own for m, own in whole.margins.items() if values.isdisjoint(ancestors([m]))
    }
    parts.corners = whole.corners
    graphs = Graphs(parts, {rv.name: joint.transforms[rv] for rv in parts.free})
    if not values.isdisjoint(graphs.mapped(parts.free).values.inputs):
        raise InputError(
            "the range of a parameter depends on a variable that is integrated out: integrate "
            "both, or pass integrate=[]"
        )
    return graphs


def _audit(joint: Joint, density: Density) -> None:
    """Hold the compiled density, in its own coordinates, to PyMC's in the model's variables."""
    point = density.start + NUDGES[0] * (1 + np.arange(density.size) / density.size)
    given = density.data | split(joint.coordinates, density.shapes, point)
    (own,) = joint.known.get("written", lambda: Interpreter([joint.as_written()]))(given)
    compiled = -density(point[None])[0][0]
    if np.inf > abs(float(compiled) - float(own)) > AUDIT_TOLERANCE * (1 + abs(own)):
        raise AuditError(
            f"near the start the model's log density is {own:.10g}, but compiled it is "
            f"{compiled:.10g}, so no result can be trusted. A custom Op may give different answers "
            "in Numba than in Python. If the model has none, please report it, and use pm.sample"
        )

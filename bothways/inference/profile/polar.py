"""Deterministics that are the length √(x² + y²) or the angle arctan2(y, x) of a point.

Neither has a slope at the origin, and an angle jumps by 2π. So both are profiled through x and y.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.compile.ops import ViewOp
from pytensor.graph.traversal import ancestors
from pytensor.tensor.subtensor import Subtensor

from bothways.inference.compile.structure import Variable, once
from bothways.inference.model.density import Density, Mask, Rows, View
from bothways.inference.model.parts import Parts
from bothways.inference.model.support import constant_of, op_of
from bothways.inference.optimise.state import State, norm
from bothways.inference.profile.curves import held_deviance
from bothways.inference.profile.intervals import Peak
from bothways.results import Array
from bothways.results.optimum import AT_THE_ORIGIN

# In half-widths of a Wald interval: a region is taken not to reach an origin this far away.
OUT_OF_REACH = 5.0


class Point(NamedTuple):
    """An angle is `turn` + arctan2(y, x). Each part has the Deterministic's shape."""

    x: Variable
    y: Variable
    turn: Variable
    is_angle: bool


def view_near(density: Density, state: State, variables: Sequence[Variable]) -> View:
    """With each angle's jump moved to the far side from its data set's optimum in `state`."""
    is_polar = any(_points(density.graphs.parts, *variables))
    return PolarView(density, state, variables) if is_polar else density.view(variables)


def lengths_and_angles(view: View) -> tuple[Mask, Mask]:
    """Which of its elements are each."""
    points = _points(view.density.graphs.parts, *view.variables)
    kinds = [(bool(own and not own.is_angle), bool(own and own.is_angle)) for own in points]
    lengths, angles = np.repeat(kinds, [math.prod(shape) for shape in view.shapes], axis=0).T
    return lengths, angles


class PolarView(View):
    """`plane` has every element, with x in the `places` of the polar ones, and then their y."""

    def __init__(self, density: Density, state: State, variables: Sequence[Variable]) -> None:
        super().__init__(density, variables)
        points = _points(density.graphs.parts, *variables)
        self.state, polar = state, [own for own in points if own]
        xs = [own.x if own else v for v, own in zip(self.variables, points, strict=True)]
        self.plane = density.view([*xs, *(own.y for own in polar)])
        is_length, self.is_angle = lengths_and_angles(self)
        self.places = np.flatnonzero(is_length | self.is_angle)
        self.ys = len(is_length) + np.arange(len(self.places))
        self.turn = density.view([own.turn for own in polar])(state.point, state.rows)[0]
        self.best = self._complex(self.plane(state.point, state.rows))
        self._problem = np.zeros(density.count, dtype=np.intp)
        self._problem[state.rows] = np.arange(len(state))

    def __reduce__(self) -> tuple[Any, ...]:
        return PolarView, (self.density, self.state, self.variables)

    def __call__(self, points: Array, rows: Rows | None = None) -> Array:
        values = self.plane(points, rows)
        point = self._complex(values)
        ahead = np.angle(self.best[0 if rows is None else self._problem[rows]])
        angle = self.turn + ahead + np.angle(point * np.exp(-1j * ahead))
        values[:, self.places] = np.where(self.is_angle[self.places], angle, np.abs(point))
        return values[:, : self.ys[0]]

    def factor(self, points: Array, bases: Array, rows: Rows | None = None) -> Array:
        factor, slope = self.plane.factor(points, bases, rows), self._slope(points, rows)[..., None]
        factor[:, self.places] = (slope.conj() * self._complex(factor)).real
        return factor[:, : self.ys[0]]

    def gradient(self, points: Array, weights: Array, rows: Rows | None = None) -> Array:
        pull = weights[:, self.places] * self._slope(points, rows)
        weights = np.hstack([weights, pull.imag])
        weights[:, self.places] = pull.real
        return self.plane.gradient(points, weights, rows)

    def within(self, errors: float) -> Mask:
        """(optima, elements): whose point is within so many errors of the origin."""
        near = np.zeros((len(self.state), len(self.is_angle)), dtype=bool)
        near[:, self.places] = np.abs(self.best) <= errors * self._errors()
        return near

    def at_origin(self) -> tuple[Mask, Mask]:
        """The lengths that are zero, and the angles that are then without meaning."""
        is_zero = self.within(AT_THE_ORIGIN)[0]
        return is_zero & ~self.is_angle, is_zero & self.is_angle

    def round_origin(self, peak: Peak, z: float, which: Rows, centred: bool = False) -> Array:
        """(optima, len(which), 2): the ends that the origin settles, and otherwise NaN.

        A region that holds the origin holds a length of 0 and every angle. That circle is the
        angle's own range, or if `centred` the one about its estimate.
        """
        near, errors = self.within(OUT_OF_REACH * z)[:, which], self._errors()
        ends = np.full((*near.shape, 2), np.nan)
        middle = self.turn + centred * np.angle(self.best)
        for column in np.flatnonzero(near.any(axis=0)):
            i, tried = np.searchsorted(self.places, which[column]), np.flatnonzero(near[:, column])
            held = [self.places[i], self.ys[i]], np.zeros((len(tried), 2)), errors[tried, i, None]
            inside = tried[held_deviance(peak, self.plane, *held, tried)[0] < z * z]
            whole = middle[inside, i, None] + np.array([-np.pi, np.pi])
            ends[inside, column] = whole if self.is_angle[which[column]] else (0, np.nan)
        return ends

    def _complex(self, values: Array) -> Any:
        return values[:, self.places] + 1j * values[:, self.ys]

    def _slope(self, points: Array, rows: Rows | None) -> Any:
        """∂/∂x + j·∂/∂y. At the origin any direction serves."""
        point = self._complex(self.plane(points, rows))
        outward, length = np.exp(1j * np.angle(point)), np.where(point == 0, 1, np.abs(point))
        return np.where(self.is_angle[self.places], 1j * outward / length, outward)

    def _errors(self) -> Array:
        sd = norm(self.plane.factor(self.state.point, self.state.basis, self.state.rows), axis=2)
        return np.asarray(np.maximum(sd[:, self.places], sd[:, self.ys]))


@once
def _points(parts: Parts, *variables: Variable) -> list[Point | None]:
    return [_as_point(own, parts) for own in variables]


def _as_point(variable: Variable, parts: Parts) -> Point | None:
    inner, turn = _unwrapped(variable), pt.zeros((), "float64")
    if inner.owner and isinstance(inner.owner.op, Subtensor):
        whole, *indices = inner.owner.inputs
        if (point := _as_point(whole, parts)) is None:
            return None
        x, y, turn = (inner.owner.op(own, *indices) for own in point[:3])
        return Point(x, y, turn, point.is_angle)
    if isinstance(op_of(inner), ps.Add) and len(terms := inner.owner.inputs) == 2:
        inner, turn = terms[::-1] if isinstance(op_of(_unwrapped(terms[1])), ps.ArcTan2) else terms
        inner = _unwrapped(inner)
        is_fixed = set(parts.parameters).isdisjoint(ancestors([turn]))
        if not (is_fixed and isinstance(op_of(inner), ps.ArcTan2)):
            return None
    if is_angle := isinstance(op_of(inner), ps.ArcTan2):
        y, x = inner.owner.inputs
    elif isinstance(op_of(inner), ps.Sqrt) and len(bases := _squared(inner.owner.inputs[0])) == 2:
        x, y = bases
    else:
        return None
    x, y, turn = (own.astype("float64") for own in pt.broadcast_arrays(x, y, turn))
    return Point(x, y, turn, is_angle)


def _squared(total: Variable) -> list[Variable]:
    """What is squared in each term of a sum; nothing, unless all are squares."""
    terms = total.owner.inputs if isinstance(op_of(total), ps.Add) else []
    return [term.owner.inputs[0] for term in terms] if all(map(_is_square, terms)) else []


def _is_square(term: Variable) -> bool:
    if isinstance(op_of(term), ps.Pow):
        return bool(constant_of(term.owner.inputs[1]) == 2)
    return isinstance(op_of(term), ps.Sqr)


def _unwrapped(variable: Variable) -> Variable:
    while isinstance(op_of(variable), ViewOp | ps.Identity):
        variable = variable.owner.inputs[0]
    return variable

"""What a graph proves about its structure: which parameters meet, and to what degree.

Both are upper bounds, element by element, that hold at every value of the parameters. So a model
may have a structure that is not found here, but never lacks one that is.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pytensor.scalar as ps
from numpy.typing import NDArray
from pytensor.compile.builders import OpFromGraph
from pytensor.graph.traversal import toposort
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor.basic import Alloc, MakeVector, ScalarFromTensor
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.math import Sum
from pytensor.tensor.shape import Shape, Shape_i
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from bothways.inference.compile.precision import substituted
from bothways.inference.compile.snapshot import Variable, copy_of
from bothways.inference.compile.structure import COMPILING, Recent, moved_by
from bothways.inference.model.links import ADDING, NONLINEAR, SELECTING, Link, Trace, links_of
from bothways.inference.model.parts import Parts
from bothways.inference.model.reference import Interpreter
from bothways.inference.model.support import op_of
from bothways.results import Array

type Mask = NDArray[np.bool_]
type Indices = NDArray[np.intp]

GRAPHS_KEPT = 64
ARITHMETIC = Elemwise, CAReduce, DimShuffle, CheckAndRaise, ScalarFromTensor

_known: WeakKeyDictionary[Parts, Recent[tuple[Interpreter, list[int]]]] = WeakKeyDictionary()


class Dependence:
    """How the elements of some arrays, its rows, depend on the parameters' elements.

    The parameters are flat and as written, in the order of an Estimate's `names`. `owners` has
    the index of each one's variable, and `sources` that of the expression that a row belongs to.
    Discrete parameters are not among them: they count as data, at the values given.
    A `mask` marks the parameters that vary, while the others are held at any values.
    """

    def __init__(
        self,
        graph: Interpreter,
        sources: Sequence[int],
        start: Mapping[Variable, Any],
        data: Mapping[Variable, Any],
        observed: set[Variable],
    ) -> None:
        self._outputs = graph.outputs
        sizes = [np.size(value) for value in start.values()]
        self.owners: Indices = np.repeat(np.arange(len(sizes)), sizes)
        self._places = {v: np.flatnonzero(self.owners == i) for i, v in enumerate(start)}
        values = graph.every_value({**data, **start})
        if values is None:
            # With no shapes to go by, each array is one row that holds everything.
            self._sizes = dict.fromkeys(graph.outputs, 1)
            self._links = {
                output: [
                    Link(v, (sparse.csr_array(np.ones((1, size), dtype=bool)),), NONLINEAR)
                    for v, size in zip(start, sizes, strict=True)
                ]
                for output in graph.outputs
                if output not in start
            }
            self._sizes |= dict(zip(start, sizes, strict=True))
        else:
            self._sizes = {variable: np.size(values[variable]) for variable in graph.outputs}
            self._links = _traced(graph, values, set(start), observed)
        self.holds_for_any_observed = values is not None and _only_counts(graph, start, observed)
        # About how many numbers one evaluation computes.
        self.work = sum(np.size(values[variable]) for variable in self._links) if values else 0
        self.sources: Indices = np.repeat(sources, [self._sizes[v] for v in graph.outputs])

    @cached_property
    def pattern(self) -> sparse.csr_array:
        """(rows, parameters): true where the row may change with the parameter."""
        count = len(self.owners)
        identity = sparse.eye_array(count, dtype=bool, format="csr")
        held = {variable: identity[places] for variable, places in self._places.items()}
        for variable, links in self._links.items():
            parts = (reduce(lambda x, stage: stage @ x, k.stages, held[k.source]) for k in links)
            held[variable] = reduce(lambda a, b: a + b, parts)
        rows = [
            held[v] if v in held else sparse.csr_array((self._sizes[v], count), dtype=bool)
            for v in self._outputs
        ]
        return sparse.vstack(rows, format="csr")

    def touched(self, rows: Mask) -> Mask:
        """The parameters in any of these rows of the `pattern`, which this does not build."""
        pieces = np.split(rows, np.cumsum([self._sizes[v] for v in self._outputs])[:-1])
        held: dict[Variable, Any] = {}
        for variable, piece in zip(self._outputs, pieces, strict=True):
            held[variable] = held.get(variable, False) | piece
        for variable, links in reversed(self._links.items()):
            for link in links if np.any(held.get(variable, False)) else ():
                own = reduce(lambda x, stage: x @ stage, link.stages[::-1], held[variable])
                held[link.source] = held.get(link.source, False) | own
        found = np.zeros(len(self.owners), dtype=bool)
        for variable, places in self._places.items():
            found[places] = held.get(variable, False)
        return found

    def degrees(self, mask: Mask) -> Array:
        """Each row's degree as a polynomial; infinite if it is not shown to be one."""
        held: dict[Variable, Array] = {
            v: mask[places].astype(float)
            for v, places in self._places.items()
            if mask[places].any()
        }
        for variable, links in self._links.items():
            if parts := [_degrees(k, held[k.source]) for k in links if k.source in held]:
                held[variable] = reduce(np.add if links[0].is_factor else np.maximum, parts)
        return np.concatenate([held.get(v, np.zeros(self._sizes[v])) for v in self._outputs])

    def is_quadratic(self, mask: Mask) -> bool:
        return bool((self.degrees(mask) <= 2).all())

    def coupling(self, mask: Mask) -> sparse.csr_array:
        """Among the marked parameters, the pairs that meet in a row, as in a Hessian."""
        touched = self.pattern[:, np.flatnonzero(mask)]
        return sparse.csr_array(touched.T @ touched)

    def blocks(self, mask: Mask) -> Indices:
        """For each marked parameter, its number among the sets that share no row."""
        if np.diff(self.pattern.indptr).max(initial=0) == len(mask):
            # One row holds them all, as with a dense design.
            return np.zeros(mask.sum(), dtype=np.intp)
        touched = self.pattern[:, np.flatnonzero(mask)].tocoo()
        # Joining each row's parameters to one of them avoids forming every pair.
        anchors = np.zeros(touched.shape[0], dtype=np.intp)
        anchors[touched.row] = touched.col
        edges = touched.data, (anchors[touched.row], touched.col)
        graph = sparse.csr_array(edges, shape=(touched.shape[1],) * 2)
        return np.asarray(connected_components(graph, directed=False)[1], dtype=np.intp)


def dependence_of(
    parts: Parts,
    data: Mapping[Variable, Any],
    expressions: Sequence[Variable],
    *,
    summands: bool = True,
    at: Mapping[Variable, Any] | None = None,
) -> Dependence:
    """Of expressions in `parts.values`, such as the log densities in `parts.factors`.

    With `summands`, the rows are the terms that add up to each expression's total, and the
    conditions that it checks. Otherwise they are its own elements, in order. Expressions in
    other inputs, such as the coordinates, need a point `at` which those have their shapes.
    """

    def build() -> tuple[Interpreter, list[int]]:
        plain = _inlined(expressions)
        parameters = set(at or (parts.values[rv] for rv in parts.free))
        pieces = [list(_summands(own, parameters)) if summands else [own] for own in plain]
        sources = [i for i, own in enumerate(pieces) for _ in own]
        return Interpreter([piece for own in pieces for piece in own]), sources

    with COMPILING:
        graphs = _known.setdefault(parts, Recent(GRAPHS_KEPT))
    graph, sources = graphs.get((*expressions, summands, *(at or ())), build)
    observed = {parts.values[rv] for rv in (*parts.observed, *parts.discrete)}
    return Dependence(graph, sources, at or parts.start(data), data, observed)


def _traced(
    graph: Interpreter,
    values: Mapping[Variable, Any],
    parameters: set[Variable],
    observed: set[Variable],
) -> dict[Variable, list[Link]]:
    """The links of every variable that moves with the parameters, inputs first."""
    trace = Trace(values, set(parameters), set(graph.roots) - parameters - observed)
    links: dict[Variable, list[Link]] = {}
    # Such as v[v > 0], whose very shape moves.
    ragged: set[Variable] = set()
    for node, step in graph.steps:
        is_ragged = not ragged.isdisjoint(node.inputs)
        is_shape = isinstance(node.op, Shape | Shape_i) and not is_ragged
        if is_shape or trace.settled.issuperset(node.inputs):
            trace.settled.update(node.outputs)
        elif not trace.moving.isdisjoint(node.inputs):
            if is_ragged or _may_change_shape(node, trace.moving):
                ragged.update(node.outputs)
            for output in node.outputs:
                links[output] = links_of(node, output, step, trace, is_known=not is_ragged)
            trace.moving.update(node.outputs)
    return links


def _only_counts(
    graph: Interpreter, parameters: Iterable[Variable], observed: set[Variable]
) -> bool:
    """Whether the observed values are only computed with, and never serve as an index or a size."""
    moving = set(parameters)
    drawn = observed - moving
    for node, _ in graph.steps:
        if isinstance(node.op, Shape | Shape_i):
            continue
        is_drawn = not drawn.isdisjoint(node.inputs)
        if is_drawn and not isinstance(node.op, ARITHMETIC):
            return False
        if not moving.isdisjoint(node.inputs):
            moving.update(node.outputs)
        elif is_drawn:
            drawn.update(node.outputs)
    return True


def _may_change_shape(node: Any, moving: set[Variable]) -> bool:
    if isinstance(node.op, ARITHMETIC):
        return False
    if not any(None in getattr(output.type, "shape", ()) for output in node.outputs):
        return False
    dtypes = [getattr(v, "dtype", "") for v in (*moving.intersection(node.inputs), *node.outputs)]
    return not all(dtype.startswith("float") for dtype in dtypes)


def _degrees(link: Link, degrees: Array) -> Array:
    for stage in link.stages:
        filled = np.flatnonzero(np.diff(stage.indptr))
        highest = np.zeros(stage.shape[0])
        if (degrees == degrees[:1]).all():
            highest[filled] = degrees.max(initial=0)
        else:
            highest[filled] = np.maximum.reduceat(degrees[stage.indices], stage.indptr[filled])
        degrees = highest
    powered = np.zeros(len(degrees))
    np.multiply(link.power, degrees, where=degrees > 0, out=powered)
    return powered


def _summands(total: Variable, parameters: set[Variable]) -> Iterator[Variable]:
    """Arrays of which the sum of `total` is a weighted sum, and conditions that must all hold."""
    moving = moved_by(parameters, [total])
    waiting, seen = [(total, False)], set()
    while waiting:
        variable, is_condition = entry = waiting.pop()
        if variable not in moving or entry in seen:
            continue
        seen.add(entry)
        op, inputs = op_of(variable), variable.owner.inputs if variable.owner else []
        if is_condition:
            if isinstance(op, ps.AND | MakeVector | DimShuffle | ScalarFromTensor):
                waiting += [(own, True) for own in inputs]
            else:
                yield variable
        elif isinstance(op, CheckAndRaise):
            waiting += [(own, i > 0) for i, own in enumerate(inputs)]
        elif _is_linear(variable, [own in moving for own in inputs]):
            waiting += [(own, False) for own in inputs]
        else:
            yield variable


def _is_linear(variable: Variable, moves: list[bool]) -> bool:
    if variable.owner and isinstance(variable.owner.op, CAReduce):
        return isinstance(variable.owner.op, Sum)
    op = op_of(variable)
    if isinstance(op, (*SELECTING, Alloc, ps.TrueDiv)):
        return not any(moves[1:])
    return isinstance(op, ADDING) or (isinstance(op, ps.Mul) and sum(moves) == 1)


def _inlined(outputs: Sequence[Variable]) -> list[Variable]:
    """The same graph, with the nodes inside such as an einsum laid open."""
    twins: dict[Variable, Variable] = {}
    for node in toposort(outputs):
        inputs = [twins.get(variable, variable) for variable in node.inputs]
        if isinstance(node.op, OpFromGraph):
            stand_ins = [variable.type() for variable in inputs]
            opened = _inlined(node.op.fgraph.bind(stand_ins))
            made = substituted(opened, dict(zip(stand_ins, inputs, strict=True)))
        else:
            made = node.outputs if inputs == node.inputs else copy_of(node, inputs).outputs
        twins.update(zip(node.outputs, made, strict=True))
    return [twins.get(output, output) for output in outputs]

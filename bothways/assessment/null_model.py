"""The model that a null hypothesis leaves, with the prior that goes with it.

A parameter that is tested is replaced by its value, and the others keep their priors as written.
A Deterministic is tested by conditioning the prior on its value: one parameter is solved for, and
its prior there, divided by the Deterministic's slope, becomes a weight on the others.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.traversal import graph_inputs
from scipy import special

from bothways.assessment.evidence import NoEvidenceError
from bothways.assessment.rewriting import parameters_in, rewritten
from bothways.inference import (
    Density,
    Evaluator,
    Rows,
    Variable,
    flatten_onto,
    is_elementwise,
    lowered,
    split,
    substituted,
)
from bothways.results import Array
from bothways.results.names import variable_of

# Points at which a Deterministic must be a straight line, on some scale, to this relative error.
TRIALS, STRAIGHT = 200, 1e-7
# Each element that is solved for may double the size of the graph.
MOST_CONDITIONS = 8
LOCATION_AND_SCALE = pm.Normal, pm.StudentT, pm.Laplace, pm.Cauchy, pm.Logistic


class Scale(NamedTuple):
    """A rising function, for arrays and for graphs, and the logarithm of its slope."""

    of: Callable[[Any], Any]
    back: Callable[[Any], Any]
    graph: Callable[[Any], Any]
    graph_back: Callable[[Any], Any]
    log_slope: Callable[[Any], Any]


def _same(x: Any) -> Any:
    return x


PLAIN = Scale(_same, _same, _same, _same, lambda x: 0.0)
SCALES = (
    PLAIN,
    Scale(np.log, np.exp, pt.log, pt.exp, lambda x: -pt.log(x)),
    Scale(special.logit, special.expit, pm.math.logit, pt.sigmoid, lambda x: -pt.log(x - x * x)),
)


@dataclass(frozen=True, eq=False)
class Pin:
    """Under the null, `elements` of the variable `name` have `values` on that `scale`.

    If these depend on other parameters, `log_slope` is that of the Deterministic on the scale.
    """

    name: str
    shape: tuple[int, ...]
    elements: Rows
    values: Variable
    scale: Scale = PLAIN
    log_slope: Variable | None = None

    def expression(self, model: Any, width: Variable | None = None) -> Variable:
        """The variable at the null or, with a `width`, so many times as far from it as it was."""
        rv, values = model.named_vars[self.name], self.values
        if width is not None:
            values = values + width * (self.scale.graph(self._own(rv)) - values)
        return _with_elements(rv, self.shape, self.elements, self.scale.graph_back(values))

    def applied(self, model: Any) -> Any:
        rv, expression, term = model.named_vars[self.name], self.expression(model), None
        if self.log_slope is not None:
            prior = self._own(pm.logp(rv, expression, warn_rvs=False))
            term = (prior - self.log_slope - self.scale.log_slope(self._own(expression))).sum()
        return rewritten(model, rv, expression, term)

    def _own(self, whole: Variable) -> Variable:
        return whole[np.unravel_index(self.elements, self.shape)] if self.shape else whole


class Trials:
    """Values of the parameters from far and wide, at which expressions are tried."""

    def __init__(self, density: Density) -> None:
        rng, view, start = np.random.default_rng(0), density.parameters, density.start
        unit = np.where(density.logarithmic, 0.4, np.maximum(np.abs(start), 1))
        sizes = 10 ** rng.uniform(-1, 1, (TRIALS, 1)) * unit
        self.rows = view(start + sizes * rng.standard_normal((TRIALS, density.size)))
        self.stacks = split([rv.name for rv in view.variables], view.shapes, self.rows)

    def function(self, model: Any, expression: Variable) -> Callable[..., Array]:
        """Gives the expression at each trial, with any stacks that it is passed in their place."""
        inputs = {rv: rv.type() for rv in model.free_RVs if rv.name in self.stacks}
        (graph,) = lowered(substituted([expression], inputs))
        data, evaluate = _data_of(graph), Evaluator([graph])

        def at(changed: Mapping[str, Array] | None = None) -> Array:
            stacks = self.stacks | dict(changed or {})
            batch = {v: stacks[rv.name].astype(v.dtype) for rv, v in inputs.items()}
            return np.asarray(evaluate.stacks(data, batch, TRIALS)[0])

        return at


def null_model(
    model: Any, density: Density, null: Mapping[str, Any], trials: Trials
) -> tuple[Any, list[Pin]]:
    """`density` is the model's, and `null` names elements by position."""
    view = density.all_parameters
    free = [rv.name for rv in view.variables]
    own = {name: value for name, value in null.items() if variable_of(name) in free}
    pins = []
    for name, values in split(free, view.shapes, flatten_onto(view, "null", own)).items():
        if len(elements := np.flatnonzero(~np.isnan(values))):
            given = values.ravel()[elements] if values.shape else values
            pins.append(Pin(name, values.shape, elements, pt.constant(given, dtype="float64")))
            model = pins[-1].applied(model)
    derived = {name: value for name, value in null.items() if name not in own}
    tested = set(map(variable_of, derived))
    view = density.view([v for v in density.graphs.parts.deterministics if v.name in tested])
    targets = flatten_onto(view, "null", derived)
    if np.isfinite(targets).sum() > MOST_CONDITIONS:
        raise NoEvidenceError(f"The prior is conditioned on {MOST_CONDITIONS} quantities at most.")
    for name, values in split([v.name for v in view.variables], view.shapes, targets).items():
        for index in map(tuple, np.argwhere(~np.isnan(values))):
            quantity = model.named_vars[name][index] if index else model.named_vars[name]
            if pin := _solved(model, name, quantity, float(values[index]), trials):
                pins.append(pin)
                model = pin.applied(model)
    return _without_vanished_spreads(model, trials), pins


def _solved(model: Any, name: str, quantity: Variable, target: float, trials: Trials) -> Pin | None:
    """None if earlier conditions have already given the quantity this value."""
    reads = parameters_in(model, [quantity], direct=True)
    observed = set(graph_inputs([quantity], blockers=model.basic_RVs)) & set(model.observed_RVs)
    if observed or not reads <= set(trials.stacks):
        raise NoEvidenceError(f"{name} depends on the data, or on a discrete parameter.")
    at, found = trials.function(model, quantity), None
    if np.allclose(at(), target, rtol=STRAIGHT, atol=STRAIGHT * np.abs(trials.rows).mean()):
        return None
    for rv in reversed(model.free_RVs):
        others = [model.named_vars[own] for own in reads - {rv.name}]
        is_plain = rv.owner.op.ndim_supp == 0 and is_elementwise(model.rvs_to_transforms[rv])
        if rv.name in reads and is_plain and rv.name not in parameters_in(model, others):
            for pin, is_simple in _solutions(rv, quantity, target, at, trials.stacks[rv.name]):
                if is_simple:
                    return pin
                found = found or pin
    if found is None:
        raise NoEvidenceError(
            f"The prior cannot be conditioned on {name}, since that cannot be solved for one "
            "parameter. Test a parameter, or write the null as a model for bw.rank_models."
        )
    return found


def _solutions(
    rv: Variable, quantity: Variable, target: float, at: Callable[..., Array], stack: Array
) -> Iterator[tuple[Pin, bool]]:
    """For elements of `rv` in which the quantity is straight, and whether its slope is constant."""
    flat, shape, actual = stack.reshape(TRIALS, -1), stack.shape[1:], at()
    for element in reversed(range(flat.shape[1])):
        ends = np.quantile(flat[:, element], [0.2, 0.8])
        chosen = np.arange(flat.shape[1]) == element
        heights = [at({rv.name: np.where(chosen, end, flat).reshape(stack.shape)}) for end in ends]
        for outer, inner in product(SCALES, repeat=2):
            with np.errstate(all="ignore"):  # a scale that does not suit gives NaN, and fails
                (low, high), (first, last) = outer.of(np.array(heights)), inner.of(ends)
                slope, level = (high - low) / (last - first), float(outer.of(target))
                line = outer.back(low + slope * (inner.of(flat[:, element]) - first))
                roots = first + (level - low) / slope
                size = np.abs([actual, *heights]).sum(axis=0)
                if not (np.isfinite(roots) & (np.abs(line - actual) <= STRAIGHT * size)).all():
                    continue
            is_even = np.ptp(slope) <= STRAIGHT * np.abs(slope).max()
            is_fixed = np.ptp(roots) <= STRAIGHT * abs(last - first)
            if is_fixed and np.ptp(np.sign(slope)):
                break  # as for a·b = 0, which has another branch
            elements = np.array([element])

            def height(end: float, elements: Rows = elements, outer: Scale = outer) -> Variable:
                moved = _with_elements(rv, shape, elements, pt.constant(end, dtype=rv.dtype))
                return outer.graph(substituted([quantity], {rv: moved})[0])

            base = height(ends[0])
            rise = pt.constant(slope[0]) if is_even else (height(ends[1]) - base) / (last - first)
            root = first + (level - base) / rise
            if is_fixed:
                # The root is often a bound, which rounding must not cross.
                root = pt.constant(
                    np.round(np.median(roots), 12 - int(np.log10(abs(last - first))))
                )
            log_slope = None if is_even and is_fixed else pt.log(pt.abs(rise))
            yield Pin(rv.name, shape, elements, root, inner, log_slope), bool(is_even)
            break


def _with_elements(rv: Variable, shape: tuple[int, ...], elements: Rows, values: Any) -> Variable:
    if not shape:
        return values
    if len(elements) == np.prod(shape):
        return pt.specify_shape(values.reshape(shape), shape)
    return pt.set_subtensor(rv[np.unravel_index(elements, shape)], values)


def _without_vanished_spreads(model: Any, trials: Trials) -> Any:
    """Effects whose sd is zero under the null have no density: they are their mean."""
    for name in [rv.name for rv in model.free_RVs]:
        rv = model.named_vars[name]
        if isinstance(op := rv.owner.op, LOCATION_AND_SCALE):
            *_, centre, spread = op.dist_params(rv.owner)
        elif isinstance(op, pm.ZeroSumNormal):
            centre, spread = pt.constant(0.0), rv.owner.inputs[2]
        else:
            continue
        is_constant = not set(graph_inputs([spread], model.basic_RVs)) & set(model.basic_RVs)
        if is_constant and not trials.function(model, spread)().any():
            model = rewritten(model, rv, centre + np.zeros(trials.stacks[name].shape[1:]))
    return model


def _data_of(graph: Variable) -> dict[Variable, Any]:
    return {v: v.get_value() for v in graph_inputs([graph]) if hasattr(v, "get_value")}

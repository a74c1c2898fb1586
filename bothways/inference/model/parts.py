"""The pieces of a model, and PyMC's own log density of them in the parameters as written."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pymc.data import MinibatchOp
from pymc.distributions.continuous import InterpolatedRV
from pymc.distributions.distribution import Discrete
from pymc.initial_point import make_initial_point_expression
from pymc.logprob.basic import transformed_conditional_logp
from pytensor.compile import SharedVariable
from pytensor.graph.traversal import ancestors, graph_inputs
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.random.type import RandomType
from pytensor.tensor.shape import Shape
from pytensor.tensor.sharedvar import TensorSharedVariable

from bothways.errors import InputError
from bothways.inference.compile.evaluator import Evaluator, Values
from bothways.inference.compile.mapping import as_tensor, like, lowered
from bothways.inference.compile.precision import is_single, substituted, wide_input, widened
from bothways.inference.compile.snapshot import Snapshot, Variable, private
from bothways.inference.compile.structure import COMPILING, in_order
from bothways.inference.model import missing, support
from bothways.inference.model.reference import Reference

STATE_THEIR_SUPPORT = ("pymc.distributions.continuous", "pytensor.tensor.random.basic")


class Terms(NamedTuple):
    """Logs of densities, and whether the point is `outside` the support of the prior.

    `imputed` and `stand_in` are alternatives for missing observations: see `missing`.
    """

    likelihood: Variable
    prior: Variable
    imputed: Variable
    stand_in: Variable
    outside: Variable


class Parts:
    """The model's own variables, with its Potentials sorted into prior and likelihood.

    `values` has an input for each free and observed variable. Graphs of those inputs are made
    from `snapshot`, and so hold none of the user's arrays.

    Of the `parameters`, the continuous ones are `free`. The `discrete` ones are held as data, so
    that one compiled density serves all their values. Missing counts that nothing depends on are
    `summed` out: their probabilities add up to one, so they are simply left out.
    """

    def __init__(self, model: Any, priors: frozenset[str]) -> None:
        terms = [*model.basic_RVs, *model.potentials]
        stand_ins = {rv: missing.stand_in(rv, terms) for rv in missing.imputed(model)}
        self.summed = [rv for rv, term in stand_ins.items() if term is not None and is_whole(rv)]
        self.missing = {rv: term for rv, term in stand_ins.items() if rv not in self.summed}
        self.parameters = [rv for rv in model.free_RVs if rv not in self.summed]
        self.discrete = [rv for rv in self.parameters if is_whole(rv)]
        self.free = [rv for rv in self.parameters if not is_whole(rv)]
        self.transforms = dict(model.rvs_to_transforms)
        self.starts = dict(model.rvs_to_initial_values)
        self.observed = {rv: model.rvs_to_values[rv] for rv in model.observed_RVs}
        self.priors = [term for term in model.potentials if term.name in priors]
        self.likelihoods = [term for term in model.potentials if term.name not in priors]
        # One that draws random numbers of its own is no function of the parameters.
        known = [*self.parameters, *self.observed]
        self.deterministics = [v for v in model.deterministics if not _is_random(v, known)]
        self.named = dict(model.named_vars)
        self.coords = dict(model.coords)
        self.dims = dict(model.named_vars_to_dims)
        _require_supported(model)
        self.snapshot = Snapshot([*self.named.values(), *terms, *self.observed.values()])
        # Observed values that are not a data container get an input, so that studies can swap them.
        self.values = {rv: wide_input(as_tensor(rv)) for rv in model.free_RVs} | {
            rv: value if isinstance(value, TensorSharedVariable) else as_tensor(value).type()
            for rv, value in self.observed.items()
        }

    def __getstate__(self) -> Any:
        # PyMC cannot make these two again in another process, if the model has a CustomDist.
        graphs = [*self.factors.values(), *self.terms, *self._initial.values()]
        return in_order([*graphs, *self.snapshot.variables]), vars(self)

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state[1])

    def read(self) -> dict[Variable, Any]:
        """A copy of the data in the model's containers, its observed values, and whole starts."""
        data = {
            variable: np.random.default_rng(0)
            if isinstance(variable.type, RandomType)
            else variable.get_value()
            for variable in self._containers
        }
        observed = [self.values[rv] for rv in self.observed]
        data |= zip(observed, self._observations(data), strict=True)
        if whole := [self.values[rv] for rv in (*self.discrete, *self.summed)]:
            data |= zip(whole, self._whole_start(data), strict=True)
        return data

    def require_data_fit(self, data: Values) -> None:
        """Compiled code checks no index, so PyMC's own graph reads the data first."""
        self.reference.checked({**data, **self.start(data)})

    def start(self, data: Values) -> dict[Variable, Any]:
        """Where PyMC would start, for each parameter's input in `values`."""
        return dict(zip([self.values[rv] for rv in self.free], self._start(data), strict=True))

    def in_values(self, variables: Sequence[Variable]) -> list[Variable]:
        """Expressions in the model's variables, as functions of `values`."""
        return self._with_values(self.snapshot(variables), self.snapshot(list(self.values)))

    @cached_property
    def factors(self) -> dict[Variable, Variable]:
        """The log density of each variable and Potential, element by element."""
        with COMPILING:
            potentials = [*self.priors, *self.likelihoods]
            terms = lowered([*self._log_densities(), *self.in_values(potentials)])
        # A CustomDist's logp may bring in arrays that the model's graph does not show.
        arrays = {root: private(root) for root in graph_inputs(terms) if getattr(root, "ndim", 0)}
        terms = substituted(terms, {k: v for k, v in arrays.items() if v is not k})
        return dict(zip([*self.values, *potentials], terms, strict=True))

    @cached_property
    def terms(self) -> Terms:
        with COMPILING:
            logp = self.factors
            stand_ins = {rv: term for rv, term in self.missing.items() if term is not None}
            parameters = [rv for rv in self.parameters if rv not in stand_ins]
            potentials = [logp[term] for term in self.priors]
            groups = (
                [logp[term] for term in (*self.observed, *self.likelihoods)],
                [*(logp[rv] for rv in parameters), *potentials],
                [logp[rv] for rv in stand_ins],
                self.in_values(list(stand_ins.values())),
            )
            beyond = [is_outside(logp[rv], rv) for rv in parameters] + list(
                map(is_outside, potentials)
            )
            outside = reduce(pt.or_, beyond, pt.constant(False))
            totals = lowered([*map(total, groups), outside])
        if any(v.owner and isinstance(v.owner.op, RandomVariable) for v in ancestors(totals)):
            raise InputError(
                "the model's log density is random, as with a simulator or a .dist() used as a "
                "number: give every random quantity a name in the model"
            )
        return Terms(*totals)

    @cached_property
    def initial(self) -> list[Variable]:
        """Where PyMC would start each continuous parameter, given the discrete ones."""
        held = {self._initial[rv]: self.values[rv] for rv in self.discrete}
        return substituted([self._initial[rv] for rv in self.free], held)

    @cached_property
    def _initial(self) -> dict[Variable, Variable]:
        every = [rv for rv in self.values if rv not in self.observed]
        given = {rv: start for rv, start in self.starts.items() if not isinstance(start, str)}
        with COMPILING:
            point = make_initial_point_expression(
                free_rvs=every, rvs_to_transforms={}, initval_strategies=given
            )
        return {
            rv: self.values[rv].type.filter_variable(as_tensor(start).astype(self.values[rv].dtype))
            for rv, start in zip(every, point, strict=True)
        }

    @cached_property
    def reference(self) -> Reference:
        return Reference([self.values[rv] for rv in self.free], self.terms)

    @cached_property
    def margins(self) -> dict[Variable, bool]:
        """Arrays that are negative beyond a constraint, and whether each is the likelihood's."""
        with COMPILING:
            parameters = [self.values[rv] for rv in self.free]
            of_prior = dict.fromkeys(support.margins(self.terms.prior, parameters), False)
            return of_prior | dict.fromkeys(
                support.margins(self.terms.likelihood, parameters), True
            )

    @cached_property
    def corners(self) -> tuple[bool, bool]:
        """Whether the likelihood, and the prior, may have a corner or a step."""
        parameters = [self.values[rv] for rv in self.free]
        likelihood, prior = (support.has_corners(term, parameters) for term in self.terms[:2])
        return likelihood, prior

    @cached_property
    def _start(self) -> Evaluator:
        return Evaluator(lowered(self.initial))

    @cached_property
    def _whole_start(self) -> Evaluator:
        return Evaluator(lowered([self._initial[rv] for rv in (*self.discrete, *self.summed)]))

    @cached_property
    def _observations(self) -> Evaluator:
        values = self.snapshot(list(self.observed.values()))
        return Evaluator([as_tensor(value) for value in values])

    @cached_property
    def _containers(self) -> list[Variable]:
        # A transform may have a bound of its own, which the variable's graph does not show.
        bounded = [
            t.forward(rv, *rv.owner.inputs) for rv in self.free if (t := self.transforms[rv])
        ]
        graphs = [*self.observed.values(), *self.named.values(), *self.terms]
        graphs += self._initial.values()
        return [v for v in graph_inputs([*graphs, *bounded]) if isinstance(v, SharedVariable)]

    def _log_densities(self) -> list[Variable]:
        twins = self.snapshot(list(self.values))
        # PyMC wants a plain input for each value; ours are put in afterwards.
        plain = [like(value, rv).type.clone(dtype=rv.dtype)() for rv, value in self.values.items()]
        terms = transformed_conditional_logp(
            twins, rvs_to_values=dict(zip(twins, plain, strict=True)), rvs_to_transforms={}
        )
        return self._with_values(terms, plain)

    def _with_values(self, outputs: Sequence[Variable], keys: list[Variable]) -> list[Variable]:
        single = any(map(is_single, self.values))
        values = [
            like(value.astype("float64") if is_single(value) else value, rv)
            for rv, value in self.values.items()
        ]
        replace = widened if single else substituted
        return [as_tensor(v) for v in replace(outputs, dict(zip(keys, values, strict=True)))]


def is_whole(rv: Variable) -> bool:
    """A truncated geometric distribution, for one, gives its whole numbers as floats."""
    truncated = getattr(rv.owner.op, "base_rv_op", None)
    return not rv.dtype.startswith("float") or isinstance(truncated, Discrete)


def total(terms: Sequence[Variable]) -> Variable:
    return sum((as_tensor(term).sum() for term in terms), start=pt.constant(0.0, dtype="float64"))


def is_outside(logp: Variable, rv: Variable | None = None) -> Variable:
    """PyMC's plain continuous distributions test for their support. Of others, the value tells."""
    op = None if rv is None else rv.owner.op
    states_it = type(op).__module__ in STATE_THEIR_SUPPORT and not is_whole(rv)
    if not states_it or isinstance(op, InterpolatedRV):
        return ~pt.all(logp > -np.inf)
    tests = support.conditions(logp, branches=False)
    failed = [pt.any(pt.eq(test, 0) if wanted else pt.neq(test, 0)) for test, wanted in tests]
    return reduce(pt.or_, failed, pt.constant(False))


def _is_random(deterministic: Variable, known: Sequence[Variable]) -> bool:
    shapes = [v for v in ancestors([deterministic]) if v.owner and isinstance(v.owner.op, Shape)]
    roots = graph_inputs([deterministic], blockers=[*known, *shapes])
    return any(isinstance(root.type, RandomType) for root in roots)


def _require_supported(model: Any) -> None:
    observed = [model.rvs_to_values[rv] for rv in model.observed_RVs]
    variables = list(ancestors([*model.named_vars.values(), *observed]))
    if any(v.owner and isinstance(v.owner.op, MinibatchOp) for v in variables):
        raise InputError(
            "the model uses pm.Minibatch, so its log density is random: give it the whole data, "
            "with no total_size"
        )
    complex_ones = [v for v in variables if getattr(v, "dtype", "").startswith("complex")]
    if not set(model.basic_RVs).isdisjoint(ancestors(complex_ones)):
        raise InputError(
            "the model has complex numbers, which have no gradient in PyTensor: write the real "
            "and imaginary parts as two real arrays"
        )

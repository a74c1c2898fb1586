"""A model on the chosen columns, posed to either side in the same words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

import bothways as bw
from bothways.datafiles.wording import quoted
from bothways.errors import InputError
from bothways.fitting.columns import Columns
from bothways.fitting.errors import Errors
from bothways.fitting.options import Options
from bothways.formula.curve import Curve, first_undefined_row, pose
from bothways.formula.numeric import linearise
from bothways.formula.parse import parse
from bothways.formula.tree import Call, Tree, degree, names_in
from bothways.results import Array, LeastSquares, Prediction, Solution, flat_names
from bothways.results.rounding import listed

type Data = Mapping[str, Array]


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """`function` is the name in `bw.models` and `bw.analytic`, and `arguments` go to both.

    `tree` is the mean of y, in the parameters and the names of `Columns.inputs`. `place` turns
    values of those into what the solution's `predict` takes. `curve` is set for a formula.
    """

    function: str
    arguments: dict[str, Any]
    tree: Tree
    equation: str
    place: Callable[[Data], Any]
    curve: Curve | None = None
    notes: tuple[str, ...] = ()

    def with_formula(self, formula: str) -> "Problem":
        return replace(_curve(formula, self.arguments), notes=self.notes)

    def with_covariance(self, cov: Array) -> "Problem":
        arguments = {k: v for k, v in self.arguments.items() if k != "sigma"}
        arguments["noise_cov"] = cov
        curve = None if self.curve is None else pose(**arguments)
        return replace(self, arguments=arguments, curve=curve)


@dataclass(frozen=True, eq=False, kw_only=True)
class Solved:
    """What NumPy and SciPy make of a problem. `start` is the rough guess, which is no answer."""

    exact: Solution | None
    least_squares: LeastSquares
    predict: Callable[[Data], Prediction]
    start: dict[str, float] = field(default_factory=dict)
    kept_to_start: bool = False
    notes: tuple[str, ...] = ()


def problem_of(options: Options, columns: Columns, errors: Errors) -> Problem:
    data, shared = columns.data, {"y": columns.y, **errors.own()}
    labels = [columns.selection.labels[column] for column in columns.inputs.values()]
    if options.model == "curve":
        return _formula(options, columns, errors)
    if options.model == "gaussian":
        if errors.known:
            problem = _curve("mu", {"data": {}, **shared})
            return replace(problem, equation="mu, the weighted mean")
        return Problem(
            function="gaussian", arguments=shared, tree="mu", equation="mu", place=lambda _: [0.0]
        )
    if options.model == "linear":
        return _linear(data, labels, shared, intercept=options.intercept)
    if options.model == "line":
        formula, equation = "intercept + slope*x", f"intercept + slope·{labels[0]}"
        if errors.poisson:
            problem = _curve(formula, {"data": data, "poisson": True, **shared})
            return replace(problem, equation=equation)
        tree = parse(formula)
    else:
        assert options.degree is not None
        # A degree past the limit is refused by the solver; this only keeps it from costing time.
        names = flat_names("coefficient", [min(options.degree, 100) + 1])
        powers: list[Tree] = [Call("**", ("x", float(power))) for power in range(2, len(names))]
        tree = _weighted_sum(names, [None, "x", *powers])
        equation = f"Σ coefficient[j]·{labels[0]}^j, for j = 0 to {options.degree}"
        shared["degree"] = options.degree
    return Problem(
        function=options.model,
        arguments={"x": data["x"], **shared},
        tree=tree,
        equation=equation,
        place=lambda new: new["x"],
    )


def solve(problem: Problem, *, search: bool) -> Solved:
    curve = problem.curve
    closed = curve is None or not curve.why_no_closed_form
    exact = getattr(bw.analytic, problem.function)(**problem.arguments) if closed else None
    if curve is None or (closed and not any(prior.proper for prior in curve.priors.values())):
        assert exact is not None
        return Solved(
            exact=exact,
            least_squares=exact.least_squares,
            predict=lambda new: exact.predict(problem.place(new)),
        )
    from bothways.formula.search import find_start
    from bothways.solvers.nonlinear import least_squares

    start = find_start(curve, search=search)
    fit = least_squares(curve, start.values)
    return Solved(
        exact=exact,
        least_squares=fit,
        predict=lambda new: _propagate(curve.at(new), fit),
        start=start.values,
        kept_to_start=start.kept,
        notes=start.notes,
    )


def _propagate(curve: Curve, fit: LeastSquares) -> Prediction:
    values = curve.columns | dict(zip(fit.names, fit.value, strict=True))
    value, jacobian = linearise(curve.tree, values, fit.names, curve.y.shape)
    factor = fit.cov if fit.factor is None else fit.factor
    with np.errstate(all="ignore"):
        sd, naive = (
            np.linalg.norm(part, axis=1) for part in (jacobian @ factor, jacobian * fit.sd)
        )
    return Prediction(curve.places, value, sd, naive)


def _curve(formula: str, arguments: dict[str, Any]) -> Problem:
    arguments = arguments | {"formula": formula}
    curve = pose(**arguments)
    return Problem(
        function="curve",
        arguments=arguments,
        tree=curve.tree,
        equation=formula,
        place=lambda new: new,
        curve=curve,
    )


def _formula(options: Options, columns: Columns, errors: Errors) -> Problem:
    data, labels, tree = columns.data, columns.selection.labels, parse(columns.formula)
    written = [name for name in names_in(tree) if name not in data]
    if not data and len(written) > len(options.fix) + 1 and degree(tree, written) > 1:
        raise InputError(
            f"the formula uses no column, so {listed(written)} would all be parameters; write x "
            "for the column given by --x, or a column's name in its exact letter case"
        )
    if data and (row := first_undefined_row(tree, data, written)) is not None:
        holds = np.arange(len(columns.y)) != row
        columns.selection.require(
            next(iter(columns.inputs.values())), holds, "the formula must be a finite number"
        )
    given = {"poisson": errors.poisson, "priors": options.prior, "fixed": options.fix}
    problem = _curve(
        columns.formula,
        {"data": data, "y": columns.y, **errors.own(), **given, "start": options.start},
    )
    assert problem.curve is not None
    used = [
        name if name == labels[column] else f"{name} (column {quoted(labels[column])})"
        for name, column in columns.inputs.items()
    ]
    parts = {
        "Columns": used or ["none"],
        "Parameters": problem.curve.names,
        "Fixed": [f"{name} = {value}" for name, value in options.fix.items()],
    }
    note = " ".join(f"{part}: {', '.join(names)}." for part, names in parts.items() if names)
    return replace(problem, notes=(note,))


def _linear(data: Data, labels: list[str], shared: dict[str, Any], *, intercept: bool) -> Problem:
    def design(new: Data) -> Array:
        given = [new[name] for name in data]
        return np.column_stack([np.ones(len(given[0]))] * intercept + given)

    names = flat_names("alpha", [intercept + len(data)])
    suffixes = [""] * intercept + [f"·{label}" for label in labels]
    return Problem(
        function="linear_gaussian",
        arguments={"design": design(data), **shared},
        tree=_weighted_sum(names, [None, *data] if intercept else [*data]),
        equation=" + ".join(name + suffix for name, suffix in zip(names, suffixes, strict=True)),
        place=design,
    )


def _weighted_sum(names: list[str], factors: list[Tree | None]) -> Tree:
    terms: list[Tree] = [
        name if factor is None else Call("*", (name, factor))
        for name, factor in zip(names, factors, strict=False)
    ]

    def total(some: list[Tree]) -> Tree:
        return reduce(lambda left, right: Call("+", (left, right)), some)

    # In groups, so that thousands of columns do not make a tree thousands deep.
    return total([total(terms[first : first + 70]) for first in range(0, len(terms), 70)])

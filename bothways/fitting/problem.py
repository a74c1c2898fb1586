"""A model on the chosen columns as a Curve, and what NumPy and SciPy make of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

import bothways as bw
from bothways.datafiles.wording import quoted
from bothways.errors import InputError
from bothways.fitting.choosing import with_hints
from bothways.fitting.columns import Columns
from bothways.fitting.errors import Errors
from bothways.fitting.expressions import columns_in, require
from bothways.fitting.options import Options
from bothways.formula.curve import Curve
from bothways.formula.guess import first_guess
from bothways.formula.parse import parse
from bothways.formula.posing import first_undefined_row, pose
from bothways.formula.priors import FLAT
from bothways.formula.search import Start
from bothways.formula.tree import Call, Tree, degree, names_in, sum_of
from bothways.results import Array, LeastSquares, Prediction, Solution, flat_names
from bothways.results.rounding import listed, plain
from bothways.validate.arrays import whole
from bothways.validate.linear import HIGHEST_DEGREE

type Data = Mapping[str, Array]


@dataclass(frozen=True, eq=False)
class Textbook:
    """The same fit as a function of `bw.models` and `bw.analytic`, which keeps more digits.

    Both take the `arguments`, and `place` turns the inputs into what its `predict` takes.
    """

    function: str
    arguments: dict[str, Any]
    place: Callable[[Data], Any]


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """`curve` describes the fit, and was posed with the `arguments`."""

    curve: Curve
    arguments: dict[str, Any]
    equation: str
    model: str = "curve"
    notes: tuple[str, ...] = ()

    def but(self, **changes: Any) -> "Problem":
        arguments = self.arguments | changes
        equation = changes.get("formula", self.equation)
        return replace(self, curve=pose(**arguments), arguments=arguments, equation=equation)

    @property
    def textbook(self) -> Textbook | None:
        curve, given = self.curve, self.arguments
        plain_noise = curve.is_gaussian and not (curve.measured or curve.groups)
        is_flat = all(prior == FLAT for prior in curve.priors.values())
        if not (curve.names and plain_noise and is_flat and not given["fixed"]):
            return None
        own = {"y": curve.y} | {k: given[k] for k in ("sigma", "noise_cov") if given[k] is not None}
        x = {"x": curve.columns.get("x"), **own}
        match self.model, curve.names[0], bool(curve.x_sigma):
            case "line", "intercept", False:
                return Textbook("line", x, _x_of)
            case "line", "intercept", True if np.all(curve.sigma):
                return Textbook("line", x | {"x_sigma": given["x_sigma"]["x"]}, _x_of)
            case "polynomial", "coefficient[0]", False if curve.columns:
                return Textbook("polynomial", x | {"degree": len(curve.names) - 1}, _x_of)
            case "linear", _, False:
                design = partial(
                    _design, list(curve.columns), len(curve.names) > len(curve.columns)
                )
                return Textbook("linear_gaussian", {"design": design(curve.columns), **own}, design)
            case "gaussian", _, _ if curve.noise == "sigma":
                return Textbook("gaussian", own, lambda _: [1.0])  # the row of its design
        return None


@dataclass(frozen=True, eq=False, kw_only=True)
class Solved:
    """`start` is the rough guess, which is no answer."""

    exact: Solution | None
    least_squares: LeastSquares
    predict: Callable[[Data], Prediction]
    start: dict[str, float] = field(default_factory=dict)
    kept_to_start: bool = False
    notes: tuple[str, ...] = ()


def problem_of(
    options: Options, columns: Columns, errors: Errors, beside: Problem | None = None
) -> Problem:
    """A rival is posed `beside` the problem that it is to be held against."""
    formula, equation = _formula(options, columns)
    if columns.choice.rival is not None:
        options = _for_its_own_names(options, formula, columns.choice.rival[1], beside)
    arguments: dict[str, Any] = {
        "formula": formula,
        "data": columns.data,
        "y": columns.y,
        "sigma": errors.sigma,
        "noise_cov": errors.cov,
        "poisson": errors.poisson,
        "robust": options.robust,
        "x_sigma": errors_by_input(columns, errors, columns.inputs),
        "priors": options.prior,
        "fixed": options.fix,
        "start": options.start,
        "measured": options.measured,
        "derive": options.derive,
        "groups": columns.groups,
        "share": options.share,
        "events": options.events,
        "may_be_known": beside is not None,
    }
    curve = pose(**arguments)
    if options.model == "gaussian" and errors.known:
        equation = "mu, the weighted mean"
    notes = _names_in_words(options, columns, curve)
    return Problem(
        curve=curve, arguments=arguments, equation=equation, model=options.model, notes=notes
    )


def _for_its_own_names(
    options: Options, formula: str | Tree, rival: str, beside: Problem | None
) -> Options:
    """What is said of a name holds in each formula that has it, and is refused if neither does."""

    def stems(text: str | Tree) -> set[str]:
        tree = parse(text) if isinstance(text, str) else text
        return {name.partition("[")[0] for name in names_in(tree)}

    own = stems(formula).union(*map(stems, options.derive.values()))
    if options.sigma is None and options.cov is None and not (options.poisson or options.events):
        own.add("noise_sigma" if "sigma" in own else "sigma")
    theirs = None if beside else stems(rival)

    def applies(name: str) -> bool:
        stem = name.partition("[")[0]
        return stem in own or (theirs is not None and stem not in theirs)

    kept: dict[str, Any] = {
        option: {name: value for name, value in getattr(options, option).items() if applies(name)}
        for option in ("prior", "fix", "start", "measured")
    }
    search = options.search or not kept["start"]
    return replace(options, **kept, share=list(filter(applies, options.share)), search=search)


def errors_by_input(columns: Columns, errors: Errors, inputs: dict[str, str]) -> dict[str, Any]:
    """The errors on x, by the names that a formula has for its `inputs`."""
    axes = columns.choice.axes
    for own in (own for own in columns.choice.errors if own.axis in errors.x_sigma):
        users = [name for name, axis in inputs.items() if own.of in (axis, *columns_in(axes[axis]))]
        if len(users) > 1 or (users and inputs[users[0]] != own.axis):
            raise InputError(
                f"{quoted(own.of)} has an error, so the model must use it under one name alone: "
                "write it as a curve whose formula has only that column"
            )
    return {name: errors.x_sigma[axis] for name, axis in inputs.items() if axis in errors.x_sigma}


def solve(problem: Problem, *, search: bool, start: Start | None = None) -> Solved:
    """A `start` saves the search for one."""
    curve, exact = problem.curve, None
    if (textbook := problem.textbook) is not None:
        exact = getattr(bw.analytic, textbook.function)(**textbook.arguments)
        return Solved(
            exact=exact,
            least_squares=exact.least_squares,
            predict=partial(_placed, exact.predict, textbook.place),
        )
    if curve.names and not curve.why_no_closed_form:
        from bothways.analytic.curve import solution_of

        exact = solution_of(curve)
        if not curve.has_priors:
            assert exact.least_squares is not None
            return Solved(exact=exact, least_squares=exact.least_squares, predict=exact.predict)
    from bothways.solvers.curve_fit import best_fit

    start = start or (first_guess(curve, search=search) if curve.names else Start({}))
    fit, predict = best_fit(curve, start.values)
    return Solved(
        exact=exact,
        least_squares=fit,
        predict=predict,
        start=start.values,
        kept_to_start=start.kept,
        notes=start.notes,
    )


def _placed(
    predict: Callable[[Any], Prediction], place: Callable[[Data], Any], new: Data
) -> Prediction:
    return predict(place(new))


def _x_of(new: Data) -> Array:
    return new["x"]


def _design(inputs: list[str], intercept: bool, new: Data) -> Array:
    given = [new[name] for name in inputs]
    return np.column_stack([np.ones(len(given[0]))] * intercept + given)


def _formula(options: Options, columns: Columns) -> tuple[str | Tree, str]:
    """The model as `pose` takes it, and as it is shown."""
    axes = columns.choice.axes
    labels = [
        label if isinstance(axes[axis], str) else f"({label})"
        for axis in columns.inputs.values()
        for label in [columns.selection.labels[axis]]
    ]
    skipped = int(not options.intercept)
    match options.model:
        case "gaussian":
            return "mu", "mu"
        case "density":
            return columns.choice.formula, columns.choice.formula
        case "line":
            tree = _weighted_sum(["intercept", "slope"][skipped:], [None, "x"][skipped:])
            return tree, "intercept + " * options.intercept + f"slope·{labels[0]}"
        case "polynomial":
            highest = whole("degree", options.degree, least=skipped)
            if highest > HIGHEST_DEGREE:
                raise InputError(f"degree must be at most {HIGHEST_DEGREE}, but it is {highest}")
            powers: list[Tree] = [Call("**", ("x", float(j))) for j in range(2, highest + 1)]
            names = flat_names("coefficient", [highest + 1])
            tree = _weighted_sum(names[skipped:], [None, "x", *powers][skipped:])
            return tree, f"Σ coefficient[j]·{labels[0]}^j, for j = {skipped} to {highest}"
        case "linear":
            names = flat_names("alpha", [options.intercept + len(labels)])
            suffixes = ["", *(f"·{label}" for label in labels)][skipped:]
            equation = " + ".join(name + own for name, own in zip(names, suffixes, strict=True))
            return _weighted_sum(names, [None, *columns.inputs][skipped:]), equation
    _require_sensible(columns, len(options.fix) + len(options.measured))
    return columns.choice.formula, columns.choice.formula


def _require_sensible(columns: Columns, constants: int) -> None:
    data, tree = columns.data, parse(columns.choice.formula)
    written = [name for name in names_in(tree) if name not in data]
    if not columns.inputs and len(written) > constants + 1 and degree(tree, written) > 1:
        why = (
            f"the formula uses no column, so {listed(written)} would all be parameters; write x "
            "for the column given by --x, or a column's name in its exact letter case"
        )
        raise InputError(with_hints(why, columns.choice.hints))
    if columns.inputs and (row := first_undefined_row(tree, data, written)) is not None:
        first = columns.choice.axes[next(iter(columns.inputs.values()))]
        holds = np.arange(len(columns.y)) != row
        require(columns.selection, first, holds, "the formula must be a finite number")


def _names_in_words(options: Options, columns: Columns, curve: Curve) -> tuple[str, ...]:
    labels, parts = columns.selection.labels, {}
    if options.formula is not None:
        parts["Columns"] = [
            name if name == labels[axis] else f"{name} (column {quoted(labels[axis])})"
            for name, axis in columns.inputs.items()
        ] or ["none"]
        parts["Parameters"] = list(dict.fromkeys(name.partition("[")[0] for name in curve.names))
    parts["Fixed"] = [f"{name} = {value}" for name, value in options.fix.items()]
    parts["Measured"] = [
        f"{name} = {plain(value, 15)} ± {plain(error)}"
        for name, (value, error) in curve.measured.items()
    ]
    parts["Derived"] = [f"{name} = {text}" for name, text in options.derive.items()]
    if columns.groups:
        parts[f"Groups, by {columns.by}"] = [listed(columns.groups, 12)]
        parts["Shared"] = [*options.share, *filter(None, [curve.noise])]
    note = " ".join(f"{part}: {', '.join(names)}." for part, names in parts.items() if names)
    return (*filter(None, [note]), *_shapes_in_words(options, curve))


def _shapes_in_words(options: Options, curve: Curve) -> list[str]:
    if curve.events is None:
        return []
    kept = {name.partition("[")[0] for name in (*names_in(curve.tree), *options.fix)}
    if curve.events.extended:
        yields = {
            name.partition("[")[0]: 0 for own in curve.samples for name in names_in(own.total)
        }
        counted = f" {listed(list(yields))} count{'s' * (len(yields) == 1)} the events there."
        return [f"Each term is normalised from {curve.events}.{counted * bool(yields)}"]
    gone = [name for name in names_in(parse(_bare(options))) if name not in (*kept, "x")]
    cancels = f", so {gone[0]} cancels. --extended would fit it" if gone else ""
    return [f"The formula is normalised from {curve.events}{cancels}."]


def _bare(options: Options) -> str:
    return str(options.formula).rpartition("=")[2]


def _weighted_sum(names: list[str], factors: Sequence[Tree | None]) -> Tree:
    terms: list[Tree] = [
        name if factor is None else Call("*", (name, factor))
        for name, factor in zip(names, factors, strict=False)
    ]
    if isinstance(terms[0], str) and len(terms) == 1:  # so that it is not taken for a formula
        return Call("*", (terms[0], 1.0))
    # In groups, so that thousands of columns do not make a tree thousands deep.
    return sum_of(sum_of(terms[first : first + 70]) for first in range(0, len(terms), 70))

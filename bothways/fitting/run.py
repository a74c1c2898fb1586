"""From a table to a result, step by step."""

from collections.abc import Mapping
from dataclasses import replace
from inspect import Parameter
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.fitting import advice
from bothways.fitting.axes import lost_on_log_axes
from bothways.fitting.datasets import Dataset, Source, each_dataset, shared_dataset, sources_of
from bothways.fitting.errors import Errors
from bothways.fitting.inverse import crossings_of, read_readings
from bothways.fitting.many import FitResults
from bothways.fitting.odds import with_odds
from bothways.fitting.option import spell_out_keywords
from bothways.fitting.options import OPTIONS, Options
from bothways.fitting.origin import far_origin, why_moved
from bothways.fitting.outputs import check_outputs, for_group, write_outputs, write_overview
from bothways.fitting.predictions import predict, read_places
from bothways.fitting.problem import Problem, Solved, problem_of, solve
from bothways.fitting.pymc_side import with_pymc
from bothways.fitting.quantities import Quantities
from bothways.fitting.result import FitResult
from bothways.fitting.versus import ROLES, held_against
from bothways.formula.guess import first_guess
from bothways.formula.peers import starts_among
from bothways.formula.search import Start
from bothways.progress import progress
from bothways.results import Array, Fact

# Percentages are taken of the curve again until they change by less than this share.
REWEIGHTINGS, SAME_ERRORS = 60, 1e-7


def fit(model: str, source: Any, *, name: str | None = None, **keywords: Any) -> Any:
    """Fit `model` (line, polynomial, linear, gaussian, curve or density) to a table, both ways.

    `source` is a path, "-" for standard input, bytes or a DataFrame, and `name` is what the output
    calls it. The other arguments are the options of `bothways fit`, as in docs/fit-reference.md.
    `start`, `prior`, `fix`, `measured` and `derive` are mappings, or texts such as "tau=2". `cov`
    is a file or an array. `source` may also be a list of tables, or a mapping of them.

    Returns a FitResult; or, for several tables or with `by`, and without `share`, FitResults.

    >>> import pandas as pd
    >>> print(bw.fit("line", pd.DataFrame({"t": x, "U": y}), sigma=0.3, seed=1))
    """
    if unknown := [keyword for keyword in keywords if keyword not in OPTIONS]:
        raise TypeError(f"fit() has no keyword {unknown[0]!r}; it has {', '.join(OPTIONS)}")
    options = Options(model=model, **keywords)
    sources = sources_of(source, name)
    several = isinstance(source, list | tuple | Mapping) or options.by is not None
    if several and not options.share:
        return _each(options, sources)
    check_outputs(options, sources)
    with progress("Fitting by least squares"):
        if options.share:
            dataset = shared_dataset(sources, options)
        else:
            dataset = next(each_dataset(sources, options))[1]()
        result = _exact_side(options, dataset, problem_of(options, dataset.columns, dataset.errors))
    return _finished(result)


spell_out_keywords(
    fit, (Parameter(n, Parameter.KEYWORD_ONLY, default=own.default) for n, own in OPTIONS.items())
)


def _each(options: Options, sources: list[Source]) -> FitResults:
    datasets = dict(each_dataset(sources, options))
    own = dict(zip(datasets, for_group(options, list(datasets)), strict=True))
    check_outputs(options, sources, list(own.values()))
    outcomes: dict[str, FitResult | str] = dict.fromkeys(datasets, "")
    posed: dict[str, tuple[Dataset, Problem]] = {}
    for label, read in datasets.items():
        try:
            posed[label] = (dataset := read()), problem_of(options, dataset.columns, dataset.errors)
        except InputError as error:
            outcomes[label] = str(error)
    with progress("Fitting", len(posed)) as advance:
        starts = _lent_starts({label: both[1] for label, both in posed.items()}, options)
        for label, both in posed.items():
            try:
                result = _exact_side(own[label], *both, starts.get(label))
                outcomes[label] = _finished(replace(result, label=label))
            except InputError as error:
                outcomes[label] = str(error)
            advance(1)
    by = ", ".join(filter(None, ["file" * (len(sources) > 1 or not options.by), options.by]))
    written = [
        said for own in outcomes.values() if not isinstance(own, str) for said in own.written
    ]
    results = FitResults(model=options.model, by=by, outcomes=outcomes)
    results.require_some()
    return replace(results, written=(*written, *write_overview(results, options)))


def _lent_starts(problems: dict[str, Problem], options: Options) -> dict[str, Start]:
    if not options.search or options.model != "curve":
        return {}
    near = [k for k, own in problems.items() if not far_origin(own.arguments["formula"], own.curve)]
    found = starts_among([problems[label].curve for label in near], first_guess)
    return {near[place]: start for place, start in found.items()}


def _exact_side(
    options: Options, dataset: Dataset, problem: Problem, start: Start | None = None
) -> FitResult:
    columns, errors = dataset.columns, dataset.errors
    places = read_places(options.at, columns) if options.at else None
    readings = read_readings(options.inverse, columns)
    problem, solved = _from_a_near_origin(problem, options, start)
    if errors.relative:
        errors, problem, solved = _reweighted(dataset, problem, solved)
    if errors.offset or errors.scale:
        fitted = _fitted(dataset, solved, "--scale-error" * bool(errors.scale))
        problem = problem.but(sigma=None, noise_cov=errors.total(columns, np.nan_to_num(fitted)))
        solved = solve(problem, search=options.search)
    fit = advice.with_remark_on_chi2(solved.least_squares, problem.curve)
    fit = advice.with_remark_on_ranges(fit, problem.curve, options.search)
    crossings, on_readings = crossings_of(readings, problem.curve, fit, columns, errors)
    quantities = Quantities(problem.curve, crossings)
    exact = solved.exact and replace(solved.exact, least_squares=fit)
    result = FitResult(
        options=options,
        sources=dataset.sources,
        columns=columns,
        errors=errors,
        problem=problem,
        solved=replace(solved, exact=exact, least_squares=quantities.added_to_fit(fit)),
        quantities=quantities,
        on_readings=tuple(on_readings),
        places=places,
    )
    return result if options.versus is None else _with_rival(result, dataset)


def _with_rival(result: FitResult, dataset: Dataset) -> FitResult:
    options = result.options.of_the_rival()
    columns = replace(dataset.columns, choice=dataset.columns.choice.swapped())
    try:
        problem = problem_of(options, columns, dataset.errors, beside=result.problem)
        search = options.search or not problem.curve.start
        options = replace(options, search=search)
        rival = _exact_side(options, replace(dataset, columns=columns), problem)
    except InputError as error:
        raise InputError(f"with --versus, {error}") from None
    fits, remarks = [(own.problem, own.solved) for own in (result, rival)], []
    if result.errors.relative or result.errors.scale:
        # Two likelihoods compare only if their errors are the same.
        misses = [np.sum(own.outliers.pulls**2) for own in (result, rival)]
        better = int(misses[1] < misses[0])
        errors = {name: fits[better][0].arguments[name] for name in ("sigma", "noise_cov")}
        other = fits[1 - better][0].but(**errors)
        fits[1 - better] = other, solve(other, search=(rival, result)[better].options.search)
        remarks.append(Fact("Errors", f"here both take their percentages of {ROLES[better]}."))
    formulas = result.problem.equation, rival.problem.equation
    with progress("Testing the rival"):
        versus = held_against(fits, formulas, options.seed)
    return replace(result, rival=rival, versus=replace(versus, remarks=(*versus.remarks, *remarks)))


def _finished(result: FitResult) -> FitResult:
    options = result.options
    if not options.exact_only:
        result = with_pymc(result)
    result = with_odds(result)
    if result.analytic is None and result.pymc is None:
        result = replace(result, notes=(*result.notes, *advice.unused_priors(result.problem.curve)))
    if result.places is not None:
        known = result.errors.known
        found = predict(
            result.places, result.problem, result.solved, known, result.draws, options.level
        )
        result = replace(result, predictions=found)
    result = replace(result, notes=(*result.notes, *lost_on_log_axes(result.columns, options)))
    if all(own is None for own in (options.report, options.plots, options.save, options.table)):
        return result
    with progress("Writing"):
        return replace(result, written=tuple(write_outputs(result)))


def _from_a_near_origin(
    problem: Problem, options: Options, start: Start | None
) -> tuple[Problem, Solved]:
    """The problem as written, unless its amplitudes or phases refer to too far an origin."""
    formula = problem.arguments["formula"]
    if problem.model == "curve" and not start and (origin := far_origin(formula, problem.curve)):
        moved = problem.but(formula=origin.formula)
        solved = solve(moved, search=options.search)
        if why := why_moved(origin, moved.curve, solved.least_squares):
            return replace(moved, notes=(*moved.notes, why)), solved
    return problem, solve(problem, search=options.search, start=start)


def _reweighted(
    dataset: Dataset, problem: Problem, solved: Solved
) -> tuple[Errors, Problem, Solved]:
    """Iteratively reweighted least squares: the errors are those of the curve that they lead to.

    Its equations hold on average whatever the noise's shape, so the fit is neither low nor high.
    """
    errors, first = dataset.errors, solved
    for number in range(REWEIGHTINGS):
        new = errors.around(dataset.columns, _fitted(dataset, solved, "a percentage in --sigma"))
        ratio = np.divide(new.bars(dataset.columns.y), errors.bars(dataset.columns.y))
        if np.abs(ratio - 1).max() < SAME_ERRORS:
            return (
                errors,
                problem,
                replace(solved, kept_to_start=first.kept_to_start, notes=first.notes),
            )
        # Half steps, once whole ones have had their chance, stop a swing between two curves.
        errors = (
            new
            if number < REWEIGHTINGS / 6
            else replace(new, sigma=new.bars(ratio) / np.sqrt(ratio))
        )
        problem = problem.but(sigma=errors.sigma)
        # The readings' own errors can mislead the first search, so it is made once more.
        again = (
            problem
            if number == 0
            else replace(problem, curve=replace(problem.curve, start=solved.start))
        )
        solved = solve(again, search=number == 0 and not first.kept_to_start)
    raise InputError(
        "the curve comes so near zero that a percentage of it does not settle: add the least error "
        'that a reading has, as in --sigma "3%+0.01"'
    )


def _fitted(dataset: Dataset, solved: Solved, needed_by: str) -> Array:
    columns = dataset.columns
    fitted = np.broadcast_to(solved.predict(columns.data).value, len(columns.y))
    if needed_by and not np.isfinite(fitted).all():
        why = " ".join(solved.least_squares.remarks())
        raise InputError(f"{needed_by} needs a fitted curve, and there is none. {why}")
    return fitted

"""From a table to a result, step by step."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import bothways as bw
from bothways.datafiles import read_table
from bothways.errors import InputError
from bothways.fitting import advice
from bothways.fitting.columns import choose_columns
from bothways.fitting.errors import read_errors
from bothways.fitting.offers import offer_priors
from bothways.fitting.options import Options, pairs, several
from bothways.fitting.origin import far_origin, why_moved
from bothways.fitting.outputs import check_outputs, write_outputs
from bothways.fitting.predictions import predict, read_places
from bothways.fitting.problem import Problem, Solved, problem_of, solve
from bothways.fitting.result import FitResult
from bothways.fitting.second_opinion import different_optima, unlike_errors
from bothways.formula.initial import initial_values
from bothways.progress import progress

type Named = Mapping[str, Any] | Sequence[str] | str | None


def fit(
    model: str,
    source: Any,
    *,
    x: str | Sequence[str] | None = None,
    y: str | None = None,
    sigma: str | float | None = None,
    x_sigma: str | float | None = None,
    cov: Any = None,
    offset_error: str | float | None = None,
    scale_error: str | float | None = None,
    poisson: bool = False,
    degree: int | None = None,
    intercept: bool = True,
    formula: str | None = None,
    start: Named = None,
    prior: Named = None,
    fix: Named = None,
    search: bool = True,
    at: Any = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
    date_format: str | None = None,
    name: str | None = None,
    seed: int | None = None,
    exact_only: bool = False,
    sample: bool = True,
    report: Any = None,
    plots: Any = None,
    save: Any = None,
) -> FitResult:
    """Fit `model` (line, polynomial, linear, gaussian or curve) to a table, both ways.

    `source` is a path, "-" for standard input, bytes or a DataFrame, and `name` is what the output
    calls it. The other arguments are the options of `bothways fit`, described in docs/fitting.md.
    `start`, `prior` and `fix` are mappings, or texts such as "tau=2". `cov` is a file or an array.
    """
    options = Options(
        model=model, x=several(x), y=y, sheet=sheet, at=several(at), seed=seed,
        header_row=header_row, date_format=date_format,
        sigma=sigma, x_sigma=x_sigma, cov=cov, poisson=bool(poisson),
        offset_error=offset_error, scale_error=scale_error,
        degree=degree, no_intercept=not intercept, formula=formula, no_search=not search,
        start=pairs("start", start), prior=pairs("prior", prior), fix=pairs("fix", fix),
        exact_only=bool(exact_only), no_sample=not sample, report=report, plots=plots, save=save,
    )  # fmt: skip
    check_outputs(options, source)
    with progress("Fitting by least squares"):
        result = _exact_side(options, source, name)
    if not exact_only:
        result = _pymc_side(result)
    if result.analytic is None and result.pymc is None and result.problem.curve is not None:
        result = replace(result, notes=(*result.notes, *advice.unused_priors(result.problem.curve)))
    if result.places is not None:
        known = result.errors.known
        found = predict(result.places, result.problem, result.solved, known, result.draws)
        result = replace(result, predictions=found)
    if report is None and plots is None and save is None:
        return result
    with progress("Writing"):
        return replace(result, written=tuple(write_outputs(result)))


def _exact_side(options: Options, source: Any, name: str | None) -> FitResult:
    table = read_table(
        source,
        sheet=options.sheet,
        name=name,
        header_row=options.header_row,
        date_format=options.date_format,
    )
    columns = choose_columns(table, options)
    errors = read_errors(options, table, columns)
    places = read_places(options.at, columns) if options.at else None
    rows = len(columns.y)
    problem, solved = _from_a_near_origin(problem_of(options, columns, errors), options)
    if errors.offset or errors.scale:
        fitted = np.broadcast_to(solved.predict(columns.data).value, rows)
        if not np.isfinite(fitted).all() and errors.scale:
            why = " ".join(solved.least_squares.remarks())
            raise InputError(f"--scale-error needs the fit without it, and there is none. {why}")
        problem = problem.with_covariance(errors.total(np.nan_to_num(fitted)))
        solved = solve(problem, search=not options.no_search)
    remarked = advice.with_remark_on_chi2(solved.least_squares, problem.curve)
    if problem.curve is not None:
        remarked = advice.with_remark_on_ranges(remarked, problem.curve, not options.no_search)
    exact = solved.exact and replace(solved.exact, least_squares=remarked)
    return FitResult(
        options=options,
        source=table.name,
        columns=columns,
        errors=errors,
        problem=problem,
        solved=replace(solved, exact=exact, least_squares=remarked),
        places=places,
    )


def _from_a_near_origin(problem: Problem, options: Options) -> tuple[Problem, Solved]:
    """The problem as written, unless its amplitudes or phases refer to too far an origin."""
    origin = problem.curve and far_origin(problem.arguments["formula"], problem.curve)
    if origin is not None:
        moved = problem.with_formula(origin.formula)
        solved = solve(moved, search=not options.no_search)
        assert moved.curve is not None
        if why := why_moved(origin, moved.curve, solved.least_squares):
            return replace(moved, notes=(*moved.notes, why)), solved
    return problem, solve(problem, search=not options.no_search)


def _pymc_side(result: FitResult) -> FitResult:
    options, problem, solved = result.options, result.problem, result.solved
    curve = problem.curve
    if why := advice.why_no_pymc(curve, result.least_squares, result.errors.known):
        return replace(result, notes=(f"PyMC was not run: {why}.",))
    arguments, start = problem.arguments, None
    if curve is not None and solved.start:
        # The model searches afresh too. The rough guess only settles ties, such as mirror images.
        arguments = arguments | {"start": solved.start, "search": not solved.kept_to_start}
        start = initial_values(curve, solved.start) if solved.kept_to_start else None
    lacks_priors = curve is not None and curve.in_need_of_a_prior
    sampler = None if options.no_sample or lacks_priors else "bothways"
    seed = secrets.randbelow(2**31) if options.seed is None else options.seed
    with progress("Fitting with PyMC"):
        model = getattr(bw.models, problem.function)(**arguments)
    try:
        comparison = bw.compare(model, solved.exact, seed=seed, start=start, sampler=sampler)
    except InputError as error:
        if solved.exact is not None:
            raise
        return replace(result, notes=(f"PyMC could not fit this curve: {error}.",))
    result = replace(result, comparison=comparison, seed=seed)
    return result if solved.exact is not None else _held_to_least_squares(result)


def _held_to_least_squares(result: FitResult) -> FitResult:
    """What PyMC's answers add to a curve that has no closed form."""
    from bothways.checking import combine

    curve, fit, comparison = result.problem.curve, result.least_squares, result.comparison
    assert curve is not None
    assert comparison is not None
    mle, notes = comparison.pymc.mle, []
    if apart := different_optima(curve, fit, mle):
        check = apart if comparison.check is None else combine([apart, comparison.check])
        comparison = replace(comparison, check=check)
    else:
        notes += unlike_errors(curve, fit, mle)
    if comparison.analytic is not None:
        reference = replace(comparison.analytic, least_squares=fit, prior=result.prior)
        comparison = replace(comparison, analytic=reference)
    offer = result.offer
    if not (result.options.no_sample or apart):
        has_priors = any(curve.priors[name].proper for name in curve.names)
        offer = offer_priors(curve, comparison.pymc.map if has_priors else fit)
    if offer.needed and "open_interval" in mle.flags:
        notes.append("The likelihood levels off, so with a flat prior the posterior is improper.")
    return replace(result, comparison=comparison, offer=offer, notes=tuple(notes))

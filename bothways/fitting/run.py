"""From a table to a result, step by step."""

import secrets
from dataclasses import replace
from inspect import Parameter
from typing import Any

import numpy as np

import bothways as bw
from bothways.datafiles import read_table
from bothways.errors import InputError
from bothways.fitting import advice
from bothways.fitting.columns import choose_columns
from bothways.fitting.errors import read_errors
from bothways.fitting.offers import offer_priors
from bothways.fitting.option import spell_out_keywords
from bothways.fitting.options import OPTIONS, Options
from bothways.fitting.origin import far_origin, why_moved
from bothways.fitting.outputs import check_outputs, write_outputs
from bothways.fitting.predictions import predict, read_places
from bothways.fitting.problem import Problem, Solved, problem_of, solve
from bothways.fitting.result import FitResult
from bothways.fitting.second_opinion import better_start, unlike_errors
from bothways.formula.initial import initial_values
from bothways.progress import progress


def fit(model: str, source: Any, *, name: str | None = None, **keywords: Any) -> FitResult:
    """Fit `model` (line, polynomial, linear, gaussian or curve) to a table, both ways.

    `source` is a path, "-" for standard input, bytes or a DataFrame, and `name` is what the output
    calls it. The other arguments are the options of `bothways fit`, described in docs/fitting.md.
    `start`, `prior` and `fix` are mappings, or texts such as "tau=2". `cov` is a file or an array.

    Returns a FitResult.

    >>> import pandas as pd
    >>> print(bw.fit("line", pd.DataFrame({"t": x, "U": y}), sigma=0.3, seed=1))
    """
    if unknown := [keyword for keyword in keywords if keyword not in OPTIONS]:
        raise TypeError(f"fit() has no keyword {unknown[0]!r}; it has {', '.join(OPTIONS)}")
    options = Options(model=model, **keywords)
    check_outputs(options, source)
    with progress("Fitting by least squares"):
        result = _exact_side(options, source, name)
    if not options.exact_only:
        result = _pymc_side(result)
    if result.analytic is None and result.pymc is None and result.problem.curve is not None:
        result = replace(result, notes=(*result.notes, *advice.unused_priors(result.problem.curve)))
    if result.places is not None:
        known = result.errors.known
        found = predict(
            result.places, result.problem, result.solved, known, result.draws, options.level
        )
        result = replace(result, predictions=found)
    if options.report is None and options.plots is None and options.save is None:
        return result
    with progress("Writing"):
        return replace(result, written=tuple(write_outputs(result)))


spell_out_keywords(
    fit, (Parameter(n, Parameter.KEYWORD_ONLY, default=own.default) for n, own in OPTIONS.items())
)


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
        solved = solve(problem, search=options.search)
    remarked = advice.with_remark_on_chi2(solved.least_squares, problem.curve)
    if problem.curve is not None:
        remarked = advice.with_remark_on_ranges(remarked, problem.curve, options.search)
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
    curve = problem.curve
    if curve is not None and (origin := far_origin(problem.arguments["formula"], curve)):
        moved = problem.with_formula(origin.formula)
        solved = solve(moved, search=options.search)
        assert moved.curve is not None
        if why := why_moved(origin, moved.curve, solved.least_squares):
            return replace(moved, notes=(*moved.notes, why)), solved
    return problem, solve(problem, search=options.search)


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
    sampler = None if lacks_priors or not options.sample else "bothways"
    seed = secrets.randbelow(2**31) if options.seed is None else options.seed
    searched = result.least_squares if solved.exact is None else None
    with progress("Fitting with PyMC"):
        model = getattr(bw.models, problem.function)(**arguments)
    try:
        comparison = bw.compare(
            model,
            solved.exact,
            level=options.level,
            seed=seed,
            start=start,
            sampler=sampler,
            least_squares=searched,
            reference=sampler is not None,
        )
    except InputError as error:
        if solved.exact is not None:
            raise
        return replace(result, notes=(f"PyMC could not fit this curve: {error}.",))
    result = replace(result, comparison=comparison, seed=seed)
    return result if solved.exact is not None else _with_advice(result)


def _with_advice(result: FitResult) -> FitResult:
    """What to try next, for a curve that has no closed form."""
    curve, fit, comparison = result.problem.curve, result.least_squares, result.comparison
    assert curve is not None
    assert comparison is not None
    mle = comparison.pymc.mle
    missed = better_start(curve, fit, mle)
    notes = missed or unlike_errors(curve, fit, mle)
    if comparison.analytic is not None:
        reference = replace(comparison.analytic, least_squares=fit, prior=result.prior)
        comparison = replace(comparison, analytic=reference)
    offer = result.offer
    if result.options.sample and not missed:
        has_priors = any(curve.priors[name].proper for name in curve.names)
        offer = offer_priors(curve, comparison.pymc.map if has_priors else fit)
    if offer.needed and "open_interval" in mle.flags:
        notes.append("The likelihood levels off, so with a flat prior the posterior is improper.")
    return replace(result, comparison=comparison, offer=offer, notes=tuple(notes))

"""The same fit by PyMC, held against the exact side. It takes no number from that side."""

import secrets
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import bothways as bw
from bothways.errors import InputError
from bothways.fitting import advice
from bothways.fitting.offers import offer_priors
from bothways.fitting.peak import Peak, find_peak
from bothways.fitting.problem import Problem
from bothways.fitting.result import FitResult
from bothways.fitting.second_opinion import better_start, check_optimum, unlike_errors
from bothways.formula.curve import Curve
from bothways.formula.initial import initial_values
from bothways.formula.priors import FLAT
from bothways.progress import progress
from bothways.results import Sampled
from bothways.results.verdict import combine

if TYPE_CHECKING:
    from bothways.comparison.result import Comparison


def with_pymc(result: FitResult) -> FitResult:
    options, solved, curve = result.options, result.solved, result.problem.curve
    if why := advice.why_no_pymc(curve, result.least_squares):
        return replace(result, notes=(f"PyMC was not run: {why}.",))
    if solved.kept_to_start:  # PyMC searches any range with a bound, and would leave the start
        free = {name: FLAT for name, own in curve.priors.items() if own.unsigned}
        curve = replace(curve, priors=curve.priors | free)
    seed = secrets.randbelow(2**31) if options.seed is None else options.seed
    result = replace(result, problem=replace(result.problem, curve=curve), seed=seed)
    try:
        with progress("Fitting with PyMC"):
            guess = own_guess_for(result)
            model = model_for(result.problem, guess)
        if solved.exact is not None:
            return replace(
                result, comparison=_compared(result, curve, model, guess, options.sample)
            )
        if not (options.sample and curve.in_need_of_a_prior):
            return _with_advice(result, _compared(result, curve, model, guess, options.sample), [])
        peak = find_peak(curve, bw.map_estimate(model, start=_start(result, curve, guess)))
        found = peak.open or _over_the_peak(result, peak, guess)
        if isinstance(found, FitResult):
            return found
        return _with_advice(result, _compared(result, curve, model, guess, False), found)
    except InputError as error:
        if solved.exact is not None:
            raise
        return replace(result, seed=None, notes=(f"PyMC could not fit this curve: {error}.",))


def model_for(problem: Problem, guess: dict[str, float]) -> Any:
    from bothways.models.curve import add_derived, model_of

    if (textbook := problem.textbook) is None:
        return model_of(problem.curve, guess)
    with getattr(bw.models, textbook.function)(**textbook.arguments) as model:
        if problem.curve.derived:
            first = model.free_RVs[0]  # a line has two numbers, and the others one vector
            own = first if first.ndim else model.free_RVs
            add_derived(problem.curve, {name: own[i] for i, name in enumerate(problem.curve.names)})
    return model


def own_guess_for(result: FitResult) -> dict[str, float]:
    """The model searches afresh. The other side's rough guess only settles ties, such as signs."""
    from bothways.models.curve import own_guess

    solved, curve = result.solved, result.problem.curve
    if result.problem.textbook is not None:
        return {}
    return own_guess(
        replace(curve, start=solved.start or curve.start), search=not solved.kept_to_start
    )


def _start(result: FitResult, curve: Curve, guess: dict[str, float]) -> dict[str, float] | None:
    return initial_values(curve, guess) if result.solved.kept_to_start else None


def _over_the_peak(result: FitResult, peak: Peak, guess: dict[str, float]) -> FitResult | list[str]:
    """The sampled fit, or else the parameters whose answer would depend on the cuts."""
    curve = peak.cut(result.problem.curve)
    problem = replace(result.problem, curve=curve)
    guess = {
        name: min(max(own, curve.priors[name].support[0]), curve.priors[name].support[1])
        for name, own in guess.items()
    }
    comparison = _compared(result, curve, model_for(problem, guess), guess, True)
    sampled = comparison.pymc.posterior
    if not isinstance(sampled, Sampled):
        return peak.names
    if loose := peak.sensitive(sampled, result.level):
        return loose
    return _with_advice(replace(result, problem=problem, peak=peak), comparison, [])


def _compared(
    result: FitResult, curve: Curve, model: Any, guess: dict[str, float], sample: bool
) -> "Comparison":
    fit, exact = result.least_squares, result.solved.exact
    # `compare` holds least squares to the residuals of one Gaussian or Poisson variable.
    has_residuals = not (curve.robust or curve.measured or curve.events)
    comparison: Comparison = bw.compare(
        model,
        exact,
        level=result.level,
        seed=result.seed,
        start=_start(result, curve, guess),
        sampler="bothways" if sample else None,
        least_squares=fit if exact is None and has_residuals else None,
        reference=sample,
    )
    if has_residuals:
        return comparison
    checks = [check_optimum(curve, fit, comparison.pymc.mle), *filter(None, [comparison.check])]
    check = combine(checks)
    return comparison if check.verdict is None else replace(comparison, check=check)


def _with_advice(result: FitResult, comparison: "Comparison", loose: list[str]) -> FitResult:
    """What to try next, for a curve with no closed form. The data leave the `loose` open-ended."""
    curve, fit, mle = result.problem.curve, result.least_squares, comparison.pymc.mle
    missed = better_start(curve, fit, mle)
    notes = missed or unlike_errors(curve, fit, mle)
    if comparison.analytic is not None:
        reference = replace(comparison.analytic, least_squares=fit, prior=result.prior)
        comparison = replace(comparison, analytic=reference)
    offer = result.offer
    if loose and not missed:
        offer = offer_priors(curve, comparison.pymc.map if curve.has_priors else fit, loose)
    if offer.needed and "open_interval" in mle.flags:
        notes.append("The likelihood levels off, so with a flat prior the posterior is improper.")
    return replace(result, comparison=comparison, offer=offer, notes=tuple(notes))

"""The Bayesian side of a fit against a rival."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

import bothways as bw
from bothways.comparison.wording import verdict_fact
from bothways.errors import InputError
from bothways.fitting.problem import Problem
from bothways.fitting.pymc_side import model_for, own_guess_for, with_pymc
from bothways.fitting.result import FitResult
from bothways.fitting.versus import ROLES, Versus
from bothways.progress import progress
from bothways.results import Fact
from bothways.results.quoting import quoted
from bothways.results.rounding import listed, percent, plain, with_error
from bothways.results.testing import LARGEST_LOG, from_log

RESOLVED = 0.001  # draws cannot tell a smaller probability from none


def with_odds(result: FitResult) -> FitResult:
    rival, versus = result.rival, result.versus
    if rival is None or versus is None:
        return result
    if result.comparison is not None and rival.problem.curve.names:
        rival = with_pymc(replace(rival, options=replace(rival.options, seed=result.seed)))
    if rival.comparison is not None and rival.verdict == "disagree":
        text = " ".join([verdict_fact(rival.comparison).text, *rival.notes])
        versus = replace(
            versus, remarks=(Fact("Verdict on the rival", text, alarm=True), *versus.remarks)
        )
    if versus.relation in ("nested", "not nested"):
        both = result, rival
        versus = replace(versus, bayesian=tuple(_where_the_null_lies(both, versus)))
        with progress("Weighing the rival"):
            versus = _with_factor(both, versus)
            if not (
                versus.bayes_factor is not None
                or versus.held
                or (versus.relation == "nested" and not versus.regular)
            ):
                versus = _with_loo(both, versus)
    return replace(result, rival=rival, versus=versus)


def _said(versus: Versus, label: str, text: str, **fields: Any) -> Versus:
    return replace(versus, bayesian=(*versus.bayesian, Fact(label, text)), **fields)


def _with_factor(both: tuple[FitResult, FitResult], versus: Versus) -> Versus:
    """A flat prior is allowed only where the two have the very same one, so that it cancels."""
    problems = _with_one_set_of_errors([own.problem.but() for own in both], versus)  # and no cuts
    curves, fuller = [own.curve for own in problems], 1 - versus.null
    needs = [(curves[fuller], [*versus.held, *curves[fuller].in_need_of_a_prior])]
    if not versus.held:
        common = curves[0].measured.keys() & curves[1].measured.keys()
        needs = [(own, [name for name in own.names if name not in common]) for own in curves]
    flat = [name for curve, names in needs for name in names if not curve.priors[name].proper]
    if flat := list(dict.fromkeys(flat)):
        why = f"a flat prior on {listed(flat, 12)} would make it arbitrary. Give each a --prior"
        return _said(versus, "Bayes factor", f"none, since {why}.")
    if both[0].comparison is None or not both[0].options.sample:
        return _said(versus, "Bayes factor", "none, since it needs PyMC's side in full.")
    from bothways.assessment.bayes_factor import bayes_factor
    from bothways.assessment.evidence import Integrand

    rng = np.random.default_rng(both[0].seed)
    try:
        if versus.held:
            model = _model(both[fuller], problems[fuller])
            found = bayes_factor(Integrand(model, None, rng), versus.held)
            log, error, notes = found.log * (-1) ** fuller, found.error, found.notes
        elif curves[0].measured != curves[1].measured:
            raise InputError(
                "only one of the formulas has a measured constant, which counts as data"
            )
        else:
            own, other = (
                Integrand(model, None, rng).integral for model in map(_model, both, problems)
            )
            ratio = own.over(other)
            log, error, notes = ratio.log_evidence, ratio.error, ratio.notes
    except InputError as refusal:
        return _said(versus, "Bayes factor", f"none, since {str(refusal).rstrip('.')}.")
    if math.isnan(log):
        return _said(versus, "Bayes factor", " ".join(["none.", *notes]))
    size = from_log(abs(log), 3) + f" (± {100 * error:.2g}%)" * (error > 0)
    text = (
        f"the data are {size} times as probable under {ROLES[log < 0]} as under {ROLES[log >= 0]}. "
        "That changes with the widths of your priors."
    )
    factor = math.exp(log) if log < LARGEST_LOG else math.inf
    return _said(versus, "Bayes factor", " ".join([text, *notes]), bayes_factor=factor)


def _with_loo(both: tuple[FitResult, FitResult], versus: Versus) -> Versus:
    """How well each predicts a row from the others, which a wide prior hardly affects."""
    if any(own.draws is None and own.problem.curve.names for own in both):
        return versus
    problems = _with_one_set_of_errors([own.problem for own in both], versus)
    try:
        models = dict(zip(ROLES, map(_model, both, problems), strict=True))
        ranking = bw.rank_models(models, seed=both[0].seed)
    except InputError:  # as with errors on x, where a row has no density of its own
        return versus
    if not np.isfinite(gap := float(ranking.loo[0] - ranking.loo[1])):
        return versus
    text = (
        f"{ROLES[gap < 0]} predicts each row from the others better, by "
        f"{with_error(abs(gap), ranking.gap_error.max(), digits=2)} in ln p. A gap under twice its "
        "error decides nothing."
    )
    doubts = [note for note in ranking.notes if "LOO" in note]
    return _said(versus, "Leave-one-out (Bayesian)", " ".join([text, *doubts]), loo=gap)


def _with_one_set_of_errors(problems: list[Problem], versus: Versus) -> list[Problem]:
    """Percentages are those of the better curve."""
    better = problems[versus.gain < 0]
    errors = {name: getattr(better.curve, name) for name in ("sigma", "noise_cov")}
    return [
        replace(own, curve=replace(own.curve, **errors), arguments=own.arguments | errors)
        for own in problems
    ]


def _model(result: FitResult, problem: Problem) -> Any:
    return model_for(problem, own_guess_for(result) if problem.curve.names else {})


def _where_the_null_lies(both: tuple[FitResult, FitResult], versus: Versus) -> list[Fact]:
    """This needs no proper prior. It would overstate a peak that could have been anywhere."""
    fuller = both[1 - versus.null]
    posterior = fuller.posterior
    if not versus.regular or not versus.held or posterior is None or fuller.has_doubtful_posterior:
        return []
    said = []
    for name, value in versus.held.items():
        own = posterior[name]
        below = float(own.cdf(value))
        chance = max(below, 1 - below)
        odds = f"over {percent(1 - RESOLVED)}" if chance > 1 - RESOLVED else f"{chance:.1%}"
        ends = own.interval(fuller.level)
        side = "below" if below > 0.5 else "above"
        said.append(
            f"{name} = {quoted(own.value, *ends)}, {side} {plain(value)} with probability {odds}"
        )
    return [Fact("Posterior", f"if {ROLES[1 - versus.null]} is true, {'; '.join(said)}.")]

"""What a fit shows first: the numbers to quote, the table, and how the data were read."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from bothways.comparison.wording import chain_warning, verdict_fact
from bothways.fitting.versus import ROLES
from bothways.results import Block, Estimate, Fact, Heading, Quotes, SideBySide, Table, facts
from bothways.results.differences import why_they_differ
from bothways.results.quoting import quoted, quotes
from bothways.results.rounding import counted, listed, percent, plain
from bothways.results.selection import choose
from bothways.results.side_by_side import DOUBT, Source, parts_of, side_by_side

if TYPE_CHECKING:
    from bothways.fitting.result import FitResult

# If the likelihood reaches this much farther on one side, one ± error misleads.
LOPSIDED = 1.5
MOST_CORRELATIONS = 9
MOST_ON_A_FIGURE = 12
EXACT_BUT_BAD_CHAINS = (
    "the sampler's chains cannot be trusted. The table has the exact posterior, but anything made "
    "from the draws, such as a figure or a prediction, may be wrong."
)


def lead(result: "FitResult") -> list[Block]:
    """The numbers to quote, after anything that speaks against them."""
    estimate, comparison = result.best_fit, result.comparison
    warnings: list[Block] = [] if comparison is None else [*chain_warning(comparison)]
    if warnings and result.analytic is not None:
        warnings = [Fact("Warning", EXACT_BUT_BAD_CHAINS, alarm=True)]
    if not np.isfinite(result.least_squares.value).any():
        text = f"the fit gives no estimate of {listed(estimate.names)}."
        return [*warnings, Fact("No result", text, alarm=True)]
    if missing := [name for name in estimate.names if np.isnan(estimate[name].value)]:
        text = f"this fit gives no estimate of {listed(missing)}."
        warnings.append(Fact("Warning", text, alarm=True))
    if result.verdict == "disagree":
        text = "the two computations disagree, so read the verdict before you quote anything."
        warnings.append(Fact("Warning", text, alarm=True))
    derived = [] if estimate.derived is None else estimate.derived.names
    names, _ = choose([name for name in result.least_squares.names if name not in missing], derived)
    kind = "confidence" if estimate.kind == "least_squares" else "profile"
    kind = "Student's t" if facts.is_student(estimate) else kind
    profiled = ", by profile for what is derived" * bool(derived and kind != "profile")
    meaning = Fact(
        "To quote", f"each error spans the {percent(result.level)} {kind} interval{profiled}."
    )
    if result.least_squares.noise_sd == 0:
        meaning = Fact("No errors", "the fit is perfect, so it shows no noise. Give --sigma.")
    return [
        *warnings,
        meaning,
        Quotes([line for part in parts_of(estimate, names) for line in quotes(part, result.level)]),
    ]


def on_the_figure(result: "FitResult") -> tuple[tuple[str, ...], ...]:
    """The model, the numbers to quote and the test of the fit, as lines in parts."""
    fit, said = result.least_squares, lead(result)
    numbers = [line for own in said if isinstance(own, Quotes) for line in own.lines]
    # What is shared or derived comes before each group's own.
    numbers = sorted(numbers, key=lambda line: "[" in line)[:MOST_ON_A_FIGURE]
    more = int(np.isfinite(result.frequentist.value).sum()) - len(numbers)
    numbers += [f"and {more:,} more"] * (more > 0)
    rest = [f"errors at {percent(result.level)} confidence"] * bool(numbers and fit.noise_sd != 0)
    if fit.chi2 is not None and fit.p_value is not None:
        rest[:0] = [f"χ²/dof = {_chi2_per_dof(fit.chi2, fit.dof)}", f"p = {plain(fit.p_value, 2)}"]
    alarms = [[f"{own.label}: {own.text}"] for own in said if isinstance(own, Fact) and own.alarm]
    return tuple(tuple(line) for line in ([result.title], *alarms, numbers, rest) if line)


def table_of(result: "FitResult") -> SideBySide:
    fit, estimate, posterior = result.least_squares, result.best_fit, result.posterior
    comparison, exact, curve = result.comparison, result.analytic, result.problem.curve
    side = exact or result.pymc
    best, mode = ([], []) if side is None else ([side.mle], [side.map])
    doubtful = result.has_doubtful_posterior
    # With no posterior, the MAP is all that shows what the priors do.
    shown_mode = mode[0] if mode and posterior is None and curve.has_priors else None
    every = [*fit.names, curve.noise] if curve.noise else [*fit.names]
    frequentist = facts.with_noise(estimate, every if side is None else side.mle.names)
    source = Source("", frequentist, posterior, shown_mode, doubtful)
    table = side_by_side([source], result.level)
    noted = [estimate, fit, shown_mode, posterior or (None if exact is None else exact.posterior)]
    if result.pymc is not None and result.solved.exact is None:  # or else the draws only check
        noted.append(result.pymc.posterior)
    bayesian = posterior is not None or shown_mode is not None
    return table.with_facts(
        *_inputs(result),
        Fact("Method", _method(result)),
        *[Fact("Prior", f"{result.prior}.")] * bayesian,
        *facts.goodness(fit),
        *result.outliers.facts(result.columns, curve.robust),
        *facts.correlation(table.names, estimate),
        *why_they_differ(table.names, [estimate], best, mode, None if doubtful else posterior),
        *_lopsided(result, table.names),
        *facts.remarks(table.names, noted, said=() if comparison is None else comparison.reasons),
        *([] if comparison is None else [verdict_fact(comparison)]),
    )


def _inputs(result: "FitResult") -> list[Fact]:
    """Every note on the data, since each may be all that shows a mistake in them."""
    said = [Fact("Data", " ".join([*result.columns.notes, *result.problem.notes]))]
    is_stated = result.errors.known or result.options.robust or not result.least_squares.goodness()
    if is_stated and not result.problem.curve.events:
        said.append(Fact("Errors", f"{result.errors.description}."))
    said += [Fact("Search", note) for note in result.solved.notes]
    return [*said, *(Fact("Inverse", note) for note in result.on_readings)]


def remarks(result: "FitResult") -> list[Fact]:
    fit, comparison = result.least_squares, result.comparison
    said = [own for own in lead(result) if isinstance(own, Fact) and own.label != "To quote"]
    left_out, choice = result.columns.selection.notes[1:], result.columns.choice
    said += [
        Fact("Data", note)
        for note in (*left_out, *choice.notes, *choice.hints, *result.problem.notes)
    ]
    said += [own for own in _inputs(result) if own.label != "Data"]
    if result.posterior is not None:
        said.append(Fact("Prior", f"{result.problem.curve.describe_priors(briefly=True)}."))
    said += result.outliers.facts(result.columns, result.options.robust)
    said += facts.remarks(fit.names, [fit])
    if comparison is not None and result.verdict not in (None, "agree"):
        said.append(verdict_fact(comparison))
    advice = *result.notes, *result.offer.sentences(), *filter(None, [result.offer.line])
    return said + [Fact("Note", " ".join(advice))] * bool(advice)


def correlations(fit: Estimate) -> list[Block]:
    if not (1 < len(fit.names) <= MOST_CORRELATIONS and np.all(fit.sd > 0)):
        return []
    rows = [
        [name, *(f"{value:.3f}" if j < i else "" for j, value in enumerate(own[:-1]))]
        for i, (name, own) in enumerate(zip(fit.names, fit.correlation, strict=True))
    ]
    return [
        Heading("Correlations" + " of least squares" * (fit.kind != "mle")),
        Table(["", *fit.names[:-1]], rows[1:]),
    ]


def _method(result: "FitResult") -> str:
    curve, exact = result.problem.curve, result.analytic
    method = facts.frequentist_method(result.best_fit)
    if events := curve.events:
        way = f"of the counts in {events.bins:,} bins" if events.bins else "unbinned"
        method = f"{'extended ' * events.extended}maximum likelihood, {way}, with profile intervals"
    elif result.best_fit.kind == "least_squares":
        method = "Poisson maximum likelihood" if result.errors.poisson else method
        if curve.robust:
            method = "maximum likelihood with Student errors"
        method += ", by distance from the curve" * bool(curve.x_sigma)
        method += ", reweighted until the errors are the curve's" * result.errors.relative
        method += ", linearised errors" * (not curve.linear)
    if result.posterior is None:
        return f"{method}; no posterior."
    if exact is not None:
        return f"{method}; posterior by {exact.method}."
    count = result.draws["posterior"].sizes["chain"] * result.draws["posterior"].sizes["draw"]
    return f"{method}; posterior from {counted(count, 'draw')}."


def _lopsided(result: "FitResult", names: list[str]) -> list[Fact]:
    """Where the profile of the likelihood contradicts the symmetric error of least squares."""
    fit, side = result.least_squares, result.analytic or result.pymc
    if side is None or result.best_fit.kind == "mle" or result.verdict == "disagree":
        return []
    said = []
    for best in parts_of(side.mle, [name for name in names if name in fit.names]):
        for name, value, ends in zip(
            best.names, best.value, best.interval(result.level), strict=True
        ):
            near, far = sorted(np.abs(ends - value))
            if far > LOPSIDED * near:
                said.append(f"{name} = {quoted(value, *ends)}")
    text = f"the likelihood is lopsided, so ± is rough. Its profile gives {'; '.join(said)}."
    return [Fact("Caution", text)] if said else []


def table_of_fits(fits: Mapping[str, "FitResult"], by: str, *, bayesian: bool) -> Table:
    """A row for each fit, with one school's numbers to quote."""
    rows = {}
    for label, own in fits.items():
        fit, estimate = own.least_squares, own.bayesian if bayesian else own.frequentist
        doubt = f" {DOUBT}" * (bayesian and own.has_doubtful_posterior)
        cells = {} if estimate is None else _cells(estimate, own.level, doubt)
        if bayesian:
            rows[label] = cells | {" verdict": own.verdict or ""}
            continue
        cells = {" n": f"{own.n:,}"} | cells
        if fit.chi2 is not None and fit.p_value is not None:
            cells |= {" χ²/dof": _chi2_per_dof(fit.chi2, fit.dof), " p": plain(fit.p_value, 2)}
        elif fit.noise_sd is not None:
            cells[" noise"] = plain(fit.noise_sd, 3)
        if own.versus is not None:
            cells[f" {own.versus.statistic} of rival"] = plain(own.versus.gain, 4)
            cells[f" p if {ROLES[own.versus.null]} is true"] = own.versus.cell()
        rows[label] = cells
    names = dict.fromkeys(name for own in rows.values() for name, cell in own.items() if cell)
    body = [[label, *(own.get(name, "") for name in names)] for label, own in rows.items()]
    # A parameter may be called n or p too.
    heads = [
        f"{own[1:]} of the fit" if own[0] == " " and own[1:] in names else own for own in names
    ]
    return Table([by, *map(str.strip, heads)], body)


def _cells(estimate: Estimate, level: float, doubt: str) -> dict[str, str]:
    columns = zip(estimate.names, estimate.value, estimate.interval(level), strict=True)
    return {name: quoted(value, *ends) + doubt for name, value, ends in columns}


def _chi2_per_dof(chi2: float, dof: int) -> str:
    return f"{plain(chi2, max(4, len(str(dof)) + 1))}/{dof}"

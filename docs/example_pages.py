"""Fills in the numbers of the examples' pages. examples/TEMPLATE.md shows the marks."""

import contextlib
import io
import re
from typing import Any

import numpy as np
from scipy import stats

import bothways as bw
from bothways.figures.canvas import CENTRES
from bothways.results import DEFAULT_LEVEL
from bothways.results.rounding import percent, plain, span, with_error

CODE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
BLOCK = re.compile(
    r"^(<!-- (answers|study)(?:: (.*?))? -->\n)(?s:.*?)(?=^<!-- end -->)", re.MULTILINE
)
NUMBER = re.compile(r"(<!-- (\{[^>]*?\}) -->)[−+]?[\d,]*\d(?:\.\d+)?%?")
STATISTICS = {"mean": "mean", "bias": "bias", "spread": "spread", "mse": "MSE"}


def filled(name: str, page: str) -> str:
    """`page` with the numbers that today's code gives."""
    example = bw.examples.get(name)
    known: dict[str, Any] = {"np": np, "stats": stats}
    with contextlib.redirect_stdout(io.StringIO()):
        for code in CODE.findall(page):
            exec(code, known)
    known |= {"example": example, "exact": example.exact(), "theory": example.theory()}

    def block(mark: re.Match[str]) -> str:
        names = mark[3].split(", ") if mark[3] else None
        table = _answers if mark[2] == "answers" else _study
        return f"{mark[1]}\n{table(example, names)}\n\n"

    def number(mark: re.Match[str]) -> str:
        return mark[1] + _signed(eval(f"f'''{mark[2]}'''", known))

    return NUMBER.sub(number, BLOCK.sub(block, page))


def _answers(example: bw.examples.Example, names: list[str] | None) -> str:
    exact = example.exact()
    estimates = dict.fromkeys([exact.frequentist, exact.mle, exact.map, exact.posterior])
    rows = []
    for name in names or exact.posterior.names:
        own = [_answer(estimate, name) for estimate in estimates if name in estimate]
        rows += [[f"`{name}`" if i == 0 else "", *cells] for i, cells in enumerate(own)]
    return _table(["", "estimate", "value ± sd", f"{percent(DEFAULT_LEVEL)} interval"], rows)


def _answer(estimate: bw.Estimate, name: str) -> list[str]:
    own, title = estimate[name], CENTRES[estimate.kind]
    flags = ", ".join(f"`{flag}`" for flag in sorted(estimate.flags))
    if np.isnan([own.value, *own.interval()]).all():
        return [title, f"none: {flags}", ""]
    value = with_error(own.value, own.sd) + f", {flags}" * bool(flags and np.isnan(own.sd))
    interval = span(*own.interval(), own.sd)
    return [title, _signed(value), f"{_signed(interval)}, {estimate.interval_kind}"]


def _study(example: bw.examples.Example, names: list[str] | None) -> str:
    plan, theory = example.study, example.theory()
    truth = "each at a new truth from the prior"
    if not isinstance(plan.truth, str):
        values = {name: ", ".join(map(plain, np.ravel(own))) for name, own in plan.truth.items()}
        truth = "at " + "; ".join(f"`{name}` = {_signed(own)}" for name, own in values.items())
    opening = (
        f"`bothways study {example.name}` runs {plan.n:,} experiments, {truth}. It takes the "
        f"{CENTRES[plan.estimator]} and its {percent(DEFAULT_LEVEL)} "
        f"{plan.intervals.replace('wald', 'Wald')} interval."
    )
    if theory is None:
        return opening
    columns = {title: getattr(theory, field) for field, title in STATISTICS.items()}
    bounded = "MSE" if isinstance(plan.truth, str) else "variance"
    columns[f"Cramér–Rao bound on the {bounded}"] = theory.bound
    cells = {title: [_signed(plain(x, 4)) for x in own.round(12)] for title, own in columns.items()}
    if theory.coverage is not None:
        shares = theory.coverage(plan.intervals, DEFAULT_LEVEL)
        cells["coverage"] = [f"{share:.1%}" if np.isfinite(share) else "n/a" for share in shares]
    cells = {title: own for title, own in cells.items() if set(own) != {"n/a"}}
    if not cells:
        return opening
    rows = [
        [f"`{name}`", *(own[theory.names.index(name)] for own in cells.values())]
        for name in names or theory.names
    ]
    source = "Theory" if theory.exact else "Large-sample theory"
    return f"{opening} {source} gives:\n\n{_table(['', *cells], rows)}"


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |".replace("  ", " ") for cells in lines)


def _signed(numbers: str) -> str:
    return re.sub(r"(?<!e)-", "−", numbers)

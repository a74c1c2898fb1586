"""The two sides in one table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from bothways.comparison.wording import chain_warning, verdict_fact
from bothways.results import (
    DEFAULT_LEVEL,
    Answers,
    Block,
    Check,
    Classical,
    Estimate,
    Fact,
    Heading,
    Result,
    Sampled,
    SideBySide,
    Solution,
    Table,
    Verdict,
    facts,
)
from bothways.results.differences import why_they_differ
from bothways.results.estimate import TITLES
from bothways.results.joined import has_derived, with_derived
from bothways.results.rounding import counted, span, with_error
from bothways.results.side_by_side import Source, frame_of, parts_of, side_by_side
from bothways.results.verdict import evidence_table

# The details list more quantities than the table, but each still costs its refits.
MOST_IN_DETAILS = 40


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Result):
    """Both schools' answers, by the exact side and by PyMC, at `level`.

    `check` holds the evidence, and is None when nothing could be compared. `independent` is false
    when `analytic` is a reference worked out from the model's own density. Then only its posterior
    is new, and its `mle` and `map` are PyMC's.
    """

    n: int
    analytic: Solution | None
    pymc: Answers
    draws: Any
    check: Check | None
    independent: bool = True
    notes: tuple[str, ...] = ()
    level: float = DEFAULT_LEVEL

    @property
    def verdict(self) -> Verdict | None:
        return None if self.check is None else self.check.verdict

    @cached_property
    def frequentist(self) -> Estimate:
        """The one to quote: exact where there is one. Deterministics follow the parameters."""
        quoted, own = self._quoted, self.pymc.mle.frequentist
        states_all = not facts.is_student(quoted) and has_derived(quoted, own)
        return with_derived(quoted, quoted if states_all else own)

    @cached_property
    def _quoted(self) -> Estimate:
        """The parameters of `frequentist`."""
        own = self.pymc.mle.frequentist
        quoted = own if self.analytic is None else self.analytic.frequentist
        if quoted is not own and facts.is_student(quoted) and facts.is_student(own):
            return replace(quoted, derive=lambda: own.derived)
        return quoted

    @cached_property
    def bayesian(self) -> Estimate | None:
        """The exact posterior or else the sampled one; None if it is improper or was not found."""
        posterior = self.pymc.posterior if self.analytic is None else self.analytic.bayesian
        return None if posterior is None else with_derived(posterior, posterior)

    @property
    def bad_chains(self) -> bool:
        """Whether the chains mixed too badly for their numbers to be used."""
        return isinstance(self.pymc.posterior, Sampled) and bool(self.pymc.posterior.problems)

    def as_frame(self) -> Any:
        """A pandas table: for each quantity, each school's value, sd, low and high."""
        return frame_of(self.frequentist, self.bayesian, self.level)

    def as_json(self) -> dict[str, Any]:
        exact = {"least_squares": None, "analytic": None}
        evidence = () if self.check is None else self.check.rows
        return {
            **(exact if self.analytic is None else exact_json(self.analytic, self.level)),
            **schools_json(self.frequentist, self.bayesian, self.level),
            "n": self.n,
            "verdict": self.verdict,
            "pymc": self.pymc.as_json(self.level),
            "failures": [row.as_json() for row in evidence if not row.passed],
            "not_run": [] if self.check is None else list(self.check.not_run),
            "notes": [*self.notes, *(() if self.check is None else self.check.reasons)],
        }

    def table(self) -> SideBySide:
        """The exact and PyMC's numbers, with a row for each quantity and side."""
        return self._table

    @cached_property
    def _table(self) -> SideBySide:
        exact, pymc = self.analytic, self.pymc
        table = side_by_side(self._sources(), self.level)
        names, quoted = table.names, self._quoted
        best, mode = (pymc.mle, pymc.map) if exact is None else (exact.mle, exact.map)
        sampled = None if self.bad_chains else pymc.posterior
        trusted = sampled if exact is None else exact.bayesian
        shown = (
            [best, mode] if exact is None else [best, mode, exact.least_squares, exact.posterior]
        )
        adds_more = pymc.mle.derived is not None or pymc.mle.interval_kind != best.interval_kind
        if self.verdict != "agree" or exact is None or adds_more:
            shown += [pymc.mle, pymc.map]
        if facts.own_rows(quoted):
            shown.append(quoted)
        return table.with_facts(
            Fact("Method", self._method()),
            Fact("Prior", f"{facts.OWN_PRIOR if exact is None else exact.prior}."),
            *facts.goodness(None if exact is None else exact.least_squares),
            *facts.correlation([n for n in names if n in set(best.names)], quoted, trusted),
            *why_they_differ(
                names, [quoted, pymc.mle.derived], [best, pymc.mle], [mode, pymc.map], trusted
            ),
            *([] if exact is None else exact.own_facts(self.level)),
            *facts.remarks(names, [*shown, pymc.posterior], said=self.reasons),
            verdict_fact(self),
        )

    @property
    def reasons(self) -> tuple[str, ...]:
        """The sentences in the line of the verdict."""
        return () if self.check is None else self.check.findings

    def _sources(self) -> list[Source]:
        exact, pymc = self.analytic, self.pymc
        own = Source("", [pymc.mle], pymc.posterior, pymc.map, self.bad_chains)
        sources = []
        if label := facts.own_rows(self._quoted):
            names = (exact or pymc).mle.names
            sources.append(Source(label, facts.with_noise(self._quoted, names)))
        if exact is not None and self.independent:
            sources.append(Source("exact", [exact.mle], exact.posterior, exact.map))
        elif exact is not None and exact.posterior.proper:
            sources.append(Source("exact", [], exact.posterior))
        return [*sources, replace(own, label="PyMC")] if sources else [own]

    def _method(self) -> str:
        exact, sampled = self.analytic, self.pymc.posterior
        best = self.pymc.mle
        parts = [
            facts.frequentist_method(exact.mle if exact and best.interval_kind == "Wald" else best)
        ]
        if label := facts.own_rows(quoted := self._quoted):
            how = quoted.method if isinstance(quoted, Classical) else "least squares"
            parts.insert(0, f"quote the {label} rows, from {how}")
        if exact is not None and exact.posterior.proper:
            parts.append(f"exact posterior by {exact.method}")
        if isinstance(sampled, Sampled):
            parts.append(counted(len(sampled.points), "draw"))
        return f"{'; '.join(parts)}; n = {self.n:,}."

    def blocks(self) -> list[Block]:
        return [*chain_warning(self), *self.table().blocks()]

    def detail_blocks(self) -> list[Block]:
        return [*self.answers(), *self.evidence()]

    def answers(self) -> list[Block]:
        """Every estimate of each side, with its error and interval."""
        exact = self.analytic
        blocks: list[Block] = []
        for quoted in () if exact is None else (exact.least_squares, exact.classical):
            blocks += [] if quoted is None else quoted.blocks(self.level)
        for kind in ("mle", "map", "posterior"):
            sides = {"PyMC": getattr(self.pymc, kind)}
            if exact is not None and (self.independent or kind == "posterior"):
                sides = {"exact": getattr(exact, kind)} | sides
            given = {name: side for name, side in sides.items() if side is not None}
            blocks += _each_side(given, self.level) if given else []
        return blocks + ([] if exact is None else exact.extras())

    def evidence(self) -> list[Block]:
        """What the verdict rests on, and what could not be checked."""
        said: list[Block] = [*self.notes]
        if self.check is not None:
            rows = [evidence_table(self.check.rows)] if self.check.rows else []
            said = [*rows, *self.check.reasons, *said]
        return [Heading("What was checked"), *said] if said else []


def schools_json(frequentist: Estimate, bayesian: Estimate | None, level: float) -> dict[str, Any]:
    return {
        "level": level,
        "frequentist": frequentist.as_json(level),
        "bayesian": None if bayesian is None else bayesian.as_json(level),
    }


def exact_json(solution: Solution, level: float = DEFAULT_LEVEL) -> dict[str, Any]:
    """A result as the commands print it, with the exact side alone."""
    least_squares, posterior = solution.least_squares, solution.bayesian
    quoted = with_derived(solution.frequentist, solution.frequentist)
    return {
        "n": solution.n,
        "verdict": None,
        "prior": solution.prior,
        "method": solution.method,
        **schools_json(quoted, posterior and with_derived(posterior, posterior), level),
        "least_squares": None if least_squares is None else least_squares.as_json(level),
        "analytic": solution.as_json(level),
        "pymc": None,
    }


def _each_side(sides: dict[str, Estimate], level: float) -> list[Block]:
    first = next(iter(sides.values()))
    names = first.names[:MOST_IN_DETAILS]
    shown = [parts_of(side, names)[0] for side in sides.values()]
    remarks = dict.fromkeys(remark for side in shown for remark in side.remarks())
    if all(side.absent for side in shown):
        return [Heading(TITLES[first.kind]), *remarks]
    heading = Heading(f"{TITLES[first.kind]}, with its {first.interval_label(level)}")
    values = [map(with_error, side.value, side.sd) for side in shown]
    intervals = [map(span, *side.interval(level).T, side.sd) for side in shown]
    header = ("parameter", *sides, *(f"{name} interval" for name in sides))
    labels = list(sides.values())[-1].labels
    rows = list(zip((labels.get(name, name) for name in names), *values, *intervals, strict=True))
    rest = len(first.names) - len(names)
    more = [f"… and {counted(rest, 'more parameter')}."] if rest else []
    return [heading, Table(header, rows), *more, *remarks]

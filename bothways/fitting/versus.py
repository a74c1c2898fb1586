"""A fit against a rival formula: how they are related, and what each school makes of the two."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bothways.fitting.problem import Problem, Solved
from bothways.formula.tree import names_in
from bothways.results import Block, Fact, Heading, LeastSquares, Result, Table
from bothways.results.estimate import json_numbers
from bothways.results.rounding import counted, listed, plain
from bothways.solvers.nesting import SAME_CURVE, Contender, imitate, with_rows
from bothways.solvers.rivals import MOST_ROWS, Test, test

ROLES = "the fit", "the rival"
SEED = 1  # unless one is given, so that the same data give the same p-value
SMALLEST_P = 1e-300
LAWS = {
    "chi2": "exact, from χ² with {more}",
    "F": "exact, by the F test with {more}",
    "Wilks": "from Wilks's χ² with {more}",
    "approximate F": "by the F test with {more}",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Versus(Result):
    """What `versus=` adds to a fit. Pairs have the fit first, and then the rival.

    `gain` is the rival's −2 ln L less the fit's, which is Δχ² if errors were given. `relation` is
    "nested", "not nested", "same" or "unknown". If nested, `null` is the simpler one's place in a
    pair, and `held` has the values that turn the other into it, where those can be named. It has
    `more` parameters, and is `regular` if none of them is then on a bound or vanishes. `tests`
    has the test of each as the null. `p_value` and `method` are those of `null`'s, or else the
    rival's. `bayes_factor` and `loo` favour the fit if they are above 1 and above 0.
    """

    formulas: tuple[str, str]
    fits: tuple[LeastSquares, LeastSquares]
    statistic: str
    gain: float
    relation: str
    null: int = 1
    more: int = 0
    regular: bool = False
    held: dict[str, float]
    tests: tuple[Test | None, Test | None] = (None, None)
    bayes_factor: float | None = None
    loo: float | None = None
    bayesian: tuple[Fact, ...] = ()
    remarks: tuple[Fact, ...] = ()

    @property
    def p_value(self) -> float | None:
        return (self.tests[self.null] or Test("none", None)).p_value

    @property
    def method(self) -> str:
        return (self.tests[self.null] or Test("none", None)).method

    def blocks(self) -> list[Block]:
        known = all(fit.noise_sd is None for fit in self.fits)
        rows = [
            [role, formula, str(len(fit.names)), *_goodness(fit, known)]
            for role, formula, fit in zip(("fit", "rival"), self.formulas, self.fits, strict=True)
        ]
        header = ["", "formula", "parameters", *(["χ²/dof", "p"] if known else ["noise"])]
        facts = [*self.remarks, *self._frequentist(), *self.bayesian]
        return [Heading("Against the rival"), Table(header, rows, keys=2), *facts]

    def as_json(self) -> dict[str, Any]:
        tests = [
            {"null": role, "p_value": own.p_value, "method": own.method, "error": own.error}
            for role, own in zip(("fit", "rival"), self.tests, strict=True)
            if own is not None
        ]
        return {
            "formula": self.formulas[1],
            "least_squares": self.fits[1].as_json(),
            "gain": json_numbers(self.gain),
            "delta_chi2": json_numbers(self.gain) if self.statistic == "Δχ²" else None,
            "relation": self.relation,
            "held": self.held,
            "p_value": self.p_value,
            "method": self.method,
            "tests": tests,
            "bayes_factor": json_numbers(self.bayes_factor),
            "loo": json_numbers(self.loo),
            "notes": [f"{f.label}: {f.text}" for f in self.blocks() if isinstance(f, Fact)],
        }

    def cell(self) -> str:
        """The p-value, for a table of many fits."""
        own = self.tests[self.null]
        return "" if own is None or own.p_value is None else _p(own).removeprefix("p ").lstrip("= ")

    def _frequentist(self) -> list[Fact]:
        if self.relation == "unknown":
            return []
        if self.relation == "same":
            return [Fact("Relation", "these are the same curves, so no data can tell them apart.")]
        simpler, fuller = ROLES[self.null], ROLES[1 - self.null]
        values = listed([f"{name} = {plain(own)}" for name, own in self.held.items()])
        relation = (
            f"{simpler} is {fuller} with {values}."
            if values
            else f"{simpler} is a special case of {fuller}."
        )
        if self.relation == "not nested":
            relation = "neither is a special case of the other, so each is tested in turn."
        gain = (
            f"{self.statistic} = {plain(abs(self.gain), 6)}, in favour of {ROLES[self.gain < 0]}."
        )
        if abs(self.gain) < SAME_CURVE:
            gain = "none: they fit equally well."
        said = [Fact("Relation", relation), Fact("Difference", gain)]
        for null, own in ((i, self.tests[i]) for i in (1, 0)):
            if own is not None:
                said.append(Fact(f"Test of {ROLES[null]}", self._in_words(own, null)))
        return said

    def _in_words(self, own: Test, null: int) -> str:
        if own.p_value is None:
            return f"no p-value: it must be simulated, and that takes at most {MOST_ROWS:,} rows."
        sets = "" if own.tail is None else counted(own.tail.n, "simulated data set")
        how = f"from {sets}"
        if own.method in LAWS:
            how = LAWS[own.method].format(more=f"{counted(self.more, 'degree')} of freedom")
            how += f", which {sets} bear out" * bool(sets)
        meaning = (
            f"That is the chance of a result at least this bad for {ROLES[null]}, were it true."
        )
        lost = own.tail.remarks() if own.tail is not None and own.method not in LAWS else []
        return " ".join([f"{_p(own)}, {how}.", meaning, *lost])


@np.errstate(over="ignore", divide="ignore", invalid="ignore")  # a trial point may be anywhere
def held_against(
    fits: Sequence[tuple[Problem, Solved]], formulas: tuple[str, str], seed: int | None
) -> Versus:
    """The frequentist side. Both fits have the same data and the same errors."""
    both = [
        Contender(problem.curve, solved.least_squares, solved.start) for problem, solved in fits
    ]
    curve = both[0].curve
    found = Versus(
        formulas=formulas,
        fits=(both[0].fit, both[1].fit),
        statistic="Δχ²" if curve.is_gaussian and not curve.noise else "Δ(−2 ln L)",
        gain=np.nan,
        relation="unknown",
        held={},
    )
    remarks = []
    for role, own in zip(ROLES, both, strict=True):
        if own.fit.noise_sd == 0 or not np.isfinite(own.deviance):
            why = (
                "is perfect, so there is no noise to judge by. Give --sigma"
                if own.fit.noise_sd == 0
                else "is not positive at every event, or is negative elsewhere"
                if curve.events
                else "is not finite in every row"
            )
            return replace(found, remarks=(Fact("No test", f"{role} {why}.", alarm=True),))
        if not np.isfinite(own.fit.value).all():
            text = f"the data do not fix all parameters of {role}. The best curve found is used."
            remarks.append(Fact("Caution", text))
    found = replace(found, gain=both[1].deviance - both[0].deviance, remarks=tuple(remarks))
    pairs = [with_rows(both[null], both[1 - null]) for null in (0, 1)]
    imitations = [imitate(*pair) for pair in pairs]
    nested = [null for null in (0, 1) if imitations[null].nested]
    if len(nested) == 2:
        return replace(found, relation="same")
    rng, tests = np.random.default_rng(SEED if seed is None else seed), dict[int, Test]()
    for null in nested or (1, 0):
        tests[null] = test(*pairs[null], imitations[null], found.gain * (2 * null - 1), rng)
    null = next(iter(tests))
    held, samples = imitations[null].held, both[1 - null].curve.samples if curve.events else []
    if any(held.get(name) for own in samples for name in names_in(own.total)):
        held = {}  # in the histogram a yield is only a height, and no value but zero carries over
    return replace(
        found,
        relation="nested" if nested else "not nested",
        null=null,
        more=both[1 - null].freedom - both[null].freedom,
        regular=imitations[null].regular,
        held=held,
        tests=(tests.get(0), tests.get(1)),
    )


def _goodness(fit: LeastSquares, known: bool) -> list[str]:
    if not known:
        return ["" if fit.noise_sd is None else plain(fit.noise_sd, 3)]
    if fit.chi2 is None or fit.p_value is None:
        return ["", ""]
    return [f"{plain(fit.chi2, 6)}/{fit.dof}", plain(fit.p_value, 2)]


def _p(own: Test) -> str:
    assert own.p_value is not None
    if own.method == "simulation" and own.tail is not None:
        return f"p {'= ' * bool(own.tail.extreme + own.tail.failed)}{own.tail}"
    return f"p < {SMALLEST_P:g}" if own.p_value < SMALLEST_P else f"p = {plain(own.p_value, 3)}"

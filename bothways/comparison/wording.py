"""A comparison's verdict, in a line that says what was compared."""

from typing import Protocol

from bothways.results import Answers, Check, Fact, Solution
from bothways.results.rounding import counted, listed
from bothways.results.side_by_side import DOUBT


class Compared(Protocol):
    @property
    def analytic(self) -> Solution | None: ...
    @property
    def pymc(self) -> Answers: ...
    @property
    def check(self) -> Check | None: ...
    @property
    def independent(self) -> bool: ...
    @property
    def bad_chains(self) -> bool: ...


def chain_warning(compared: Compared) -> list[Fact]:
    if not compared.bad_chains:
        return []
    text = f"the sampler's chains cannot be trusted, so do not use the numbers marked {DOUBT}."
    return [Fact("Warning", text, alarm=True)]


def verdict_fact(compared: Compared) -> Fact:
    check, exact = compared.check, compared.analytic
    sampled = compared.pymc.posterior is not None
    has_reference = exact is not None and exact.posterior.proper
    if check is None:
        if sampled:
            return Fact(
                "Checks", "the chains mixed well. There is no exact answer to compare with."
            )
        return Fact("Checks", "there is no exact answer to compare with, and nothing was sampled.")
    if check.verdict != "agree":
        return Fact("Verdict", " ".join([f"{check.verdict}.", *check.findings]), alarm=True)
    count = counted(len(check.rows), "comparison")
    if compared.independent:
        text = f"PyMC matches the exact answer in {count}"
    elif has_reference and sampled:
        text = f"PyMC matches a reference made from the model's own density, in {count}"
    elif has_reference:
        text = f"The optima match a reference made from the model's own density, in {count}"
    else:
        text = "PyMC's best fit matches the one found without it"
        text += ", and the chains mixed well. There is no exact posterior to compare" * sampled
    text += "; nothing was sampled" * (not sampled)
    if has_reference and check.not_run:
        text += f". Not checked: the {listed(check.not_run)}"
    return Fact("Verdict", " ".join([f"agree. {text}.", *check.findings]))

"""The separate fits of several files or groups, as one table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from bothways.errors import InputError
from bothways.fitting.fitted import fitted_data, together
from bothways.fitting.result import FitResult
from bothways.fitting.summary import table_of_fits
from bothways.results import Block, Fact, FittedData, Heading, Result
from bothways.results.rounding import counted, listed, percent

ABSENT = "verdict", "least_squares", "analytic", "pymc", "frequentist", "bayesian"
MOST_REMARKS = 20


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FitResults(Result, Mapping[str, FitResult]):
    """What `bw.fit` returns for several tables, or with `by`: a FitResult for each label.

    `failed` says why some have none. `as_frame()` has a row for each label and quantity.

    >>> runs = b"run,y\\na,1.2\\na,1.4\\nb,2.3\\nb,2.1"
    >>> fits = bw.fit("gaussian", runs, by="run", sigma=0.1, exact_only=True)
    >>> print(fits["b"].frequentist["mu"], fits.as_frame())
    """

    model: str
    by: str
    outcomes: dict[str, FitResult | str]
    written: tuple[str, ...] = ()

    def __getitem__(self, label: Any) -> FitResult:
        found = self.outcomes[str(label)]
        if isinstance(found, str):
            raise KeyError(f"{label} could not be fitted: {found}")
        return found

    def __iter__(self) -> Iterator[str]:
        return (label for label, own in self.outcomes.items() if not isinstance(own, str))

    def __len__(self) -> int:
        return len(self.outcomes) - len(self.failed)

    @property
    def failed(self) -> dict[str, str]:
        return {label: own for label, own in self.outcomes.items() if isinstance(own, str)}

    @property
    def succeeded(self) -> bool:
        return not self.failed and all(own.succeeded for own in self.values())

    @property
    def level(self) -> float:
        return next(iter(self.values())).level

    @property
    def fitted_data(self) -> FittedData:
        """All the fits in one figure, as `bw.plots.fit` draws them."""
        parts = {f"{self.by} {label}": fitted_data(own, True) for label, own in self.items()}
        return replace(together(parts), summary=((next(iter(self.values())).title,),))

    def require_some(self) -> None:
        """If all fail for one reason, the fault is in the options."""
        if not len(self):
            label, why = next(iter(self.failed.items()))
            alike = len(set(self.failed.values())) == 1
            raise InputError(why if alike else f"nothing could be fitted. For {label}, {why}")

    def as_frame(self) -> Any:
        import pandas as pd

        return pd.concat({label: own.as_frame() for label, own in self.items()}, names=[self.by])

    def as_json(self) -> list[dict[str, Any]]:
        return [
            {"name": self.model, "n": 0, **dict.fromkeys(ABSENT), "group": label, "error": own}
            if isinstance(own, str)
            else own.as_json() | {"group": label, "error": None}
            for label, own in self.outcomes.items()
        ]

    def blocks(self) -> list[Block]:
        first = next(iter(self.values()))
        failed = [
            Fact(f"{self.by} {label}", f"not fitted, since {why}.", alarm=True)
            for label, why in self.failed.items()
        ]
        bayesian = any(own.bayesian is not None for own in self.values())
        level = percent(self.level)
        posterior: list[Block] = []
        if bayesian:
            posterior = [
                Fact("Bayesian", f"the posterior mean, and the {level} credible interval."),
                table_of_fits(self, self.by, bayesian=True),
            ]
        return [
            Heading(f"{counted(len(self), 'fit')} of {first.title}"),
            Fact("Frequentist", f"each error spans the {level} confidence interval."),
            table_of_fits(self, self.by, bayesian=False),
            *posterior,
            *failed,
            *self._remarks(),
            *self.written,
        ]

    def detail_blocks(self) -> list[Block]:
        headed = ([Heading(f"{self.by} {label}"), *own.blocks()[1:]] for label, own in self.items())
        return [block for own in headed for block in own]

    def _remarks(self) -> list[Block]:
        """Each once, with the fits that it is about."""
        about: dict[tuple[str, str, bool], list[str]] = {}
        for label, own in self.items():
            for fact in own.remarks():
                about.setdefault((fact.label, fact.text, fact.alarm), []).append(label)
        said = [
            Fact(kind + f", {self.by} {listed(labels)}" * (len(labels) < len(self)), text, alarm)
            for (kind, text, alarm), labels in sorted(about.items(), key=lambda own: not own[0][2])
        ]
        rest = f"… and {counted(len(said) - MOST_REMARKS, 'more remark')}. " * (
            len(said) > MOST_REMARKS
        )
        return [*said[:MOST_REMARKS], f"{rest}--details shows each fit in full."]

"""Studies of several estimators on the same data, side by side."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bothways.results.display import Block, Heading, Result, Table
from bothways.results.levels import Array
from bothways.results.rounding import listed, percent, with_error
from bothways.results.selection import choose
from bothways.results.study import Study, average

MOST_QUANTITIES = 4


@dataclass(frozen=True, eq=False, repr=False)
class Studies(Result, Mapping[str, Study]):
    """Each estimator's Study, by its label."""

    by_label: Mapping[str, Study]

    def __getitem__(self, label: str) -> Study:
        return self.by_label[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_label)

    def __len__(self) -> int:
        return len(self.by_label)

    @property
    def names(self) -> list[str]:
        """The quantities that every estimator gives."""
        first, *others = self.values()
        return [name for name in first.names if all(name in own.names for own in others)]

    def as_frame(self) -> Any:
        """A pandas table with a row for each estimator and quantity."""
        import pandas as pd

        statistics = "bias", "spread", "mse", "coverage"
        columns = [name + suffix for name in statistics for suffix in ("", "_error")]
        tables = {
            label: pd.DataFrame({name: getattr(study, name) for name in columns}, study.names)
            for label, study in self.items()
        }
        return pd.concat(tables, names=["estimator", "quantity"])

    def blocks(self) -> list[Block]:
        first = next(iter(self.values()))
        where = "truths drawn from the prior" if first.from_prior else "a fixed truth"
        notes = [f"{label}: {note}" for label, study in self.items() for note in study.notes]
        return [
            Heading(f"Estimators on the same {first.n:,} experiments, with {where}"),
            *self._moments(),
            *self._risks(),
            "Each ± is a Monte Carlo error. Failed experiments are left out of the moments.",
            *notes,
        ]

    def _moments(self) -> list[Block]:
        first = next(iter(self.values()))
        every = list(dict.fromkeys(name for study in self.values() for name in study.names))
        shown, rows = choose(every)[0][:MOST_QUANTITIES], []
        for name in shown:
            for label, study in self.items():
                if name in study.names:
                    i = study.names.index(name)
                    cells = [
                        with_error(getattr(study, own)[i], getattr(study, f"{own}_error")[i], 2)
                        for own in ("bias", "spread", "mse", "coverage")
                    ]
                    rows.append((study.labels.get(name, name), str(label), *cells))
        header = "quantity", "estimator", "bias", "spread", "MSE", f"{percent(first.level)} covers"
        rest = f"as_frame() has all {len(every):,} quantities."
        return [Table(header, rows, keys=2), *[rest] * (len(shown) < len(every))]

    def _risks(self) -> list[Block]:
        if not (names := self.names):
            return []
        losses = np.column_stack([study.losses(names) for study in self.values()])
        risks, errors = average(losses)
        # On the same data, a difference is known far better than either of its terms.
        excess: tuple[Array, Array] = average(losses - losses[:, :1])
        rows = [
            (
                str(label),
                with_error(risks[i], errors[i], 2),
                with_error(excess[0][i], excess[1][i], 2) if i else "",
                f"{study.failed:,}",
            )
            for i, (label, study) in enumerate(self.items())
        ]
        summed = listed(names, MOST_QUANTITIES)
        return [
            Heading(f"Total risk: the sum of the MSEs of {summed}"),
            Table(("estimator", "total risk", f"less that of {rows[0][0]}", "failed"), rows),
        ]

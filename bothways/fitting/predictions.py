"""The fitted curve at places that the user names."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from bothways.errors import InputError
from bothways.fitting.columns import Columns
from bothways.fitting.option import pairs
from bothways.fitting.problem import Problem, Solved
from bothways.formula.numeric import value_of
from bothways.formula.tree import GROUP
from bothways.results import DEFAULT_LEVEL, Array, Block, Estimate, Heading, Table
from bothways.results.blocks import School
from bothways.results.estimate import json_numbers
from bothways.results.levels import normal_quantile
from bothways.results.rounding import listed, percent, span, with_error
from bothways.results.side_by_side import DOUBT

MAX_PLACES = 1000


@dataclass(frozen=True, eq=False)
class AskedPlaces:
    """`data` has the values of the formula's inputs, and `texts` each place as it was asked for.

    A shared fit has each place once for every group, and `groups` says which.
    """

    data: dict[str, Array]
    texts: list[str]
    groups: list[str]


@dataclass(frozen=True, eq=False)
class Predicted:
    """One school's value ± sd of the curve itself, without the noise of a new measurement."""

    value: Array
    sd: Array
    interval: Array
    doubtful: bool = False

    def cells(self, i: int) -> list[str]:
        low, high = self.interval[i]
        cells = with_error(self.value[i], self.sd[i]), span(low, high, self.sd[i])
        return [cell + f" {DOUBT}" * self.doubtful for cell in cells]

    def as_json(self, i: int) -> dict[str, Any]:
        return {name: json_numbers(getattr(self, name)[i]) for name in ("value", "sd", "interval")}


@dataclass(frozen=True, eq=False)
class Predictions:
    places: AskedPlaces
    least_squares: Predicted
    posterior: Predicted | None
    level: float = DEFAULT_LEVEL

    def blocks(self) -> list[Block]:
        shown = [school for school in (self.least_squares, self.posterior) if school is not None]
        level = percent(self.level)
        header = ["at", "frequentist", f"{level} confidence", "Bayesian mean", f"{level} credible"]
        rows = [
            [text, *(cell for school in shown for cell in school.cells(i))]
            for i, text in enumerate(self.places.texts)
        ]
        meaning = (
            "These are the curve's own errors, with the parameters' correlations included. "
            "A new measurement would also have its noise."
        )
        schools: list[School] = ["frequentist", "frequentist", "bayesian", "bayesian"]
        table = Table(header[: len(rows[0])], rows, schools=schools)
        return [Heading("Predictions"), table, meaning]

    def as_json(self) -> list[dict[str, Any]]:
        return [
            {
                "at": {
                    name: float(values[i])
                    for name, values in self.places.data.items()
                    if name != GROUP
                },
                "group": self.places.groups[i] if self.places.groups else None,
                **self.least_squares.as_json(i),
                "level": self.level,
                "posterior": None if self.posterior is None else self.posterior.as_json(i),
            }
            for i in range(len(self.places.texts))
        ]


def read_places(asked: list[Any], columns: Columns) -> AskedPlaces:
    """Each is a number or a date; with several columns, a mapping or `name=value,name=value`."""
    labels = {column: columns.selection.labels[column] for column in columns.inputs.values()}
    if not labels:
        raise InputError("--at does not apply, since the formula uses no column")
    if len(asked) * max(len(columns.groups), 1) > MAX_PLACES:
        raise InputError(f"--at takes at most {MAX_PLACES:,} places; use the result's predict")
    rows, texts = [], []
    for place in asked:
        named = isinstance(place, Mapping) or "=" in str(place)
        given = pairs("--at", place, "t=2.5") if named else dict.fromkeys(list(labels)[:1], place)
        found = {_meant(name, labels, columns): value for name, value in given.items()}
        if set(found) != set(labels) or len(found) != len(given):
            example = ",".join(f"{label}=1" for label in list(labels.values())[:8])
            needed = listed(list(labels.values()))
            raise InputError(f"--at needs one value for {needed}, as in {example!r}")
        rows.append({c: columns.selection.position(c, found[c]) for c in labels})
        texts.append(", ".join(f"{label} = {found[column]}" for column, label in labels.items()))
    data = {name: np.array([row[c] for row in rows]) for name, c in columns.inputs.items()}
    if groups := columns.groups:
        data = {name: np.repeat(values, len(groups)) for name, values in data.items()}
        data[GROUP] = np.tile(np.arange(len(groups), dtype=float), len(texts))
        texts = [f"{text}, {columns.by} {group}" for text in texts for group in groups]
    return AskedPlaces(data, texts, list(groups) * len(asked))


def predict(
    places: AskedPlaces, problem: Problem, solved: Solved, known: bool, draws: Any, level: float
) -> Predictions:
    found, fit = solved.predict(places.data), solved.least_squares
    z = normal_quantile(level) if known else stdtrit(fit.dof, (1 + level) / 2)
    interval = found.value[:, None] + z * np.outer(found.sd, [-1.0, 1.0])
    posterior = None if draws is None else _from_draws(places, problem, fit, draws, level)
    return Predictions(places, Predicted(found.value, found.sd, interval), posterior, level)


@np.errstate(all="ignore")
def _from_draws(
    places: AskedPlaces, problem: Problem, fit: Estimate, draws: Any, level: float
) -> Predicted:
    from bothways.diagnostics import diagnose, read_draws

    read = read_draws(draws, fit.names)
    values = dict(zip(read.names, read.points.T[:, :, None], strict=True))
    curves = value_of(problem.curve.tree, places.data | values)
    tails = (1 - level) / 2, (1 + level) / 2
    ends = np.quantile(curves, tails, axis=0).T
    return Predicted(curves.mean(0), curves.std(0, ddof=1), ends, not diagnose(read).reliable)


def _meant(name: str, labels: dict[str, str], columns: Columns) -> str | None:
    """A column by its own name, in any letter case, or by its name in the formula."""
    if name in labels:
        return name
    alike = [column for column, label in labels.items() if label.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else columns.inputs.get(name)

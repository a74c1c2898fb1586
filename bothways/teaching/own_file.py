"""A student's own file: how it is read, and what its columns seem to be."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import bothways as bw
from bothways.datafiles import read_table

SIMULATED = "simulated-decay.csv"
ERROR_WORD = r"(?:err|errors?|sigma|σ|sd|std|stdev|stderr|unc|uncert|uncertainty|uncertainties|±)"
FILLERS = {"of", "in", "on", "standard", "abs", "absolute"}
UNIT = re.compile(r"[(\[](.*?)[)\]]\s*$")


@dataclass(frozen=True)
class File:
    """`columns` are those that hold numbers, and `refusal` says why the file cannot be used.

    `reading` has the options that it was read with. If `events`, each row is one.
    """

    name: str
    content: bytes = field(repr=False)
    reading: dict[str, Any] = field(default_factory=dict)
    events: bool = False
    columns: tuple[str, ...] = ()
    refusal: str = ""


def opened(name: str | None, content: bytes | None, events: bool = False, **given: Any) -> File:
    """The uploaded file or, before there is one, the simulated decay."""
    if name is None or content is None:
        name, content = SIMULATED, _decays() if events else _decay()
    reading = {option: value for option, value in given.items() if value}
    try:
        columns = tuple(dict.fromkeys(read_table(content, name=name, **reading).numeric))
    except bw.InputError as error:
        return File(name, content, refusal=f"{error}.")
    refusal = "" if columns else f"{name} has no column of numbers."
    if len(columns) == 1 and not events:
        # Such a file can still be fitted, as events or against its row numbers.
        columns = ("row", *columns)
    return File(name, content, reading, events, columns, refusal)


def is_error_of(y: str, column: str) -> bool:
    """Whether a column's name says that it is y's error, and not that of something else."""
    (own, own_unit), (measured, unit) = _name_and_unit(column), _name_and_unit(y)
    if own_unit and own_unit != unit and (unit or own_unit == "%"):
        return False
    name = f"(?:y|{re.escape(measured)})"
    forms = f"{name}?{ERROR_WORD}", f"(?:{ERROR_WORD}|d|δ|delta){name}"
    return any(re.fullmatch(form, own) for form in forms)


def _name_and_unit(column: str) -> tuple[str, str]:
    """The name is in lower case, with its words run together."""
    unit = UNIT.search(column)
    words = re.split(r"[\s_.-]+", UNIT.sub("", column).lower())
    return "".join(word for word in words if word not in FILLERS), unit[1].strip() if unit else ""


def _decay() -> bytes:
    time = np.linspace(0, 10, 21)
    signal = np.random.default_rng(5).normal(5 * np.exp(-time / 2) + 0.5, 0.1)
    rows = (f"{t:g},{y:.2f},0.1" for t, y in zip(time, signal, strict=True))
    return "\n".join(["time,signal,error", *rows]).encode()


def _decays() -> bytes:
    """The times of single decays, of which those after 10 were missed."""
    times = np.random.default_rng(5).exponential(2, 400)
    return "\n".join(["time", *(f"{own:.3f}" for own in times[times < 10])]).encode()

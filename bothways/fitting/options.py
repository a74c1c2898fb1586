"""What a fit was asked to do. An option that would have no effect is refused."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from bothways.errors import InputError
from bothways.validate.arrays import whole

MODELS = ("line", "polynomial", "linear", "gaussian", "curve")
ONLY_FOR = {
    "x": ("line", "polynomial", "linear", "curve"),
    "at": ("line", "polynomial", "linear", "curve"),
    "degree": ("polynomial",),
    "no_intercept": ("linear",),
    "x_sigma": ("line",),
    "poisson": ("line", "curve"),
    **dict.fromkeys(("formula", "start", "prior", "fix", "no_search"), ("curve",)),
}
NEEDED = {"polynomial": ("degree", "2"), "curve": ("formula", '"A*exp(-t/tau)+c"')}
EXCLUDES = {
    "sigma": ("cov",),
    "poisson": ("sigma", "cov", "x_sigma", "offset_error", "scale_error"),
    "x_sigma": ("cov", "offset_error", "scale_error"),
    "save": ("exact_only", "no_sample"),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Options:
    """The fields are the command's options; `bw.fit` documents them."""

    model: str
    x: list[str] = field(default_factory=list)
    y: str | None = None
    sigma: str | float | None = None
    x_sigma: str | float | None = None
    cov: Any = None
    offset_error: str | float | None = None
    scale_error: str | float | None = None
    poisson: bool = False
    degree: int | None = None
    no_intercept: bool = False
    formula: str | None = None
    start: dict[str, Any] = field(default_factory=dict)
    prior: dict[str, Any] = field(default_factory=dict)
    fix: dict[str, Any] = field(default_factory=dict)
    no_search: bool = False
    at: list[Any] = field(default_factory=list)
    sheet: str | int | None = None
    header_row: int | None = None
    date_format: str | None = None
    seed: int | None = None
    exact_only: bool = False
    no_sample: bool = False
    report: Any = None
    plots: Any = None
    save: Any = None

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise InputError(f"there is no model {self.model!r}; there are {', '.join(MODELS)}")
        given = self.given()
        for name, models in ONLY_FOR.items():
            if name in given and self.model not in models:
                way_out = "; write this model as a curve with --formula" * ("curve" in models)
                raise InputError(
                    f"{flag(name)} does not apply to {self.model}, only to {', '.join(models)}"
                    + (way_out if name not in ("x", "at") else "")
                )
        if self.model in NEEDED and (name := NEEDED[self.model][0]) not in given:
            raise InputError(f"{self.model} needs {flag(name)}, such as {NEEDED[self.model][1]}")
        for name, others in EXCLUDES.items():
            for other in others:
                if name in given and other in given:
                    raise InputError(f"{flag(name)} and {flag(other)} cannot be used together")
        for name in "x_sigma", "offset_error", "scale_error":
            if name in given and self.sigma is None and self.cov is None:
                raise InputError(f"{flag(name)} needs each point's own error on y too: add --sigma")
        if len(self.x) > 1 and self.model != "linear":
            raise InputError(f"{self.model} takes one --x; several are for linear")
        if self.no_search and not self.start:
            raise InputError("--no-search needs a --start to keep to")
        for name in {"seed", "degree"} & set(given):
            object.__setattr__(self, name, whole(flag(name), given[name]))

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = {own.name: getattr(self, own.name) for own in fields(self)[1:]}
        return {
            name: value
            for name, value in values.items()
            if not (
                value is None or value is False or (isinstance(value, list | dict) and not value)
            )
        }


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def several(given: Any) -> list[Any]:
    """One value or many, as a list."""
    if given is None:
        return []
    many = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    return list(given) if many and getattr(given, "shape", None) != () else [given]


def pairs(option: str, given: Any) -> dict[str, Any]:
    """A mapping, or texts of the form NAME=VALUE. Commas outside brackets separate pairs too."""
    if isinstance(given, Mapping):
        return dict(given)
    found: dict[str, Any] = {}
    for text in several(given):
        for part in _split(str(text)):
            name, equals, value = (piece.strip() for piece in part.partition("="))
            if not (name and equals and value) or "(" in name[-1:]:
                example = "tau=LogNormal(0,1)" if option == "prior" else "tau=2.5"
                raise InputError(
                    f"{flag(option)} takes NAME=VALUE, such as {example!r}, not {str(text)[:80]!r}"
                )
            if name in found:
                raise InputError(f"{flag(option)} is given twice for {name!r}")
            found[name] = value
    return found


def _split(text: str) -> list[str]:
    parts, depth, first = [], 0, 0
    for place, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if character == "," and not depth:
            parts.append(text[first:place])
            first = place + 1
    return [*parts, text[first:]]

"""How one option of a fit is described, and how its value is read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from inspect import Parameter, signature
from typing import Any, Literal

from bothways.errors import InputError
from bothways.results.levels import DEFAULT_LEVEL, checked_level
from bothways.validate.arrays import whole

type Form = Literal["one", "whole", "level", "several", "pairs", "switch", "switch on"]

MANY = "several", "pairs"


@dataclass(frozen=True)
class Option:
    """`form` is what it takes. A "switch on" is true by default, and has the flag --no-NAME.

    `models` are those that it applies to, if not all, and `needed_by` those that require it, as
    `example`. `needs` has options of which one must be given too, and the reason.
    """

    metavar: str | None
    help: str
    form: Form = "one"
    models: tuple[str, ...] = ()
    needed_by: tuple[str, ...] = ()
    example: str = ""
    excludes: tuple[str, ...] = ()
    needs: tuple[tuple[str, ...], str] | None = None
    in_script: bool = True  # whether the report's script needs it, to read the same data again

    @property
    def default(self) -> bool | float | None:
        return {"switch": False, "switch on": True, "level": DEFAULT_LEVEL}.get(self.form)

    def flag(self, name: str) -> str:
        return ("--no-" if self.form == "switch on" else "--") + name.replace("_", "-")

    def read(self, name: str, given: Any) -> Any:
        match self.form:
            case "switch" | "switch on":
                return bool(given)
            case "several":
                return several(given)
            case "pairs":
                return pairs(self.flag(name), given, self.example)
            case "level":
                return DEFAULT_LEVEL if given is None else checked_level(given)
            case "whole" if given is not None:
                return whole(self.flag(name), given)
        return given


def option(metavar: str | None, help: str, form: Form = "one", **rules: Any) -> Any:
    """A field of `Options`."""
    described = Option(metavar, help, form, **rules)
    return field(default=described.default, metadata={"option": described})


def spell_out_keywords(function: Any, keywords: Iterable[Parameter]) -> None:
    """Put `keywords` in place of a function's `**`, for help() and for Typer to read."""
    *named, _ = signature(function).parameters.values()
    function.__signature__ = signature(function).replace(parameters=[*named, *keywords])


def several(given: Any) -> list[Any]:
    """One value or many, as a list."""
    if given is None:
        return []
    many = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    return list(given) if many and getattr(given, "shape", None) != () else [given]


def pairs(flag: str, given: Any, example: str) -> dict[str, Any]:
    """A mapping, or texts of the form NAME=VALUE. Commas outside brackets separate pairs too."""
    if isinstance(given, Mapping):
        return dict(given)
    found: dict[str, Any] = {}
    for text in several(given):
        for part in split(str(text)):
            name, equals, value = (piece.strip() for piece in part.partition("="))
            if not (name and equals and value) or "(" in name[-1:]:
                raise InputError(
                    f"{flag} takes NAME=VALUE, such as {example!r}, not {str(text)[:80]!r}"
                )
            if name in found:
                raise InputError(f"{flag} is given twice for {name!r}")
            found[name] = value
    return found


def split(text: str) -> list[str]:
    """At the commas outside brackets."""
    parts, depth, first = [], 0, 0
    for place, character in enumerate(text):
        depth += (character in "([") - (character in ")]")
        if character == "," and not depth:
            parts.append(text[first:place])
            first = place + 1
    return [*parts, text[first:]]

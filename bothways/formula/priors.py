"""Priors written as text, such as `LogNormal(0, 1)`. Names and arguments are PyMC's."""

import math
import re
from dataclasses import dataclass, field

from bothways.errors import InputError
from bothways.formula.parse import constant
from bothways.results.rounding import plain

ARGUMENTS = {
    "Normal": ("mu", "sigma"),
    "LogNormal": ("mu", "sigma"),
    "HalfNormal": ("sigma",),
    "Uniform": ("lower", "upper"),
    "Exponential": ("lam",),
    "Gamma": ("alpha", "beta"),
    "InverseGamma": ("alpha", "beta"),
    "Beta": ("alpha", "beta"),
    "Cauchy": ("alpha", "beta"),
    "HalfCauchy": ("beta",),
    "StudentT": ("nu", "mu", "sigma"),
    "Flat": (),
    "HalfFlat": (),
}
ON_THE_WHOLE_LINE = ("Normal", "Cauchy", "StudentT", "Flat")


@dataclass(frozen=True)
class Prior:
    """`typed` is the user's own text, where that has more than numbers in it, such as log(2).

    `over_peak` marks a Uniform that stands for a flat prior, cut where the peak has died away.
    `unsigned` marks one that starts at zero only because the curve is the same for either sign.
    """

    family: str
    arguments: dict[str, float]
    typed: str = field(default="", compare=False)
    over_peak: bool = False
    unsigned: bool = False

    @property
    def proper(self) -> bool:
        return bool(self.arguments)

    @property
    def support(self) -> tuple[float, float]:
        if self.family == "Uniform":
            return self.arguments["lower"], self.arguments["upper"]
        if self.family == "Beta":
            return 0.0, 1.0
        return -math.inf if self.family in ON_THE_WHOLE_LINE else 0.0, math.inf

    @property
    def centre(self) -> float | None:
        """Where the prior points, if it points anywhere."""
        given = self.arguments
        match self.family:
            case "Normal" | "StudentT":
                return given["mu"]
            case "LogNormal":
                return math.exp(given["mu"])
            case "Cauchy":
                return given["alpha"]
            case "Gamma":
                return given["alpha"] / given["beta"]
        return None

    def __str__(self) -> str:
        numbers = ", ".join(plain(value, 15) for value in self.arguments.values())
        return self.typed or f"{self.family}({numbers})"


FLAT, POSITIVE = Prior("Flat", {}), Prior("HalfFlat", {})
UNSIGNED = Prior("HalfFlat", {}, unsigned=True)


def parse_prior(name: str, text: str) -> Prior:
    what = f"the prior on {name}"
    match = re.fullmatch(r"(?:pm\.)?(\w+)\s*(?:\((.*)\))?", str(text).strip(), re.DOTALL)
    family = {known.lower(): known for known in ARGUMENTS}.get(match[1].lower()) if match else None
    if match is None or family is None:
        forms = ", ".join(f"{known}({', '.join(keys)})" for known, keys in ARGUMENTS.items())
        raise InputError(f"{what} is {str(text)[:60]!r}, but it must be one of {forms}")
    keys = ARGUMENTS[family]
    parts = match[2].split(",") if match[2] and match[2].strip() else []
    given = {}
    for position, part in zip(keys, parts, strict=False):
        key, _, number = part.rpartition("=")
        given[key.strip() or position] = number
    if len(parts) != len(keys) or set(given) != set(keys):
        raise InputError(f"{what} must have the form {family}({', '.join(keys)})")
    arguments = {key: constant(given[key], f"{key} in {what}") for key in keys}
    only_numbers = all(re.fullmatch(r"\s*[-+]?[\d.]+(e[-+]?\d+)?\s*", n) for n in given.values())
    prior = Prior(family, arguments, "" if only_numbers else match[0])
    _require_valid(prior, what)
    return prior


def _require_valid(prior: Prior, what: str) -> None:
    for key, value in prior.arguments.items():
        any_sign = key in ("mu", "lower", "upper") or (prior.family, key) == ("Cauchy", "alpha")
        if value <= 0 and not any_sign:
            raise InputError(f"{key} in {what} must be positive, but it is {value:g}")
    low, high = prior.support
    if not low < high:
        raise InputError(f"{what} must have lower below upper, but it is {prior}")
    if prior.family == "LogNormal" and abs(prior.arguments["mu"]) > 700:
        raise InputError(f"mu in {what} is a logarithm: write LogNormal(log(value), sigma)")

"""From a formula, its data and the user's texts to a checked Curve."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.formula.curve import Curve, Measured, columns_in
from bothways.formula.events import Events, as_density, require_no_moving_step
from bothways.formula.numeric import folded, value_of
from bothways.formula.parse import constant, parse
from bothways.formula.priors import FLAT, POSITIVE, UNSIGNED, parse_prior
from bothways.formula.tree import GROUP, Call, Tree, degree, in_group, names_in, substitute, walk
from bothways.formula.unsigned import unsigned_among
from bothways.results import Array
from bothways.results.rounding import listed
from bothways.validate import arrays

MAX_PARAMETERS = 50
# Of a shared fit: its Jacobian is dense, so a step costs rows × parameters².
MAX_GROUP_PARAMETERS, MAX_JACOBIAN = 500, 20_000_000
MAX_DERIVED, MAX_DERIVED_SIZE = 50, 5000
PLUS_MINUS = re.compile(r"\+/?[-−]|±")


def pose(
    formula: str | Tree,
    data: Any,
    y: Any,
    sigma: Any = None,
    *,
    noise_cov: Any = None,
    poisson: bool = False,
    robust: bool = False,
    x_sigma: Mapping[str, Any] | None = None,
    priors: Mapping[str, str] | None = None,
    fixed: Mapping[str, Any] | None = None,
    start: Mapping[str, Any] | None = None,
    measured: Mapping[str, Any] | None = None,
    derive: Mapping[str, str] | None = None,
    groups: Sequence[str] = (),
    share: Collection[str] = (),
    events: Events | None = None,
    may_be_known: bool = False,
) -> Curve:
    """A tree in place of the formula is a named model's. With `groups`, `data` has GROUP.

    A curve that `may_be_known`, as a theory's prediction is, need have no parameter.
    """
    tree = formula if isinstance(formula, Call) else parse(formula)  # type: ignore[arg-type]
    y = arrays.counts("y", y) if poisson else arrays.vector("y", y)
    yields: list[str] = []
    if events is not None:
        column, *aliases = (name for name in data if name != GROUP)
        tree = substitute(tree, dict.fromkeys(aliases, column))
        given = {name.partition("[")[0] for name in (*(fixed or {}), *(measured or {}))}
        tree, yields = as_density(tree, column, events.extended, given)
    columns = columns_in([GROUP] * bool(groups) + names_in(tree), data)
    arrays.same_length(y=y, **{f"column {name!r}": values for name, values in columns.items()})
    if (sigma is not None) + (noise_cov is not None) + bool(poisson) > 1:
        raise InputError("give only one of sigma, noise_cov and poisson")
    written = [name for name in names_in(tree) if name not in columns]
    formulas = {
        name: parse(text, f"the formula for {name}") for name, text in (derive or {}).items()
    }
    wanted = {name for own in formulas.values() for name in names_in(own)} - columns.keys()
    # A constant may serve only to turn a parameter into what the experiment was for.
    extra = [n for n in {**(fixed or {}), **(measured or {})} if n in wanted and n not in written]
    _Names(written, columns).require("--share", share)
    common = {*share, *(measured or {})}
    copies = {n: [of_group(n, g) for g in groups] for n in written if groups and n not in common}
    every = [own for name in written for own in copies.get(name, [name])]
    scope = _Names([*every, *(name for name in extra if name not in every)], columns, copies)

    held = scope.numbers("fixed value", fixed)
    picks = {name: Call("pick", (GROUP, *own)) for name, own in copies.items()}
    as_written, tree = substitute(tree, held), substitute(tree, picks)
    if held:
        tree = folded(substitute(tree, held))
        if not all(np.isfinite(node) for node in walk(tree) if isinstance(node, float)):
            raise InputError("with those fixed values, the formula is not a finite number")
    names = [name for name in scope.names if name not in held]
    if set(names).isdisjoint(every) and not may_be_known:
        reasons = [f"{name} is fixed" for name in held] + [f"{c} is a column" for c in columns]
        raise InputError(f"the formula has no parameter to fit: {', '.join(reasons) or 'no names'}")
    if not isinstance(formula, Call):
        _require_parameters(tree, [name for name in (*written, *extra) if name not in held])
    if groups and (len(names) > MAX_GROUP_PARAMETERS or len(names) * len(y) > MAX_JACOBIAN):
        raise InputError(
            f"a shared fit takes at most {MAX_GROUP_PARAMETERS} parameters and {MAX_JACOBIAN:,} "
            f"rows × parameters, but this has {len(names):,} for {len(y):,} rows: share more"
        )
    scope = _Names(names, columns, copies, held)
    known = {
        name: with_error(text, f"the measured {name}")
        for name, text in scope.spread("measured value", measured).items()
    }
    noise = None
    if sigma is None and noise_cov is None and not poisson and events is None:
        noise = "sigma"
        while noise in (*written, *extra, *formulas):
            noise = f"noise_{noise}"
    if len(y) < (count := len(names) - len(known)) + (noise is not None or events is not None):
        unknown = " and the noise" if noise else ""
        raise InputError(f"too few points: {len(y)} for {count} parameters{unknown}")
    with_noise = scope if noise is None else _Names([*names, noise], columns, copies, held)
    given_priors = with_noise.spread("prior", priors)
    chosen = {name: parse_prior(name, text) for name, text in given_priors.items()}
    if noise in chosen and chosen[noise].support[0] < 0:
        raise InputError(f"the prior on {noise} must be on positive values, such as HalfNormal(1)")
    counted = [name for name in names if name.partition("[")[0] in yields]
    chosen = dict.fromkeys(names, FLAT) | dict.fromkeys(counted, POSITIVE) | chosen
    starts = scope.numbers("start", start)
    for name, value in starts.items():
        if not chosen[name].support[0] <= value <= chosen[name].support[1]:
            raise InputError(f"the start {name}={value:g} is outside its prior, {chosen[name]}")
    if not isinstance(formula, Call):
        stated = {*held, *given_priors, *known, *(name for name, own in starts.items() if own < 0)}
        free = tuple(name for name in written if stated.isdisjoint(copies.get(name, [name])))
        for name in unsigned_among(as_written, free, tuple(share)):
            chosen |= dict.fromkeys(copies.get(name, [name]), UNSIGNED)
    if events is not None:
        require_no_moving_step(tree, column)
    elif (row := first_undefined_row(tree, columns, names)) is not None:
        place = "".join(f", where {name} is {values[row]:g}" for name, values in columns.items())
        raise InputError(f"the formula is not a finite number at point {row + 1}{place}")
    on_x = {name: np.full(len(y), own) for name, own in (x_sigma or {}).items() if np.any(own)}
    if len(on_x) > 1 and degree(tree, on_x) > 1:
        raise InputError(
            f"{listed(list(on_x))} can all have errors only if the formula is linear in them: keep "
            "the error that matters most"
        )
    if sigma is not None:  # where x has an error, y need have none
        sigma = np.full(len(y), sigma) if on_x else arrays.per_point("sigma", sigma, len(y))
    return Curve(
        tree=tree,
        columns=columns,
        y=y,
        names=names,
        sigma=sigma,
        noise_cov=None if noise_cov is None else arrays.covariance("noise_cov", noise_cov, len(y)),
        poisson=bool(poisson),
        noise=noise,
        priors=chosen,
        start=starts,
        robust=robust,
        x_sigma=on_x,
        measured=known,
        derived=_derived(formulas, scope, picks, held, groups),
        groups=tuple(groups),
        events=events,
    )


def of_group(name: str, group: str) -> str:
    """`A[2]`; and for an element, `coefficient[0, 2]`."""
    return f"{name[:-1]}, {group}]" if name.endswith("]") else f"{name}[{group}]"


def with_error(given: Any, what: str) -> Measured:
    """A text such as 1.5+-0.1 or 1.5±2%, or a pair of numbers."""
    if isinstance(given, str):
        parts = PLUS_MINUS.split(given)
        if len(parts) != 2:
            raise InputError(f"{what} must be VALUE+-ERROR, such as 1.5+-0.1, not {given[:60]!r}")
        value, error = constant(parts[0], what), parts[1].strip()
        unit = abs(value) / 100 if error.endswith("%") else 1.0
        given = value, unit * constant(error.removesuffix("%"), f"the error of {what}")
    value, size = arrays.two_numbers(what, given, "its value and its error")
    return Measured(float(value), arrays.positive(f"the error of {what}", size))


def first_undefined_row(tree: Tree, columns: Mapping[str, Array], names: list[str]) -> int | None:
    """Where a linear formula fails whatever its parameters are, as `a*log(x)` does at x = 0."""
    if degree(tree, set(names)) > 1:
        return None
    finite = np.isfinite(value_of(tree, {**columns, **dict.fromkeys(names, 1.0)}))
    return None if finite.all() else int(np.argmin(finite))


@dataclass(frozen=True)
class _Names:
    """The parameters that an option may name. `copies` has each group's of those not shared."""

    names: list[str]
    columns: Collection[str]
    copies: Mapping[str, list[str]] | None = None
    held: Collection[str] = ()

    def require(self, what: str, given: Collection[str]) -> None:
        for name in given:
            if name not in self.names:
                status = "fixed" if name in self.held else "no parameter"
                raise InputError(
                    f"there is a {what} for {name!r}, which is "
                    f"{'a column' if name in self.columns else status}; "
                    f"the parameters are {', '.join(self.names[:MAX_PARAMETERS]) or 'none'}"
                )

    def spread(self, what: str, given: Mapping[str, Any] | None) -> dict[str, Any]:
        """What is said of A holds for each group's, unless A[2] has its own."""
        found: dict[str, Any] = {}
        for name, value in (given or {}).items():
            free = [own for own in (self.copies or {}).get(name, []) if own not in self.held]
            found = dict.fromkeys(free, value) | found if free else found | {name: value}
        self.require(what, found)
        return found

    def numbers(self, what: str, given: Mapping[str, Any] | None) -> dict[str, float]:
        return {
            name: constant(value, f"the {what} of {name}")
            if isinstance(value, str)
            else arrays.number(f"the {what} of {name}", value)
            for name, value in self.spread(what, given).items()
        }


def _derived(
    formulas: Mapping[str, Tree],
    scope: _Names,
    picks: Mapping[str, Tree],
    held: Mapping[str, float],
    groups: Sequence[str],
) -> dict[str, Tree]:
    """Each may use those before it. One that uses a group's own parameter has a copy for each."""
    if len(formulas) > MAX_DERIVED:
        raise InputError(
            f"there are {len(formulas)} derived quantities; the limit is {MAX_DERIVED}"
        )
    meanings, found = dict(picks), dict[str, Tree]()
    for name, formula in formulas.items():
        if name in (*scope.names, *held, *picks):
            raise InputError(f"{name} is a parameter already: give the derived one another name")
        _require_plain(name, f"a derived quantity needs a name of one word, not {name!r}")
        meanings[name] = tree = substitute(substitute(formula, meanings), held)
        copies = {name: tree}
        if GROUP in names_in(tree):
            copies = {of_group(name, g): in_group(tree, i) for i, g in enumerate(groups)}
        for own in copies.values():
            if unknown := [used for used in names_in(own) if used not in scope.names]:
                raise InputError(
                    f"the formula for {name} uses {unknown[0]!r}, which is no parameter; the "
                    f"parameters are {listed(scope.names, 20)}. Give a constant with --fix, or "
                    "with --measured if it has an error"
                )
            if sum(1 for _ in walk(own)) > MAX_DERIVED_SIZE:
                raise InputError(f"written out, {name} has over {MAX_DERIVED_SIZE:,} parts")
        found |= {own: folded(part) for own, part in copies.items()}
        meanings |= found if len(copies) > 1 else {}
    return found


def _require_plain(name: str, otherwise: str) -> None:
    if not name.replace("_", "a").isalnum():
        raise InputError(otherwise)
    if name in ("chain", "draw") or name.endswith("__"):
        raise InputError(f"PyMC keeps the name {name!r} for itself: rename that parameter")


def _require_parameters(tree: Tree, names: list[str]) -> None:
    if len(names) > MAX_PARAMETERS:
        raise InputError(f"the formula has {len(names)} parameters; the limit is {MAX_PARAMETERS}")
    for name in names:
        if name.endswith("]"):
            raise InputError(f"the formula has {name!r}, which is no column: use round brackets")
        _require_plain(name, f"the formula quotes {name!r}, but there is no such column")
    powers = (node for node in walk(tree) if isinstance(node, Call) and node.op == "**")
    if "e" in names and any(node.args[0] == "e" for node in powers):
        raise InputError("e would be fitted as a parameter: write exp(…) in place of e^(…)")

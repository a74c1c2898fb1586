"""A formula as the density of events over a range."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.formula.parse import constant
from bothways.formula.tree import (
    Call,
    Tree,
    moving_steps,
    names_in,
    substitute,
    sum_of,
    terms,
    walk,
)
from bothways.results import Array
from bothways.results.rounding import listed, plain
from bothways.validate import arrays

MAX_BINS = 10_000
NORMALISED = "normalised"  # the operation that divides a shape by its area over the range
NEVER_NEGATIVE = "exp", "abs", "sqrt", "cosh", "step", "voigt"


@dataclass(frozen=True)
class Events:
    """Where events could have been seen. If `extended`, their number is fitted too.

    Unless they are to be taken `whole`, the exact side may condense very many to fewer.
    """

    low: float
    high: float
    bins: int | None = None
    extended: bool = False
    whole: bool = False

    @classmethod
    def read(cls, span: Any, bins: int | None, extended: bool) -> "Events":
        """`span` is a text such as 0:5, or a pair of numbers."""
        ends = span.split(":") if isinstance(span, str) else np.ravel(span).tolist()
        if len(ends) != 2:
            raise InputError(f"--range must be LOW:HIGH, such as 0.3:5, not {str(span)[:60]!r}")
        low, high = (
            float(end) if str(end).strip().lstrip("+-") == "inf" else constant(str(end), "--range")
            for end in ends
        )
        if not low < high:
            raise InputError(f"--range must have LOW below HIGH, but it is {low:g}:{high:g}")
        if bins is not None and arrays.whole("--bins", bins, least=2) > MAX_BINS:
            raise InputError(f"--bins must be at most {MAX_BINS:,}, but it is {bins:,}")
        if bins is not None and math.isinf(high - low):
            raise InputError("--bins needs a --range with two finite ends")
        return cls(low, high, bins, extended)

    @property
    def edges(self) -> Array:
        """Of the bins."""
        return np.linspace(self.low, self.high, (self.bins or 1) + 1)

    def __str__(self) -> str:
        return f"{plain(self.low, 15)} to {plain(self.high, 15)}"


@dataclass(frozen=True, eq=False)
class Sample:
    """One group's events `x`, and the tree of their density in the `column`."""

    tree: Tree
    column: str
    x: Array
    events: Events

    @cached_property
    def _parts(self) -> dict[Call, str]:
        found = (n for n in walk(self.tree) if isinstance(n, Call) and n.op == NORMALISED)
        return {part: f"`area {i}" for i, part in enumerate(dict.fromkeys(found))}

    @property
    def shapes(self) -> dict[str, Tree]:
        """Each shape, by the name that `rate` has for its area."""
        return {area: part.args[0] for part, area in self._parts.items()}

    @cached_property
    def rate(self) -> Tree:
        """Events per unit of x; or, if their number is not fitted, the probability density."""
        divided = {part: Call("/", (part.args[0], area)) for part, area in self._parts.items()}
        return substitute(self.tree, divided)

    @cached_property
    def total(self) -> Tree:
        """The integral of `rate`."""
        return substitute(self.tree, dict.fromkeys(self._parts, 1.0))

    @property
    def terms(self) -> list[tuple[Tree, Tree]]:
        """Each kind of event's yield, which is 1 if that is not fitted, and its shape."""
        each = [own.args if own.op == "*" else (1.0, own) for own in terms(self.tree)]  # type: ignore[union-attr]
        return [(number, part.args[0]) for number, part in each]  # type: ignore[union-attr]

    @cached_property
    def counts(self) -> Array:
        return np.histogram(self.x, self.events.edges)[0].astype(float)

    def span(self, margin: float = 0.0) -> tuple[float, float]:
        """The range, with an infinite end put this far beyond the last event."""
        low, high = self.events.low, self.events.high
        return (
            low if math.isfinite(low) else self.x.min() - margin,
            high if math.isfinite(high) else self.x.max() + margin,
        )

    def may_be_negative(self, positive: Collection[str]) -> bool:
        """False if the tree's form rules that out, given that the names in `positive` are so."""
        known = {*positive, *[self.column] * (self.events.low >= 0)}

        def is_positive(tree: Tree) -> bool:
            if not isinstance(tree, Call):
                return tree in known if isinstance(tree, str) else tree >= 0
            if tree.op == NORMALISED:
                return keeps_sign(tree.args[0])
            if tree.op == "**":
                base, power = tree.args
                return is_positive(base) or (isinstance(power, float) and power % 2 == 0)
            if tree.op in ("+", "*", "/", "min", "max"):
                return (any if tree.op == "max" else all)(map(is_positive, tree.args))
            return tree.op in NEVER_NEGATIVE

        def keeps_sign(tree: Tree) -> bool:
            if isinstance(tree, Call) and tree.op in ("*", "/", "neg"):
                return all(map(keeps_sign, tree.args))
            return self.column not in names_in(tree) or is_positive(tree)

        return not is_positive(self.tree)


def as_density(
    tree: Tree, column: str, extended: bool, given: Collection[str]
) -> tuple[Tree, list[str]]:
    """The tree with its shapes normalised, and the names of their yields.

    `given` are the names that are fixed or measured.
    """

    def part(shape: Tree, factor: str | None) -> Tree:
        own = Call(NORMALISED, (substitute(shape, {factor: 1.0}), column))
        return Call("*", (factor, own)) if extended and factor else own

    def factor_of(term: Tree, others: list[Tree]) -> str | None:
        elsewhere = {column, *(name for other in others for name in names_in(other))}
        own = [n for n in names_in(term) if n not in elsewhere and _is_factor(term, n)]
        free = [name for name in own if name not in given]
        return next(iter(free + own * extended), None)

    each = terms(tree)
    factors = [factor_of(term, each[:i] + each[i + 1 :]) for i, term in enumerate(each)]
    if len(each) > 1 and all(factors):
        yields = [str(factor) for factor in factors]
        _require_yields(tree, yields, column, extended)
        return sum_of(map(part, each, yields)), yields
    whole = factor_of(tree, [])
    if extended and whole is None:
        whole = next(f"N{'_' * i}" for i in range(99) if f"N{'_' * i}" not in names_in(tree))
    return part(tree, whole), [whole] if extended and whole else []


def require_no_moving_step(tree: Tree, column: str) -> None:
    if moving := moving_steps(tree, [column]):
        raise InputError(
            f"{listed(moving)} would move a step of the density, and the likelihood would "
            "jump at each event: --fix it, or give the edge a width, as with erf"
        )


def sample_names(groups: Collection[str]) -> list[str]:
    return [f"events[{group}]" for group in groups] or ["events"]


def at(values: Mapping[str, Any], sample: Sample, x: Any) -> dict[str, Any]:
    return {**values, sample.column: x}


def _is_factor(tree: Tree, name: str) -> bool:
    """Whether the tree is `name` times something that is free of it."""
    if not isinstance(tree, Call):
        return tree == name
    using = [place for place, arg in enumerate(tree.args) if name in names_in(arg)]
    if tree.op in ("+", "-"):
        return all(_is_factor(arg, name) for arg in tree.args)
    alone = using == [0] if tree.op in ("/", "neg") else tree.op == "*" and len(using) == 1
    return alone and _is_factor(tree.args[using[0]], name)


def _require_yields(tree: Tree, yields: list[str], column: str, extended: bool) -> None:
    if not extended:
        raise InputError(
            f"a density is normalised, so only the ratios of {listed(yields)} could be fitted: add "
            "--extended to fit each as a number of events, or --fix one of them"
        )

    def is_polynomial(term: Tree, factor: str) -> bool:
        powers = (n.args[1] for n in walk(term) if isinstance(n, Call) and n.op == "**")
        ops = {n.op for n in walk(term) if isinstance(n, Call) and column in names_in(n)}
        plain_ops = ops <= {"+", "-", "*", "**", "neg"} and set(names_in(term)) <= {factor, column}
        return plain_ops and all(isinstance(power, float) for power in powers)

    def subtracts(own: Tree) -> bool:
        is_sum = isinstance(own, Call) and own.op == "+"
        return any(map(subtracts, own.args)) if is_sum else getattr(own, "op", "") == "-"  # type: ignore[union-attr]

    if subtracts(tree) or sum(map(is_polynomial, terms(tree), yields)) > 1:
        raise InputError(
            "with --extended each term is one kind of event, and its factor is their number: "
            f"write a polynomial or a difference as one term, as in B*(1 + b*{column})"
        )

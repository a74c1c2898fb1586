"""Text to a tree. Only the syntax listed here is understood, and nothing is run as Python."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Literal

from bothways.errors import InputError
from bothways.formula.limits import finite_where_off
from bothways.formula.numeric import value_of
from bothways.formula.tree import (
    BINDING,
    COMPARISONS,
    FUNCTIONS,
    HUNDRED_PERCENT,
    LOGIC,
    MORE_FUNCTIONS,
    TEXT,
    Call,
    Tree,
)

# A condition also has comparisons, logic and quoted text, and an error also has percentages.
type Use = Literal["formula", "condition", "error"]

MAX_LENGTH = 4000
MAX_DEPTH = 100

TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "÷": "/", "^": "**"})
SYNONYMS = {"ln": "log", "asin": "arcsin", "acos": "arccos", "atan": "arctan"}
TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)"
    r"|(?P<name>[^\W\d²³][^\W²³]*(?:\[[^\[\]`]+\])?)|`(?P<quoted>[^`]+)`"
    r"""|(?P<text>"[^"]*"|'[^']*')|(?P<sign>\*\*|[<>=!]=|&&|\|\||\S)"""
)
LOGIC_SYNONYMS = {
    **{"=": "==", "≤": "<=", "≥": ">=", "≠": "!="},
    **{"&": "and", "&&": "and", "|": "or", "||": "or"},
}
WEAKEST = min(LOGIC.values()) - 1
ADVICE = {
    ",": "it only separates a function's arguments, and decimals take a point",
    "[": "use round brackets",
    "{": "use round brackets",
    "²": "write ^2",
    "³": "write ^3",
    ".": "write functions with no prefix, such as exp(x)",
    ")": "it closes nothing",
}


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    place: int


def parse(text: str, what: str = "formula", use: Use = "formula") -> Tree:
    """The tree of an expression. Parts that hold only numbers are worked out."""
    if not isinstance(text, str):
        raise InputError(f"{what} must be text, such as 'A*exp(-t/tau)+c'")
    if len(text) > MAX_LENGTH:
        raise InputError(f"{what} has {len(text):,} characters; the limit is {MAX_LENGTH:,}")
    if not text.strip():
        raise InputError(f"{what} is empty")
    try:
        return _whole(text, use)
    except InputError as error:
        raise InputError(f"{what} cannot be read: {error}") from None


@lru_cache(maxsize=64)  # each of many groups asks for the same few
def _whole(text: str, use: Use) -> Tree:
    tokens = _tokens(text, use)
    tree, _ = _expression(tokens, WEAKEST, 0)
    if tokens[-1].kind != "end":
        raise _unexpected(tokens[-1], "an operator such as * or +")
    return finite_where_off(tree)


def constant(text: str, what: str) -> float:
    """A number, which may be written as an expression such as `2*pi`."""
    tree = parse(text, what)
    if not isinstance(tree, float):
        raise InputError(f"{what} must be a number, but it is {text!r}")
    return tree


def as_written(name: str) -> str:
    """A column's name as a formula must have it: in backticks, unless it is one free word."""
    with suppress(InputError):
        if parse(name) == name:
            return name
    return f"`{name}`"


def with_offset(text: str, name: str, offset: float) -> str:
    """The formula with `(name - offset)` wherever it has that name."""

    def shifted(token: re.Match[str]) -> str:
        if name not in (token["name"], token["quoted"]):
            return token[0]
        return f"({token[0]} {'-' if offset > 0 else '+'} {abs(offset):.15g})"

    return TOKEN.sub(shifted, text)


def _tokens(text: str, use: Use) -> list[Token]:
    """Last first, so that they can be popped."""
    tokens = []
    for match in TOKEN.finditer(text):
        kind = str(match.lastgroup)
        spelt = match[kind] if kind in ("quoted", "text") else match[kind].translate(TYPOGRAPHY)
        if kind == "name" and (stem := spelt.partition("[")[0]) != spelt and stem in FUNCTIONS:
            raise InputError(f"{stem} is a function: {ADVICE['[']}")
        if use == "condition" and kind in ("name", "sign"):
            spelt = LOGIC_SYNONYMS.get(spelt, spelt)
            kind = "logic" if spelt in LOGIC else kind
        elif use != "condition" and kind == "text":
            kind = "sign"
        elif use == "error" and (kind, spelt) == ("sign", "%"):
            kind = "percent"
        tokens.append(Token(kind, spelt, match.start() + 1))
    return [Token("end", "", len(text) + 1), *reversed(tokens)]


def _expression(tokens: list[Token], weakest: int, nesting: int) -> tuple[Tree, int]:
    """The longest expression whose operators bind harder than `weakest`, and its depth."""
    _limit(nesting)
    tree, depth = _operand(tokens, nesting)
    while tokens[-1].kind == "sign" and BINDING.get(op := tokens[-1].text, WEAKEST) > weakest:
        tokens.pop()
        # A power groups from the right.
        right, right_depth = _expression(tokens, BINDING[op] - (op == "**"), nesting + 1)
        tree, depth = _apply(op, tree, right), _limit(max(depth, right_depth) + 1)
    compared: Tree | None = None
    while tokens[-1].kind == "logic" and (op := tokens[-1].text) != "not" and LOGIC[op] > weakest:
        tokens.pop()
        right, right_depth = _expression(tokens, LOGIC[op], nesting + 1)
        if op in COMPARISONS and compared is not None:  # 1 < t < 5
            tree = Call("and", (tree, Call(op, (compared, right))))
        else:
            tree = Call(op, (tree, right))
        compared, depth = right if op in COMPARISONS else None, _limit(max(depth, right_depth) + 1)
    return tree, depth


def _operand(tokens: list[Token], nesting: int) -> tuple[Tree, int]:
    token = tokens.pop()
    function = SYNONYMS.get(token.text, token.text)
    match token.kind, token.text:
        case "number", text:
            if math.isinf(float(text)):
                raise InputError(f"the number {text} is too large")
            if tokens[-1].kind == "percent":
                tokens.pop()
                return Call("*", (float(text) / 100, HUNDRED_PERCENT)), 1
            return float(text), 0
        case "text", text:
            return TEXT + text[1:-1], 0
        case "logic", "not":
            tree, depth = _expression(tokens, LOGIC["not"], nesting + 1)
            return Call("not", (tree,)), _limit(depth + 1)
        case "name", "pi" | "π":
            return math.pi, 0
        case "name", name if _is(tokens[-1], "("):
            if function not in (*FUNCTIONS, *MORE_FUNCTIONS):
                raise InputError(
                    f"{name!r} is not a function; write {name}*(…) to multiply, or use one of "
                    + ", ".join([*FUNCTIONS, *MORE_FUNCTIONS])
                )
            return _call(function, _bracketed(tokens, tokens.pop(), nesting, commas=True))
        case "name", name if name in FUNCTIONS:
            raise InputError(f"{name} is a function: write {name}(…), or `{name}` for a column")
        case "name" | "quoted", name:
            return name, 0
        case "sign", "+" | "-" as sign:
            tree, depth = _expression(tokens, BINDING["neg"], nesting + 1)
            return (_apply("neg", tree), _limit(depth + 1)) if sign == "-" else (tree, depth)
        case "sign", "(":
            return _bracketed(tokens, token, nesting, commas=False)[0]
    raise _unexpected(token, "a number, a name or a bracket")


def _bracketed(
    tokens: list[Token], opening: Token, nesting: int, *, commas: bool
) -> list[tuple[Tree, int]]:
    inside = [_expression(tokens, WEAKEST, nesting + 1)]
    while commas and _is(tokens[-1], ","):
        tokens.pop()
        inside.append(_expression(tokens, WEAKEST, nesting + 1))
    if tokens[-1].kind == "end":
        raise InputError(f"the bracket at character {opening.place} is never closed")
    if not _is(closing := tokens.pop(), ")"):
        raise _unexpected(closing, "an operator or a closing bracket")
    return inside


def _call(function: str, given: list[tuple[Tree, int]]) -> tuple[Tree, int]:
    arguments, depth = [tree for tree, _ in given], max(depth for _, depth in given)
    if function in ("min", "max") and len(given) > 1:
        depth = _limit(depth + len(given) - 1)
        return reduce(lambda a, b: _apply(function, a, b), arguments), depth
    wanted = MORE_FUNCTIONS.get(function, ("x",))
    if len(given) != len(wanted):
        count = "one argument" if len(wanted) == 1 else f"{len(wanted)} arguments"
        raise InputError(
            f"{function}({', '.join(wanted)}) takes {count}, and decimals take a point"
        )
    return _apply(function, *arguments), _limit(depth + 1)


def _apply(op: str, *args: Tree) -> Tree:
    call = Call(op, args)
    if op == "/" and args[1] == 0.0:
        raise InputError("it divides by zero")
    if not all(isinstance(arg, float) for arg in args):
        return call
    value = float(value_of(call, {}))
    if not math.isfinite(value):
        numbers = [f"{arg:.9g}" for arg in args]
        part = f" {op} ".join(numbers) if op in BINDING else f"{op}({', '.join(numbers)})"
        raise InputError(f"{part} is {'too large' if math.isinf(value) else 'not a real number'}")
    return value


def _limit(depth: int) -> int:
    if depth > MAX_DEPTH:
        raise InputError(f"its operations are nested or chained past the limit of {MAX_DEPTH}")
    return depth


def _is(token: Token, sign: str) -> bool:
    return token.kind == "sign" and token.text == sign


def _unexpected(token: Token, wanted: str) -> InputError:
    if token.kind == "end":
        return InputError(f"it ends where {wanted} should follow")
    advice = ADVICE.get(token.text) if token.kind == "sign" else None
    if advice is None or (token.text == ")" and wanted.startswith("a number")):
        advice = f"{wanted} should be there"
    return InputError(f"{token.text[:40]!r} at character {token.place} is out of place: {advice}")

"""Text to a tree. Only the syntax listed here is understood, and nothing is run as Python."""

import math
import re
from dataclasses import dataclass

from bothways.errors import InputError
from bothways.formula.numeric import value_of
from bothways.formula.tree import BINDING, FUNCTIONS, Call, Tree

MAX_LENGTH = 4000
MAX_DEPTH = 100

TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "÷": "/", "^": "**"})
SYNONYMS = {"ln": "log", "asin": "arcsin", "acos": "arccos", "atan": "arctan"}
TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)"
    r"|(?P<name>[^\W\d²³][^\W²³]*)|`(?P<quoted>[^`]+)`|(?P<sign>\*\*|\S)"
)
ADVICE = {
    ",": "a function takes one argument, and decimals take a point",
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


def parse(text: str, what: str = "formula") -> Tree:
    """The tree of an expression. Parts that hold only numbers are worked out."""
    if not isinstance(text, str):
        raise InputError(f"{what} must be text, such as 'A*exp(-t/tau)+c'")
    if len(text) > MAX_LENGTH:
        raise InputError(f"{what} has {len(text):,} characters; the limit is {MAX_LENGTH:,}")
    if not text.strip():
        raise InputError(f"{what} is empty")
    try:
        tokens = _tokens(text)
        tree, _ = _expression(tokens, 0, 0)
        if tokens[-1].kind != "end":
            raise _unexpected(tokens[-1], "an operator such as * or +")
    except InputError as error:
        raise InputError(f"{what} cannot be read: {error}") from None
    return tree


def constant(text: str, what: str) -> float:
    """A number, which may be written as an expression such as `2*pi`."""
    tree = parse(text, what)
    if not isinstance(tree, float):
        raise InputError(f"{what} must be a number, but it is {text!r}")
    return tree


def with_offset(text: str, name: str, offset: float) -> str:
    """The formula with `(name - offset)` wherever it has that name."""

    def shifted(token: re.Match[str]) -> str:
        if name not in (token["name"], token["quoted"]):
            return token[0]
        return f"({token[0]} {'-' if offset > 0 else '+'} {abs(offset):.15g})"

    return TOKEN.sub(shifted, text)


def _tokens(text: str) -> list[Token]:
    """Last first, so that they can be popped."""
    tokens = []
    for match in TOKEN.finditer(text):
        kind = str(match.lastgroup)
        spelt = match[kind] if kind == "quoted" else match[kind].translate(TYPOGRAPHY)
        tokens.append(Token(kind, spelt, match.start() + 1))
    return [Token("end", "", len(text) + 1), *reversed(tokens)]


def _expression(tokens: list[Token], weakest: int, nesting: int) -> tuple[Tree, int]:
    """The longest expression whose operators bind harder than `weakest`, and its depth."""
    _limit(nesting)
    tree, depth = _operand(tokens, nesting)
    while tokens[-1].kind == "sign" and BINDING.get(op := tokens[-1].text, 0) > weakest:
        tokens.pop()
        # A power groups from the right.
        right, right_depth = _expression(tokens, BINDING[op] - (op == "**"), nesting + 1)
        tree, depth = _apply(op, tree, right), _limit(max(depth, right_depth) + 1)
    return tree, depth


def _operand(tokens: list[Token], nesting: int) -> tuple[Tree, int]:
    token = tokens.pop()
    function = SYNONYMS.get(token.text, token.text)
    match token.kind, token.text:
        case "number", text:
            if math.isinf(float(text)):
                raise InputError(f"the number {text} is too large")
            return float(text), 0
        case "name", "pi" | "π":
            return math.pi, 0
        case "name", name if _is(tokens[-1], "("):
            if function not in FUNCTIONS:
                raise InputError(
                    f"{name!r} is not a function; write {name}*(…) to multiply, or use one of "
                    + ", ".join(FUNCTIONS)
                )
            argument, depth = _operand(tokens, nesting)
            return _apply(function, argument), _limit(depth + 1)
        case "name", name if name in FUNCTIONS:
            raise InputError(f"{name} is a function: write {name}(…), or `{name}` for a column")
        case "name" | "quoted", name:
            return name, 0
        case "sign", "+" | "-" as sign:
            tree, depth = _expression(tokens, BINDING["neg"], nesting + 1)
            return (_apply("neg", tree), _limit(depth + 1)) if sign == "-" else (tree, depth)
        case "sign", "(":
            inside = _expression(tokens, 0, nesting + 1)
            if tokens[-1].kind == "end":
                raise InputError(f"the bracket at character {token.place} is never closed")
            if not _is(closing := tokens.pop(), ")"):
                raise _unexpected(closing, "an operator or a closing bracket")
            return inside
    raise _unexpected(token, "a number, a name or a bracket")


def _apply(op: str, *args: Tree) -> Tree:
    call = Call(op, args)
    if op == "/" and args[1] == 0.0:
        raise InputError("it divides by zero")
    if not all(isinstance(arg, float) for arg in args):
        return call
    value = float(value_of(call, {}))
    if not math.isfinite(value):
        numbers = [f"{arg:.9g}" for arg in args]
        part = f"{op}({numbers[0]})" if op in FUNCTIONS else f" {op} ".join(numbers)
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

"""A formula as a tree, and what can be read off its shape."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

FUNCTIONS = (
    *("exp", "log", "log10", "sqrt", "abs", "erf"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh"),
)
# With their arguments. Without a bracket these are plain names, as in step*x.
MORE_FUNCTIONS = {
    "min": ("a", "b"),
    "max": ("a", "b"),
    "step": ("x",),
    "sinc": ("x",),
    "voigt": ("x", "sigma", "gamma"),
}
KINKED = "abs", "min", "max", "step"
BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "neg": 3, "**": 4}
COMPARISONS = "<", "<=", ">", ">=", "==", "!="
LOGIC = {"or": -4, "and": -3, "not": -2, **dict.fromkeys(COMPARISONS, -1)}

# No name that a user writes has a backtick, so these meet none.
GROUP = "`group"  # the column that numbers each row's group from 0
HUNDRED_PERCENT = "`%"  # in an error, the size of what it is the error of
TEXT = "`="  # begins a text in a condition


@dataclass(frozen=True)
class Call:
    """`op` is a function, an operator, or "pick": pick(GROUP, a, b) is a in group 0 and b in 1."""

    op: str
    args: tuple["Tree", ...]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(node for node in walk(self) if isinstance(node, str)))


# A number, a name, or an operation on trees.
type Tree = float | str | Call


def walk(tree: Tree) -> Iterator[Tree]:
    """Every subtree, parents first and left to right."""
    waiting = [tree]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, Call):
            waiting += reversed(node.args)


def names_in(tree: Tree) -> list[str]:
    """In the order of their first appearance."""
    return list(tree.names) if isinstance(tree, Call) else [tree] if isinstance(tree, str) else []


def substitute(tree: Tree, replacements: Mapping[Any, Tree]) -> Tree:
    """The tree with some names or subtrees replaced."""
    if not replacements:
        return tree
    if tree in replacements:
        return replacements[tree]
    if isinstance(tree, Call):
        return Call(tree.op, tuple(substitute(arg, replacements) for arg in tree.args))
    return tree


def evaluate(
    tree: Tree, values: Mapping[str, Any], operations: Mapping[str, Callable[..., Any]]
) -> Any:
    """The tree's value, in whatever arithmetic `operations` does."""
    if isinstance(tree, Call):
        return operations[tree.op](*(evaluate(arg, values, operations) for arg in tree.args))
    return values[tree] if isinstance(tree, str) else tree


def degree(tree: Tree, names: Collection[str]) -> int:
    """0 if the tree is free of `names`, 1 if it is affine in them jointly, and otherwise 2."""
    if not isinstance(tree, Call):
        return int(tree in names)
    degrees = [degree(arg, names) for arg in tree.args]
    if tree.op in ("+", "-", "neg", "pick") or (tree.op == "/" and degrees[1] == 0):
        return max(degrees)
    if tree.op == "*":
        return min(sum(degrees), 2)
    return 2 if any(degrees) else 0


def linear_among(tree: Tree, names: Sequence[str]) -> list[str]:
    """As many of `names` as enter linearly together. Of `a*(1 + b*x)` that is `a` alone."""
    linear: list[str] = []
    for name in names:
        if degree(tree, [*linear, name]) <= 1:
            linear.append(name)
    return linear


def moving_steps(tree: Tree, columns: Collection[str]) -> list[str]:
    """The parameters that set where, along the columns, a step lies."""
    steps = (n.names for n in walk(tree) if isinstance(n, Call) and n.op == "step")
    names = (name for own in steps if not set(own).isdisjoint(columns) for name in own)
    return [name for name in dict.fromkeys(names) if name not in (*columns, GROUP)]


def in_group(tree: Tree, group: int) -> Tree:
    """The tree as it is in the rows of one group."""
    if not isinstance(tree, Call):
        return tree
    if tree.op == "pick":
        return tree.args[1 + group]
    return Call(tree.op, tuple(in_group(arg, group) for arg in tree.args))


def terms(tree: Tree) -> list[Tree]:
    """The parts of the outermost sum."""
    if isinstance(tree, Call) and tree.op in ("+", "-"):
        return [term for arg in tree.args for term in terms(arg)]
    return [tree]


def sum_of(parts: Iterable[Tree]) -> Tree:
    return reduce(lambda left, right: Call("+", (left, right)), parts)


def as_python(tree: Tree, spelling: Mapping[str, str], module: str, binding: int = 0) -> str:
    """Python source for the tree, with names as in `spelling` and functions from `module`."""
    if isinstance(tree, str):
        return spelling[tree]
    if not isinstance(tree, Call):
        return f"({tree!r})" if tree < 0 else repr(tree).removesuffix(".0")
    if tree.op not in BINDING:
        own_name = {"min": "minimum", "max": "maximum"}.get(tree.op, tree.op)
        function = f"{module}.{own_name}" if tree.op in (*FUNCTIONS, "min", "max") else tree.op
        return f"{function}({', '.join(as_python(arg, spelling, module) for arg in tree.args)})"
    own = BINDING[tree.op]
    if tree.op == "neg":
        text = "-" + as_python(tree.args[0], spelling, module, own)
    else:
        left = as_python(tree.args[0], spelling, module, own + (tree.op == "**"))
        text = f"{left} {tree.op} {as_python(tree.args[1], spelling, module, own + 1)}"
    return f"({text})" if own < binding else text

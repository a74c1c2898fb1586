"""Parts of a formula that are zero or infinite in some row, as K/x is at x = 0.

The curve may be finite there, but the chain rule multiplies zero by infinity.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from bothways.formula.numeric import value_of
from bothways.formula.tree import Call, Tree, degree, substitute, walk

# `at_limit` takes a single operation apart, and these are made of several.
COMPOSITE = "step", "sinc", "voigt", "pick"
PARTIAL = "sqrt", "**", "log", "log10", "exp"  # they may have no value, or overflow


def finite_where_off(tree: Tree) -> Tree:
    """step(u)·sqrt(u) as step(u)·sqrt(|u|), which is the same curve, and zero where u < 0."""
    if not isinstance(tree, Call):
        return tree
    args = list(map(finite_where_off, tree.args))
    for switch, other in {"*": [(0, 1), (1, 0)], "/": [(0, 1)]}.get(tree.op, []):
        if sizes := {own: Call("abs", (own,)) for own in _switches(args[switch])}:
            parts = (n for n in walk(args[other]) if isinstance(n, Call) and n.op in PARTIAL)
            args[other] = substitute(args[other], {own: substitute(own, sizes) for own in parts})
    return Call(tree.op, tuple(args))


def _switches(tree: Tree) -> list[Tree]:
    """The arguments of the steps that are factors of the tree."""
    if not isinstance(tree, Call):
        return []
    factors = tree.args[: {"*": 2, "/": 1, "neg": 1}.get(tree.op, 0)]
    return [*tree.args] if tree.op == "step" else [u for own in factors for u in _switches(own)]


def guarded(tree: Tree, values: Mapping[str, Any], names: Collection[str]) -> Tree:
    """The tree with `power` or `at_limit` for each operation that needs one at `values`.

    `bothways.models.curve` defines the two. `names` are the parameters.
    """
    if not isinstance(tree, Call) or not degree(tree, names):
        return tree
    inner = Call(tree.op, tuple(guarded(arg, values, names) for arg in tree.args))
    infinite = any(np.isinf(value_of(part, values)).any() for part in (tree, *tree.args))
    if tree.op in ("**", "sqrt"):
        base, exponent = (*inner.args, 0.5)[:2]
        if infinite:
            inner = Call("pow", (base, exponent))
        elif not value_of(tree.args[0], values).all():
            whole = isinstance(exponent, float) and exponent.is_integer()
            return inner if whole else Call("power", (base, exponent))
    return Call("at_limit", (inner,)) if infinite and tree.op not in COMPOSITE else inner

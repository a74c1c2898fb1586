"""From the options and the formula to the part that each column plays."""

import re
from typing import Any

from bothways.datafiles import DataTable
from bothways.datafiles.wording import names_listed, quoted
from bothways.errors import InputError
from bothways.fitting.columns import Choice, OwnError, Trees
from bothways.fitting.expressions import column_of, columns_in, expression_of
from bothways.fitting.option import pairs
from bothways.fitting.options import Options, flag
from bothways.formula.parse import parse
from bothways.formula.tree import HUNDRED_PERCENT, Tree, names_in, substitute
from bothways.results.rounding import listed, plain
from bothways.validate.arrays import number

SYMBOL_FIRST = re.compile(r"(omega|lambda|gamma|alpha|beta|[^\W\d_][0-9]?)(\w+)")


def choose_columns(table: DataTable, options: Options) -> Choice:
    if options.model == "density":
        return _choose_events(table, options)
    axes: Trees = {}

    def axis(text: str, what: str, tree: Tree | None = None) -> str:
        tree = expression_of(table, text, what) if tree is None else tree
        if isinstance(tree, float):
            raise InputError(f"{what} must use a column, but it is {quoted(text)}")
        axes[key := tree if isinstance(tree, str) else text.strip()] = tree
        return key

    sigma, x_sigma = (_errors(table, options, name) for name in ("sigma", "x_sigma"))
    xs = [axis(text, "--x") for text in options.x]
    y = None if options.y is None else axis(options.y, "--y")
    left, formula = _sides(options.formula)
    written = names_in(parse(formula)) if options.formula is not None else []
    inputs = {name: axis(name, "the formula") for name in written if _is_spelt(table, name)}
    if xs and "x" in written and (xs[0] not in inputs.values() or "x" not in inputs):
        inputs["x"] = xs[0]
    wants_x = not xs and (
        "x" in written and "x" not in inputs if formula else options.model != "gaussian"
    )
    on_left = None if left is None else parse(left, "the formula's left side")
    if on_left is not None and y is None and names_in(on_left) != ["y"]:
        y = axis(_named_on_the_left(table, on_left), "the formula's left side")
    elif on_left is not None and y is None and _is_spelt(table, "y"):
        y = axis("y", "y")
    trees = *axes.values(), *(tree for _, tree, _ in (*sigma, *x_sigma))
    taken = {*(name for tree in trees for name in names_in(tree)), table.find(options.by or "")}
    guessed = _defaults(table, taken, ["x"] * wants_x + ["y"] * (y is None))
    y, xs = y or axis(guessed["y"], "y"), [axis(guessed["x"], "x")] if wants_x else xs
    if left is not None and on_left is not None:
        name = _named_on_the_left(table, on_left, y)
        y = y if isinstance(on_left, str) else axis(left, "y", substitute(on_left, {name: axes[y]}))
    if not formula:
        inputs = {"x" if len(xs) == 1 else f"x{i}": column for i, column in enumerate(xs, 1)}
    elif wants_x:
        inputs["x"] = xs[0]
    measured = [y, *columns_in(axes[y])] if len(columns_in(axes[y])) == 1 else [y]
    _require_distinct(y, xs, inputs, [tree for _, tree, _ in sigma], measured)
    if inputs and xs and {xs[0], *columns_in(axes[xs[0]])}.isdisjoint(inputs.values()):
        raise InputError(f"--x is {quoted(xs[0])}, but the formula uses neither that nor x")
    along = xs or list(dict.fromkeys(inputs.values()))
    x = along[0] if len(along) == 1 else None
    others: dict[str, str] = {}
    rival_left, rival = _sides(options.versus, "--versus")
    if rival_left is not None and rival_left.replace(" ", "") not in (
        str(own).replace(" ", "") for own in (left, y, left or "y")
    ):
        raise InputError(
            f"--versus must be a formula for the same y, {y}, and not for {rival_left}"
        )
    if rival:
        used = names_in(parse(rival))
        others = {name: axis(name, "--versus") for name in used if _is_spelt(table, name)}
        if "x" in used and x is not None and (xs or "x" not in others):
            others["x"] = x
        elif "x" in used and "x" not in others:
            raise InputError("--versus uses x, but there is no single x column: write its name")
        _require_distinct(y, [], others, [], measured)
    errors = [_placed("y", [y], axes, *own) for own in sigma]
    along = list(dict.fromkeys([*inputs.values(), *others.values()]))
    errors += [
        _placed("x", [x] if x in along and not own[0] else along, axes, *own) for own in x_sigma
    ]
    chosen = [f"column {quoted(column)} as {part}" for part, column in guessed.items()]
    return Choice(
        axes={key: axes[key] for key in (*xs, *inputs.values(), *others.values(), y)},
        inputs=inputs,
        x=x,
        y=y,
        errors=errors,
        formula=formula,
        hints=_products(table, written),
        rival=(others, rival) if rival else None,
        notes=[f"Took {listed(chosen)}, by default."] * bool(chosen),
    )


def _choose_events(table: DataTable, options: Options) -> Choice:
    """Each row is one event, so x and y are one axis."""
    formula, rival = _sides(options.formula)[1], _sides(options.versus, "--versus")[1]
    written = names_in(parse(formula))
    given = [*options.x, *(name for name in written if _is_spelt(table, name))]
    text = given[0] if given else _defaults(table, {table.find(options.by or "")}, ["x"])["x"]
    if isinstance(tree := expression_of(table, text, "--x"), float):
        raise InputError(f"--x must use a column, but it is {quoted(text)}")
    axis = tree if isinstance(tree, str) else text.strip()

    def inputs(used: list[str], what: str) -> dict[str, str]:
        named = [name for name in used if _is_spelt(table, name)]
        for name in named:
            if column_of(table, name) != axis and not (name == "x" and options.x):
                raise InputError(
                    f"a density is a function of one column, {quoted(axis)}, but {name} in {what} "
                    "is a column too; if it is meant as a parameter, give it another name"
                )
        names, hints = [*named, *["x"] * ("x" in used)], _products(table, used)
        if not names and (hints or len(used) > 1):
            why = f"{what} uses neither x nor {quoted(axis)}, in that letter case"
            raise InputError(with_hints(why, hints))
        return dict.fromkeys(names or ["x"], axis)

    return Choice(
        axes={axis: tree},
        inputs=inputs(written, "the formula"),
        x=axis,
        y=axis,
        errors=[],
        formula=formula,
        hints=_products(table, written),
        rival=(inputs(names_in(parse(rival)), "--versus"), rival) if rival else None,
        notes=[f"Took column {quoted(axis)} as x, by default."] * (not given),
    )


def with_hints(refusal: str, hints: list[str]) -> str:
    return " ".join([f"{refusal}.", *hints]).removesuffix(".")


def _products(table: DataTable, names: list[str]) -> list[str]:
    """A hint for each parameter that looks like a symbol run together with a column, as `mx`."""
    found = (
        (name, match)
        for name in names
        if (match := SYMBOL_FIRST.fullmatch(name)) and not _is_spelt(table, name)
    )
    return [
        f"{name} is read as one name; for a product, write {match[1]}*{match[2]}."
        for name, match in found
        if match[2] == "x" or _is_spelt(table, match[2])
    ]


def _sides(text: Any, what: str = "formula") -> tuple[str | None, str]:
    """The texts to the left and to the right of any `=`."""
    if text is None:
        return None, ""
    if not isinstance(text, str) or "=" not in text or text.partition("=")[0].count("`") % 2:
        parse(text, what)
        return None, text.strip()
    left, _, right = text.partition("=")
    parse(right, what)
    return left.strip(), right.strip()


def _named_on_the_left(table: DataTable, left: Tree, y: str | None = None) -> str:
    names = names_in(left)
    if names == ["y"]:
        return "y"
    if len(names) != 1 or not _is_spelt(table, names[0]) or y not in (None, table.find(names[0])):
        raise InputError(
            "the formula's left side must name the y column and nothing else, as in y = … or "
            f"log(y) = …; the columns are {names_listed(table.columns)}"
        )
    return names[0]


def _errors(table: DataTable, options: Options, name: str) -> list[tuple[str | None, Tree, str]]:
    """Each error that an option gives: what it is said to be of, its tree, and its text."""
    given = getattr(options, name)
    if given is None:
        return []
    is_pairs = isinstance(given, dict) or ("=" in str(given) and not table.find(str(given)))
    found: list[tuple[str | None, Tree, str]] = []
    for of, own in (pairs(flag(name), given, "U=0.1,I=dI") if is_pairs else {"": given}).items():
        if not isinstance(own, str):
            own = number(flag(name), own)
        tree = expression_of(table, own, flag(name), "error") if isinstance(own, str) else own
        text = plain(tree) if isinstance(tree, float) else str(own)
        found.append(((table.find(of) or of.strip()) if of else None, tree, text))
    return found


def _placed(
    part: str, among: list[Any], axes: Trees, of: str | None, tree: Tree, text: str
) -> OwnError:
    """An error belongs to the one column that its axis is made from, unless it says otherwise."""
    option = "--sigma" if part == "y" else "--x-sigma"
    if not among:
        raise InputError(f"{option} does not apply, since the formula uses no column")
    users = [a for a in among if of in (None, part, a) or of in columns_in(axes[a])]
    if not users:
        raise InputError(f"{option} gives an error of {quoted(str(of))}, which {part} does not use")
    if len(users) > 1 and of in (None, part):
        example = ",".join(f"{axis}=0.1" for axis in users[:3])
        raise InputError(f"say which columns have errors, as in {option} {quoted(example)}")
    axis, sources = users[0], columns_in(axes[users[0]])
    # A percentage of the whole, or an error worked out from all its columns, leaves no doubt.
    of_the_whole = names_in(tree) == [HUNDRED_PERCENT] or set(sources) <= set(names_in(tree))
    if of is None and len(sources) > 1 and not of_the_whole:
        each = quoted(",".join(f"{column}=…" for column in sources))
        raise InputError(
            f"{axis} uses several columns, so say whose error {text} is: {option} {each} for those "
            f"that have one, or {option} {quoted(f'{part}={text}')} for the whole"
        )
    of = of if of in sources else sources[0] if of is None and len(sources) == 1 else axis
    return OwnError(axis, str(of), tree, text)


def _is_spelt(table: DataTable, name: str) -> bool:
    """In a formula, letter case tells a column from a parameter."""
    by_position = re.fullmatch(r"col[1-9][0-9]*", name) and table.find(name)
    return name in table.columns or bool(by_position) or (name == "row" and not table.find(name))


def _defaults(table: DataTable, taken: set[str | None], wanted: list[str]) -> dict[str, str]:
    """Columns that are called x and y; or else, if there is no choice, those that are left."""
    free = [column for column in table.numeric if column not in taken]
    named = {part: column for part in wanted for column in free if column.lower() == part}
    parts = [part for part in wanted if part not in named]
    free = [column for column in free if column not in named.values()]
    if parts and len(parts) != len(free):
        raise InputError(
            f"choose the column{'s' * (len(parts) > 1)} with {listed([flag(p) for p in parts])}; "
            f"{table.name} has {names_listed(table.columns)}"
        )
    chosen = named | dict(zip(parts, free, strict=False))
    return {part: column_of(table, chosen[part]) for part in wanted}


def _require_distinct(
    y: str, xs: list[str], inputs: dict[str, str], errors: list[Tree], measured: list[str]
) -> None:
    """`measured` are y and the one column that it is made from."""
    if y in xs or y in errors:
        raise InputError(f"column {quoted(y)} is y, so it cannot also be x or an error")
    for name, column in inputs.items():
        if column in measured and column not in xs:
            raise InputError(
                f"{name} in the formula is the y column itself; if it is meant as a parameter, "
                "give it another name"
            )
    if len(set(xs)) < len(xs):
        raise InputError("--x names the same column twice")

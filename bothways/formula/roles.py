"""What each parameter is to the data: a location, a frequency, a phase, or a size."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from bothways.formula.numeric import linearise, value_of
from bothways.formula.tree import Call, Tree, degree, names_in, substitute, walk
from bothways.results import Array

FAR = 10  # times the range of the values

type ColumnValues = Mapping[str, Array]


@dataclass(frozen=True, eq=False)
class Placed:
    """A parameter that is best chosen through `along`, a quantity that each row has.

    `solve` maps a position on that axis, or an angular frequency along it, to the parameter.
    """

    along: Tree
    solve: Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Phase:
    """A parameter that only shifts `angle`. `middle` is the angle in the middle of the data."""

    angle: Tree
    middle: Tree


def locations(tree: Tree, columns: ColumnValues) -> dict[str, Placed]:
    """The `mu` of `x - mu`, and likewise the `w0` of `w0^2 - w^2`."""
    found: dict[str, Placed] = {}
    for node in walk(tree):
        if isinstance(node, Call) and node.op in ("+", "-"):
            for data, other in (node.args, node.args[::-1]):
                own = names_in(other)
                if _is_data(data, columns) and len(own) == 1 and own[0] not in columns:
                    position = other if node.op == "-" else Call("neg", (other,))
                    if solve := _power_law(position, own[0], {}):
                        found.setdefault(own[0], Placed(data, solve))
    return found


def frequencies(tree: Tree, columns: ColumnValues, usual: Mapping[str, float]) -> dict[str, Placed]:
    """For each angle, the parameter that sets its rate, with the others at `usual` values."""
    found: dict[str, Placed] = {}
    for angle, column in _angles(tree, columns):
        low, high = float(columns[column].min()), float(columns[column].max())
        # Where it can be done, start from zero: a rate is lost in the rounding of far-off angles.
        first = 0.0 if degree(angle, [column]) == 1 else low
        ends = tuple(substitute(angle, {column: x}) for x in (first + (high - low), first))
        rate = Call("abs", (Call("/", (Call("-", ends), high - low)),))
        for name in names_in(rate):
            others = {key: value for key, value in usual.items() if key != name}
            if degree(angle, [column]) == 1:
                others = {k: 0.0 if _shifts(angle, k, column) else v for k, v in others.items()}
            elif degree(angle, usual) == 1:  # a chirp, w*x + k*x^2, begins as a plain wave
                others = dict.fromkeys(others, 0.0)
            if not _shifts(angle, name, column) and (solve := _power_law(rate, name, others)):
                found.setdefault(name, Placed(column, solve))
                break
    return found


def phases(tree: Tree, columns: ColumnValues, among: Collection[str]) -> dict[str, Phase]:
    found = {}
    for angle, column in _angles(tree, columns):
        elsewhere = names_in(substitute(tree, {angle: 0.0}))
        for name in names_in(angle):
            if name in among and name not in elsewhere and _shifts(angle, name, column):
                middle = float(columns[column].min() / 2 + columns[column].max() / 2)
                found[name] = Phase(angle, substitute(angle, {column: middle}))
                break
    return found


def is_far(values: Array) -> bool:
    """Whether the values lie far from zero, as Unix time does."""
    return bool(np.abs(values).min() > FAR * np.ptp(values) > 0)


def in_angles(tree: Tree) -> set[str]:
    """The names inside a periodic function, whose other values may give the very same curve."""
    periodic = (n for n in walk(tree) if isinstance(n, Call) and n.op in ("sin", "cos", "tan"))
    return {name for node in periodic for name in names_in(node)}


def swept(tree: Tree, columns: ColumnValues) -> str | None:
    """The column along which a wave changes its frequency, if there is one."""
    return next((own for angle, own in _angles(tree, columns) if degree(angle, [own]) > 1), None)


def sizes(tree: Tree, columns: ColumnValues, names: list[str], y: Array) -> Array:
    """A natural size for each parameter, as dimensional analysis would guess it.

    The terms of a sum should be alike, a function's argument near 1, and the whole like y. In
    logarithms these are linear equations. A size is a row: its powers of `names`, then a constant.
    """
    unit = np.eye(len(names) + 1)
    equations = []
    placed = locations(tree, columns)

    def of_numbers(values: Array) -> Array:
        largest = np.abs(values[np.isfinite(values)]).max(initial=0)
        return np.asarray(unit[-1] * np.log(largest or 1.0))

    def size(node: Tree) -> Array:
        if all(name in columns for name in names_in(node)):
            return of_numbers(value_of(node, columns))
        if not isinstance(node, Call):
            return np.asarray(unit[names.index(str(node))])
        parts = [size(arg) for arg in node.args]
        match node.op, node.args:
            case "+" | "-", _:
                equations.append(parts[0] - parts[1])
                axes = (placed[name].along for name in names_in(node) if name in placed)
                axis = next((axis for axis in axes if axis in node.args), None)
                if axis is not None:
                    return of_numbers(np.ptp(value_of(axis, columns), keepdims=True))
                return np.asarray((parts[0] + parts[1]) / 2)
            case "min" | "max", args:
                sized = [part for part, arg in zip(parts, args, strict=True) if arg != 0.0]
                equations.append(sized[0] - sized[-1])
                return np.asarray((sized[0] + sized[-1]) / 2)
            case "step", _:
                return 0 * parts[0]
            case "voigt", _:
                equations.extend(width - parts[0] for width in parts[1:])
                return np.asarray(-parts[0])
            case "*" | "/", _:
                return parts[0] + (parts[1] if node.op == "*" else -parts[1])
            case "**", (_, float(power)):
                return power * parts[0]
            case "neg" | "abs" | "sqrt", _:
                return parts[0] / (2 if node.op == "sqrt" else 1)
        equations.extend(parts)
        return 0 * parts[0]

    equations.append(size(tree) - of_numbers(y))
    rows = np.array(equations)
    return np.asarray(np.exp(np.linalg.lstsq(rows[:, :-1], -rows[:, -1])[0].clip(-600, 600)))


def _is_data(tree: Tree, columns: ColumnValues) -> bool:
    names = names_in(tree)
    return bool(names) and all(name in columns for name in names)


def _angles(tree: Tree, columns: ColumnValues) -> list[tuple[Tree, str]]:
    """The arguments of sines and cosines that vary with one column, and that column."""
    waves = (node for node in walk(tree) if isinstance(node, Call) and node.op in ("sin", "cos"))
    found = []
    for angle in dict.fromkeys(wave.args[0] for wave in waves):
        used = [name for name in names_in(angle) if name in columns]
        if len(used) == 1 and np.ptp(columns[used[0]]) > 0:
            found.append((angle, used[0]))
    return found


def _shifts(angle: Tree, name: str, column: str) -> bool:
    """Whether `name` adds the same amount to the angle in every row."""
    if name == column or degree(angle, [name]) != 1:
        return False
    values = dict.fromkeys(names_in(angle), np.float64(0.7)) | {column: np.array([0.3, 1.9])}
    slope = linearise(angle, values, [name], (2,))[1]
    return bool(slope[0] == slope[1])


def _power_law(
    tree: Tree, name: str, others: Mapping[str, float]
) -> Callable[[Array], Array] | None:
    """The inverse of the tree as a function of `name`, if that is c·name^k."""
    one, two, three = np.broadcast_to(value_of(tree, {**others, name: np.arange(1.0, 4)}), 3)
    power = np.log2(two / one)
    if not (abs(power) > 0.1 and np.isclose(three / one, 3**power, rtol=1e-6)):
        return None
    power = round(power, 6)
    return lambda target: np.sign(target / one) * np.abs(target / one) ** (1 / power)

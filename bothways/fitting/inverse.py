"""A calibration read backwards: the x at which the curve has the height of a new reading."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.fitting.columns import Columns
from bothways.fitting.errors import Errors, y_error
from bothways.fitting.expressions import columns_in
from bothways.formula.curve import Curve
from bothways.formula.numeric import linearise, value_of
from bothways.formula.parse import constant
from bothways.formula.posing import PLUS_MINUS, of_group, with_error
from bothways.formula.tree import GROUP, Tree, in_group, substitute
from bothways.results import Array, LeastSquares
from bothways.results.rounding import plain
from bothways.validate.arrays import number

MAX_READINGS, MOST_SOLUTIONS = 100, 6
GRID, NEWTON_STEPS, HALVINGS = 4001, 40, 70
# Where solutions are sought in turn, in ranges of the data to either side of them.
BEYOND = 0, 1, 30, 1000
SETTLED = 1e-9  # of the range of the data
X = "`x"


@dataclass(frozen=True)
class Reading:
    """`error` is None if it is to be like those of the data."""

    text: str
    value: float
    error: float | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Crossing:
    """A place `x` where the fitted `tree`, in X, has the `height` of reading number `reading`.

    `error` is the reading's, or None for the fit's unknown noise. `span` is the data's range.
    """

    name: str
    tree: Tree
    x: float
    height: float
    error: float | None
    reading: int
    span: float

    def solve(self, values: Mapping[str, Any], height: Any) -> tuple[Array, Array]:
        """The same crossing for other parameters and heights, and the slope there; NaN if lost."""
        x = np.full(np.shape(height), self.x)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):  # the curve may turn
            for _ in range(NEWTON_STEPS):
                found, slope = linearise(self.tree, {**values, X: x}, [X], x.shape)
                x = x + (move := (height - found) / slope[..., 0])
                if (
                    settled := np.abs(move)
                    <= SETTLED * (self.span + np.abs(x - self.x)) + 4 * np.spacing(np.abs(x))
                ).all():
                    break
        return np.where(settled, x, np.nan), slope[..., 0]


def read_readings(asked: list[Any], columns: Columns) -> list[Reading]:
    if asked and set(columns.inputs.values()) != {columns.x}:
        raise InputError("--inverse needs a curve of one column, which it solves for")
    if len(asked) * max(len(columns.groups), 1) > MAX_READINGS:
        raise InputError(f"--inverse takes at most {MAX_READINGS} readings, counted in each group")
    found = {}
    for given in asked:
        if isinstance(given, str) and PLUS_MINUS.search(given):
            value, error = with_error(given, "--inverse")
            text = f"{plain(value, 15)} ± {plain(error)}"
            found[text] = Reading(text, value, error)
        else:
            value = (
                constant(given, "--inverse")
                if isinstance(given, str)
                else number("--inverse", given)
            )
            found[plain(value, 15)] = Reading(plain(value, 15), value, None)
    return list(found.values())


def crossings_of(
    readings: list[Reading], curve: Curve, fit: LeastSquares, columns: Columns, errors: Errors
) -> tuple[list[Crossing], list[str]]:
    """Every solution for each reading, in each group, and sentences on them."""
    found: list[Crossing] = []
    said: list[str] = []
    if not readings or not np.isfinite(fit.value).all():
        return found, said
    axis, values = str(columns.x), dict(zip(fit.names, fit.value, strict=True))
    whole = substitute(curve.tree, dict.fromkeys(columns.inputs, X))
    label, groups = columns.selection.labels[axis], list(enumerate(curve.groups or [""]))
    for count, (reading, (place, group)) in enumerate((r, g) for r in readings for g in groups):
        rows = curve.columns[GROUP] == place if group else np.ones(len(curve.y), dtype=bool)
        x, tree = columns.selection.values[axis][rows], in_group(whole, place)
        roots, beyond = _roots(tree, values, x, reading.value)
        error = reading.error or _noise(reading.value, columns, errors, rows)
        about = f"{columns.y_label} = {reading.text}" + f" in {columns.by} {group}" * bool(group)
        if not len(roots):
            heights = value_of(tree, values | {X: np.linspace(x.min(), x.max(), GRID)})
            said.append(
                f"the curve never reaches {about}, so there is no solution. Over the data it runs "
                f"from {plain(np.nanmin(heights), 4)} to {plain(np.nanmax(heights), 4)}."
            )
            continue
        noise = "as noisy as the fit's points" if error is None else f"good to ± {plain(error, 3)}"
        text = f"{about} is taken as one new, independent reading, {noise}."
        if len(roots) > 1:
            text += f" It has {len(roots)} solutions, and the data cannot say which is meant"
            text += (
                f"; the first {MOST_SOLUTIONS} are shown." if len(roots) > MOST_SOLUTIONS else "."
            )
        said.append(text + " It lies outside the data, where the curve is untested." * beyond)
        for order, root in enumerate(roots[:MOST_SOLUTIONS], 1):
            name = f"{label} at {reading.text}" + f" (#{order})" * (len(roots) > 1)
            own = {
                "height": reading.value,
                "error": error,
                "reading": count,
                "span": float(np.ptp(x)),
            }
            name = of_group(name.replace("[", "(").replace("]", ")"), group) if group else name
            found.append(Crossing(name=name, tree=tree, x=float(root), **own))  # type: ignore[arg-type]
    return found, said


def _noise(height: float, columns: Columns, errors: Errors, rows: Any) -> float | None:
    """The error that a row of the data would have at this height."""
    if not errors.known:
        return None
    if errors.poisson:
        return float(np.sqrt(max(height, 1)))
    choice, bars = columns.choice, errors.bars(columns.y)
    if errors.relative and not any(
        columns_in(own.tree) for own in choice.errors if own.axis == choice.y
    ):
        bars = y_error(columns, np.full(len(columns.y), height))
    order = np.argsort(columns.y[rows])
    return float(np.interp(height, columns.y[rows][order], bars[rows][order]))


def _roots(tree: Tree, values: dict[str, float], x: Array, height: float) -> tuple[Array, bool]:
    """Those among the data or, failing that, the nearest beyond them; and which it is."""

    def miss(places: Array) -> Array:
        return value_of(tree, values | {X: places}) - height + 0 * places

    for beyond in BEYOND:
        grid = np.linspace(x.min() - beyond * np.ptp(x), x.max() + beyond * np.ptp(x), GRID)
        if beyond and x.min() > 0:  # a logarithm or a power does much between zero and the data
            grid = np.union1d(grid, x.min() * np.geomspace(1e-12, 1, GRID))
        gaps = miss(grid)
        changes = np.flatnonzero(
            ((gaps[:-1] < 0) != (gaps[1:] < 0)) & np.isfinite(gaps[:-1] * gaps[1:])
        )
        low, high = grid[changes], grid[changes + 1]
        for _ in range(HALVINGS):
            below = (miss(middle := (low + high) / 2) < 0) == (gaps[changes] < 0)
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        # At a pole or a step the sign changes too.
        roots = low[np.abs(miss(low)) <= 1e-3 * np.abs(gaps[changes] - gaps[changes + 1])]
        if len(roots):
            return roots, bool(beyond)
    return roots, True

"""The house style, and figures that show themselves in a notebook without pyplot."""

import io
import math
import textwrap
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatterSciNotation, MaxNLocator

from bothways.errors import InputError
from bothways.results.display import printable

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
FREQUENTIST = "#0072B2"
BAYESIAN = "#D55E00"
INK = "#222222"
GREY = "#888888"

CENTRES = {
    "mle": "MLE",
    "least_squares": "least squares",
    "classical": "frequentist",
    "map": "MAP",
    "posterior": "posterior mean",
    "own": "your estimate",
}
WIDTH = 7.0
DPI = 110
CHARACTER = 0.066  # inches, of a heading
GAP = "     "


class NotebookFigure(Figure):
    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=DPI)
        return buffer.getvalue()


class Panel(Axes):
    def _repr_png_(self) -> bytes:
        return NotebookFigure._repr_png_(cast(NotebookFigure, self.figure))


class Panels(np.ndarray[Any, np.dtype[np.object_]]):
    """An array of axes that knows its figure."""

    @property
    def figure(self) -> Figure:
        return cast(Figure, cast(Axes, self.flat[0]).figure)

    def _repr_png_(self) -> bytes | None:
        # Jupyter shows pyplot's own figures by itself.
        return self.figure._repr_png_() if isinstance(self.figure, NotebookFigure) else None

    def _display_(self) -> Figure:
        return self.figure


def new_axes(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] | None = None, **options: Any
) -> Any:
    """One blank axes, or an array of them, on a new figure. `options` go to `Figure.subplots`.

    Returns the axes, or the array.

    >>> left, right = bw.plots.new_axes(1, 2)
    >>> bw.plots.marginal(exact, "slope", ax=left)
    """
    height = 4.0 if rows == 1 else 0.9 + 2.0 * rows
    figure = NotebookFigure(size or (max(WIDTH, 3.0 * columns), height), DPI, layout="constrained")
    FigureCanvasAgg(figure)
    axes = figure.subplots(rows, columns, subplot_kw={"axes_class": Panel}, **options)
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.ticklabel_format(scilimits=(-4, 5))
    return axes.view(Panels) if isinstance(axes, np.ndarray) else axes


def panels(axes: Any, rows: int, columns: int = 1, **options: Any) -> Panels:
    """The caller's `axes`, or new ones, as a flat array."""
    axes = new_axes(rows, columns, **options) if axes is None else axes
    flat = np.array(axes, dtype=object).ravel().view(Panels)
    if len(flat) != rows * columns:
        raise InputError(f"axes must hold {rows * columns} axes, but it holds {len(flat)}")
    return flat


def tiles(axes: Any, count: int) -> Panels:
    """`count` axes: the caller's, or new ones in rows of up to three."""
    if axes is not None or count == 1:
        return panels(axes, count)
    columns = 2 if count in (2, 4) else 3
    rows = math.ceil(count / columns)
    grid = panels(None, rows, columns, size=(1.0 + 3.2 * columns, 1.2 + 2.6 * rows))
    for spare in grid[count:]:
        spare.remove()
    for ax in grid[:count]:
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return cast(Panels, grid[:count])


def label(ax: Axes, x: str | None = None, y: str | None = None) -> None:
    """Name the axes. A `$` in a user's column name stays a dollar sign."""
    for axis, text, width in (ax.xaxis, x, 70), (ax.yaxis, y, 36):
        if text is not None:
            # Matplotlib's own wrapping parses mathtext whatever it is told.
            lines = textwrap.fill(printable(text), width, max_lines=3, placeholder=" …")
            axis.set_label_text(lines, parse_math=False, usetex=False)
    low, high = ax.get_xlim()
    if x and abs(low) > 1000 * abs(high - low):
        ax.xaxis.labelpad = 14  # room for the offset that the ticks leave out


def heading(ax: Axes, lines: Sequence[Sequence[str]]) -> None:
    """Text above the axes, where it hides no data. A line breaks between its parts if it can."""
    inches = ax.get_position().width * cast(Figure, ax.get_figure(root=True)).get_figwidth()
    width, rows = max(int(inches / CHARACTER), 20), list[str]()
    for parts in lines:
        row = ""
        for part in map(printable, parts):
            if row and len(row + GAP + part) > width:
                rows, row = [*rows, row], ""
            row += GAP * bool(row) + textwrap.fill(part, width, max_lines=3, placeholder=" …")
        rows.append(row)
    if rows:
        style: dict[str, Any] = {"fontsize": 9, "linespacing": 1.4, "parse_math": False}
        # The pad leaves room for the power of ten above the y axis.
        ax.set_title("\n".join(rows), loc="left", y=1, pad=16, usetex=False, **style)


def log_scale(ax: Axes, name: str) -> None:
    """For the axis "x" or "y". Over a few decades the ticks are plain numbers."""
    ax.set(**{f"{name}scale": "log"})
    axis = getattr(ax, f"{name}axis")
    axis.set_major_formatter(_PlainLog())
    axis.set_minor_formatter(_PlainLog(minor_thresholds=(1.2, 0.3)))


class _PlainLog(LogFormatterSciNotation):
    def __call__(self, x: float, pos: int | None = None) -> str:
        shown, ends = super().__call__(x, pos), self.axis.get_view_interval()  # type: ignore[union-attr]
        return f"{x:g}" if shown and min(ends) > 1e-4 and max(ends) < 1e5 else shown


def legend(axes: Any, title: str | None = None) -> None:
    """One key for `axes`, outside them so that it hides no data."""
    own = list(np.ravel(np.array(axes, dtype=object)))
    keyed: dict[str, Any] = {}
    for ax in own:
        artists, texts = ax.get_legend_handles_labels()
        keyed |= dict(zip(texts, artists, strict=True))
    if not keyed:
        return
    figure = own[0].figure
    whole = isinstance(figure, NotebookFigure) and set(figure.axes) == set(own)
    inches = figure.get_figure(root=True).get_figwidth()
    inches *= 1 if whole else 1.15 * own[0].get_position().width
    columns = _columns([len(text) for text in keyed], inches)
    entries = list(keyed.values()), list(map(printable, keyed))
    style = {"frameon": False, "fontsize": 9, "ncols": columns, "title": title, "title_fontsize": 9}
    for ax in own:
        if old := ax.get_legend():
            old.remove()
    if whole:
        figure.legends.clear()
        key = figure.legend(*entries, loc="outside lower center", **style)
    else:
        key = own[0].legend(*entries, loc="lower center", bbox_to_anchor=(0.5, 1.02), **style)
    for text in key.get_texts():
        text.set(parse_math=False, usetex=False)
    for line in key.get_lines():
        line.set_linewidth(max(line.get_linewidth(), 1.2))


def colour_of(kind: str) -> str:
    return BAYESIAN if kind in ("map", "posterior") else FREQUENTIST


def _columns(lengths: list[int], inches: float) -> int:
    """The columns of the key with the fewest rows that fits, for labels of these lengths."""
    for rows in range(1, len(lengths)):
        columns = np.array_split(lengths, math.ceil(len(lengths) / rows))
        if sum(0.6 + 0.07 * column.max() for column in columns) <= inches:
            return len(columns)
    return 1

"""A figure cut into its panels and the entries of its key, which a narrow page can stack.

The server does not know how wide the student's screen is, so the browser does the stacking.
"""

import base64
import io
from html import escape
from itertools import pairwise
from typing import Any

import marimo as mo
import numpy as np
from matplotlib.image import imsave
from matplotlib.offsetbox import DrawingArea
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from bothways.figures.canvas import FREQUENTIST, new_axes
from bothways.figures.ranges import enclosing
from bothways.plots.quick import EDGE, fix_margins
from bothways.results.display import printable

# In inches: a row of panels fills the page, and one panel can still be read on a phone.
ROW, PANEL = 8.4, 4.8
# In a grid that cannot be stacked, such as a corner plot, narrower columns have no room for ticks.
GRID_COLUMN = 1.5
# The key's symbols are drawn in a strip of this height under the panels, and cut out of it.
STRIP = 0.25
MARGIN = 0.02
DPI = 130
PAGE_PIXELS_PER_INCH = 105

type Pixels = NDArray[np.uint8]


def axes(columns: int = 1, rows: int = 1, height: float = 3.5, **options: Any) -> Any:
    """Blank axes that suit the page."""
    return new_axes(rows, columns, size=(ROW if columns > 1 else PANEL, height), **options)


def widen(ax: Any, *, x: ArrayLike | None = None, y: ArrayLike | None = None) -> None:
    """Stretch the limits of `ax`, if need be, to show these values too."""
    if x is not None:
        ax.set_xlim(enclosing(ax.get_xlim(), x, margin=MARGIN))
    if y is not None:
        ax.set_ylim(enclosing(ax.get_ylim(), y, margin=MARGIN))


def bars(ax: Any, outcomes: ArrayLike, chances: ArrayLike, marked: ArrayLike, words: str) -> None:
    """The chances of consecutive whole numbers, of which the `marked` are dark."""
    edges = np.add.outer(np.asarray(outcomes), np.array([-0.4, 0.4])).ravel()
    for heights, alpha, label in (chances, 0.25, None), (np.where(marked, chances, 0), 1, words):
        with_gaps = np.outer(np.asarray(heights), [1, 0]).ravel()[:-1]
        ax.stairs(with_gaps, edges, fill=True, color=FREQUENTIST, alpha=alpha, lw=0, label=label)
    ax.set_yticks([])
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def picture(drawn: Any, description: str) -> mo.Html:
    """For a figure that follows a slider: its margins are fixed, which is quick."""
    figure = drawn.figure
    words = _key_in_strip(figure)
    fix_margins(figure, below=STRIP)
    figure.canvas.draw()
    cuts = [ax.bbox.x1 + EDGE * DPI for ax in _side_by_side(figure)[:-1]]
    return _in_pieces(figure, cuts, words, description)


def careful_picture(drawn: Any, description: str) -> mo.Html:
    """Slower, but makes room for whatever labels the figure turns out to have."""
    figure = drawn.figure
    width, height = figure.get_size_inches()
    if len(_side_by_side(figure)) < 2:
        columns = figure.axes[0].get_gridspec().ncols
        narrow = min(width, max(PANEL, GRID_COLUMN * columns))
        figure.set_size_inches(narrow, height := min(height, narrow))
    words = _key_in_strip(figure)
    strip = STRIP / height
    figure.set_layout_engine("constrained", rect=(0, strip, 1, 1 - strip), wspace=0.04)
    figure.canvas.draw()
    boxes = [ax.get_tightbbox() for ax in _side_by_side(figure)]
    cuts = [(left.x1 + right.x0) / 2 for left, right in pairwise(boxes)]
    return _in_pieces(figure, cuts, words, description)


def _side_by_side(figure: Any) -> list[Any]:
    """The panels, if they make one row."""
    return list(figure.axes) if figure.axes[0].get_gridspec().nrows == 1 else []


def _key_in_strip(figure: Any) -> list[str]:
    """Replace the figure's keys with one row of bare symbols, and return their words."""
    figure.set_dpi(DPI)
    keyed: dict[str, Any] = {}
    for ax in figure.axes:
        artists, texts = ax.get_legend_handles_labels()
        keyed |= dict(zip(texts, artists, strict=True))
        if old := ax.get_legend():
            old.remove()
    figure.legends.clear()
    if keyed:
        tight = {"borderpad": 0, "handletextpad": 0, "columnspacing": 0.8, "frameon": False}
        symbols, blanks = list(keyed.values()), [""] * len(keyed)
        key = figure.legend(symbols, blanks, loc="lower left", ncols=len(keyed), **tight)
        for line in key.get_lines():
            line.set_linewidth(max(line.get_linewidth(), 1.2))
    return list(keyed)


def _in_pieces(figure: Any, cuts: list[float], words: list[str], description: str) -> mo.Html:
    pixels = np.asarray(figure.canvas.buffer_rgba())
    above, strip = np.split(pixels, [len(pixels) - round(STRIP * DPI)])
    panels = [
        _image(panel, "lesson-picture", description if place == 0 else "")
        for place, panel in enumerate(np.split(above, np.round(cuts).astype(int), axis=1))
    ]
    boxes = [own.get_window_extent() for key in figure.legends for own in key.findobj(DrawingArea)]
    symbols = [_image(strip[:, int(box.x0) : int(box.x1)], "lesson-symbol", "") for box in boxes]
    entries = [
        f"<span>{symbol}{escape(printable(text))}</span>"
        for symbol, text in zip(symbols, words, strict=True)
    ]
    return mo.Html(
        f'<div class="lesson-figure"><div class="lesson-panels">{"".join(panels)}</div>'
        f'<div class="lesson-key">{"".join(entries)}</div></div>'
    )


def _image(pixels: Pixels, kind: str, description: str) -> str:
    png = io.BytesIO()
    imsave(png, np.ascontiguousarray(pixels), format="png", pil_kwargs={"compress_level": 1})
    # With its size stated and its pixels inline, a new picture neither flickers nor moves the page.
    height, width = (round(side * PAGE_PIXELS_PER_INCH / DPI) for side in pixels.shape[:2])
    return (
        f'<img class="{kind}" width="{width}" height="{height}" alt="{escape(description)}" '
        f'src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
    )

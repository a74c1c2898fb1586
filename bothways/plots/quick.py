"""Drawing a figure quickly enough to follow a slider."""

import io
from typing import Any

from matplotlib.image import imsave
from matplotlib.ticker import AutoLocator, MaxNLocator

from bothways.figures.canvas import legend

# In inches: room for tick labels and an axis label, for an axis label alone, and for nothing.
LABELLED, BARE, EDGE = 0.75, 0.35, 0.2


def quick_png(axes: Any, dpi: int = 130) -> bytes:
    """The figure of `axes`, with one key, in half the time that `savefig` takes.

    Its fixed margins leave no room for a colour bar or for very long tick labels.

    Returns the bytes of a PNG file.

    >>> png = bw.plots.quick_png(bw.plots.band(exact))
    """
    figure = axes.figure
    figure.set_dpi(dpi)
    legend(figure.axes)
    renderer = figure.canvas.get_renderer()
    key = sum(own.get_window_extent(renderer).height / dpi + 0.08 for own in figure.legends)
    fix_margins(figure, below=key)
    figure.canvas.draw()
    buffer = io.BytesIO()
    pixels = figure.canvas.buffer_rgba()
    imsave(buffer, pixels, format="png", origin="upper", pil_kwargs={"compress_level": 1})
    return buffer.getvalue()


def fix_margins(figure: Any, below: float) -> None:
    """Replace the search for a layout, which also keeps the axes still from drawing to drawing.

    `below` inches stay free under the panels.
    """
    panels, (width, height) = figure.axes, figure.get_size_inches()
    figure.set_layout_engine(None)
    rows, columns = panels[0].get_gridspec().get_geometry()
    left, gap = (
        LABELLED if any(len(ax.get_yticks()) for ax in own) else BARE
        for own in (panels[::columns], panels[1:])
    )
    top = BARE if any(ax.get_title() for ax in panels) else EDGE
    across = (width - left - EDGE - gap * (columns - 1)) / columns
    figure.subplots_adjust(
        left=left / width,
        right=1 - EDGE / width,
        bottom=(below + 0.55) / height,
        top=1 - top / height,
        wspace=(gap + EDGE) / across,
        hspace=0.06 * rows,
    )
    for ax in panels:
        # Matplotlib would measure every tick label again to place each label.
        ax.xaxis.set_label_coords(0.5, -0.32 / (ax.get_position().height * height))
        beside = 0.55 if len(ax.get_yticks()) else 0.08
        ax.yaxis.set_label_coords(-beside / (ax.get_position().width * width), 0.5)
        if columns > 1 and isinstance(ax.xaxis.get_major_locator(), AutoLocator):
            ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))

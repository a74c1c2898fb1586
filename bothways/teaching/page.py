"""The parts that every lesson's page is made of."""

import base64
import io
import re
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import Any

import marimo as mo

from bothways import plots
from bothways.results import Block, Check, Table
from bothways.results.display import as_html
from bothways.teaching.course import LESSONS, find

WIDTH = 8.4
# Widgets are drawn in a shadow tree, which the page's stylesheet does not reach.
CONTROLS = (
    "display:grid; grid-template-columns:repeat(auto-fit, minmax(135px, 1fr)); gap:0.5rem 1.6rem;"
    "padding:0.6rem 1rem; border-radius:8px; border:1px solid #8884;"
    "--text-xs:0.95rem; --muted-foreground:var(--foreground)"
)


def styled(content: mo.Html) -> mo.Html:
    # A stylesheet named in `marimo.App` would not follow a lesson that is copied for editing.
    rules = files("bothways.teaching").joinpath("page.css").read_text(encoding="utf-8")
    return mo.Html(f"<div><style>{rules}</style>{content.text}</div>")


def opening(name: str) -> mo.Html:
    """The lesson's title and its question."""
    lesson = find(name)
    title = mo.md(f"# {lesson.number}. {lesson.title}")
    question = f'<p class="lesson-question">{escape(lesson.question)}</p>'
    return styled(mo.Html(links(name).text + title.text + question))


def links(name: str) -> mo.Html:
    """To the contents and the next lesson, where those are being served too."""
    if mo.app_meta().mode == "edit":
        return mo.Html("")
    after = [
        f'<a href="/{lesson.name}/">Next: {escape(lesson.title)} →</a>'
        for lesson in LESSONS[find(name).number :][:1]
    ]
    return mo.Html(f'<nav class="lesson-links"><a href="/">← Contents</a>{"".join(after)}</nav>')


def slider(label: str, start: float, stop: float, step: float, value: float) -> mo.ui.slider:
    return mo.ui.slider(start, stop, step, value, label=label, show_value=True, full_width=True)


def steps(label: str, values: Sequence[float], value: float) -> mo.ui.slider:
    """A slider that stops only at `values`."""
    return mo.ui.slider(steps=values, value=value, label=label, show_value=True, full_width=True)


def choice(
    label: str, options: dict[str, Any], value: str | None = None, **more: Any
) -> mo.ui.dropdown:
    """`options` maps what is shown to what is meant. The first is chosen, unless `value` is."""
    chosen = next(iter(options)) if value is None else value
    return mo.ui.dropdown(
        options, chosen, allow_select_none=False, label=label, full_width=True, **more
    )


def controls(**widgets: Any) -> mo.ui.batch:
    """Widgets in a row. Its `value` maps their names to their values."""
    places = "".join(
        f'<div data-control="{name}" style="{_room(widget)}">{{{name}}}</div>'
        for name, widget in widgets.items()
    )
    return mo.Html(f'<div style="{CONTROLS}">{places}</div>').batch(**widgets)


def _room(widget: Any) -> str:
    return "grid-column:1 / -1" if isinstance(widget, mo.ui.text) else "max-width:26rem"


def axes(columns: int = 1, rows: int = 1, height: float = 3.5, **options: Any) -> Any:
    """Blank axes as wide as the page."""
    return plots.new_axes(rows, columns, size=(WIDTH, height), **options)


def picture(drawn: Any, description: str) -> mo.Html:
    """For a figure that follows a slider."""
    return _image(plots.quick_png(drawn), drawn.figure.get_size_inches(), description)


def careful_picture(drawn: Any, description: str) -> mo.Html:
    """Slower, but makes room for whatever labels the figure turns out to have."""
    png = io.BytesIO()
    drawn.figure.savefig(png, format="png", dpi=150)
    return _image(png.getvalue(), drawn.figure.get_size_inches(), description)


def _image(png: bytes, inches: Any, description: str) -> mo.Html:
    # With its size stated and its pixels inline, a new picture neither flickers nor moves the page.
    width, height = (round(105 * side) for side in inches)
    return mo.Html(
        f'<img class="lesson-picture" width="{width}" height="{height}" '
        f'style="max-width:{width}px" alt="{escape(description)}" '
        f'src="data:image/png;base64,{base64.b64encode(png).decode()}">'
    )


def table(header: Sequence[str], *rows: Sequence[str]) -> mo.Html:
    return shown([Table(header, rows)])


def intervals(title: str, named: Mapping[str, Any]) -> mo.Html:
    rows = [(name, f"[{low:.3f}, {high:.3f}]") for name, (low, high) in named.items()]
    return table(("method", title), *rows)


def shown(blocks: Sequence[Block]) -> mo.Html:
    return mo.Html(as_html(blocks))


def folded(title: str, content: mo.Html) -> mo.Html:
    summary = f"<summary>{escape(title)}</summary>"
    return mo.Html(f'<details class="lesson-fold">{summary}{content.text}</details>')


def note(kind: str, lead: str, *sentences: str) -> mo.Html:
    """Plain text in a box, whose colour follows `kind`."""
    text = f"<strong>{escape(lead)}</strong> {escape(' '.join(sentences))}"
    return mo.Html(f'<div class="lesson-note {escape(kind)}">{text}</div>')


def verdict(check: Check) -> mo.Html:
    passed = f"All {len(check.rows):,} comparisons are within their limits."
    reasons = [passed] * (check.verdict == "agree") + list(check.reasons[:2])
    return note(check.verdict or "no verdict", f"Verdict: {check.verdict}.", *reasons)


def source(*names: str) -> mo.Html:
    """Files of `bothways.models` from their first function on, read without importing PyMC."""
    listings = []
    for name in names:
        text = files("bothways.models").joinpath(f"{name}.py").read_text(encoding="utf-8")
        code = re.split(r"^(?=def )", text, maxsplit=1, flags=re.MULTILINE)[-1]
        listings.append(f"```python\n# models/{name}.py\n{code}```")
    return mo.md("\n\n".join(listings))

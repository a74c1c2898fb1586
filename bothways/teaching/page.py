"""The parts that every lesson's page is made of."""

import inspect
import math
import re
import textwrap
from collections.abc import Callable, Collection, Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import Any

import marimo as mo

from bothways.figures.canvas import GREY as GREY
from bothways.results import DEFAULT_LEVEL, Block, Check, Estimate, Solution, Table
from bothways.results.display import as_html
from bothways.results.side_by_side import Source, parts_of, side_by_side
from bothways.teaching.course import LESSONS, PARTS, find
from bothways.teaching.pictures import axes as axes
from bothways.teaching.pictures import bars as bars
from bothways.teaching.pictures import careful_picture as careful_picture
from bothways.teaching.pictures import picture as picture
from bothways.teaching.pictures import widen as widen

DOCSTRING = re.compile(r'^ +""".*?"""\n', re.DOTALL | re.MULTILINE)
# In characters. A menu with a longer option takes the room of two sliders.
LONGEST_CHOICE = 14
# Widgets are drawn in a shadow tree, which the page's stylesheet does not reach.
CONTROLS = (
    "display:grid; grid-template-columns:repeat(auto-fit, minmax(108px, 1fr)); gap:0.5rem 1.6rem;"
    "padding:0.6rem 1rem; border-radius:8px; border:1px solid #8884;"
    "--text-xs:0.95rem; --muted-foreground:var(--foreground)"
)
FOLD = "cursor:pointer; color:#0072b2"
FOLDED = (
    "display:grid; grid-template-columns:repeat(auto-fill, minmax(max(108px, 20%), 1fr));"
    "gap:0.5rem 1.6rem; padding:0.4rem 0"
)


def styled(content: mo.Html) -> mo.Html:
    # A stylesheet named in `marimo.App` would not follow a lesson that is copied for editing.
    rules = files("bothways.teaching").joinpath("page.css").read_text(encoding="utf-8")
    return mo.Html(f"<div><style>{rules}</style>{content.text}</div>")


def contents() -> mo.Html:
    """A link to every lesson, under the title of its part."""
    lines = []
    for lesson in LESSONS:
        if lesson.number in PARTS:
            lines.append(f"\n## {PARTS[lesson.number]}\n")
        link = f'<a href="/{lesson.name}/" target="_self">**{lesson.title}**</a>'
        lines.append(f"{lesson.number}. {link}<br>{lesson.question}")
    return mo.md("\n".join(lines))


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
        f'<a href="/{lesson.name}/">Next: {escape(lesson.title)}&nbsp;→</a>'
        for lesson in LESSONS[find(name).number :][:1]
    ]
    back = '<a href="/">←&nbsp;Contents</a>'
    return mo.Html(f'<nav class="lesson-links">{back}{"".join(after)}</nav>')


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


def controls(
    folds: Mapping[str, Mapping[str, Any]] | None = None,
    filled: Collection[str] = (),
    /,
    **widgets: Any,
) -> mo.ui.batch:
    """Widgets in a row, and more in `folds` by title. Its `value` maps their names to their values.

    A fold starts open if it has one of the widgets named in `filled`, so that no setting is hidden.
    """

    def places(some: Mapping[str, Any]) -> str:
        return "".join(
            f'<div data-control="{name}" style="{_room(name, widget)}">{{{name}}}</div>'
            for name, widget in some.items()
        )

    shown = places(widgets)
    for title, some in (folds or {}).items():
        state = "open" * any(name in filled for name in some)
        shown += (
            f'<details {state} style="grid-column:1 / -1"><summary style="{FOLD}">{escape(title)}'
            f'</summary><div style="{FOLDED}">{places(some)}</div></details>'
        )
        widgets |= some
    return mo.Html(f'<div style="{CONTROLS}">{shown}</div>').batch(**widgets)


def beside(widgets: Any, *buttons: mo.ui.run_button) -> mo.Html:
    """Controls, and the buttons that run at their settings."""
    pressed = "".join(button.text for button in buttons)
    return mo.Html(
        f'<div class="lesson-desk"><div>{widgets.text}</div>'
        f'<div class="lesson-buttons">{pressed}</div></div>'
    )


def _room(name: str, widget: Any) -> str:
    if name == "formula":
        return "grid-column:1 / -1"
    if isinstance(widget, mo.ui.text | mo.ui.checkbox):
        return "grid-column:span 2; align-self:end"
    wide = isinstance(widget, mo.ui.dropdown) and max(map(len, widget.options)) > LONGEST_CHOICE
    return "max-width:26rem" + "; grid-column:span 2" * wide


def table(header: Sequence[str], *rows: Sequence[str]) -> mo.Html:
    return shown([Table(header, rows)])


def answers(solution: Solution) -> mo.Html:
    """The frequentist answer beside the Bayesian one."""
    return shown(solution.table().blocks())


def estimates(
    names: Sequence[str], sides: Mapping[str, tuple[Estimate | None, Estimate]]
) -> mo.Html:
    """The same table for `names` alone. `sides` maps a label to an answer of each school."""
    sources = [
        Source(label, parts_of(frequentist, names), bayesian.subset(names))
        for label, (frequentist, bayesian) in sides.items()
    ]
    return shown(side_by_side(sources, DEFAULT_LEVEL).blocks())


def digits(value: float) -> str:
    """Three of them, even if the last is a zero."""
    return f"{value:,.0f}" if 99.95 <= abs(value) < 1e6 else f"{value:#.3g}"


def share(value: float, experiments: int) -> str:
    """A share of simulated experiments, with its Monte Carlo error."""
    return f"{value:.1%} ± {math.sqrt(value * (1 - value) / experiments):.1%}"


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


def source(*models: Callable[..., Any] | str, without: Sequence[str] = ()) -> mo.Html:
    """The code of functions, or of files of `bothways.models`, read without importing PyMC.

    `without` names functions of those files to leave out.
    """
    listings = []
    for model in models:
        if isinstance(model, str):
            text = files("bothways.models").joinpath(f"{model}.py").read_text(encoding="utf-8")
        else:
            text = textwrap.dedent(inspect.getsource(model))
        functions = re.split(r"^(?=def )", text, flags=re.MULTILINE)[1:]
        unwanted = tuple(f"def {name}(" for name in without)
        code = "".join(own for own in functions if not own.startswith(unwanted))
        listings.append(f"```python\n{DOCSTRING.sub('', code).rstrip()}\n```")
    return mo.md("\n\n".join(listings))

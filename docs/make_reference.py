"""Writes reference.md from the docstrings of the public names."""

import doctest
import inspect
import textwrap
from pathlib import Path
from typing import Any

import bothways as bw

PAGE = Path(__file__).resolve().parent / "reference.md"
SHARED = """\
import numpy as np

import bothways as bw

x, y = [2.0, 2.2, 2.4, 2.6, 2.8, 3.0], [2.78, 3.29, 3.23, 3.46, 3.62, 3.99]
truth = {"intercept": 0.8, "slope": 1.0}

model = bw.models.line(x, y, sigma=0.3)
exact = bw.analytic.line(x, y, sigma=0.3)
comparison = bw.compare(model, exact, seed=1)
study = bw.repeat(model, truth, n=200, seed=1)
"""
OPENING = f"""# Reference

Every public name, as `help()` also shows it. `bw.__version__` is the installed version, as text,
and `bw.plots.FREQUENTIST` and `bw.plots.BAYESIAN` are the two schools' colours.
`uv run python docs/make_reference.py` makes this page from the docstrings.

The examples share one straight line:

```python
{SHARED}```
"""
WIDTH = 100


def sections() -> dict[str, dict[str, Any]]:
    """The public functions and classes by their full names, under their headings."""

    def members(prefix: str, package: Any, names: list[str]) -> dict[str, Any]:
        found = {f"{prefix}.{name}": getattr(package, name) for name in sorted(names)}
        return {name: own for name, own in found.items() if callable(own)}

    top = members("bw", bw, bw.__all__)
    return {
        "Solving and checking": {name: own for name, own in top.items() if inspect.isfunction(own)},
        "Results and errors": {name: own for name, own in top.items() if inspect.isclass(own)},
        "Examples": members("bw.examples", bw.examples, ["get"]),
        "Figures": members("bw.plots", bw.plots, bw.plots.__all__),
        "PyMC models": members("bw.models", bw.models, dir(bw.models)),
        "Exact solutions": members("bw.analytic", bw.analytic, dir(bw.analytic)),
    }


def examples_of(public: Any) -> list[doctest.Example]:
    return doctest.DocTestParser().get_examples(inspect.getdoc(public) or "")


def reference() -> str:
    parts, found = [OPENING], sections()
    rows = [f"| {title} | {', '.join(map(_link, own))} |" for title, own in found.items()]
    parts.append("\n".join(["| section | names |", "| --- | --- |", *rows]) + "\n")
    for title, own in found.items():
        parts += [f"## {title}\n", *(_entry(name, public) for name, public in own.items())]
    return "\n".join(parts)


def _link(name: str) -> str:
    return f"[`{name.rpartition('.')[2]}`](#{name.replace('.', '').lower()})"


def _entry(name: str, public: Any) -> str:
    parts = [f"### `{name}`"]
    if inspect.isfunction(public):
        parts.append(_fenced("text", _signature(name, public)))
    for paragraph in (inspect.getdoc(public) or "").split("\n\n"):
        if not paragraph.startswith(">>>"):
            # Runs of spaces line up a table of formulae.
            parts.append(
                _fenced("text", textwrap.dedent(paragraph)) if "  " in paragraph else paragraph
            )
    lines = [own.source + textwrap.indent(own.want, "# ") for own in examples_of(public)]
    code = "".join(line + "\n" * line.startswith("import ") for line in lines)
    return "\n\n".join([*parts, _fenced("python", code.rstrip())]) + "\n"


def _signature(name: str, function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    bare = inspect.Signature([own.replace(annotation=own.empty) for own in parameters])
    text = name + str(bare).replace("'", '"')
    return textwrap.fill(text, WIDTH, subsequent_indent="    ", break_on_hyphens=False)


def _fenced(language: str, text: str) -> str:
    return f"```{language}\n{text}\n```"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")

"""Running a lesson with no server, and reading what it shows."""

import html
import re
from dataclasses import dataclass
from importlib import import_module
from types import SimpleNamespace

import marimo as mo
import pytest

from bothways.teaching import bench
from bothways.teaching.course import find

FOLDED = re.compile(r'<details class="lesson-fold">.*?</details>', re.DOTALL)


def words(markup):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", markup)).split())


@dataclass
class Page:
    markup: str
    names: dict

    @property
    def text(self):
        return words(self.markup)

    @property
    def rows(self):
        rows = re.findall(r"<tr>(.*?)</tr>", re.sub(FOLDED, "", self.markup), re.DOTALL)
        return [[words(cell) for cell in re.findall(r"<t[dh].*?</t[dh]>", row)] for row in rows]

    def row(self, first, which=0):
        """The cells after `first`, in the first or a later table row that starts with it."""
        return [row[1:] for row in self.rows if row[:1] == [first]][which]

    def numbers(self, first, which=0):
        cells = " ".join(self.row(first, which))
        return [float(number) for number in re.findall(r"-?\d+\.?\d*", cells)]

    @property
    def verdicts(self):
        return re.findall(r"Verdict: (\w+)", words(re.sub(FOLDED, "", self.markup)))

    def of_type(self, kind):
        return {name: value for name, value in self.names.items() if isinstance(value, kind)}


@pytest.fixture(scope="session")
def opened():
    """Lessons as they first appear, each run once."""
    return {}


@pytest.fixture
def lesson(opened, monkeypatch):
    """`lesson("line", experiment={"sigma": 1}, press=True)` runs it with those settings."""
    monkeypatch.setattr(bench, "new_seed", lambda: 1)

    def run(name, given=None):
        app = import_module(f"bothways.notebooks.{find(name).file.removesuffix('.py')}").app
        outputs, names = app.run(defs=given)
        return Page("".join(getattr(output, "text", "") for output in outputs), dict(names))

    def changed(name, press=False, given=None, **settings):
        if name not in opened:
            opened[name] = run(name)
        first = opened[name]
        if not (press or given or settings):
            return first
        # A cell's names are replaced all together, and a button shares a cell with its sliders.
        groups = {} if name == "data" else {key: {} for key in first.of_type(mo.ui.batch)}
        values = {key: first.names[key].value | own for key, own in (groups | settings).items()}
        values |= dict.fromkeys(first.of_type(mo.ui.run_button), press)
        widgets = {key: SimpleNamespace(value=value) for key, value in values.items()}
        benches = {key: bench.Bench() for key in first.of_type(bench.Bench)}
        return run(name, widgets | benches | (given or {}))

    return changed

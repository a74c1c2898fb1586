"""What every lesson must do."""

import ast
import html
import inspect
import re
import subprocess
import sys
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import marimo as mo
import numpy as np
import pytest

import bothways as bw
from bothways import teaching
from bothways.notebooks import FOLDER
from bothways.teaching import bench
from bothways.teaching.course import LESSONS

NAMES = [lesson.name for lesson in LESSONS]
WITH_SLIDERS = [name for name in NAMES if name != "data"]


def test_the_course_lists_every_file():
    assert [FOLDER / lesson.file for lesson in LESSONS] == sorted(FOLDER.glob("lesson_*.py"))
    assert [lesson.number for lesson in LESSONS] == list(range(1, len(LESSONS) + 1))


def test_the_contents_put_every_lesson_under_a_heading():
    parts = teaching.page.contents().text.split("<h2")[1:]
    listed = [re.findall(r'href="/(\w+)/"', part) for part in parts]
    assert [name for part in listed for name in part] == NAMES
    # Teachers' notes and the lessons' own prose refer to these by number.
    first = "line likelihood distribution prior unknowns coverage sampler counts shrinkage data"
    assert NAMES[:10] == first.split()
    starts = [int(re.search(r'<ol(?: start="(\d+)")?', part)[1] or 1) for part in parts]
    assert starts == [NAMES.index(part[0]) + 1 for part in listed]
    assert len(parts) > 2


def test_the_plan_for_a_term_has_every_lesson_and_only_real_examples():
    manual = (Path(__file__).parents[2] / "docs" / "teaching.md").read_text(encoding="utf-8")
    weeks = re.findall(r"^\| \d+ \| (\d+ \w+) \| (.*?) \|", manual, re.MULTILINE)
    assert {own for own, _ in weeks} == {f"{own.number} {own.name}" for own in LESSONS}
    for name in re.findall(r"`(.*?)`", " ".join(examples for _, examples in weeks)):
        assert bw.examples.get(name).name == name


@pytest.mark.parametrize("name", NAMES)
def test_a_lesson_has_its_parts(lesson, name):
    page = lesson(name)
    assert re.search(r'lesson-question">[^<]*\?</p>', page.markup)
    assert "||[" in page.markup  # marimo's mark for displayed maths
    assert re.search(r"with pm \. Model \(\) as model", page.text)
    assert "The frequentist" in page.text
    assert "The Bayesian" in page.text
    assert page.markup.count("<summary>Answer</summary>") == 3
    assert "<ol" not in page.markup  # as when a line of prose begins with "600."
    assert "Nothing has been run yet" in page.text


@pytest.mark.parametrize("name", NAMES)
def test_a_quantity_has_one_slider(lesson, name):
    groups = lesson(name).of_type(mo.ui.batch).values()
    sliders = [own for group in groups for own in group.values() if isinstance(own, mo.ui.slider)]
    labels = [re.search(r"data-label='(.*?)'", slider.text)[1] for slider in sliders]
    assert len(set(labels)) == len(labels)


def assert_in_view(ax):
    """Points, fits and truths lie within the axes, and a posterior is neither cut nor a spike."""
    (left, right), (bottom, top) = ax.get_xlim(), sorted(ax.get_ylim())
    for line in ax.lines:
        x, y = (np.asarray(values, dtype=float) for values in line.get_data())
        if line.get_label() == "exact posterior":
            assert 0.1 * top < y.max() <= top
            assert y[-1] < 0.05 * y.max()
            assert y[0] < 0.05 * y.max() or x[0] == 0
            assert np.ptp(x[y > y.max() / 2]) > 0.02 * (right - left)
        elif line.get_label() == "fit" or line.get_marker() in ("o", "x", "|"):
            assert np.all((left <= x) & (x <= right) & (bottom <= y) & (y <= top))
        elif line.get_label() == "truth" and np.ptp(x) == 0:
            assert left <= x[0] <= right


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize("highs", [(0, 0), (1, 1), (0, 1), (1, 0)], ids=str)
@pytest.mark.parametrize("name", WITH_SLIDERS)
def test_every_control_at_its_ends(lesson, monkeypatch, name, highs):
    def end(widget, high):
        if isinstance(widget, mo.ui.slider):
            return widget.stop if high else widget.start
        return list(widget.options.values())[-high]

    first, figures = lesson(name), []
    settings = {
        group: {key: end(own, high) for (key, own), high in zip(batch.items(), cycle(highs))}
        for group, batch in first.of_type(mo.ui.batch).items()
    }
    monkeypatch.setattr(teaching.page, "picture", lambda drawn, _: figures.append(drawn) or "")
    page = lesson(name, **settings)
    assert len(figures) == first.markup.count('class="lesson-figure"') > 0
    for drawn in figures:
        for ax in drawn.figure.axes:
            assert_in_view(ax)
    assert len(page.rows) == len(first.rows)
    assert page.rows != first.rows
    assert not re.search(r"\b(nan|inf)\b", str(page.rows))


def test_figures_are_drawn_before_pymc_is_imported():
    script = """
import importlib, sys
from bothways.teaching.course import LESSONS
for lesson in LESSONS:
    outputs, _ = importlib.import_module("bothways.notebooks." + lesson.file[:-3]).app.run()
    assert any("<img" in getattr(output, "text", "") for output in outputs)
print("pymc" in sys.modules, "pytensor" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["False", "False"], done.stderr


def test_draws_go_stale_when_the_data_change_and_fresh_when_they_change_back(lesson):
    kept = lesson("line", press=True).names["kept"]
    after = {"sample": SimpleNamespace(value=False), "kept": kept}
    moved = lesson("line", given=after, experiment={"sigma": 0.5})
    assert "Stale." in moved.text
    assert moved.verdicts == ["agree"]
    # Where to predict is no part of the data.
    assert "Stale." not in lesson("line", given=after, experiment={"at": 3}).text


def test_a_refusal_is_a_sentence_and_stays_text():
    def work():
        raise bw.InputError("<b>no</b> such thing")

    shown = bench.Bench().show(True, None, work).text
    assert "&lt;b&gt;no&lt;/b&gt; such thing." in shown


@pytest.mark.parametrize("name", WITH_SLIDERS)
def test_the_few_lines_shown_build_the_model_that_runs(lesson, monkeypatch, name):
    import pymc as pm

    makers, enter = [], pm.Model.__enter__

    def entered(model):
        caller = inspect.currentframe().f_back
        if not caller.f_globals.get("__name__", "").startswith("pymc"):
            makers.append(inspect.getsource(caller))
        return enter(model)

    def refuse(*_, **__):
        raise bw.InputError("the model has been made, which is enough")

    listings = re.findall(r"<pre>(.*?)</pre>", lesson(name).markup, re.DOTALL)
    listings = [html.unescape(re.sub(r"<[^>]*>", "", own)) for own in listings]
    listings = [own for own in listings if "pm.Model" in own]
    monkeypatch.setattr(teaching.page, "picture", lambda drawn, _: "")
    monkeypatch.setattr(pm.Model, "__enter__", entered)
    for solver in "compare", "hypothesis_test", "repeat", "sample":
        monkeypatch.setattr(bw, solver, refuse, raising=False)
    lesson(name, press=True)
    run = {"".join(maker[maker.index("with pm.Model") :].split()) for maker in makers}
    assert len(run) == len(listings) > 0
    assert all(any(code in "".join(own.split()) for own in listings) for code in run)
    assert all(len(own.splitlines()) <= 20 for own in listings)


@pytest.mark.parametrize("file", ["contents.py", *(lesson.file for lesson in LESSONS)])
def test_a_lesson_uses_public_names_only(file):
    for node in ast.walk(ast.parse((FOLDER / file).read_text(encoding="utf-8"))):
        match node:
            case ast.Import(names):
                assert not any(own.name.startswith("bothways.") for own in names)
            case ast.ImportFrom(module, names) if module.startswith("bothways"):
                assert module == "bothways.teaching"
                assert {own.name for own in names} <= set(teaching.__all__)
            case ast.Attribute(ast.Name("bw"), name):
                assert name in bw.__all__
            case ast.Attribute(ast.Attribute(ast.Name("bw"), "plots"), name):
                assert name in bw.plots.__all__
            case ast.Attribute(_, name):
                assert not name.startswith("_")

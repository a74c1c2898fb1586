"""What every lesson must do."""

import ast
import inspect
import re
import subprocess
import sys
from types import SimpleNamespace

import marimo as mo
import pytest

import bothways as bw
from bothways import teaching
from bothways.notebooks import FOLDER
from bothways.teaching import bench
from bothways.teaching.course import LESSONS
from bothways.teaching.page import source

NAMES = [lesson.name for lesson in LESSONS]


def test_the_course_lists_every_file():
    assert [FOLDER / lesson.file for lesson in LESSONS] == sorted(FOLDER.glob("lesson_*.py"))
    assert [lesson.number for lesson in LESSONS] == list(range(1, len(LESSONS) + 1))


@pytest.mark.parametrize("name", NAMES)
def test_a_lesson_has_its_parts(lesson, name):
    page = lesson(name)
    assert re.search(r'lesson-question">[^<]*\?</p>', page.markup)
    assert "||[" in page.markup  # marimo's mark for displayed maths
    assert re.search(r"with pm \. Model \(\) as model", page.text)
    assert "The frequentist" in page.text
    assert "The Bayesian" in page.text
    assert page.markup.count("<summary>Answer</summary>") == 3
    assert "Nothing has been run yet" in page.text


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize("high", [False, True], ids=["low", "high"])
@pytest.mark.parametrize("name", NAMES[:-1])
def test_every_control_at_its_ends(lesson, name, high):
    def end(widget):
        if isinstance(widget, mo.ui.slider):
            return widget.stop if high else widget.start
        return list(widget.options.values())[-high]

    first = lesson(name)
    settings = {
        group: {key: end(widget) for key, widget in batch.items()}
        for group, batch in first.of_type(mo.ui.batch).items()
    }
    page = lesson(name, **settings)
    assert page.markup.count("<img") == first.markup.count("<img") > 0
    assert len(page.rows) == len(first.rows)
    assert page.rows != first.rows
    assert not re.search(r"\b(nan|inf|n/a)\b", str(page.rows))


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


def test_the_source_shown_is_the_model_that_runs():
    shown = "".join(re.sub(r"<[^>]*>", "", source("gaussian").text).split())
    for line in inspect.getsource(bw.models.gaussian).splitlines()[2:]:
        assert "".join(line.split()) in shown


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

"""The docs' code runs, their links lead somewhere, and what is made from the code is current."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import bothways as bw

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE_PAGES = {name: ROOT / "docs" / "examples" / f"{name}.md" for name in bw.examples.EXAMPLES}
REFERENCE = ROOT / "docs" / "reference.md"
# The code of the pages that are made from the code is run by their own tests.
WITH_CODE = [page for page in PAGES if page not in (*EXAMPLE_PAGES.values(), REFERENCE)]
LEVELS = {"68.27%", "90%", "95%"}


@pytest.fixture
def script(monkeypatch):
    """Imports a script of the docs folder."""
    monkeypatch.syspath_prepend(ROOT / "docs")
    return import_module


def blocks_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(blocks_of, WITH_CODE)), ids=lambda page: page.stem)
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for block in blocks_of(page):
        exec(compile(block, page.name, "exec"), namespace)
    assert any(
        "bothways" in getattr(value, "__module__", str(value)) for value in namespace.values()
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`|\$[^$]*\$", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", EXAMPLE_PAGES)
def test_an_examples_numbers_are_current(name, script):
    page = EXAMPLE_PAGES[name].read_text("utf-8")
    assert {"answers", "study"} <= set(re.findall(r"^<!-- (\w+)", page, re.MULTILINE))
    assert script("example_pages").filled(name, page) == page, "run docs/make_catalogue.py"


def test_a_stale_number_is_replaced(script):
    page = "<!-- answers -->\n9.99\n<!-- end -->\nIt is <!-- {-exact.mle.sd[0]:.2f} -->9.99.\n"
    made = script("example_pages").filled("lifetime", page)
    assert "| MLE | 3.00 ± 1.50 |" in made
    assert made.endswith("-->−1.50.\n")
    assert "9.99" not in made


@pytest.mark.parametrize("name", EXAMPLE_PAGES)
def test_the_only_typed_decimals_are_an_examples_inputs(name, script):
    marks, example = script("example_pages"), bw.examples.get(name)
    page = EXAMPLE_PAGES[name].read_text("utf-8")
    prose = re.sub(r"```.*?```|`[^`]*`", "", page, flags=re.DOTALL)
    prose = marks.NUMBER.sub("", marks.BLOCK.sub("", prose))
    short = [own for own in example.arguments().values() if np.size(own) < 12]
    inputs = f"{short} {example.study.truth} {blocks_of(EXAMPLE_PAGES[name])}"
    given = set(map(float, re.findall(r"\d+(?:\.\d+)?", inputs)))
    typed = set(re.findall(r"[\d.]+\\?%|\d+\.\d+", prose)) - LEVELS
    assert [own for own in typed if own.endswith("%") or float(own) not in given] == []


def test_the_catalogue_is_current(script):
    assert (ROOT / "docs" / "catalogue.md").read_text("utf-8") == script(
        "make_catalogue"
    ).catalogue()


def test_the_reference_is_current(script):
    made = script("make_reference").reference()
    assert REFERENCE.read_text("utf-8") == made, "run docs/make_reference.py"


def test_each_public_name_says_what_it_returns_and_has_an_example_that_runs(
    script, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    reference, namespace = script("make_reference"), {}
    exec(reference.SHARED, namespace)
    for section in reference.sections().values():
        for name, public in section.items():
            assert inspect.isclass(public) or "Returns" in public.__doc__, name
            assert reference.examples_of(public), name
            for example in reference.examples_of(public):
                code = compile(example.source, name, "eval" if example.want else "exec")
                assert repr(eval(code, namespace)) == (example.want.strip() or "None"), name

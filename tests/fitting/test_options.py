"""One list of options serves Python, the command line and the report's script."""

import inspect
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

import bothways as bw
from bothways.cli import app
from bothways.fitting.options import OPTIONS, flag

L = "x,y\n0,1.1\n1,2.9\n2,4.9\n3,7.1\n"


def test_every_option_is_in_the_help_the_signature_and_the_manual():
    shown = CliRunner().invoke(app, ["fit", "--help"]).stdout
    pages = Path(__file__).parents[2] / "docs"
    manual = "".join(
        (pages / name).read_text("utf-8")
        for name in ("fit-reference.md", "fitting.md", "data-files.md")
    )
    for text in shown, manual:
        assert set(map(flag, OPTIONS)) <= set(re.findall(r"--[a-z-]+", text))
    assert set(OPTIONS) < set(inspect.signature(bw.fit).parameters)


def test_a_flag_turns_off_what_is_on_by_default():
    arguments = ["fit", "linear", "-", "--x", "x", "--exact-only"]
    both, one = (CliRunner().invoke(app, arguments + more, L) for more in ([], ["--no-intercept"]))
    assert ("alpha[1]" in both.stdout, "alpha[0]" in one.stdout) == (True, True)
    assert "alpha[1]" not in one.stdout


def test_a_misspelt_keyword_is_refused():
    with pytest.raises(TypeError, match=r"fit\(\).*'sigmas'"):
        bw.fit("line", L.encode(), sigmas=0.5)

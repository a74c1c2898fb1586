"""Each command on the page of recipes runs on the page's files, and prints what the page shows."""

import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bothways.cli.commands import app

PAGE = (Path(__file__).parents[2] / "docs" / "fitting.md").read_text("utf-8")
FILES = re.findall(r"`([\w.]+)`:\n\n```csv\n(.*?)```", PAGE, re.DOTALL)
RECIPES = re.findall(r"```sh\nbothways (.*?)\n```(?:\n\n```text\n(.*?)```)?", PAGE, re.DOTALL)


@pytest.mark.parametrize(("command", "shown"), RECIPES, ids=range(len(RECIPES)))
def test_a_recipe(command, shown, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES:
        Path(name).write_text(text, "utf-8")
    run = CliRunner().invoke(app, [*shlex.split(command.replace("\\\n", " ")), "--exact-only"])
    assert run.exit_code == 0
    for line in shown.splitlines():
        assert " ".join(line.split()) in " ".join(run.stdout.split())

"""Each way of not finishing has its own status, and no traceback."""

import os
import subprocess
import sys

import numpy as np
import pytest

from bothways.cli import main
from bothways.fitting import run as fitting

L = "x,y\n0,1.1\n1,2.9\n2,4.9\n3,7.1\n"
FIT = "fit", "line", "-", "--exact-only"
INTERRUPT_AN_IMPORT = """
import signal, sys
class Interrupt:
    def find_spec(self, name, *_):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                {then}
sys.meta_path.insert(0, Interrupt())
"""


def run(*arguments, before="", **streams):
    program = f"{before}\nfrom bothways.cli import main\nmain()"
    command = [sys.executable, "-c", program, *arguments]
    done = subprocess.run(command, input=L, stderr=subprocess.PIPE, encoding="utf-8", **streams)
    return done.returncode, done.stderr


@pytest.mark.parametrize(
    "fault", [np.linalg.LinAlgError("Singular matrix"), ValueError("shapes"), OSError(5, "cache")]
)
def test_a_bug_is_not_blamed_on_the_input(fault, monkeypatch, capsys):
    def broken(*arguments, **options):
        raise fault

    monkeypatch.setattr(fitting, "fit", broken)
    monkeypatch.setattr(sys, "argv", ["bothways", *FIT])
    with pytest.raises(SystemExit) as ended:
        main()
    said = capsys.readouterr().err
    assert (ended.value.code, said.count("\n")) == (70, 1)
    assert f"{type(fault).__name__}: {fault}" in said
    assert "bug" in said


@pytest.mark.parametrize("arguments", [FIT, ["--help"]])
def test_a_closed_pipe_is_quiet(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as closed:
        assert run(*arguments, stdout=closed) == (141, "")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_named():
    with open("/dev/full", "w") as full:
        status, said = run(*FIT, stdout=full)
    assert (status, said) == (2, "bothways: cannot write the output: No space left on device\n")


@pytest.mark.parametrize(
    ("module", "then"), [("typer", "raise"), ("numpy", "raise ImportError from None")]
)
def test_ctrl_c_during_an_import_is_quiet(module, then):
    listening = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    before = listening + INTERRUPT_AN_IMPORT.format(module=module, then=then)
    assert run(*FIT, before=before) == (130, "")

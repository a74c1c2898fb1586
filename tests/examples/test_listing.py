"""The examples are found in their folder, and listing them loads nothing heavy."""

import subprocess
import sys
from pathlib import Path

import pytest

import bothways as bw


def test_each_file_gives_the_example_of_its_name():
    files = Path(bw.examples.__file__).parent.glob("[a-z]*.py")
    assert {file.stem.replace("_", "-") for file in files} == set(bw.examples.EXAMPLES)
    assert next(iter(bw.examples.EXAMPLES)) == "correlated-observations"


@pytest.mark.parametrize("command", ["list", "--help"])
def test_listing_loads_nothing_heavy(command):
    program = (
        "import atexit, sys; from bothways.cli import main;"
        "atexit.register(lambda: print({'pymc', 'matplotlib', 'scipy'} & set(sys.modules))); main()"
    )
    done = subprocess.run([sys.executable, "-c", program, command], capture_output=True, check=True)
    assert done.stdout.splitlines()[-1] == b"set()"


def test_only_an_examples_own_simulated_data_have_a_truth():
    lighthouse, line = bw.examples.get("lighthouse"), bw.examples.get("straight-line")
    assert lighthouse.truth_behind(lighthouse.exact()) == {"position": 1.2, "distance": 1.7}
    assert lighthouse.truth_behind(lighthouse.exact(x=[0.3, 1.9, -2.4, 1.1, 7.5])) is None
    assert line.truth_behind(line.exact()) is None

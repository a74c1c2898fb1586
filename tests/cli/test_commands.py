import json
import os
import signal
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import psutil
import pytest
from numpy.testing import assert_allclose

import bothways as bw
from bothways.cli import main
from bothways.cores import usable_cores


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["bothways", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, *capsys.readouterr()

    return run


def test_list(run):
    assert [entry["name"] for entry in json.loads(run("list", "--json")[1])] == list(
        bw.examples.EXAMPLES
    )
    assert len(run("list")[1].splitlines()) == len(bw.examples.EXAMPLES)


def test_check_holds_the_founding_values_on_both_sides(run):
    names = "correlated-observations", "two-sensors", "straight-line", "gaussian-sample"
    status, out, _ = run("check", *names, "--seed", 7, "--json")
    three, sensors, line, sample = results = json.loads(out)
    assert (status, [result["verdict"] for result in results]) == (0, ["agree"] * 4)
    for side in ("analytic", "pymc"):
        assert three[side]["mle"]["value"] == [None] * 3
        assert three[side]["mle"]["flags"] == ["not_identifiable"]
        assert_allclose(three[side]["map"]["value"], [0.9, -0.1, 0.2])
        assert_allclose(sensors[side]["map"]["sd"], [0.65465367], rtol=1e-7)
        assert_allclose(line[side]["mle"]["sd"], [0.7207950156, 0.2860387768], rtol=1e-9)
        assert_allclose(sample[side]["map"]["value"], [5, 0.684902116], rtol=1e-8)
    assert (line["n"], line["least_squares"]["dof"]) == (11, 9)
    assert line["least_squares"]["chi2"] == pytest.approx(4.639989899)


def test_check_prints_a_verdict_and_writes_figures(run, tmp_path):
    status, out, err = run("check", "two-sensors", "--seed", 1, "--plots", tmp_path / "new")
    assert (status, out.count("agree"), err) == (0, 1, "")
    assert (tmp_path / "new/two-sensors-corner.png").read_bytes().startswith(b"\x89PNG")


def test_an_example_gives_the_same_answer_alone_and_among_others(run):
    alone = json.loads(run("check", "two-sensors", "--seed", 1, "--json")[1])
    among = json.loads(run("check", "straight-line", "two-sensors", "--seed", 1, "--json")[1])
    assert among[1:] == alone


@pytest.mark.skipif(sys.platform == "win32" or usable_cores() < 2, reason="needs workers to signal")
@pytest.mark.parametrize(("stop", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_check_that_is_stopped_leaves_no_worker_and_no_traceback(stop, status):
    listening = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    code = f"{listening}; from bothways.cli import main; main()"
    command = [sys.executable, "-c", code, "check", "--exact-only", "--details"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, start_new_session=True) as process:
        process.stdout.readline()
        assert len(psutil.Process(process.pid).children()) > 1
        (os.killpg if stop == "SIGINT" else os.kill)(process.pid, getattr(signal, stop))
        # The workers hold the same pipes, so this returns only when they have all ended.
        said = process.communicate(timeout=60)[1]
    assert process.returncode == status
    assert not said if stop == "SIGINT" else b"Traceback" not in said


def test_a_failed_check_exits_with_1(run, monkeypatch):
    class Faulty(bw.examples.Example):
        def model(self):
            return super().model(sigma=0.4)

    faulty = Faulty(**vars(replace(bw.examples.get("straight-line"), name="faulty")))
    monkeypatch.setitem(bw.examples.EXAMPLES, "faulty", faulty)
    status, out, _ = run("check", "faulty", "--seed", 1)
    assert (status, "Verdict: disagree" in out) == (1, True)


def test_study(run, tmp_path):
    options = "--n", 400, "--seed", 1, "--csv", tmp_path / "runs.csv", "--plots", tmp_path
    status, out, _ = run("study", "two-sensors", "--json", *options)
    result, table = json.loads(out), pd.read_csv(tmp_path / "runs.csv")
    assert (status, result["verdict"], len(table)) == (0, "agree", 400)
    assert result["theory"]["spread"] == pytest.approx([0.75592895])
    assert result["mean"] == pytest.approx([table["estimate alpha[0]"].mean()])
    assert (tmp_path / "two-sensors-study-intervals.png").is_file()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "straight-lime"], "there is no example 'straight-lime'; there are"),
        (["check", "two-sensors", "poisson", "--sampler", "gibbs"], "one of bothways, nuts"),
        (["check", "--plots", __file__], "--plots cannot write"),
        (["study", "two-sensors", "--csv", "no/such/folder.csv"], "--csv cannot write"),
        (["study", "two-sensors", "--n", 0], "--n"),
    ],
)
def test_bad_input_exits_with_2(run, arguments, cause):
    status, out, err = run(*arguments)
    assert (status, out) == (2, "")
    assert cause in err


@pytest.mark.parametrize("arguments", [["--help"], ["list"], ["check", "poisson", "--exact-only"]])
def test_pymc_is_not_imported_unless_it_is_needed(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "bothways", *arguments]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "typer" in imported
    assert "pytensor" not in imported


def test_version(run):
    assert run("--version")[:2] == (0, f"bothways {bw.__version__}\n")

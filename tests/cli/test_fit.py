import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from bothways.cli import app

L = "x,y\n0,1.1\n1,2.9\n2,4.9\n3,7.1\n"
SINE = "t,y\n0.3,0.68\n0.7,0.98\n1.9,-1\n3.2,0.99\n4.1,-0.73\n5.6,0.99\n"


def fit(table, words, status=0):
    model, *options = words.split()
    arguments = ["fit", model, "-", *options, "--json"]
    outcome = CliRunner().invoke(app, arguments, input=table, catch_exceptions=False)
    assert outcome.exit_code == status
    return json.loads(outcome.stdout)


def value_and_sd(estimate, index=0):
    return estimate["value"][index], estimate["sd"][index]


def process(*arguments):
    program = "import sys, atexit; atexit.register(lambda: 'pymc' in sys.modules and print('PyMC'))"
    command = [sys.executable, "-c", f"{program}\nfrom bothways.cli import main; main()", "fit"]
    return subprocess.run([*command, *arguments], input=L, capture_output=True, encoding="utf-8")


def test_exact_only_prints_json_alone_and_never_loads_pymc():
    done = process("curve", "-", "--formula", "a*exp(b*x)", "--exact-only", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (0, "")
    assert [result[key] for key in ("n", "verdict", "analytic", "pymc")] == [4, None, None, None]
    assert {"chi2": None, "dof": 2, "p_value": None}.items() <= result["least_squares"].items()


def test_bad_input_is_one_line():
    done = process("line", "-", "--y", "U")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert '"x" and "y"' in done.stderr


def test_a_line_against_unix_time_agrees_both_ways():
    table = L.replace("\n", "\n170000000", 4)
    result = fit(table, "line --sigma 0.5 --seed 1")
    assert result["verdict"] == "agree"
    for estimate in result["least_squares"], result["analytic"]["map"], result["pymc"]["mle"]:
        assert value_and_sd(estimate, 1) == pytest.approx((2, 0.22361), abs=1e-5)
    assert value_and_sd(result["pymc"]["posterior"], 1) == pytest.approx((2, 0.2236), abs=0.025)


def test_a_common_scale_error_does_not_pull_the_mean_down():
    result = fit("y\n9.5\n10.5\n", "gaussian --sigma 0.5 --scale-error 20% --exact-only")
    assert value_and_sd(result["least_squares"]) == pytest.approx((10, 2.031), abs=1e-4)


def test_counts_with_a_zero():
    result = fit("n\n0\n1\n1\n4\n9\n", "curve --formula rate --poisson --no-sample")
    for estimate in result["least_squares"], result["pymc"]["mle"]:
        assert value_and_sd(estimate) == pytest.approx((3, 0.7746), abs=1e-4)


def test_a_flat_prior_on_a_rate_is_not_sampled():
    result = fit("t,y\n1,0.1\n2,0\n", "curve --formula exp(-k*t) --sigma 0.2")
    mle = result["pymc"]["mle"]
    assert mle["value"] == pytest.approx([2.3217], abs=1e-4)
    assert mle["interval"] == [[pytest.approx(1.2608, abs=1e-4), None]]
    assert (mle["flags"], result["pymc"]["posterior"]) == (["open_interval"], None)
    assert any("the posterior is improper" in note for note in result["notes"])
    assert '--prior "k=LogNormal(log(2.3),1)"' in result["notes"]


def test_the_global_optimum_within_a_priors_range():
    options = "--sigma 0.1 --prior w=Uniform(0.1,4) --start w=1.3 --no-sample"
    result = fit(SINE, f"curve --formula sin(w*t) {options}")
    assert result["least_squares"]["value"] == pytest.approx([2.4984], abs=1e-4)
    assert result["pymc"]["mle"]["interval"][0] == pytest.approx([2.4678, 2.5359], abs=1e-4)


def test_no_estimate_is_status_1():
    table = "x,y\n1,2.1\n2,3.9\n3,6\n"
    found = fit(table, "curve --formula (a+b)*x --sigma 0.1 --exact-only", 1)["least_squares"]
    assert (found["flags"], found["value"]) == (["not_identifiable"], [None, None])
    assert any("a, b" in note or "a and b" in note for note in found["notes"])


def test_a_decay_is_sampled_once_its_lifetime_has_a_prior():
    table = "t,y\n1,1.83\n2,1.09\n3,0.68\n5,0.24\n"
    result = fit(table, "curve --formula A*exp(-t/tau) --sigma 0.01 --prior tau=LogNormal(0,1)")
    posterior, quoted = result["pymc"]["posterior"], result["least_squares"]
    assert posterior["value"] == pytest.approx(quoted["value"], abs=0.01)
    assert posterior["sd"] == pytest.approx(quoted["sd"], rel=0.15)

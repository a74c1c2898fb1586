"""Everyday lab tasks, both ways, and again by the report's script."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import bothways as bw
from bothways.formula.numeric import value_of
from bothways.formula.parse import parse

D = pd.DataFrame({"t": [0, 1, 2, 3, 5, 8], "U": [4.02, 2.79, 2.15, 1.63, 1.27, 1.03], "dU": 0.05})
DECAY = {"formula": "A*exp(-t/tau)+c", "y": "U", "sigma": "dU"}
RUNS = pd.concat([D.assign(run=1), D.assign(run=2, U=[2.51, 1.68, 1.22, 0.88, 0.63, 0.49])])
PENDULUM = pd.DataFrame(
    {"L": [0.2, 0.4, 0.6, 0.8, 1.0, 1.2], "T": [0.888, 1.268, 1.548, 1.796, 2.007, 2.197]}
)
SWINGS = pd.DataFrame(
    {"n": np.arange(5, 45, 5), "t": [10.03, 20.08, 30.08, 40.08, 50.13, 60.13, 70.22, 80.31]}
)
CALIBRATION = pd.DataFrame({"c": range(0, 12, 2), "A": [0.004, 0.213, 0.402, 0.611, 0.795, 1.012]})
BOTH_AXES = pd.DataFrame(
    {"x": range(6), "dx": [0, 0, 0.1, 0.1, 0.2, 0.2], "y": [1.1, 2.8, 5.3, 6.9, 9.2, 10.7]}
)

TASKS = {
    "half-life": ("curve", D, DECAY | {"derive": "half=tau*log(2)"}, "half", 1.38774, 0.07178),
    "errors on time": ("curve", D, DECAY | {"x_sigma": 0.1}, "tau", 2.02391, 0.16656),
    "shared": ("curve", RUNS, DECAY | {"by": "run", "share": "tau"}, "tau", 1.98836, 0.08486),
    "squared period": (
        "line",
        PENDULUM,
        {"x": "L", "y": "T^2", "sigma": 0.005, "derive": "g=4*pi^2/slope"},
        *("g", 9.7645, 0.0430),
    ),
    "measured length": (
        "curve",
        SWINGS,
        {"formula": "n*2*pi*sqrt(L/g)", "sigma": 0.05, "measured": "L=1+-0.01"},
        *("g", 9.8099, 0.0983),
    ),
    "calibration": ("line", CALIBRATION, {"inverse": 0.5}, "c at 0.5", 4.9383, 0.0855),
    "exact x": ("line", BOTH_AXES, {"sigma": 0.2, "x_sigma": "dx"}, "slope", 1.98162, None),
}


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.slow
def test_a_task_has_both_answers_and_its_script_repeats_them(task):
    model, table, options, name, value, sd = TASKS[task]
    result = pickle.loads(pickle.dumps(bw.fit(model, table, seed=1, **options)))
    stated = json.loads(json.dumps(result.as_json(), allow_nan=False))
    place = stated["frequentist"]["names"].index(name)
    found, error = (stated["frequentist"][key][place] for key in ("value", "sd"))
    digits = 5e-5 if task in ("squared period", "measured length", "calibration") else 5e-6
    assert (found, error) == pytest.approx((value, sd or error), abs=digits)
    assert result.verdict == "agree"
    ends = result.frequentist[name].interval()
    assert name in stated["bayesian"]["names"]
    assert result.bayesian[name].interval() == pytest.approx(ends, abs=0.3 * error)

    again = {}
    exec(result.script(), again)
    widening = np.sqrt(result.n / result.least_squares.dof) if "sigma" not in options else 1
    assert again["mle"][name].value == pytest.approx(found, abs=1e-3 * error)
    assert again["mle"][name].sd * widening == pytest.approx(error, rel=0.02)
    drawn = np.quantile(again["draws"]["posterior"][name], [0.15865, 0.84135])
    assert drawn == pytest.approx(result.bayesian[name].interval(), abs=0.25 * error)


def test_errors_on_x_give_orthogonal_distances():
    fit = bw.fit("curve", D, x_sigma=0.1, exact_only=True, **DECAY).least_squares
    assert fit.chi2 == pytest.approx(1.29379, abs=5e-6)
    for model, more in ("line", {}), ("curve", {"formula": "a + b*x"}):
        fit = bw.fit(model, BOTH_AXES, sigma=0.2, x_sigma="dx", exact_only=True, **more)
        assert fit.least_squares.value == pytest.approx([1.02312, 1.98162], abs=5e-6)


def test_a_shared_fit_names_each_groups_own_parameters():
    by_column = bw.fit("curve", RUNS, by="run", share="tau", exact_only=True, **DECAY)
    assert by_column.frequentist.names == ["A[1]", "A[2]", "tau", "c[1]", "c[2]"]
    by_file = bw.fit(
        "curve", [own for _, own in RUNS.groupby("run")], share="tau", exact_only=True, **DECAY
    )
    assert by_file.frequentist.value == pytest.approx(by_column.frequentist.value)
    curve = by_column.predict([0], group=2).value
    assert curve == pytest.approx(by_column.frequentist.value[[1, 4]].sum())


@pytest.mark.parametrize(
    ("formula", "ranges"),
    [
        ("A*exp(-(t-m)^2/(2*s^2))+c", {"A": (-4, 4), "m": (1, 9), "s": (0.2, 1), "c": (-1, 1)}),
        ("A*sin(w*t+p)", {"A": (0.5, 3), "w": (2.8, 3.3), "p": (-3, 3)}),
    ],
)
def test_groups_that_borrow_a_start_get_the_fit_that_they_would_get_alone(formula, ranges):
    rng, parts = np.random.default_rng(2), []
    for run in range(12):
        t = rng.uniform(0, 10, rng.integers(40, 60))
        truth = {name: rng.uniform(*own) for name, own in ranges.items()}
        y = value_of(parse(formula), truth | {"t": t}) + rng.normal(0, 0.05, len(t))
        parts.append(pd.DataFrame({"run": run, "t": t, "U": y}))
    options = {"formula": formula, "y": "U", "sigma": 0.05, "exact_only": True}
    fits = bw.fit("curve", pd.concat(parts), by="run", **options)
    for run, part in enumerate(parts):
        alone = bw.fit("curve", part, **options).least_squares
        assert fits[run].least_squares.value == pytest.approx(alone.value, rel=1e-8)


def test_a_mean_that_the_cut_would_decide_is_left_out_and_so_are_those_derived_from_it():
    y = [3.81, 2.59, 2.03, 1.79, 1.42, 1.37, 1.3, 0.96, 1.21, 0.98]
    table = pd.DataFrame({"t": np.linspace(0.2, 8, 10), "y": y})
    derive = {"half": "tau*log(2)", "rate": "1/tau"}
    posterior = bw.fit("curve", table, formula="A*exp(-t/tau)+c", derive=derive, seed=15).bayesian
    assert np.isnan([posterior["tau"].value, posterior["tau"].sd, posterior["half"].sd]).all()
    assert np.isfinite([posterior["A"].sd, posterior["rate"].sd]).all()
    assert posterior["tau"].interval() == pytest.approx([1.591, 2.110], abs=0.001)


def test_an_inverted_reading_that_jumps_between_crossings_has_no_end_there():
    table = pd.DataFrame({"t": np.linspace(0.2, 8, 9), "y": [33, 23, 11, 14, 31, 19, 15, 30, 31]})
    options = {"poisson": True, "inverse": 23, "level": 0.95, "exact_only": True}
    fit = bw.fit("curve", table, formula="A*sin(w*t+p)+c", **options)
    assert np.isnan(fit.least_squares.derived.interval(0.95)[0, 0])
    assert "t at 23" in str(fit)

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bothways as bw

NIST = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "nist.py"))
LINEAR = ["Filip", "Longley", "NoInt1", "Norris", "Pontius", "Wampler1"]
NONLINEAR = [
    *["Bennett5", "BoxBOD", "Chwirut2", "DanWood", "ENSO", "Gauss1", "Hahn1"],
    *["Kirby2", "Lanczos3", "MGH09", "MGH10", "MGH17", "Misra1a", "Nelson"],
]


def digits(reference, *start):
    return np.array(reference.digits(*NIST["with_bothways"](reference, *start)))


@pytest.mark.parametrize("name", LINEAR)
def test_linear_sets(shared, name):
    assert all(digits(NIST["read"](shared / "reference/nist-linear" / f"{name}.dat")) >= [13, 13])


@pytest.mark.parametrize("name", NONLINEAR)
def test_nonlinear_sets_from_both_starts(shared, name):
    reference = NIST["read"](shared / "reference/nist-nonlinear" / f"{name}.dat")
    assert len(reference.starts) == 2
    for start in reference.starts:
        assert all(digits(reference, start) >= [10, 10])


def test_a_residual_of_1e_13_is_not_taken_for_none():
    x = np.linspace(0, 1.15, 24)
    exact = 0.0951 * np.exp(-x) + 0.8607 * np.exp(-3 * x) + 1.5576 * np.exp(-5 * x)
    table = pd.DataFrame({"x": x, "y": [float(f"{y:.12e}") for y in exact]})
    formula = "a*exp(-b*x) + c*exp(-d*x) + f*exp(-g*x)"
    fit = bw.fit("curve", table, formula=formula, exact_only=True).least_squares
    assert fit.value == pytest.approx([0.0951, 1, 0.8607, 3, 1.5576, 5], rel=1e-8)
    assert np.all(fit.sd > 0)


def test_yorks_line(shared):
    path = shared / "reference/pearson-york.csv"
    fit = bw.fit("line", path, sigma="sigma_y", x_sigma="sigma_x", exact_only=True).least_squares
    assert fit.value == pytest.approx([5.47991022, -0.480533407], rel=1e-8)
    assert [*fit.sd, fit.chi2] == pytest.approx([0.294971, 0.057985, 11.86635], rel=1e-5)

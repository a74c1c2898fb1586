import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import bothways as bw

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

L = b"x,y\n0,1.1\n1,2.9\n2,4.9\n3,7.1\n"
WIDE = b"t,T,U,dU\n0,3,1.1,.5\n1,1,2.9,.5\n2,4,,.5\n3,1,7.1,.5\n4,5,8.8,.5\n5,9,11.3,.5\n"
T = np.linspace(0, 10, 30)
DECAY = pd.DataFrame({"t": T, "U": 3 * np.exp(-T / 2) + 1 + 0.05 * np.sin(17 * T**2)})


def exact(model, source, **options):
    result = bw.fit(model, source, exact_only=True, **options)
    json.dumps(result.as_json(), allow_nan=False)
    return result


def test_a_line_with_default_columns_and_a_prediction():
    result = exact("line", L, sigma=0.5, at=[1.5, "5"])
    assert result.least_squares.sd == pytest.approx([0.41833, 0.22361], abs=1e-5)
    assert 'Took column "x" as x and column "y" as y' in str(result)
    predicted = result.as_json()["predictions"]
    assert [own["value"] for own in predicted] == pytest.approx([4, 11])
    assert [own["sd"] for own in predicted] == pytest.approx(
        [0.25, np.sqrt(0.0625 + 0.05 * 3.5**2)]
    )


@pytest.mark.parametrize(
    ("model", "options"),
    [("polynomial", {"degree": 1}), ("linear", {}), ("curve", {"formula": "y = a + b*x"})],
)
def test_other_ways_to_write_a_line(model, options):
    line, other = exact("line", L), exact(model, L, **options)
    assert other.least_squares.interval() == pytest.approx(line.least_squares.interval())
    assert other.predict([7]).sd == pytest.approx(line.predict([7]).sd)


def test_several_columns_and_a_row_left_out():
    result = exact("linear", WIDE, x=["t", "T"], y=" u ", intercept=False, at="T=2,t=7")
    design, y = np.array([[0, 3], [1, 1], [3, 1], [4, 5], [5, 9]]), [1.1, 2.9, 7.1, 8.8, 11.3]
    expected = np.linalg.lstsq(design, y)[0]
    assert result.least_squares.value == pytest.approx(expected)
    assert result.predictions.least_squares.value == pytest.approx([expected @ [7, 2]])
    assert (result.n, result.as_json()["left_out"]) == (5, [4])


def test_letter_case_tells_columns_from_parameters():
    result = exact("curve", WIDE, y="U", x="t", formula="u*x + du*T")
    assert 'Columns: T, x (column "t"). Parameters: u, du.' in result.about


def test_dates_as_x():
    source = b"day,y\n2024-03-01,1.1\n2024-03-02,2.9\n2024-03-03,4.9\n2024-03-04,7.1\n"
    result = exact("line", source, at="2024-03-06")
    assert result.predictions.least_squares.value == pytest.approx([11])


def test_a_curve_with_correlated_errors_matches_scipy():
    cov = 0.05**2 * 0.6 ** np.abs(np.subtract.outer(np.arange(30), np.arange(30)))
    result = exact("curve", DECAY, formula="A*exp(-t/tau)+c", cov=cov, at=0)
    value, expected = optimize.curve_fit(
        lambda t, a, tau, c: a * np.exp(-t / tau) + c, T, DECAY["U"], [3, 2, 1], cov, True
    )
    assert result.least_squares.value == pytest.approx(value, rel=1e-5)
    assert result.least_squares.cov == pytest.approx(expected, rel=1e-4)
    sum_of_two = np.sqrt([1, 0, 1] @ expected @ [1, 0, 1])
    assert result.predictions.least_squares.sd == pytest.approx([sum_of_two], rel=1e-4)
    assert result.analytic is None


def test_a_covariance_file_loses_the_rows_that_are_left_out():
    matrix = "\n".join(",".join(map(str, row)) for row in np.diag([1, 1, 99, 1, 1, 1]) / 4)
    by_matrix = exact("line", WIDE, x="t", y="U", cov=matrix.encode())
    by_column = exact("line", WIDE, x="t", y="U", sigma="dU")
    assert by_matrix.least_squares.cov == pytest.approx(by_column.least_squares.cov)


def test_shared_errors_widen_only_what_they_touch():
    plain = exact("curve", DECAY, formula="A*exp(-t/tau)+c", sigma=0.05).least_squares
    shared = exact(
        "curve", DECAY, formula="A*exp(-t/tau)+c", sigma=0.05, offset_error=0.3, scale_error=0.1
    ).least_squares
    extra = (0.1 * plain.value * [1, 0, 1]) ** 2 + [0, 0, 0.09]
    assert shared.value == pytest.approx(plain.value, rel=1e-7)
    assert shared.sd**2 == pytest.approx(plain.sd**2 + extra, rel=1e-6)


def test_a_weighted_mean():
    fit = exact("gaussian", b"y,s\n10,1\n20,2\n", sigma="s").least_squares
    assert [*fit.value, *fit.sd] == pytest.approx([12, 0.89443], abs=1e-5)


def test_counts_maximise_the_poisson_likelihood():
    counts = np.array([31, 12, 9, 0, 3, 1, 0, 2])
    table = pd.DataFrame({"t": np.arange(8), "N": counts})
    fit = exact("curve", table, formula="A*exp(-t/tau)+c", poisson=True).least_squares

    def cost(p):
        return -stats.poisson.logpmf(counts, p[0] * np.exp(-table["t"] / p[1]) + p[2]).sum()

    best = optimize.minimize(cost, [30, 1, 1], method="Nelder-Mead", tol=1e-10)
    assert fit.value == pytest.approx(best.x, rel=1e-5)


def test_counts_whose_best_mean_reaches_zero():
    table = pd.DataFrame({"t": np.arange(8), "N": [30, 12, 3, 1, 0, 0, 0, 0]})
    result = bw.fit("line", table, poisson=True)
    assert result.least_squares.value == pytest.approx([46 / 4, -46 / 28], rel=1e-6)
    assert result.least_squares.flags == {"at_bound"}
    assert np.isnan(result.least_squares.sd).all()
    assert "PyMC was not run" in str(result)


@pytest.mark.parametrize(("sigma", "remark"), [(0.01, "too small"), (9, "too large"), (0.2, None)])
def test_the_remark_on_chi2(sigma, remark):
    text = " ".join(exact("line", L, sigma=sigma).least_squares.remarks())
    assert remark in text if remark else "look" not in text


@pytest.mark.parametrize("formula", ["a + b*x", "a + exp(b)*x"])
def test_a_perfect_fit_is_reported_as_one(formula):
    result = bw.fit("curve", b"x,y\n0,1\n1,3\n2,5\n3,7\n", formula=formula)
    assert "perfect" in str(result)
    assert result.succeeded
    assert not result.least_squares.sd.any()


def test_flags_of_a_nonlinear_fit():
    both = exact("curve", DECAY, formula="A*exp(b-t/tau)+c")
    assert list(np.isnan(both.least_squares.value)) == [True, True, False, False]
    bound = exact("curve", DECAY, formula="A*exp(-t/tau)+c", prior="tau=Uniform(3,4)")
    assert (bound.least_squares.value[1], bound.least_squares.flags) == (3, {"at_bound"})
    runaway = exact("curve", b"t,y\n1,-0.1\n2,0\n", formula="exp(-k*t)", sigma=0.2)
    assert np.isnan(runaway.least_squares.value).all()
    assert (both.succeeded, bound.succeeded, runaway.succeeded) == (False, True, False)


def test_a_function_of_y_on_the_left():
    logged = exact("line", DECAY.assign(U=np.log(DECAY["U"]))).least_squares
    fit = exact("curve", DECAY, formula="log(U) = a + b*t").least_squares
    assert fit.value == pytest.approx(logged.value)


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        ("spline", {}, "no model"),
        ("line", {"degree": 2}, "--degree does not apply"),
        ("line", {"prior": "slop=Normal(0,1)"}, "the parameters are intercept, slope"),
        ("gaussian", {}, "--x does not apply"),
        ("polynomial", {}, "needs --degree"),
        ("line", {"x": ["t", "T"]}, "one --x"),
        ("line", {"x": None}, "choose the column with --x"),
        ("line", {"x": "V"}, 'its columns are "t", "T"'),
        ("line", {"x": "U"}, "is y"),
        ("line", {"sigma": "t"}, 'row 2 of column "t" is 0'),
        ("line", {"sigma": "−1"}, "must be positive"),
        ("line", {"sigma": 1, "poisson": True}, "cannot be used together"),
        ("line", {"poisson": True}, "whole numbers.*row 2"),
        ("line", {"x_sigma": 1}, "add --sigma"),
        ("line", {"sigma": 1, "scale_error": 5}, "write 5%"),
        ("line", {"cov": np.eye(3)}, "3 rows, but the fit uses 5"),
        ("line", {"save": "draws.nc"}, "cannot be used together"),
        ("line", {"at": "soon"}, "not a number"),
        ("linear", {"x": ["t", "T"], "at": 3}, "one value for t and T"),
        ("curve", {"formula": "U*x"}, "the y column itself"),
        ("curve", {"formula": "a*T"}, "uses neither"),
        ("curve", {"formula": "a*exp(-time/b)"}, "uses no column"),
        ("curve", {"formula": "a/t"}, 'row 2 of column "t" is 0'),
        ("curve", {"formula": "log(-1 - t*a^2)"}, "not finite"),
        ("curve", {"formula": "a*t", "start": "a"}, "NAME=VALUE"),
        ("curve", {"formula": "a*t", "start": ["a=1", "a=2"]}, "twice"),
    ],
)
def test_refusals(model, options, cause):
    with pytest.raises(ValueError, match=cause):
        exact(model, WIDE, **{"x": "t", "y": "U"} | options)


def test_limits_on_rows():
    table = pd.DataFrame({"x": np.arange(3001.0), "y": np.arange(3001.0) % 7})
    with pytest.raises(ValueError, match="at most 3,000 rows"):
        exact("line", table, sigma=1, offset_error=1)


def test_every_form_of_file_gives_the_same_line(shared):
    for path in (shared / "files/read").iterdir():
        names = ["col1", "col2", "col3"] if path.stem == "no-header" else ["t", "U", "dU"]
        result = exact("line", path, **dict(zip(["x", "y", "sigma"], names, strict=True)))
        found = [result.n, *result.least_squares.value, *result.least_squares.sd]
        assert found == pytest.approx([8, -0.414891, 0.468339, 0.013525, 0.007539], abs=1e-6), path
    for path in (shared / "files/refuse").iterdir():
        with pytest.raises(ValueError, match=r"row|column|empty|point"):
            exact("line", path, x="t", y="U", sigma="dU")


def test_a_peak_among_empty_bins_is_not_blamed_on_its_errors():
    x = np.arange(200.0)
    counts = np.zeros(200)
    counts[97:104] = 3, 11, 29, 43, 27, 14, 2
    table = pd.DataFrame({"x": x, "N": counts})
    fit = exact("curve", table, formula="A*exp(-(x-mu)^2/(2*s^2))", poisson=True).least_squares
    assert fit.dof == 2
    assert 0.05 < fit.p_value < 0.95
    assert "errors look" not in str(fit)
    few = exact("curve", table.assign(N=counts // 11), formula="rate", y="N", poisson=True)
    assert (few.least_squares.chi2, few.least_squares.p_value) == (None, None)


def test_p_values_of_sparse_counts_are_uniform():
    rng, t = np.random.default_rng(1), np.linspace(0, 30, 150)
    options = {"formula": "A*exp(-t/tau)", "poisson": True, "start": "tau=2", "search": False}
    tables = (pd.DataFrame({"t": t, "N": rng.poisson(8 * np.exp(-t / 2))}) for _ in range(100))
    p_values = [exact("curve", table, **options).least_squares.p_value for table in tables]
    assert stats.kstest(p_values, "uniform").pvalue > 1e-3


def test_errors_on_x_agree_both_ways_for_many_rows():
    rng = np.random.default_rng(1)
    true_x = rng.uniform(0, 10, 2100)
    table = pd.DataFrame({"x": rng.normal(true_x, 1), "y": rng.normal(1 + 2 * true_x, 0.3)})
    result = bw.fit("line", table, sigma=0.3, x_sigma=1, seed=1)
    york, sampled = result.least_squares, result.pymc.posterior
    assert result.verdict == "agree"
    assert np.all(np.abs(sampled.value - york.value) < 0.2 * york.sd)

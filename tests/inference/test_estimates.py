"""Values, errors and intervals of models written the way a user would write them."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

import bothways as bw
from bothways.inference.optimise import sweep

X, Y = np.arange(4.0), np.array([1.1, 2.9, 4.9, 7.1])
SLOPE_SD, INTERCEPT_SD = 0.05**0.5, 0.175**0.5


def naive_line(x=X, y=Y, sigma=0.5):
    with pm.Model() as model:
        intercept, slope = pm.Flat("intercept"), pm.Flat("slope")
        noise = pm.HalfFlat("sigma") if sigma is None else pm.Data("sigma", float(sigma))
        pm.Deterministic("at_half", intercept + 0.5 * slope)
        pm.Normal("observed", intercept + slope * pm.Data("x", x), noise, observed=pm.Data("y", y))
    return model


def test_given_errors_are_absolute():
    fit = bw.mle(naive_line())
    assert fit.names == ["intercept", "slope"]
    assert fit.flags == set()
    assert_allclose(fit.value, [1, 2], rtol=1e-12)
    assert_allclose(fit.cov, [[0.175, -0.075], [-0.075, 0.05]], rtol=1e-10)


@given(
    shift=st.sampled_from([0, 10, -3e4, 1e6, 1e9]) | st.floats(-1e9, 1e9),
    power=st.sampled_from([-19, 19]) | st.floats(-19, 19),
    noise_known=st.booleans(),
)
def test_estimates_follow_a_shift_of_x_and_a_scaling_of_y(shift, power, noise_known):
    scale = 10.0**power
    fit = bw.mle(naive_line(X + shift, Y * scale, 0.5 * scale if noise_known else None))
    sigma = 0.5 if noise_known else 0.1
    value = np.array([4 - 2 * (1.5 + shift), 2, sigma])[: len(fit.names)] * scale
    variance = [1 / 4 + (1.5 + shift) ** 2 / 5, 1 / 5, 1 / 8][: len(fit.names)]
    sd = np.sqrt(variance) * sigma * scale
    assert fit.flags == set()
    assert_allclose((fit.value - value) / sd, 0, atol=1e-4)
    assert_allclose(fit.sd, sd, rtol=1e-4)


def test_a_profile_is_not_a_slice():
    model = naive_line(X + 10)
    fit = bw.mle(model)
    assert_allclose(fit.interval()[1], [2 - SLOPE_SD, 2 + SLOPE_SD], rtol=1e-5)
    curve = fit.profile("slope", [2 - 2 * SLOPE_SD, 2, 2 + SLOPE_SD])
    assert_allclose(curve.deviance, [4, 0, 1], atol=1e-5)
    assert bw.mle(model, fixed={"intercept": -19}).sd == pytest.approx([0, 0.0216], abs=5e-5)


def test_a_joint_region_is_wider_than_one_interval():
    fit = bw.mle(naive_line())
    offsets = fit.contour("intercept", "slope", points=12) - fit.value
    deviance = np.sum(offsets @ np.linalg.inv(fit.cov) * offsets, axis=1)
    assert_allclose(deviance, 2.2958, rtol=1e-4)
    assert_allclose(offsets[0], offsets[-1])


def test_a_contour_refits_the_other_parameters():
    fit = bw.mle(naive_line(sigma=None))
    points = fit.contour("intercept", "slope", level=0.95, points=8)
    squares = [np.sum((Y - a - b * X) ** 2) for a, b in points]
    assert_allclose(4 * np.log(np.array(squares) / 0.04), stats.chi2(2).ppf(0.95), rtol=1e-3)


@pytest.mark.parametrize("level", [0.1, 0.6827, 0.9999])
def test_profile_intervals_at_any_level(level):
    reach = np.sqrt(0.04 / 5 * np.expm1(stats.chi2(1).ppf(level) / 4))
    assert_allclose(
        bw.mle(naive_line(sigma=None)).interval(level)[1], [2 - reach, 2 + reach], atol=1e-6
    )


def test_a_deterministic_has_its_error_propagated_with_the_correlation():
    derived = bw.mle(naive_line()).derived
    assert derived.names == ["at_half"]
    assert_allclose([derived.value[0], derived.sd[0] ** 2], [2, 0.175 - 0.075 + 0.0125])


def test_new_data_are_seen_and_an_earlier_fit_keeps_its_own():
    model = naive_line(sigma=None)
    before = bw.mle(model)
    pm.set_data({"x": np.arange(6.0), "y": [0.1, 3.2, 5.8, 9.1, 12.2, 14.8]}, model=model)
    assert bw.mle(model).value[1] == pytest.approx(
        np.polyfit(range(6), model["y"].get_value(), 1)[0]
    )
    assert before.interval()[1].mean() == pytest.approx(2)


def test_a_variable_added_later_is_seen():
    model = naive_line()
    bw.map_estimate(model)
    with model:
        pm.Normal("calibration", model["slope"], SLOPE_SD, observed=3.0)
    assert bw.mle(model).value[1] == pytest.approx(2.5)


def test_the_map_has_no_jacobian():
    with pm.Model() as model:
        pm.Poisson("counts", pm.Gamma("rate", 2, 1), observed=pm.Data("n", [4, 2, 3]))
    assert bw.mle(model).value == pytest.approx([3])
    assert bw.map_estimate(model).value == pytest.approx([2.5])
    draws = bw.sample(model, seed=1).posterior["rate"]
    assert float(draws.mean()) == pytest.approx(2.75, abs=5 * 0.83 / 1000**0.5)
    pm.set_data({"n": [0, 1, 1, 4, 9]}, model=model)
    fit = bw.mle(model)
    assert_allclose([fit.value[0], fit.sd[0]], [3, 0.6**0.5], rtol=1e-8)


def test_errors_are_in_the_parameter_as_written():
    with pm.Model() as model:
        pm.Binomial("k", 12, pm.Uniform("p"), observed=3)
    fit = bw.map_estimate(model)
    assert_allclose([fit.value[0], fit.sd[0]], [0.25, 0.125], rtol=1e-8)
    comparison = bw.compare(model, seed=1)
    assert comparison.verdict == "agree"
    assert comparison.analytic.posterior.sd == pytest.approx([0.11664], abs=1e-5)


def test_a_potential_must_be_declared():
    with pm.Model() as model:
        mu = pm.Flat("mu")
        pm.Potential("pull", -((mu - 2) ** 2) / 2)
        pm.Normal("reading", mu, 1, observed=4.0)
    with pytest.raises(ValueError, match="'pull' could be prior or likelihood"):
        bw.mle(model)
    assert bw.mle(model, potentials={"pull": "prior"}).value == pytest.approx([4])
    assert bw.mle(model, potentials={"pull": "likelihood"}).value == pytest.approx([3])
    assert bw.map_estimate(model).value == pytest.approx([3])
    with pytest.raises(ValueError, match="the model's Potentials are: pull"):
        bw.mle(model, potentials={"push": "prior"})


def test_lifetimes_have_an_asymmetric_interval():
    with pm.Model() as model:
        pm.Exponential("t", 1 / pm.HalfFlat("tau"), observed=[1.0, 2, 3, 6])
    assert_allclose(bw.mle(model).interval(0.682689492), [[1.89086, 5.17577]], atol=1e-5)


def test_a_large_value_with_a_small_spread():
    with pm.Model() as model:
        readings = 9192631770 + np.array([0.1, 0.2, 0.3, 0.6])
        pm.Normal("f", pm.Flat("mu"), pm.HalfFlat("sigma"), observed=readings)
    fit = bw.mle(model)
    assert fit.value[1] == pytest.approx(0.18708, abs=1e-5)
    assert "9192631770.3000 ± 0.0935" in repr(fit)


def test_errors_of_very_different_sizes():
    with pm.Model() as model:
        pm.Normal("fine", pm.Flat("a"), 1e-9, observed=3.0)
        pm.Normal("coarse", pm.Flat("b"), 10, observed=7.0)
    fit = bw.mle(model)
    assert fit.flags == set()
    assert_allclose(fit.sd, [1e-9, 10], rtol=1e-6)


def test_a_matrix_with_dims():
    table = np.array([[1.5, -2.5, 3.5], [4.5, 5.5, -6.5]])
    with pm.Model(coords={"row": ["a", "b"], "column": [10, 20, 30]}) as model:
        w = pm.Normal("w", 0, 2, dims=("row", "column"))
        pm.Deterministic("total", w.sum(axis=1), dims="row")
        pm.Normal("seen", w, 2, observed=table, dims=("row", "column"))
    fit = bw.map_estimate(model)
    assert fit.names[:4] == ["w[0, 0]", "w[0, 1]", "w[0, 2]", "w[1, 0]"]
    assert_allclose(fit.value, table.ravel() / 2)
    assert_allclose(fit.derived.sd, 6**0.5)
    assert_allclose(bw.mle(model, fixed={"w[1,2]": 0.5}).value[-2:], [5.5, 0.5])
    posterior = bw.sample(model, seed=1).posterior
    assert posterior["total"].dims == ("chain", "draw", "row")
    assert float(posterior["w"].sel(row="b", column=30).mean()) == pytest.approx(-3.25, abs=0.2)


def test_a_model_written_with_pymc_dims():
    import pymc.dims as pmd

    with pm.Model(coords={"trial": range(4)}) as model:
        readings = pmd.Data("readings", Y, dims=("trial",))
        pmd.Normal("y", pmd.Normal("mu", 0, 5), 2.0, dims=("trial",), observed=readings)
    assert_allclose([bw.mle(model).value, bw.mle(model).sd], [[4], [1]])
    study = bw.repeat(model, {"mu": 1.5}, n=5, seed=1)
    assert_allclose(study.estimates[:, 0], study.data["y"].mean(axis=1), atol=1e-6)


def test_a_smooth_but_sharply_bent_valley_keeps_its_errors():
    x = np.linspace(0, 10, 40)
    y = 3 * np.exp(-x / 2) + 1 + np.random.default_rng(0).normal(0, 0.05, 40)
    near, far = (bw.mle(bw.models.curve("A*exp(-x/tau)+c", x + x0, y, 0.05)) for x0 in (0, 200))
    assert_allclose(far.sd[1:], near.sd[1:], rtol=1e-4)
    assert_allclose(far.interval()[1:], near.interval()[1:], rtol=1e-4)


def test_an_interval_spans_a_rival_optimum():
    with pm.Model() as model:
        root = pm.Uniform("root", -5, 5)
        pm.Normal("square", root**2, 0.2, observed=4.0)
        pm.Normal("hint", root, 4, observed=1.0)
    fit = bw.mle(model)
    grid = np.linspace(-5, 5, 1_000_001)
    deviance = ((grid**2 - 4) / 0.2) ** 2 + ((grid - 1) / 4) ** 2
    inside = grid[deviance <= deviance.min() + 1]
    assert_allclose(fit.interval()[0], [inside[0], inside[-1]], atol=1e-4)
    assert "Another optimum" in repr(fit)


def test_shares_of_a_simplex():
    with pm.Model() as model:
        shares = pm.Dirichlet("p", np.ones(3))
        pm.Multinomial("n", 10, shares, observed=pm.Data("counts", [2, 5, 3]))
    p = np.array([0.2, 0.5, 0.3])
    fit = bw.mle(model)
    assert_allclose(fit.value, p)
    assert_allclose(fit.cov, (np.diag(p) - np.outer(p, p)) / 10, rtol=1e-7)
    ends = fit.interval(0.682689492)[1]
    assert_allclose(-10 * np.log(4 * ends * (1 - ends)), 1, rtol=1e-5)
    drawn = bw.sample(model, seed=1).posterior["p"].values.reshape(-1, 3)
    assert_allclose(drawn.mean(axis=0), np.array([3, 6, 4]) / 13, atol=5 * 0.14 / 1000**0.5)

    pm.set_data({"counts": [0, 7, 3]}, model=model)
    fit = bw.mle(model)
    assert fit.flags == {"at_bound"}
    assert_allclose(fit.value, [0, 0.7, 0.3], atol=1e-9)
    assert_allclose(fit.sd, [np.nan, 0.021**0.5, 0.021**0.5], rtol=1e-6)
    assert_allclose(fit.interval(0.682689492)[0], [0, -np.expm1(-0.05)], atol=1e-6)
    with pytest.raises(ValueError, match="start puts p outside"):
        bw.mle(model, start={"p": [0.5, 0.5, 0.5]})


def test_the_search_leaves_the_nearest_optimum_of_a_bounded_parameter():
    t = np.array([0.3, 0.7, 1.9, 3.2, 4.1, 5.6])
    with pm.Model() as model:
        wave = pt.sin(pm.Uniform("omega", 0.1, 4) * t)
        pm.Normal("y", wave, 0.1, observed=[0.68, 0.98, -1, 0.99, -0.73, 0.99])
    fit = bw.mle(model, start={"omega": 1.3})
    assert_allclose([fit.value[0], *fit.interval()[0]], [2.4984, 2.4678, 2.5359], atol=1e-4)


def test_a_peak_is_found_with_no_start():
    t = np.linspace(0, 500, 40)

    def peak(t, height, place, width, floor, exp=np.exp):
        return height * exp(-(((t - place) / width) ** 2) / 2) + floor

    y = peak(t, 300, 320, 25, 200) + np.random.default_rng(0).normal(0, 20, 40)
    with pm.Model() as model:
        free = pm.Flat("height"), pm.Flat("place"), pm.HalfFlat("width"), pm.Flat("floor")
        pm.Normal("y", peak(t, *free, exp=pt.exp), 20, observed=y)
    expected, _ = optimize.curve_fit(peak, t, y, [300, 320, 25, 200], xtol=1e-14, ftol=1e-14)
    assert_allclose(bw.mle(model).value, expected, rtol=1e-6)


def test_bounds_do_not_spoil_a_line_against_unix_time():
    with pm.Model() as model:
        mean = pm.Uniform("a", -1e11, 1e11) + pm.HalfNormal("b", 10) * (X + 1.7e9)
        pm.Normal("y", mean, 0.5, observed=Y)
    fit = bw.mle(model)
    assert_allclose([fit.value[1], fit.sd[1]], [2, SLOPE_SD], rtol=1e-5)


def test_laplace_errors_give_least_absolute_deviations():
    rng = np.random.default_rng(0)
    design = np.column_stack([np.ones(25), rng.normal(size=(25, 2))])
    y = design @ [1.5, -2, 0.7] + rng.laplace(size=25)

    def least(bounds):
        """By linear programming, with each residual split into two positive parts."""
        cost, parts = np.r_[np.zeros(3), np.ones(50)], np.hstack([design, np.eye(25), -np.eye(25)])
        return optimize.linprog(cost, A_eq=parts, b_eq=y, bounds=[*bounds, *[(0, None)] * 50])

    with pm.Model() as model:
        pm.Laplace("y", design @ pm.Flat("beta", shape=3), pm.HalfFlat("b"), observed=y)
    fit, free = bw.mle(model), (None, None)
    best = least([free] * 3)
    assert_allclose(fit.value, [*best.x[:3], best.fun / 25], atol=1e-5)
    for end in fit.interval(0.682689492)[1]:
        assert 50 * np.log(least([free, (end, end), free]).fun / best.fun) == pytest.approx(
            1, abs=1e-3
        )
    assert "not a parabola" in repr(fit)


def test_the_likelihood_ratio_test():
    test = bw.likelihood_ratio(naive_line(), {"slope": 1.5})
    assert (test.dof, test.statistic) == (1, pytest.approx(5))
    assert test.p_value == pytest.approx(2 * stats.norm.sf(5**0.5))
    assert bw.likelihood_ratio(
        naive_line(), {"slope": 2, "intercept": 1.5}
    ).statistic == pytest.approx(4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"start": {"slop": 1}},
            "start names 'slop', but the free parameters are intercept, slope",
        ),
        ({"start": {"sigma": -1}}, "start puts sigma outside"),
        ({"fixed": {"slope": [1, 2]}}, r"must have shape \(\)"),
        ({"fixed": {"slope": np.nan}}, "must be finite"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        bw.mle(naive_line(sigma=None), **options)


def test_bad_models_are_refused():
    with pytest.raises(ValueError, match=r"must be a pm\.Model"):
        bw.mle("line")
    model = naive_line()
    pm.set_data({"y": [1, 2, np.nan, 4]}, model=model)
    with pytest.raises(ValueError, match="NaN"):
        bw.mle(model)
    pm.set_data({"y": [1, 2, 3]}, model=model)
    with pytest.raises(ValueError, match="lengths"):
        bw.mle(model)
    with pm.Model() as prior_only:
        pm.Normal("mu")
    with pytest.raises(ValueError, match="no observed variable"):
        bw.mle(prior_only)


def test_a_range_that_is_only_wide_is_not_swept(monkeypatch):
    counts, real = [], sweep._sweep
    monkeypatch.setattr(sweep, "_sweep", lambda *own: counts.append(own[-1]) or real(*own))
    with pm.Model():
        root = pm.Uniform("root", -1e3, 2e3)
        pm.Normal("y", pm.math.stack([root**2, root]), np.array([0.01, 3]), observed=[4, 1.5])
        assert_allclose(bw.mle().value, 2, atol=1e-5)
    assert counts == [sweep.FIRST_POINTS]

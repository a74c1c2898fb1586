from dataclasses import replace

import numpy as np
import pytest

from bothways.checking import check_density, check_estimate, compare_densities, rounding_allowance
from bothways.results import Estimate, PointEstimate

pytestmark = pytest.mark.filterwarnings("error")


def estimate(value=(1.45, 0.8), factor=((0.7, 0), (-0.2, 0.1)), **changes):
    factor, names = np.array(factor), list("abc"[: len(value)])
    cov = factor @ factor.T
    return Estimate(
        kind="mle", names=names, value=np.array(value), cov=cov, factor=factor, **changes
    )


def failed(found, expected):
    result = check_estimate(found, expected)
    assert (result.verdict == "agree") == (not result.failures)
    return {row.statistic for row in result.failures}


@pytest.mark.parametrize(("excess", "fails"), [(0.5, False), (2, True)])
def test_each_tolerance(excess, fails):
    exact = estimate()
    changes = {
        "value": {"value": exact.value + excess * 1e-6 * exact.sd},
        "error": {"cov": exact.cov * (1 + excess * 1e-5) ** 2},
        "correlation": {"cov": exact.cov + excess * 1e-5 * exact.sd.prod() * (1 - np.eye(2))},
        "interval": {"ends": lambda level: exact.interval(level) + excess * 1e-3 * exact.sd[1]},
    }
    for what, change in changes.items():
        assert failed(replace(exact, **change), exact) == ({f"MLE {what}"} if fails else set())


def test_intervals_of_different_kinds_are_not_compared():
    other = estimate(ends=lambda level: np.zeros((2, 2)), interval_kind="Wald")
    assert not failed(other, estimate())
    assert check_estimate(other, estimate()).not_run == ("MLE's interval",)
    assert failed(estimate(), other) == {"MLE interval"}


def test_the_height_of_the_optimum_is_compared_where_both_sides_state_it():
    def at(height):
        return PointEstimate(
            kind="mle", names=["a"], value=np.array([1.45]), cov=np.eye(1), log_density=height
        )

    same, other = (check_estimate(at(-17.3), at(height)) for height in (-17.3, -17.299))
    assert (same.rows[-1].statistic, same.not_run) == ("log likelihood", ())
    assert (other.verdict, other.not_run) == ("agree", ("log likelihood's constant",))


def test_a_failure_quotes_both_numbers_to_where_they_differ():
    (reason,) = check_estimate(estimate((1.45003, 0.8)), estimate()).reasons
    assert reason == "For the MLE value of a, PyMC gives 1.45003 but the exact side gives 1.45."


def test_an_open_end_must_be_open_on_both_sides():
    exact = estimate(ends=lambda level: np.array([[1, np.inf], [0, 2]]))
    assert not failed(exact, exact)
    closed = estimate(ends=lambda level: np.array([[1, 1e9], [0, 2]]))
    assert failed(closed, exact) == failed(exact, closed) == {"MLE interval"}


def test_found_may_have_more_parameters():
    assert not failed(
        estimate((1.45, 0.8, 9), [[0.7, 0, 0], [-0.2, 0.1, 0], [1, 2, 3]]), estimate()
    )


def test_the_allowance_follows_the_conditional_sds():
    unix = estimate([-3.4e9, 2], [[3.8e8, 0], [-0.2236, 1.47e-10]])
    by_hand = (3.4e9 + 3.8e8) / 0.2498 + 2.2236 / 1.47e-10
    assert rounding_allowance(unix) == pytest.approx(4 * 2.22e-16 * by_hand, rel=0.01)
    assert not failed(replace(unix, value=unix.value + 1e-5 * unix.sd), unix)
    assert failed(replace(unix, value=unix.value + 1e-4 * unix.sd), unix) == {"MLE value"}
    tame = estimate()
    assert rounding_allowance(replace(tame, factor=None)) / rounding_allowance(
        tame
    ) == pytest.approx(1)


def test_errors_below_the_rounding_are_inconclusive():
    exact = estimate([9192631770.3], [[1e-7]])
    assert check_estimate(exact, exact).verdict == "inconclusive"


def test_at_a_bound_the_interval_is_the_scale():
    ends, flag = np.array([[0, 0.2], [0.6, 1.0]]), frozenset({"at_bound"})
    exact = estimate([0, 0.8], [[np.nan] * 2, [0, 0.2]], ends=lambda level: ends, raised=flag)
    assert not failed(replace(exact, value=np.array([1e-7, 0.8])), exact)
    assert failed(replace(exact, value=np.array([1e-6, 0.8])), exact) == {"MLE value"}
    assert not failed(replace(exact, cov=np.full((2, 2), np.nan)), exact)
    assert failed(replace(exact, cov=2 * exact.cov), exact) == {"MLE error"}
    assert failed(replace(exact, raised=frozenset()), exact) == {"MLE flags"}


def test_what_exists_on_neither_side_is_said_and_the_rest_is_checked():
    nan, flag = np.nan, frozenset({"not_identifiable"})
    exact = estimate([nan, 0.8], [[nan, nan], [0, 0.2]], raised=flag)
    result = check_estimate(exact, exact)
    assert (result.verdict, result.not_run) == ("agree", ("MLE of a",))
    assert "MLE value" in failed(replace(exact, value=np.array([nan, 0.9])), exact)
    assert failed(replace(exact, value=np.array([1, 0.8])), exact) == {"MLE existence"}


def test_two_fits_that_did_not_converge_are_not_compared():
    none = Estimate.missing("mle", ["a", "b"], "not_converged")
    result = check_estimate(estimate(raised=none.raised), none)
    assert (result.verdict, result.rows, result.not_run) == (None, (), ("MLE",))
    assert failed(estimate(), none) == {"MLE flags"}


def test_a_missing_error_fails_away_from_a_bound():
    assert "MLE error" in failed(replace(estimate(), cov=np.full((2, 2), np.nan)), estimate())


HEIGHTS = -0.5 * np.linspace(-3, 2, 20) ** 2


@pytest.mark.parametrize(
    ("found", "resolution", "verdict"),
    [
        (HEIGHTS - 37.2, 0, "agree"),
        (HEIGHTS - 3e12, 0, "agree"),
        (HEIGHTS * 1.0001, 0, "disagree"),
        (HEIGHTS * 1.0001, 1e-4, "agree"),
        (HEIGHTS * 1.01, 1e-4, "disagree"),
        (np.r_[-np.inf, HEIGHTS[1:]], 0, "disagree"),
        (np.r_[np.nan, HEIGHTS[1:]], 0, "disagree"),
    ],
)
def test_the_density_identity(found, resolution, verdict):
    assert check_density(found, HEIGHTS, resolution).verdict == verdict


def test_points_outside_both_supports_are_no_evidence():
    assert check_density([-np.inf, 1, 2], [-np.inf, 4, 5]).verdict == "agree"
    assert check_density([-np.inf, 1], [-np.inf, 4]).verdict == "inconclusive"
    with pytest.raises(ValueError, match="same points"):
        check_density([1, 2], [1, 2, 3])


@pytest.mark.parametrize(
    ("size", "fault", "verdict"),
    [(1e11, 1, "agree"), (1e11, 1.01, "disagree"), (3e15, 1, "inconclusive")],
)
def test_rounding_in_a_density_is_measured_and_is_no_disagreement(rng, size, fault, verdict):
    def exact(points):
        return -0.5 * points[:, 0] ** 2

    def cancelling(points):
        return (
            size * (1 + np.sin(points[:, 0]))
            + fault * exact(points)
            - size * np.sin(points[:, 0])
            - size
        )

    assert compare_densities(cancelling, exact, rng.normal(size=(48, 1)))[0].verdict == verdict

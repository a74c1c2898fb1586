"""Display, on made-up results."""

import json

import numpy as np
import pytest

from bothways.results import Estimate, Study, Theory
from bothways.results.rounding import listed, span, with_error


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (1.45227, 0.720795, "1.452 ± 0.721"),
        (9192631770.3, 0.0935414, "9192631770.3000 ± 0.0935"),
        (2e-19, 2.2361e-20, "(2.000 ± 0.224)e-19"),
        (-3.4e9, 3.80131e8, "(-3.400 ± 0.380)e9"),
        (-0.0001, 0.99996, "0.00 ± 1.00"),
        (0, np.nan, "0"),
        (2.5, np.inf, "2.5 ± ∞"),
        (np.nan, np.nan, "n/a"),
    ],
)
def test_numbers_are_rounded_to_their_errors(value, error, text):
    assert with_error(value, error) == text


def test_intervals_and_lists():
    assert span(1.26081, np.inf, 1.98) == "[1.26, ∞]"
    assert span(0, 0.207114) == "[0.000, 0.207]"
    assert [listed(list("abcd")[:n], most=3) for n in (1, 2, 4)] == [
        "a",
        "a and b",
        "a, b, c and 1 more",
    ]


def test_a_name_stays_text():
    estimate = Estimate(kind="mle", names=["<b>\x1b[2J"], value=np.ones(1), cov=np.eye(1))
    assert "\x1b" not in repr(estimate)
    assert "&lt;b&gt;" in estimate._repr_html_()


def test_json_has_null_for_what_is_not_finite():
    estimate = Estimate(
        kind="mle",
        names=["k"],
        value=np.array([0.1]),
        cov=np.array([[np.nan]]),
        ends=lambda level: np.array([[0.0, np.inf]]),
        raised=frozenset({"at_bound"}),
    )
    shown = json.loads(json.dumps(estimate.as_json(), allow_nan=False))
    assert (shown["sd"], shown["interval"]) == ([None], [[0.0, None]])
    assert shown["flags"] == ["at_bound", "open_interval"]


def made_up_study(estimates):
    estimates = np.array(estimates, dtype=float)[:, None]
    return Study(
        names=["mu"],
        estimator="mle",
        interval_kind="Wald",
        level=0.6827,
        from_prior=False,
        truths=np.full_like(estimates, 3.0),
        estimates=estimates,
        errors=np.full_like(estimates, 2.0),
        intervals=estimates[..., None] + [-2.0, 2.0],
        bounded=np.zeros(len(estimates), dtype=bool),
    )


def test_a_failed_experiment_is_a_miss_and_stays_out_of_the_moments():
    study = made_up_study([2, 4, 9, np.nan])
    assert (study.failed, study.coverage[0], study.mean[0], study.bias[0]) == (1, 0.5, 5, 2)
    assert (study.spread[0], study.mse[0]) == pytest.approx((13**0.5, 38 / 3))
    assert study.mean_error[0] == pytest.approx((13 / 3) ** 0.5)
    assert list(study.as_frame()["failed"]) == [False, False, False, True]


def test_a_study_is_judged_against_theory():
    def theory(bias, spread):
        values = {
            "mean": 3 + bias,
            "bias": bias,
            "spread": spread,
            "mse": bias**2 + spread**2,
            "bound": 4,
        }
        return Theory(names=["mu"], **{key: np.array([float(v)]) for key, v in values.items()})

    rng = np.random.default_rng(0)
    studies = [made_up_study(rng.normal(3, 2, 1000)) for _ in range(200)]
    assert sum(study.against(theory(0, 2)).verdict == "agree" for study in studies) >= 199
    assert studies[0].against(theory(0.6, 2)).verdict == "disagree"
    assert studies[0].against(theory(0, 2.5)).verdict == "disagree"
    assert made_up_study([2, 4, 3]).against(theory(0, 2)).verdict == "inconclusive"

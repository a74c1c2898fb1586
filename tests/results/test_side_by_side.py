"""The one table, on made-up results."""

import numpy as np
import pytest
from scipy import stats

from bothways.results import LeastSquares, PointEstimate, Posterior, Solution, flat_names
from bothways.results.quoting import quoted
from bothways.results.selection import choose


def peak(kind, value, sd, names=("k",), **more):
    value, sd = (np.full(len(names), own, dtype=float) for own in (value, sd))
    fields = {"cov": np.diag(sd**2)} | more
    return PointEstimate(kind=kind, names=list(names), value=value, **fields)


def posterior(law, names=("k",)):
    value, cov = np.full(len(names), law.mean()), np.eye(len(names)) * law.var()
    return Posterior(names=list(names), value=value, cov=cov, marginal=lambda _: law)


def solution(mle, mode, law, **more):
    own = posterior(law, mle.names)
    return Solution(mle=mle, map=mode, posterior=own, n=7, prior="made up", **more)


def alike(value, sd, names=("k",), **more):
    mle, mode = (peak(kind, value, sd, names, **more) for kind in ("mle", "map"))
    return solution(mle, mode, stats.norm(value, sd))


def facts(result):
    return {fact.label: fact.text for fact in result.table().facts}


def test_a_row_has_both_schools_at_the_level_asked_for():
    result = solution(peak("mle", 3.7, 0.61), peak("map", 3.1, 0.43), stats.norm(3.1, 0.43))
    header, _, row = repr(result.table(0.9).numbers()).splitlines()
    assert "90% confidence" in header
    assert "90% credible" in header
    assert " ".join(row.split()) == (
        "k 3.700 ± 0.610 [2.697, 4.703] 3.100 ± 0.430 [2.393, 3.807] 3.100"
    )


ON_BOUND = {"raised": frozenset({"at_bound"}), "ends": lambda _: np.array([[0.0, 0.7]])}
UNFIXED = {"raised": frozenset({"not_identifiable"})}


@pytest.mark.parametrize(
    ("mle", "mode", "law", "cause"),
    [
        (peak("mle", 3.7, 0.6), peak("map", 3.1, 0.5), stats.norm(3.1, 0.5), "the prior pulls k"),
        (peak("mle", 3.7, 0.6), peak("map", 3.7, 0.2), stats.norm(3.7, 0.2), "is narrower"),
        (peak("mle", 3, 1.7), peak("map", 3, 1.7), stats.gamma(4), "long tail to high"),
        (peak("mle", 0.9, 0.1), peak("map", 0.9, 0.1), stats.beta(10, 2), "long tail to low"),
        # The prior pulls this one down, and the tail takes it farther up.
        (peak("mle", 3, 1.5), peak("map", 2.4, 1.1), stats.invgamma(4, scale=12), "tail to high"),
        (peak("mle", 3, 0.5), peak("map", 3, 0.5), stats.norm(3.4, 0.5), "weighs every value"),
        (
            peak("mle", 0, np.nan, **ON_BOUND),
            peak("map", 0, np.nan, **ON_BOUND),
            stats.halfnorm(),
            "on a bound",
        ),
        (
            peak("mle", np.nan, np.nan, **UNFIXED),
            peak("map", 1.3, 0.4),
            stats.norm(1.3, 0.4),
            "does not fix k",
        ),
    ],
)
def test_the_numbers_decide_why_the_schools_differ(mle, mode, law, cause):
    assert cause in facts(solution(mle, mode, law))["Why they differ"]


def test_a_small_difference_gets_no_sentence():
    result = solution(peak("mle", 3.7, 0.6), peak("map", 3.65, 0.6), stats.norm(3.65, 0.6))
    assert list(facts(result)) == ["Method", "Prior"]


def test_an_estimated_noise_has_its_exact_interval():
    fit = LeastSquares(names=["a"], value=np.ones(1), cov=np.eye(1), dof=5, noise_sd=0.37)
    variance = stats.invgamma(5 / 2, scale=5 * 0.37**2 / 2)
    assert fit.noise("sigma").interval(0.9)[0] ** 2 == pytest.approx(variance.interval(0.9))


@pytest.mark.parametrize(("rho", "shown"), [(0.5, None), (-0.86, "-0.86"), (0.99997, "0.99997")])
def test_only_a_strong_correlation_is_named(rho, shown):
    result = alike(2.3, 1, ("a", "b"), cov=np.array([[1, rho], [rho, 1]]), labels={"b": "b[age]"})
    said = facts(result).get("Correlation")
    assert (said and said.partition(",")[0]) == (shown and f"{shown} between a and b[age]")


def test_a_flag_is_a_sentence_and_the_json_keeps_its_code():
    mle, mode = (peak(kind, 0, np.nan, **ON_BOUND) for kind in ("mle", "map"))
    result = solution(mle, mode, stats.halfnorm())
    assert "at_bound" not in repr(result.details()) + result._repr_html_()
    assert repr(result).count("edge of the allowed range") == 1
    assert result.as_json()["mle"]["flags"] == ["at_bound"]


def test_an_interval_through_infinity_is_explained():
    ratio = peak("mle", 116, 247, ends=lambda _: np.array([[37.0, -104.0]]))
    assert "runs through infinity" in repr(ratio)


def test_scalars_come_before_long_vectors():
    parameters = [*flat_names("theta", [300]), *flat_names("b", [2]), "tau"]
    shown, left_out = choose(parameters, [*flat_names("mean", [5000]), "ratio"])
    assert shown[:5] == ["tau", "ratio", "b[0]", "b[1]", "theta[0]"]
    assert left_out == {"theta": 300 - (len(shown) - 4), "mean": 5000}
    assert choose(["b[0]", "b[1]", "sigma"]) == (["b[0]", "b[1]", "sigma"], {})


def test_only_the_intervals_that_are_shown_are_computed():
    asked = []

    class Costly(PointEstimate):
        def intervals_at(self, keep, level):
            asked.extend(keep)
            return self.wald_interval(level)[keep]

    names = flat_names("theta", [400])
    mle = Costly(kind="mle", names=names, value=np.ones(400), cov=np.eye(400))
    assert "390 of theta" in repr(solution(mle, peak("map", 1, 1, names), stats.norm(1)))
    assert set(asked) == set(range(10))


def test_long_numbers_keep_to_a_hundred_columns():
    text = repr(alike(9192631770.3, 0.0093, ["hyperfine_frequency"]))
    assert max(map(len, text.splitlines())) <= 100
    assert text.count("[9192631770.29070, 9192631770.30930]") == 2


@pytest.mark.parametrize(
    ("value", "low", "high", "text"),
    [
        (0.79909, 0.51305, 1.08513, "0.80 ± 0.29"),
        (1.602e-19, 1.571e-19, 1.633e-19, "(1.602 ± 0.031)e-19"),
        (299792458, 299780158, 299804758, "(2.99792 ± 0.00012)e8"),
        (4e-8, -9.56e-7, 1.036e-6, "(0.0 ± 1.0)e-6"),
        (1234, 1111, 1357, "1230 ± 120"),
        (3, 1.58, 5.08, "3.0 +2.1 -1.4"),
        (0, 0, 0.207, "0, within [0.000, 0.207]"),
        (2.5, 1.5, np.inf, "2.5, within [1.5, ∞]"),
    ],
)
def test_a_quote_has_two_digits_of_error_and_one_power_of_ten(value, low, high, text):
    assert quoted(value, low, high) == text

"""Complex amplitudes, the delay of a pulse, and a series that recalls its past."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import bothways as bw
from bothways.analytic import complex_gaussian

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

H = np.array([1, 1j, -1, -1j])
Y = np.array([1.2 + 0.4j, -0.3 + 1.1j, -0.9 - 0.6j, 0.5 - 1j])
SIGMA = 0.5**0.5


def circular(seed, *shape):
    return np.random.default_rng(seed).normal(size=(*shape, 2)) @ [SIGMA, 1j * SIGMA]


def both(problem, *arguments, **keywords):
    model, exact = (getattr(s, problem)(*arguments, **keywords) for s in (bw.models, bw.analytic))
    return bw.compare(model, exact, seed=1)


@pytest.mark.parametrize("prior_cov", [2, [[2]]])
def test_the_complex_mle_and_map(prior_cov):
    exact = complex_gaussian(H, list(Y), SIGMA, prior_cov=prior_cov)
    assert_allclose(exact.complex_mle, [1.05 + 0.45j])
    assert_allclose(exact.complex_map, [0.988235 + 0.423529j], atol=1e-6)
    assert "0.988235+0.423529j" in str(exact)


def test_the_formula_with_conjugate_transposes():
    design, y, mean = circular(1, 5, 2), circular(2, 5), np.array([0.3j, 1.7])
    noise, prior = (own @ own.conj().T for own in (circular(3, 5, 9), circular(4, 2, 3)))
    exact = complex_gaussian(design, y, noise_cov=noise, prior_mean=mean, prior_cov=prior)
    weighted, inverse = design.conj().T @ np.linalg.inv(noise), np.linalg.inv(prior)
    cov = np.linalg.inv(weighted @ design + inverse)
    assert_allclose(exact.complex_map, cov @ (weighted @ y + inverse @ mean))
    assert_allclose(exact.posterior.cov[2:, :2], cov.imag / 2, atol=1e-14)
    best = np.linalg.solve(weighted @ design, weighted @ y)
    assert_allclose([exact.complex_mle, *exact.mle_of([y, 2j * y])], [best, best, 2j * best])
    spread, away = noise + design @ prior @ design.conj().T, y - design @ mean
    evidence = -np.linalg.slogdet(np.pi * spread)[1] - away.conj() @ np.linalg.solve(spread, away)
    assert_allclose(exact.log_evidence, evidence.real)


@pytest.mark.parametrize("sigma", [0.1, 1.3, 30])
def test_the_amplitude_is_rice_s_and_the_phase_integrates_along_a_ray(sigma):
    posterior, sd, best = complex_gaussian(H, -Y, sigma).posterior, sigma / 8**0.5, -1.05 - 0.45j
    rice, amplitude = stats.rice(abs(best) / sd, scale=sd), posterior["amplitude[0]"]
    assert_allclose(amplitude.interval(0.95), rice.interval(0.95), rtol=1e-7)
    assert_allclose([amplitude.value, amplitude.sd], [rice.mean(), rice.std()], rtol=1e-6)

    def density(r, phase):
        return r * np.exp(-(abs((r * np.exp(1j * phase) - best) / sd) ** 2) / 2) / 2 / np.pi / sd**2

    inside = integrate.dblquad(density, *posterior["phase[0]"].interval(0.9), 0, 2 + 9 * sd)[0]
    assert_allclose([inside, posterior["phase[0]"].value], [0.9, np.angle(best)], rtol=1e-7)


def test_a_phase_at_the_cut_has_the_spread_of_any_other():
    plain, turned = (complex_gaussian(H, sign * H, SIGMA) for sign in (1, -1))
    for kind in "mle", "posterior":
        here, there = (getattr(own, kind)["phase[0]"] for own in (plain, turned))
        assert_allclose([there.sd, *there.interval()], [here.sd, *here.interval() + np.pi])


def test_a_zero_has_no_phase_and_spoils_no_other_coefficient():
    comparison = both("complex_gaussian", np.c_[H, H * H], H, SIGMA, prior_cov=2)
    assert comparison.verdict == "agree"
    for mle in comparison.pymc.mle, comparison.analytic.mle:
        assert mle.derived.flags == {"at_bound", "not_identifiable"}
        assert_allclose(mle["amplitude"].interval(), [[0.75, 1.25], [0, 0.25]], atol=1e-5)
        assert np.isnan(mle["phase"].value).tolist() == [False, True]
    assert_allclose(comparison.analytic.posterior["phase[1]"].sd, np.pi / 3**0.5)


@pytest.mark.parametrize(
    ("design", "y", "sigma", "prior"),
    [
        (H, -H, SIGMA, {"prior_cov": 2}),
        (H, Y, 40, {"prior_cov": 2}),
        (H, Y, 1.5, {"prior_mean": -3 - 1j, "prior_cov": 0.1}),
        (np.c_[H, 1j * H], Y, SIGMA, {"prior_cov": [[2, 1 + 0.7j], [1 - 0.7j, 3]]}),
    ],
    ids=["at the cut", "pure noise", "a prior on the far side", "dependent columns"],
)
def test_both_sides_agree_on_awkward_phases(design, y, sigma, prior):
    assert both("complex_gaussian", design, y, sigma, **prior).verdict == "agree"


def test_theory_of_a_weak_amplitude_and_phase():
    exact, truth = complex_gaussian(H, Y, 2.5), -0.6 + 0.3j
    found = exact.mle_of(truth * H + 2.5 * circular(5, 100_000, 4))[:, 0]
    own = np.array([found.real, found.imag, abs(found), np.angle(found / truth) + np.angle(truth)])
    theory = exact.theory({"real": -0.6, "imag": 0.3})
    assert_allclose([theory.mean, theory.spread], [own.mean(axis=1), own.std(axis=1)], atol=0.015)
    assert_allclose(theory.bound, 2.5**2 / 8 / np.array([1, 1, 1, 0.45]))


@pytest.mark.parametrize("side", [bw.analytic, bw.models])
@pytest.mark.parametrize(
    ("example", "changes", "cause"),
    [
        ("complex-gaussian", {"y": Y[:3]}, "lengths differ"),
        ("complex-gaussian", {"y": [1, 2, complex(0, np.nan), 3]}, r"y\[2\] is"),
        ("complex-gaussian", {"y": None}, "y must hold"),
        ("complex-gaussian", {"sigma": 1j}, "sigma must hold real numbers"),
        ("complex-gaussian", {"sigma": None}, "one of sigma and noise_cov"),
        ("complex-gaussian", {"prior_cov": -2}, "positive definite"),
        ("complex-gaussian", {"design": np.eye(4, 2), "prior_cov": [[2, 1j], [1j, 2]]}, "Hermit"),
        ("complex-gaussian", {"design": np.eye(4, 5), "prior_cov": None}, "too few points"),
    ],
)
def test_bad_input(side, example, changes, cause):
    chosen = bw.examples.get(example)
    with pytest.raises(bw.InputError, match=cause):
        getattr(side, chosen.problem)(**chosen.arguments() | changes)

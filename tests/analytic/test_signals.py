"""Complex amplitudes, the delay of a pulse, and a series that recalls its past."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, signal, stats

import bothways as bw
from bothways.analytic import autoregression, complex_gaussian, time_delay

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

H = np.array([1, 1j, -1, -1j])
Y = np.array([1.2 + 0.4j, -0.3 + 1.1j, -0.9 - 0.6j, 0.5 - 1j])
SIGMA = 0.5**0.5
T = np.linspace(0, 26, 81)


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


def pulse(t, delay, width=1.3):
    return np.exp(-(((t - delay) / width) ** 2) / 2)


def echo(amplitude, t=T, sigma=0.3, seed=1):
    return np.random.default_rng(seed).normal(amplitude * pulse(t, 7.3), sigma)


@pytest.mark.parametrize(
    ("amplitude", "t"),
    [
        (1.7, T),
        (0.3, T),
        (0, T),
        (0.6, np.append(T[:50], T[50:] + 60)),
        (0.1, np.random.default_rng(2).uniform(0, 10, 1500).round(2)),
    ],
    ids=["strong", "weak", "noise", "a gap", "crowded and unsorted"],
)
def test_the_delay_against_a_fine_grid(amplitude, t):
    sigma = np.linspace(0.2, 0.4, len(t))
    y, cells = echo(amplitude, t, sigma), 4000
    exact = time_delay(t, y, sigma, 1.3, amplitude_sd=7)
    delays = t.min() + np.ptp(t) * (np.arange(cells) + 0.5) / cells
    shapes = pulse(t, delays[:, None]) / sigma
    match, energy = shapes @ (y / sigma), np.vecdot(shapes, shapes)
    variance = 1 / (energy + 1 / 49)
    odds = np.sqrt(variance / 49) * np.exp(match**2 * variance / 2)
    assert_allclose(exact.log_evidence, stats.norm.logpdf(y, 0, sigma).sum() + np.log(odds.mean()))
    centres = np.array([delays, match * variance])
    cov = np.cov(centres, aweights=odds, ddof=0) + np.diag([0, odds @ variance / odds.sum()])
    assert_allclose(exact.posterior.value, centres @ odds / odds.sum(), rtol=1e-5)
    assert_allclose(exact.posterior.cov, cov, rtol=1e-4, atol=1e-9)
    seen, step = energy > 1e-50, np.ptp(t) / cells
    z = match[seen] / np.sqrt(energy[seen])
    assert_allclose(exact.matched_filter(delays[seen])[1], z, atol=1e-9)
    assert_allclose(exact.mle.value[0], delays[seen][np.argmax(z**2)], atol=step)
    assert_allclose(exact.map.value[0], delays[np.argmax(match**2 * variance)], atol=step)
    inside = delays[seen][z**2 > np.max(z**2) - stats.chi2.ppf(0.95, 1)]
    assert_allclose(exact.mle.interval(0.95)[0], inside[[0, -1]], atol=step)


def test_bandwidth_sets_the_bound_and_a_weak_echo_misses_it():
    exact, ratios = time_delay(T, echo(1.7), 0.3, 1.3), []
    for amplitude in 1.7, 0.3:
        theory = exact.theory({"delay": 7.3, "amplitude": amplitude})
        snr = amplitude * np.linalg.norm(pulse(T, 7.3)) / 0.3
        assert_allclose(theory.bound[0], (exact.bandwidth * snr) ** -2)
        assert np.isnan(theory.spread).all() == (amplitude < 1)
        records = np.array([echo(amplitude, seed=seed) for seed in range(500)])
        found = exact.mle_of(records)
        one_by_one = [time_delay(T, y, 0.3, 1.3).mle.value for y in records[:8]]
        assert_allclose(found[:8], one_by_one, atol=1e-5)
        ratios.append(np.mean((found[:, 0] - 7.3) ** 2) / theory.bound[0])
    assert 0.75 < ratios[0] < 1.3 < 20 < ratios[1]


def test_a_long_loud_record_keeps_its_digits():
    t = np.arange(100_000) / 4096
    y = echo(1, t, 1e-4)
    with pytest.raises(bw.InputError, match="subtract an offset from t"):
        time_delay(1.7e9 + t, y, 1e-4, 1.3)
    exact = time_delay(t, y, 1e-4, 1.3)
    (delay, amplitude), sd = exact.mle.value, exact.mle.sd
    chi2 = np.sum((y - amplitude * pulse(t, delay)) ** 2) / 1e-8
    assert_allclose(exact.log_likelihood(exact.mle.value[None]), -chi2 / 2, rtol=0, atol=1e-4)
    assert (np.abs(exact.mle.value - [7.3, 1]) < 5 * sd).all()


def test_echoes_that_have_no_ordinary_best_fit():
    assert time_delay(T, 0 * T, 0.3, 1.3).mle.flags == {"not_identifiable"}
    assert time_delay(T, 1 + 0 * T, 0.3, 1.3).mle.flags == {"not_identifiable"}
    assert time_delay(T, pulse(T, -1), 0.3, 1.3).mle.flags == {"at_bound"}
    t, y = np.append(T[:50], T[50:] + 200), np.isin(np.arange(81), [49, 50])
    hidden = time_delay(t, y, 0.3, 1.3)
    assert hidden.mle.flags == {"not_converged"}
    assert np.isnan(hidden.mle_of([y])).all()
    assert np.isfinite(hidden.posterior.sd).all()
    assert time_delay(t, y + 0.7 * pulse(t, 7.3), 0.3, 1.3).mle.interval(1 - 1e-9)[1, 1] == np.inf


@pytest.mark.parametrize("y", [echo(0.25), 0 * T], ids=["faint", "zeros"])
def test_both_sides_weigh_the_peaks_of_a_faint_echo_alike(y):
    assert both("time_delay", T, y, 0.3, 1.3).verdict == "agree"


def test_pymc_finds_a_narrow_echo_among_thousands_of_peaks():
    t = np.arange(-9000, 2000, 0.6)
    model = bw.models.time_delay(t, echo(1.5, t), 0.3, 1.3)
    assert_allclose(bw.mle(model).value, time_delay(t, echo(1.5, t), 0.3, 1.3).mle.value)


def series(rho, *shape, first=0.0, seed=1):
    noise = np.random.default_rng(seed).normal(0, 0.7, shape)
    return signal.lfilter([1], [1, -rho], np.insert(noise, 0, first, axis=-1))


@pytest.mark.parametrize(("rho", "n"), [(0.6, 2), (-0.4, 30), (1.3, 40), (0.999, 100_000)])
def test_the_series_has_the_posterior_of_a_regression(rho, n):
    y = series(rho, n, first=1.1)
    exact, ((best,), (rss,), *_) = autoregression(list(y)), np.linalg.lstsq(y[:-1, None], y[1:])
    assert_allclose(exact.mle.value, [best, np.sqrt(rss / n)])
    student = stats.t(n - 1, best, np.sqrt(rss / (n - 1) / (y[:-1] @ y[:-1])))
    assert_allclose(exact.posterior["rho"].interval(0.95), student.interval(0.95))
    assert exact.frequentist is exact.mle


@pytest.mark.parametrize(("rho", "n", "first"), [(0.6, 50, 0), (-0.3, 30, 1.5), (0.9, 140, -2.5)])
def test_the_bias_and_spread_of_rho_are_those_of_simulated_series(rho, n, first):
    y = series(rho, 40_000, n, first=first)
    squares = np.vecdot(y[:, :-1], y[:, :-1])
    found = np.vecdot(y[:, 1:], y[:, :-1]) / squares
    theory = autoregression(y[0]).theory({"rho": rho, "sigma": 0.7})
    assert not theory.exact
    assert_allclose([found.mean() - rho, -2 * rho / n], theory.bias[0], rtol=0.25)
    assert_allclose(theory.spread[0], found.std(), rtol=0.025)
    assert_allclose(theory.bound[0], 0.49 / squares.mean(), rtol=0.01)


@pytest.mark.parametrize(("rho", "first"), [(1, 0), (1.5, 0), (1e3, 1), (0.6, 50)])
def test_theory_gives_no_bias_for_a_series_that_is_not_stationary(rho, first):
    theory = autoregression(series(0.6, 80, first=first)).theory({"rho": rho, "sigma": 0.7})
    assert np.isnan(theory.bias).all()


def test_a_study_makes_each_series_anew():
    study = bw.repeat(
        bw.models.autoregression([3.1, 0, 1, 0, 1, 0]), {"rho": -0.8, "sigma": 1e-3}, n=20, seed=1
    )
    assert_allclose(study.data["series"] - 3.1 * (-0.8) ** np.arange(6), 0, atol=0.02)


@pytest.mark.parametrize("y", [[2.5] * 9, [0] * 9])
def test_a_series_with_no_noise(y):
    comparison = both("autoregression", y)
    assert comparison.verdict != "disagree"
    assert comparison.pymc.mle.flags == comparison.analytic.mle.flags == {"not_converged"}
    assert comparison.analytic.posterior.flags == {"improper"}
    assert "The fit is perfect" in str(comparison.analytic)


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
        ("autoregression", {"y": [1, 2]}, "2, where 3 are needed"),
        ("autoregression", {"y": 10.0 ** np.arange(200)}, "out of the range of floating point"),
        ("time-delay", {"width": 0}, "width must be positive"),
        ("time-delay", {"width": 0.01}, "could fall between the readings"),
        ("time-delay", {"t": np.append(T[:80], 1e7)}, "cut the record"),
        ("time-delay", {"t": [1, 2], "y": [1, 2]}, "too few different values"),
        ("time-delay", {"amplitude_sd": -1}, "amplitude_sd must be positive"),
    ],
)
def test_bad_input(side, example, changes, cause):
    chosen = bw.examples.get(example)
    with pytest.raises(bw.InputError, match=cause):
        getattr(side, chosen.problem)(**chosen.arguments() | changes)

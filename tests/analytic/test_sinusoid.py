import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, signal, stats

from bothways.analytic import sinusoid
from bothways.checking import check

T = np.r_[-5, np.random.default_rng(0).uniform(-5, 5, 22).round(2), 5]
BAND = (0.2, 2.2)
TRUTH = {"frequency": 0.62, "cosine": 1.6, "sine": -0.9}


def wave(frequency, cosine, sine):
    return cosine * np.cos(2 * np.pi * frequency * T) + sine * np.sin(2 * np.pi * frequency * T)


def readings(sigma, seed=1):
    return wave(**TRUTH) + sigma * np.random.default_rng(seed).normal(size=len(T))


def brute(y, sigma):
    """The normal equations at 20,000 frequencies: amplitudes, their covariance, χ²."""
    f = BAND[0] + np.ptp(BAND) * (np.arange(20_000) + 0.5) / 20_000
    phase = 2 * np.pi * f[:, None] * T
    design = np.stack([np.cos(phase), np.sin(phase)], axis=1) / sigma
    cov, projected = np.linalg.inv(design @ design.mT), design @ (y / sigma)
    amplitudes = np.matvec(cov, projected)
    return f, amplitudes, cov, y @ y / sigma**2 - np.vecdot(amplitudes, projected)


@pytest.mark.parametrize(("sigma", "seed"), [(0.5, 1), (3, 2), (6, 3), (20, 4)])
def test_against_a_fine_grid_at_high_and_low_signal(sigma, seed):
    y = readings(sigma, seed)
    exact, (f, amplitudes, cov, chi2) = sinusoid(T, y, sigma, BAND), brute(y, sigma)
    assert_allclose(exact.mle.value[0], f[chi2.argmin()], atol=1e-4)
    weights = np.sqrt(np.linalg.det(cov)) * np.exp(-(chi2 - chi2.min()) / 2)
    weights, centres = weights / weights.sum(), np.column_stack([f, amplitudes])
    expected = np.cov(centres.T, aweights=weights, ddof=0)
    expected[1:, 1:] += np.tensordot(weights, cov, 1)
    assert_allclose(exact.posterior.value, weights @ centres, atol=1e-5)
    assert_allclose(exact.posterior.cov, expected, rtol=1e-4, atol=1e-9)
    assert_allclose(exact.posterior.cdf(0, 0.62), weights[f < 0.62].sum(), atol=1e-4)
    sd = np.sqrt(np.diagonal(cov, axis1=1, axis2=2))
    below = weights @ stats.norm.cdf(-0.8, amplitudes[:, 1], sd[:, 1])
    assert_allclose(exact.posterior.cdf("sine", -0.8), below, atol=1e-5)

    room = chi2.min() + stats.chi2.ppf(0.95, 1) - chi2
    inside = room > 0
    reach = np.column_stack([0 * f, sd])[inside] * np.sqrt(room[inside, None])
    ends = [(centres[inside] - reach).min(axis=0), (centres[inside] + reach).max(axis=0)]
    assert_allclose(exact.mle.interval(0.95), np.transpose(ends), rtol=2e-4, atol=2e-4)
    assert len(exact.frequency_regions(0.95)) == np.sum(np.diff(np.r_[0, inside]) == 1)
    assert bool(exact.mle.notes) == (sigma > 1)


def test_errors_come_from_the_observed_curvature():
    y = readings(1.2)
    mle = sinusoid(T, y, 1.2, BAND).mle

    def half_chi2(point):
        return np.sum((y - wave(*point)) ** 2) / 2 / 1.2**2

    def bend(a, b):
        return half_chi2(mle.value + a + b) - half_chi2(mle.value + a - b)

    fit = optimize.least_squares(lambda p: y - wave(*p), [0.62, 1.6, -0.9], xtol=1e-14, ftol=1e-14)
    assert_allclose(mle.value, fit.x, rtol=1e-7)
    steps = 1e-3 * np.diag(mle.sd)
    hessian = np.array([[bend(a, b) - bend(-a, b) for a in steps] for b in steps]) / 4e-6
    assert_allclose(mle.cov, np.linalg.inv(hessian) * np.outer(mle.sd, mle.sd), rtol=1e-4)


def test_draws_follow_the_marginals_among_many_peaks():
    posterior = sinusoid(T, readings(4), 4, BAND).posterior
    assert check(posterior.chains(seed=1), posterior).verdict == "agree"


def test_the_periodogram_is_lomb_and_scargle_s():
    y = readings(1)
    frequencies, power = sinusoid(T, y, 1, BAND).periodogram()
    assert_allclose(power, signal.lombscargle(T, y, 2 * np.pi * frequencies), atol=1e-10)


def test_the_bound_for_even_sampling():
    t = np.arange(400.0)
    bound = sinusoid(t, np.cos(t), 0.7, (0.1, 0.2)).cramer_rao(TRUTH | {"frequency": 0.17})
    textbook = 0.7 / np.hypot(1.6, 0.9) * np.sqrt(24 / 400**3) / (2 * np.pi)
    assert_allclose(bound, [textbook, *[0.7 * np.sqrt(2 / 400)] * 2], rtol=0.01)


def test_the_bound_fails_for_a_weak_signal():
    fits = [sinusoid(T, readings(4, seed), 4, BAND) for seed in range(30)]
    errors = np.array([fit.mle.value[0] - 0.62 for fit in fits])
    theory = fits[0].theory(TRUTH)
    assert np.mean(errors**2) > 25 * theory.bound[0]
    assert np.isnan(theory.spread).all()


@pytest.mark.parametrize(("tick", "unit", "offset"), [(1e-19, 1e19, 0), (100, 1e-19, 1.7e9)])
def test_any_scale_and_offset(tick, unit, offset):
    plain = sinusoid(T, readings(0.5), 0.5, BAND)
    moved = sinusoid(T * tick + offset, readings(0.5) * unit, 0.5 * unit, np.divide(BAND, tick))
    units = np.array([1 / tick, unit, unit])
    for ours, theirs in ((moved.mle, plain.mle), (moved.posterior, plain.posterior)):
        assert_allclose([ours.value / units, ours.sd / units], [theirs.value, theirs.sd])
        assert_allclose(ours.interval() / units[:, None], theirs.interval())


def test_a_very_sharp_peak():
    exact = sinusoid(T, readings(1e-7), 1e-7, BAND)
    assert_allclose(exact.posterior.sd, exact.mle.sd, rtol=1e-4)
    assert_allclose(
        (exact.posterior.interval() - exact.mle.interval()).T / exact.mle.sd, 0, atol=1e-4
    )


def test_a_peak_beyond_the_band_is_at_the_bound():
    mle = sinusoid(T, readings(0.5), 0.5, (0.5, 0.6)).mle
    assert (mle.value[0], mle.interval()[0, 1], mle.flags) == (0.6, 0.6, {"at_bound"})
    assert np.isnan(mle.sd).tolist() == [True, False, False]


def test_no_signal_at_all():
    exact = sinusoid(T, 0 * T, 1, BAND)
    assert exact.mle.flags == {"not_identifiable"}
    assert_allclose(exact.posterior.value[1:], 0)
    assert "zero throughout" in repr(exact)


def test_amplitudes_that_follow_the_frequency_closely_have_smooth_marginals():
    t, sigma = np.append(T, 3000), np.append(np.full(len(T), 1e-3), 1e3)
    posterior = sinusoid(t, np.append(readings(1e-3), 0), sigma, (0.6, 0.65)).posterior
    assert abs(posterior.correlation[0, 2]) > 0.9
    share = np.arange(1, 100) / 100
    quantiles = np.quantile(posterior.draw(100_000, seed=1)[:, 2], share)
    assert_allclose(posterior.cdf("sine", quantiles), share, atol=0.008)


@pytest.mark.parametrize("sigma", [1e-6, 0.5, 30])
@pytest.mark.parametrize(
    ("t", "band"),
    [
        (np.arange(1500.0), (0.47, 0.4999999)),
        (np.random.default_rng(1).uniform(0, 30, 1500), (1e-6, 2.2)),
    ],
    ids=["even, to just below Nyquist", "uneven, from just above zero"],
)
def test_a_long_record_has_the_fit_of_plain_least_squares(t, band, sigma):
    errors = sigma * np.linspace(1, 2, len(t))
    y = np.random.default_rng(2).normal(np.cos(2 * np.pi * 0.481 * t + 0.4), errors)
    exact = sinusoid(t, y, errors, band)
    best, sd = exact.mle.value[0], exact.mle.sd[0]
    for frequency in best, best + sd, *np.linspace(*band, 7):
        phase = 2 * np.pi * frequency * (t - exact.epoch)
        design = np.transpose([np.cos(phase), np.sin(phase)] / errors)
        amplitudes, (chi2,), *_ = np.linalg.lstsq(design, y / errors)
        found = exact.log_likelihood(np.array([[frequency, *amplitudes]]))
        assert_allclose(found, -chi2 / 2, rtol=1e-8)
    # The phases' rounding moves χ² by about 1e-11/σ, and so its least place by the root of that.
    assert abs(exact.mle_of([y])[0, 0] - best) < sd * (1e-4 + np.sqrt(1e-11 / sigma))
    if sigma < 1:
        assert_allclose(exact.mle.profile(0, [best - sd, best + sd]).deviance, 1, rtol=1e-2)

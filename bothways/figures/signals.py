"""Pictures of the signal problems."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bothways.analytic.autoregression import Autoregression
from bothways.analytic.complex_gaussian import ComplexGaussian
from bothways.analytic.time_delay import TimeDelay
from bothways.errors import InputError
from bothways.figures.canvas import BAYESIAN, FREQUENTIST, GREY, INK, label, legend, new_axes
from bothways.figures.sides import level_of, solution_of
from bothways.results.levels import normal_quantile
from bothways.results.rounding import percent
from bothways.solvers.distributions import Normal
from bothways.validate.arrays import random_generator

CIRCLE = np.exp(2j * np.pi * np.linspace(0, 1, 200))
MOST_PHASORS = 12
POINTS = 401
MOST_SERIES, MOST_STEPS = 40_000, 5e7  # simulated for a histogram, and their steps in all


def phasor(solution: Any, *, level: float | None = None, ax: Axes | None = None) -> Axes:
    """Each coefficient in the complex plane, in the disc that gives its amplitude and phase.

    Takes a solution of `complex_gaussian`, or a comparison with one. Returns the axes.

    >>> bw.plots.phasor(bw.examples.get("complex-gaussian").exact())
    """
    exact = solution_of("phasor", solution, ComplexGaussian, "complex_gaussian")
    level = level_of(level, solution)
    ax, z = ax or new_axes(), normal_quantile(level)
    answers = [(exact.complex_mle, exact.mle.sd, FREQUENTIST, "MLE")]
    answers += [(exact.complex_map, exact.map.sd, BAYESIAN, "MAP")]
    for values, errors, colour, words in answers:
        for value, radius in zip(values[:MOST_PHASORS], z * errors, strict=False):
            ring, ends = value + radius * CIRCLE, np.array([0, value])
            ax.plot(ends.real, ends.imag, "o-", color=colour, markevery=[1], lw=1, label=words)
            ax.plot(ring.real, ring.imag, color=colour, ls="-" if words == "MLE" else "--", lw=1.2)
            if words == "MLE" and abs(value) > radius:
                turn = np.arcsin(radius / abs(value)) * np.linspace(-1, 1, 30)
                wedge = np.append(0, value * (1 + radius / abs(value)) * np.exp(1j * turn))
                about = f"the phase's {percent(level)} confidence interval"
                ax.fill(wedge.real, wedge.imag, color=colour, alpha=0.15, lw=0, label=about)
    ax.axhline(0, color=GREY, linewidth=0.6, zorder=0)
    ax.axvline(0, color=GREY, linewidth=0.6, zorder=0)
    ax.set_aspect("equal", adjustable="datalim")
    label(ax, "real part", "imaginary part")
    legend(ax)
    return ax


def matched_filter(solution: Any, *, level: float | None = None, ax: Axes | None = None) -> Axes:
    """The readings and the matched filter's output, each over its own noise.

    Takes a solution of `time_delay`, or a comparison with one. Returns the axes.

    >>> bw.plots.matched_filter(bw.examples.get("time-delay").exact())
    """
    exact = solution_of("matched_filter", solution, TimeDelay, "time_delay")
    level = level_of(level, solution)
    ax, record = ax or new_axes(), exact.signal
    delays = np.union1d(exact.search.grid, np.linspace(*record.bounds, POINTS))
    ax.plot(record.t, record.y / record.sigma, ".", color=GREY, markersize=4, label="readings")
    ax.plot(*exact.matched_filter(delays), color=FREQUENTIST, label="matched filter")
    ax.axvline(exact.mle.value[0], color=FREQUENTIST, linestyle=":", linewidth=1, label="MLE")
    words = f"{percent(level)} credible interval"
    ax.axvspan(*exact.posterior.interval(level)[0], color=BAYESIAN, alpha=0.35, lw=0, label=words)
    ax.set_xlim(record.bounds)
    label(ax, "time, or delay", "in units of its noise")
    legend(ax)
    return ax


def lag_bias(solution: Any, *, seed: int | None = 0, ax: Axes | None = None) -> Axes:
    """The MLE of rho in series simulated from the fit, and with the observed lags held fixed.

    Takes a solution of `autoregression`, or a comparison with one. Returns the axes.

    >>> bw.plots.lag_bias(bw.examples.get("autoregression").exact())
    """
    exact = solution_of("lag_bias", solution, Autoregression, "autoregression")
    if np.isnan(exact.mle.value).any():
        raise InputError("lag_bias needs an MLE to simulate from, and this series has none")
    ax, rng, (rho, sigma) = ax or new_axes(), random_generator(seed), exact.mle.value
    lags, count = exact.line.x[:, 0] / sigma, min(MOST_SERIES, math.ceil(MOST_STEPS / exact.n))
    last, products, squares = np.full(count, lags[0]), np.zeros(count), np.zeros(count)
    for _ in lags:
        noise = rng.standard_normal(count)
        last, products, squares = rho * last + noise, products + last * noise, squares + last**2
    found, fixed = rho + products / squares, Normal(rho, 1 / np.linalg.norm(lags))
    ends = np.append(np.quantile(found, [0.001, 0.999]), fixed.central(0.998))
    x = np.linspace(ends.min(), ends.max(), POINTS)
    heights = np.histogram(found, edges := x[:: POINTS // 50])[0] / count / np.diff(edges)
    ax.stairs(heights, edges, fill=True, color=FREQUENTIST, alpha=0.35, label="new series")
    ax.axvline(found.mean(), color=FREQUENTIST, linestyle="--", label="their mean")
    ax.plot(x, fixed.pdf(x), color=INK, linewidth=1.2, label="a regression on the observed lags")
    ax.axvline(rho, color=INK, linestyle=":", label="the rho that made them")
    label(ax, "the MLE of rho", "density")
    legend(ax)
    return ax

"""Figures of results. Each function takes a result and optional axes, and returns the axes."""

from bothways.figures.belt import belt
from bothways.figures.canvas import BAYESIAN, FREQUENTIST, new_axes
from bothways.figures.chains import corner, traces
from bothways.figures.checks import goodness_of_fit, prior_sensitivity
from bothways.figures.curves import band, fit, residuals
from bothways.figures.experiments import estimates, ladder, pulls, readings, runs
from bothways.figures.irregular import change_of_rate, failure_times, fieller, serial_numbers
from bothways.figures.marginals import both_ways, marginal, profile
from bothways.figures.nuisance import inconsistency, profile_and_marginal, spread_of_groups
from bothways.figures.problems import (
    dose_response,
    events,
    periodogram,
    pooled_rates,
    running_mean,
    shrinkage,
    smoother,
    weights,
)
from bothways.figures.promises import calibration, coverage, scan
from bothways.figures.regions import contours, outlines
from bothways.figures.signals import lag_bias, matched_filter, phasor
from bothways.figures.testing import bayes_factor
from bothways.plots.gallery import example_figures, study_figures
from bothways.plots.quick import quick_png
from bothways.plots.teaching import accept_reject, intervals, limit, sampler, sweep

__all__ = [
    "BAYESIAN",
    "FREQUENTIST",
    "accept_reject",
    "band",
    "bayes_factor",
    "belt",
    "both_ways",
    "calibration",
    "change_of_rate",
    "contours",
    "corner",
    "coverage",
    "dose_response",
    "estimates",
    "events",
    "example_figures",
    "failure_times",
    "fieller",
    "fit",
    "goodness_of_fit",
    "inconsistency",
    "intervals",
    "ladder",
    "lag_bias",
    "limit",
    "marginal",
    "matched_filter",
    "new_axes",
    "outlines",
    "periodogram",
    "phasor",
    "pooled_rates",
    "prior_sensitivity",
    "profile",
    "profile_and_marginal",
    "pulls",
    "quick_png",
    "readings",
    "residuals",
    "running_mean",
    "runs",
    "sampler",
    "scan",
    "serial_numbers",
    "shrinkage",
    "smoother",
    "spread_of_groups",
    "study_figures",
    "sweep",
    "traces",
    "weights",
]

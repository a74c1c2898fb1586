"""Figures of results. Each function takes a result and optional axes, and returns the axes."""

from bothways.plots.canvas import BAYESIAN, FREQUENTIST, new_axes
from bothways.plots.chains import corner, traces
from bothways.plots.curves import band, fit, residuals
from bothways.plots.experiments import estimates, ladder, pulls, readings, runs
from bothways.plots.gallery import example_figures, study_figures
from bothways.plots.marginals import both_ways, marginal, profile
from bothways.plots.problems import (
    dose_response,
    events,
    periodogram,
    running_mean,
    shrinkage,
    smoother,
    weights,
)
from bothways.plots.promises import calibration, coverage, scan
from bothways.plots.quick import quick_png
from bothways.plots.regions import contours, outlines
from bothways.plots.teaching import accept_reject, intervals, limit, sampler, sweep

__all__ = [
    "BAYESIAN",
    "FREQUENTIST",
    "accept_reject",
    "band",
    "both_ways",
    "calibration",
    "contours",
    "corner",
    "coverage",
    "dose_response",
    "estimates",
    "events",
    "example_figures",
    "fit",
    "intervals",
    "ladder",
    "limit",
    "marginal",
    "new_axes",
    "outlines",
    "periodogram",
    "profile",
    "pulls",
    "quick_png",
    "readings",
    "residuals",
    "running_mean",
    "runs",
    "sampler",
    "scan",
    "shrinkage",
    "smoother",
    "study_figures",
    "sweep",
    "traces",
    "weights",
]

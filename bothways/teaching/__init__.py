"""All that a lesson imports besides `bothways` itself.

The modules `page` and `bench` make its widgets and displays, `own_file`, `form` and `own_data` do
so for a student's own file, and `course` lists the lessons. `effects`, `stein` and `fading` hold
the mathematics of tests, of many means and of weak signals.
The functions are studies that follow a slider, slices, faulty draws, and rounding.
"""

from importlib import import_module
from typing import Any

# `bothways --help` reads the course, and must not wait for SciPy.
_HOMES = {
    "diagnose": "diagnostics",
    "draws_against_exact": "teaching.faults",
    "faulty_draws": "teaching.faults",
    "fit_events": "teaching.slices",
    "gaussian": "figures.ranges",
    "linear_study": "teaching.experiments",
    "normal_quantile": "results.levels",
    "performance": "teaching.experiments",
    "plain": "results.rounding",
    "prior_path": "teaching.experiments",
    "profile_and_slice": "teaching.slices",
    "sample_study": "teaching.experiments",
    "span": "results.rounding",
    "variance_density": "teaching.experiments",
    "with_error": "results.rounding",
}

__all__ = ["bench", "course", "effects", "fading", "form", "own_data", "own_file", "page", "stein"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"bothways.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

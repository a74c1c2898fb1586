"""What only the lessons need: studies that follow a slider, slices, and faulty draws."""

from bothways.teaching.experiments import (
    linear_study,
    performance,
    prior_path,
    sample_study,
    variance_density,
)
from bothways.teaching.faults import faulty_draws
from bothways.teaching.slices import fit_events, profile_and_slice

__all__ = [
    "faulty_draws",
    "fit_events",
    "linear_study",
    "performance",
    "prior_path",
    "profile_and_slice",
    "sample_study",
    "variance_density",
]

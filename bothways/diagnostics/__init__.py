"""Read any sampler's draws, and say how well they mixed. This needs no exact answer."""

from bothways.diagnostics.chains import Diagnostics, diagnose
from bothways.diagnostics.draws import read_draws

__all__ = ["Diagnostics", "diagnose", "read_draws"]

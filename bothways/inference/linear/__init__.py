"""Models that are linear and Gaussian, for which small samples have an exact theory."""

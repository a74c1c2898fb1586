"""Fit a table of measurements both ways: all that `bothways fit` does. `run.fit` is the way in."""

"""Tests, evidence, confidence intervals and checks of fit, on any model."""

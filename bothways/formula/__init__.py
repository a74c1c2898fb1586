"""Formulas and priors as users type them, parsed into one tree that either side evaluates."""

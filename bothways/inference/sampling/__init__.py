"""Posterior draws: Hamiltonian Monte Carlo in suitable coordinates, and PyMC's own samplers."""

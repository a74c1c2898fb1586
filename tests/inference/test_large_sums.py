"""A cost that adds up very many terms, and so is rounded by far more than its last digit."""

import numpy as np
import pytest

from bothways.inference.optimise.newton import minimise
from bothways.inference.optimise.refine import refine
from bothways.inference.optimise.state import begin

COUNT = 40_000


class Lifetimes:
    """Of COUNT times with mean 1, in the logarithm of the lifetime."""

    logarithmic, resolution = np.array([True]), np.zeros(1)

    def __init__(self, cost_noise, slope_noise):
        self.noise, self.rng, self.points = (cost_noise, slope_noise), np.random.default_rng(0), 0

    def __call__(self, points, rows):
        self.points += len(points)
        cost, slope = COUNT * (points + np.exp(-points)), -COUNT * np.expm1(-points)
        return self.rng.normal(cost, self.noise[0])[:, 0], self.rng.normal(slope, self.noise[1])


def test_newtons_last_step_is_taken_though_rounding_hides_its_gain():
    cost = Lifetimes(3e-8, 0)
    found = minimise(cost, begin(cost, np.linspace(0.05, 1, 200)[:, None]), cost.logarithmic)
    assert found.converged.all()
    assert np.abs(found.point).max() * COUNT**0.5 < 1e-6


def test_a_noisy_gradient_gives_precise_errors_from_few_values():
    cost = Lifetimes(0, 1e-7)
    found = minimise(cost, begin(cost, np.array([[0.3]])), cost.logarithmic)
    cost.points = 0
    refine(cost, found, cost.logarithmic)
    assert found.sd[0, 0] == pytest.approx(COUNT**-0.5, rel=1e-8)
    assert cost.points < 30

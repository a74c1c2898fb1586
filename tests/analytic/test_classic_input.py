"""Both sides of each classic problem refuse bad input, in the same words."""

import numpy as np
import pytest

import bothways as bw

T = [0, 1, 2, 3, 5]

REFUSED = [
    ("binomial", (13, 12), r"k must not exceed n, but k\[0\] is 13"),
    ("binomial", (2.5, 12), "k must be whole numbers"),
    ("binomial", (-1, 12), "k must not be negative"),
    ("binomial", (0, 0), "n must be positive"),
    ("binomial", (1, 2.5), "n must be whole numbers"),
    ("binomial", (1, 2, (0, 1)), "prior must be positive"),
    ("binomial", (1, 2, 1), "prior must be two numbers"),
    ("poisson", ([3, 1.5],), r"counts must be whole numbers, but counts\[1\] is 1.5"),
    ("poisson", ([3, -1],), "counts must not be negative"),
    ("poisson", ([1e300],), "counts must be at most"),
    ("poisson", ([],), "counts has too few values"),
    ("poisson", ([3, 1], [1, 0]), "exposure must be positive"),
    ("poisson", ([3, 1], [1, 2, 3]), "exposure must be one number or one per point"),
    ("poisson", ([3], 1, (1, -1)), "prior must not be negative"),
    ("signal_over_background", (2.5, 3), "n must be whole numbers"),
    ("signal_over_background", ([1, 2], 3), "n must be one number"),
    ("signal_over_background", (2, -3), "background must not be negative"),
    ("bounded_mean", ([1, np.nan], 1), "y must be finite"),
    ("bounded_mean", ([1, 2], 0), "sigma must be positive"),
    ("lifetime", ([1, -2],), "t must not be negative"),
    ("lifetime", ([0, 0],), "t is zero throughout"),
    ("lifetime", ([1, 2], [True]), "lengths differ"),
    ("lifetime", ([1, 2], [1, 2]), "observed must be true or false"),
    ("uniform_max", ([1, -2],), "x must not be negative"),
    ("lighthouse", (T, (5, -5), (0, 5)), "position_range must have low < high"),
    ("lighthouse", (T, (-5, 5), (-1, 5)), "distance_range must not be negative"),
    ("lighthouse", (T, (-5, 5), (0, np.inf)), "distance_range must be finite"),
    ("combine", ([1, 2], [[1, 2], [2, 4]]), "cov must be positive definite, but it is singular"),
    ("combine", ([1, 2], [[1, 0], [0.5, 4]]), "cov must be symmetric"),
    ("combine", ([1, 2], [1, 4]), r"cov must have shape \(2, 2\)"),
    ("local_level", (T, 1, 0, 0, 1), "drift must be positive"),
    ("local_level", (T, 1, 1, 0, -1), "prior_sd must be positive"),
    ("random_effects", ([1], [1]), "y has too few values"),
    ("random_effects", (T, 1, 5, 0), "tau_scale must be positive"),
    ("sinusoid", (T, T, 1, (0, 0.4)), "band must be above zero"),
    ("sinusoid", (T, T, 1, (0.1, 0.5)), "band must not include 0.5, a multiple of the Nyquist"),
    ("sinusoid", ([0, 2, 5, 7, 10], T, 1, (0.1, 0.7)), "band must not include 0.5,"),
    ("sinusoid", (1.7e9 + 0.1 * np.array(T), T, 1, (1, 6)), "Nyquist"),
    ("sinusoid", (T, T, 1, (0.1, 1e12)), "band is too wide to search"),
    ("sinusoid", ([0, 1, 1, 2, 2], T, 1, (0.1, 0.4)), "t has too few different values"),
    ("sinusoid", (T, T[1:], 1, (0.1, 0.4)), "lengths differ"),
    ("logistic", ([1, 2], [1, 6], 5), "k must not exceed n"),
    ("logistic", ([1, 2], [0.2, 0.8], 1), "k must be whole numbers"),
    ("logistic", ([1, 1], [1, 2], 5), "x must vary"),
    ("logistic", ([1, 2, 3], [1, 2], 5), "lengths differ"),
]


@pytest.mark.parametrize(("problem", "arguments", "cause"), REFUSED)
def test_both_sides_refuse_in_the_same_words(problem, arguments, cause):
    messages = set()
    for side in (bw.analytic, bw.models):
        with pytest.raises(ValueError, match=cause) as refusal:
            getattr(side, problem)(*arguments)
        messages.add(str(refusal.value))
    assert len(messages) == 1

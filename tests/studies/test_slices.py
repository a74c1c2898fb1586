import numpy as np

import bothways as bw


def test_a_slice_covers_when_the_truth_is_within_one_unit_of_deviance_even_on_an_edge():
    truth, n = {"a1": 0.9, "a2": 0.0}, 400
    events = bw.analytic.quadratic_density.generate(**truth, n=100, seed=1)
    model = bw.models.quadratic_density(events)
    study = bw.repeat(model, truth, n=n, seed=1, intervals="slice")

    def log_likelihood(x, a1, a2):
        if abs(a1) > (1 + a2 if a2 < 1 else 2 * np.sqrt(a2)) + 1e-12:
            return -np.inf
        return np.log((1 + a1 * x + a2 * x * x) / (2 + 2 * a2 / 3)).sum()

    covered = [
        [
            2 * (log_likelihood(x, a1, a2) - log_likelihood(x, *held)) < 1
            for held in ((0.9, a2), (a1, 0.0))
        ]
        for x, (a1, a2) in zip(study.data["observed"], study.estimates, strict=True)
    ]
    assert np.all(np.abs(study.coverage - np.mean(covered, axis=0)) <= 1 / n)
    assert np.all(np.abs(study.coverage - [0.33, 0.34]) < 4.5 * np.sqrt(0.33 * 0.67 / n))

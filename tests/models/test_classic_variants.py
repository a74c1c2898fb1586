"""The forms of the classic models that no example uses, evaluated without compiling."""

import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from pymc.model.transform.conditioning import remove_value_transforms
from scipy import stats

import bothways as bw

CENSORED = ([1, 2, 3, 6, 4], [True, False, True, False, True])


@pytest.mark.parametrize(
    ("problem", "arguments"),
    [
        ("lifetime", CENSORED),
        ("poisson", ([4, 2], [1.3, 0.4], (2.5, 0.7))),
        ("poisson", ([4, 2], [1.3, 0.4], (0, 0.7))),
        ("binomial", ([1, 4], [5, 7], (2.5, 0.7))),
        ("local_level", ([1.4], 0.8, 0.5, 0.3, 2.2)),
    ],
)
def test_the_density_is_the_exact_one(problem, arguments):
    model = remove_value_transforms(getattr(bw.models, problem)(*arguments))
    posterior = getattr(bw.analytic, problem)(*arguments).posterior
    (free,), points = model.free_RVs, posterior.draw(4, seed=1)
    logp = model.compile_logp(mode="FAST_COMPILE")
    found = [logp({free.name: point if free.ndim else point[0]}) for point in points]
    assert np.ptp(found - posterior.log_density(points)) < 1e-12


def test_a_censored_model_simulates_a_test_that_stops_at_the_last_end_seen():
    model = pm.do(bw.models.lifetime(*CENSORED), {"tau": 2.7})
    times = pm.draw(model["times"], 400, random_seed=1, mode="FAST_COMPILE")
    assert_allclose(times[:, [1, 3]].T, [times.max(axis=1)] * 2)
    assert stats.kstest(times.sum(axis=1), stats.gamma(3, scale=2.7).cdf).pvalue > 1e-4

"""Made-up results: nothing here is fitted."""

import numpy as np
import pytest

from bothways.results import Calibration, Check, Study, Theory


def made_up_study(names=("a", "b"), truth=2.3, sd=0.7, n=400, estimator="mle", **changes):
    rng, k = np.random.default_rng(5), len(names)
    drawn = truth == "prior"
    truths = rng.normal(size=(n, k)) if drawn else np.full((n, k), truth)
    estimates = truths + sd * rng.normal(size=(n, k))
    ones = np.ones(k)
    theory = Theory(
        names=list(names),
        mean=ones * (0 if drawn else truth),
        bias=0 * ones,
        spread=ones * np.hypot(sd, drawn),
        mse=ones * sd**2,
        bound=ones * sd**2,
    )
    fields = {
        "names": list(names),
        "estimator": estimator,
        "interval_kind": "profile",
        "level": 0.6827,
        "from_prior": drawn,
        "truths": truths,
        "estimates": estimates,
        "errors": np.full((n, k), sd),
        "intervals": estimates[..., None] + [-sd, sd],
        "bounded": np.zeros(n, dtype=bool),
        "theory": theory,
        "data": {},
    }
    return Study(**fields | changes)


@pytest.fixture
def study():
    return made_up_study


@pytest.fixture
def calibration():
    """Its first parameter is calibrated, and its second leaves the band."""
    grid = np.linspace(0, 1, 41)
    half = 0.17 * np.sqrt(grid * (1 - grid))
    return Calibration(
        names=["a", "b"],
        ranks=np.zeros((300, 2), dtype=int),
        draws=99,
        grid=grid,
        ecdf=np.column_stack([grid + 0.3 * half * np.sin(20 * grid), grid**1.5]),
        band=np.column_stack([grid - half, grid + half]),
        check=Check(verdict="disagree", rows=()),
    )

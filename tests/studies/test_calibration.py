import numpy as np
import pytest

import bothways as bw
from bothways.studies.calibration import judge_ranks

SENSORS = bw.examples.get("two-sensors")


def test_a_right_model_passes():
    calibration = bw.calibrate(SENSORS.model(), seed=1)
    assert calibration.verdict == "agree"
    assert calibration.ranks.shape == (200, 2)
    low, high = calibration.band.T[..., None]
    assert ((low <= calibration.ecdf) & (calibration.ecdf <= high)).all()


@pytest.mark.parametrize(
    "fault",
    [{"prior_mean": [1.5]}, {"noise_cov": [[0.3, 0.15], [0.15, 0.3]]}],
    ids=["prior", "noise"],
)
def test_a_model_other_than_the_one_that_made_the_data_fails(fault):
    calibration = bw.calibrate(SENSORS.model(**fault), source=SENSORS.model(), seed=1)
    assert calibration.verdict == "disagree"
    assert "rank" in calibration.check.reasons[0]


def test_uniform_ranks_seldom_raise_an_alarm():
    rng = np.random.default_rng(0)
    verdicts = [
        judge_ranks(["a", "b"], rng.integers(100, size=(200, 2))).verdict for _ in range(300)
    ]
    assert verdicts.count("agree") >= 297


def test_too_few_or_too_many_lost_is_inconclusive():
    ranks = np.arange(200)[:, None] % 100
    assert judge_ranks(["a"], ranks[::4]).verdict == "inconclusive"
    assert judge_ranks(["a"], ranks, lost=30).verdict == "inconclusive"
    assert judge_ranks(["a"], ranks[:0], lost=200).verdict == "inconclusive"

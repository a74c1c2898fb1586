"""Fits are copied and stored, names follow coordinates, and caches may be damaged or missing."""

import os
import pickle
import subprocess
import sys
from copy import deepcopy

import arviz as az
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from numba.core import caching
from numpy.testing import assert_allclose

import bothways as bw
from bothways.inference.model.density import Density
from bothways.inference.model.graphs import graphs_of

X = np.linspace(0.5, 6, 12)
Y = 0.8 + 1.7 * X + np.random.default_rng(0).normal(0, 0.4, 12)


@pytest.fixture(scope="module")
def model():
    with pm.Model(coords={"term": ["offset", "age"]}) as model:
        b = pm.Normal("b", 0, 10, dims="term")
        sigma = pm.CustomDist(
            "sigma",
            logp=lambda sigma: -sigma,
            support_point=lambda rv, size: pt.constant(1.5),
            transform=pm.distributions.transforms.log,
        )
        pm.Deterministic("ratio", b[0] / b[1])
        pm.Normal("y", b[0] + b[1] * X, sigma, observed=Y)
    return model


def read(fit):
    return [*fit.interval(0.9).flat, *fit.profile("sigma", [0.5]).deviance, *fit.derived.sd]


def python(code, **environment):
    unset = "PYTENSOR_FLAGS", "NUMBA_CACHE_DIR", "MPLCONFIGDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"
    inherited = {k: v for k, v in os.environ.items() if not (environment and k in unset)}
    done = subprocess.run(
        [sys.executable, "-c", code], env=inherited | environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("estimator", [bw.mle, bw.map_estimate])
def test_a_copy_of_a_fit_outlives_it(model, estimator):
    copied = deepcopy(estimator(model))
    assert_allclose(read(copied), read(estimator(model)))


def test_a_fit_works_in_another_process(model, tmp_path):
    (file := tmp_path / "fit.pickle").write_bytes(pickle.dumps(bw.mle(model)))
    printed = python(
        f"import pickle; fit = pickle.load(open({str(file)!r}, 'rb'))\n"
        "print(*fit.interval(0.9).flat, *fit.profile('sigma', [0.5]).deviance, *fit.derived.sd)"
    )
    assert_allclose(np.array(printed.split(), float), read(bw.mle(model)))


def test_a_copy_of_a_density_reads_its_own_memory(model):
    density = Density(graphs_of(model), "map")
    copied, point = (
        pickle.loads(pickle.dumps(bw.map_estimate(model))).optimum.density,
        np.ones((1, 3)),
    )
    assert (copied.tables != density.tables).any()
    assert copied(point)[0] == density(point)[0]


def test_labels_come_from_the_coordinates(model):
    labels = Density(graphs_of(model), "mle").parameters.labels
    assert labels == {"b[0]": "b[offset]", "b[1]": "b[age]"}


def test_inside_a_model_it_may_be_left_out(model):
    test = bw.likelihood_ratio(model, {"sigma": 0.5})
    with model:
        assert_allclose(bw.mle().value, test.full.value)
        assert_allclose(bw.map_estimate().value, bw.compare(sampler=None).pymc.map.value)
        assert bw.likelihood_ratio({"sigma": 0.5}).p_value == test.p_value
        assert bw.repeat({"b": [0.8, 1.7], "sigma": 0.4}, n=5, seed=1).names == test.full.names
        assert "ratio" in bw.sample(seed=1)["posterior"]
    with pytest.raises(bw.InputError, match="with model"):
        bw.mle()


def test_loo_reads_the_draws_after_one_call(model):
    draws = bw.sample(model, seed=1)
    pm.compute_log_likelihood(draws, model=model, progressbar=False)
    assert 1 < az.loo(draws).p < 4


@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[:12], lambda b: b[::-1]],
)
def test_a_damaged_cache_file_is_a_miss_and_is_written_again(tmp_path, suffix, damage):
    files = caching.IndexDataCacheFile(str(tmp_path), "function", 0)
    files.save("key", "machine code")
    (file,) = tmp_path.glob(f"*{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert files.load("key") is None
    files.save("key", "machine code")
    assert files.load("key") == "machine code"


def test_cached_code_with_one_byte_changed_is_not_run(tmp_path):
    files = caching.IndexDataCacheFile(str(tmp_path), "function", 0)
    files.save("key", "machine code")
    (file,) = tmp_path.glob("*.nbc")
    file.write_bytes(file.read_bytes().replace(b"code", b"c0de"))
    assert files.load("key") is None


def test_two_processes_that_save_at_once_never_load_each_others_code(tmp_path, monkeypatch):
    first, second = (caching.IndexDataCacheFile(str(tmp_path), "function", 0) for _ in range(2))
    save_data = first._save_data

    def overtaken(name, data):
        second.flush()  # it read the index before the first had written it
        second.save("for floats", "code for floats")
        save_data(name, data)

    monkeypatch.setattr(first, "_save_data", overtaken)
    first.save("for integers", "code for integers")
    assert second.load("for floats") == "code for floats"


def test_a_home_that_cannot_be_written_is_done_without(tmp_path):
    (home := tmp_path / "file").touch()
    (temporary := tmp_path / "temporary").mkdir()
    code = (
        "import bothways as bw, matplotlib.pyplot; print(*bw.mle(bw.models.binomial(3, 12)).value)"
    )
    assert_allclose(float(python(code, HOME=str(home), TMPDIR=str(temporary))), 0.25)
    assert not list(temporary.glob("bothways-*"))

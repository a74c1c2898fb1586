import multiprocessing
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import psutil
import pytest
from numpy.testing import assert_array_equal

import bothways as bw

pytestmark = pytest.mark.slow

SAMPLE = bw.examples.get("gaussian-sample")


def assert_same_numbers_on(executor):
    for options in ({"n": 600}, {"n": 12, "estimator": "posterior"}):
        here, there = (
            bw.repeat(
                SAMPLE.model(),
                SAMPLE.study.truth,
                seed=3,
                follow=SAMPLE.study.follow,
                executor=own,
                **options,
            )
            for own in (None, executor)
        )
        assert here.failed == 0
        assert_array_equal(here.estimates, there.estimates)
        assert_array_equal(here.intervals, there.intervals)


def test_one_thread():
    with ThreadPoolExecutor(1) as executor:
        assert_same_numbers_on(executor)


def test_a_process_pool():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        assert_same_numbers_on(executor)


def test_a_dask_cluster():
    distributed = pytest.importorskip("distributed", reason="needs the optional extra, dask")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert_same_numbers_on(client.get_executor())


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_a_study_of_hours_and_leaves_no_process():
    script = (
        "import bothways as bw, signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "example = bw.examples.get('gaussian-sample');"
        "model, truth = example.model(), example.study.truth;"
        "bw.repeat(model, truth, n=1, estimator='posterior'); print('warm', flush=True);"
        "bw.repeat(model, truth, n=500_000, estimator='posterior')"
    )
    process = psutil.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    try:
        assert process.stdout.readline() == b"warm\n"
        time.sleep(2)
        children = process.children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate(timeout=120)[1]
        assert not any(child.is_running() for child in children)
    finally:
        if process.poll() is None:
            process.kill()

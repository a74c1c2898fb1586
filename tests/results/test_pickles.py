"""Every result passes to another process, and is copied, with its methods working."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest

import bothways as bw

X, Y = [0.0, 1, 2, 3], [1.1, 2.9, 4.9, 7.1]
TRUTH = {"intercept": 1.0, "slope": 2.0}
# Something for each result to work out afresh, after it has been passed on.
USES = {
    "comparison": lambda own: [
        own.pymc.mle.profile("slope", [1.5]).deviance,
        own.bayesian.quantile("slope", [0.3]),
        own.pymc.posterior.cdf("slope", [2.1]),
        own.frequentist.interval(0.8)[0],
    ],
    "fit": lambda own: [own.predict([7]).sd, own.pymc.map.interval(0.8)[1], [len(own.script())]],
    "study": lambda own: [own.coverage, own.as_frame().shape],
    "scan": lambda own: [own.coverage, own.bias],
    "calibration": lambda own: [own.ranks[0], [own.verdict == "agree"]],
    "check": lambda own: [[row.strain for row in own.rows]],
    "bench": lambda own: [[own.passed], own.trials[0].exact.posterior.interval(0.8)[0]],
    "ratio": lambda own: [[own.p_value]],
    "profile": lambda own: [own.deviance],
    "prediction": lambda own: [own.sd],
    "theory": lambda own: [own.coverage("wald", 0.8)],
}


def used(results):
    numbers = {name: np.concatenate(USES[name](own)) for name, own in results.items()}
    shown = [own for own in results.values() if hasattr(own, "blocks")]
    return numbers, [own._repr_html_() for own in shown]


@pytest.fixture(scope="module")
def results():
    model, exact = bw.models.line(X, Y, sigma=0.5), bw.analytic.line(X, Y, sigma=0.5)
    comparison = bw.compare(model, exact, seed=1)
    table = "".join(f"{x},{y}\n" for x, y in [("x", "y"), *zip(X, Y, strict=True)]).encode()
    return {
        "comparison": comparison,
        "fit": bw.fit("line", table, sigma=0.5, seed=1),
        "study": bw.repeat(model, TRUTH, n=20, seed=1),
        "scan": bw.scan(model, "slope", [1.0, 2.0], truth=TRUTH, n=20, seed=1),
        "calibration": bw.calibrate(bw.models.binomial(3, 12), n=20, seed=1),
        "check": comparison.check,
        "bench": bw.bench(names="straight-line", seed=1),
        "ratio": bw.likelihood_ratio(model, {"slope": 1.7}),
        "profile": comparison.pymc.mle.profile("slope"),
        "prediction": exact.predict([7]),
        "theory": exact.theory(TRUTH),
    }


def assert_same(found, results):
    numbers, pages = used(results)
    assert found[1] == pages
    for name, expected in numbers.items():
        assert found[0][name] == pytest.approx(expected, rel=1e-9), name


def test_results_work_in_another_process(results):
    assert results["fit"].figures
    sent = pickle.dumps(results)
    done = subprocess.run([sys.executable, __file__], input=sent, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    assert_same(pickle.loads(done.stdout), results)


def test_results_are_copied(results):
    assert_same(used(copy.deepcopy(results)), results)


if __name__ == "__main__":
    sys.stdout.buffer.write(pickle.dumps(used(pickle.load(sys.stdin.buffer))))

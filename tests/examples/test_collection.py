"""One harness for every entry of the registry."""

import inspect
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import bothways as bw

DOCS = Path(__file__).resolve().parents[2] / "docs"

pytestmark = pytest.mark.parametrize("name", bw.examples.EXAMPLES)


@cache
def compared(name):
    example = bw.examples.get(name)
    return bw.compare(example.model(), example.exact(), seed=1)


def test_both_sides_agree(name):
    comparison = compared(name)
    assert comparison.verdict == "agree", comparison
    statistics = {row.statistic for row in comparison.check.rows}
    assert {"density identity", "location", "spread", "tails"} <= statistics
    for kind in ("mle", "map"):
        exists = np.isfinite(getattr(comparison.analytic, kind).value).any()
        assert (f"{kind.upper()} value" in statistics) == exists


def test_a_fault_planted_in_the_draws_is_caught(name):
    comparison = compared(name)
    posterior = comparison.draws["posterior"]
    draws = {variable: posterior[variable].values for variable in posterior.data_vars}
    variable = comparison.analytic.posterior.names[0].partition("[")[0]
    middle = np.median(draws[variable], axis=(0, 1))
    draws[variable] = middle + 0.75 * (draws[variable] - middle)
    assert bw.check(draws, comparison.analytic).verdict == "disagree"


def test_a_fault_planted_in_the_density_is_caught(name):
    exact = compared(name).analytic
    honest = exact.posterior.log_density
    tempered = replace(exact.posterior, log_density=lambda points: 0.999 * honest(points))
    comparison = bw.compare(
        bw.examples.get(name).model(), replace(exact, posterior=tempered), sampler=None
    )
    assert [row.statistic for row in comparison.check.failures] == ["density identity"]


def test_its_study_runs_and_meets_its_theory(name):
    example = bw.examples.get(name)
    study = example.repeat(n=8 if example.study.estimator == "posterior" else None, seed=1)
    assert study.failed < study.n
    has_theory = np.isfinite([study.expected(name) for name in ("bias", "spread", "mse")]).any()
    assert study.verdict == ("agree" if has_theory else None), study


def test_both_sides_take_the_same_arguments(name):
    problem = bw.examples.get(name).problem
    model, exact = (inspect.signature(getattr(side, problem)) for side in (bw.models, bw.analytic))
    assert [(p.name, p.kind, p.default) for p in model.parameters.values()] == [
        (p.name, p.kind, p.default) for p in exact.parameters.values()
    ]


def test_it_is_in_the_docs(name):
    assert f"../figures/{name}.png" in (DOCS / "examples" / f"{name}.md").read_text("utf-8")
    assert (DOCS / "figures" / f"{name}.png").is_file()
    assert bw.examples.get(name).teaches in (DOCS / "catalogue.md").read_text("utf-8")

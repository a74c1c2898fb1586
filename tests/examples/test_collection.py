"""One harness for every example."""

import inspect
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

import bothways as bw
from bothways.checking import combine
from bothways.comparison.compare import check_optima, check_posteriors
from bothways.discovery import ModelDensity
from bothways.inference import graphs_of
from bothways.results import Estimate, LeastSquares, Posterior

DOCS = Path(__file__).resolve().parents[2] / "docs"

KINDS = {
    "posterior": (Posterior, ("marginal", "generate", "log_density")),
    "least_squares": (LeastSquares, ("dof", "chi2", "p_value", "noise_sd")),
}

pytestmark = pytest.mark.parametrize("name", bw.examples.EXAMPLES)


@cache
def compared(name):
    example = bw.examples.get(name)
    return bw.compare(example.model(), example.exact(), seed=1)


def test_both_sides_agree(name):
    comparison = compared(name)
    assert comparison.verdict == "agree", comparison
    statistics = {row.statistic for row in comparison.check.rows}
    assert {"density identity", "likelihood identity", "stated interval"} <= statistics
    assert {"location", "spread", "tails"} <= statistics
    for kind in ("mle", "map"):
        exists = np.isfinite(getattr(comparison.analytic, kind).value).any()
        assert (f"{kind.upper()} value" in statistics) == exists


def test_the_evidence_is_the_integral_of_the_models_density(name):
    """By importance sampling on Sobol points, from a Student fitted to the chains."""
    example = bw.examples.get(name)
    stated, priors = (
        example.exact().log_evidence,
        [str(rv.owner.op.name) for rv in example.model().free_RVs],
    )
    # The one prior that a model defines for itself is 1/theta.
    if any("flat" in own or "CustomDist" in own for own in priors):
        assert stated is None
        return
    pymc = compared(name).pymc
    model = ModelDensity(graphs_of(example.model(), discrete=True), "posterior")
    continuous = model.layout.arranged(pymc.posterior.points)[:, : model.layout.continuous]
    drawn, density = model.single.coordinates(continuous), model.kernel
    # A rare value of a discrete parameter can put the others far out, which takes longer tails.
    k, (dof, count) = drawn.shape[1], (6, 2**15) if density.count == 1 else (3, 2**16)
    points, proposal = np.empty((1, 0)), 0
    if k:
        cube = stats.qmc.Sobol(k + 1, rng=1).random(count)
        z = special.ndtri(cube[:, 1:]) / np.sqrt(special.chdtri(dof, cube[:, :1]) / dof)
        root = np.linalg.cholesky(np.atleast_2d(np.cov(drawn.T)))
        student = stats.multivariate_t(np.zeros(k), df=dof)
        points, proposal = (
            drawn.mean(axis=0) + z @ root.T,
            student.logpdf(z) - np.log(np.diag(root)).sum(),
        )
    # A row is one value of any discrete parameters, which are summed over.
    costs = [density(points, np.full(len(points), row))[0] for row in range(density.count)]
    weights = np.exp(-np.array(costs) - proposal - stated).sum(axis=0)
    assert weights.mean() == pytest.approx(1, abs=1e-4 if k <= 2 else 0.02)


def test_the_exact_posterior_is_found_in_the_model_alone(name):
    exact, found = compared(name).analytic, bw.exact(bw.examples.get(name).model())
    expected, posterior = exact.posterior, found.posterior.subset(exact.posterior.names)
    width = np.ptp(expected.interval(), axis=1) / 2
    for of in (lambda p: p.value, lambda p: p.sd, lambda p: p.interval(0.95).T):
        np.testing.assert_allclose(of(posterior) / width, of(expected) / width, rtol=0, atol=1e-4)
    assert found.log_evidence == pytest.approx(exact.log_evidence, abs=1e-5)


def test_a_fault_planted_in_the_draws_is_caught(name):
    comparison = compared(name)
    posterior = comparison.draws["posterior"]
    draws = {variable: posterior[variable].values for variable in posterior.data_vars}
    variable = comparison.analytic.posterior.names[0].partition("[")[0]
    middle = np.median(draws[variable], axis=(0, 1))
    narrower = middle + 0.75 * (draws[variable] - middle)
    is_whole = variable in comparison.analytic.posterior.discrete
    draws[variable] = np.rint(narrower) if is_whole else narrower
    assert bw.check(draws, comparison.analytic).verdict == "disagree"


def faults_in(estimate):
    """Copies of `estimate`, each with one printed number slightly wrong, by what is wrong."""

    def changed(**fields):
        kept = {"value": estimate.value, "cov": estimate.cov, "ends": estimate.interval} | fields
        kind, extras = KINDS.get(estimate.kind, (Estimate, ()))
        if not isinstance(estimate, kind):
            kind, extras = Estimate, ()
        same = ("kind", "names", "raised", "interval_kind", *extras)
        faulty = kind(**{key: getattr(estimate, key) for key in same} | kept)
        # A Posterior would put back the intervals of its marginals.
        object.__setattr__(faulty, "ends", kept["ends"])
        return faulty

    if not len(present := np.flatnonzero(np.isfinite(estimate.value))):
        return
    last = np.arange(len(estimate.names)) == present[-1]
    slip = 0.02 * last * np.ptp(estimate.interval()[present[-1]])
    yield "value", changed(value=estimate.value + slip)
    for end in np.eye(2):
        yield "interval", changed(ends=lambda p, e=end: estimate.interval(p) + np.outer(slip, e))
    curved = np.flatnonzero(np.isfinite(estimate.sd))
    if present[-1] in curved:
        yield "sd", changed(cov=estimate.cov * np.outer(1 + 0.02 * last, 1 + 0.02 * last))
    if len(curved) > 1 and not np.isnan(estimate.cov[*curved[-2:]]):
        i, j = curved[-2:]
        cov = estimate.cov.copy()
        cov[i, j] -= np.copysign(0.25, cov[i, j]) * estimate.sd[i] * estimate.sd[j]
        cov[j, i] = cov[i, j]
        yield "correlation", changed(cov=cov)
    if estimate.kind == "least_squares":
        yield "dof", changed(dof=estimate.dof + 1)
        yield "chi2", changed(chi2=(estimate.chi2 or 0) + 0.01)
        yield "noise_sd", changed(noise_sd=1.001 * (estimate.noise_sd or 7.3))
        yield "p_value", changed(p_value=1.001 * (estimate.p_value or 0.5))


def test_a_fault_planted_in_any_printed_number_is_caught(name):
    comparison = compared(name)
    exact, pymc, rng = comparison.analytic, comparison.pymc, np.random.default_rng(1)

    def verdict(kind, faulty):
        solution = replace(exact, **{kind: faulty})
        if kind == "posterior":
            return combine(check_posteriors(None, None, solution)).verdict
        return combine(check_optima(pymc.mle, pymc.map, solution, rng)).verdict

    assert verdict("mle", exact.mle) == "agree"
    assert verdict("posterior", exact.posterior) is None
    for kind in ("mle", "map", "posterior", "least_squares"):
        for what, faulty in faults_in(getattr(exact, kind)) if getattr(exact, kind) else ():
            assert verdict(kind, faulty) == "disagree", (kind, what)
    for what, faulty in faults_in(pymc.posterior):
        assert combine(check_posteriors(comparison.draws, faulty, None)).verdict == "disagree", what

    tempered = lambda points: 0.999 * exact.log_likelihood(points)  # noqa: E731
    assert verdict("log_likelihood", tempered) == "disagree"
    if np.isfinite(height := exact.mle.log_density):
        assert "log likelihood" in {row.statistic for row in comparison.check.rows}
        raised = replace(exact, mle=replace(exact.mle, log_density=height + 0.01))
        unconfirmed = combine(check_optima(pymc.mle, pymc.map, raised, rng)).not_run
        assert "log likelihood's constant" in unconfirmed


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
    moments = ("mean", "bias", "spread", "mse")
    known = [what for what in (*moments, "coverage") if np.isfinite(study.expected(what)).any()]
    if study.n < 200 and known:
        assert study.verdict == "inconclusive"
        return
    assert study.verdict == ("agree" if known else None), study

    for what in set(known) & set(moments):
        off = getattr(study.theory, what) + 12 * getattr(study, f"{what}_error").max()
        faulty = study.against(replace(study.theory, **{what: off}))
        assert {row.statistic for row in faulty.check.failures} == {what}
    if known:
        no_width = replace(study, intervals=np.stack([study.estimates] * 2, axis=-1))
        assert {row.statistic for row in no_width.check.failures} == {"coverage"}


def test_both_sides_take_the_same_arguments(name):
    problem = bw.examples.get(name).problem
    model, exact = (inspect.signature(getattr(side, problem)) for side in (bw.models, bw.analytic))
    assert [(p.name, p.kind, p.default) for p in model.parameters.values()] == [
        (p.name, p.kind, p.default) for p in exact.parameters.values()
    ]


def test_it_is_in_the_docs(name):
    assert f"../figures/{name}.png" in (DOCS / "examples" / f"{name}.md").read_text("utf-8")
    assert (DOCS / "figures" / f"{name}.png").is_file()

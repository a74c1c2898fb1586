"""What is proved of a model, and above all what is not. Nothing here is compiled."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest

import bothways as bw
from bothways.discovery.structure import find_structure
from bothways.inference import Density, graphs_of

rng = np.random.default_rng(7)
X, Y = rng.normal(size=(12, 5)), rng.normal(1.3, 0.7, 12)
GROUP, COUNTS = np.arange(12) % 4, np.array([3, 7, 0, 5, 2])


def model_of(write):
    with pm.Model() as model:
        write()
    return model


def method_of(model):
    graphs = graphs_of(model, discrete=True)
    return find_structure(graphs, graphs.read()).method


def b(**options):
    return pm.Normal("b", 0.4, 2.5, shape=5, **options)


def sd(name="s", **options):
    return pm.HalfCauchy(name, 1.7, **options)


def p():
    return pm.Beta("p", 1.5, 2.5, shape=5)


def rate():
    return pm.Gamma("r", 1.5, 2.5, shape=5)


def gaussian(mean, sigma=0.7):
    return pm.Normal("y", mean, sigma, observed=Y)


def binomial(chance):
    return pm.Binomial("k", 9, chance, observed=COUNTS)


def with_potential(term):
    gaussian(X @ (own := b()))
    pm.Potential("prior_more", term(own))


def chained():
    """Each chance meets only its neighbour."""
    own = p()
    binomial(own * pt.roll(own, 1))


REGRESSION = "quadrature over s, with a Gaussian for b"
FOUND = {
    "design matrix": (lambda: gaussian(X @ b(), sd()), REGRESSION),
    "sum of products": (lambda: gaussian((X * b()).sum(axis=1), sd()), REGRESSION),
    "log-normal": (lambda: pm.LogNormal("y", X @ b(), sd(), observed=np.exp(Y)), REGRESSION),
    "log of the scale": (lambda: gaussian(X @ b(), pt.exp(pm.Normal("s"))), REGRESSION),
    "precision": (lambda: pm.Normal("y", X @ b(), tau=pm.Gamma("s", 2, 1), observed=Y), REGRESSION),
    "correlated noise": (
        lambda: pm.MvNormal("y", X @ b(), sd() ** 2 * (np.eye(12) + 0.3), observed=Y),
        REGRESSION,
    ),
    "autoregression": (
        lambda: pm.AR("y", b(), sd(), init_dist=pm.Normal.dist(0, 3), observed=Y),
        REGRESSION,
    ),
    "a quadratic Potential": (
        lambda: with_potential(lambda own: -3 * pt.sqr(pt.diff(own)).sum()),
        "closed form: a Gaussian for b, since the log density is exactly quadratic",
    ),
    "one bent element": (
        lambda: with_potential(lambda own: -1e-12 * own[3] ** 4),
        "quadrature over b[3], with a Gaussian for b[0], b[1], b[2] and b[4]",
    ),
    "a product's common factor": (
        lambda: gaussian(pm.Normal("gain") * (X @ b())),
        "quadrature over gain, with a Gaussian for b",
    ),
    "groups with their own scales": (
        lambda: gaussian(pm.Flat("mu", shape=4)[GROUP], sd(shape=4)[GROUP]),
        "quadrature over s, with a Gaussian for mu, in 4 independent parts",
    ),
    "a complement": (lambda: binomial(1 - p()), "closed form: Beta distributions for p"),
    "exposures": (
        lambda: pm.Poisson("k", rate() * X[0] ** 2, observed=COUNTS),
        "closed form: Gamma distributions for r",
    ),
    "a shifted rate": (
        lambda: pm.Poisson("k", rate() + 1e-9, observed=COUNTS),
        "quadrature over r, in 5 independent parts",
    ),
    "a misread count": (
        lambda: binomial(1e-9 + (1 - 2e-9) * p()),
        "quadrature over p, in 5 independent parts",
    ),
    "a truncated Beta": (
        lambda: binomial(pm.Truncated("p", pm.Beta.dist(1.5, 2.5), upper=0.999999, shape=5)),
        "quadrature over p, in 5 independent parts",
    ),
    "a prior like a Beta": (
        lambda: binomial(pm.Kumaraswamy("p", 1.000001, 2.5, shape=5)),
        "quadrature over p, in 5 independent parts",
    ),
    "a uniform short of one": (
        lambda: binomial(pm.Uniform("p", 0, 0.999999, shape=5)),
        "quadrature over p, in 5 independent parts",
    ),
    "a discrete index": (
        lambda: gaussian(b()[pm.Categorical("which", np.full(5, 0.2))]),
        "a sum over which, with a Gaussian for b",
    ),
}

NEAR_MISSES = {
    "a slight nonlinearity": lambda: gaussian((mean := X @ b()) + 1e-12 * mean**2),
    "a distant clip": lambda: gaussian(pt.clip(X @ b(), -1e6, 1e6)),
    "a distant switch": lambda: gaussian(pt.switch((mean := X @ b()) > 1e6, 0, mean)),
    "a distant truncation of the prior": lambda: gaussian(
        X @ pm.TruncatedNormal("b", 0.4, 2.5, lower=-1e3, shape=5)
    ),
    "a distant truncation of the data": lambda: pm.TruncatedNormal(
        "y", X @ b(), 0.7, lower=-1e3, observed=Y
    ),
    "a distant wall": lambda: with_potential(lambda own: pt.switch(own.sum() < 1e6, 0, -np.inf)),
    "a faint second mode": lambda: gaussian(
        X @ pm.NormalMixture("b", [1 - 1e-12, 1e-12], [0.4, 1e3], 2.5, shape=5)
    ),
    "a Student that is nearly normal": lambda: pm.StudentT("y", 1e9, mu=X @ b(), observed=Y),
    "noise that follows the mean": lambda: gaussian(mean := X @ b(), 0.7 + 1e-12 * abs(mean)),
    "an order": lambda: gaussian(
        X @ b(transform=pm.distributions.transforms.ordered, initval=np.arange(5.0))
    ),
    "a bound in the transform alone": lambda: gaussian(
        X @ b(transform=pm.distributions.transforms.Interval(-1e3, 1e3))
    ),
    "a mean that the scales share": lambda: gaussian(pm.Flat("mu"), sd(shape=4)[GROUP]),
    "chances that meet": chained,
    "a Potential on conjugate chances": lambda: (
        binomial(own := p()),
        pm.Potential("prior_more", -1e-12 * pt.sqr(own.sum())),
    ),
    "a truncated count": lambda: pm.Truncated(
        "k", pm.Poisson.dist(rate()), upper=10_000, observed=COUNTS
    ),
    "rates that add": lambda: pm.Poisson("k", rate().sum(), observed=COUNTS),
}


@pytest.mark.parametrize("name", FOUND)
def test_the_structure_is_found_however_it_is_written(name):
    write, method = FOUND[name]
    assert method_of(model_of(write)) == method


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_near_miss_is_refused_before_anything_is_compiled(name, monkeypatch):
    monkeypatch.delattr(Density, "__init__")
    with pytest.raises(bw.InputError, match=r"neither Gaussian nor conjugate in [bprs]\b"):
        bw.exact(model_of(NEAR_MISSES[name]))


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda: gaussian(pm.Poisson("n", 3)), "no finite range of values to try. Use bw.sample"),
        (lambda: gaussian(pm.Categorical("n", np.full(9, 1 / 9), shape=12)), "combinations"),
        (lambda: gaussian(pm.Normal("b", shape=30_000).sum()), "30,000 parameters"),
        (lambda: gaussian(pm.Normal("b", shape=400).sum(), sd()), "too large to solve at every"),
    ],
)
def test_a_limit_is_stated_before_anything_is_compiled(write, cause, monkeypatch):
    monkeypatch.delattr(Density, "__init__")
    with pytest.raises(bw.InputError, match=cause):
        bw.exact(model_of(write))


def test_new_data_can_end_a_structure():
    with pm.Model() as model:
        mean = X @ b()
        gaussian(mean + pm.Data("bend", 0.0) * pt.tanh(mean), sd())
    assert method_of(model) == REGRESSION
    pm.set_data({"bend": 1e-12}, model=model)
    with pytest.raises(bw.InputError, match="neither Gaussian"):
        method_of(model)


@pytest.mark.parametrize("index_is_observed", [False, True])
def test_new_data_can_join_independent_parts(index_is_observed):
    with pm.Model() as model:
        index = pm.Data("index", GROUP)
        if index_is_observed:
            pm.DiscreteUniform("seen", 0, 3, observed=index)
        gaussian(pm.Normal("mu", shape=4)[index], sd(shape=4)[GROUP])
    assert method_of(model).endswith("in 4 independent parts")
    pm.set_data({"index": np.append(1, GROUP[1:])}, model=model)
    assert method_of(model).endswith("in 3 independent parts")

"""False alarms and power of `bw.check`, as the tables of docs/verdict.md.

    python benchmarks/verdict.py [--scale 1.0]

Every posterior here is a known function of standard normals. Passing a stationary Gaussian AR(1)
chain through it gives draws that are exactly right, with any autocorrelation.
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import signal, special, stats

import bothways as bw
from bothways.results import Posterior
from bothways.results.posterior import by_variable


@dataclass(frozen=True)
class Target:
    posterior: Posterior
    from_normals: object

    def chains(self, rng, lag_one=0.0, length=1000):
        noise = rng.standard_normal((4, length, len(self.posterior.names)))
        noise[:, 1:] *= np.sqrt(1 - lag_one**2)
        return self.from_normals(signal.lfilter([1], [1, -lag_one], noise, axis=1))

    def metropolis(self, rng, runs, length):
        """Random-walk chains in the user's own parameters, which linger in heavy tails."""
        exact = self.posterior
        step = 2.4 / np.sqrt(len(exact.names)) * np.diff(exact.interval())[:, 0] / 2
        point = exact.draw(4 * runs, rng)
        height = exact.log_density(point)
        path = np.empty((length, *point.shape))
        for i in range(length):
            proposal = point + step * rng.standard_normal(point.shape)
            with np.errstate(invalid="ignore"):
                proposed = exact.log_density(proposal)
            accept = proposed - height > -rng.exponential(size=len(point))
            point[accept], height[accept] = proposal[accept], proposed[accept]
            path[i] = point
        return path.swapaxes(0, 1).reshape(runs, 4, length, -1)

    def verdict(self, values):
        return bw.check(by_variable(self.posterior.names, values), self.posterior).verdict


def target(marginals, from_normals, log_density):
    k = len(marginals)
    posterior = Posterior(
        names=[f"a[{i}]" for i in range(k)],
        value=np.full(k, np.nan),
        cov=np.full((k, k), np.nan),
        marginal=marginals.__getitem__,
        generate=lambda n, rng: from_normals(rng.standard_normal((n, k))),
        log_density=log_density,
    )
    return Target(posterior, from_normals)


def single(distribution):
    return target(
        [distribution],
        lambda z: distribution.ppf(special.ndtr(z)),
        lambda points: distribution.logpdf(points[:, 0]),
    )


def gaussian(mean, factor):
    mean, factor = np.array(mean, dtype=float), np.array(factor, dtype=float)
    inverse = np.linalg.inv(factor)
    return target(
        list(map(stats.norm, mean, np.linalg.norm(factor, axis=1))),
        lambda z: mean + z @ factor.T,
        lambda points: -0.5 * np.sum(((points - mean) @ inverse.T) ** 2, axis=1),
    )


def walk(k):
    return gaussian(np.zeros(k), np.tril(np.ones((k, k))))


def mean_and_sigma():
    """The posterior after three readings: the mean is Student's t on 2 degrees of freedom."""

    def from_normals(z):
        sigma = 1 / np.sqrt(-special.log_ndtr(z[..., 1]))
        return np.stack([sigma * z[..., 0], sigma], axis=-1)

    def log_density(points):
        mu, sigma = points.T
        return -4 * np.log(sigma) - (1 + mu**2 / 2) / sigma**2

    return target([stats.t(2), stats.invweibull(2)], from_normals, log_density)


NORMAL, CAUCHY, SKEWED = map(single, (stats.norm(), stats.cauchy(), stats.expon()))
LINE = gaussian([1.45, 0.8], [[0.7208, 0], [-0.2838, 0.0359]])
UNIX_TIME = gaussian([-3.4e9, 2], [[3.8e8, 0], [-0.2236, 1.47e-10]])
HEAVY, TEN, MANY = mean_and_sigma(), walk(10), walk(200)

POSTERIORS = {
    "Gaussian, 1 parameter": (NORMAL, 1500),
    "Cauchy, 1 parameter": (CAUCHY, 1000),
    "line, ρ = −0.992": (LINE, 400),
    "line against Unix time": (UNIX_TIME, 400),
    "mean and σ of 3 readings": (HEAVY, 400),
    "Gaussian, 10 parameters": (TEN, 80),
    "Gaussian, 200 parameters": (MANY, 4),
}
CHAINS = {"independent": 0.0, "antithetic, −0.5": -0.5, "sticky, 0.5": 0.5, "sticky, 0.75": 0.75}


def shuffled(own, rng):
    values = own.chains(rng)
    values[..., 1] = rng.permuted(values[..., 1], axis=1)
    return values


def standardised(distribution, rng):
    return (distribution.rvs((4, 1000, 1), rng) - distribution.mean()) / distribution.std()


def faults():
    """Each fault's description, target, and a function from a generator to the wrong draws."""
    mean, sd = LINE.posterior.interval().mean(axis=1), np.array([0.7208, 0.286])
    for shift in 0.15, 0.1, 0.05:
        yield f"shifted by {shift} sd", NORMAL, lambda rng, by=shift: NORMAL.chains(rng) + by
    yield "line shifted by 0.15 sd", LINE, lambda rng: LINE.chains(rng) + 0.15 * sd
    yield "the same, sticky, 0.5", LINE, lambda rng: LINE.chains(rng, 0.5) + 0.15 * sd
    yield "line 15% too narrow", LINE, lambda rng: mean + 0.85 * (LINE.chains(rng) - mean)
    yield "5% too narrow", NORMAL, lambda rng: 0.95 * NORMAL.chains(rng)
    yield "5% too narrow, 4 × 25,000", NORMAL, lambda rng: 0.95 * NORMAL.chains(rng, 0, 25_000)
    yield "Cauchy 15% too narrow", CAUCHY, lambda rng: 0.85 * CAUCHY.chains(rng)
    yield "line, a column shuffled", LINE, partial(shuffled, LINE)
    yield "mean and σ (uncorrelated), a column shuffled", HEAVY, partial(shuffled, HEAVY)
    narrow = gaussian([-3.4e9, 2], [[3.8e8, 0], [-0.2236, 0.85 * 1.47e-10]])
    yield "Unix time, only the narrow direction 15% too narrow", UNIX_TIME, narrow.chains
    shapes = {
        "uniform": stats.uniform(),
        "Laplace": stats.laplace(),
        "Student's t, 5": stats.t(5),
        "gamma, shape 8": stats.gamma(8),
    }
    for name, shape in shapes.items():
        yield f"right mean and sd, but {name}", NORMAL, partial(standardised, shape)


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def tally(counts):
    return f"{counts['disagree']} / {counts['inconclusive']}"


def main(scale):
    rng = np.random.default_rng(1)
    print_header("posterior", "runs a cell", *CHAINS)
    total = Counter()
    for name, (own, runs) in POSTERIORS.items():
        runs = max(round(scale * runs), 1)
        cells = [
            Counter(own.verdict(own.chains(rng, lag_one)) for _ in range(runs))
            for lag_one in CHAINS.values()
        ]
        total = sum(cells, total)
        print_row(name, runs, *map(tally, cells))
    print(f"\nIn all, disagree / inconclusive: {tally(total)} of {total.total():,}")

    print_header("random-walk Metropolis, 4 × 4,000", "runs", "disagree / inconclusive")
    runs = max(round(scale * 300), 1)
    walked = {"Gaussian": NORMAL, "exponential": SKEWED, "Cauchy": CAUCHY, "mean and σ": HEAVY}
    for name, own in walked.items():
        print_row(name, runs, tally(Counter(map(own.verdict, own.metropolis(rng, runs, 4000)))))

    runs = max(round(scale * 100), 1)
    print_header("fault", f"`disagree` in {runs} runs")
    for name, own, make in faults():
        print_row(name, sum(own.verdict(make(rng)) == "disagree" for _ in range(runs)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the numbers of runs")
    main(parser.parse_args().scale)

"""Made-up data and models of any size n, as users would bring them, for `calls.py`."""

from functools import cached_property

import numpy as np
import pandas as pd
import pymc as pm
from scipy.special import expit

import bothways as bw


def problems(n, rng):
    """Each problem's arguments, which serve `bw.analytic` and `bw.models` alike."""
    x, noise = np.sort(rng.uniform(3, 47, n)), rng.normal(size=n)
    y, errors = 12 + 0.37 * x + 1.3 * noise, rng.uniform(0.8, 1.9, n)
    design, groups = rng.normal(size=(n, 4)), max(n // 100, 8)
    group, trials = np.arange(n) % groups, rng.integers(20, 60, groups)
    waves, effects = np.exp(1j * np.outer(x, [0.4, 1.1])), rng.normal(0, 2, groups)
    series = pd.Series(noise).ewm(alpha=0.3).mean().to_numpy()
    return {
        "autoregression": (series,),
        "binomial": (rng.binomial(n, 0.31), n),
        "bounded_mean": (0.1 + errors * noise, errors),
        "change_point": (rng.poisson(np.where(np.arange(10 * groups) < 3 * groups, 5.2, 3.1)),),
        "combine": (rng.normal(9.8, 0.3, groups), 0.02 + 0.07 * np.eye(groups)),
        "complex_gaussian": (waves, waves @ [1 + 2j, 0.5] + noise + 1j * noise[::-1], 1.4),
        "correlation": (x, y),
        "curve": ("a + b*sqrt(t) + c*t", {"t": x}, y, 1.3),
        "gaussian": (y,),
        "guarantee": (12 + rng.exponential(1, n),),
        "lifetime": (np.minimum(life := rng.exponential(220, n), 400), life < 400),
        "lighthouse": (1.3 + 2.1 * rng.standard_cauchy(n), (-20, 20), (0, 10)),
        "line": (x, y),
        "linear_gaussian": (design, design @ [1, -2, 0.3, 0] + noise),
        "local_level": (np.cumsum(rng.normal(0, 0.2, 10 * groups)), 0.5, 0.2, 0, 3),
        "logistic": (x, rng.binomial(1, expit(0.08 * x - 2)), 1),
        "multinomial": (rng.multinomial(n, rng.dirichlet(np.ones(groups))),),
        "on_off": (rng.poisson(0.3 * n), rng.poisson(n), 0.25),
        "pairs": (effects[:, None] + rng.normal(0, 0.4, (groups, 2)),),
        "poisson": (rng.poisson(2.4 * errors), errors),
        "polynomial": (x, y, 3),
        "pooled_proportions": (rng.binomial(trials, rng.beta(3, 9, groups)), trials),
        "quadratic_density": (bw.analytic.quadratic_density.generate(n, 0.3, 0.8, rng),),
        "random_effects": (effects + errors[:groups] * noise[:groups], errors[:groups]),
        "ratio": (n + noise[0], 1.1, 4.2 + noise[1], 0.9),
        "signal_over_background": (rng.poisson(0.3 * n), 0.25 * n),
        "sinusoid": (x, np.sin(2.2 * x) + 0.7 * noise, 0.7, (0.1, 0.9)),
        "tank": (1 + rng.choice(10 * groups, groups, replace=False), 100 * groups),
        "time_delay": (x, 4 * np.exp(-((x - 21) ** 2) / 8) + noise, 1.0, 2.0),
        "two_means": (y[: n // 3], 2 + 1.5 * y[n // 3 :]),
        "two_proportions": (rng.binomial(n, [0.31, 0.36]), [n, n]),
        "uniform_max": (x,),
        "variance_components": (50 + effects[group] + 3 * noise, group),
    }


class Inputs:
    """Each is made when it is first asked for."""

    truth = {"top": 8.3, "half": 4.1, "sigma": 0.4}  # noqa: RUF012

    def __init__(self, n, seed):
        self.n, self.rng = n, np.random.default_rng(seed)
        self.dose = self.rng.uniform(0.2, 30, n)
        self.noise = self.rng.normal(size=n)
        self.rate = 8.3 * self.dose / (4.1 + self.dose) + 0.4 * self.noise
        self.table = pd.DataFrame({"dose": self.dose, "rate": self.rate})
        self.problems = problems(n, self.rng)

    def solved(self, problem):
        return getattr(bw.analytic, problem)(*self.problems[problem])

    def kinetics(self, power=1):
        """Michaelis and Menten's curve, with its noise unknown."""
        with pm.Model() as model:
            top, half = pm.LogNormal("top", 2, 1), pm.LogNormal("half", 1, 1)
            mean = top / (1 + (half / self.dose) ** power)
            pm.Normal("rate", mean, pm.HalfNormal("sigma", 2), observed=self.rate)
        return model

    def visits(self):
        """Overdispersed counts with five predictors."""
        design = self.rng.normal(size=(self.n, 5))
        mean = np.exp(1 + design @ [0.3, -0.2, 0.1, 0, 0.4])
        with pm.Model() as model:
            rate = pm.math.exp(pm.Normal("a", 0, 3) + design @ pm.Normal("b", 0, 1, shape=5))
            counts = self.rng.poisson(mean * self.rng.gamma(3, 1 / 3, self.n))
            pm.NegativeBinomial("y", mu=rate, alpha=pm.Exponential("alpha", 0.2), observed=counts)
        return model

    def slopes(self):
        """Each subject's intercept and slope, correlated and centred."""
        subjects = max(self.n // 10, 8)
        who, day = np.repeat(np.arange(subjects), 10), np.tile(np.arange(10), subjects)
        own = self.rng.normal([25, 1], [2.5, 0.6], (subjects, 2))[who]
        times = self.rng.normal(own[:, 0] + own[:, 1] * day, 2.5)
        with pm.Model() as model:
            sds = pm.Exponential.dist(0.3)
            root, _, _ = pm.LKJCholeskyCov("L", n=2, eta=2, sd_dist=sds)
            u = pm.MvNormal("u", pm.Normal("mu", 0, 30, shape=2), chol=root, shape=(subjects, 2))
            pm.Normal("y", u[who, 0] + u[who, 1] * day, pm.HalfNormal("sigma", 5), observed=times)
        return model

    def decay(self):
        """With flat priors the posterior is improper, but only far from its peak."""
        with pm.Model() as model:
            mean = pm.Flat("start") * pm.math.exp(-self.dose / pm.HalfFlat("tau"))
            pm.Normal("y", mean, 0.4, observed=5 * np.exp(-self.dose / 9) + 0.4 * self.noise)
        return model

    def wave(self):
        """A wave that hardly stands out from the noise, whatever n is."""
        y = 5 / self.n**0.5 * np.sin(2.2 * self.dose) + self.noise
        return bw.models.sinusoid(self.dose, y, 1.0, (0.1, 0.9))

    def csv(self):
        return self.table.to_csv(index=False, float_format="%.6g").encode()

    @cached_property
    def line(self):
        return self.solved("line")

    @cached_property
    def draws(self):
        return bw.sample(bw.models.line(*self.problems["line"]), seed=1)

    @cached_property
    def study(self):
        return bw.examples.get("two-sensors").repeat(self.n, seed=1)

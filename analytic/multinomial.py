"""The chances of several outcomes, from how often each was seen."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from bothways.analytic.binomial import binomial
from bothways.errors import InputError
from bothways.results import Array, Fact, Solution, Theory, flat_names
from bothways.results.rounding import counted, listed, plain
from bothways.results.solution import Truth
from bothways.solvers import shares
from bothways.solvers.families import log_poisson
from bothways.solvers.product import product_theory
from bothways.validate.counting import multinomial_input


def multinomial(counts: ArrayLike, prior: ArrayLike = 1) -> "Cells":
    """counts ~ Multinomial(n, p), with p ~ Dirichlet(α). `prior` is α: one number, or one a cell.

    MLE        cᵢ/n, with the singular covariance (diag(p) − ppᵀ)/n
    MAP        in proportion to cᵢ + αᵢ − 1; there is none if any of those is negative
    posterior  Dirichlet(c + α), whose mean (cᵢ + αᵢ)/(n + Σα) is the rule of succession

    Returns a Solution for `p[0]`, `p[1]`, … It also has `succession`, each cell's chance at the
    next trial, and `unseen`, the chance that this falls in a cell that is empty so far.

    >>> print(bw.analytic.multinomial([9, 4, 2, 1, 0]).succession)
    """
    counts, alpha = multinomial_input(counts, prior)
    names, n, after = flat_names("p", counts.shape), counts.sum(), counts + alpha

    def log_likelihood(p: Array) -> float:
        """That of Poisson counts, given their sum."""
        return float(log_poisson(counts, n * p).sum() - log_poisson(n, n))

    # By Bayes's theorem, evidence = likelihood × prior / posterior at any one point.
    mean = after / after.sum()
    ratio = shares.log_dirichlet(alpha, mean) - shares.log_dirichlet(after, mean)
    log_evidence = log_likelihood(mean) + ratio
    words = listed([f"{a:g}" for a in alpha]) if np.ptp(alpha) else f"each {alpha[0]:g}"
    return Cells(
        mle=shares.Shares.at_peak("mle", names, counts, log_likelihood(counts / n)),
        map=shares.dirichlet_mode(names, after, log_evidence),
        posterior=shares.dirichlet_posterior(names, after),
        n=int(n),
        prior="uniform on p" if (alpha == 1).all() else f"Dirichlet on p, with weights {words}",
        log_likelihood=partial(shares.log_product, counts),
        support=dict.fromkeys(names, (0.0, 1.0)),
        log_evidence=log_evidence,
        counts=counts,
        alpha=alpha,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Cells(Solution):
    counts: Array
    alpha: Array

    @property
    def succession(self) -> Array:
        """Each cell's chance at the next trial, which is its posterior mean."""
        return self.posterior.value.copy()

    @property
    def unseen(self) -> float:
        """The chance that the next trial falls in a cell that is empty so far."""
        return float(self.succession[self.counts == 0].sum())

    def own_facts(self, level: float) -> list[Fact]:
        empty = int(np.sum(self.counts == 0))
        text = (
            f"{counted(empty, 'empty cell')}. The chance that the next trial falls there is 0 by "
            f"the MLE, and {plain(self.unseen, 3)} by the rule of succession."
        )
        return [Fact("Not yet seen", text)] if empty else []

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        if abs(values.sum() - 1) > shares.WHOLE:
            raise InputError(f"truth['p'] must add up to 1, but its sum is {values.sum():.10g}")
        if estimator == "map" and self.alpha.min() < 1:
            return None
        return self._cell_by_cell([{"p": p} for p in values], estimator)

    def _over_prior(self, estimator: str) -> Theory | None:
        everywhere: list[Truth] = ["prior"] * len(self.alpha)
        return None if estimator == "map" else self._cell_by_cell(everywhere, estimator)

    def _cell_by_cell(self, truths: list[Truth], estimator: str) -> Theory:
        """One cell against the rest is binomial. In the MAP, each of the rest counts one less."""
        rest = self.alpha.sum() - self.alpha - (len(self.alpha) - 2) * (estimator == "map")
        each = []
        for name, truth, *prior in zip(self.mle.names, truths, self.alpha, rest, strict=True):
            if own := binomial(0, self.n, prior).theory(truth, estimator):
                each.append(replace(own, names=[name]))
        return product_theory(each, self.mle.names)

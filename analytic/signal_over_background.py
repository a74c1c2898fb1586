"""A signal on top of a known background, from one count."""

from dataclasses import dataclass

from bothways.results import DEFAULT_LEVEL, Array, Block
from bothways.solvers.counts import Counted, Counts
from bothways.solvers.families import log_poisson
from bothways.solvers.feldman_cousins import poisson_interval
from bothways.solvers.truncated import Bounded, TruncatedGamma
from bothways.validate.counting import signal_input


def signal_over_background(n: float, background: float) -> "Signal":
    """n ~ Poisson(signal + background), with a flat prior on signal ≥ 0.

    The MLE and the MAP are max(n − background, 0), with variance n. In the posterior,
    signal + background ~ Gamma(n + 1), cut off below the background.

    Returns a Solution for `signal`. It also has `feldman_cousins`, `upper_limit`, and their exact
    `coverage`.

    >>> print(bw.analytic.signal_over_background(10, background=3).feldman_cousins(0.9))
    """
    n, background = signal_input(n, background)
    return Signal.solve(
        "signal",
        likelihood=TruncatedGamma(n, background),
        posterior=TruncatedGamma(n, background),
        log_likelihood=lambda signal: log_poisson(n, signal + background),
        prior="flat on signal ≥ 0",
        n=1,
        count=int(n),
        background=background,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Signal(Counted, Bounded):
    title = "Intervals and limits for the signal"
    named = (
        ("Feldman–Cousins, as published", "feldman_cousins"),
        ("Feldman–Cousins, plain", "_plain_feldman_cousins"),
        ("Bayesian upper limit", "upper_limit"),
    )

    background: float

    def feldman_cousins(self, level: float = DEFAULT_LEVEL, published: bool = True) -> Array:
        """(low, high), as in Feldman and Cousins' tables.

        Those lift the upper end so that it never rises with the background: 1.08 for no counts
        over 3 at 90%. `published=False` gives the plain construction, 0.95 there.
        """
        return poisson_interval(self.count, self.background, level, published)

    def extras(self) -> list[Block]:
        return [
            *super().extras(),
            "The published tables lift the plain construction's upper end, so that it never "
            "rises with the background.",
        ]

    def _plain_feldman_cousins(self, level: float) -> Array:
        return self.feldman_cousins(level, published=False)

    def _counts(self, truths: Array) -> Counts:
        return Counts.poisson(truths + self.background)

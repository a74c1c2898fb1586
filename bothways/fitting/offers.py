"""Priors to paste, for a curve that cannot be sampled without them.

An offered prior leaves a good fit where it is, and lets in none of its aliases or mirror images.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from bothways.formula import roles
from bothways.formula.curve import Curve
from bothways.formula.tree import names_in, terms
from bothways.results import Block, Code, Estimate
from bothways.results.rounding import listed, to_error

WINDOW = 8  # sd on each side of the fit
# A log-normal's 1/x pulls a fit by its relative error, in sd. This much is harmless.
HARMLESS = 0.07
# Past this relative error the likelihood is too lopsided for a window made from its sd.
LOPSIDED = 1 / 3


@dataclass(frozen=True)
class Offer:
    """`needed` are the parameters that need a proper prior; `priors` has those that were fitted."""

    needed: list[str] = field(default_factory=list)
    priors: dict[str, str] = field(default_factory=dict)

    @property
    def unfitted(self) -> list[str]:
        return [name for name in self.needed if name not in self.priors]

    @property
    def line(self) -> str:
        return " ".join(f'--prior "{name}={text}"' for name, text in self.priors.items())

    def sentences(self) -> list[str]:
        if not self.needed:
            return []
        said = [
            f"Not sampled: the data leave {listed(self.needed, 50)} open-ended, so with a flat "
            "prior the answer would depend on where that prior is cut."
        ]
        if self.unfitted:
            said.append(
                f"No prior is offered for {listed(self.unfitted, 50)}, which this fit does not "
                "determine. Use --fix or --prior with what you know from elsewhere."
            )
        if self.priors:
            said.append(
                "For the Bayesian answer, add the line below, in place of any flat prior on the "
                "same names. It is centred on this fit, so adapt it to what you knew beforehand."
            )
        return [" ".join(said)]

    def blocks(self) -> list[Block]:
        return [*self.sentences(), *([Code([self.line])] if self.priors else [])]


@np.errstate(all="ignore")
def offer_priors(curve: Curve, fit: Estimate, needed: list[str] | None = None) -> Offer:
    """`fit` is the optimum that the priors should keep: the MAP, if there are priors already."""
    needed = curve.in_need_of_a_prior if needed is None else needed
    fitted = {name: fit[name] for name in needed if np.isfinite(fit[name].value)}
    nonlinear = set(curve.in_need_of_a_prior)
    placed = {*roles.locations(curve.tree, curve.columns), *roles.in_angles(curve.tree)}
    sizes = [name for name, own in fitted.items() if name not in placed and own.value > 0]
    # A wide prior would let like terms, such as two decays, change places.
    alone = sum(not nonlinear.isdisjoint(names_in(term)) for term in terms(curve.tree)) == 1
    harmless = alone and sum(fitted[name].sd / fitted[name].value for name in sizes) < HARMLESS
    priors = {}
    for name, own in fitted.items():
        value, sd = float(own.value), float(own.sd)
        if name in sizes and (harmless or not 0 < sd < LOPSIDED * value):
            priors[name] = f"LogNormal(log({float(f'{value:.2g}'):g}),1)"
            continue
        if not sd > 0:  # on a bound
            sd = float(np.ptp(own.interval()))
        if 0 < sd < math.inf:
            positive = name in sizes or curve.priors[name].support[0] == 0
            priors[name] = _window(value, sd, positive)
    return Offer(needed, priors)


def _window(value: float, sd: float, positive: bool) -> str:
    low, high = (to_error(value + side * WINDOW * sd, WINDOW * sd, 2) for side in (-1, 1))
    if positive and float(low) <= value / 10:
        low = f"{value / 10:.1g}"
    return f"Uniform({low},{high})"

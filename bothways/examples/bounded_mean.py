"""Four negative readings of a quantity that cannot be negative."""

from bothways.examples._example import Example, Plan

EXAMPLE = Example(
    name="bounded-mean",
    place=90,
    teaches="Data beyond a physical bound: the MLE stops at zero, the posterior does not.",
    problem="bounded_mean",
    arguments=lambda: {"y": [-0.8, -0.2, -0.6, -0.4], "sigma": 1},
    study=Plan(truth={"mu": 0.2}),
)

"""One quantity read by two sensors with correlated noise."""

from bothways.examples._example import Example, Plan

EXAMPLE = Example(
    name="two-sensors",
    place=20,
    teaches="Two readings with correlated noise: a prior trades bias for a smaller error.",
    problem="linear_gaussian",
    arguments=lambda: {
        "design": [[1], [1]],
        "y": [1.2, 0.9],
        "noise_cov": [[1, 0.5], [0.5, 1]],
        "prior_mean": [0],
        "prior_cov": [[1]],
    },
    study=Plan(truth="prior", n=10_000, estimator="map"),
)

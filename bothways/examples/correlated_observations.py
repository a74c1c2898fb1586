"""Three parameters from two observations with correlated noise."""

from bothways.examples._example import Example, Plan

EXAMPLE = Example(
    name="correlated-observations",
    place=10,
    teaches="Three unknowns from two observations: there is no MLE, but there is a posterior.",
    problem="linear_gaussian",
    arguments=lambda: {
        "design": [[1, 0, 1], [1, 1, 0]],
        "y": [2, 1],
        "noise_cov": [[2, 1], [1, 1]],
        "prior_mean": [1, 0, 0],
        "prior_cov": [[2, 1, 0], [1, 2, 1], [0, 1, 1]],
    },
    study=Plan(truth="prior", estimator="map"),
)

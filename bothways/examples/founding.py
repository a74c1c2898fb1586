"""Five problems from a course on signal estimation and one on statistics for physicists."""

from typing import Any

from bothways.examples.example import Example, Plan


def _angular_events() -> dict[str, Any]:
    from bothways.analytic.quadratic_density import generate

    return {"x": generate(2000, 0.5, 0.5, seed=1)}


FOUNDING = (
    Example(
        name="correlated-observations",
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
    ),
    Example(
        name="two-sensors",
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
    ),
    Example(
        name="straight-line",
        teaches="A prediction's error needs the correlation between intercept and slope.",
        problem="line",
        arguments=lambda: {
            "x": [tenths / 10 for tenths in range(20, 31)],
            "y": [2.78, 3.29, 3.29, 3.33, 3.23, 3.69, 3.46, 3.87, 3.62, 3.40, 3.99],
            "sigma": 0.3,
        },
        study=Plan(
            truth={"intercept": 1.45227272727, "slope": 0.799090909091},
            n=2000,
            follow={
                "prediction at 0.5": lambda v: v["intercept"] + 0.5 * v["slope"],
                "prediction at 5": lambda v: v["intercept"] + 5 * v["slope"],
            },
        ),
    ),
    Example(
        name="gaussian-sample",
        teaches="The MLE of a variance is low, and Student's t serves both schools.",
        problem="gaussian",
        arguments=lambda: {"y": [4.1, 5.3, 4.8, 6.2, 5.0, 3.9, 5.6, 4.4, 5.9, 4.8]},
        study=Plan(
            truth={"mu": 5.0, "sigma": 0.75},
            n=2000,
            follow={"variance": lambda v: v["sigma"] ** 2},
        ),
    ),
    Example(
        name="angular-distribution",
        teaches="A fit to events with no closed form: errors come from profiles, not from slices.",
        problem="quadratic_density",
        arguments=_angular_events,
        study=Plan(truth={"a1": 0.5, "a2": 0.5}),
    ),
)

"""Repeated readings, with their mean and spread both unknown."""

from bothways.examples._example import Example, Plan

EXAMPLE = Example(
    name="gaussian-sample",
    place=40,
    teaches="The MLE of a variance is low, and Student's t serves both schools.",
    problem="gaussian",
    arguments=lambda: {"y": [4.1, 5.3, 4.8, 6.2, 5.0, 3.9, 5.6, 4.4, 5.9, 4.8]},
    study=Plan(
        truth={"mu": 5.0, "sigma": 0.75},
        n=2000,
        follow={"variance": lambda v: v["sigma"] ** 2},
    ),
)

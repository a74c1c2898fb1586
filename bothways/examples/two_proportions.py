"""Seven successes in twenty, against fourteen in twenty."""

from bothways.examples._example import Example, Plan
from bothways.examples._pictures import named_intervals

EXAMPLE = Example(
    name="two-proportions",
    place=62,
    teaches="Two groups: Fisher's p-value is not the probability that the second is no better.",
    problem="two_proportions",
    arguments=lambda: {"k": [7, 14], "n": 20},
    study=Plan(truth={"p": [0.35, 0.7]}),
    pictures={"difference": named_intervals},
)

"""Two small samples, of which the second scatters far more."""

from bothways.examples._example import Example, Plan
from bothways.examples._pictures import named_intervals

EXAMPLE = Example(
    name="two-means",
    place=42,
    teaches="Two means with unequal spreads: Welch's interval against Behrens and Fisher's.",
    problem="two_means",
    arguments=lambda: {"a": [5.1, 4.9, 5.6, 5.8, 6.0, 5.4], "b": [6.9, 4.8, 7.7, 8.1, 6.1]},
    study=Plan(truth={"mu": [5.5, 6.7], "sigma": [0.4, 1.3]}),
    pictures={"difference": named_intervals},
)

"""Ten made-up heights and weights, whose correlation is 0.7."""

from bothways.examples._example import Example, Plan
from bothways.examples._pictures import named_intervals

EXAMPLE = Example(
    name="correlation",
    place=44,
    teaches="A correlation's error is lopsided: Fisher's z beside the exact posterior.",
    problem="correlation",
    arguments=lambda: {
        "x": [158, 162, 165, 167, 170, 172, 175, 178, 181, 186],
        "y": [55, 71, 64, 69, 69, 75, 72, 68, 83, 73],
    },
    study=Plan(truth={"mu": [171, 68], "sigma": [9, 8], "rho": 0.7}),
    pictures={"rho": named_intervals},
)

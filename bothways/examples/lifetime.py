"""Four decay times."""

from bothways.examples._example import Example, Plan

EXAMPLE = Example(
    name="lifetime",
    place=100,
    teaches="A lifetime from four decays: lopsided errors, and a heavy-tailed posterior.",
    problem="lifetime",
    arguments=lambda: {"t": [1, 2, 3, 6]},
    study=Plan(truth={"tau": 3}),
)

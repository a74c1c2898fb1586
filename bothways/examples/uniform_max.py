"""Values that are uniform up to an unknown end."""

from bothways.examples._example import Example, Plan

EXAMPLE = Example(
    name="uniform-max",
    place=110,
    teaches="An estimate on a cliff edge, where curvature and the Cramér–Rao bound fail.",
    problem="uniform_max",
    arguments=lambda: {"x": [2.3, 5.9, 0.7, 7.4, 4.1, 6.6, 1.8, 3.5]},
    study=Plan(truth={"theta": 8}),
)

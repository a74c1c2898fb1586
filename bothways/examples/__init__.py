"""The one registry of examples, behind the command line, the catalogue and the tests."""

from bothways.errors import InputError
from bothways.examples.classics import CLASSICS
from bothways.examples.example import Example, Plan
from bothways.examples.founding import FOUNDING

__all__ = ["EXAMPLES", "Example", "Plan", "get"]

EXAMPLES = {example.name: example for example in (*FOUNDING, *CLASSICS)}


def get(name: str) -> Example:
    if name not in EXAMPLES:
        raise InputError(f"there is no example {name!r}; there are {', '.join(EXAMPLES)}")
    return EXAMPLES[name]
